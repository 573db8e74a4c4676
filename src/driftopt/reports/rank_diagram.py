"""The critical-difference diagram of Demšar (2006): mean ranks, and which of them differ."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from driftopt.reports.comparison import Comparison
from driftopt.reports.page import COLOURS, drawing, shortened
from driftopt.reports.study_figures import blank
from driftopt.studies.statistics import critical_difference

_LINE = 0.22  # inches between two names; the unit of the vertical axis
_BAR = 0.45  # of a line, between two bars


def rank_diagram(comparison: Comparison) -> tuple[Figure, str]:
    """The figure and its caption."""
    ordered = sorted(comparison.ranks.items(), key=lambda each: each[1])
    ranks = [rank for _, rank in ordered]
    gap = critical_difference(len(ranks), comparison.ranked_rows, comparison.level)
    # Nemenyi's test follows Friedman's, and may only part what that has found to differ.
    differ = comparison.friedman_p <= comparison.level
    with drawing():
        figure = _drawn(comparison.title, ordered, groups(ranks, gap if differ else math.inf), gap)
    caption = (
        f"{comparison.title}: mean ranks over {comparison.ranked_rows:,} rows (1 is best). A bar "
        f"joins methods that are not shown to differ at level {comparison.level:g}, by Friedman's "
        f"test (p = {comparison.friedman_p:.2g}) and Nemenyi's (critical difference {gap:.2f})."
    )
    return figure, caption


def groups(ranks: Sequence[float], gap: float) -> list[tuple[int, int]]:
    """The first and last index of each longest run of the sorted ranks within `gap`."""
    found: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = sum(other - rank < gap for other in ranks) - 1
        if last > first and not (found and last == found[-1][1]):
            found.append((first, last))
    return found


def _drawn(
    title: str, ordered: list[tuple[str, float]], joined: list[tuple[int, int]], gap: float
) -> Figure:
    count, half = len(ordered), math.ceil(len(ordered) / 2)
    first_name = 1 + _BAR * len(joined)
    depth, head = first_name + half - 0.3, 4.2  # in lines, below and above the axis
    figure = blank(8, _LINE * (depth + head))
    axes = figure.add_axes((0.3, 0, 0.4, depth / (depth + head)), xlim=(1, count), ylim=(depth, 0))
    axes.xaxis.tick_top()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_visible(False)
    for side, spine in axes.spines.items():
        spine.set_visible(side == "top")
    margin = 0.06 * (count - 1)
    for i, (name, rank) in enumerate(ordered):
        left = i < half
        y, end = first_name + min(i, count - 1 - i), 1 - margin if left else count + margin
        axes.plot([rank, rank, end], [0, y, y], c="black", lw=0.8, clip_on=False)
        label = f" {shortened(name, 26)} ({rank:.2f}) "
        axes.text(end, y, label, ha="right" if left else "left", va="center")
    for i, (first, last) in enumerate(joined):
        ends = [ordered[first][1] - margin / 5, ordered[last][1] + margin / 5]
        axes.plot(ends, [0.55 + _BAR * i] * 2, c=COLOURS[0], lw=3, clip_on=False)
    shown = min(gap, count - 1)  # with few rows, it is longer than the axis
    axes.plot([1, 1 + shown], [-1.7] * 2, "|-", c=COLOURS[0], lw=1.2, clip_on=False)
    axes.text(1, -2.05, f"Critical difference {gap:.2f}")
    axes.text((1 + count) / 2, -3.3, f"{shortened(title, 70)}: mean rank", ha="center", size=9.5)
    return figure
