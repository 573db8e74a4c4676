"""Choosing scouts for the stretches that the front does not reach."""

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled
from driftopt.core.fronts import heights_above, span
from driftopt.core.points import Points
from driftopt.tracking.valley.geometry import FEW

SHARE = 0.3  # of the population, at most
LEAST_WIDTH = 0.05  # of the front along an axis, in the unit cube
CURVE_GAP, SURFACE_GAP = 3.6, 1.6  # from a scout to any other row, in spacings of a full front


def choose_scouts(points: Points, best: Indices, rest: Indices, axes: Array, size: int) -> Indices:
    """The lowest dominated rows at places along `axes` where the front has none.

    After a change the first good point dominates much of the rest. Without scouts, that stretch of
    the front would have to be found again.
    """
    q, count = axes.shape[1], max(int(SHARE * size), 3)
    scale = span(points.F[best if len(best) > FEW else slice(None)])
    heights = heights_above(points.F[rest] / scale, points.F[best] / scale)
    rest = rest[np.lexsort((heights, points.violation[rest]))]
    if not q or points.violation[best[0]] > 0:
        return rest[:count]
    along = points.X @ axes
    near = along[np.concatenate([best, rest[: max(size // 4 - len(best), 0)]])]
    places = (along - near.min(axis=0)) / np.maximum(span(near), LEAST_WIDTH)
    within_reach = np.abs(places[rest] - 0.5).max(axis=1, initial=0) < 1  # half a front beyond
    rest = rest[within_reach]
    gap = size ** (-1 / q) * (CURVE_GAP if q == 1 else SURFACE_GAP)
    kept = np.ones(len(best) + len(rest))
    _clear(places[np.concatenate([best, rest])], len(best), gap * gap, kept)
    return rest[kept[len(best) :] > 0][:count]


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
