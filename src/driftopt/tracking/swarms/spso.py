"""SPSO-AP-AD (Yazdani et al. 2023), as the EDOLAB platform runs it.

A species follows its head's newest best point, so an iteration is two batches: all heads, then all
others. EDOLAB takes the first exclusion radius from the true number of peaks; this does not.
"""

import math

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.parts import option
from driftopt.core.points import Steps, join
from driftopt.tracking.swarms import loops
from driftopt.tracking.swarms.base import SIZE, Swarms, ranked

SLEEP_FROM = 0.7  # d_max, as a share of the estimated shift
SLEEP_DOWN_TO = 0.002  # d_min, over the root of the number of variables
SLEEP_DECAY = 0.1  # of β, whenever all trackers sleep
SETTLED = 0.6  # the largest spread of a settled population, as a share of the exclusion radius


class SPSOAPAD(Swarms):
    """Species of five, whose number adapts, and which sleep once they have closed in on a peak."""

    species: int = option(10, 1, 1000)  # at first
    max_species: int = option(30, 2, 1000)

    def reset(self) -> None:
        super().reset()
        self.exclusion = self.radius(self.species)  # ρ
        self.sleep, self.decay = SLEEP_FROM * self.estimate, 1.0  # d and β
        self.trackers = 0  # in the last iteration
        # For each particle: where it was a head at a change, and how far that peak then moved.
        self.recorded, self.jumps = np.zeros((0, self.task.n)), np.zeros(0)

    def scatter(self) -> None:
        self._retain(np.arange(0))
        self._add(self.species * SIZE)

    def measure(self) -> Steps[None]:
        self.keep(np.arange(len(self.x)), (yield self.x.copy()), always=True)

    def step(self) -> Steps[None]:
        yield from self.detect()
        members, spreads, excluded = self._species()
        tracking = spreads < self.estimate
        exempt = tracking.argmax()  # the best tracker, if there is one
        awake = ~(excluded | tracking & (spreads <= self._sleep_below(spreads, excluded)))
        awake[exempt] = not excluded[exempt]

        left = (~excluded).nonzero()[0]
        self.exclusion = self.radius(len(left))
        settled = max(spreads[left].tolist()) <= SETTLED * self.exclusion
        if settled and len(left) >= self.max_species:
            worst, awake[left[-1]] = members[left[-1]], True
            self.recorded[worst], self.jumps[worst] = np.nan, np.nan
            yield from self.redraw(worst)

        moving = members[awake]
        heads, others = moving[:, 0].copy(), moving[:, 1:].flatten()
        self.keep(heads, (yield self.fly(heads, heads)))
        self.keep(others, (yield self.fly(others, heads.repeat(SIZE - 1))))

        if len(left) < len(members):
            self._retain(members[left])
        if settled and len(left) < self.max_species:
            rows = self._add(SIZE)
            self.keep(rows, (yield self.x[rows]), always=True)

    def adapt(self) -> None:
        members, _, excluded = self._species()  # those of the iteration that the change cut short
        self._retain(members[~excluded])
        members, spreads, _ = self._species()
        trackers = members[(spreads < self.estimate) & self.best.ok[members[:, 0]]]
        heads, others = trackers[:, 0], trackers[:, 1:].ravel()
        self._estimate_shift(trackers)
        self.x[heads] = self.recorded[heads] = self.best.X[heads]
        directions = self.rng.standard_normal((len(others), self.task.n))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        free = self.x[heads.repeat(SIZE - 1)] + self.estimate * directions
        self.x[others] = free.clip(0, 1)
        self.v[others] *= self.x[others] == free
        self.sleep, self.decay = SLEEP_FROM * self.estimate, 1.0

    def _species(self) -> tuple[Indices, Array, Mask]:
        return loops.species(self.best.X, ranked(self.best), SIZE, self.exclusion)

    def _sleep_below(self, spreads: Array, excluded: Mask) -> float:
        """This iteration's d. Once all trackers are that tight, the next one's is smaller."""
        trackers = [each for each in spreads[~excluded].tolist() if each < self.estimate]
        most, least = SLEEP_FROM * self.estimate, SLEEP_DOWN_TO * math.sqrt(self.task.n)
        self.sleep = now = most if len(trackers) > self.trackers else self.sleep
        self.trackers = len(trackers)
        if trackers and max(trackers) <= now and now > least:
            self.decay *= SLEEP_DECAY
            self.sleep = least + self.decay * (most - least)
        return now

    def _estimate_shift(self, trackers: Indices) -> None:
        carries = ~np.isnan(self.recorded[trackers, 0])
        some = carries.any(axis=1)
        heads, carriers = trackers[some, 0], trackers[some, carries.argmax(axis=1)[some]]
        self.jumps[heads] = np.linalg.norm(self.recorded[carriers] - self.best.X[heads], axis=1)
        self.recorded[carriers] = np.nan
        jumps = self.jumps[trackers[:, 0]]
        if not np.isnan(jumps).all():
            self.estimate = float(np.nanmean(jumps))

    def _retain(self, particles: Indices) -> None:
        rows = np.sort(particles, axis=None)
        self.x, self.v, self.best = self.x[rows], self.v[rows], self.best[rows]
        self.recorded, self.jumps = self.recorded[rows], self.jumps[rows]

    def _add(self, count: int) -> Indices:
        """Append uniform particles that are not yet measured, and return their rows."""
        X = self.rng.random((count, self.task.n))
        self.x, self.v = np.vstack([self.x, X]), np.vstack([self.v, np.zeros_like(X)])
        self.best = join(self.best, self.task.unmeasured(X))
        self.recorded = np.vstack([self.recorded, np.full_like(X, np.nan)])
        self.jumps = np.append(self.jumps, np.full(count, np.nan))
        return np.arange(len(self.x) - count, len(self.x))
