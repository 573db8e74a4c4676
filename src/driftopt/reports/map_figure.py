"""The operating map as a figure, hatched where the log has no rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from driftopt.advising.advice import Advice
from driftopt.advising.record import Record
from driftopt.core.arrays import Array
from driftopt.reports.log_figures import LIMIT
from driftopt.reports.model_figures import MODEL, Label, grid
from driftopt.reports.page import shortened
from driftopt.reports.rounding import shown

MOST_PANELS, MOST_TICKS = 12, 7
_UNCOVERED: Any = {"facecolor": "#ffffff99", "edgecolor": "#888", "hatch": "///", "linewidth": 0}
_MARKS: dict[str, Any] = {
    "keep": {"marker": "o", "color": MODEL, "mfc": "white", "label": "keep the settings in use"},
    "infeasible": {"marker": "X", "color": LIMIT, "ms": 8, "label": "limits cannot be met"},
}


def map_figure(points: Sequence[Advice], axes: list[str], record: Record, label: Label) -> Figure:
    """A panel for each control and objective: a line over one column, or colours over two."""
    steps = [list(dict.fromkeys(each.context[name] for each in points)) for name in axes]
    places = np.array(
        [[s.index(each.context[n]) for n, s in zip(axes, steps, strict=True)] for each in points]
    )
    names = list(dict.fromkeys([*points[0].settings, *points[0].gain]))[:MOST_PANELS]
    figure, panels = grid(len(names), 2.6)
    verdicts = np.array([each.verdict for each in points])
    for panel, name in zip(panels, names, strict=True):
        levels = record.levels.get(name)
        found = [
            p.settings[name] if name in p.settings else p.predicted[name].value for p in points
        ]
        values = np.array([levels.index(each) for each in found] if levels else found, dtype=float)
        scale: Axis
        if len(axes) == 1:
            heights, scale = values, panel.yaxis
            panel.plot(places[:, 0], values, "o" if levels else "o-", color=MODEL, markersize=4)
            panel.set_xlim(-0.5, len(steps[0]) - 0.5)
        else:
            heights, scale = places[:, 1], _colours(figure, panel, places, values)
        if levels:
            _ticks(scale, levels)
        for axis, column, each in zip([panel.xaxis, panel.yaxis], axes, steps, strict=False):
            _ticks(axis, each)
            axis.set_label_text(shortened(label(column)))
        for place in places[[not each.covered for each in points]]:
            if len(axes) == 1:
                panel.axvspan(place[0] - 0.5, place[0] + 0.5, **_UNCOVERED)
            else:
                panel.add_patch(Rectangle(tuple(place - 0.5), 1, 1, **_UNCOVERED))
        for verdict, style in _MARKS.items():
            panel.plot(places[verdicts == verdict, 0], heights[verdicts == verdict], ls="", **style)
        kind = "Set" if name in points[0].settings else "Expect"
        panel.set_title(f"{kind} {shortened(label(name), 30)}", loc="left")
    keys: list[Any] = [Line2D([], [], ls="", **s) for v, s in _MARKS.items() if v in verdicts]
    if not all(each.covered for each in points):
        keys.append(Patch(label="not covered by the log: a guess", **_UNCOVERED))
    if keys:
        figure.legend(handles=keys, loc="outside upper center", ncols=3)
    return figure


def _colours(figure: Figure, panel: Axes, places: np.ndarray, values: Array) -> Axis:
    """Returns the axis of the colour bar."""
    table = np.full(places.max(axis=0) + 1, np.nan)
    table[tuple(places.T)] = values
    image = panel.imshow(table.T, origin="lower", aspect="auto", cmap="cividis")
    return figure.colorbar(image, ax=panel).ax.yaxis


def _ticks(axis: Axis, values: list[Any]) -> None:
    places = range(0, len(values), math.ceil(len(values) / MOST_TICKS))
    axis.set_ticks(places, [shortened(shown(values[i]), 12) for i in places])
