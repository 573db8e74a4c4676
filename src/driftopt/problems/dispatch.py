"""Ten thermal generators meet a day's demand, hour by hour, at least fuel cost and emission.

This is the test system attributed to M. Basu (2008), with the constants of its public
implementations. The variables are the outputs of units 2 to 10 in MW. Unit 1 supplies what is left
of the demand and the transmission loss, and its limits are the two constraints. t counts the hours
from 0, so t = 0 is the day's first hour.
"""

from collections.abc import Callable
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftopt.core.errors import check_number
from driftopt.core.space import Space
from driftopt.problems.problem import Problem
from driftopt.problems.shapes import columns, times

# fmt: off
LOWEST, HIGHEST, RAMP, A, B, C, D, E = np.array([
    [150, 470, 80,  786.7988, 38.5397, 0.1524, 450, 0.041],
    [135, 470, 80,  451.3251, 46.1591, 0.1058, 600, 0.036],
    [ 73, 340, 80, 1049.9977, 40.3965, 0.0280, 320, 0.028],
    [ 60, 300, 50, 1243.5311, 38.3055, 0.0354, 260, 0.052],
    [ 73, 243, 50, 1658.5696, 36.3278, 0.0211, 280, 0.063],
    [ 57, 160, 50, 1356.6592, 38.2704, 0.0179, 310, 0.048],
    [ 20, 130, 30, 1450.7045, 36.5104, 0.0121, 300, 0.086],
    [ 47, 120, 30, 1450.7045, 36.5104, 0.0121, 340, 0.082],
    [ 20,  80, 30, 1455.6056, 39.5804, 0.1090, 270, 0.098],
    [ 10,  55, 30, 1469.4026, 40.5407, 0.1295, 380, 0.094],
]).T
ALPHA, BETA, GAMMA, ETA, DELTA = np.array([
    [103.3908, -2.4444, 0.0312, 0.5035, 0.0207],
    [103.3908, -2.4444, 0.0312, 0.5035, 0.0207],
    [300.3910, -4.0695, 0.0509, 0.4968, 0.0202],
    [300.3910, -4.0695, 0.0509, 0.4968, 0.0202],
    [320.0006, -3.8132, 0.0344, 0.4972, 0.0200],
    [320.0006, -3.8132, 0.0344, 0.4972, 0.0200],
    [330.0056, -3.9023, 0.0465, 0.5163, 0.0214],
    [330.0056, -3.9023, 0.0465, 0.5163, 0.0214],
    [350.0056, -3.9524, 0.0465, 0.5475, 0.0234],
    [360.0012, -3.9864, 0.0470, 0.5475, 0.0234],
]).T
LOSSES = 1e-6 * np.array([
    [49, 14, 15, 15, 16, 17, 17, 18, 19, 20],
    [14, 45, 16, 16, 17, 15, 15, 16, 18, 18],
    [15, 16, 39, 10, 12, 12, 14, 14, 16, 16],
    [15, 16, 10, 40, 14, 10, 11, 12, 14, 15],
    [16, 17, 12, 14, 35, 11, 13, 13, 15, 16],
    [17, 15, 12, 10, 11, 36, 12, 12, 14, 15],
    [17, 15, 14, 11, 13, 12, 38, 16, 16, 18],
    [18, 16, 14, 12, 13, 12, 16, 40, 15, 16],
    [19, 18, 16, 14, 15, 14, 16, 15, 42, 19],
    [20, 18, 16, 15, 16, 15, 18, 16, 19, 44],
])
DEMAND = np.array([
    1036, 1110, 1258, 1406, 1480, 1628, 1702, 1776, 1924, 2022, 2106, 2150,
    2072, 1924, 1776, 1554, 1480, 1628, 1776, 1972, 1924, 1628, 1332, 1184,
])
# fmt: on


def cost(P: np.ndarray) -> np.ndarray:
    """$/h for rows of ten outputs. The sine is the ripple of steam valves that open in turn."""
    return (A + B * P + C * P**2 + np.abs(D * np.sin(E * (LOWEST - P)))).sum(axis=1)


def emission(P: np.ndarray) -> np.ndarray:
    """lb/h for rows of ten outputs."""
    return (ALPHA + BETA * P + GAMMA * P**2 + ETA * np.exp(DELTA * P)).sum(axis=1)


def loss(P: np.ndarray) -> np.ndarray:
    """MW lost in transmission, for rows of ten outputs."""
    return (times(P, LOSSES) * P).sum(axis=1)


class Dispatch(Problem):
    """Each hour stands alone. `seed` has no effect, and the demand is constant within an hour."""

    def __init__(self, seed: int = 0, n_t: float = 1) -> None:
        self.schedule = {"n_t": n_t, "changes": 23, "first": 2000, "length": 2000}
        #: The limits of all ten units in this hour.
        self.lowest, self.highest = LOWEST, HIGHEST
        objectives = {"cost": "min", "emission": "min"}
        super().__init__(self._box(), objectives, self._values, constraints=2, name="dispatch")

    def demand(self, t: float) -> float:
        """MW at time `t`. The day repeats."""
        return float(DEMAND[int(round(t, 9)) % 24])

    def outputs(self, X: ArrayLike, t: float) -> np.ndarray:
        """The outputs of all ten units, which meet the demand and the loss exactly."""
        others = self._points(X)
        P = np.zeros((len(others), 10))
        P[:, 1:] = others
        # The balance is a quadratic in unit 1's output; this form of its smaller root is stable.
        b = 1 - 2 * (P * LOSSES[0]).sum(axis=1)
        c = self.demand(t) + loss(P) - P.sum(axis=1)
        P[:, 0] = 2 * c / (b + np.sqrt(b * b - 4 * LOSSES[0, 0] * c))
        return P

    def _values(self, X: np.ndarray, t: float) -> tuple[np.ndarray, np.ndarray]:
        P = self.outputs(X, t)
        G = columns(self.lowest[0] - P[:, 0], P[:, 0] - self.highest[0])
        return columns(cost(P), emission(P)), G

    def _box(self) -> Space:
        return Space({f"P{i + 1}": (self.lowest[i], self.highest[i]) for i in range(1, 10)})


class RampedDispatch(Dispatch):
    """Each hour's pick limits the next hour: no unit may move by more than its ramp.

    `pick(front)` returns the operator's choice, as `front.pick` does. By default it is the knee.
    """

    def __init__(
        self, seed: int = 0, n_t: float = 1, pick: Callable[[Any], Any] | None = None
    ) -> None:
        super().__init__(seed, check_number("With ramps, n_t", n_t, 1, 1))
        self.pick = pick or methodcaller("pick")

    def following(self, t: float, front: Any) -> "RampedDispatch":
        # After an hour without a feasible point, unit 1 is at the limit that it could not pass.
        P = self.outputs([self.pick(front).x], t - 1)[0].clip(self.lowest, self.highest)
        hour = RampedDispatch(pick=self.pick)
        hour.name = self.name
        hour.lowest, hour.highest = np.maximum(P - RAMP, LOWEST), np.minimum(P + RAMP, HIGHEST)
        hour.space = hour._box()
        return hour
