"""FDA1-5 (Farina, Deb and Amato 2004), in the forms that Jiang's later test suites use."""

import numpy as np

from driftopt.core.errors import InputError
from driftopt.core.sampling import simplex_lattice
from driftopt.core.space import Space
from driftopt.problems.benchmark import Benchmark
from driftopt.problems.shapes import HALF_PI, curve, power, sine, sphere, squares, steps


class FDA1(Benchmark):
    """The set moves; the front stays."""

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        return curve(X[:, 0], 1.0 + squares(X[:, 1:] - sine(t)), 0.5)

    def pareto_set(self, t: float) -> np.ndarray:
        return self.points(steps(), rest=sine(t))


class FDA2(Benchmark):
    """The front bends from convex to concave, and part of the set moves."""

    default_variables = 13
    leading = ((0, 1), *[(-1, 1)] * 5)

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        h = 2 * sine(t - 1)
        return curve(X[:, 0], 1.0 + squares(X[:, 1:6]), 2.0 ** (h + squares(X[:, 6:] - h / 4)))

    def pareto_set(self, t: float) -> np.ndarray:
        X = self.points(steps(), rest=sine(t - 1) / 2)
        X[:, 1:6] = 0
        return X


class FDA2PlatEMO(Benchmark):
    """FDA2 as PlatEMO has it."""

    default_variables = 11

    def box(self) -> Space:
        if self.n_variables % 2 == 0:
            raise InputError(f"FDA2:platemo needs an odd n_variables, not {self.n_variables}")
        return super().box()

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        h, q = 0.75 + 0.7 * sine(t), (self.n_variables + 1) // 2
        return curve(X[:, 0], 1.0 + squares(X[:, 1:q]), h + squares(X[:, q:] - h))

    def pareto_set(self, t: float) -> np.ndarray:
        X = self.points(steps(), rest=min(0.75 + 0.7 * sine(t), 1))
        X[:, 1 : (self.n_variables + 1) // 2] = 0
        return X


class FDA3(Benchmark):
    """The set and the front move, and so does the density of points along the front."""

    leading: tuple[tuple[float, float], ...] = ((0, 1), (0, 1))

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        s, k = sine(t), len(self.leading)
        f1 = np.add.reduce(power(X[:, :k], 10 ** (2 * s)), axis=1) / k
        return curve(f1, 1 + abs(s) + squares(X[:, k:] - abs(s)), 0.5)

    def pareto_set(self, t: float) -> np.ndarray:
        x = steps() ** (10 ** (-2 * sine(t)))
        return self.points(*[x] * len(self.leading), rest=abs(sine(t)))


class FDA3Single(FDA3):
    """FDA3 with one variable in f1, as PlatEMO has it."""

    leading = ((0, 1),)


class FDA4(Benchmark):
    """Three objectives: the set moves; the front stays on the unit sphere."""

    n_objectives = 3
    default_variables = 12
    leading = ((0, 1), (0, 1))
    rest = (0, 1)

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        g = 1.0 + squares(X[:, 2:] - abs(sine(t)))
        return g[:, None] * sphere(X[:, 0], X[:, 1])

    def pareto_set(self, t: float) -> np.ndarray:
        f1, f2, f3 = simplex_lattice(3, 44).T
        a, b = np.arctan2(f3, np.hypot(f1, f2)), np.arctan2(f2, f1)
        return self.points(a / HALF_PI, b / HALF_PI, rest=abs(sine(t)))


class FDA5(FDA4):
    """FDA4 with a sphere that swells, and a density of points that changes."""

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        G = abs(sine(t))
        g = 1 + G + squares(X[:, 2:] - G)
        Y = power(X[:, :2], 1 + 100 * G**4)
        return g[:, None] * sphere(Y[:, 0], Y[:, 1])

    def pareto_set(self, t: float) -> np.ndarray:
        X = super().pareto_set(t)
        X[:, :2] **= 1 / (1 + 100 * sine(t) ** 4)
        return X
