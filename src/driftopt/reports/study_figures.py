"""A study's figures: a score over time, and the fronts that each method found."""

import math
from collections.abc import Iterator
from itertools import cycle, product
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from driftopt.reports.comparison import Comparison
from driftopt.reports.page import COLOURS, drawing, plain_ticks
from driftopt.reports.tables import one_line
from driftopt.studies.metrics import METRICS
from driftopt.studies.results import Cell, Results

MAX_METHODS = 16  # more cannot be told apart in one figure
_WIDTH, _ACROSS = 9.6, 5


def figures(
    results: Results, comparison: Comparison, problem: str, setting: str
) -> Iterator[tuple[Figure, str]]:
    """The figures of one row of a table, each with its caption."""
    cells = [Cell(problem, setting, method) for method in comparison.methods[:MAX_METHODS]]
    title = _short(f"{problem}, {setting}" if len(results.settings) > 1 else problem, 70)
    cut = f" The first {MAX_METHODS} methods only." * (len(comparison.methods) > MAX_METHODS)
    metric = METRICS[comparison.metric]
    curves = {cell.method: results.curves(cell, metric.curve or "") for cell in cells}
    if any(each.size for each in curves.values()):
        with drawing():
            figure = _over_time(curves, title, metric.axis, metric.curve in ("igd", "error"))
        caption = (
            f"{title}: {metric.axis} per environment. Mean over the runs, and their middle half."
        )
        yield figure, caption + cut
    kept = {cell.method: fronts for cell in cells if (fronts := results.fronts(cell))}
    if seeds := set.intersection(*map(set, kept.values())) if kept else None:
        seed = min(seeds)
        with drawing():
            figure = _fronts({method: each[seed] for method, each in kept.items()}, title)
        yield figure, f"{title}: the fronts delivered with seed {seed}.{cut}"


def _over_time(curves: dict[str, np.ndarray], title: str, label: str, is_error: bool) -> Figure:
    figure = _blank(_WIDTH, 3.2)
    axes = figure.add_axes(
        (0.08, 0.15, 0.72, 0.76), title=title, xlabel="Environment", ylabel=label
    )
    lines, means = [], []
    styles = product(["-", "--"], COLOURS)
    for (method, runs), (style, colour) in zip(curves.items(), styles, strict=False):
        if runs.size:
            x = np.arange(runs.shape[1])
            means.append(runs.mean(axis=0))
            lines += axes.plot(x, means[-1], style, c=colour, lw=1.3, label=f" {_short(method)}")
            axes.fill_between(x, *np.quantile(runs, [0.25, 0.75], axis=0), fc=colour, alpha=0.13)
    shown = np.concatenate(means)
    shown = shown[np.isfinite(shown)]
    if is_error and len(shown) and 0 < 5 * shown.min() < shown.max():
        axes.set_yscale("log")
        plain_ticks(axes.yaxis)
        axes.minorticks_off()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(handles=lines, loc="center left", bbox_to_anchor=(0.8, 0.53), labelspacing=0.3)
    return figure


def _fronts(by_method: dict[str, dict[str, Any]], title: str) -> Figure:
    """A panel per method. Three objectives show the last time only; more, the first three."""
    first = next(iter(by_method.values()))
    names = [_short(name) for name in first["objectives"][:3]]
    solid = len(names) == 3
    times = first["times"][-1:] if solid else first["times"]
    across = min(len(by_method), _ACROSS)
    across = math.ceil(len(by_method) / (down := math.ceil(len(by_method) / across)))
    width = min(_WIDTH, max(5.5, 3.2 * across))
    height = 0.6 + down * min(3.2, 0.5 + width / across)
    figure = _blank(width, height)
    grid = figure.add_gridspec(down, across, wspace=0.3 if solid else 0.12, hspace=0.4)
    grid.update(left=(0.1 if solid else 0.7) / width, right=1 - (0.5 if solid else 0.15) / width)
    grid.update(bottom=0.5 / height, top=1 - 0.65 / height)
    panels, everything = [], []
    for i, (method, fronts) in enumerate(by_method.items()):
        axes: Any = figure.add_subplot(grid[i], projection="3d" if solid else None)
        axes.set_title(_short(method))
        stored = zip(fronts["times"], fronts["found"], fronts["true"], strict=True)
        for t, *sets in (each for each in stored if each[0] in times):
            for points, style in zip(
                sets,
                [
                    {"c": COLOURS[times.index(t)], "ms": 3.5},
                    {"c": "#9aa7b5", "ms": 1.5, "zorder": 1},
                ],
                strict=True,
            ):
                if points:
                    everything.append(np.array(points)[:, :3])
                    axes.plot(*everything[-1].T, ".", mew=0, **style)
        panels.append(axes)
    points = np.vstack(everything or [np.zeros(len(names))])
    margin = np.where(np.ptp(points, axis=0) > 0, 0.04 * np.ptp(points, axis=0), 0.5)
    limits = np.column_stack([points.min(axis=0) - margin, points.max(axis=0) + margin])
    for i, axes in enumerate(panels):
        for letter, name, limit in zip("xyz", names, limits, strict=False):
            axes.set(**{f"{letter}lim": limit})
            axis = getattr(axes, f"{letter}axis")
            axis.set_major_locator(MaxNLocator(3 if solid else 4))
            if letter == "y" and i % across and not solid:
                axes.tick_params(labelleft=False)
            else:
                axis.set_label_text(name)
            if solid:
                axis.labelpad = -6
        if solid:
            axes.view_init(25, 40)
            axes.tick_params(pad=-2, labelsize=7)
    keys = [(f"t = {t:.3g}", colour) for t, colour in zip(times, cycle(COLOURS))]
    keys += [("true front", "#9aa7b5")] * any(first["true"])
    handles = [Line2D([], [], ls="", marker=".", c=colour, label=text) for text, colour in keys]
    figure.legend(handles=handles, loc="upper right", ncols=5, handletextpad=0, columnspacing=0.5)
    figure.text(0.01, 1 - 0.2 / height, _short(title, int(12 * width) - 50), va="center")
    return figure


def _blank(width: float, height: float) -> Figure:
    """Margins are set by hand: an automatic layout would double the time to draw."""
    with rc_context({"figure.constrained_layout.use": False}):
        return Figure(figsize=(width, height))


def _short(text: str, length: int = 24) -> str:
    return one_line(text if len(text) <= length else f"{text[: length - 9]}…{text[-8:]}")
