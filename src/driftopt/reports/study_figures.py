"""A study's figures: a score over time, and the fronts that each method found."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from driftopt.reports.comparison import Comparison
from driftopt.reports.page import COLOURS, drawing, plain_ticks, shortened
from driftopt.running.current_error import MARKS
from driftopt.running.environment import ERRORS
from driftopt.studies.results import Cell, Results

MAX_METHODS = 16  # more cannot be told apart in one figure
_LETTERS = 24  # of a name in a legend or on a panel
_ERRORS = ("igd", "igd_plus", "gd", "loss", "error", *ERRORS)  # these may get a logarithmic axis
_WIDTH, _GREY = 9.6, "#9aa7b5"


def figures(
    results: Results, comparison: Comparison, problem: str, setting: str
) -> Iterator[tuple[Figure, str]]:
    """The figures of one row of a table, each with its caption."""
    cells = [Cell(problem, setting, method) for method in comparison.methods[:MAX_METHODS]]
    title = shortened(f"{problem}, {setting}" if len(results.settings) > 1 else problem, 60)
    cut = f" The first {MAX_METHODS} methods only." * (len(comparison.methods) > MAX_METHODS)
    metric = results.metrics[comparison.metric]
    curves = {cell.method: results.curves(cell, metric.curve or "none") for cell in cells}
    if any(each.size for each in curves.values()):
        with drawing():
            figure = _over_time(curves, title, metric.axis, metric.curve in _ERRORS)
        caption = (
            f"{title}: {metric.axis} per environment. Mean over the runs, and their middle half."
        )
        yield figure, caption + cut
    if comparison.metric in ERRORS and (after := _after_a_change(results, cells, title)):
        caption = f"{title}: the error after a change. Mean over the runs, and their middle half."
        yield after, caption + cut
    kept = {cell.method: fronts for cell in cells if (fronts := results.fronts(cell))}
    if seeds := set.intersection(*map(set, kept.values())) if kept else None:
        seed = min(seeds)
        with drawing():
            figure = _fronts({method: each[seed] for method, each in kept.items()}, title)
        yield figure, f"{title}: the fronts delivered with seed {seed}.{cut}"


def _after_a_change(results: Results, cells: list[Cell], title: str) -> Figure | None:
    curves = {}
    for cell in cells:
        runs = [each.errors for each in results.error_curves(cell).values()]
        shortest = min(map(len, runs), default=0)  # a clock of generations lets lengths differ
        curves[cell.method] = np.array([each[:shortest] for each in runs])
    if not any(each.size for each in curves.values()):
        return None
    with drawing():
        figure = _over_time(curves, title, "Current error", True, MARKS)
        figure.axes[0].set_xlabel("Evaluations since the change")
    return figure


def _over_time(
    curves: dict[str, np.ndarray],
    title: str,
    label: str,
    is_error: bool,
    places: np.ndarray | None = None,
) -> Figure:
    figure = blank(_WIDTH, 3.2)
    axes = figure.add_axes(
        (0.08, 0.15, 0.72, 0.76), title=title, xlabel="Environment", ylabel=label
    )
    lines, means = [], []
    styles = product(["-", "--"], COLOURS)
    for (method, runs), (style, colour) in zip(curves.items(), styles, strict=False):
        if runs.size:
            x = np.arange(runs.shape[1]) if places is None else places[: runs.shape[1]]
            means.append(runs.mean(axis=0))
            lines += axes.plot(
                x, means[-1], style, c=colour, lw=1.3, label=f" {shortened(method, _LETTERS)}"
            )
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
    names = [shortened(name, _LETTERS) for name in first["objectives"][:3]]
    solid = len(names) == 3
    times = first["times"][-1:] if solid else first["times"]

    def layers(fronts: dict[str, Any], kind: str) -> list[np.ndarray]:
        stored = dict(zip(fronts["times"], fronts[kind], strict=True))
        return [np.array(stored.get(t) or np.empty((0, len(names))))[:, :3] for t in times]

    found = {method: layers(fronts, "found") for method, fronts in by_method.items()}
    true = np.vstack(layers(first, "true"))
    low, high = _view(np.vstack([each for sets in found.values() for each in sets]), true)
    figure, panels = _panels(len(found), solid)
    for axes, (method, sets) in zip(panels, found.items(), strict=True):
        axes.plot(*true.T, ".", c=_GREY, ms=1.8, mew=0)
        outside = 0
        for points, colour in zip(sets, COLOURS, strict=False):
            inside = ((low <= points) & (points <= high)).all(axis=1)
            axes.plot(*points[inside].T, ".", c=colour, ms=4, mew=0)
            outside += int((~inside).sum())
        axes.set_title(
            shortened(method, _LETTERS) + f" ({outside} out of view)" * bool(outside), fontsize=9
        )
        for letter, name, *limits in zip("xyz", names, low, high, strict=False):
            axes.set(**{f"{letter}lim": limits, f"{letter}label": name})
            axis = getattr(axes, f"{letter}axis")
            axis.set_major_locator(MaxNLocator(4))
            axis.labelpad = -5 if solid else 2
        if solid:
            axes.view_init(25, 40)
            axes.tick_params(pad=-2, labelsize=7)
    keys = [(f"t = {t:.3g}", colour) for t, colour in zip(times, COLOURS, strict=False)]
    keys += [("true front", _GREY)] * bool(len(true))
    handles = [Line2D([], [], ls="", marker=".", c=colour, label=text) for text, colour in keys]
    figure.legend(handles=handles, loc="upper right", ncols=5, handletextpad=0, columnspacing=0.5)
    figure.text(0.01, 1 - 0.18 / figure.get_figheight(), title, va="center")
    return figure


def _view(found: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Corners of the axes. Stray points may not shrink the true front to a speck."""
    points = np.vstack([found, true]) if len(found) + len(true) else np.zeros((1, true.shape[1]))
    low, high = points.min(axis=0), points.max(axis=0)
    if len(true):
        reach = np.where(np.ptp(true, axis=0) > 1e-9, 0.6 * np.ptp(true, axis=0), np.inf)
        low = np.maximum(low, true.min(axis=0) - reach)
        high = np.minimum(high, true.max(axis=0) + reach)
    margin = np.where(high > low, 0.04 * (high - low), 0.5)
    return low - margin, high + margin


def _panels(count: int, solid: bool) -> tuple[Figure, list[Any]]:
    across = 2 if count in (1, 2, 4) else 3
    down = math.ceil(count / across)
    height = 0.4 + 2.7 * down
    figure = blank(_WIDTH, height)
    margins = {"left": 0.07, "right": 0.98, "bottom": 0.45 / height, "top": 1 - 0.65 / height}
    grid = figure.add_gridspec(down, across, wspace=0.28, hspace=0.38, **margins)
    projection = "3d" if solid else None
    return figure, [figure.add_subplot(grid[i], projection=projection) for i in range(count)]


def blank(width: float, height: float) -> Figure:
    """Margins are set by hand: an automatic layout would double the time to draw."""
    with rc_context({"figure.constrained_layout.use": False}):
        return Figure(figsize=(width, height))
