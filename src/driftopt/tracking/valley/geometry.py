"""Where points lie relative to a front: how far along it, and how high above it."""

from functools import cache

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled


def span(F: Array) -> Array:
    """Each column's range, or a small stand-in where the column is constant."""
    width, size = F.max(axis=0) - F.min(axis=0), np.abs(F[0])
    return np.where(width > 1e-14 * size, width, 1e-6 * size + 1e-100)


def positions(scaled: Array) -> Array:
    """Coordinates across (1, ..., 1), the direction in which all scaled objectives worsen."""
    return scaled @ _across(scaled.shape[1])


def heights_above(scaled: Array, front: Array) -> Array:
    """How far each row must fall, in all objectives at once, to escape the front's dominance."""
    heights = np.zeros(len(scaled))
    _heights(scaled.T.copy(), np.ascontiguousarray(front), heights, np.empty(len(scaled)))
    return heights


def neighbours(rows: Array, count: int) -> tuple[Indices, Array]:
    """Each row's `count` nearest other rows, nearest first, and the distances to them."""
    nearest = np.zeros((len(rows), count), dtype=np.intp)
    squared = np.full(nearest.shape, np.inf)
    _neighbours(np.ascontiguousarray(rows), nearest, squared)
    return nearest, np.sqrt(squared)


def quantile(values: Array, share: float) -> float:
    """A value of that rank. On short arrays this is ten times as fast as NumPy's."""
    return float(np.sort(values, axis=None)[int(share * values.size)])


@cache
def _across(m: int) -> Array:
    return np.linalg.svd(np.ones((1, m)))[2][1:].T.copy()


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
def _neighbours(rows: Array, nearest: Indices, squared: Array) -> None:
    last = nearest.shape[1] - 1
    for i in range(len(rows)):
        for k in range(len(rows)):
            total = 0.0
            for j in range(rows.shape[1]):
                total += (rows[i, j] - rows[k, j]) ** 2
            if total < squared[i, last] and k != i:
                at = last
                while at and squared[i, at - 1] > total:
                    squared[i, at], nearest[i, at] = squared[i, at - 1], nearest[i, at - 1]
                    at -= 1
                squared[i, at], nearest[i, at] = total, k
