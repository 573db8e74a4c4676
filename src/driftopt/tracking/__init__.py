"""Tracking a moving Pareto front: the `Tracker`, the methods by name, and their parts."""

from driftopt.core.parts import option
from driftopt.core.points import Points
from driftopt.tracking.composed import Recipe
from driftopt.tracking.detectors.base import Announced, Detector
from driftopt.tracking.detectors.reevaluation import Reevaluation
from driftopt.tracking.front import Front
from driftopt.tracking.method import Changed, Method
from driftopt.tracking.recipes import METHODS, recipe
from driftopt.tracking.responses.base import Change, Response
from driftopt.tracking.responses.rtlp import RTLP
from driftopt.tracking.tracker import Tracker

__all__ = [
    "METHODS",
    "RTLP",
    "Announced",
    "Change",
    "Changed",
    "Detector",
    "Front",
    "Method",
    "Points",
    "Recipe",
    "Reevaluation",
    "Response",
    "Tracker",
    "option",
    "recipe",
]
