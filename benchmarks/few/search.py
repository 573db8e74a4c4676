"""Finds the optimum or the front of a function that may be called freely.

It serves the simulators' true optima and the optima of BoTorch's posterior mean alike.
`function(X)` returns F and G, with NaN where it fails.
"""

import moocore
import numpy as np
from scipy.optimize import minimize

from driftopt.core.dominance import non_dominated, ranks
from driftopt.core.points import Points
from driftopt.core.spread import truncate

ELITE = 30


def search(function, space, starts, rng, rounds, children):
    """The best point, or all non-dominated ones, evolved from the rows of `starts`."""
    X = starts
    F, G = function(X)
    for _ in range(rounds):
        order = ranks(Points.measured(X, F, G))
        kept = np.argsort(order, kind="stable")[: max(ELITE, np.sum(order == 0))]
        X, F, G = X[kept], F[kept], G[kept]
        new = space.from_unit(_varied(space.to_unit(X), _chances(F), rng, children))
        X, F, G = map(np.vstack, zip((X, F, G), (new, *function(new)), strict=True))
    best = non_dominated(Points.measured(X, F, G)).X
    return _settled(function, space, best[0]) if F.shape[1] == 1 else best


def thinned(F, size):
    """The indices of at most `size` rows of a front, evenly spread."""
    if len(F) <= size:
        return np.arange(len(F))
    return truncate((F - F.min(axis=0)) / np.ptp(F, axis=0).clip(1e-12), size)


def _chances(F):
    """How likely each row is to be a parent: the gaps and the ends of a front need the most."""
    chances = np.ones(len(F))
    front = np.flatnonzero(np.isfinite(F).all(axis=1))
    if F.shape[1] > 1 and len(front) > 2:
        front = front[moocore.is_nondominated(F[front])]
        for column in F[front].T:
            order = np.argsort(column)
            gaps = np.diff(column[order]) / (np.ptp(column) or 1)
            chances[front[order]] += len(F) * (np.append(gaps, 0.1) + np.append(0.1, gaps))
    return chances / chances.sum()


def _varied(U, chances, rng, rows):
    """Steps of many sizes, along differences and at random; now and then a variable is redrawn."""
    parents, a, b = U[rng.choice(len(U), (3, rows), p=chances)]
    along, astray = 10 ** rng.uniform([-1.5, -3], [0, -0.7], (rows, 2)).T[..., None]
    moved = rng.random(parents.shape) < 0.6  # the others may rest on their bounds
    new = parents + along * (a - b) + astray * moved * rng.standard_normal(parents.shape)
    redrawn = rng.random(new.shape) < 0.3 / U.shape[1]
    return np.where(redrawn, rng.random(new.shape), new).clip(0, 1)


def _settled(function, space, x):
    """Step integers and choices, polishing the rest each time, until no step gains."""
    tried, X = set(), np.zeros((0, len(space)))
    steps = np.eye(len(space))[space.discrete]
    while True:
        near = np.vstack([x, x + steps, x - steps]).clip(space.lower, space.upper)
        new = {each[space.discrete].tobytes(): each for each in near}
        if new.keys() <= tried:
            return X
        polished = [_polished(function, space, new[key]) for key in new if key not in tried]
        X = _best(function, np.vstack([X, x, *polished]))
        x = X[0]
        tried |= new.keys()


def _best(function, X):
    return non_dominated(Points.measured(X, *function(X))).X


def _polished(function, space, x, step=1e-6):
    """SLSQP on the real variables, which lands on active constraints as evolution does not."""
    free = np.flatnonzero(~space.discrete)
    start, known = space.to_unit(x), {}

    def point(U):
        full = np.tile(start, (len(U), 1))
        full[:, free] = U
        return space.from_unit(full)

    def at(u):
        """The values and their slopes, from one call."""
        if u.tobytes() not in known:
            steps = np.where(u > 0.5, -step, step)
            values = np.hstack(function(point(np.vstack([u, u + np.diag(steps)]))))
            known[u.tobytes()] = values[0], (values[1:] - values[0]).T / steps
        return known[u.tobytes()]

    size = np.linalg.norm(np.nan_to_num(at(start[free])[1]), axis=1).clip(1e-12)
    inside = {
        "type": "ineq",
        "fun": lambda u: -at(u)[0][1:] / size[1:] - 1e-6,
        "jac": lambda u: -at(u)[1][1:] / size[1:, None],
    }
    found = minimize(
        lambda u: (at(u)[0][0] / size[0], at(u)[1][0] / size[0]),
        start[free],
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(free),
        constraints=[inside] if len(size) > 1 else [],
        options={"maxiter": 30, "ftol": 1e-7},
    )
    return point(np.nan_to_num(found.x)[None])
