"""The Gaussian process as a linear model, so that it can take any number of readings.

It has a feature for each of some inducing rows (the deterministic training conditional of
Quiñonero-Candela and Rasmussen 2005). If all rows induce, it is exact.
"""

import numpy as np
from scipy.linalg import blas, lapack

from driftopt.core.arrays import Array, Indices
from driftopt.models.gp.kernel import Kernel
from driftopt.models.gp.posterior import Prior


class Features(Prior):
    """From at most `most` of the rows: those that leave least unexplained, down to `tolerance`."""

    def __init__(
        self, kernel: Kernel, theta: Array, Z: Array, period: Indices, most: int, tolerance: float
    ) -> None:
        super().__init__(kernel, theta, Z, period)
        K = self.cross(Z, period)
        tolerance = max(tolerance, 1e-12 * K.diagonal().max())
        factor, order, rank, _ = lapack.dpstrf(K.T, tol=tolerance, lower=True, overwrite_a=True)
        self.count = count = max(min(rank, most), 1)
        chosen = order[:count] - 1
        self._known = kernel.known(self.parameters, Z[chosen], self._T[:, :, period[chosen]])
        self._root = lapack.dtrtri(np.tril(factor[:count, :count]), lower=True)[0]

    def __call__(self, Z: Array, period: Indices | int) -> Array:
        return blas.dtrmm(1.0, self._root, self.cross(Z, period).T, lower=True, overwrite_b=True).T

    def of(self, Z: Array, period: int, start: Array | None = None) -> tuple[Array, Array]:
        """The features of the response, or of its change from the one row `start`, and the
        variance that they leave out.
        """
        features = self(Z, period) if start is None else self(Z, period) - self(start, period)
        rest = self.variance(Z, period, start) - np.square(features).sum(axis=1)
        return features, np.maximum(rest, 0.0)
