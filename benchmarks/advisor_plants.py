"""True regret, verdicts and intervals of `auto` on simulated plants.

    python benchmarks/advisor_plants.py [FIRST_SEED [PLANTS]]

Seeds below 2000 were used to choose the defaults. The figures come from seeds from 2000 on.
"""

import sys
import warnings

import numpy as np
from measure import geometric_mean, show
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from driftopt import Advisor
from driftopt.problems.plants import CONTEXT, Plant


def case(seed, **options):
    """A plant, its 6 to 12 chunks, and the context for which advice is wanted."""
    plant, rng = Plant(seed, **options), np.random.default_rng([seed, 99])
    chunks = [plant.chunk(t) for t in range(rng.integers(6, 13))]
    row = rng.integers(plant.rows)
    return plant, chunks, {name: chunks[-1][name][row] for name in plant.context}


def advise(method, plant, chunks, context, current=None):
    advisor = Advisor(plant.space, plant.objectives, plant.context, method=method)
    for chunk in chunks:
        advisor.add(chunk)
    return advisor.recommend(context, current)


def pooled_process(plant, chunks, context):
    """The minimum of scikit-learn's Gaussian process, with a length per column, on all rows."""
    n, names = len(plant.space), plant.space.names + plant.context
    low, high = np.array([*plant.space.variables.values(), *map(CONTEXT.get, plant.context)]).T
    X = np.vstack([np.column_stack([chunk[name] for name in names]) for chunk in chunks])
    U = (X - low) / (high - low)
    kernel = ConstantKernel() * RBF(np.ones(len(names))) + WhiteKernel(0.1)
    with warnings.catch_warnings(action="ignore"):
        model = GaussianProcessRegressor(kernel, normalize_y=True)
        model.fit(U, np.concatenate([chunk["cost"] for chunk in chunks]))
    fixed = (np.array(list(context.values())) - low[n:]) / (high - low)[n:]

    def mean(points):
        return model.predict(np.hstack([points, np.tile(fixed, (len(points), 1))]))

    def with_slope(u):
        values = mean(np.vstack([u, u + 1e-6 * np.eye(n)]))
        return values[0], (values[1:] - values[0]) / 1e-6

    starts = U[np.argsort(mean(U[:, :n]))[:3], :n]
    found = [minimize(with_slope, u, jac=True, bounds=[(0, 1)] * n) for u in starts]
    return plant.space.decode(plant.space.from_unit(min(found, key=lambda each: each.fun).x))


def baselines(seed):
    plant, chunks, context = case(seed)
    settings = {
        "ktspi-tba": advise("ktspi-tba", plant, chunks, context).settings,
        "pooled process": pooled_process(plant, chunks, context),
    }
    return {name: plant.regret(x, context, len(chunks) - 1) for name, x in settings.items()}


def outcome(plant, chunks, context, current=None):
    advice, t = advise("auto", plant, chunks, context, current), len(chunks) - 1
    repeated = {name: np.full(400, value) for name, value in advice.settings.items()}
    fresh = plant.measure(repeated, context, t, np.random.default_rng(0))["cost"]
    interval = advice.predicted["cost"]
    return {
        "regret": plant.regret(advice.settings, context, t),
        "attainable": plant.regret(advice.current, context, t),
        "noise": plant.deviation,
        "moved": advice.verdict == "move",
        "covered": np.mean((interval.low <= fresh) & (fresh <= interval.high)),
    }


def near_optimum(seed):
    """A harder test of the verdict: the plant already runs close to its optimum."""
    plant, chunks, context = case(seed)
    rng, space = np.random.default_rng([seed, 98]), plant.space
    best = space.to_unit(space.encode(plant.optimum(context, len(chunks) - 1))[0])
    current = space.from_unit(best + rng.normal(0, rng.uniform(0, 0.15), len(space)))
    return outcome(plant, chunks, context, space.decode(current))


def column(results, name):
    return np.array([each[name] for each in results])


def main(first=2000, count=60):
    seeds = range(first, first + count)
    ours = [outcome(*case(seed)) for seed in seeds]
    theirs = [baselines(seed) for seed in seeds]
    regret, logs = column(ours, "regret"), np.array([Plant(seed).logs for seed in seeds])
    show("auto: true regret, geometric mean", geometric_mean(regret))
    show("changing nothing: the same", geometric_mean(column(ours, "attainable")))
    for name in theirs[0]:
        ratios = regret / column(theirs, name)
        show(f"auto's regret over that of {name}", geometric_mean(ratios), at_most=0.25)
        for kind in np.unique(logs):
            show(f"  with {kind} logs", geometric_mean(ratios[logs == kind]))
    show("90 % interval covers", 100 * column(ours, "covered").mean(), "%", at_least=80, at_most=98)
    near = [near_optimum(seed) for seed in seeds]
    for label, results in (("latest row", ours), ("near the optimum", near)):
        attainable = column(results, "attainable")
        clear = attainable > 3 * column(results, "noise")
        moved, harmed = column(results, "moved")[clear], column(results, "regret") > attainable
        show(f"from {label}: move, of {len(moved)} clear", 100 * moved.mean(), "%", at_least=80)
        show(f"from {label}: worse than no change", 100 * harmed.mean(), "%", at_most=5)
    noise = [outcome(*case(seed, effect=0)) for seed in seeds]
    show("pure noise: keep", 100 * (1 - column(noise, "moved").mean()), "%", at_least=90)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
