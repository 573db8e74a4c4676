"""MIGD of the published methods under the papers' protocol, beside known figures.

    python benchmarks/published.py [--runs 5]

The protocol: population 100, n_t = 10, 50 generations and then 30 changes. The "independent"
figures come from separate, plain implementations of the same descriptions (three runs each; ten
for PPS). Table I is that of Wang et al. 2019. Exits with 1 if a target is missed.
"""

import argparse
import sys
import time

import numpy as np
from measure import show

import driftopt

# FDA1 at 10 generations: the independent range over runs (for PPS, its median), and Table I.
FDA1 = {
    "rm-meda": ((0.056, 0.080), None),
    "pps": ((0.036, 0.036), 0.0476),
    "sgea": ((0.012, 0.013), 0.0132),
    "dcoea": ((0.032, 0.037), 0.0413),
    "moead-de": ((0.024, 0.030), None),
    "kalman": ((0.009, 0.011), None),
    "mdp": ((0.011, 0.012), None),
}
WITHOUT_FIGURE = ["dnsga2-a", "dnsga2-b", "tr-dmoea", "isvm", "kgb", "memory"]
# The independent figures of RTLP, by generations in an environment.
RTLP = {
    5: {"FDA1": 0.55, "dMOP1": 3.2, "dMOP2": 0.19, "FDA4": 0.32},
    50: {"FDA1": 0.0062, "dMOP1": 0.014, "dMOP2": 0.0051, "FDA4": 0.097},
}


def migds(problem, method, length, runs):
    """Each run's MIGD, and the mean count of evaluations."""
    results = [
        driftopt.track(
            driftopt.problems.get(problem, n_variables=10),
            method,
            seed,
            clock="generations",
            length=length,
        )
        for seed in range(1, runs + 1)
    ]
    return [each.migd for each in results], np.mean([each.evaluations for each in results])


def rivals(runs):
    for method in [*FDA1, *WITHOUT_FIGURE]:
        # A few wild runs decide the mean of PPS, so it gets more runs and the median.
        count, average = (4 * runs, np.median) if method == "pps" else (runs, np.mean)
        start = time.process_time()
        scores, evaluations = migds("FDA1", method, 10, count)
        migd, seconds = average(scores), (time.process_time() - start) / count
        spread = f"{min(scores):.3g} to {max(scores):.3g}"
        show(f"{method}: FDA1 ({spread}; {evaluations:,.0f} evaluations, {seconds:.1f} s)", migd)
        span, printed = FDA1.get(method, (None, None))
        for source, figure in ("independent", span and np.mean(span)), ("Table I", printed):
            if figure:
                factor = max(migd / figure, figure / migd)
                show(f"    factor from {figure:.3g} ({source})", factor, at_most=2)
                yield factor <= 2


def rtlp(runs):
    for length, figures in RTLP.items():
        for problem, figure in figures.items():
            migd = np.mean(migds(problem, "rtlp", length, runs)[0])
            show(f"rtlp: {problem} at {length} generations", migd, at_most=2 * figure)
            show("    restart", np.mean(migds(problem, "restart", length, runs)[0]))
            yield migd <= 2 * figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    sys.exit(not all([*rivals(runs), *rtlp(runs)]))
