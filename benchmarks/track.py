"""What `track` itself costs: evaluating benchmarks, many changes, checkpoints and workers."""

import tempfile
import time
from pathlib import Path

import numpy as np
from measure import process, seconds, show
from pymoo.problems.dynamic import df

import driftopt


def evaluation():
    for name in ("DF1", "DF10"):
        ours, theirs = driftopt.problems.get(name), getattr(df, name)(time=0.3)
        for rows in (1, 100):
            X = ours.space.from_unit(np.random.default_rng(1).random((rows, 10)))
            mine = seconds(lambda p=ours, X=X: [p.evaluate(X, 0.3) for _ in range(500)])
            peer = seconds(lambda p=theirs, X=X: [p.evaluate(X) for _ in range(500)])
            show(f"{name}, one call on {rows} rows", mine * 2000, "us")
            show("  times as fast as pymoo's", peer / mine)


def many_changes():
    times = []
    for changes in (1_000, 10_000):
        run = f"track('DF1', 'dnsga2-a', 1, changes={changes}, length=300)"
        elapsed, megabytes = process("-c", f"from driftopt import track; {run}")
        show(f"{changes:,} changes of 300 evaluations, dnsga2-a ({megabytes:.0f} MB)", elapsed, "s")
        times.append(elapsed)
    show("  ten times the changes costs", times[1] / times[0], "x", at_most=12)


def checkpoints():
    def saved():
        with tempfile.TemporaryDirectory() as folder:
            driftopt.track("DF1", "dnsga2-a", 1, checkpoint=Path(folder, "run"))

    show("standard run, scored", seconds(lambda: driftopt.track("DF1", "dnsga2-a", 1)), "s")
    show("  with a checkpoint", seconds(saved), "s")


def workers():
    def slow(x, t):
        time.sleep(0.05)
        return x[0] + t, 1 - x[0] + x[1]

    problem = driftopt.Problem(driftopt.Space.box([0, 0], [1, 1]), 2, slow, vectorized=False)
    small = {"seed": 1, "population": 12, "changes": 3, "first": 50, "length": 50}
    for count in (None, 2, 4):
        elapsed = seconds(lambda n=count: driftopt.track(problem, workers=n, **small), repeats=1)
        show(f"200 evaluations that wait 50 ms each, workers={count}", elapsed, "s")


if __name__ == "__main__":
    for part in (evaluation, checkpoints, many_changes, workers):
        part()
