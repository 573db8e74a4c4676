"""Noise that is correlated in time.

The disturbance is white noise plus a few states that each forget at their own rate
(Ornstein-Uhlenbeck processes), some of which also cycle. Such a sum can mimic anything from white
noise to a random walk, at any spacing of the readings. A Kalman filter turns readings into
independent errors, each given those before it. Regression on these stays right even where the
inputs react to earlier readings (Ljung 1999, System Identification, section 13.4).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled

SCALE_RATIO = 4.0  # between the states' memories
PRIOR_SHARE = 0.02  # of the noise that is expected in each state
CYCLES_REMEMBERED = 30


class States(NamedTuple):
    """State j forgets at `rates[j]`, and is seen through cos(frequencies[j] t - phases[j])."""

    rates: Array
    frequencies: Array
    phases: Array

    @classmethod
    def spanning(cls, clock: Array) -> States:
        """Memories from one step between readings to half of the log."""
        step = np.quantile(np.diff(clock), 0.2) if len(clock) > 1 else 1.0
        count = np.log(max(np.ptp(clock) / step / 3, 1.0)) / np.log(SCALE_RATIO)
        rates = 1 / (1.5 * step * SCALE_RATIO ** np.arange(int(count) + 1))
        return cls(rates, 0 * rates, 0 * rates)

    def with_cycle(self, length: float) -> States:
        added = [1 / (CYCLES_REMEMBERED * length)] * 2, [2 * np.pi / length] * 2, [0, np.pi / 2]
        return States(*map(np.append, self, added))

    def loadings(self, clock: Array) -> Array:
        return np.cos(clock[:, None] * self.frequencies - self.phases)


class Filtered(NamedTuple):
    errors: Array
    """Each column's errors, in deviations."""
    variances: Array
    gains: Array
    state: Array
    """After the last reading: a row for each state, a column for each column filtered."""
    covariance: Array


@dataclass(frozen=True)
class Disturbance:
    """At the rising times `clock`. Reading i has the white noise `white * ordinary[i] + extra[i]`,
    and sees the states at `amplitudes[i]` times their size.
    """

    clock: Array
    states: States
    variances: Array
    white: float
    ordinary: Array | float = 1.0
    extra: Array | float = 0.0
    amplitudes: Array | float = 1.0

    @classmethod
    def guess(cls, clock: Array, variance: float) -> Disturbance:
        states = States.spanning(clock)
        return cls(clock, states, np.full(len(states.rates), PRIOR_SHARE * variance), variance)

    def with_cycle(self, length: float) -> Disturbance:
        variances = np.append(self.variances, [self.variances.mean()] * 2)
        return replace(self, states=self.states.with_cycle(length), variances=variances)

    @cached_property
    def _motion(self) -> tuple[Array, Array]:
        steps = np.diff(self.clock, prepend=-np.inf)
        loadings = self.states.loadings(self.clock) * np.reshape(self.amplitudes, (-1, 1))
        return np.exp(-steps[:, None] * self.states.rates), loadings

    def sized(self, sizes: Array) -> Disturbance:
        """With these variances of the states and, last, of the white noise."""
        other = replace(self, variances=sizes[:-1], white=float(sizes[-1]))
        vars(other)["_motion"] = self._motion
        return other

    def filter(self, columns: Array) -> Filtered:
        (count, width), states = columns.shape, len(self.variances)
        found = Filtered(
            np.array(columns, order="C"),
            np.zeros(count) + self.white * self.ordinary + self.extra,
            np.empty((count, states)),
            np.zeros((states, width)),
            np.zeros((states, states)),
        )
        _forward(*self._motion, self.variances, *found)
        return found

    def smooth(self, found: Filtered, columns: Array) -> tuple[Array, Array, Array]:
        """With C the disturbance's covariance and `columns` filtered as in `found`: inv(C) times
        the raw columns, the diagonal of inv(C), and the derivatives of their joint log density by
        the states' variances (Koopman and Shephard 1992).
        """
        columns, precisions = np.array(columns, order="C"), np.empty(len(columns))
        slopes = np.zeros(len(self.variances))
        _backward(*self._motion, found.variances, found.gains, columns, precisions, slopes)
        return columns, precisions, slopes

    def between(self, clock: Array) -> Array:
        """The states' covariance between any readings, at amplitude 1."""
        apart, covariance = np.abs(clock[:, None] - clock), np.zeros((len(clock),) * 2)
        sizes = self.states.loadings(clock) * self.variances**0.5
        for rate, size in zip(self.states.rates, sizes.T, strict=True):
            covariance += np.outer(size, size) * np.exp(-np.minimum(rate * apart, 50))
        return covariance

    def apart(self, first: Indices, second: Indices) -> Array:
        """The variance of the difference between these readings, without `extra`."""
        loadings, white = self._motion[1], np.zeros(len(self.clock)) + self.white * self.ordinary
        decays = np.exp(-np.outer(abs(self.clock[second] - self.clock[first]), self.states.rates))
        a, b = loadings[first], loadings[second]
        return (a**2 + b**2 - 2 * a * b * decays) @ self.variances + white[first] + white[second]

    def ahead(self, clock: Array, covariance: Array) -> tuple[Array, Array]:
        """How later readings see the last states, whose `covariance` the filter gave, and the
        variance that remains to them, white noise included.
        """
        amplitude, ordinary = np.ravel(self.amplitudes)[-1], np.ravel(self.ordinary)[-1]
        loadings = amplitude * self.states.loadings(clock)
        seen = loadings * np.exp(-np.abs(clock - self.clock[-1])[:, None] * self.states.rates)
        new = (loadings**2 - seen**2) @ self.variances + self.white * ordinary
        return seen, new + np.einsum("ij,jk,ik->i", seen, covariance, seen)


@compiled
def _forward(
    decays: Array,
    loadings: Array,
    sizes: Array,
    columns: Array,
    variances: Array,
    gains: Array,
    state: Array,
    P: Array,
) -> None:
    """The Kalman filter. `columns` become their errors, and `variances` gain the states' part."""
    count, width = len(sizes), columns.shape[1]
    for t in range(len(columns)):
        d, h, gain, row = decays[t], loadings[t], gains[t], columns[t]
        for i in range(count):
            P[i, i] -= sizes[i]
            for j in range(count):
                P[i, j] *= d[i] * d[j]
            P[i, i] += sizes[i]
            total = 0.0
            for j in range(count):
                total += P[i, j] * h[j]
            gain[i] = total
            variances[t] += h[i] * total
            for c in range(width):
                state[i, c] *= d[i]
                row[c] -= h[i] * state[i, c]
        for i in range(count):
            for j in range(count):
                P[i, j] -= gain[i] * gain[j] / variances[t]
        for i in range(count):
            gain[i] /= variances[t]
            for c in range(width):
                state[i, c] += gain[i] * row[c]
        unit = 1 / np.sqrt(variances[t])
        for c in range(width):
            row[c] *= unit


@compiled
def _backward(
    decays: Array,
    loadings: Array,
    variances: Array,
    gains: Array,
    columns: Array,
    precisions: Array,
    slopes: Array,
) -> None:
    """The disturbance smoother (Durbin and Koopman 2012, section 4.5), on filtered `columns`."""
    count, width = len(slopes), columns.shape[1]
    r, N, pulled = np.zeros((count, width)), np.zeros((count, count)), np.zeros(count)
    for t in range(len(columns) - 1, -1, -1):
        d, h, gain, row = decays[t], loadings[t], gains[t], columns[t]
        unit, precision = 1 / np.sqrt(variances[t]), 1 / variances[t]
        for c in range(width):
            row[c] *= unit
        for i in range(count):
            total = 0.0
            for j in range(count):
                total += N[i, j] * gain[j]
            pulled[i] = total
            precision += gain[i] * total
            for c in range(width):
                row[c] -= gain[i] * r[i, c]
        precisions[t] = precision
        for i in range(count):
            for j in range(count):
                N[i, j] += h[i] * (h[j] * precision - pulled[j]) - pulled[i] * h[j]
            total = -N[i, i]
            for c in range(width):
                moved = r[i, c] + h[i] * row[c]
                total += moved * moved
                r[i, c] = moved * d[i]
            slopes[i] += total * (1 - d[i] * d[i]) / 2
            for j in range(count):
                N[i, j] *= d[i] * d[j]
