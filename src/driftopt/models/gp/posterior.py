"""A Gaussian process over inputs and periods: its predictions, given the parameters."""

from __future__ import annotations

from copy import copy

import numpy as np
from scipy.linalg import blas, lapack

from driftopt.core.arrays import Array
from driftopt.models.gp.kernel import Kernel, Rows, combine

BATCH_ROWS = 64


class Process:
    """The posterior, given `rows` and the parameters `theta`."""

    def __init__(self, kernel: Kernel, theta: Array, rows: Rows) -> None:
        self.kernel, self.theta, self.rows = kernel, theta, rows
        self.parameters = p = kernel.unpack(theta)
        self._T = kernel.over_time(p)
        self.latest = len(p.scales) - 1
        factor = kernel.factorize(p, rows, self._T, kernel.strips(p, rows))
        self._alpha = lapack.dpotrs(factor, rows.y)[0]
        self._whitener = lapack.dtrtri(factor, overwrite_c=True)[0]
        self.noise = float(p.noises[0] * p.scales[-1] ** 2)

    def mean(self, Z: Array, period: int) -> Array:
        batches = (Z[i : i + BATCH_ROWS] for i in range(0, len(Z), BATCH_ROWS))
        return np.concatenate([self._cross(each, period) @ self._alpha for each in batches])

    def predict(self, Z: Array, period: int, start: Array | None = None) -> tuple[Array, Array]:
        """Mean and variance of the response, or of its change from the one row `start`."""
        if len(Z) > BATCH_ROWS:
            parts = [
                self.predict(Z[i : i + BATCH_ROWS], period, start)
                for i in range(0, len(Z), BATCH_ROWS)
            ]
            means, variances = zip(*parts, strict=True)
            return np.concatenate(means), np.concatenate(variances)
        p, own = self.parameters, self._T[:, period, period]
        cross, prior = self._cross(Z, period), own @ self.kernel.at_inputs(p, Z)
        if start is not None:
            shared = own[0] + own[1:] @ np.array(self.kernel.over_inputs(p, start, Z))[:, 0]
            prior += own @ self.kernel.at_inputs(p, start) - 2 * shared
            cross -= self._cross(start, period)
        whitened = blas.dtrmm(1.0, self._whitener, cross.T, trans_a=True)
        explained = np.einsum("ij,ij->j", whitened, whitened)
        return cross @ self._alpha, np.maximum(prior - explained, 0.0)

    def joint(self, Z: Array, period: int) -> tuple[Array, Array]:
        """The mean of the response at these inputs, and its covariance between them."""
        cross = self._cross(Z, period)
        whitened = cross @ self._whitener
        prior = combine(self.kernel.over_inputs(self.parameters, Z, Z), self._T[:, period, period])
        return cross @ self._alpha, prior - whitened @ whitened.T

    def extended(self, Z: Array, y: Array, period: int) -> Process:
        """The posterior with more rows and the same parameters, in quadratic time."""
        old, new = self.rows, Rows(Z, y, np.full(len(y), period), np.ones(len(y)))
        mean, covariance = self.joint(Z, period)
        noise = np.diag(self.kernel.noise(self.parameters, new))
        corner = np.linalg.inv(root(covariance + noise)).T
        edge = -self._whitener @ (self._cross(Z, period) @ self._whitener).T @ corner
        longer, surprise = copy(self), (y - mean) @ corner
        longer.rows = Rows(*map(np.concatenate, zip(*(vars(r).values() for r in (old, new)))))  # noqa: B905
        longer._whitener = np.block([[self._whitener, edge], [np.zeros(edge.T.shape), corner]])
        longer._alpha = np.append(self._alpha + edge @ surprise, corner @ surprise)
        return longer

    def derivatives(self, Z: Array, period: int, deviations: float) -> tuple[Array, Array, Array]:
        """The mean plus so many `deviations`, the gradient of that, and the mean's Hessian."""
        kernel, p, known = self.kernel, self.parameters, self.rows.Z
        terms, slope, bend = kernel.with_slopes(p, Z, known)
        factors, own = self._T[:, period, self.rows.period], self._T[:, period, period]
        cross, weights = combine(terms, factors), self._alpha[None]
        relevance, sharpness = p.relevance**2, p.sharpness**2
        curving, bowls = 2 * relevance * kernel.curved, factors[3] * kernel.bowl(p, known)
        value, gradient = cross @ self._alpha, np.zeros(Z.shape)
        if deviations:
            whitened, diagonals = cross @ self._whitener, kernel.at_inputs(p, Z)
            variance = own @ diagonals - np.einsum("ij,ij->i", whitened, whitened)
            deviation = np.sqrt(np.maximum(variance, 1e-12))[:, None]
            value = value + deviations * deviation[:, 0]
            weights = weights - deviations / deviation * (whitened @ self._whitener.T)
            of_prior = (own[1] + 2 * own[2] * diagonals[1])[:, None] * relevance
            of_prior += own[3] * kernel.bowl(p, Z)[:, None] * curving
            gradient += deviations / deviation * of_prior * Z
        pull = weights * slope * factors[4]
        gradient += (weights * (factors[1] + 2 * factors[2] * terms[0])) @ known * relevance
        gradient += (weights @ bowls)[:, None] * curving * Z
        gradient += (pull @ known - pull.sum(axis=1)[:, None] * Z) * sharpness

        smooth = self._alpha * factors[4]
        offsets = (Z[:, None] - known) * sharpness
        hessian = (offsets * (bend * smooth)[:, :, None]).mT @ offsets
        hessian += 2 * (known * relevance).T * (self._alpha * factors[2]) @ (known * relevance)
        diagonal = (self._alpha @ bowls) * curving - (slope @ smooth)[:, None] * sharpness
        hessian.reshape(len(Z), -1)[:, :: Z.shape[1] + 1] += diagonal
        return value, gradient, hessian

    def whitened(self, y: Array) -> Array:
        """Each row's error when predicted from those before it, in deviations."""
        return y @ self._whitener

    def left_out(self, ordinary: Array) -> tuple[Array, Array]:
        """Each row's error when predicted from the others, and its variance at `ordinary` noise."""
        variance = 1 / np.einsum("ij,ij->i", self._whitener, self._whitener)
        noise = self.kernel.noise(self.parameters, self.rows)
        unknown = np.maximum(variance - noise, 0.0)
        return self._alpha * variance, unknown + noise / self.rows.noise * ordinary

    def influence(self, Z: Array) -> Array:
        """How much each row counts in telling the inputs `Z` apart in the latest period."""
        cross = self._cross(Z, self.latest)
        weights = (cross - cross.mean(axis=0)) @ self._whitener @ self._whitener.T
        return np.sqrt((weights**2).mean(axis=0))

    def _cross(self, Z: Array, period: int) -> Array:
        terms = self.kernel.over_inputs(self.parameters, Z, self.rows.Z)
        return combine(terms, self._T[:, period, self.rows.period])


def root(covariance: Array) -> Array:
    """L with L L' = covariance, give or take the rounding that leaves it indefinite."""
    jitter = 1e-10 * abs(covariance.trace()) / len(covariance) + 1e-14
    while True:
        factor, failed = lapack.dpotrf(covariance + jitter * np.eye(len(covariance)), lower=True)
        if not failed:
            return factor
        jitter *= 30


def joint_samples(mean: Array, covariance: Array, count: int, rng: np.random.Generator) -> Array:
    """Draws from `Process.joint`, a row each. The second half mirrors the first."""
    draws = rng.standard_normal(((count + 1) // 2, len(mean))) @ root(covariance).T
    return mean + np.vstack([draws, -draws])[:count]
