"""A Gaussian process over inputs and periods: its predictions, given the parameters."""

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
