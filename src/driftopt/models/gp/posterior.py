"""A Gaussian process over inputs and periods: its predictions, given the parameters."""

from __future__ import annotations

from copy import copy

import numpy as np
from scipy.linalg import blas, lapack

from driftopt.core.arrays import Array, Indices
from driftopt.models.gp.kernel import Kernel, TrainingSet
from driftopt.models.gp.loops import add_derivatives

BATCH_ROWS = 512
TELLING_ROWS = 12


class Prior:
    """The covariance under the parameters `theta`, also with the rows `Z` of these periods."""

    def __init__(self, kernel: Kernel, theta: Array, Z: Array, period: Indices) -> None:
        self.kernel, self.theta = kernel, theta
        self.parameters = p = kernel.unpack(theta)
        self._T = kernel.over_time(p)
        self.latest = len(p.scales) - 1
        self._known = kernel.known(p, Z, self._T[:, :, period])
        self.noise = float(p.noises[0] * p.scales[-1] ** 2)

    def cross(self, Z: Array, period: Indices | int) -> Array:
        return self.kernel.between(self.parameters, Z, period, self._known)

    def prior(self, A: Array, B: Array, period: int) -> Array:
        factors = np.repeat(self._T[:, period, period, None, None], len(B), axis=2)
        return self.kernel.between(
            self.parameters, A, 0, self.kernel.known(self.parameters, B, factors)
        )

    def variance(self, Z: Array, period: int, start: Array | None = None) -> Array:
        """Of the response, or of its change from the one row `start`."""
        own = self._T[:, period, period] @ self.kernel.at_inputs(self.parameters, Z)
        if start is None:
            return own
        return own + self.variance(start, period) - 2 * self.prior(start, Z, period)[0]


class Process(Prior):
    """The posterior, given `rows` and the parameters `theta`."""

    def __init__(self, kernel: Kernel, theta: Array, rows: TrainingSet) -> None:
        super().__init__(kernel, theta, rows.Z, rows.period)
        self.rows = rows
        factor = kernel.factorize(self.parameters, rows, self._known)
        self._alpha = lapack.dpotrs(factor, rows.y)[0]
        self._whitener = lapack.dtrtri(factor, overwrite_c=True)[0]

    def mean(self, Z: Array, period: int) -> Array:
        batches = (Z[i : i + BATCH_ROWS] for i in range(0, len(Z), BATCH_ROWS))
        return np.concatenate([self.cross(each, period) @ self._alpha for each in batches])

    def predict(self, Z: Array, period: int, start: Array | None = None) -> tuple[Array, Array]:
        """Mean and variance of the response, or of its change from the one row `start`."""
        if len(Z) > BATCH_ROWS:
            parts = [
                self.predict(Z[i : i + BATCH_ROWS], period, start)
                for i in range(0, len(Z), BATCH_ROWS)
            ]
            means, variances = zip(*parts, strict=True)
            return np.concatenate(means), np.concatenate(variances)
        cross, prior = self.cross(Z, period), self.variance(Z, period, start)
        if start is not None:
            cross -= self.cross(start, period)
        whitened = blas.dtrmm(1.0, self._whitener, cross.T, trans_a=True)
        explained = np.einsum("ij,ij->j", whitened, whitened)
        return cross @ self._alpha, np.maximum(prior - explained, 0.0)

    def joint(self, Z: Array, period: int) -> tuple[Array, Array]:
        """The mean of the response at these inputs, and its covariance between them."""
        cross = self.cross(Z, period)
        whitened = cross @ self._whitener
        return cross @ self._alpha, self.prior(Z, Z, period) - whitened @ whitened.T

    def extended(self, Z: Array, y: Array, period: int) -> Process:
        """The posterior with more rows and the same parameters, in quadratic time."""
        old, new = self.rows, TrainingSet(Z, y, np.full(len(y), period), np.ones(len(y)))
        mean, covariance = self.joint(Z, period)
        noise = np.diag(self.kernel.noise(self.parameters, new))
        corner = np.linalg.inv(root(covariance + noise)).T
        edge = -self._whitener @ (self.cross(Z, period) @ self._whitener).T @ corner
        longer, surprise = copy(self), (y - mean) @ corner
        periods, noises = np.append(old.period, new.period), np.append(old.noise, new.noise)
        longer.rows = TrainingSet(np.vstack([old.Z, Z]), np.append(old.y, y), periods, noises)
        factors = self._T[:, :, longer.rows.period]
        longer._known = self.kernel.known(self.parameters, longer.rows.Z, factors)
        longer._whitener = np.block([[self._whitener, edge], [np.zeros(edge.T.shape), corner]])
        longer._alpha = np.append(self._alpha + edge @ surprise, corner @ surprise)
        return longer

    def derivatives(
        self, Z: Array, period: int, deviations: float, leading: int
    ) -> tuple[Array, Array, Array]:
        """The mean plus so many `deviations`, the gradient of that, and the mean's Hessian.

        The derivatives are by the `leading` coordinates.
        """
        kernel, p, alpha = self.kernel, self.parameters, self._alpha
        known = self._known._replace(factors=self._known.factors[:, period, None].copy())
        own, cross = self._T[:, period, period], self.cross(Z, period)
        whitened, diagonals = cross @ self._whitener, kernel.at_inputs(p, Z)
        variance = own @ diagonals - np.einsum("ij,ij->i", whitened, whitened)
        deviation = np.sqrt(np.maximum(variance, 1e-12))[:, None]
        weights = alpha - deviations / deviation * (whitened @ self._whitener.T)

        relevance, bowls = known.sizes[0, :leading], known.factors[3, 0] * known.bowls
        curving = 2 * relevance * kernel.curved[:leading]
        of_prior = (own[1] + 2 * own[2] * diagonals[1])[:, None] * relevance
        of_prior += own[3] * np.sqrt(diagonals[3])[:, None] * curving
        gradient = deviations / deviation * of_prior + (weights @ bowls)[:, None] * curving
        gradient *= Z[:, :leading]
        scaled = known.columns[:leading] * relevance[:, None]
        constant = 2 * scaled * (alpha * known.factors[2, 0]) @ scaled.T
        hessian = np.repeat([constant + np.diag(alpha @ bowls * curving)], len(Z), axis=0)
        add_derivatives(Z, weights, alpha, gradient, hessian, *known)
        return cross @ alpha + deviations * deviation[:, 0], gradient, hessian

    def log_likelihoods(self, present: Array, ties: Array, strengths: Array) -> Array:
        """How well the latest period's first rows would be foretold, if it were tied otherwise.

        `present` is a part of the drift's covariance between that period and each. Entry [i, j] is
        for `ties[i] * strengths[j]` in its place. The rows must be sorted by period.
        """
        rows, p = self.rows, self.parameters
        count = int(rows.period.searchsorted(self.latest))
        new, period = slice(count, count + TELLING_ROWS), rows.period[:count]
        Z, whitener = rows.Z[new], self._whitener[:count, :count]
        factors = np.repeat(p.variances[:, 1, None, None], count, axis=2)
        drifting = self.kernel.between(p, Z, 0, self.kernel.known(p, rows.Z[:count], factors))
        rest = (self.cross(Z, self.latest)[:, :count] - drifting * present[period]) @ whitener
        tied = (drifting * ties[:, None, period]).reshape(-1, count) @ whitener
        whitened = rest + tied.reshape(len(ties), 1, *rest.shape) * strengths[:, None, None]
        prior = self.prior(Z, Z, self.latest) + np.diag(self.kernel.noise(p, rows)[new])
        factor = np.linalg.cholesky(prior * (1 + 1e-9 * np.eye(len(Z))) - whitened @ whitened.mT)
        errors = rows.y[new] - whitened @ (rows.y[:count] @ whitener)
        deviates = np.linalg.solve(factor, errors[..., None])[..., 0]
        return -(deviates**2 / 2 + np.log(factor.diagonal(axis1=2, axis2=3))).sum(axis=2)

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
        cross = self.cross(Z, self.latest)
        weights = (cross - cross.mean(axis=0)) @ self._whitener @ self._whitener.T
        return np.sqrt((weights**2).mean(axis=0))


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
