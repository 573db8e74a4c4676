"""Figures of a tracking run."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError, unknown
from driftopt.core.files import PathLike, replacing
from driftopt.core.objectives import Objectives
from driftopt.reports.page import COLOURS, drawing, figure_bytes, plain_ticks
from driftopt.running.environment import Environment
from driftopt.running.outcome import Outcome
from driftopt.tracking.front import Front

FOUND, INFEASIBLE, TRUE = COLOURS[0], COLOURS[1], "#b4bcc6"
PREDICTED = COLOURS[3]
PANELS = 12


def plot(result: Outcome | Front, path: PathLike | None = None) -> Figure:
    """Draw a run's fronts over time, or one front.

    Args:
        result: What `track` returned, or a `Front`.
        path: A file to write, which ends in .png, .svg or .pdf.

    Returns:
        The Matplotlib figure.

    Raises:
        InputError: On another ending, or if the run was stopped in its first environment.

    Example:
        >>> result = driftopt.track("DF1", "dnsga2-a", 1, 20, changes=1, first=100, length=100)
        >>> figure = driftopt.plot(result, "fronts.svg")
    """
    if isinstance(result, Front):
        with drawing():
            figure = Figure(figsize=(5, 4))
            _draw(_panel(figure, 1, 1, 0, result.objectives), result, None)
    elif not isinstance(result, Outcome):
        raise InputError(f"plot takes the result of track, or a front, not {result!r}.")
    elif not result.environments:
        raise InputError("The run was stopped in its first environment; plot its tracker.front.")
    else:
        figure = fronts_figure(result) if len(result.problem.objectives) > 1 else ranges(result)
    if path is not None:
        kind = Path(path).suffix.lower().lstrip(".")
        if kind not in ("png", "svg", "pdf"):
            raise unknown("picture format", kind, ("png", "svg", "pdf"))
        content = figure_bytes(figure, kind)
        with replacing(path) as file:
            file.write(content)
    return figure


def fronts_figure(result: Outcome) -> Figure:
    """The found front, over the true one if that is known, in up to twelve environments."""
    count, objectives = len(result.environments), result.problem.objectives
    shown = np.unique(np.linspace(0, count - 1, PANELS).round().astype(int))
    columns = min(len(shown), 4 if len(objectives) == 2 else 3)
    rows = math.ceil(len(shown) / columns)
    width, height = (3.3, 2.9) if len(objectives) > 2 else (2.5, 2.2)
    with drawing():
        figure = Figure(figsize=(max(width * columns, 4), max(height * rows, 3)))
        for place, k in enumerate(shown):
            each = result.environments[k]
            axes = _panel(figure, rows, columns, place, objectives)
            truth = result.problem.front(each.t) if result.problem.has_front else None
            _draw(axes, each.front, truth)
            if each.predicted and len(objectives) in (2, 3):
                axes.plot(
                    *each.predicted.F.T,
                    ".",
                    color=PREDICTED,
                    markersize=2,
                    zorder=2.1,
                    label="predicted",
                )
            axes.set_title(f"t = {each.t:g}{_remark(each)}")
        if (entries := axes.get_legend_handles_labels())[0]:
            figure.legend(*entries, loc="outside upper right", markerscale=4)
    return figure


def ranges(result: Outcome) -> Figure:
    """Each objective's best and worst delivered value, over time."""
    objectives, times = result.problem.objectives, [each.t for each in result.environments]
    gap = np.full(len(objectives), np.nan)
    values = [each.front.F if each.feasible else gap[None] for each in result.environments]
    low, high = np.array([F.min(axis=0) for F in values]), np.array([F.max(axis=0) for F in values])
    best = np.array([F[objectives.costs(F).argmin(axis=0), range(len(gap))] for F in values])
    with drawing():
        figure = Figure(figsize=(10, 0.8 + 1.7 * len(objectives)))
        panels = figure.subplots(len(objectives), sharex=True, squeeze=False)[:, 0]
        for j, axes in enumerate(panels):
            if len(objectives) > 1:
                axes.fill_between(times, low[:, j], high[:, j], alpha=0.2, label="whole front")
            elif result.problem.has_front:
                optima = [result.problem.front(t)[0, 0] for t in times]
                axes.plot(times, optima, color=TRUE, linewidth=3, label="optimum")
            axes.plot(times, best[:, j], ".-", color=FOUND, label="best measured")
            axes.set_ylabel(_labels(objectives)[j])
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
        panels[-1].set_xlabel("t")
    return figure


def errors(result: Outcome) -> Figure:
    """IGD at the end of each environment."""
    igd = result.igd
    with drawing():
        figure = Figure(figsize=(10, 2.8))
        axes = figure.subplots()
        times = [each.t for each in result.environments]
        axes.plot(times, igd, ".-", label="measured front")
        if not np.isnan(predicted := result.predicted_igd).all():
            axes.plot(times, predicted, ".-", color=PREDICTED, label="predicted front")
            igd = np.append(igd, predicted)
        if result.migd is not None and not math.isnan(result.migd):
            axes.axhline(
                result.migd, color=INFEASIBLE, linestyle="--", label="mean of the measured"
            )
        axes.set(xlabel="t", ylabel="IGD")
        _scale_errors(axes, igd)
        figure.legend(loc="outside upper right", ncols=3)
    return figure


def error_curve(result: Outcome) -> Figure:
    """One objective's current error against the evaluations since the change."""
    assert result.error_curve
    evaluations, means = result.error_curve
    # Beyond the later environments' length only the first is left, and the mean jumps to its error.
    later = [each.evaluations for each in result.environments[1:]]
    shared = evaluations <= max(later, default=math.inf)
    with drawing():
        figure = Figure(figsize=(10, 2.8))
        axes, style = figure.subplots(), ".-" if len(means) < 50 else "-"
        axes.plot(evaluations[shared], means[shared], style, label="current error")
        if not shared.all():
            label = "the first environment alone"
            axes.plot(evaluations[~shared], means[~shared], style, color="grey", label=label)
        if (offline := result.offline_error) and not math.isnan(offline):
            axes.axhline(offline, color=INFEASIBLE, linestyle="--", label="offline error")
        axes.set(xlabel="Evaluations since the change", ylabel="Error")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        _scale_errors(axes, means)
        figure.legend(loc="outside upper right", ncols=3)
    return figure


def _scale_errors(axes: Any, errors: Array) -> None:
    if np.nanmax(errors) > 20 * np.nanmin(errors) > 0:
        axes.set_yscale("log")
        plain_ticks(axes.yaxis)
    else:
        axes.set_ylim(0, 1.1 * np.nanmax(errors) or 1)


def _remark(environment: Environment) -> str:
    if not environment.feasible:
        return ", infeasible" if len(environment.front) else ", no points"
    return "" if math.isnan(environment.igd) else f", IGD {environment.igd:.2g}"


def _labels(objectives: Objectives) -> list[str]:
    return [name + " (max)" * (way == "max") for name, way in objectives.directions.items()]


def _panel(figure: Figure, rows: int, columns: int, place: int, objectives: Objectives) -> Any:
    labels = _labels(objectives)
    projection = "3d" if len(labels) == 3 else None
    axes: Any = figure.add_subplot(rows, columns, place + 1, projection=projection)
    if len(labels) not in (2, 3):
        axes.set_xticks(range(len(labels)), labels)
        axes.set_ylabel("share of the range" if len(labels) > 1 else "")
        return axes
    for letter, label in zip("xyz", labels, strict=False):
        axis = getattr(axes, f"{letter}axis")
        axis.set_label_text(label)
        axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]))
    if projection:
        for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
            axis.set_pane_color("white")
        axes.grid(False)
        axes.view_init(25, 40)
        axes.set_box_aspect(None, zoom=0.88)
        axes.tick_params(pad=0, labelsize=8)
    return axes


def _draw(axes: Any, front: Front, truth: Array | None) -> None:
    colour = FOUND if front.feasible.any() else INFEASIBLE
    truth = front.F[:0] if truth is None else truth
    m = len(front.objectives)
    if m in (2, 3):
        if m == 2 and np.abs(front.F[:, 0]).max(initial=0) >= 1e4:  # long labels would collide
            axes.tick_params("x", labelrotation=25)
        axes.plot(*truth.T, ".", color=TRUE, markersize=6 if m == 2 else 3, markeredgewidth=0)
        axes.plot(
            *front.F.T,
            ".",
            color=colour,
            markersize=4 if m == 2 else 6,
            markeredgewidth=0,
            zorder=2.2,
        )
    elif m == 1:
        axes.plot(front.F[:, 0], "o", color=colour)
    elif len(front):  # parallel coordinates
        both = np.vstack([truth, front.F])
        low, span = both.min(axis=0), np.where(np.ptp(both, axis=0) > 0, np.ptp(both, axis=0), 1)
        for points, shade in ((truth, TRUE), (front.F, colour)):
            lines = (points[:: len(points) // 200 + 1] - low) / span
            axes.plot(lines.T, color=shade, linewidth=0.5, alpha=0.6)
