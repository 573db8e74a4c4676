"""Choosing an evenly spread front, and measuring rows against one."""

import moocore
import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled, helper
from driftopt.core.points import Points


def choose_front(points: Points, size: int) -> tuple[Indices, Indices]:
    """At most `size` evenly spread non-dominated rows, and all the dominated rows."""
    least = (points.violation == points.violation.min()).nonzero()[0]
    best = least[moocore.is_nondominated(points.F.take(least, 0))]
    # A row that is best in one objective by a hair, and far worse in another, is no trade-off.
    tilted = (scaled := _scaled(points, best)) + 1e-6 * scaled.sum(axis=0)
    best = best[heights_above(tilted.T, tilted.T) == 0]
    dominated = np.ones(len(points), dtype=bool)
    dominated[best] = False
    if len(best) > size:
        scaled = _scaled(points, best)
        energy, removable = np.zeros(len(best)), np.ones(len(best))
        removable[scaled.argmax(axis=1)] = 1e-3  # the front's ends go last
        _thin(scaled, removable, energy, np.empty(len(best)), len(best) - size)
        best = best[removable > 0]
    return best, dominated.nonzero()[0]


def span(F: Array) -> Array:
    """Each column's range, or a small stand-in where the column is constant."""
    widths = np.empty(F.shape[1])
    _span(np.ascontiguousarray(F), widths)
    return widths


def heights_above(scaled: Array, front: Array) -> Array:
    """How far each row must fall, in all objectives at once, to escape the front's dominance."""
    heights = np.zeros(len(scaled))
    _heights(scaled.T.copy(), np.ascontiguousarray(front), heights, np.empty(len(scaled)))
    return heights


def neighbours(rows: Array, count: int) -> tuple[Indices, Array]:
    """Each row's `count` nearest other rows, nearest first, and the distances to them."""
    nearest = np.zeros((len(rows), count), dtype=np.intp)
    squared = np.full(nearest.shape, np.inf)
    _neighbours(rows.T.copy(), nearest, squared, np.empty(len(rows)))
    return nearest, np.sqrt(squared)


def _scaled(points: Points, rows: Indices) -> Array:
    """Each objective of these rows, over its range among them."""
    F = points.F.take(rows, 0)
    return F.T.copy() / span(F)[:, None]


@compiled
def _span(F: Array, widths: Array) -> None:
    for j in range(len(widths)):
        low, high = np.inf, -np.inf
        for i in range(len(F)):
            low, high = min(low, F[i, j]), max(high, F[i, j])
        size = abs(F[0, j])
        widths[j] = high - low if high - low > 1e-14 * size else 1e-6 * size + 1e-100


@compiled
def _thin(columns: Array, removable: Array, energy: Array, pair: Array, removals: int) -> None:
    """Remove the row of highest Riesz energy again and again, setting `removable` to 0."""
    for i in range(len(energy)):
        energy[i] = _pair_energies(columns, i, removable, pair)
    for _ in range(removals):
        worst, highest = 0, -1.0
        for i in range(len(energy)):
            if removable[i] and energy[i] * removable[i] > highest:
                worst, highest = i, energy[i] * removable[i]
        removable[worst] = 0.0
        _pair_energies(columns, worst, removable, pair)
        for i in range(len(energy)):
            energy[i] = max(energy[i] - pair[i], 0.0)


@helper
def _pair_energies(columns: Array, i: int, present: Array, pair: Array) -> float:
    _squared_gaps(columns, i, 0.1 / len(pair) ** 2, pair)  # or one close pair would swamp the sums
    total = 0.0
    for k in range(len(pair)):
        pair[k] = (present[k] > 0) / (pair[k] * pair[k])
        total += pair[k]
    return total


@compiled
def _heights(columns: Array, front: Array, heights: Array, lead: Array) -> None:
    for k in range(len(front)):
        for i in range(len(heights)):
            lead[i] = columns[0, i] - front[k, 0]
        for j in range(1, len(columns)):
            for i in range(len(heights)):
                lead[i] = min(lead[i], columns[j, i] - front[k, j])
        for i in range(len(heights)):
            heights[i] = max(heights[i], lead[i])


@compiled
def _neighbours(columns: Array, nearest: Indices, squared: Array, gaps: Array) -> None:
    last = nearest.shape[1] - 1
    for i in range(len(gaps)):
        _squared_gaps(columns, i, 0.0, gaps)
        for k in range(len(gaps)):
            if gaps[k] < squared[i, last]:
                at = last
                while at and squared[i, at - 1] > gaps[k]:
                    squared[i, at], nearest[i, at] = squared[i, at - 1], nearest[i, at - 1]
                    at -= 1
                squared[i, at], nearest[i, at] = gaps[k], k


@helper
def _squared_gaps(columns: Array, i: int, least: float, gaps: Array) -> None:
    """From row i to each row, plus `least`. The gap to itself is infinite."""
    for k in range(len(gaps)):
        gaps[k] = least
    for j in range(len(columns)):
        own, column = columns[j, i], columns[j]
        for k in range(len(gaps)):
            gaps[k] += (column[k] - own) ** 2
    gaps[i] = np.inf
