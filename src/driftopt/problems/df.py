"""DF2-DF9, the two-objective problems of the CEC 2018 competition. DF1 is dMOP2."""

import math

import numpy as np

from driftopt.problems.benchmark import Benchmark
from driftopt.problems.dmop import Swapping
from driftopt.problems.shapes import columns, cosine, curve, floor, power, sine, squares, steps


class DF2(Swapping):
    """The variables take turns at running along the front."""

    def position(self, t: float) -> int:
        return floor((self.n_variables - 1) * abs(sine(t)))


class DF3(Benchmark):
    """A curved set whose curvature changes with the front's."""

    rest = (-1, 2)

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        s = sine(t)
        return curve(X[:, 0], 1.0 + squares(X[:, 1:] - s - power(X[:, :1], 1.5 + s)), 1.5 + s)

    def pareto_set(self, t: float) -> np.ndarray:
        x, s = steps(), sine(t)
        return self.points(x, rest=s + x[:, None] ** (1.5 + s))


class DF4(Benchmark):
    """The set changes length and place. The front is the part that the bounds let one reach."""

    leading = ((-2, 2),)
    rest = (-2, 2)

    def _valley(self, x: np.ndarray, t: float) -> np.ndarray:
        s = sine(t)
        d = max(abs(s), s + 1 + abs(cosine(t)))
        return (s * (x / d) ** 2)[:, None] / np.arange(2, self.n_variables + 1)

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        x, s, b = X[:, 0], sine(t), 1 + abs(cosine(t))
        g = 1.0 + squares(X[:, 1:] - self._valley(x, t))
        return g[:, None] * np.abs(columns(x - s, x - s - b)) ** (1.5 + s)

    def _set(self, t: float, limit: float) -> np.ndarray:
        x = steps(sine(t), min(sine(t) + 1 + abs(cosine(t)), limit))
        return self.points(x, rest=self._valley(x, t))

    def pareto_set(self, t: float) -> np.ndarray:
        return self._set(t, limit=2)


class DF4Full(DF4):
    """DF4 scored, as in published tables, against a front that runs on beyond the bounds."""

    def reference(self, t: float) -> np.ndarray:
        return self.values(self._set(t, limit=math.inf), t)


class DF5(Benchmark):
    """The number of knees on the front changes."""

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        x, s = X[:, 0], sine(t)
        w = 0.02 * np.sin(floor(10 * s) * math.pi * x)
        g = 1.0 + squares(X[:, 1:] - s)
        return columns(g * (x + w), g * (1.0 - x + w))

    def pareto_set(self, t: float) -> np.ndarray:
        return self.points(steps(), rest=sine(t))


class DF6(DF5):
    """Many local optima."""

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        x, s = X[:, 0], sine(t)
        w = 0.1 * np.sin(3 * math.pi * x)
        Y = np.subtract(X[:, 1:], s, order="C")
        g = 1.0 + np.add.reduce(abs(s) * Y * Y - 10.0 * np.cos(2 * math.pi * Y) + 10.0, axis=1)
        return g[:, None] * power(columns(x + w, 1.0 - x + w), 0.2 + 2.8 * abs(s))


class DF7(Benchmark):
    """The set turns about its middle, and the objectives' ranges drift apart."""

    leading = ((1, 4),)
    rest = (0, 1)

    def _valley(self, x: np.ndarray, t: float) -> np.ndarray:
        return 1.0 / (1.0 + np.exp(5 * cosine(t) * (x[:, None] - 2.5)))

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        x = X[:, 0]
        g = 1.0 + squares(X[:, 1:] - self._valley(x, t))
        return columns(g * (1 + t) / x, g * x / (1 + t))

    def pareto_set(self, t: float) -> np.ndarray:
        x = steps(1, 4)
        return self.points(x, rest=self._valley(x, t))


class DF8(Benchmark):
    """A wave-shaped set whose height changes."""

    def _valley(self, x: np.ndarray, t: float) -> np.ndarray:
        s = sine(t)
        return s / (1 + abs(s)) * np.sin(4 * math.pi * x[:, None])

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        x = X[:, 0]
        w = 0.1 * np.sin(3 * math.pi * x)
        g = 1.0 + squares(X[:, 1:] - self._valley(x, t))
        return columns(g * (x + w), g * power(1.0 - x + w, 2.25 + 2 * math.cos(2 * math.pi * t)))

    def pareto_set(self, t: float) -> np.ndarray:
        x = steps()
        return self.points(x, rest=self._valley(x, t))


class DF8Power(DF8):
    """DF8 with the wave squeezed towards x1 = 1, as in the competition's C++ program."""

    def _valley(self, x: np.ndarray, t: float) -> np.ndarray:
        return super()._valley(power(x, 100 * sine(t) ** 2), t)


class DF9(Benchmark):
    """The front breaks into a changing number of pieces, and each variable depends on the last."""

    def _gap(self, x: np.ndarray, t: float) -> np.ndarray:
        N = 1 + floor(10 * abs(sine(t)))
        return np.maximum(0.0, (0.1 + 0.5 / N) * np.sin(2 * N * math.pi * x))

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        x = X[:, 0]
        w = self._gap(x, t)
        g = 1.0 + squares(X[:, 1:] - np.cos(4 * t + X[:, :1] + X[:, :-1]))
        return columns(g * (x + w), g * (1.0 - x + w))

    def pareto_set(self, t: float) -> np.ndarray:
        x = steps()
        X = self.points(x[self._gap(x, t) <= 1e-12], rest=0)
        for i in range(1, self.n_variables):
            X[:, i] = np.cos(4 * t + X[:, 0] + X[:, i - 1])
        return X
