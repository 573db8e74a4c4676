"""The best points of the surrogate, among those that are feasible with confidence."""

import numpy as np
from scipy.special import ndtri

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.dominance import ranks
from driftopt.core.fronts import choose_front, neighbours
from driftopt.core.points import Points, join
from driftopt.core.selection import thin
from driftopt.optimizers.newton import descend
from driftopt.tracking.bayes.surrogate import GPSurrogate
from driftopt.tracking.region import Region

CAUTION = 0.2  # deviations that are held against a point's objectives
MARGIN = 2e-5  # a penalty leaves a constraint broken by a little
NEARLY_BINDING = 0.1  # spreads of a constraint; the starts are not yet at the optimum
MAX_FREE = 50  # variables; with more, the model only chooses among the starts
KNOWN_STARTS, RANDOM_STARTS = 100, 64
BASINS = 6  # searched at once, with one objective
ITERATIONS = 10
AUGMENTATION = (
    0.02  # weight of the other objectives at a front's end, so that it is a real trade-off
)


class Search:
    """Points have cautious objectives in their own units, and constraints with their margins.

    They keep `clearance` deviations away from where evaluations fail, and within any `region`.
    """

    def __init__(
        self,
        surrogate: GPSurrogate,
        confidence: float,
        clearance: float,
        rng: np.random.Generator,
        region: Region | None = None,
    ) -> None:
        self.region = region
        self.surrogate, self.task, self.rng = surrogate, surrogate.task, rng
        self.confidence, m = confidence, surrogate.task.m
        self.deviations = np.full(len(surrogate.processes), ndtri(confidence))
        self.deviations[:m], self.deviations[surrogate.results :] = CAUTION, clearance
        # Caution must not shift a value to hit to one side, so there it adds to the distance.
        self._hits = [i for i, _ in self.task.goals]
        self.deviations[self._hits] = 0
        self.span = np.ones(m)
        self.widening = np.ones(self.task.constraints)  # of their margins
        self.real = self.task.gaps(np.zeros((1, self.task.n)))[0] == 0

    def best(self, starts: Array, size: int) -> Points:
        """Local optima, best first; or with several objectives a front of at most `size` rows."""
        found = self._starts(starts)
        if self.task.m == 1:
            return self._optima(found)
        return self._front(found, size)

    def compromise(self, starts: Array, span: Array, inflation: Array) -> Array:
        """Points with the least sum of their objectives' shares of the `span`, best first.

        Their margins are wider by the factors `inflation`.
        """
        m, U = self.task.m, self._starts(starts).X
        self.span, self.deviations[:m] = span, 0
        self.deviations[m:] *= inflation

        def order(points: Points) -> Indices:
            return np.lexsort(((points.F / span).sum(axis=1), points.violation))

        found = self.judged(U)
        U = U[_apart(U, order(found), 3, 0.05)]
        found = join(found, self._improved(U, np.ones((len(U), m)), None))
        return found.X[_apart(found.X, order(found), 3, 0.05)]

    def legal(self, U: Array) -> Array:
        """The rows on their levels and in the region, less any that cannot be brought there."""
        return self.region.nearest(U) if self.region else self.task.snap(U)

    def judged(self, U: Array) -> Points:
        surrogate, m = self.surrogate, self.task.m
        mean, deviation = surrogate.belief(U)
        values = mean + self.deviations * deviation
        F = surrogate.restore(values[:, :m])
        F[:, self._hits] += CAUTION * (deviation * surrogate.units)[:, self._hits]
        return Points.measured(U, F, (values - surrogate.zeros)[:, m:])

    def _starts(self, given: Array) -> Points:
        random = self.rng.random((RANDOM_STARTS, self.task.n))
        random = self.region.spread(random) if self.region else random
        known = self.surrogate.window.points
        starts = np.vstack([given, known.X[known.ok][-KNOWN_STARTS:].clip(0, 1), random])
        found = self.judged(self.legal(starts))
        self._share_risk(found)
        return found

    def _share_risk(self, found: Points) -> None:
        """Each constraint that binds at the best points takes a share of the allowed risk."""
        limited, binding = slice(self.task.m, self.surrogate.results), 1
        if self.task.constraints > 1:
            best = found[ranks(found) == 0]
            reach = 2 * self.surrogate.belief(best.X)[1][:, limited] + NEARLY_BINDING
            binding = int((best.G[:, : self.task.constraints] + reach > 0).sum(axis=1).max())
        self.deviations[limited] = ndtri(self.confidence ** (1 / max(binding, 1))) * self.widening

    def _optima(self, found: Points) -> Points:
        starts = found.X[_apart(found.X, self._soft_order(found), BASINS, 0.2)]
        self.span = self.surrogate.units[:1]
        found = join(found, self._improved(starts, np.ones((len(starts), 1)), None))
        for _ in range(0 if self.real.all() else 2):
            best = found.X[np.lexsort((found.F[:, 0], found.violation))[:1]]
            starts = np.unique(self.other_levels(np.repeat(best, 4 * BASINS, axis=0)), axis=0)
            found = join(found, self._improved(starts, np.ones((len(starts), 1)), None, False))
        return found[_apart(found.X, np.lexsort((found.F[:, 0], found.violation)), BASINS, 0.1)]

    def _soft_order(self, found: Points) -> Indices:
        """A start that is nearly feasible is as good as a feasible one."""
        return np.argsort(self.surrogate.scales[0].convert(found.F[:, 0]) + found.violation)

    def _front(self, found: Points, size: int) -> Points:
        """Each stage fills the gaps of the last front and moves the new points down to it."""
        m, count = self.task.m, min(size, 8 * self.task.m)
        starts = thin(found, count)
        for stage in range(2 if size <= count else 4):
            front = found[choose_front(found, 4 * size)[0]]
            spanned = front if len(front) > m and stage else thin(found, count)
            self.span = np.ptp(spanned.F, axis=0) + 1e-3 * self.surrogate.units[:m]
            if stage:
                count = min(size, 2 * count) if stage < 2 else size
                starts = self.judged(self.other_levels(self._between(front, count), 0.3))
            ends = front.X[(front.F / self.span @ (np.eye(m) + AUGMENTATION)).argmin(axis=0)]
            weights = np.vstack(
                [np.ones((len(starts), m)) / m, np.eye(m) + AUGMENTATION * 0.2**stage]
            )
            caps = np.vstack([starts.F / self.span, np.full((m, m), np.inf)])
            found = join(
                front, self._improved(np.vstack([starts.X, ends]), weights, caps, not stage)
            )
        found = found[np.unique(found.X, axis=0, return_index=True)[1]]
        return found[choose_front(found, size)[0]]

    def _between(self, front: Points, count: int) -> Array:
        """Points in the gaps of a front, or evenly along it if it is a curve."""
        scaled = front.F / self.span
        if len(front) < 3:
            return self.rng.normal(np.resize(front.X, (count, self.task.n)), 0.1).clip(0, 1)
        if self.task.m == 2:
            order = scaled[:, 0].argsort()
            steps = np.abs(np.diff(scaled[order], axis=0))
            # A gap loses hypervolume by the product of its sides.
            along = np.append(0, (np.sqrt(steps.prod(axis=1)) + 0.05 * steps.sum(axis=1)).cumsum())
            wanted = (np.arange(count) + 0.5) / count * along[-1]
            share, before = np.modf(np.interp(wanted, along, range(len(order)))[:, None])
            a, b = order.take(before[:, 0].astype(int) + [[0], [1]], mode="clip")
        else:
            near, gaps = neighbours(scaled, min(3 * self.task.m, len(front) - 1))
            chances = gaps.ravel() ** 2 + 1e-30
            pairs = self.rng.choice(gaps.size, count, p=chances / chances.sum())
            a, b = pairs // gaps.shape[1], near.ravel()[pairs]
            share = self.rng.uniform(-0.2, 0.6, (count, 1))
        X = front.X[a] + share * (front.X[b] - front.X[a])
        nearer = np.where(share < 0.5, front.X[a], front.X[b])
        return self.task.snap(np.where(self.task.unordered, nearer, X).clip(0, 1))

    def other_levels(self, U: Array, share: float = 1.0) -> Array:
        """In a `share` of the rows, one integer takes a step or one choice another level."""
        if self.real.all():
            return U
        U, gaps = U.copy(), self.task.gaps(U)
        rows = np.flatnonzero(self.rng.random(len(U)) < share)
        columns = self.rng.choice(np.flatnonzero(~self.real), len(rows))
        stepped = U[rows, columns] + self.rng.choice([-1, 1], len(rows)) * gaps[rows, columns]
        unordered = np.array(self.task.unordered)[columns]
        U[rows, columns] = np.where(unordered, self.rng.random(len(rows)), stepped.clip(0, 1))
        return self.task.snap(U)

    def _improved(
        self, U: Array, weights: Array, caps: Array | None, relaxed: bool = True
    ) -> Points:
        """Rows moved downhill; `caps` bound their objectives. If `relaxed`, integers move too."""
        m, outputs = self.task.m, len(self.deviations)
        all_weights, all_caps = np.zeros((2, len(U), outputs))
        all_weights[:, :m], all_caps[:, :m] = weights, np.inf if caps is None else caps
        all_caps[:, m:] = -MARGIN
        penalties = np.where(np.arange(outputs) < m, 1e3, 1e6)
        ordered = ~np.array(self.task.unordered)
        passes = [ordered, self.real] if relaxed and (ordered != self.real).any() else [self.real]
        for free in passes:
            if 0 < free.sum() <= MAX_FREE:
                U = self._descend(U, all_weights, all_caps, penalties, free)
                U = self.task.snap(U)
        return self.judged(self.region.nearest(U) if self.region else U)

    def _descend(
        self, U: Array, weights: Array, caps: Array, penalties: Array, free: Mask
    ) -> Array:
        """A region's box takes the place of the cube, and each end of a rule is one more output."""
        if not (region := self.region):
            return descend(self._expand, U, weights, caps, penalties, free, ITERATIONS)
        low, high = region.corners
        width, U = high - low, U.clip(low, high)

        def expand(V: Array) -> tuple[Array, Array, Array]:
            values, gradients, hessians = self._expand(low + V * width)
            excess, slopes = region.excess(low + V * width)
            gradients = np.hstack([gradients, slopes])
            hessians = np.hstack([hessians, np.zeros((*excess.shape, *hessians.shape[2:]))])
            return np.hstack([values, excess]), gradients * width, hessians * np.outer(width, width)

        if not (free := free & (width > 0)).any():
            return U
        zeros = 0 * region.excess(U)[0]
        weights, caps = np.hstack([weights, zeros]), np.hstack([caps, zeros])
        penalties = np.append(penalties, zeros[0] + penalties.max())
        V = (U - low) / np.where(width > 0, width, 1)
        return low + width * descend(expand, V, weights, caps, penalties, free, ITERATIONS)

    def _expand(self, U: Array) -> tuple[Array, Array, Array]:
        """The outputs as `descend` takes them: objectives in their spans, constraints less 0."""
        surrogate, inputs, n = self.surrogate, self.surrogate.inputs, self.task.n
        Z, ordered = inputs(U), inputs.ordered
        values = np.empty((len(U), len(self.deviations)))
        gradients, hessians = np.zeros((*values.shape, n)), np.zeros((*values.shape, n, n))
        for i, process in enumerate(surrogate.processes):
            aim = 1.02 * self.deviations[i]  # a little beyond the margin that is required
            value, gradient, hessian = process.derivatives(Z, surrogate.period, aim, len(ordered))
            gradient, hessian = gradient * inputs.unit, hessian * inputs.unit**2
            if i < self.task.m:
                scale, span = surrogate.scales[i], self.span[i]
                first, second = np.array(scale.slopes(value))[:, :, None, None] / span
                hessian = first * hessian + second * gradient[:, None] * gradient[:, :, None]
                value, gradient = scale.restore(value) / span, first[:, 0] * gradient
            else:
                value = value - surrogate.zeros[i]
            values[:, i], gradients[:, i, ordered] = value, gradient
            hessians[:, i, ordered[:, None], ordered] = hessian
        return values, gradients, hessians


def _apart(U: Array, order: Indices, count: int, gap: float) -> Indices:
    """The first rows in `order` that differ from those before by `gap` in some variable."""
    kept: list[int] = []
    while len(order) and len(kept) < count:
        kept.append(order[0])
        order = order[np.abs(U[order] - U[order[0]]).max(axis=1) >= gap]
    return np.array(kept)
