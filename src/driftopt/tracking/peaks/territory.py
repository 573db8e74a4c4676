"""Keeping the searches apart: where a scout starts, when it has found a peak, and when it stops."""

import math

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.compiled import compiled, helper
from driftopt.tracking.peaks.table import ANCHOR, BEST, MEAN, PATH, STEP, VELOCITY

SETTLED = 0.08  # a scout's radius, over its distance to the nearest peak
FAR = 0.2  # times √n; a greater distance counts no more
RESTART = 0.3  # the least radius of a restart, in shifts; the greatest is ten times that
CONVERGED = 0.03  # a peak's radius, in shifts; each restart is given ten times the precision


@compiled
def nearest(vectors: Array, X: Array) -> Array:
    """The distance of each row to the nearest mean; at most the cube's diagonal."""
    distances = np.full(len(X), math.sqrt(X.shape[1]))
    for i, x in enumerate(X):
        for v in vectors:
            distances[i] = min(distances[i], _distance(x, v[MEAN]))
    return distances


@compiled
def review(
    searches: np.ndarray, vectors: Array, rows: Indices, shift: float, draw: float
) -> tuple[Mask, int, int]:
    """After a generation of `rows`: which searches stay, and how many scouts found a new peak and
    a known one. `draw` is uniform.
    """
    kept, new, known = np.full(len(searches), True), 0, 0
    for k in rows:
        s, room = searches[k], FAR * math.sqrt(vectors.shape[2])
        if not s.is_peak and not s.headroom > 0 and s.generations > 1:  # it fails, or is flat
            kept[k], known = False, known + 1
        for other, t in enumerate(searches):
            if other == k or not (kept[k] and kept[other]):
                continue
            distance = _distance(vectors[k, MEAN], vectors[other, MEAN])
            room = min(room, distance) if t.is_peak else room
            covers = distance < s.radius and t.radius <= s.radius
            if covers and (t.is_peak or (t.generations and not s.is_peak)):
                known += t.is_peak > 0
                kept[_merge(searches, vectors, k, other)] = False
        if kept[k] and not s.is_peak and s.violation < np.inf and s.radius < SETTLED * room:
            s.is_peak, new = 1.0, new + 1
        if s.is_peak and s.radius < CONVERGED * shift * 0.1 ** min(s.restarts, 9):
            _restart(s, vectors[k], shift * RESTART * 10**draw)  # a ripple may have caught it
    return kept, new, known


@helper
def _merge(searches: np.ndarray, vectors: Array, wide: int, narrow: int) -> int:
    """Of two searches on one peak, returns the worse. The other takes over what it knew."""
    s, t = searches[wide], searches[narrow]
    is_ahead = s.violation < t.violation or (s.violation == t.violation and s.value < t.value)
    stays, goes = (wide, narrow) if is_ahead and t.violation < np.inf else (narrow, wide)
    s, t = searches[stays], searches[goes]
    if t.is_peak and (not s.is_peak or t.anchor_radius < s.anchor_radius):
        s.is_peak, s.anchor_radius, s.height, s.age = 1.0, t.anchor_radius, t.height, t.age
        for j in range(vectors.shape[2]):
            vectors[stays, ANCHOR, j] = vectors[goes, ANCHOR, j]
            vectors[stays, VELOCITY, j] = vectors[goes, VELOCITY, j]
    s.led = max(s.led, t.led)
    return goes


@helper
def _restart(search: np.record, vectors: Array, radius: float) -> None:
    n = vectors.shape[1]
    radius = min(radius, FAR * math.sqrt(n))
    for j in range(n):
        vectors[MEAN, j], vectors[PATH, j] = vectors[BEST, j], 0.0
        vectors[STEP, j] = radius / math.sqrt(n)
    search.radius, search.restarts = radius, search.restarts + 1


@helper
def _distance(a: Array, b: Array) -> float:
    square = 0.0
    for j in range(len(a)):
        square += (a[j] - b[j]) ** 2
    return math.sqrt(square)
