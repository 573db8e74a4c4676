"""The compiled loops of the moving peaks. A run has 500,000 evaluations, in small batches."""

import math

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled, helper


@compiled
def cones(X: Array, centres: Array, heights: Array, widths: Array) -> Array:
    """The highest cone at each row, as a column."""
    F = np.empty((len(X), 1))
    for row in range(len(X)):
        best = heights[0] - widths[0] * _distance(X, row, centres, 0)
        for k in range(1, len(heights)):
            if heights[k] > best:
                best = max(best, heights[k] - widths[k] * _distance(X, row, centres, k))
        F[row, 0] = best
    return F


@compiled
def rough_peaks(
    X: Array,
    centres: Array,
    heights: Array,
    widths: Array,
    roughness: Array,
    frequencies: Array,
    rotations: Array,
) -> Array:
    """The highest of GMPB's peaks at each row, as a column.

    The sines and logarithms take the time. They shrink a coordinate by exp(-2τ) at the most, which
    bounds a peak from above. So the nearest peak goes first, and another is dropped as soon as its
    bound is below the best value.
    """
    m, n = centres.shape
    F, distances, y = np.empty((len(X), 1)), np.empty(m), np.empty(n)
    shrink, slopes = np.empty(m), np.empty(m)
    for k in range(m):
        shrink[k] = math.exp(-4 * roughness[k])  # of a square
        narrowest = widths[k, 0]
        for j in range(1, n):
            narrowest = min(narrowest, widths[k, j])
        slopes[k] = math.sqrt(shrink[k] * narrowest)
    for row in range(len(X)):
        nearest = 0
        for k in range(m):
            distances[k] = _distance(X, row, centres, k)
            if distances[k] < distances[nearest]:
                nearest = k
        best = -math.inf
        for turn in range(m):
            k = nearest if turn == 0 else 0 if turn == nearest else turn
            if heights[k] - slopes[k] * distances[k] <= best:
                continue
            room, least = (heights[k] - best) ** 2, 0.0
            for j in range(n):
                along = 0.0
                for i in range(n):
                    along += rotations[k, j, i] * (X[row, i] - centres[k, i])
                y[j] = along
                least += widths[k, j] * along * along
            total = 0.0  # of the coordinates done; `least` is the smooth sum of the others
            for j in range(n):
                if total + shrink[k] * least > room:
                    total = math.inf
                    break
                if y[j] != 0:
                    side, log = 0 if y[j] > 0 else 2, math.log(abs(y[j]))
                    a, b = frequencies[k, side], frequencies[k, side + 1]
                    smooth = widths[k, j] * y[j] * y[j]
                    waves = math.sin(a * log) + math.sin(b * log)
                    total += smooth * math.exp(2 * roughness[k] * waves)
                    least -= smooth
            best = max(best, heights[k] - math.sqrt(total))
        F[row, 0] = math.nan if math.isnan(distances[0]) else best
    return F


@compiled
def turned(bases: Array, angles: Array, planes: Indices, orders: Indices) -> Array:
    """Each base times a rotation by its angle in every plane, in the order of its own row."""
    R = bases.copy()
    for k in range(len(R)):
        cos, sin = math.cos(angles[k]), math.sin(angles[k])
        for plane in orders[k]:
            i, j = planes[plane, 0], planes[plane, 1]
            for row in range(R.shape[1]):
                a, b = R[k, row, i], R[k, row, j]
                R[k, row, i], R[k, row, j] = cos * a - sin * b, sin * a + cos * b
    return R


@helper
def _distance(X: Array, row: int, centres: Array, k: int) -> float:
    total = 0.0
    for j in range(X.shape[1]):
        total += (X[row, j] - centres[k, j]) ** 2
    return math.sqrt(total)
