"""DC1-DC10, the constrained problems of the CEC 2025 competition, as its program has them.

In the formulas, (u, v) are the two objectives, G = sin(πt/2) and A = |G|.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftopt.problems.rays import Rays, line
from driftopt.problems.shapes import HALF_PI, columns, cosine, floor, sine

_SCAN = np.linspace(1, 3.5, 501)  # the values of g among which a ray's first feasible one is sought
_BLOCK = 25  # of these are tried at once
_HALVINGS = 24
_INSIDE = 1e-10  # a step past the border, so that rounding leaves the point feasible


class Constrained(Rays):
    """A subclass defines `constraint_values`, of objectives that are g · shape + shift."""

    n_constraints = 1

    def constraint_values(self, u: np.ndarray, v: np.ndarray, t: float) -> list[np.ndarray]:
        raise NotImplementedError

    def shift(self, t: float) -> float:
        """Return what is added to both objectives."""
        return 0.0

    def objectives_at(self, x: np.ndarray, g: np.ndarray, t: float) -> np.ndarray:
        return super().objectives_at(x, g, t) + self.shift(t)

    def evaluate(self, X: ArrayLike, t: float) -> Any:
        F = super().evaluate(X, t)
        u, v = F.T.copy()
        return F, columns(*self.constraint_values(u, v, t))

    def best_on(self, x: np.ndarray, t: float) -> np.ndarray:
        """All other variables move away from their target alike, until the point is feasible."""
        target = float(np.asarray(self.target(x, t)))
        room = max(self.rest[0] - target, self.rest[1] - target, key=abs)
        # Every term rises up to an offset of 1, which takes g past the fronts.
        offsets = np.linspace(0, np.clip(room, -1, 1), 2000)
        scan = np.interp(_SCAN, self._g(offsets, t), offsets)
        rest = target + self._least_offsets(self.shape(x, t), scan, t)
        return self.points(x, rest=rest[:, None].clip(*self.rest))

    def _g(self, offsets: np.ndarray, t: float) -> np.ndarray:
        return 1.0 + (self.n_variables - 1) * self.term(offsets, t)

    def _least_offsets(self, rays: np.ndarray, scan: np.ndarray, t: float) -> np.ndarray:
        """For each ray, the first feasible offset along `scan`, refined by bisection; or NaN."""

        def feasible(rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            u, v = rays[rows].T[:, :, None] * self._g(offsets, t) + self.shift(t)
            return np.max(self.constraint_values(u, v, t), axis=0) <= 0

        first, left = np.zeros(len(rays), dtype=int), np.arange(len(rays))
        for steps in np.split(np.arange(len(scan)), range(1, len(scan), _BLOCK)):
            inside = feasible(left, scan[steps])
            first[left] = steps[inside.argmax(axis=1)]
            left = left[~inside.any(axis=1)]
        first[left] = 0
        rows = np.flatnonzero(first)
        low, high = scan[first[rows, None] - 1], scan[first[rows, None]]
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            inside = feasible(rows, middle)
            low, high = np.where(inside, low, middle), np.where(inside, middle, high)
        least = np.zeros(len(rays))
        least[rows], least[left] = high[:, 0] + math.copysign(_INSIDE, scan[-1]), np.nan
        return least

    def non_dominated(self, X: np.ndarray, t: float) -> np.ndarray:
        feasible = (self.evaluate(X, t)[1] <= 0).all(axis=1, keepdims=True)
        return super().non_dominated(np.where(feasible, X, np.nan), t)


class DC1(Constrained):
    """Only the constraint changes: a wavy feasible band."""

    def target(self, X: np.ndarray, t: float) -> ArrayLike:
        return 0.0

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        return _arc(x)

    def constraint_values(self, u: np.ndarray, v: np.ndarray, t: float) -> list[np.ndarray]:
        w = v + 0.3 * np.sin(4 * math.pi * u)
        with np.errstate(over="ignore"):  # far out, with hundreds of variables
            return [(3 - math.cos(math.pi * t) - np.exp(u) - w) * (3.1 - u - 0.3 * u * u - w)]


class DC2(Constrained):
    """The front bends into and out of a fixed infeasible wedge."""

    n_constraints = 2
    bend = 0.2

    def term(self, Y: np.ndarray, t: float) -> np.ndarray:
        return Y * Y + np.sin(HALF_PI * Y) ** 2

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        return line(x, self.bend * sine(t) * np.sin(math.pi * x))

    def constraint_values(self, u: np.ndarray, v: np.ndarray, t: float) -> list[np.ndarray]:
        return [-(u + 2 * v - 1) * (u + 0.5 * v - 0.5), u * u + v * v - 1.96]


class DC3(Constrained):
    """A rippled ellipse cuts a quarter circle into pieces."""

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        return _arc(x)

    def constraint_values(self, u: np.ndarray, v: np.ndarray, t: float) -> list[np.ndarray]:
        A, angle = abs(sine(t)), np.arctan2(v, u)
        W = _even(np.cos(5 * _even(angle if floor(sine(t)) >= 0 else HALF_PI - angle, 4)), 6)
        across, up = 0.9 + (0.1 + 0.7 * A) * W, 0.9 + (0.8 - 0.7 * A) * W
        return [(u / across) ** 2 + (v / up) ** 2 - 1.1]


class DC4(Constrained):
    """Two infeasible strips turn across a straight front."""

    n_constraints = 2

    def constraint_values(self, u: np.ndarray, v: np.ndarray, t: float) -> list[np.ndarray]:
        G, H = sine(t), cosine(t)
        q = (G - H) * u - (G + H) * v - 2.2 * (1 - H)
        # At t = 1.5, 3.5, ... the divisor is a rounding error. The signs are right even so.
        divisor = (G + H) ** 2 or 1e-32
        return [-(q + 1.3) * (q + 1.8) / divisor, -(q + 2.6) * (q + 3.1) / divisor]


class DC5(Constrained):
    """A straight front moves through fixed feasible teeth."""

    rest = (0, 1)

    def target(self, X: np.ndarray, t: float) -> ArrayLike:
        return abs(sine(t))

    def shift(self, t: float) -> float:
        return abs(sine(t))

    def constraint_values(self, u: np.ndarray, v: np.ndarray, t: float) -> list[np.ndarray]:
        s, k = math.sin(0.15 * math.pi), math.cos(0.15 * math.pi)
        return [_even(2 * np.sin(5 * math.pi * (k * u - s * v)), 6) - (s * u + k * v)]


class DC6(DC2):
    """The front bends into a fixed wedge on one side, and a wide band on the other."""

    bend = 0.25

    def constraint_values(self, u: np.ndarray, v: np.ndarray, t: float) -> list[np.ndarray]:
        outer = 1.85 - u - v - 0.09 * np.sin(3 * math.pi * (v - u)) ** 2
        return [-(4 * u + v - 1) * (0.3 * u + v - 0.3), outer * (u + v - 1.3)]


class _Fixed(Constrained):
    """Objectives that never change."""

    def target(self, X: np.ndarray, t: float) -> ArrayLike:
        return 0.5

    def term(self, Y: np.ndarray, t: float) -> np.ndarray:
        return (Y * Y + 1.0 - np.cos(math.pi * Y)) ** 2


class DC7(_Fixed):
    """Only the constraint changes: a ring with a changing number of teeth."""

    rest = (0, 1)

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        return line(x, 0.25 * np.sin(math.pi * x))

    def constraint_values(self, u: np.ndarray, v: np.ndarray, t: float) -> list[np.ndarray]:
        K = 2 * floor(10 * abs((t + 1) % 2 - 1) + 0.0001)
        squared, angle = u * u + v * v, np.arctan2(v, u)
        outer = 1.5 + 0.4 * _even(np.sin(4 * angle), 16)
        inner = 1.3 - 0.45 * np.sin(K * angle) ** 2
        return [-(squared - outer**2) * (squared - inner**2)]


class DC8(_Fixed):
    """Only the constraints change: an infeasible disc grows over the front."""

    n_constraints = 2

    def constraint_values(self, u: np.ndarray, v: np.ndarray, t: float) -> list[np.ndarray]:
        A = abs(sine(t))
        band = -((0.2 + A / 2) * u * u + v - 2) * (0.7 * u * u + v - 2.5)
        return [band, (0.6 + A / 2) ** 2 - u * u - v * v]


class DC9(Constrained):
    """Teeth rise through the front until only their tips are left, and all drifts with t."""

    def shape(self, x: np.ndarray, t: float) -> np.ndarray:
        return line(x, 0.02 * np.sin((10 - abs(floor(10 * sine(t)))) * math.pi * x))

    def shift(self, t: float) -> float:
        return t

    def constraint_values(self, u: np.ndarray, v: np.ndarray, t: float) -> list[np.ndarray]:
        return [sine(t) + np.sin(5 * math.pi * (u - v + 1)) ** 2 - (u - t) - (v - t)]


class DC10(Constrained):
    """Two moving infeasible bands lie over and before the front."""

    n_constraints = 2

    def term(self, Y: np.ndarray, t: float) -> np.ndarray:
        return (abs(sine(t)) * Y * Y + 1.0 - np.cos(math.pi * Y)) ** 2

    def constraint_values(self, u: np.ndarray, v: np.ndarray, t: float) -> list[np.ndarray]:
        A, w = abs(sine(t)), v - 0.08 * np.sin(2 * math.pi * (v - u))
        root_u, root_v = np.sqrt(u), np.sqrt(v)
        near = -(u * root_u + v * root_v - 1.2**1.5) * (root_u + root_v - 0.95 - A / 2)
        return [near, -(0.8 * u + w - 2.5) * ((0.93 + A / 3) * u + w - 2.7 - A / 2)]


def _arc(x: np.ndarray) -> np.ndarray:
    return columns(x, np.sqrt(1.0 - x * x))


def _even(base: np.ndarray, exponent: int) -> np.ndarray:
    """An even power. NumPy takes far longer over a negative base."""
    return abs(base) ** exponent
