"""DF10-DF14, the three-objective problems of the CEC 2018 competition."""

import math

import moocore
import numpy as np

from driftopt.problems.benchmark import Benchmark
from driftopt.problems.shapes import (
    HALF_PI,
    columns,
    cosine,
    floor,
    grid,
    power,
    sine,
    sphere,
    squares,
)


class Surface(Benchmark):
    """x1 and x2 set the position on the front, and the other variables belong in a valley."""

    n_objectives = 3
    leading = ((0, 1), (0, 1))
    has_holes = False

    def valley(self, a: np.ndarray, b: np.ndarray, t: float) -> np.ndarray | float:
        """Return the best value of x3..xn at x1 = a and x2 = b, as a column or a number."""
        return sine(t)

    def shape(self, a: np.ndarray, b: np.ndarray, g: np.ndarray, t: float) -> np.ndarray:
        """Return F, given g = 1 + the squared distance from the valley."""
        raise NotImplementedError

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        a, b = X[:, 0], X[:, 1]
        return self.shape(a, b, 1.0 + squares(X[:, 2:] - self.valley(a, b, t)), t)

    def pareto_set(self, t: float) -> np.ndarray:
        a, b = grid()
        X = self.points(a, b, rest=self.valley(a, b, t))
        F = self.values(X, t).round(12)  # cos(π/2) is 6e-17, which would hide ties
        if self.has_holes:
            return X[moocore.is_nondominated(F)]
        return X[np.sort(np.unique(F, axis=0, return_index=True)[1])]


class DF10(Surface):
    """The front bends from convex to concave over a rippled set."""

    frequency = 4 * math.pi

    def valley(self, a: np.ndarray, b: np.ndarray, t: float) -> np.ndarray:
        return np.sin(self.frequency * (a + b))[:, None] / (1 + abs(sine(t)))

    def shape(self, a: np.ndarray, b: np.ndarray, g: np.ndarray, t: float) -> np.ndarray:
        return g[:, None] * power(sphere(a, b)[:, ::-1], 2.25 + 2 * cosine(t))

    def pareto_set(self, t: float) -> np.ndarray:
        X = super().pareto_set(t)
        # All of x1 = 1 is one point, but a small exponent lifts its rounding error to 1e-4.
        return X[(X[:, 0] < 1) | (X[:, 1] == 0)]


class DF10TwoPi(DF10):
    """DF10 with half the ripples, as in the competition's C++ program."""

    frequency = 2 * math.pi


class DF11(Surface):
    """The front is a patch of a sphere; the patch shrinks as the sphere swells."""

    rest = (0, 1)

    def valley(self, a: np.ndarray, b: np.ndarray, t: float) -> np.ndarray:
        return abs(sine(t)) / 2 * a[:, None]

    def shape(self, a: np.ndarray, b: np.ndarray, g: np.ndarray, t: float) -> np.ndarray:
        G = abs(sine(t))
        low, width = G / 3, 1 - 2 * G / 3
        return (g + G)[:, None] * sphere(low + width * a, low + width * b)[:, ::-1]


class DF12(Surface):
    """A sphere with a changing number of holes."""

    has_holes = True

    def valley(self, a: np.ndarray, b: np.ndarray, t: float) -> np.ndarray:
        return np.sin(t * a)[:, None]

    def shape(self, a: np.ndarray, b: np.ndarray, g: np.ndarray, t: float) -> np.ndarray:
        kappa = round(10 * math.sin(math.pi * t), 12)
        hole = (np.floor(kappa * (2.0 * a - 1.0)) % 2) * (np.floor(kappa * (2.0 * b - 1.0)) % 2)
        return (g + hole)[:, None] * sphere(a, b)


class DF13(Surface):
    """The front breaks into a changing number of patches."""

    has_holes = True

    def _q(self, u: np.ndarray, t: float) -> np.ndarray:
        rise = np.sin(HALF_PI * u)
        return rise * (rise + np.cos(floor(6 * sine(t)) * math.pi * u) ** 2)

    def shape(self, a: np.ndarray, b: np.ndarray, g: np.ndarray, t: float) -> np.ndarray:
        f3 = self._q(a, t) + self._q(b, t)
        return g[:, None] * columns(np.cos(HALF_PI * a) ** 2, np.cos(HALF_PI * b) ** 2, f3)

    def pareto_set(self, t: float) -> np.ndarray:
        # A larger u lowers f1 or f2, so u is optimal only if every larger one raises q. The grid
        # alone misses the dips between its points.
        X, u = super().pareto_set(t), np.linspace(0, 1, 100_001)
        least = np.minimum.accumulate(self._q(u, t)[::-1])[::-1]
        ahead = least[u.searchsorted(X[:, :2])]
        return X[(self._q(X[:, :2], t) <= ahead + 1e-12).all(axis=1)]


class DF13FirstTerm(DF13):
    """DF13 with g on only the first term of f3, as in the competition's programs."""

    def shape(self, a: np.ndarray, b: np.ndarray, g: np.ndarray, t: float) -> np.ndarray:
        F = super().shape(a, b, g, t)
        F[:, 2] = F[:, 2] / g + (g - 1.0) * np.sin(HALF_PI * a) ** 2
        return F


class DF14(Surface):
    """The front shrinks from a surface to a curve and back."""

    def shape(self, a: np.ndarray, b: np.ndarray, g: np.ndarray, t: float) -> np.ndarray:
        y = 0.5 + sine(t) * (a - 0.5)
        wy, wb = 0.05 * np.sin(6 * math.pi * y), 0.05 * np.sin(6 * math.pi * b)
        A = g * (y + wy)
        return columns(g * (1.0 - y + wy), (1.0 - b + wb) * A, (b + wb) * A)
