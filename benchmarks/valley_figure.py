"""Draws docs/images/valley.png: the rows that `valley` asks for after a change."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import driftopt


def after_change(problem, times):
    """The last but one front, all rows of the last environment, and its front."""
    tracker = driftopt.Tracker(problem.space, 2, method="valley", seed=1)
    for k, t in enumerate(times):
        old, rows = tracker.front.X, []
        if k:
            tracker.notify_change()
        while (left := 5000 + 1200 * k - tracker.evaluations) > 0:
            rows.append(tracker.ask(left))
            tracker.tell(rows[-1], problem.evaluate(rows[-1], t))
    return old, np.vstack(rows), tracker.front.X


figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
old, rows, new = after_change(driftopt.problems.get("DF3"), [0.2, 0.3, 0.5])
left.plot(*old[:, :2].T, ".", color="0.6", label="front before the change")
left.plot(*rows[:100, :2].T, "x", color="C1", markersize=4, label="first 100 rows after it")
left.plot(*new[:, :2].T, ".", color="C0", label="front after 1,200")
left.set(xlabel="x1, the axis along the front", ylabel="x2", title="Forecast and descent (DF3)")

problem, t = driftopt.problems.get("DF6"), 0.4
rows = after_change(problem, [0.3, t])[1]
others = np.delete(rows, 1, axis=1)
shared, counts = np.unique(others, axis=0, return_counts=True)
scanned = rows[(others == shared[np.argmax(np.where(counts < 40, counts, 0))]).all(axis=1)]
line = np.tile(scanned[0], (400, 1))
line[:, 1] = np.linspace(-1, 1, 400)
right.plot(line[:, 1], problem.evaluate(line, t).mean(axis=1), color="0.6", label="true values")
right.plot(scanned[:, 1], problem.evaluate(scanned, t).mean(axis=1), "x", color="C1", label="rows")
right.set(xlabel="x2", ylabel="mean objective", title="One line of a scan (DF6)")
for axes in (left, right):
    axes.legend(loc="upper left" if axes is left else "lower left", fontsize=9)
figure.savefig(Path(__file__).parents[1] / "docs/images/valley.png", dpi=110)
