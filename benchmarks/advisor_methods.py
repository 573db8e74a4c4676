"""The published methods against each other and their sources, and `auto` on CEC 2009.

python benchmarks/advisor_methods.py [published | cec]
"""

import sys

import numpy as np
from measure import geometric_mean, show
from scipy.stats import wilcoxon

from driftopt import Advisor, Space, problems
from driftopt.core.sampling import latin_hypercube
from driftopt.problems.plants import Plant

RUNS, CHUNKS = 20, 12


def bowl_regret(method, seed):
    """A sphere in 10 variables whose centre takes a random walk; 30 rows a chunk."""
    rng, space = np.random.default_rng(seed), Space.box([-5] * 10, [5] * 10)
    advisor, centre = Advisor(space, {"y": "min"}, method=method, seed=seed), rng.uniform(-2, 2, 10)
    regrets = []
    for _ in range(CHUNKS):
        centre += rng.normal(0, 0.2, 10)
        X = space.from_unit(latin_hypercube(rng, 30, 10))
        advisor.add(space.decode(X) | {"y": ((X - centre) ** 2).sum(axis=1) + rng.normal(size=30)})
        regrets.append(((space.encode(advisor.recommend().settings) - centre) ** 2).sum())
    return np.mean(regrets)


def plant_regret(method, seed):
    plant, regrets = Plant(1000 + seed), []
    advisor = Advisor(plant.space, plant.objectives, plant.context, method=method, seed=seed)
    for t in range(CHUNKS):
        advisor.add(plant.chunk(t))
        advice = advisor.recommend()
        regrets.append(plant.regret(advice.settings, advice.context, t))
    return np.mean(regrets)


def ddea_value(function, bound, seed):
    space = Space.box([-bound] * 10, [bound] * 10)
    X = space.from_unit(latin_hypercube(np.random.default_rng(seed), 110, 10))
    advisor = Advisor(space, {"y": "min"}, method="ddea-se", seed=seed)
    advisor.add(space.decode(X) | {"y": function(X)})
    return function(space.encode(advisor.recommend().settings))[0]


def published():
    for label, regret in (("drifting bowl", bowl_regret), ("plants", plant_regret)):
        runs = {
            method: np.array([regret(method, seed) for seed in range(RUNS)])
            for method in ("ss", "kts", "ktspi", "ktspi-tba")
        }
        for method, regrets in runs.items():
            show(f"{label}: mean true regret of {method}", regrets.mean())
        ours, single = runs["ktspi-tba"], runs["ss"]
        chance = wilcoxon(ours, single, alternative="less").pvalue
        show(f"  ktspi-tba beats ss in {(ours < single).sum()} of {RUNS}, p", chance, at_most=0.01)
    for label, bound, function in (
        ("Ellipsoid (published 1.0)", 5.12, lambda X: X**2 @ np.arange(1, 11)),
        ("Rastrigin (56.8)", 5.12, lambda X: (X**2 + 10 - 10 * np.cos(2 * np.pi * X)).sum(axis=1)),
    ):
        show(f"ddea-se on {label}", np.mean([ddea_value(function, bound, s) for s in range(5)]))


def cec_errors(name, change, seed, after=(5, 12, 20)):
    """The true errors of `auto` and `ktspi-tba`, after so many chunks of 30 rows."""
    problem, rng = problems.get(name, seed=seed, change=change), np.random.default_rng(seed)
    space, target = problem.space, {"y": "max" if name == "F1" else "min"}
    advisors, errors = [Advisor(space, target, method=each) for each in ("auto", "ktspi-tba")], []
    for k in range(max(after)):
        X, t = space.from_unit(latin_hypercube(rng, 30, len(space))), k / 10
        for advisor in advisors:
            advisor.add(space.decode(X) | {"y": problem.evaluate(X, t)[:, 0]})
        if k + 1 in after:
            advised = np.vstack([space.encode(each.recommend().settings) for each in advisors])
            errors.append(np.abs(problem.evaluate(advised, t)[:, 0] - problem.optimum(t)))
    return errors


def cec(first_seed=1000):
    ratios = []
    for f in range(1, 7):
        errors = [cec_errors(f"F{f}", f"T{c}", first_seed + 10 * f + c) for c in range(1, 7)]
        ours, theirs = np.mean(errors, axis=(0, 1))
        ratios.append(ours / theirs)
        show(f"F{f}: auto's error {ours:.4g} over ktspi-tba's {theirs:.4g}", ratios[-1], at_most=1)
    show("F1 to F6, geometric mean", geometric_mean(ratios), at_most=1)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["published", "cec"]:
        {"published": published, "cec": cec}[part]()
