"""Choosing trials: those that best settle which point is better, or that are worth their cost."""

from collections.abc import Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask

OUTCOMES = 16  # of a trial, over which its savings are averaged


class Contrasts:
    """What is unknown about one output, on a set of candidates.

    Each contrast is the difference between two candidates' values, or with no `rivals` a value
    itself. Its deviation, times its weight, is what not knowing it costs.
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


class Belief(NamedTuple):
    """One output on a set of points, as `Process.joint` gives it, and a measurement's variance."""

    mean: Array
    covariance: Array
    noise: float


def savings(cost: Belief, limits: Sequence[Belief], deviations: float, price: float) -> Array:
    """By how much measuring each point is expected to lower the cost of the best one.

    This is the knowledge gradient. A point must keep so many `deviations` below 0 in each of the
    `limits`, or pay the `price` for each unit that it lacks. So a trial also saves by narrowing
    a margin. It is worth its cost if the savings of the rows that follow exceed what it loses.
    """
    now, then = cost.mean.copy(), cost.mean + _news(cost) * _outcomes(0)
    for i, limit in enumerate(limits, 1):
        news, variance = _news(limit), np.maximum(limit.covariance.diagonal(), 0)
        margins = deviations * np.sqrt(np.maximum(variance - news**2, 0))
        now += price * np.maximum(limit.mean + deviations * np.sqrt(variance), 0)
        then += price * np.maximum(limit.mean + margins + news * _outcomes(i), 0)
    return np.maximum(now.min() - then.min(axis=2).mean(axis=0), 0)


def _news(belief: Belief) -> Array:
    """How far a reading of each point (a row) that is one deviation high moves each mean."""
    variance = np.maximum(belief.covariance.diagonal(), 0)
    reading = variance + max(belief.noise, 1e-6 * variance.max(), 1e-300)
    return belief.covariance / np.sqrt(reading)[:, None]


@cache
def _outcomes(output: int) -> Array:
    """Evenly likely readings, in deviations, in an order that is unrelated to other outputs'."""
    sizes = np.array(
        [NormalDist().inv_cdf(0.5 + (i + 0.5) / OUTCOMES) for i in range(OUTCOMES // 2)]
    )
    rng = np.random.default_rng(output)
    half = rng.permutation(sizes / np.sqrt(np.mean(sizes**2))) * rng.choice([-1, 1], len(sizes))
    return np.append(half, -half)[:, None, None]


def challengers(costs: Array, record: Array, allowed: Mask, used: Mask, count: int) -> list[int]:
    """Points that together are expected to beat the `record` by most; those `used` come last.

    `costs` has a row for each equally likely world and a column for each point; `record` has the
    least cost known in each world. This is the greedy form of the batch's expected improvement.
    Where nothing promises any, the next point is the one that comes nearest.
    """
    picks, uses = [], np.where(allowed, used, np.inf)
    for _ in range(count):
        margins = record[:, None] - costs
        gains = np.maximum(margins, 0).mean(axis=0) + 1e-6 * margins.max(axis=0)
        picks.append(pick := _best_of_least_used(gains, uses))
        record = np.minimum(record, costs[:, pick])
    return picks


def most_informative(
    contrasts: Sequence[Contrasts], taken: Sequence[int], allowed: Mask, count: int
) -> list[int]:
    """The points that best settle the contrasts, after those `taken`."""
    picks = list(taken)
    uses = np.where(allowed, np.bincount(picks, minlength=len(allowed)), np.inf)
    for i in range(len(taken) + count):
        if i >= len(taken):
            gains = sum((each.gains() for each in contrasts), np.zeros(len(allowed)))
            picks.append(_best_of_least_used(gains, uses))
        for each in contrasts:
            each.assume(picks[i])
    return picks[len(taken) :]


def _best_of_least_used(gains: Array, uses: Array) -> int:
    """It counts as used once more."""
    pick = int(np.where(uses == uses.min(), gains, -np.inf).argmax())
    uses[pick] += 1
    return pick
