"""pymoo's D-NSGA-II, version A, with a population that suits the budget.

It recommends the best of all that it measured in the environment, not only of its population.
"""

import math

import numpy as np
from pymoo.algorithms.moo.dnsga2 import DNSGA2
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination

from driftopt.core.dominance import non_dominated
from driftopt.core.points import Points
from few.search import thinned
from few.truth import MOST_POINTS


class Recorded(Problem):
    def __init__(self, plant):
        super().__init__(n_var=len(plant.space), n_obj=plant.objectives, xl=0.0, xu=1.0)
        self.plant, self.rows = plant, []

    def _evaluate(self, U, out, *args, **kwargs):
        X = self.plant.space.from_unit(U)
        F, _ = self.plant.measure(X)
        self.rows.append((X, F))
        out["F"] = np.nan_to_num(F, nan=1e30)


def run(plant, seed):
    size = min(round(plant.budgets[-1] ** 0.62), MOST_POINTS)  # 3 at 5, 17 at 100, 81 at 1,200
    problem = Recorded(plant)
    algorithm = DNSGA2(pop_size=size).setup(problem, termination=NoTermination(), seed=seed)
    detection = math.ceil(algorithm.perc_detect_change * size)
    for k in plant:
        problem.rows = []
        overhead = detection + size * (k > 0)  # after a change it measures its population again
        while plant.remaining > overhead:  # the last generation takes what is left
            algorithm.n_offsprings = min(size, plant.remaining - overhead)
            algorithm.next()
            overhead = detection
        best = non_dominated(Points.measured(*map(np.vstack, zip(*problem.rows, strict=True))))
        yield best.X[thinned(best.F, MOST_POINTS)]
