"""Where `auto` evaluates on moving cones, and its error after a change on GMPB7.

python benchmarks/peaks_figure.py docs/images/peaks.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import driftopt
from driftopt.reports.page import drawing

LENGTH, SHOWN, RUNS = 400, 8, 5


def draw_rows(axes):
    cones = driftopt.problems.get("MPB", n_variables=2, n_peaks=6, shift=3, seed=4)
    tracker = driftopt.Tracker(cones.space, cones.objectives, seed=1, budget=LENGTH)
    for k in range(SHOWN + 1):
        tracker.notify_change()
        for spent in iter(lambda k=k: tracker.evaluations - k * LENGTH, LENGTH):
            tracker.tell(X := tracker.ask(LENGTH - spent), cones.evaluate(X, k / 10))
    grid = np.linspace(-50, 50, 200)
    values = cones.evaluate(np.dstack(np.meshgrid(grid, grid)).reshape(-1, 2), SHOWN / 10)
    axes.contour(grid, grid, values.reshape(200, 200), 14, colors="0.75", linewidths=0.6)
    dots = axes.scatter(*tracker.measurements[0].T, 9, np.arange(LENGTH), cmap="viridis", zorder=2)
    axes.plot(*cones.pareto_set(SHOWN / 10).T, "o", ms=20, mfc="none", mec="#d55e00")
    axes.figure.colorbar(dots, label="evaluations since the change")
    axes.set(title="One environment; the best peak is circled", xticks=[], yticks=[])


def draw_errors(axes):
    for method in ("auto", "spso-ap-ad", "mqso"):
        curves = [driftopt.track("GMPB7", method, seed).error_curve for seed in range(RUNS)]
        axes.loglog(curves[0].evaluations, np.mean([c.errors for c in curves], 0), label=method)
    axes.set(title="GMPB7", xlabel="evaluations since the change", ylabel="current error")
    axes.set_yticks([1, 2, 5, 10, 20, 50])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.legend()


with drawing():
    figure = Figure(figsize=(9, 3.6))
    left, right = figure.subplots(1, 2)
    draw_rows(left)
    draw_errors(right)
    figure.savefig(sys.argv[1], dpi=110)
