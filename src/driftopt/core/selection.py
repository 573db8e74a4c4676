"""Choosing survivors and parents by rank and crowding distance (Deb et al. 2002)."""

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled
from driftopt.core.dominance import ranks
from driftopt.core.points import Points


def survivors(points: Points, size: int) -> Points:
    """NSGA-II survival. The result is sorted, best first: by rank, then by crowding distance."""
    rank = ranks(points)
    return points[np.lexsort((-crowding(points.F, rank), rank))[:size]]


def thin(points: Points, size: int) -> Points:
    """Whole fronts while they fit; the last one loses its most crowded point, one at a time."""
    if len(points) <= size:
        return points
    rank = ranks(points)
    filled = np.bincount(rank).cumsum()
    last = int(filled.searchsorted(size))
    distance = _crowding(points.F, points.F.T.argsort(), rank, last, int(filled[last]) - size)
    return points[((rank <= last) & (distance >= 0)).nonzero()[0]]


def crowding(F: Array, rank: Indices) -> Array:
    """Each row's crowding distance within its own front."""
    return _crowding(F, F.T.argsort(), rank, 0, 0)


def tournament(rng: np.random.Generator, scores: np.ndarray, count: int) -> Indices:
    """Winners of `count` binary tournaments; the lower score wins."""
    pairs = contenders(rng, len(scores), count)
    met = scores.take(pairs)
    return np.where(met[0] <= met[1], pairs[0], pairs[1])


def contenders(rng: np.random.Generator, size: int, count: int) -> Indices:
    """The two rows of each of `count` tournaments, for callers that know the scores only later."""
    return (rng.random((2, count)) * size).astype(np.intp)


@compiled
def _crowding(F: Array, order: Indices, rank: Indices, front: int, removals: int) -> Array:
    """Crowding distances after `removals` rows have left `front`; those rows get -1."""
    rows, m = F.shape
    below, above = np.full((m, rows), -1), np.full((m, rows), -1)  # neighbours in the same front
    span = np.zeros((m, rows))
    latest = np.full((m, rows), -1)
    for j in range(m):
        for i in order[j]:
            previous = latest[j, rank[i]]
            if previous >= 0:
                below[j, i], above[j, previous] = previous, i
                span[j, rank[i]] += F[i, j] - F[previous, j]
            latest[j, rank[i]] = i

    def distance_of(i: int) -> float:
        total = 0.0
        for j in range(m):
            if below[j, i] < 0 and above[j, i] < 0:
                total = np.inf
            elif span[j, rank[i]] > 0:  # also false for failed rows, whose span is NaN
                if below[j, i] < 0 or above[j, i] < 0:
                    total = np.inf
                else:
                    total += (F[above[j, i], j] - F[below[j, i], j]) / span[j, rank[i]]
        return total

    distance = np.zeros((1, rows))[0]
    for i in range(rows):
        distance[i] = distance_of(i)
    for _ in range(removals):
        worst = -1
        for i in range(rows):
            if rank[i] == front and distance[i] >= 0:  # noqa: SIM102
                if worst < 0 or distance[i] < distance[worst]:
                    worst = i
        distance[worst] = -1.0
        for j in range(m):
            if below[j, worst] >= 0:
                above[j, below[j, worst]] = above[j, worst]
            if above[j, worst] >= 0:
                below[j, above[j, worst]] = below[j, worst]
        for j in range(m):
            for neighbour in (below[j, worst], above[j, worst]):
                if neighbour >= 0:
                    distance[neighbour] = distance_of(neighbour)
    return distance
