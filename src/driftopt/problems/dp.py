"""DP1-DP10, the unconstrained problems of the CEC 2025 competition, as its program has them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from driftopt.problems.rays import POSITIONS, Rays, line
from driftopt.problems.shapes import HALF_PI, columns, floor, power, sine

_ARM = 50  # points on an arm of DP9's front, at equal steps in g


def _waves(x: np.ndarray) -> np.ndarray:
    return line(x, 0.1 * np.sin(3 * math.pi * x))


def _ripples(Y: np.ndarray, count: int) -> np.ndarray:
    return 4 * Y * Y + 1.0 - np.cos(2 * count * math.pi * Y)


class DP1(Rays):
    """Many local optima, which at times are as deep as the global one."""

    def term(self, Y: np.ndarray, t: float) -> np.ndarray:
        return abs(sine(t)) * Y * Y + 10.0 - 10.0 * np.cos(2 * math.pi * Y)

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        return power(_waves(x), 0.2 + 2.8 * abs(sine(t)))


class DP2(Rays):
    """The number of local optima changes, under a fixed front."""

    def target(self, X: np.ndarray, t: float) -> ArrayLike:
        return math.cos(t)

    def term(self, Y: np.ndarray, t: float) -> np.ndarray:
        return _ripples(Y, floor(5 * abs(math.sin(math.pi * t))))

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        return line(x, 0.05 * np.sin(6 * math.pi * x))[:, ::-1]


class DP3(Rays):
    """One end of a quarter circle bends in and out."""

    rest = (0, 1)

    def target(self, X: np.ndarray, t: float) -> ArrayLike:
        return 0.5

    def term(self, Y: np.ndarray, t: float) -> np.ndarray:
        return Y * Y * (1.0 + abs(np.cos(8 * math.pi * Y)))  # x_i and x_i - 0.5 have one cosine

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        knee, C = 0.5 * abs(math.sin(math.pi * t)), np.cos(HALF_PI * x)
        bent = abs(10 * math.cos(2.5 * math.pi * t) * (C - math.cos(HALF_PI * knee)) + sine(knee))
        w = 1.0 / (1.0 + np.exp(100 * (x - knee)))
        return columns(C, w * bent + (1.0 - w) * np.sin(HALF_PI * x))


class DP3Cec(DP3):
    """DP3 with the competition's reference set, up to half of which is dominated."""

    def reference(self, t: float) -> np.ndarray:
        return self.values(self.best_on(POSITIONS, t), t)


class DP4(Rays):
    """The set moves, and the number of local optima changes."""

    def term(self, Y: np.ndarray, t: float) -> np.ndarray:
        return _ripples(Y, floor(10 * abs(sine(t))))

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        return _waves(x)


class DP5(DP1):
    """DP1 with local optima of a fixed depth."""

    def term(self, Y: np.ndarray, t: float) -> np.ndarray:
        return Y * Y + 10.0 - 10.0 * np.cos(2 * math.pi * Y)


class DP6(Rays):
    """The number of knees changes."""

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        return line(x, 0.02 * np.sin(floor(10 * sine(t)) * math.pi * x))


class DP7(Rays):
    """A wave-shaped set whose height changes."""

    def target(self, X: np.ndarray, t: float) -> ArrayLike:
        return sine(t) / (1 + abs(sine(t))) * np.sin(4 * math.pi * X[:, :1])

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        u, v = _waves(x).T
        return columns(u, power(v, 2.25 + 2 * math.cos(2 * math.pi * t)))


class DP8(Rays):
    """The front breaks into a changing number of pieces, and each variable depends on the last."""

    def target(self, X: np.ndarray, t: float) -> ArrayLike:
        return np.cos(4 * t + X[:, :1] + X[:, :-1])

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        K = 1 + floor(10 * abs(sine(t)))
        return line(x, np.maximum(0.0, (0.1 + 0.5 / K) * np.sin(2 * K * math.pi * x)))

    def best_on(self, x: np.ndarray, t: float) -> np.ndarray:
        X = self.points(x, rest=0)
        for i in range(1, self.n_variables):
            X[:, i] = np.cos(4 * t + x + X[:, i - 1])
        return X


class DP9(Rays):
    """From 5 to 50 waves break up the front, which at most times has long arms at its ends."""

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        return line(x, 0.05 * np.sin(10 ** (1 + abs(sine(t))) * math.pi * x))

    def pareto_set(self, t: float) -> np.ndarray:
        core = super().pareto_set(t)
        arms = [self._arm(objective, t) for objective in (0, 1)]
        X = np.vstack([core, *arms])
        return X[self.non_dominated(X, t)]

    def _arm(self, objective: int, t: float) -> np.ndarray:
        """Where an objective is negative a larger g lowers it: the steepest such ray is optimal."""
        x = POSITIONS
        for _ in range(4):  # each pass looks around the best of the last
            F = self.shape(x, t)
            best = np.arctan2(F[:, objective], F[:, 1 - objective]).argmin()
            if F[best, objective] > -1e-9:
                return np.empty((0, self.n_variables))
            steepest, x = x[best], np.linspace(x[max(best - 1, 0)], x[min(best + 1, len(x) - 1)])
        farthest = -1.0 if sine(t) > 0 else 1.0
        rest = sine(t) + (farthest - sine(t)) * np.sqrt(np.linspace(0, 1, _ARM + 1)[1:, None])
        return self.points(np.full(_ARM, steepest), rest=rest.clip(-1, 1))


class DP9Cec(DP9):
    """DP9 with the competition's reference set, which has g = 1 only and so lacks the arms."""

    def reference(self, t: float) -> np.ndarray:
        X = self.best_on(POSITIONS, t)
        return self.values(X[self.non_dominated(X, t)], t)


class DP10(Rays):
    """The front moves and breaks into pieces, and the set jumps about ever faster."""

    rest = (0, 1)

    def target(self, X: np.ndarray, t: float) -> ArrayLike:
        return abs(0.5 - 3 * t * t % 1)

    def objectives_at(self, x: np.ndarray, g: np.ndarray, t: float) -> np.ndarray:
        A, S = abs(sine(t)), np.sin(HALF_PI * x)
        dents = np.cos(max(1, floor(6 * A)) * math.pi * x) ** 2
        return columns(g * np.cos(HALF_PI * x) ** 2 + A, S * S + S * dents + A)
