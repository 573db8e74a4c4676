"""Bayesian linear regression under a disturbance that is correlated in time."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, cho_solve, lapack

from driftopt.core.arrays import Array, Indices
from driftopt.models.disturbance import PRIOR_SHARE, Disturbance, Filtered

PRIOR_DEVIATION = 3.0  # of the logarithm of each part of the disturbance


class Weights:
    """Given the filtered rows of [y, features], less those `omitted`. Their prior is standard."""

    def __init__(self, found: Filtered, products: Array, omitted: Indices) -> None:
        ridge = 1 + 1e-13 * products.diagonal()[1:]  # exact readings leave only rounding
        products = products - found.errors[omitted].T @ found.errors[omitted]
        self._factor = np.linalg.cholesky(products[1:, 1:] + np.diag(ridge))
        self.mean = cho_solve((self._factor, True), products[1:, 0], check_finite=False)
        self.errors = np.delete(found.errors @ np.append(1.0, -self.mean), omitted)
        self.misfit = float(self.errors @ self.errors + self.mean @ self.mean)
        size = np.log(np.delete(found.variances, omitted)).sum() / 2
        self.evidence = float(-self.misfit / 2 - size - np.log(self._factor.diagonal()).sum())
        """The log marginal likelihood, less a constant for each row."""

    @cached_property
    def _root(self) -> Array:
        return lapack.dtrtri(self._factor, lower=True)[0]

    @cached_property
    def freedom(self) -> float:
        """How many of the weights the rows determine, in effect."""
        return float(len(self.mean) - np.square(self._root).sum())

    def spread(self, features: Array) -> Array:
        """Rows whose inner products are the covariances of `features` times the weights."""
        if not len(self.mean):
            return features
        return blas.dtrmm(1.0, self._root, features.T, lower=True).T

    def variance(self, features: Array) -> Array:
        return np.square(self.spread(features)).sum(axis=1)

    def draw(self, rng: np.random.Generator) -> Array:
        return self.mean + rng.standard_normal(len(self.mean)) @ self._root


class Regression(Weights):
    """`y` is `features` times the weights, plus the disturbance."""

    def __init__(self, disturbance: Disturbance, features: Array, y: Array) -> None:
        self.disturbance, self.features, self.y = disturbance, features, y
        self.filtered = found = disturbance.filter(np.column_stack([y, features]))
        self._products = found.errors.T @ found.errors
        super().__init__(found, self._products, np.zeros(0, np.intp))

    def without(self, rows: Indices) -> Weights:
        return Weights(self.filtered, self._products, rows)

    def with_extra(self, extra: Array) -> Regression:
        """With so much more white noise in each reading."""
        return Regression(replace(self.disturbance, extra=extra), self.features, self.y)

    @cached_property
    def _smoothed(self) -> tuple[Array, Array, Array]:
        """As `Disturbance.smooth`. The weights' variance counts like more residuals."""
        columns = np.column_stack([self.errors, self.spread(self.filtered.errors[:, 1:])])
        columns, precisions, slopes = self.disturbance.smooth(self.filtered, columns)
        precisions -= np.einsum("ij,ij->i", columns[:, 1:], columns[:, 1:])
        return columns[:, 0], np.maximum(precisions, 1e-300), slopes

    def mean_gradient(self) -> Array:
        """The evidence's derivative by each reading's mean."""
        return self._smoothed[0]

    def left_out(self) -> tuple[Array, Array]:
        """Each reading's error when predicted from the others, and its variance without `extra`."""
        solved, precisions, _ = self._smoothed
        least = self.disturbance.white * self.disturbance.ordinary
        return solved / precisions, np.maximum(1 / precisions - self.disturbance.extra, least)

    def gradient(self) -> Array:
        """Of the evidence, by what `Disturbance.sized` takes."""
        solved, precisions, slopes = self._smoothed
        return np.append(slopes, np.sum((solved**2 - precisions) * self.disturbance.ordinary) / 2)

    def tuned(self, evaluations: int) -> Regression:
        """With the most probable sizes of the disturbance's parts."""
        from scipy.optimize import minimize

        first = self.disturbance
        total = float(np.mean(self.errors**2)) * (first.white + first.variances.sum()) + 1e-8
        expected = np.log(np.append(np.full(len(first.variances), PRIOR_SHARE), 0.5) * total)
        best: list[tuple[float, Regression]] = []

        def loss(logs: Array) -> tuple[float, Array]:
            fit = Regression(first.sized(np.exp(logs)), self.features, self.y)
            deviates = (logs - expected) / PRIOR_DEVIATION
            value = deviates @ deviates / 2 - fit.evidence
            best[:] = [min([*best, (value, fit)], key=lambda each: each[0])]
            gradient = deviates / PRIOR_DEVIATION - fit.gradient() * np.exp(logs)
            return value / len(self.y), gradient / len(self.y)

        bounds = np.column_stack([np.maximum(expected - 12, np.log(1e-9)), expected + 12])
        start = np.clip(np.log(np.append(first.variances, first.white)), bounds[:, 0], bounds[:, 1])
        options = {"maxfun": evaluations, "ftol": 0.02 / len(self.y), "gtol": 0}
        minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return best[0][1]
