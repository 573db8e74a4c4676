"""GDBG's F2-F6: ten rotated test functions, blended by the distance to their centres."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from driftopt.problems.gdbg import GDBG, PeakSet


def _sphere(Z: np.ndarray) -> np.ndarray:
    return (Z * Z).sum(axis=-1)


def _rastrigin(Z: np.ndarray) -> np.ndarray:
    return (Z * Z - 10 * np.cos(2 * math.pi * Z) + 10).sum(axis=-1)


def _griewank(Z: np.ndarray) -> np.ndarray:
    return 1 + _sphere(Z) / 4000 - np.cos(Z / np.sqrt(np.arange(1, Z.shape[-1] + 1))).prod(axis=-1)


def _ackley(Z: np.ndarray) -> np.ndarray:
    funnel = np.exp(-0.2 * np.sqrt(_sphere(Z) / Z.shape[-1]))
    return 20 + math.e - 20 * funnel - np.exp(np.cos(2 * math.pi * Z).mean(axis=-1))


def _weierstrass(Z: np.ndarray) -> np.ndarray:
    a = np.arange(21)
    waves = np.cos(2 * math.pi * 3.0**a * (Z[..., None] + 0.5)) + 1  # cos(π·3^a) is -1
    return (0.5**a * waves).sum(axis=-1).sum(axis=-1)


Function = Callable[[np.ndarray], np.ndarray]
HALF_WIDTHS: dict[Function, float] = {
    _sphere: 100,
    _rastrigin: 5,
    _griewank: 100,
    _ackley: 32,
    _weierstrass: 0.5,
}


class Composition(GDBG):
    """The ten components are shared out evenly among `functions`, in order."""

    functions: tuple[Function, ...]

    def _components(self, offsets: np.ndarray) -> np.ndarray:
        Z = (offsets[:, :, None, :] @ self.matrices)[:, :, 0, :]
        each = self.n_peaks // len(self.functions)
        return np.hstack(
            [
                function(Z[:, i * each : (i + 1) * each] * (HALF_WIDTHS[function] / 5))
                for i, function in enumerate(self.functions)
            ]
        )

    @cached_property
    def _corner_values(self) -> np.ndarray:
        return np.abs(self._components(np.full((1, self.n_peaks, self.n_variables), 5.0)))

    def landscape(self, offsets: np.ndarray, distances: np.ndarray, peaks: PeakSet) -> np.ndarray:
        weights = np.exp(-distances / math.sqrt(2))
        largest = weights.max(axis=1, keepdims=True)
        weights = np.where(weights == largest, weights, weights * (1 - largest**10))
        values = 2000 * self._components(offsets) / self._corner_values + peaks.heights
        return (weights * values).sum(axis=1) / weights.sum(axis=1)


class F2(Composition):
    functions = (_sphere,)


class F3(Composition):
    functions = (_rastrigin,)


class F4(Composition):
    functions = (_griewank,)


class F5(Composition):
    functions = (_ackley,)


class F6(Composition):
    functions = (_sphere, _ackley, _griewank, _rastrigin, _weierstrass)
