"""The ten-unit dispatch without ramps, 2,000 evaluations an hour, beside pymoo's NSGA-II.

    python benchmarks/dispatch.py [SEEDS] [METHOD ...]

NSGA-II starts anew each hour. An hour's hypervolume is taken after scaling each objective from 0 to
1 over the non-dominated points of all runs together, up to the point (1.1, 1.1).
"""

import sys

import moocore
import numpy as np
from measure import show
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

import driftopt
from driftopt.running.indicators import hypervolume

LEAST_EMISSION = 291_606.79  # the sum of the 24 hourly optima, by SLSQP
PROBLEM = driftopt.problems.get("dispatch")
PEER = "pymoo NSGA-II, restarted"


class Hour(Problem):
    def __init__(self, t):
        space, self.t = PROBLEM.space, t
        super().__init__(n_var=9, n_obj=2, n_ieq_constr=2, xl=space.lower, xu=space.upper)

    def _evaluate(self, X, out, *args, **kwargs):
        out["F"], out["G"] = PROBLEM.evaluate(X, self.t)


def day(method, seed):
    """Each hour's delivered points, evaluated afresh."""
    if method == PEER:
        algorithm = NSGA2(pop_size=100, return_least_infeasible=True)
        runs = (
            minimize(Hour(t), algorithm, ("n_eval", 2000), seed=24 * seed + t) for t in range(24)
        )
        delivered = [np.atleast_2d(run.X) for run in runs]
    else:
        delivered = [front.X for front in driftopt.track(PROBLEM, method, seed).fronts]
    return [PROBLEM.evaluate(X, t) for t, X in enumerate(delivered)]


def main(seeds=5, *methods):
    methods = [*(methods or ["auto"]), PEER]
    days = {name: [day(name, seed) for seed in range(1, int(seeds) + 1)] for name in methods}
    feasible = {
        name: [[F[(G <= 0).all(axis=1)] for F, G in run] for run in runs]
        for name, runs in days.items()
    }
    best = [
        moocore.filter_dominated(np.vstack([run[t] for runs in feasible.values() for run in runs]))
        for t in range(24)
    ]
    for name, runs in feasible.items():
        ours = name != PEER
        share = np.mean([ok for run in days[name] for _, G in run for ok in (G <= 0).all(axis=1)])
        least = np.array([sum(F.min(axis=0, initial=np.inf) for F in run) for run in runs])
        excess = 100 * (least[:, 1].max() / LEAST_EMISSION - 1)
        volumes = [
            hypervolume((F - all_F.min(axis=0)) / np.ptp(all_F, axis=0), (1.1, 1.1))
            if len(F)
            else 0
            for run in runs
            for F, all_F in zip(run, best, strict=True)
        ]
        print(name)
        show("  feasible delivered points", 100 * share, "%", at_least=100 if ours else None)
        show(
            "  day's least emission above the optimum, worst seed",
            excess,
            "%",
            at_most=1 if ours else None,
        )
        show("  day's least cost, mean", least[:, 0].mean() / 1000, "k$")
        show("  hypervolume, mean of hours and seeds", np.mean(volumes))


if __name__ == "__main__":
    main(*sys.argv[1:])
