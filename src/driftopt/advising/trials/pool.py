"""The settings among which trials are chosen."""

from collections.abc import Callable

import numpy as np

from driftopt.advising.request import Request
from driftopt.advising.trials.prospects import Prospects
from driftopt.core.arrays import Array
from driftopt.core.sampling import latin_hypercube

SIZE = 400
ROUNDS = 5
SHORTEST, LONGEST = 0.01, 0.5  # steps from a promising place, in widths of the box
DIGITS = 4  # of each range; an operator has to dial them


def scattered(request: Request, rng: np.random.Generator) -> Array:
    """Allowed settings from all over the box, or the candidates in a random order."""
    if request.candidates is not None:
        return rng.permutation(np.unique(request.candidates, axis=0))
    U = latin_hypercube(rng, SIZE, len(request.current))
    return rng.permutation(np.unique(request.allowed(_settings(request, U)), axis=0))


def promising(
    request: Request, known: Array, judge: Callable[[Array], Prospects], rng: np.random.Generator
) -> Prospects:
    """Of the `known` settings, and those that are the best in some world or lie near such."""
    X = scattered(request, rng)
    found = judge(_distinct(known, X[:SIZE]))
    if request.candidates is not None:
        for start in range(SIZE, len(X), SIZE):
            found = judge(_distinct(known, _winners(found), X[start : start + SIZE]))
        return found
    for _ in range(ROUNDS):
        winners = _winners(found)
        U = request.to_unit(rng.choice(winners, SIZE // 2))
        lengths = SHORTEST * (LONGEST / SHORTEST) ** rng.random((len(U), 1))
        U += lengths * rng.normal(size=U.shape) / U.shape[1] ** 0.5
        # A short step never reaches another level.
        jumps = (request.record.space.steps > 0) & (rng.random(U.shape) < 0.5 / U.shape[1])
        near = _settings(request, np.where(jumps, rng.random(U.shape), U.clip(0, 1)))
        found = judge(_distinct(known, winners, near[request.allows(near)]))
    return found


def _winners(found: Prospects) -> Array:
    costs = np.vstack([found.costs, found.expected])
    return found.X[np.where(found.allowed, costs, np.inf).argmin(axis=1)]


def _distinct(*parts: Array) -> Array:
    return np.unique(np.vstack(parts), axis=0)


def _settings(request: Request, U: Array) -> Array:
    """Round numbers, where the rules allow them."""
    X = request.settings(U)
    widths = np.where(request.upper > request.lower, request.upper - request.lower, 1.0)
    places = (DIGITS - np.ceil(np.log10(widths))).clip(-300, 300).astype(int)
    short = np.column_stack([x.round(max(n, 0)) for x, n in zip(X.T, places, strict=True)])
    short = np.where(request.record.space.log, X, short.clip(request.lower, request.upper))
    return np.where(request.allows(short)[:, None], short, X)
