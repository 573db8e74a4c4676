"""Models, peaks, trials, maps and exports: each small, at its size limit, and past that.

    python benchmarks/features.py [bayes] [peaks] [trials] [files] [refusals]

Each case is a new process, so its figures include start-up and making the data.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import cost, show_cost

import driftopt


def track(n=2, m=1, constraints=0, contexts=1, rows=200, asks=5, then="", **options):
    """Some added `rows` on moving bowls, then so many `asks`, with a new context half-way."""
    rng, names = np.random.default_rng(1), [f"c{i}" for i in range(contexts)]
    space, centres = driftopt.Space.box([0] * n, [1] * n), rng.uniform(0.3, 0.6, (m, n))
    if options.get("safe"):
        options["start"] = dict.fromkeys(space.names, 0.5)
    tracker = driftopt.Tracker(space, m, constraints, seed=1, context=names, **options)

    def results(X, C):
        moved = X - 0.2 * C[:, :1].sum(axis=1, keepdims=True)
        F = np.column_stack([((moved - centre) ** 2).sum(axis=1) for centre in centres])
        return F, X[:, np.arange(constraints) % n] - 0.9

    X, C = rng.random((rows, n)), rng.random((rows, contexts))
    tracker.add(X, *results(X, C), context=dict(zip(names, C.T, strict=True)))
    for i in range(asks):
        C = np.full((1, contexts), 0.4 if 2 * i < asks else 0.6)
        X = tracker.ask(context=dict(zip(names, C[0], strict=True)))
        ids = tracker.pending.ids
        tracker.tell(X, *results(X, C))
    if then == "predict":
        tracker.predicted_front()
    elif then == "retract":
        tracker.retract(ids[-1:])
        tracker.ask()


def climb(method, n, population, evaluations):
    """One objective with ripples, and an announced change half-way."""
    space = driftopt.Space.box([0] * n, [1] * n)
    tracker = driftopt.Tracker(space, 1, 0, method, population, seed=1)
    for half in (1, 2):
        while (left := half * evaluations // 2 - tracker.evaluations) > 0:
            X = tracker.ask(left)
            gaps = X - 0.3 * half
            tracker.tell(X, (gaps**2 - 0.01 * np.cos(40 * gaps)).sum(axis=1))
        tracker.notify_change()


def advisor(controls=4, contexts=2, rows=500):
    """The cost is a formula of two measured columns."""
    rng = np.random.default_rng(1)
    space = driftopt.Space.box([0] * controls, [1] * controls)
    names = [f"c{i}" for i in range(contexts)]
    formulas = {"cost": "30*gas + 2*caustic"}
    advisor = driftopt.Advisor(space, {"cost": "min"}, names, formulas=formulas)
    X, C = rng.random((rows, controls)), rng.random((rows, contexts))
    gas = ((X - 0.3 - 0.3 * C[:, :1]) ** 2).sum(axis=1) + rng.normal(0, 0.02, rows)
    caustic = X[:, 0] + rng.normal(0, 0.02, rows)
    advisor.add(space.decode(X) | dict(zip(names, C.T, strict=True), gas=gas, caustic=caustic))
    return advisor


def advise(*options, tags=6, used=6, times=500, refusal=None, command="advise"):
    """The cost of a command on a long export of minutes, and a laboratory's hourly file."""
    import polars as pl

    rng, names = np.random.default_rng(1), np.array([f"t{i}" for i in range(tags)])
    stamps = np.datetime64("2024-01-01", "ms") + 60_000 * np.arange(times)
    values = rng.random((times, tags))
    export = {"tag": np.tile(names, times), "time": stamps.repeat(tags), "value": values.ravel()}
    every = min(60, max(times // 100, 1))
    lab = {"time": stamps, "cost": ((values[:, :4] - 0.4) ** 2).sum(axis=1)}
    roles = [f"--{'control' if i < 4 else 'context'}=t{i}" for i in range(used)]
    roles += ["--long=tag,value", "--time=time", "--join=lab.csv", "--minimize=cost"]
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(export).write_csv(Path(folder, "log.csv"), float_precision=4)
        pl.DataFrame(lab)[::every].write_csv(Path(folder, "lab.csv"), float_precision=4)
        arguments = "-m", "driftopt", command, "log.csv", *roles, *options
        return cost(*arguments, cwd=folder, refusal=refusal)


def python(call, refusal=None):
    code = f"from features import *; {call}"
    show_cost(call, cost("-c", code, cwd=Path(__file__).parent, refusal=refusal))


def bayes():
    largest = "n=30, constraints=19, contexts=70"
    for size in "n=2, constraints=2", "n=10, m=3", largest, "n=30, m=20, contexts=70, asks=1":
        for options in "method='bayes'", "then='predict', budget=10", "safe=True":
            python(f"track({size}, {options})")
    python("track(rows=4_000, then='retract', method='bayes')")
    python("track(contexts=200, then='retract')")  # too many for bayes, so valley runs


def peaks():
    for size in "10, 100, 20_000", "2_000, 100, 20_000", "10, 4, 20_000", "10, 20_000, 100_000":
        for method in "peaks", "auto":
            python(f"climb({method!r}, {size})")


def trials():
    for size in "", "controls=20, contexts=10, rows=50_000":
        python(f"advisor({size}).recommend()")
        for rows in 6, 200:
            python(f"advisor({size}).suggest({rows})")
        python(f"advisor({size}).operating_map({{'c0': np.linspace(0, 1, 10)}})")
    python("advisor().operating_map({'c0': np.linspace(0, 1, 1_000)})")


def files():
    for tags, used, times in (6, 6, 500), (6, 6, 200_000), (200, 200, 5_000), (50_000, 6, 100):
        size = {"tags": tags, "used": used, "times": times}
        show_cost(f"{tags:,} tags, {used} in use, {times:,} times: advise", advise(**size))
        if tags == used:
            show_cost("  with the page", advise("--report=page.html", **size))
            show_cost("  suggest", advise(command="suggest", **size))


def refusals():
    for size in "n=31", "constraints=20", "n=30, contexts=71":
        for options in "method='bayes'", "safe=True":
            python(f"track({size}, {options})", "needs at most 30 variables")
    python("track(contexts=201)", "200")
    python("climb('peaks', 2_001, 100, 100)", "2,000")
    python("climb('peaks', 10, 3, 100)", "at least 4")
    python("climb('peaks', 10, 20_001, 100)", "at most 20,000")
    python("advisor().suggest(201)", "200")
    python("advisor().operating_map({'c0': range(1_001)})", "1,000")
    show_cost("201 tags in use", advise(tags=201, used=201, times=5_000, refusal="200"))
    show_cost("--map with 1,001 points", advise("--map=t4=0:1:0.001", refusal="1,000"))
    show_cost("suggest --rows 201", advise("--rows=201", command="suggest", refusal="200"))


if __name__ == "__main__":
    parts = {each.__name__: each for each in (bayes, peaks, trials, files, refusals)}
    for name in sys.argv[1:] or parts:
        parts[name]()
