"""Moving peaks: the generalized benchmark (Yazdani et al. 2020) and the classic cones.

Both follow the EDOLAB platform from September 2024, whose box is ±50 and whose widths are not
squared under the root. Figures from its earlier versions cannot be compared with these.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import check_number
from driftopt.problems import gmpb_loops
from driftopt.problems.benchmark import Benchmark, Chain, environment
from driftopt.problems.gdbg import Range

ENVIRONMENTS = 100
MAX_PEAKS, MAX_VARIABLES = 1000, 100  # a peak has a matrix of variables x variables
CENTRE, HEIGHT, WIDTH = Range(-50, 50, 0), Range(30, 70, 7), Range(1, 12, 1)
ANGLE = Range(-math.pi, math.pi, math.pi / 9)
ROUGHNESS, FREQUENCY = Range(0.1, 1, 0.2), Range(0, 50, 10)


class Landscape(NamedTuple):
    """One environment. Each array has a row for each peak; cones use only the first three."""

    centres: Array
    heights: Array
    widths: Array
    roughness: Array  # τ
    frequencies: Array  # η1 to η4
    angles: Array  # θ
    rotations: Array  # R


class MPB(Benchmark):
    """Cones with one width each, maximized. Every centre moves by `shift` at a change.

    A run has 100 environments of `length` evaluations, and its changes are announced.
    """

    n_objectives = 1
    default_variables = 5
    leading = ()
    rest = (CENTRE.low, CENTRE.high)
    maximized = True
    shares_fronts = False

    def __init__(
        self,
        n_variables: int | None = None,
        seed: int = 0,
        n_t: float = 10,
        n_peaks: int = 10,
        shift: float = 1.0,
        length: int = 5000,
    ) -> None:
        super().__init__(n_variables, seed, n_t)
        check_number("n_variables", self.n_variables, 1, MAX_VARIABLES, whole=True)
        self.n_peaks = check_number("n_peaks", n_peaks, 1, MAX_PEAKS, whole=True)
        self.shift = check_number("shift", shift, 0, CENTRE.high - CENTRE.low)
        length = check_number("length", length, 1, whole=True)
        protocol = {"changes": ENVIRONMENTS - 1, "first": length, "length": length}
        self.schedule = {**self.schedule, **protocol, "announce": True}
        self._states = Chain(self._first(self._stream(0)), self._next)

    def peaks(self, t: float) -> Landscape:
        """Return the state at time `t`."""
        return self._states[environment(t, self.n_t)]

    def optimum(self, t: float) -> float:
        """Return the best value that can be reached at time `t`."""
        return float(self.peaks(t).heights.max())

    def pareto_set(self, t: float) -> Array:
        peaks = self.peaks(t)
        return peaks.centres[[peaks.heights.argmax()]]

    def reference(self, t: float) -> Array:
        return np.array([[self.optimum(t)]])

    def values(self, X: Array, t: float) -> Array:
        peaks = self.peaks(t)
        return gmpb_loops.cones(np.ascontiguousarray(X), peaks.centres, peaks.heights, peaks.widths)

    def _first(self, rng: np.random.Generator) -> Landscape:
        m, unused = self.n_peaks, [np.zeros(0)] * 4
        centres = _drawn(CENTRE, rng, m, self.n_variables)
        return Landscape(centres, _drawn(HEIGHT, rng, m), _drawn(WIDTH, rng, m), *unused)

    def _next(self, old: Landscape, k: int) -> Landscape:
        return self._changed(old, self._stream(k))

    def _stream(self, k: int) -> np.random.Generator:
        # [seed, 0] alone is the stream of a method with this seed, which would draw the centres.
        return np.random.default_rng([self.seed, k, 8])

    def _changed(self, old: Landscape, rng: np.random.Generator) -> Landscape:
        directions = rng.standard_normal(old.centres.shape)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return old._replace(
            centres=_reflected(old.centres + self.shift * directions, CENTRE),
            heights=_varied(old.heights, HEIGHT, rng),
            widths=_varied(old.widths, WIDTH, rng),
        )


class GMPB(MPB):
    """Peaks that are also rotated, rough, asymmetric and of a different width along each axis."""

    def values(self, X: Array, t: float) -> Array:
        centres, heights, widths, roughness, frequencies, _, rotations = self.peaks(t)
        return gmpb_loops.rough_peaks(
            np.ascontiguousarray(X), centres, heights, widths, roughness, frequencies, rotations
        )

    def _first(self, rng: np.random.Generator) -> Landscape:
        m, n = self.n_peaks, self.n_variables
        self._bases = np.ascontiguousarray(np.linalg.qr(rng.random((m, n, n)))[0])
        cones = super()._first(rng)
        return cones._replace(
            widths=_drawn(WIDTH, rng, m, n),
            roughness=_drawn(ROUGHNESS, rng, m),
            frequencies=_drawn(FREQUENCY, rng, m, 4),
            angles=_drawn(ANGLE, rng, m),
            rotations=self._bases,
        )

    def _changed(self, old: Landscape, rng: np.random.Generator) -> Landscape:
        moved = super()._changed(old, rng)
        angles = _varied(old.angles, ANGLE, rng)
        planes = np.column_stack(np.triu_indices(self.n_variables, 1))
        orders = rng.permuted(np.tile(np.arange(len(planes)), (self.n_peaks, 1)), axis=1)
        return moved._replace(
            roughness=_varied(old.roughness, ROUGHNESS, rng),
            frequencies=_varied(old.frequencies, FREQUENCY, rng),
            angles=angles,
            rotations=gmpb_loops.turned(self._bases, angles, planes, orders),
        )


def _drawn(limits: Range, rng: np.random.Generator, *shape: int) -> Array:
    return rng.uniform(limits.low, limits.high, shape)


def _varied(values: Array, limits: Range, rng: np.random.Generator) -> Array:
    return _reflected(values + limits.severity * rng.standard_normal(values.shape), limits)


def _reflected(values: Array, limits: Range) -> Array:
    values = np.where(values > limits.high, 2 * limits.high - values, values)
    return np.where(values < limits.low, 2 * limits.low - values, values)


# How the competition's instances differ from the defaults, which are those of the second.
_DIFFERENCES = [
    *({"n_peaks": each} for each in (5, 10, 25, 50, 100)),
    *({"length": each} for each in (2500, 1000, 500)),
    *({"n_variables": each} for each in (10, 20)),
    *({"shift": each} for each in (2, 5)),
]
INSTANCES = {f"GMPB{k}": partial(GMPB, **each) for k, each in enumerate(_DIFFERENCES, 1)}
