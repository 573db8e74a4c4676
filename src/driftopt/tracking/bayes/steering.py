"""The next operating point of a plant, where every row counts and must meet the limits.

Of the safe rows within a step it takes the one whose own cost, less what its reading should save
in later rows, is least. Where nothing is in doubt, that is the row before.
"""

import numpy as np
from scipy.special import log_ndtr, ndtri

from driftopt.core.arrays import Array, Mask
from driftopt.optimizers.trials import Belief, savings
from driftopt.tracking.bayes.context_forecast import forecast_context
from driftopt.tracking.bayes.search import Search
from driftopt.tracking.bayes.surrogate import GPSurrogate
from driftopt.tracking.situation import Situation

CANDIDATES, TARGETS = 100, 50  # of the latter, further away, a trial may teach too
TRUST_RADIUS = 0.15  # of a range; the model is not trusted further from the rows that it knows
TARGET_RADIUS = 0.3  # of a range, to the targets
HORIZON = 6  # rows that gain from what a trial teaches
LATER_MARGIN = 0.3  # the share of a target's margin that is left once the plant is there
# A search ends where the model errs in its favour, and many readings do not average that away.
STD_INFLATION, NOISE_SHARE = 1.5, 0.5  # so margins count so much of its deviation, and of the noise
# These count in spreads of the cost.
PRICE = 3.0  # of passing a limit by its own spread
STILL, CHECK = 1e-3, 0.03  # the worth of not moving, and of a repeat that checks for a change
RETREAT_COST_WEIGHT = 0.2  # the weight of the cost while no row is safe


class Steering:
    """Outputs after the objectives are *limits*: the constraints, then failure."""

    def __init__(
        self, surrogate: GPSurrogate, situation: Situation, rng: np.random.Generator
    ) -> None:
        assert situation.reach
        self.surrogate, self.situation, self.rng = surrogate, situation, rng
        self.task, self.here, self.reach = surrogate.task, situation.here, situation.reach

    def admits(self, U: Array) -> Mask:
        """Which rows are within reach, and meet all limits with enough probability."""
        distinct, rows = np.unique(U, axis=0, return_inverse=True)
        chances = self._log_chances(distinct).sum(axis=1)
        safe = (chances >= np.log(self.task.confidence)) & self._is_near_data(distinct)
        return (safe & self.reach.allows(distinct))[rows]

    def limit_at_risk(self) -> int | None:
        """The limit that is most at risk, if the row before would now probably break one."""
        chances = self._log_chances(self.here)[0]
        return int(chances.argmin()) if chances.sum() < np.log(0.5) else None

    def next_row(self, span: Array, repeat: Array) -> Array:
        """Objectives count by their shares of the `span`. A `repeat` is made if it costs little."""
        confidence, m = self.task.confidence, self.task.m
        search = Search(self.surrogate, confidence, ndtri(confidence), self.rng, self.reach)
        deviation = self.surrogate.belief(self.here)[1][0] + 1e-12
        inflation = np.minimum(self._widened(deviation) / deviation, 2 * STD_INFLATION)[m:]
        U = self._candidates(search.compromise(self.here, span, inflation), repeat)
        if not (safe := self.admits(U)).any():
            return self._least_unsafe(U)
        U = U[safe]
        loss = self._net_costs(U, span, ndtri(confidence) * STD_INFLATION)
        chance, contexts = forecast_context(self.situation)
        if chance:
            loss += chance * np.mean([self._cost_after(U, span, each) for each in contexts], axis=0)
        for rows, worth in ((self.here, STILL), (repeat, CHECK)):
            loss -= worth * (_gaps(U, rows) < 1e-9)
        return U[[loss.argmin()]]

    def _least_unsafe(self, U: Array) -> Array:
        """The row that falls least short of the margins. By its chance, a wild guess would win."""
        m, (mean, deviation) = self.task.m, self.surrogate.belief(U)
        bounds = mean + ndtri(self.task.confidence) * self._widened(deviation)
        lack = np.maximum(bounds - self.surrogate.zeros, 0)[:, m:].sum(axis=1)
        order = np.lexsort(
            (lack + RETREAT_COST_WEIGHT * mean[:, :m].mean(axis=1), ~self._is_near_data(U))
        )
        return U[order[:1]]

    def _net_costs(self, U: Array, span: Array, deviations: float) -> Array:
        surrogate, m = self.surrogate, self.task.m
        # Rows that are out count only from here on: they teach, but cannot yet vouch for safety.
        if len(pending := self.situation.pending):
            surrogate.assume(pending)
        Z = surrogate.inputs(np.vstack([U, self._targets()]))
        beliefs = [Belief(*p.joint(Z, surrogate.period), p.noise) for p in surrogate.processes]
        parts = []
        for i, (mean, covariance, noise) in enumerate(beliefs[:m]):
            scale = surrogate.scales[i]
            slopes = scale.slopes(mean)[0] / span[i]
            covariance, noise = covariance * np.outer(slopes, slopes), noise * slopes.min() ** 2
            parts.append((scale.restore(mean) / span[i], covariance, noise))
        cost = Belief._make(np.sum(each, axis=0) for each in zip(*parts, strict=True))
        limits = [
            each._replace(mean=each.mean - zero)
            for each, zero in zip(beliefs[m:], surrogate.zeros[m:], strict=True)
        ]
        saved = savings(cost, limits, LATER_MARGIN * deviations, PRICE)
        return (cost.mean - HORIZON * saved)[: len(U)]

    def _cost_after(self, U: Array, span: Array, context: Array) -> Array:
        """The cost of the row after each of these, should the context move meanwhile."""
        surrogate, m = self.surrogate, self.task.m

        def cost(U: Array) -> Array:
            Z = surrogate.inputs(U, context)
            means = np.column_stack([p.mean(Z, surrogate.period) for p in surrogate.processes])
            excess = np.maximum(means - surrogate.zeros, 0)[:, m:].sum(axis=1)
            return (surrogate.restore(means[:, :m]) / span).sum(axis=1) + PRICE * excess

        known = np.vstack([U, surrogate.window.points.X])
        step = np.abs(self.reach.corners - self.here).max(axis=0)
        return cost(known[cost(known).argmin()].clip(U - step, U + step))

    def _candidates(self, best: Array, repeat: Array) -> Array:
        """Staying, the `best` points, the way there, and others at all distances from them."""
        rng, reach = self.rng, self.reach
        width = np.minimum(np.ptp(reach.corners, axis=0), 2 * TRUST_RADIUS) / self.task.n**0.5
        moves = self._moves(CANDIDATES) * width * np.geomspace(0.03, 1, CANDIDATES)[:, None]
        redrawn = rng.random(moves.shape) < 0.3 / self.task.n  # which also tries other levels
        others = np.where(redrawn, reach.spread(rng.random(moves.shape)), best[0] + moves)
        way = best[0] - self.here
        shares = np.array(
            [0.2, 0.4, 0.6, 0.8, 0.99 * TRUST_RADIUS / max(np.abs(way).max(), TRUST_RADIUS)]
        )
        U = np.vstack([self.here, repeat, best, self.here + shares[:, None] * way, others])
        return np.unique(reach.nearest(U), axis=0)

    def _targets(self) -> Array:
        moves, allowed = self._moves(TARGETS), self.situation.allowed()
        moves /= np.abs(moves).max(axis=1, keepdims=True) + 1e-12
        moves *= TARGET_RADIUS * self.rng.random((TARGETS, 1))
        assert allowed
        return allowed.nearest((self.here + moves).clip(0, 1))

    def _moves(self, count: int) -> Array:
        """Normal moves, of a few variables or of all."""
        moves, n = self.rng.standard_normal((count, self.task.n)), self.task.n
        return moves * (self.rng.random(moves.shape) < self.rng.choice([2.5 / n, 1], (count, 1)))

    def _is_near_data(self, U: Array) -> Mask:
        known = np.vstack([self.surrogate.window.points.X, self.here])
        widest = self.task.gaps(np.zeros((1, self.task.n)))[0]
        # Another level of a choice, or the next of a coarse integer, is as near as one can go.
        fine = ~np.array(self.task.unordered) & (widest < TRUST_RADIUS)
        return _gaps(U[:, fine], known[:, fine]) <= TRUST_RADIUS

    def _log_chances(self, U: Array) -> Array:
        mean, deviation = self.surrogate.belief(U)
        return log_ndtr((self.surrogate.zeros - mean) / self._widened(deviation))[:, self.task.m :]

    def _widened(self, deviation: Array) -> Array:
        return np.sqrt((STD_INFLATION * deviation) ** 2 + NOISE_SHARE**2 * self.surrogate.noises)


def _gaps(U: Array, others: Array) -> Array:
    """From each row to the nearest of the others, in the variable that differs most."""
    return np.abs(U[:, None] - others).max(axis=2, initial=0).min(axis=1, initial=np.inf)
