"""The figure of a tracking run as an operator sees it: context, set-points and gain over time."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from driftopt.core.arrays import Array
from driftopt.core.space import Choice, Space
from driftopt.reports.page import COLOURS, drawing, shortened
from driftopt.running.outcome import Outcome
from driftopt.tracking.choosing import Pick

FOLLOWED, BROKEN, GAIN, CONTEXT, HELD = COLOURS[0], COLOURS[1], COLOURS[2], "#1c2530", "#8a96a3"
MOST = 24  # panels of one kind
STACKED = 9  # more panels than this stand in three columns
DOTTED = 60  # environments, up to which each gets a dot

Panel = Callable[[Any], None]


def figure(result: Outcome, picks: list[Pick | None]) -> Figure:
    """`picks` are the environments' recommendations."""
    problem, environments = result.problem, result.environments
    space, t = problem.space, np.array([each.t for each in environments])
    X = np.array([pick.x if pick else np.full(len(space), np.nan) for pick in picks])
    held = next((each.held.x for each in environments if each.held), None)
    moving = np.argsort(-np.nanstd(space.to_unit(X), axis=0), kind="stable")[:MOST]
    objectives = range(min(len(problem.objectives), MOST // 2) if result.compared else 0)
    groups: list[list[Panel]] = [
        [
            partial(_context, name, t, np.array([each.context[name] for each in environments]))
            for name in problem.context_names[:MOST]
        ],
        [partial(_set_point, space, i, t, X[:, i], held) for i in np.sort(moving)],
        [partial(draw, result, j, t) for j in objectives for draw in (_objective, _gain)],
    ]
    stacked = sum(map(len, groups)) <= STACKED
    widths = [
        1 if stacked else min(len(group), most) or 1
        for group, most in zip(groups, (3, 3, 2), strict=True)
    ]
    rows = sum(math.ceil(len(group) / width) for group, width in zip(groups, widths, strict=True))
    with drawing():
        drawn = Figure(figsize=(10, 0.8 + (1.1 if stacked else 1.25) * rows))
        grid, row = drawn.add_gridspec(rows, 6), 0
        entries: dict[str, Any] = {}  # of the legend, each once
        for group, width in zip(groups, widths, strict=True):
            for i, panel in enumerate(group):
                span = slice(i % width * 6 // width, (i % width + 1) * 6 // width)
                axes = drawn.add_subplot(
                    grid[row + i // width, span], sharex=next(iter(drawn.axes), None)
                )
                axes.yaxis.set_major_locator(MaxNLocator(3))
                panel(axes)
                is_lowest = row + i // width == rows - 1
                axes.tick_params(labelbottom=is_lowest or not stacked, labelsize=8)
                axes.set_xlabel("t" * is_lowest)
                handles, labels = axes.get_legend_handles_labels()
                entries.update(zip(labels, handles, strict=True))
            row += math.ceil(len(group) / width)
        drawn.legend([*entries.values()], [*entries], loc="outside upper right", ncols=len(entries))
    return drawn


def _line(axes: Any, t: Array, values: Array, colour: str, **style: Any) -> None:
    few = len(t) <= DOTTED
    style = {"marker": "." if few else "", "linewidth": 1.4 if few else 0.6} | style
    axes.plot(t, values, color=colour, **style)


def _title(axes: Any, kind: str, name: str) -> None:
    axes.set_title(f"{kind}: {shortened(name, 30)}", loc="left", pad=3)


def _context(name: str, t: Array, values: Array, axes: Any) -> None:
    _line(axes, t, values, CONTEXT)
    _title(axes, "Context", name)


def _set_point(space: Space, i: int, t: Array, x: Array, held: Array | None, axes: Any) -> None:
    variable = space.variables[space.names[i]]
    if isinstance(variable, Choice):  # levels have no order, so no line joins them
        _line(axes, t, x, FOLLOWED, marker=".", linewidth=0)
        used = np.unique(np.append(x[~np.isnan(x)], [] if held is None else held[i])).astype(int)
        used = used[:: len(used) // 7 + 1]
        axes.set_yticks(used, [shortened(variable.levels[level], 12) for level in used])
        axes.margins(y=0.25)
    else:
        _line(axes, t, x, FOLLOWED, label="recommended", drawstyle="steps-mid")
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=bool(space.discrete[i]), min_n_ticks=1))
        # With the whole range in view, a set-point that hardly moves looks still.
        axes.update_datalim([(t[0], space.lower[i]), (t[0], space.upper[i])])
    if held is not None:
        axes.axhline(held[i], color=HELD, linestyle="--", linewidth=1, zorder=1)
    _title(axes, "Set-point", space.names[i])


def _checks(result: Outcome, name: str, j: int) -> tuple[Array, np.ndarray]:
    """An objective's checked values over time, and the checks' statuses."""
    checks = [getattr(each, name) for each in result.environments]
    values = np.array([check.F[j] if check else np.nan for check in checks])
    return values, np.array([check.status if check else "" for check in checks])


def _objective(result: Outcome, j: int, t: Array, axes: Any) -> None:
    size = 6 if len(t) <= DOTTED else 2.5
    for name, colour, style in (
        ("held", HELD, {"label": "never changing", "linestyle": "--"}),
        ("followed", FOLLOWED, {"label": "recommended"}),
    ):
        values, status = _checks(result, name, j)
        _line(axes, t, values, colour, **style)
        mark = partial(axes.plot, color=BROKEN, markersize=size)
        if (broken := status == "infeasible").any():
            mark(t[broken], values[broken], "x", label="breaks a constraint")
        if (failed := status == "failed").any():
            floor = axes.get_xaxis_transform()
            mark(t[failed], np.full(failed.sum(), 0.06), "v", transform=floor, label="fails")
    objectives = result.problem.objectives
    name, aim = objectives.names[j], "To minimize" if objectives.signs[j] > 0 else "To maximize"
    _title(axes, f"To hit {objectives.values[name]:g}" if name in objectives.values else aim, name)


def _gain(result: Outcome, j: int, t: Array, axes: Any) -> None:
    (held, first), (followed, second) = (_checks(result, name, j) for name in ("held", "followed"))
    objectives, fair = result.problem.objectives, (first == "feasible") & (second == "feasible")
    costs = objectives.costs(np.array([held, followed])[..., None].repeat(len(objectives), 2))
    gain = (costs[0] - costs[1])[fair, j]
    colours = np.where(gain >= 0, GAIN, BROKEN).tolist()
    axes.bar(t[fair], gain, (0.7 if len(t) <= DOTTED else 1) / result.clock.n_t, color=colours)
    axes.axhline(0, color=CONTEXT, linewidth=0.6)
    _title(axes, "Gain over never changing", objectives.names[j])
