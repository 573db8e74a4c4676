"""A value to hit. The measured value is modelled, and only then folded into a distance."""

from copy import copy

import numpy as np

from driftopt.core.arrays import Array
from driftopt.models.gp.scaling import Compressed
from driftopt.tracking.bayes.surrogate import Fit, GPSurrogate

ROUNDED = 0.03  # of the result's spread; Newton's steps need a tip with a curvature


class Folded(Compressed):
    """The scale of a measured value, which restores to its distance from the `goal`."""

    def __init__(self, plain: Compressed, goal: float, tip: float) -> None:
        self._plain, self._goal, self._tip = plain, goal, tip

    def convert(self, y: Array | float) -> Array:
        """A distance, in spreads of the result."""
        return np.asarray(y) * ROUNDED / self._tip

    def restore(self, values: Array) -> Array:
        return np.hypot(self._plain.restore(values) - self._goal, self._tip)

    def slopes(self, values: Array) -> tuple[Array, Array]:
        (first, second), distance = self._plain.slopes(values), self.restore(values)
        side = (self._plain.restore(values) - self._goal) / distance
        return side * first, side * second + (1 - side**2) * first**2 / distance


class Folding(GPSurrogate):
    """Its window has the values as measured. After `refit`, its objectives read as costs."""

    def refit(self) -> Fit:
        fit = super().refit()
        self._unfolded = copy(self)
        self.scales = list(self.scales)
        for i, goal in self.task.goals:
            self.scales[i] = Folded(self.scales[i], goal, ROUNDED * self.units[i])
        return fit

    def as_measured(self, values: Array) -> Array:
        return GPSurrogate.as_measured(self._unfolded, values)

    def noise_around(self, outputs: Array) -> Array:
        return GPSurrogate.noise_around(self._unfolded, outputs)
