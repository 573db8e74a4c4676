"""The CEC 2009 generator (GDBG): one objective, landscapes F1-F6, change types T1-T6.

It follows the competition's MATLAB program, but draws the first state from the seed where that
loads data files. Centres that rotate out of the box are clipped for evaluation, as in its fast
version, so that the optimum can be reached.
"""

import math
from typing import NamedTuple

import numpy as np

from driftopt.core.errors import check_number, unknown
from driftopt.problems.benchmark import Benchmark, Chain, environment

CHANGES = ("T1", "T2", "T3", "T4", "T5", "T6")


class Range(NamedTuple):
    """The limits of a parameter that changes, and the severity of its changes."""

    low: float
    high: float
    severity: float


HEIGHT, WIDTH, CENTRE = Range(10, 100, 5), Range(1, 10, 0.5), Range(-5, 5, 0)
ANGLE, RECURRENT_ANGLE = Range(-math.pi, math.pi, 1), Range(0, math.pi / 6, 1)


class PeakSet(NamedTuple):
    """One environment. `angle` is the rotation that led to it."""

    centres: np.ndarray
    heights: np.ndarray
    widths: np.ndarray
    angle: np.ndarray


class GDBG(Benchmark):
    """The change rules, which all six landscapes share."""

    n_objectives = 1
    leading = ()
    rest = (-5, 5)
    shares_fronts = False
    n_peaks = 10

    def __init__(
        self, n_variables: int | None = None, seed: int = 0, n_t: float = 10, change: str = "T1"
    ) -> None:
        super().__init__(n_variables, seed, n_t)
        if change not in CHANGES:
            raise unknown("change type", change, CHANGES)
        self.change = change
        n, m = check_number("n_variables", self.n_variables, 1, 1000, whole=True), self.n_peaks
        rng = np.random.default_rng([self.seed, 0])
        centres = rng.uniform(-5, 5, (m, n))
        self.matrices = np.array([_rotation(a, n, rng) for a in rng.uniform(0, 2 * math.pi, 10)])
        self._phases = rng.uniform(0, 2 * math.pi, m)
        heights, widths = np.full(m, 50.0), np.full(m, 5.0)
        if change == "T4":
            heights, widths = rng.uniform(10, 100, m), rng.uniform(1, 10, m)
        elif change in ("T5", "T6"):
            heights, widths = self._vary(heights, HEIGHT, 0, rng), self._vary(widths, WIDTH, 0, rng)
        self._states = Chain(PeakSet(centres, heights, widths, np.zeros(1)), self._step)

    def peaks(self, t: float) -> PeakSet:
        """Return the state at time `t`, with the centres clipped to the box."""
        peaks = self._states[environment(t, self.n_t)]
        return peaks._replace(centres=peaks.centres.clip(-5, 5))

    def optimum(self, t: float) -> float:
        """Return the best value that can be reached at time `t`."""
        heights = self.peaks(t).heights
        return float(heights.max() if self.maximized else heights.min())

    def pareto_set(self, t: float) -> np.ndarray:
        peaks = self.peaks(t)
        return peaks.centres[[np.argmax(peaks.heights == self.optimum(t))]]

    def reference(self, t: float) -> np.ndarray:
        return np.array([[self.optimum(t)]])

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        peaks = self.peaks(t)
        offsets = np.subtract(X[:, None, :], peaks.centres, order="C")  # (rows, peaks, variables)
        distances = np.sqrt((offsets * offsets).sum(axis=2) / self.n_variables)
        return self.landscape(offsets, distances, peaks)[:, None]

    def landscape(self, offsets: np.ndarray, distances: np.ndarray, peaks: PeakSet) -> np.ndarray:
        """Return each row's value, from its offset and root-mean-square distance to each centre."""
        raise NotImplementedError

    def _step(self, old: PeakSet, k: int) -> PeakSet:
        rng = np.random.default_rng([self.seed, k])
        heights = self._vary(old.heights, HEIGHT, k, rng)
        widths = self._vary(old.widths, WIDTH, k, rng)
        if self.change == "T4":
            return PeakSet(self._vary(old.centres, CENTRE, k, rng), heights, widths, old.angle)
        if self.change in ("T5", "T6"):
            angle = self._vary(old.angle, RECURRENT_ANGLE, k, rng)
        elif k == 1:
            angle = rng.uniform(-math.pi, math.pi, 1)
        else:
            angle = self._vary(old.angle, ANGLE, k, rng)
        centres = old.centres @ _rotation(angle[0], self.n_variables, rng)
        return PeakSet(centres, heights, widths, angle)

    def _vary(self, u: np.ndarray, limits: Range, k: int, rng: np.random.Generator) -> np.ndarray:
        low, high, severity = limits
        width = high - low
        r, normal = rng.uniform(-1, 1, u.shape), rng.standard_normal(u.shape)
        match self.change:
            case "T1":  # small step
                u = u + 0.04 * width * r * severity
            case "T2":  # large step
                u = u + width * (0.04 * np.sign(r) + 0.06 * r) * severity
            case "T3":  # random
                u = u + normal * severity
            case "T4":  # chaotic
                u = low + 3.67 * (u - low) * (1 - (u - low) / width)
            case _:  # recurrent, and with noise under T6
                u = low + width * (1 + np.sin(2 * math.pi * k / 12 + self._phases[: len(u)])) / 2
                if self.change == "T6":
                    u += 0.8 * normal
        return u.clip(low, high)


def _rotation(angle: float, n: int, rng: np.random.Generator) -> np.ndarray:
    """Turn by `angle` in each of n // 2 planes of randomly paired axes."""
    a, b = rng.permutation(n)[: n - n % 2].reshape(-1, 2).T
    R = np.eye(n)
    R[a, a] = R[b, b] = math.cos(angle)
    R[a, b], R[b, a] = -math.sin(angle), math.sin(angle)
    return R


class F1(GDBG):
    """Rotating peaks, maximized."""

    maximized = True

    def __init__(
        self,
        n_variables: int | None = None,
        seed: int = 0,
        n_t: float = 10,
        change: str = "T1",
        n_peaks: int = 10,
    ) -> None:
        self.n_peaks = check_number("n_peaks", n_peaks, 1, 1000, whole=True)
        super().__init__(n_variables, seed, n_t, change)

    def landscape(self, offsets: np.ndarray, distances: np.ndarray, peaks: PeakSet) -> np.ndarray:
        return (peaks.heights / (1 + peaks.widths * distances)).max(axis=1)
