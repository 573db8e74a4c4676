"""Inputs as coordinates in which distances mean something."""

import numpy as np

from driftopt.advising.record import Record
from driftopt.core.arrays import Array


class UnitCube:
    """Controls by their bounds; context and pinned controls by the range seen; levels one-hot."""

    def __init__(self, record: Record) -> None:
        space = record.space
        low, high = record.usable_extent()[:, : len(record.inputs)]
        ranged = np.flatnonzero((space.upper > space.lower) & ~space.choice)
        low[ranged], high[ranged] = space.lower[ranged], space.upper[ranged]
        self._logs, self._floors = np.flatnonzero(space.log), space.lower[space.log] / 10
        low, high = self._log_scaled(np.array([low, high]))
        categories = np.array([name in record.levels for name in record.inputs])
        self._numbers = np.flatnonzero(~categories)
        self._low = low[self._numbers]
        self._width = np.where(high > low, high - low, 1.0)[self._numbers]
        self._levels = [(i, np.arange(high[i] + 1)) for i in np.flatnonzero(categories)]

    def __call__(self, inputs: Array) -> Array:
        inputs = self._log_scaled(inputs)
        if not self._levels:
            return (inputs - self._low) / self._width
        numbers = (inputs[:, self._numbers] - self._low) / self._width
        # Two different levels are then as far apart as the two ends of a range.
        flags = [(inputs[:, [i]] == levels) * 0.5**0.5 for i, levels in self._levels]
        return np.hstack([numbers, *flags])

    def _log_scaled(self, inputs: Array) -> Array:
        if len(self._logs):
            inputs = inputs.copy()
            inputs[:, self._logs] = np.log(np.maximum(inputs[:, self._logs], self._floors))
        return inputs
