"""True regret, verdicts and intervals of `auto` on simulated plants.

    python benchmarks/advisor_plants.py [PART ...] [--first SEED] [--count N] [--baselines FILE]

The parts are `regret`, `verdicts`, `shapes` and `joined`.
Seeds below 2000 were used to choose the defaults. The figures come from seeds from 2000 on.
"""

import argparse
import warnings
from functools import cache, partial

import numpy as np
from advisor_cache import remembered
from measure import geometric_mean, show
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from driftopt import Advisor
from driftopt.problems.plants import CONTEXT, Plant

POOLED = {
    "pooled process": {},
    "pooled, medians subtracted": {"centred": True},
    "pooled, time as an input": {"timed": True},
    "pooled, medians and time": {"centred": True, "timed": True},
}


def case(seed, count=None, **options):
    """A plant, its 6 to 12 chunks, and the context for which advice is wanted."""
    plant, rng = Plant(seed, **options), np.random.default_rng([seed, 99])
    drawn = rng.integers(6, 13)
    chunks = [plant.chunk(t) for t in range(count or drawn)]
    row = rng.integers(plant.rows)
    return plant, chunks, {name: chunks[-1][name][row] for name in plant.context}


def advise(method, plant, chunks, context, current=None):
    advisor = Advisor(plant.space, plant.objectives, plant.context, method=method)
    for chunk in chunks:
        advisor.add(chunk)
    return advisor.recommend(context, current)


def pooled_process(plant, chunks, context, centred=False, timed=False):
    """The minimum of scikit-learn's Gaussian process, with a length per column, on all rows.

    `centred` subtracts each chunk's median cost. `timed` adds the chunk's number as an input.
    """
    n, names = len(plant.space), plant.space.names + plant.context
    low, high = np.array([*plant.space.variables.values(), *map(CONTEXT.get, plant.context)]).T
    X = np.vstack([np.column_stack([chunk[name] for name in names]) for chunk in chunks])
    U = (X - low) / (high - low)
    fixed = (np.array(list(context.values())) - low[n:]) / (high - low)[n:]
    if timed:
        U = np.column_stack([U, np.linspace(0, 1, len(chunks)).repeat(plant.rows)])
        fixed = np.append(fixed, 1)
    y = np.concatenate([chunk["cost"] - centred * np.median(chunk["cost"]) for chunk in chunks])
    kernel = ConstantKernel() * RBF(np.ones(U.shape[1])) + WhiteKernel(0.1)
    with warnings.catch_warnings(action="ignore"):
        model = GaussianProcessRegressor(kernel, normalize_y=True).fit(U, y)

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
    settings = {"ktspi-tba": advise("ktspi-tba", plant, chunks, context).settings}
    for name, options in POOLED.items():
        settings[name] = pooled_process(plant, chunks, context, **options)
    return {name: plant.regret(x, context, len(chunks) - 1) for name, x in settings.items()}


def outcome(plant, chunks, context, current=None, joined=False):
    t = len(chunks) - 1
    if joined:
        chunks = [{name: np.concatenate([each[name] for each in chunks]) for name in chunks[0]}]
    advice = advise("auto", plant, chunks, context, current)
    repeated = {name: np.full(400, value) for name, value in advice.settings.items()}
    fresh = plant.measure(repeated, context, t, np.random.default_rng(0))["cost"]
    interval, gain = advice.predicted["cost"], advice.gain["cost"]
    after, before = (plant.regret(x, context, t) for x in (advice.settings, advice.current))
    return {
        "regret": after,
        "attainable": before,
        "gain covered": gain.low <= before - after <= gain.high,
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


@cache
def usual(seed):
    return outcome(*case(seed))


def coverage(label, results):
    band = {"at_least": 85, "at_most": 95}
    show(f"{label}: readings covered", 100 * column(results, "covered").mean(), "%", **band)
    gains = column(results, "gain covered")[column(results, "moved")]
    if len(gains):
        show(f"{label}: true gains covered, of {len(gains)} moves", 100 * gains.mean(), "%", **band)


def regret(seeds, path=None):
    results = [usual(seed) for seed in seeds]
    theirs = [remembered(path, str(seed), partial(baselines, seed)) for seed in seeds]
    ours, logs = column(results, "regret"), np.array([Plant(seed).logs for seed in seeds])
    show("auto: true regret, geometric mean", geometric_mean(ours))
    show("changing nothing: the same", geometric_mean(column(results, "attainable")))
    rivals = {name: column(theirs, name) for name in theirs[0]}
    best = min(POOLED, key=lambda name: geometric_mean(rivals[name]))
    rivals["each plant's best pooled variant"] = np.min([rivals[name] for name in POOLED], axis=0)
    for name, rival in rivals.items():
        ratios = ours / rival
        label = f"auto over {name}{' (the best)' * (name == best)}, {geometric_mean(rival):.3g}"
        show(label, geometric_mean(ratios), at_most=0.25 if name in (best, "ktspi-tba") else None)
        for kind in np.unique(logs):
            show(f"  with {kind} logs", geometric_mean(ratios[logs == kind]))
    coverage("90 % intervals", results)


def verdicts(seeds):
    for label, start in (("latest row", usual), ("near the optimum", near_optimum)):
        results = [start(seed) for seed in seeds]
        attainable = column(results, "attainable")
        clear = attainable > 3 * column(results, "noise")
        moved, harmed = column(results, "moved")[clear], column(results, "regret") > attainable
        show(f"from {label}: move, of {len(moved)} clear", 100 * moved.mean(), "%", at_least=80)
        show(f"from {label}: worse than no change", 100 * harmed.mean(), "%", at_most=5)
    noise = [outcome(*case(seed, effect=0)) for seed in seeds]
    show("pure noise: keep", 100 * (1 - column(noise, "moved").mean()), "%", at_least=90)


def shapes(seeds):
    """With little noise, an interval must allow for the model's shape being wrong."""
    for shape in ("cone", "well"):
        results = [outcome(*case(seed, 7, shape=shape, noise=0.01, outliers=0)) for seed in seeds]
        coverage(f"{shape}s with little noise", results)


def joined(seeds):
    """One export, in which nothing marks where the chunks' offsets and optima change."""
    results = [outcome(*case(seed), joined=True) for seed in seeds]
    ours, split = column(results, "regret"), column(map(usual, seeds), "regret")
    show("one table: regret over that with chunks", geometric_mean(ours / split))
    harmed = ours > column(results, "attainable")
    show("one table: worse than no change", 100 * harmed.mean(), "%", at_most=5)
    coverage("one table", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["regret", "verdicts", "shapes", "joined"])
    parser.add_argument("--first", type=int, default=2000)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--baselines", help="a JSON file that keeps the baselines' results")
    given = parser.parse_args()
    parts = {"verdicts": verdicts, "shapes": shapes, "joined": joined}
    parts["regret"] = partial(regret, path=given.baselines)
    for part in given.parts:
        parts[part](range(given.first, given.first + given.count))
