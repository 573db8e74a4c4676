"""A day of power dispatch, without and with ramps. Draws the pictures of docs/dispatch.md.

python examples/dispatch.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import driftopt
from driftopt.problems.dispatch import HIGHEST, LOWEST, RAMP
from driftopt.reports.page import drawing


def operator(front):
    return front.pick({"cost": 2, "emission": 1})


def draw_ramps(P, feasible, path):
    """Each unit's picked output, inside the range that the previous hour's pick left it."""
    hours = np.arange(1, 25)
    low = np.vstack([LOWEST, np.maximum(P[:-1] - RAMP, LOWEST)])
    high = np.vstack([HIGHEST, np.minimum(P[:-1] + RAMP, HIGHEST)])
    with drawing():
        figure = Figure(figsize=(10, 5))
        panels = figure.subplots(2, 2, sharex=True)
        for unit, axes in zip((0, 1, 3, 6), panels.flat, strict=True):
            limits = (LOWEST[unit], HIGHEST[unit])
            room = high[:, unit] - low[:, unit]
            axes.bar(hours, room, bottom=low[:, unit], alpha=0.25, label="this hour's bounds")
            axes.hlines(limits, 0, 25, "grey", ":", label="the unit's limits")
            axes.plot(hours, P[:, unit], "k.-", label="picked")
            axes.plot(hours[~feasible], P[~feasible, unit], "rx", ms=9, label="no feasible point")
            axes.set(title=f"Unit {unit + 1}, ramp {RAMP[unit]:g} MW/h", ylabel="MW")
            axes.use_sticky_edges = False
        figure.supxlabel("hour of the day", fontsize=9)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=4)
        figure.savefig(path, dpi=110)


def main(folder="."):
    Path(folder).mkdir(parents=True, exist_ok=True)
    free = driftopt.track("dispatch", seed=1)
    driftopt.plot(free, Path(folder, "dispatch-fronts.png"))

    problem = driftopt.problems.get("dispatch:ramps", pick=operator)
    ramped = driftopt.track(problem, seed=1)
    P = np.vstack([problem.outputs([operator(e.front).x], e.t) for e in ramped.environments])
    feasible = np.array([hour.feasible for hour in ramped.environments])
    draw_ramps(P, feasible, Path(folder, "dispatch-ramps.png"))

    for name, day in (("Without ramps", free), ("With ramps", ramped)):
        picks = [operator(front) for front in day.fronts]
        cost, emission = np.sum([list(pick.values.values()) for pick in picks], axis=0)
        hours = sum(pick.feasible for pick in picks)
        print(f"{name}: ${cost:,.0f}, {emission:,.0f} lb, {hours} feasible hours")


if __name__ == "__main__":
    main(*sys.argv[1:])
