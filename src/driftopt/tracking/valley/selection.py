"""Choosing an evenly spread front, and scouts for the stretches that it does not reach."""

import moocore
import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled, helper
from driftopt.core.points import Points
from driftopt.tracking.valley.geometry import heights_above, span


def choose_front(points: Points, size: int) -> tuple[Indices, Indices]:
    """At most `size` evenly spread non-dominated rows, and all the dominated rows."""
    least = (points.violation == points.violation.min()).nonzero()[0]
    best = least[moocore.is_nondominated(points.F[least])]
    scaled = points.F[best] / span(points.F[best])
    # A row that is best in one objective by a hair, and far worse in another, is no trade-off.
    best = best[moocore.is_nondominated(scaled + 1e-6 * scaled.sum(axis=1)[:, None])]
    dominated = np.ones(len(points), dtype=bool)
    dominated[best] = False
    if len(best) > size:
        scaled = (points.F[best] / span(points.F[best])).T.copy()
        energy, removable = np.zeros(len(best)), np.ones(len(best))
        removable[scaled.argmax(axis=1)] = 1e-3  # the front's ends go last
        _thin(scaled, removable, energy, np.empty(len(best)), len(best) - size)
        best = best[removable > 0]
    return best, dominated.nonzero()[0]


def choose_scouts(points: Points, best: Indices, rest: Indices, axes: Array, size: int) -> Indices:
    """The lowest dominated rows at places along `axes` where the front has none.

    After a change the first good point dominates much of the rest. Without scouts, that stretch of
    the front would have to be found again.
    """
    q, count = axes.shape[1], max(int(0.3 * size), 3)
    scale = span(points.F[best if len(best) > 5 else slice(None)])
    heights = heights_above(points.F[rest] / scale, points.F[best] / scale)
    rest = rest[np.lexsort((heights, points.violation[rest]))]
    if not q or points.violation[best[0]] > 0:
        return rest[:count]
    along = points.X @ axes
    near = along[np.concatenate([best, rest[: max(size // 4 - len(best), 0)]])]
    places = (along - near.min(axis=0)) / np.maximum(span(near), 0.05)
    rest = rest[
        np.abs(places[rest] - 0.5).max(axis=1, initial=0) < 1
    ]  # half a front beyond each end
    gap = size ** (-1 / q) * (3.6 if q == 1 else 1.6)  # in spacings of a full front
    kept = np.ones(len(best) + len(rest))
    _clear(places[np.concatenate([best, rest])], len(best), gap * gap, kept)
    return rest[kept[len(best) :] > 0][:count]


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
    for k in range(len(pair)):
        pair[k] = 0.1 / len(pair) ** 2  # or one close pair would swamp the sums' digits
    for j in range(len(columns)):
        for k in range(len(pair)):
            pair[k] += (columns[j, k] - columns[j, i]) ** 2
    pair[i], total = np.inf, 0.0
    for k in range(len(pair)):
        pair[k] = (present[k] > 0) / (pair[k] * pair[k])
        total += pair[k]
    return total


@compiled
def _clear(places: Array, taken: int, squared_gap: float, kept: Array) -> None:
    """After the first `taken` rows, drop each that lies within the gap of an earlier kept one."""
    for i in range(taken, len(places)):
        for k in range(i):
            squared = 0.0
            for j in range(places.shape[1]):
                squared += (places[i, j] - places[k, j]) ** 2
            if kept[k] and squared < squared_gap:
                kept[i] = 0.0
                break
