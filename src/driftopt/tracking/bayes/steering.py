"""The next operating point of a plant, where every row counts and must meet the limits."""

import numpy as np
from scipy.special import log_ndtr, ndtri

from driftopt.core.arrays import Array, Mask
from driftopt.optimizers.trials import Belief, savings
from driftopt.tracking.bayes.search import Search
from driftopt.tracking.bayes.surrogate import Surrogate
from driftopt.tracking.region import Region

CANDIDATES = 100
STRIDE = 0.15  # of a range; the model is not trusted further from the rows that it knows
HORIZON = 10  # rows that gain from what a trial teaches
PRICE = 3  # of a missing margin, where the cost and the constraint vary by 1
STILL = 1e-3  # a gain, in spreads of the cost, for which the plant is not moved
DOUBT = 1.3  # widens the limits' deviations, as a search ends where they err in its favour


class Steering:
    """`here` is the row before, and `reach` what may follow it."""

    def __init__(
        self, surrogate: Surrogate, here: Array, reach: Region, rng: np.random.Generator
    ) -> None:
        self.surrogate, self.here, self.reach, self.rng = surrogate, here, reach, rng
        self.task = surrogate.task
        self.least = np.log(self.task.confidence)

    def admits(self, U: Array) -> Mask:
        """Which rows are within reach, and meet the limits with enough probability."""
        distinct, rows = np.unique(U, axis=0, return_inverse=True)
        return (self.reach.allows(distinct) & (self._log_chances(distinct) >= self.least))[rows]

    def danger(self) -> int | None:
        """The output that is probably beyond its limit here, if any; the first limit is 0."""
        chances = self._log_chances_of_each(self.here)[0]
        return int(chances.argmin()) if chances.sum() < np.log(0.5) else None

    def next_row(self, span: Array, pending: Array) -> Array:
        """Several objectives count by their shares of the `span`."""
        surrogate, m = self.surrogate, self.task.m
        search = Search(
            surrogate, self.task.confidence, ndtri(self.task.confidence), self.rng, self.reach
        )
        best = search.compromise(self.here, span, DOUBT)
        U = self._candidates(best)
        chances = self._log_chances(U)
        if chances.max() < self.least:
            return self._safest(U, chances)
        safe, deviations = chances >= self.least, search.deviations[m:].max(initial=0)
        if len(pending):  # what they will show is not known yet, so it must not count for safety
            surrogate.assume(pending)
        Z = surrogate.inputs(U)
        beliefs = [Belief(*p.joint(Z, surrogate.period), p.noise) for p in surrogate.processes]
        cost = self._cost(beliefs[:m], span)
        limits = [
            each._replace(mean=each.mean - zero)
            for each, zero in zip(beliefs[m:], surrogate.zeros[m:], strict=True)
        ]
        loss = cost.mean - HORIZON * savings(cost, limits, deviations, PRICE)
        loss[0] -= STILL
        return U[[np.where(safe, loss, np.inf).argmin()]]

    def _cost(self, objectives: list[Belief], span: Array) -> Belief:
        parts = []
        for (mean, covariance, noise), scale, size in zip(
            objectives, self.surrogate.scales, span, strict=False
        ):
            slopes = scale.slopes(mean)[0] / size
            parts.append(
                (
                    scale.restore(mean) / size,
                    covariance * np.outer(slopes, slopes),
                    noise * slopes.min() ** 2,
                )
            )
        return Belief(*(np.sum(each, axis=0) for each in zip(*parts, strict=True)))

    def _candidates(self, best: Array) -> Array:
        """Staying first, then the `best` points, and others at all distances from them."""
        rng, reach, n = self.rng, self.reach, self.task.n
        low, high = reach.corners
        width = np.minimum(high - low, 2 * STRIDE)
        moves = rng.standard_normal((CANDIDATES, n))
        moves *= rng.random(moves.shape) < rng.choice([2.5 / n, 1], (CANDIDATES, 1))  # few or all
        moves *= width * np.geomspace(0.03, 1, CANDIDATES)[:, None] / n**0.5
        others = np.where(
            rng.random(moves.shape) < 0.3 / n,
            reach.spread(rng.random(moves.shape)),
            best[0] + moves,
        )
        between = self.here + np.linspace(0.2, 0.8, 4)[:, None] * (best[0] - self.here)
        U = reach.nearest(np.vstack([self.here, best, between, others]))
        return U[np.sort(np.unique(U, axis=0, return_index=True)[1])]

    def _safest(self, U: Array, chances: Array) -> Array:
        """No row is sure, so the one with the best chance leads back soonest."""
        for _ in range(2):
            U = self._candidates(U[[chances.argmax()]])
            chances = self._log_chances(U)
        return U[[chances.argmax()]]

    def _log_chances(self, U: Array) -> Array:
        known = np.vstack([self.surrogate.window.points.X, self.here])
        real = np.array(self.task.levels) == 0
        gaps = np.abs(U[:, None, real] - known[:, real]).max(axis=2, initial=0).min(axis=1)
        return self._log_chances_of_each(U).sum(axis=1) - 1e3 * np.maximum(gaps - STRIDE, 0)

    def _log_chances_of_each(self, U: Array) -> Array:
        mean, deviation = self.surrogate.belief(U)
        return log_ndtr((self.surrogate.zeros - mean) / (DOUBT * deviation + 1e-12))[
            :, self.task.m :
        ]
