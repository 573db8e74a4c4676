"""Confirming a change that was not announced, by measuring one row again."""

from collections.abc import Callable

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.parts import Part
from driftopt.core.points import Points
from driftopt.tracking.readings import among, rounding
from driftopt.tracking.situation import Situation

SHORTEST_WAIT, LONGEST_WAIT = 8, 32  # evaluations between two checks
CLEAR = 4.0  # deviations of the model's noise; without noise, such a gap needs no second repeat
MOST_REPEATS = 3
EARLY_CHECKS = 5  # tries to learn the noise of constraints; a new context can cut each short
EARLY_FREEDOM = 4  # degrees of freedom that they collect, if there is such noise
FALSE_ALARMS = 1e-4  # of the checks, under noise
MEMORY = 30  # degrees of freedom in the noise estimate

Admits = Callable[[Array], Mask]


class Checks(Part):
    """The model follows drift without help. Checks keep the measured front current.

    They come more often while they find changes, and sooner after a surprising result. With
    constraints the first comes at once, since what is feasible depends on their noise.
    """

    def reset(self) -> None:
        self.wait = LONGEST_WAIT
        self.calm = 0  # the evaluation up to which no change is suspected
        self.detected = np.zeros(0, dtype=np.intp)  # the evaluations that showed changes
        self.proven = [0, 0]  # evaluations between which the last check found exactly no change
        self.variance = np.zeros(self.task.m + self.task.constraints)
        self.freedom = 0.0
        self.early = EARLY_CHECKS if self.task.constraints else 0  # tries that are left
        self._close()

    def _close(self) -> None:
        self.row = self.task.unmeasured()  # the one being checked
        self.modelled = np.zeros(0)  # the variance of its noise, by the model
        self.stretch = self.since = self.begun = -1
        self.asked = self.read = 0  # repeats
        self.gap = np.zeros(len(self.variance))  # of the latest from the first reading
        self.alert = False  # whether a result has surprised since

    @property
    def likely_noise(self) -> Array:
        """Its deviations. Until a second repeat tells noise from change, a gap counts as noise."""
        return np.sqrt(self.variance if self.freedom else self.gap**2 / 2)

    def is_open(self, situation: Situation) -> bool:
        return self.stretch == situation.record.stretch

    def withdraw(self, X: Array) -> None:
        if among(self.row.X, X).any():
            self._close()

    def consider(self, situation: Situation, surprised: bool, admits: Admits | None) -> None:
        """Open a check if one is due, of a row that may be run."""
        record, measured, m = situation.record, situation.measured, self.task.m
        if self.stretch not in (-1, record.stretch):
            self._close()
        rows = np.flatnonzero(situation.current & situation.plausible.ok)
        if admits and len(self.row) and not admits(self.row.X)[0]:
            self._close()
        if admits and len(rows):
            rows = rows[admits(situation.points.X[rows])]
        if len(self.row) or not len(rows):
            return
        oldest = measured.number[rows[0]]
        since = oldest if self.calm <= record.stretch else max(self.calm, oldest)
        self.alert |= surprised
        if self.early and self.freedom < (EARLY_FREEDOM if self.variance[m:].any() else 1):
            self.early -= 1
        elif record.evaluations - since < self.wait / (4 if self.alert else 1):
            return
        # The best of the rows that are known to be old, as a change matters most there.
        old = situation.points[rows[measured.number[rows] <= since]]
        self.row = old[np.lexsort((old.F[:, self.rng.integers(m)], old.violation))[:1]]
        self.stretch, self.since, self.begun = record.stretch, int(since), record.evaluations

    def due(self, situation: Situation, noise_at: Callable[[Array], Array]) -> Array:
        """The row to repeat now, if any."""
        if not len(self.row) or (situation.pending == self.row.X).all(axis=1).any():
            return self.row.X[:0]
        self.asked, self.modelled = self.asked + 1, noise_at(self.row.X)
        if self.asked > 2 * MOST_REPEATS:  # it keeps getting lost
            self._calmed(situation)
        return self.row.X

    def verdict(self, situation: Situation) -> int | None:
        """The evaluation that first showed a change, once the repeats confirm it."""
        if not self.is_open(situation):
            return None
        points, numbers = situation.plausible, situation.measured.number
        same = (np.abs(points.X - self.row.X) < 1e-9).all(axis=1) & (numbers >= self.begun)
        rows = np.flatnonzero(same & situation.current)
        if len(rows) == self.read:
            return None
        self.read, readings = len(rows), points.values[rows[points.ok[rows]]]
        if len(readings):
            changed = self._differs(readings, points)
        else:  # what worked now fails, and chance would hardly do that every time
            rare = np.mean(~points.ok[numbers < self.begun]) < 0.1
            changed = True if rare and len(rows) >= MOST_REPEATS else None
        if changed is None and len(rows) < MOST_REPEATS:
            return None
        if not changed:
            if changed is False and len(readings) > 1:  # its first gap was wide, but noise too
                self._learn((readings[0] - self.row.values[0]) * (self.variance > 0))
            self._calmed(situation)
            return None
        first = int(numbers[rows[-1 if self.variance.any() else -min(len(rows), 2)]])
        self.detected = np.append(self.detected[-500:], first)
        self.wait, self.calm = max(self.wait // 2, SHORTEST_WAIT), first
        self._close()
        return first

    def _differs(self, readings: Array, known: Points) -> bool | None:
        """None if another repeat is needed to tell."""
        from scipy.special import stdtrit

        reference = self.row.values[0]
        slack = rounding(reference, np.ptp(known.values[known.ok], axis=0))
        gap = self.gap = np.maximum(np.abs(readings[-1] - reference) - slack, 0)
        if not gap.any():
            self._learn(gap)
            self.proven = [self.since, self.begun]
            return False
        if len(readings) > 1:
            scatter = np.maximum(np.abs(readings[-1] - readings[-2]) - slack, 0)
            if not scatter.any() and not self.variance.any():
                self._learn(scatter)
                return True
            self._learn(scatter)
            gap = np.abs(readings.mean(axis=0) - reference) * (gap > 0)
        if not self.freedom:
            return None
        variance = np.maximum(self.variance, self.modelled) * (1 + 1 / len(readings)) + slack**2
        z, freedom = (gap / np.sqrt(variance + 1e-300)).max(), self.freedom + len(known) / 10
        if z > (-stdtrit(freedom, FALSE_ALARMS / gap.size) if self.variance.any() else CLEAR):
            return True
        if z < 2.5 and self.variance.any():
            if len(readings) == 1:
                self._learn(gap)
            return False
        return None

    def _learn(self, difference: Array) -> None:
        self.freedom = min(self.freedom + 1, MEMORY)
        self.variance = self.variance + (difference**2 / 2 - self.variance) / self.freedom

    def _calmed(self, situation: Situation) -> None:
        self.wait, self.calm = min(2 * self.wait, LONGEST_WAIT), self.begun
        self._close()
