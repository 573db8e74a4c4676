"""pymoo's dynamic methods on our problems, under its own clock of 50 and then 10 generations."""

import numpy as np
from pymoo.algorithms.moo.dnsga2 import DNSGA2
from pymoo.algorithms.moo.kgb import KGB
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination

from driftopt.running.indicators import igd

PEERS = {
    "dnsga2_a": lambda size: DNSGA2(version="A", pop_size=size),
    "dnsga2_b": lambda size: DNSGA2(version="B", pop_size=size),
    "kgb": lambda size: KGB(pop_size=size, ps={}),  # its default memory is shared between runs
}


class InCube(Problem):
    """pymoo searches the unit cube, because its KGB assumes one."""

    def __init__(self, problem, evaluate):
        self.space, self.function, self.t = problem.space, evaluate, 0.0
        super().__init__(n_var=len(self.space), n_obj=len(problem.objectives), xl=0.0, xu=1.0)

    def _evaluate(self, X, out, *args, **kwargs):
        out["F"] = self.function(self.space.from_unit(X), self.t)


def fronts(name, problem, seed, population=100, changes=30, first=50, length=10, evaluate=None):
    """The points delivered at the end of each environment."""
    wrapped = InCube(problem, evaluate or problem.evaluate)
    algorithm = PEERS[name](population).setup(wrapped, termination=NoTermination(), seed=seed)
    delivered = []
    for k in range(changes + 1):
        wrapped.t = k / 10
        for _ in range(length if k else first):
            algorithm.next()
        delivered.append(problem.space.from_unit(algorithm.opt.get("X")))
    return delivered


def migd(problem, delivered):
    """Of points evaluated afresh, as `track` scores them."""
    scale = getattr(problem, "scale", 1.0)
    errors = [
        igd(problem.evaluate(X, k / 10) / scale, problem.front(k / 10) / scale)
        for k, X in enumerate(delivered)
    ]
    return float(np.mean(errors[1:]))
