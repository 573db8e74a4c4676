"""Choosing the trials that best settle which of some points is better."""

import numpy as np

from driftopt.core.arrays import Array, Indices


class Questions:
    """What is unknown about one output, on a set of candidates.

    Each question is the difference between two candidates' values, or with no `rivals` a value
    itself. Its deviation, times its weight, is what not knowing the answer costs.
    """

    def __init__(
        self,
        covariance: Array,
        noise: float,
        weights: Array,
        subjects: Indices,
        rivals: Indices | None = None,
    ) -> None:
        self._covariance, self._weights = covariance, weights
        noise = max(noise, 1e-6 * covariance.diagonal().max())  # or rounding would pass for news
        self._reading = np.maximum(covariance.diagonal(), 0) + noise  # a measurement's variance
        self._link, rows = covariance[subjects], np.arange(len(subjects))
        if rivals is not None:
            self._link -= covariance[rivals]
        self._variance = self._link[rows, subjects]
        if rivals is not None:
            self._variance -= self._link[rows, rivals]
        self._noise, self._taken = noise, np.zeros((0, len(covariance)))

    def cost(self) -> float:
        return float(self._weights @ np.sqrt(np.maximum(self._variance, 0)))

    def gains(self) -> Array:
        """By how much measuring each candidate would lower the cost."""
        left = self._variance[:, None] - self._link**2 / self._reading
        return self.cost() - self._weights @ np.sqrt(np.maximum(left, 0))

    def assume(self, trial: int) -> None:
        """Count a candidate as measured. What that teaches does not depend on the result."""
        deviation = np.sqrt(self._reading[trial])
        row = (self._covariance[trial] - self._taken[:, trial] @ self._taken) / deviation
        row = row.clip(-np.sqrt(self._reading), np.sqrt(self._reading))
        learnt = self._link[:, trial] / deviation
        self._taken = np.vstack([self._taken, row])
        learnt = np.sign(learnt) * np.minimum(np.abs(learnt), np.abs(self._variance) ** 0.5)
        self._link -= learnt[:, None] * row
        self._variance -= learnt**2
        self._reading = np.maximum(self._reading - row**2, self._noise)
