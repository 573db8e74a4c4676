"""The base of the CEC 2025 problems, and the search for their true fronts.

In each, x1 picks a ray in objective space and g >= 1 is the distance along it. The constraints
depend on the objectives alone, so the front is the non-dominated part of each ray's first
feasible point.
"""

from typing import Any

import moocore
import numpy as np
from numpy.typing import ArrayLike

from driftopt.problems.benchmark import Benchmark
from driftopt.problems.shapes import columns, sine

POSITIONS = np.linspace(0, 1, 1500)  # as in the competition's reference sets
_BETWEEN = np.linspace(0, 1, 18)[1:-1]  # further rays in the steps near the end of a piece


def line(x: np.ndarray, bump: ArrayLike = 0.0) -> np.ndarray:
    """Return (x + bump, 1 - x + bump), which most of the fronts are made from."""
    return columns(x + bump, 1.0 - x + bump)


class Rays(Benchmark):
    """g = 1 + Σ term(x_i - target) over the variables but the first, and F = g · shape(x1)."""

    def target(self, X: np.ndarray, t: float) -> ArrayLike:
        """Return the values of the other variables at which g is 1."""
        return sine(t)

    def term(self, Y: np.ndarray, t: float) -> np.ndarray:
        return Y * Y

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        """Return F where g is 1."""
        return line(x)

    def objectives_at(self, x: np.ndarray, g: np.ndarray, t: float) -> np.ndarray:
        return g[:, None] * self.shape(x, t)

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        terms = self.term(np.subtract(X[:, 1:], self.target(X, t), order="C"), t)
        return self.objectives_at(X[:, 0], 1.0 + np.add.reduce(terms, axis=1), t)

    def best_on(self, x: np.ndarray, t: float) -> np.ndarray:
        """Return the best point of each ray, or a row of NaN if it has no feasible one."""
        return self.points(x, rest=self.target(x[:, None], t))

    def pareto_set(self, t: float) -> np.ndarray:
        X = self.best_on(POSITIONS, t)
        kept = self.non_dominated(X, t)
        ends = np.flatnonzero(kept[1:] != kept[:-1])
        if not len(ends):
            return X[kept]
        # At the end of a piece, a point between the positions may dominate one and takes its place.
        steps = np.unique((ends[:, None] + [-1, 0, 1]).clip(0, len(X) - 2))
        between = (POSITIONS[steps, None] + POSITIONS[1] * _BETWEEN).ravel()
        X, count = np.vstack([X[kept], self.best_on(between, t)]), kept.sum()
        best, F = self.non_dominated(X, t), self.values(X, t)
        chosen, rivals = np.arange(count), np.flatnonzero(best)
        beaten = ~best[:count]
        chosen[beaten] = rivals[(F[rivals] <= F[chosen[beaten], None]).all(axis=2).argmax(axis=1)]
        return X[list(dict.fromkeys(chosen.tolist()))]

    def non_dominated(self, X: np.ndarray, t: float) -> np.ndarray:
        """Return which rows no other dominates. Rows of NaN are left out."""
        kept: Any = ~np.isnan(X).any(axis=1)
        kept[kept] = moocore.is_nondominated(self.values(X[kept], t))
        return kept
