"""Static search, a file for each optimizer."""

from driftopt.optimizers.base import Optimizer, minimize
from driftopt.optimizers.nsga2 import NSGA2
from driftopt.optimizers.rm_meda import RMMEDA

OPTIMIZERS: dict[str, type[Optimizer]] = {"nsga2": NSGA2, "rm-meda": RMMEDA}

__all__ = ["NSGA2", "OPTIMIZERS", "RMMEDA", "Optimizer", "minimize"]
