"""Static search, a file for each optimizer."""

from driftopt.optimizers.base import Optimizer, minimize
from driftopt.optimizers.moead import MOEAD
from driftopt.optimizers.nsga2 import NSGA2
from driftopt.optimizers.rm_meda import RMMEDA
from driftopt.optimizers.steady_state import SteadyState

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "nsga2": NSGA2,
    "rm-meda": RMMEDA,
    "moead-de": MOEAD,
    "steady-state": SteadyState,
}

__all__ = ["MOEAD", "NSGA2", "OPTIMIZERS", "RMMEDA", "Optimizer", "SteadyState", "minimize"]
