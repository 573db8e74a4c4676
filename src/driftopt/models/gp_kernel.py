"""The covariance of a drifting response, and the likelihood of its parameters.

Five terms, each a kernel over the inputs times a covariance over the periods:
an offset, a plane, a full quadratic, a bowl (curvature that the controls share) and a smooth rest.
Each has a lasting part, a part that drifts, and a part that belongs to one period alone. A history
that does not fit the present thus loses its say.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.models.drift import Drift
from driftopt.models.kernels import squared_distances

# Prior means of the log variances, for a target of unit spread: lasting, drifting, own.
VARIANCES = np.array(
    [
        [1.0, np.nan, np.nan],  # offset, which the data themselves suggest
        [-1.0, -2.5, -2.0],  # plane
        [-2.0, -4.0, -4.0],  # quadratic
        [-1.5, -4.0, -5.0],  # bowl
        [-1.5, -3.0, -2.5],  # smooth rest
    ]
)
NOISES = np.array([-3.0, -2.0])  # of every row; added in periods that merge several chunks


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


class Parameters(NamedTuple):
    variances: Array
    relevance: Array  # of each column in the polynomial terms
    sharpness: Array  # of each column in the smooth term: 1 / length
    scales: Array  # of each period's response
    noises: Array
    drift: Array


class Kernel:
    """`groups` maps each coordinate to its column; `curved` marks the numeric controls."""

    def __init__(
        self, groups: Indices, curved: Mask, times: Array, merged: Mask, guess: Guess
    ) -> None:
        self.groups, self.curved, self.merged = groups, curved, merged
        self.drift = Drift(times)
        self._columns = columns = int(groups.max()) + 1
        deviations = np.full(VARIANCES.shape, 2.0)
        means = VARIANCES.copy()
        means[0, 1:], deviations[0] = np.log(guess.offset_variance), 5.0
        priors = [  # normal, on logarithms, in the order of `unpack`
            (means.ravel(), deviations.ravel()),
            (np.zeros(columns), 0.5),
            (np.zeros(columns), 0.5),
            (np.full(1, -0.3), 0.7),
            (np.zeros(len(times)), guess.scale_deviation),
            (NOISES, 2.5),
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
            np.exp(variances).reshape(VARIANCES.shape),
            size * np.exp(relevance)[self.groups],
            size * np.exp(sharpness + shared)[self.groups],
            np.exp(scales),
            np.exp(noises) + 1e-7,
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
        bowl = np.outer(self._bowl(p, A), self._bowl(p, B))
        return [plane, plane * plane, bowl, np.exp(smooth, out=smooth)]

    def at_inputs(self, p: Parameters, A: Array) -> Array:
        """The diagonals of all five kernels."""
        plane, one = A**2 @ p.relevance**2, np.ones(len(A))
        return np.array([one, plane, plane**2, self._bowl(p, A) ** 2, one])

    def noise(self, p: Parameters, rows: Rows) -> Array:
        return (p.scales**2 * (p.noises[0] + p.noises[1] * self.merged))[rows.period] * rows.noise

    def factorize(self, p: Parameters, rows: Rows, T: Array, terms: list[Array]) -> Array:
        """The lower Cholesky factor of the rows' covariance."""
        counts = np.bincount(rows.period)
        K = np.empty((len(rows.y),) * 2)
        wide = T[:, :, rows.period]
        for period, block in enumerate(_blocks(counts)):
            K[block] = wide[0, period]
            for term, factor in zip(terms, wide[1:, period], strict=True):
                K[block] += term[block] * factor
        K.flat[:: len(K) + 1] += self.noise(p, rows) + 1e-12 * K.diagonal()
        factor, failed = lapack.dpotrf(K.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the covariance is not positive definite")
        return factor

    def loss(self, theta: Array, rows: Rows) -> tuple[float, Array]:
        """Minus the log posterior of the parameters, and its gradient."""
        p = self.unpack(theta)
        Z = rows.Z
        T, terms = self.over_time(p), self.over_inputs(p, Z, Z)
        factor = self.factorize(p, rows, T, terms)
        alpha = lapack.dpotrs(factor, rows.y, lower=True)[0]
        deviates = (theta - self.prior_mean) / self.prior_deviation
        loss = (rows.y @ alpha + deviates @ deviates) / 2 + np.log(factor.diagonal()).sum()

        # d loss = sum(W * dK) / 2 (Rasmussen and Williams 2006, Eq. 5.9)
        half = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        W = half + half.T
        W.flat[:: len(W) + 1] /= 2
        W -= np.outer(alpha, alpha)
        counts = np.bincount(rows.period)
        member = np.eye(len(counts))[rows.period]
        wide = T[:, :-1, rows.period]
        by_time = np.empty((len(T), len(counts), len(W)))
        plane, _, _, smooth = terms
        bowl = self._bowl(p, Z)
        by_plane, by_smooth, by_bowl = np.empty_like(W), np.empty_like(W), np.empty(len(W))
        for period, block in enumerate(_blocks(counts)):
            w, factors = W[block], wide[:, period]
            w_plane, w_smooth = w * plane[block], w * smooth[block]
            by_time[:, period] = (
                w.sum(axis=0),
                w_plane.sum(axis=0),
                np.einsum("ij,ij->j", w_plane, plane[block]),
                bowl[block] @ w * bowl,
                w_smooth.sum(axis=0),
            )
            by_plane[block] = w * factors[1] + w_plane * (2 * factors[2])
            by_bowl[block] = w @ (bowl * factors[3])
            by_smooth[block] = w_smooth * factors[4]
        by_time = by_time @ member / 2
        # Gradients by the coordinates; those by relevance and sharpness follow from them.
        polynomial = (by_plane @ Z + 2 * by_bowl[:, None] * Z * self.curved) * p.relevance**2
        local = (by_smooth @ Z - by_smooth.sum(axis=1)[:, None] * Z) * p.sharpness**2
        by_sharpness = np.bincount(self.groups, (local * Z).sum(axis=0))
        by_noise = (W.diagonal() * rows.noise) @ member * p.scales**2 / 2
        by_noises = np.array([by_noise, by_noise * self.merged]) * p.noises[:, None]
        by_scale = 2 * ((by_time[1:] * T[1:, :-1, :-1]).sum(axis=(0, 2)) + by_noises.sum(axis=0))
        by_time[1:] *= np.outer(p.scales, p.scales)
        drift = self.drift.covariance(p.drift)[:-1, :-1]
        parts = [np.ones_like(drift), drift, np.eye(len(drift))]
        gradient = [
            (np.tensordot(by_time, parts, ([1, 2], [1, 2])) * p.variances).ravel(),
            np.bincount(self.groups, (polynomial * Z).sum(axis=0)),
            by_sharpness,
            [by_sharpness.sum()],
            by_scale,
            by_noises.sum(axis=1) * (1 - 1e-7 / p.noises),
            self.drift.gradient(p.drift, np.tensordot(p.variances[:, 1], by_time, 1)),
        ]
        return loss, np.concatenate(gradient) + deviates / self.prior_deviation

    def _bowl(self, p: Parameters, Z: Array) -> Array:
        return Z**2 @ (p.relevance**2 * self.curved)


def _blocks(counts: Indices) -> list[slice]:
    ends = counts.cumsum().tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
