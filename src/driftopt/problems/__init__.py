"""Problems to track: your own (`Problem`), pymoo's (`from_pymoo`) and the built-in ones (`get`)."""

from driftopt.problems.benchmark import Benchmark
from driftopt.problems.catalogue import get, names
from driftopt.problems.problem import Problem
from driftopt.problems.pymoo_adapter import from_pymoo

__all__ = ["Benchmark", "Problem", "from_pymoo", "get", "names"]
