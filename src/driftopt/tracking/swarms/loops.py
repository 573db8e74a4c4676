"""The swarms' compiled loops. An iteration may have only five evaluations, so it must be cheap."""

import math

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.compiled import compiled, helper

CONSTRICTION, PULL = 0.729843788, 2.05  # Clerc and Kennedy's


@compiled
def fly(x: Array, v: Array, best: Array, rows: Indices, guides: Indices, draws: Array) -> Array:
    """Move these rows of x and v in place, and return their positions. A bound stops a particle."""
    X = np.empty((len(rows), x.shape[1]))
    for k in range(len(rows)):
        i = rows[k]
        for j in range(x.shape[1]):
            own, shared = best[i, j] - x[i, j], best[guides[k], j] - x[i, j]
            pull = PULL * (draws[k, 0, j] * own + draws[k, 1, j] * shared)
            v[i, j] = CONSTRICTION * (v[i, j] + pull)
            free = x[i, j] + v[i, j]
            X[k, j] = x[i, j] = min(max(free, 0.0), 1.0)
            if free < 0 or free > 1:
                v[i, j] = 0.0
    return X


@compiled
def kept(
    rows: Indices,
    always: bool,
    X: Array,
    F: Array,
    G: Array,
    violation: Array,
    new_X: Array,
    new_F: Array,
    new_G: Array,
    new_violation: Array,
) -> tuple[Array, Array, Array, Array]:
    """Copies of the old points, in which new point k has replaced row `rows[k]` if it is better."""
    X, F, G, violation = X.copy(), F.copy(), G.copy(), violation.copy()
    for k in range(len(rows)):
        i = rows[k]
        tied = new_violation[k] == violation[i]
        if always or new_violation[k] < violation[i] or (tied and new_F[k, 0] < F[i, 0]):
            F[i, 0], violation[i] = new_F[k, 0], new_violation[k]
            for j in range(X.shape[1]):
                X[i, j] = new_X[k, j]
            for j in range(G.shape[1]):
                G[i, j] = new_G[k, j]
    return X, F, G, violation


@compiled
def species(X: Array, order: Indices, size: int, radius: float) -> tuple[Indices, Array, Mask]:
    """Group the rows: the first free one in `order` is a head, and the nearest free ones join it.

    Returns a row of members for each species, head first; the distance to its farthest member; and
    whether an earlier head lies within `radius` of its own.
    """
    count = len(X) // size
    members, spreads = np.empty((count, size), np.intp), np.empty(count)
    excluded, squares = np.empty(count, np.bool_), np.empty(len(X))
    free, left = order.copy(), len(X)
    for s in range(count):
        head = free[0]
        for k in range(left):
            squares[k] = _square(X, head, free[k])
        for place in range(size):
            nearest = 0
            for k in range(1, left):
                if squares[k] < squares[nearest]:
                    nearest = k
            members[s, place], spreads[s] = free[nearest], math.sqrt(squares[nearest])
            left -= 1
            for k in range(nearest, left):
                free[k], squares[k] = free[k + 1], squares[k + 1]
        excluded[s] = False
        for better in range(s):
            if _square(X, head, members[better, 0]) < radius * radius:
                excluded[s] = True
    return members, spreads, excluded


@helper
def _square(X: Array, a: int, b: int) -> float:
    total = 0.0
    for j in range(X.shape[1]):
        total += (X[a, j] - X[b, j]) ** 2
    return total
