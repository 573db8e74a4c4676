"""The covariance of a drifting response.

Five terms, each a kernel over the inputs times a covariance over the periods:
an offset, a plane, a full quadratic, a bowl (curvature that the controls share) and a smooth rest.
Each has a lasting part, a part that drifts, and a part that belongs to one period alone. A history
that does not fit the present thus loses its say.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.models.gp.drift import Drift
from driftopt.models.kernels import squared_distances

# Prior means of the log variances, for a target of unit spread. Short periods cannot show how much
# of their response is their own, so their prior is firm and grants them a large part.
SHORT_PERIOD, LONG_PERIOD = 15, 25  # rows; between them the two priors are blended
VARIANCES = np.array(
    [  # lasting, drifting, own: for short periods, then for long ones
        [[1.0, np.nan, np.nan], [1.0, np.nan, np.nan]],  # offset, which the data suggest
        [[-1.0, -4.0, -2.0], [-1.0, -3.0, -5.0]],  # plane
        [[-2.0, -5.0, -4.0], [-2.0, -5.0, -6.0]],  # quadratic
        [[-1.5, -4.0, -5.0], [0.0, -4.0, -6.0]],  # bowl
        [[-1.5, -4.0, -2.0], [-1.5, -4.0, -5.0]],  # smooth rest
    ]
)
NOISE_FLOOR = 1e-7
STRIP_ROWS = 64

Strip = tuple[int, slice, list[Array]]


@dataclass(frozen=True)
class Rows:
    """Training rows, sorted by period. No period is empty."""

    Z: Array
    y: Array
    period: Indices
    noise: Array
    """Each row's noise variance, as a multiple of that of an ordinary measurement."""


class Guess(NamedTuple):
    """First guesses, from the periods' own centres and spreads."""

    log_scales: Array
    scale_deviation: float
    offset_variance: float
    rows: float  # in a typical period


class Parameters(NamedTuple):
    variances: Array
    relevance: Array  # of each column in the polynomial terms
    sharpness: Array  # of each column in the smooth term: 1 / length
    scales: Array  # of each period's response
    noises: Array  # of every row, and what is added in periods that merge several chunks
    drift: Array


class Kernel:
    """`groups` maps each coordinate to its column; `curved` marks the numeric controls."""

    def __init__(
        self, groups: Indices, curved: Mask, times: Array, merged: Mask, guess: Guess
    ) -> None:
        self.groups, self.curved, self.merged = groups, curved, merged
        self.drift = Drift(times)
        self._columns = int(groups.max()) + 1
        long = np.interp(guess.rows, [SHORT_PERIOD, LONG_PERIOD], [0.0, 1.0])
        means = (1 - long) * VARIANCES[:, 0] + long * VARIANCES[:, 1]
        deviations = np.full(means.shape, 1 + long)
        means[0, 1:], deviations[0] = np.log(guess.offset_variance), 5.0
        importance = 0.25 * np.log(np.bincount(groups))  # more levels tend to matter more
        # Normal, on logarithms, in the order of `unpack`.
        priors: list[tuple[Array, Array | float]] = [
            (means.ravel(), deviations.ravel()),
            (importance, 0.5),
            (importance, 0.5),
            (np.full(1, -0.3), 0.7),
            (np.zeros(len(times)), guess.scale_deviation),
            (np.array([-2.5 - long / 2, -2.0]), np.array([1.5, 2.5])),
            (self.drift.prior_mean, self.drift.prior_deviation),
        ]
        self.prior_mean = np.concatenate([mean for mean, _ in priors])
        self.prior_deviation = np.concatenate([np.broadcast_to(d, len(m)) for m, d in priors])
        self._cuts = np.cumsum([len(mean) for mean, _ in priors])[:-1]
        self.start = self.prior_mean.copy()
        self.start[self._cuts[3] : self._cuts[4]] = guess.log_scales

    def unpack(self, theta: Array) -> Parameters:
        variances, relevance, sharpness, shared, scales, noises, drift = np.split(theta, self._cuts)
        size = self._columns**-0.5
        return Parameters(
            np.exp(variances).reshape(-1, 3),
            size * np.exp(relevance)[self.groups],
            size * np.exp(sharpness + shared)[self.groups],
            np.exp(scales),
            np.exp(noises) + NOISE_FLOOR,
            drift,
        )

    def over_time(self, p: Parameters) -> Array:
        """Each term's covariance between the periods and the next: (terms, periods + 1, same)."""
        drift = self.drift.covariance(p.drift)
        T = np.tensordot(p.variances, [np.ones_like(drift), drift, np.eye(len(drift))], 1)
        scales = np.append(p.scales, p.scales[-1])
        T[1:] *= np.outer(scales, scales)
        return T

    def over_inputs(self, p: Parameters, A: Array, B: Array) -> list[Array]:
        """The kernels of the terms after the offset."""
        plane = (A * p.relevance**2) @ B.T
        smooth = squared_distances(A * p.sharpness, B * p.sharpness)
        smooth *= -0.5
        bowl = np.outer(self.bowl(p, A), self.bowl(p, B))
        return [plane, plane * plane, bowl, np.exp(smooth, out=smooth)]

    def at_inputs(self, p: Parameters, A: Array) -> Array:
        """The diagonals of all five kernels."""
        plane, one = A**2 @ p.relevance**2, np.ones(len(A))
        return np.array([one, plane, plane**2, self.bowl(p, A) ** 2, one])

    def noise(self, p: Parameters, rows: Rows) -> Array:
        return (p.scales**2 * (p.noises[0] + p.noises[1] * self.merged))[rows.period] * rows.noise

    def factorize(self, p: Parameters, rows: Rows, T: Array, strips: Iterable[Strip]) -> Array:
        """The upper Cholesky factor of the rows' covariance."""
        K, wide = np.zeros((len(rows.y),) * 2), T[:, :, rows.period]
        for period, block, terms in strips:
            K[block, : block.stop] = combine(terms, wide[:, period, : block.stop])
        K.flat[:: len(K) + 1] += self.noise(p, rows) + 1e-12 * K.diagonal()
        factor, failed = lapack.dpotrf(K.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the covariance is not positive definite")
        return factor

    def strips(self, p: Parameters, rows: Rows) -> Iterator[Strip]:
        """The kernels' lower triangles, in strips of one period that fit the processor's cache."""
        edges = [0, *np.bincount(rows.period).cumsum().tolist()]
        for period, (first, end) in enumerate(pairwise(edges)):
            for start in range(first, end, STRIP_ROWS):
                block = slice(start, min(start + STRIP_ROWS, end))
                yield period, block, self.over_inputs(p, rows.Z[block], rows.Z[: block.stop])

    def bowl(self, p: Parameters, Z: Array) -> Array:
        return Z**2 @ (p.relevance**2 * self.curved)


def combine(terms: list[Array], factors: Array) -> Array:
    """The covariance, from the kernels and each term's factor over time."""
    total = factors[0] + terms[0] * factors[1]
    for term, factor in zip(terms[1:], factors[2:], strict=True):
        total += term * factor
    return total
