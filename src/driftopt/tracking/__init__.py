"""Tracking a moving Pareto front: the `Tracker`, the methods by name, and their parts."""

from driftopt.core.parts import option
from driftopt.core.points import Points
from driftopt.tracking.auto import Auto
from driftopt.tracking.bayes.method import Bayes
from driftopt.tracking.composed import Recipe
from driftopt.tracking.dcoea import DCOEA
from driftopt.tracking.detectors.base import Announced, Detector
from driftopt.tracking.detectors.reevaluation import Reevaluation
from driftopt.tracking.detectors.sentinels import Sentinels
from driftopt.tracking.front import Front, PredictedFront
from driftopt.tracking.method import Changed, Method
from driftopt.tracking.peaks.method import Peaks
from driftopt.tracking.recipes import METHODS, recipe
from driftopt.tracking.responses.base import Change, Response
from driftopt.tracking.responses.isvm import ISVM
from driftopt.tracking.responses.kalman import Kalman
from driftopt.tracking.responses.kgb import KGB
from driftopt.tracking.responses.mdp import MDP
from driftopt.tracking.responses.memory import Memory
from driftopt.tracking.responses.pps import PPS
from driftopt.tracking.responses.rtlp import RTLP
from driftopt.tracking.responses.sgea import GuidedStep
from driftopt.tracking.responses.simple import Keep, MutatedImmigrants, RandomImmigrants, Restart
from driftopt.tracking.responses.tr_dmoea import TrDMOEA
from driftopt.tracking.sgea import SGEA
from driftopt.tracking.swarms.mqso import MQSO
from driftopt.tracking.swarms.spso import SPSOAPAD
from driftopt.tracking.tracker import Tracker
from driftopt.tracking.valley.method import Valley

__all__ = [
    "DCOEA",
    "ISVM",
    "KGB",
    "MDP",
    "METHODS",
    "MQSO",
    "PPS",
    "RTLP",
    "SGEA",
    "SPSOAPAD",
    "Announced",
    "Auto",
    "Bayes",
    "Change",
    "Changed",
    "Detector",
    "Front",
    "GuidedStep",
    "Kalman",
    "Keep",
    "Memory",
    "Method",
    "MutatedImmigrants",
    "Peaks",
    "Points",
    "PredictedFront",
    "RandomImmigrants",
    "Recipe",
    "Reevaluation",
    "Response",
    "Restart",
    "Sentinels",
    "TrDMOEA",
    "Tracker",
    "Valley",
    "option",
    "recipe",
]
