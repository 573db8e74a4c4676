"""A detector for live systems: it measures the noise, then tests for changes against it."""

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.points import Points, Steps
from driftopt.tracking.detectors.base import Detector
from driftopt.tracking.method import Changed
from driftopt.tracking.penalties import without_penalties
from driftopt.tracking.readings import among, rounding

BASELINE = 5  # measurements that fix a sentinel's reference value
REPEATS = 3  # measurements of each sentinel that settle a suspicion under noise
MEMORY = 60  # degrees of freedom in the noise estimate, so that it follows the noise
RENEWAL = 6  # batches until a sentinel gives way to a member of the current front


class Sentinels(Detector):
    """A few fixed points are measured again at the end of each batch.

    An odd value only raises a suspicion; fresh repeats then give both the noise and the verdict.
    All tests are in units of each column's own noise, constraints included.
    """

    def reset(self) -> None:
        super().reset()
        self.variance = np.zeros(self.task.m + self.task.constraints)
        self.freedom = 0.0
        self.forget()

    def forget(self) -> None:
        """Choose new sentinels, as the environment is new. The noise estimate stays."""
        self.X = np.zeros((0, self.task.n))
        self.readings: list[Array] = []  # for each sentinel, its first measurements
        self.turn = self.failed_checks = (
            0  # checks so far, and in a row at which only the sentinels failed
        )
        self.age = self.calm = 0  # rows watched so far, and up to the last check without suspicion

    def adopt(self, points: Points) -> None:
        """Make sentinels of rows that were measured in this environment."""
        self.X, self.readings = points.X, [row[None] for row in points.values]

    def withdraw(self, X: Array) -> None:
        kept = np.flatnonzero(~among(self.X, X))
        self.X, self.readings = self.X[kept], [self.readings[k] for k in kept]

    @property
    def noise(self) -> Array:
        """The standard deviation of each objective and constraint."""
        return np.sqrt(self.variance)

    def check(self, population: Points) -> Steps[None]:
        self.age += self.task.population
        yield from self.watch(np.zeros((0, self.task.n)), population)

    def watch(self, X: Array, members: Points) -> Steps[Points]:
        """Evaluate X, unless a change falls before its last row: that raises `Changed`."""
        self.age += len(X)
        if not self.readings:
            points = yield from _measure(X if len(X) else members.X[:4], members)
            self.adopt(points[points.ok][: 4 if self.task.population >= 40 else 3])
            return points[: len(X)]
        self.turn += 1
        probed = np.arange(2 * self.turn, 2 * self.turn + 2) % len(self.X)
        probed = probed if len(X) >= 24 or not len(X) else np.array([self.turn % len(self.X)])
        newcomer = X[:0]
        if self.turn % RENEWAL == 3 and members.ok.any():
            newcomer = self.rng.choice(members.X[members.ok], 1)
        points = yield from _measure(np.concatenate([X, newcomer, self.X[probed]]), members)
        if self._drop_penalized(points):
            return points[: len(X)]
        probes = points[len(X) + len(newcomer) :]
        if not probes.ok.any():
            probed = np.arange(len(self.X))
            probes = yield from _measure(self.X, members)
        self.failed_checks = 0 if probes.ok.any() else self.failed_checks + bool(points.ok.any())
        if self.failed_checks >= 3:  # the region in which evaluations work has moved
            self._report(probed[:0], probes.values[:0])
        yield from self._judge(probed[probes.ok], probes.values[probes.ok], members)
        if len(newcomer) and points.ok[len(X)]:
            place = 1 + (self.turn // RENEWAL) % 3  # the first stays, to show slow drift
            self.X = np.concatenate([self.X[:place], newcomer, self.X[place + 1 :]])
            self.readings[place : place + 1] = [points.values[len(X)][None]]
        return points[: len(X)]

    def _drop_penalized(self, batch: Points) -> bool:
        """Among the first few rows a penalty does not show, so it may have become a reference."""
        if self.turn > 1:
            return False
        values, m = np.array([rows[0] for rows in self.readings]), self.task.m
        first = Points.measured(self.X, values[:, :m], values[:, m:])
        wrong = ~without_penalties(first, batch).ok
        if wrong.any():
            self.withdraw(self.X[wrong])
        return bool(wrong.any())

    def _judge(self, probed: Indices, values: Array, members: Points) -> Steps[None]:
        if not len(probed):
            return
        if [self.readings[k][0].tolist() for k in probed] == values.tolist():
            self.calm = self.age
            return
        reference, counts = self._reference(probed)
        gap, slack = np.abs(values - reference), self._rounding(reference)
        odd = gap > 3 * np.sqrt(self.variance * (1 + 1 / counts)) + slack
        if not odd.any():
            self.calm = self.age
            self._learn((gap > slack) * gap**2 / (1 + 1 / counts), len(gap))
            self._extend(probed, values[:, None])
            return
        restless = self.freedom and self.calm < self.task.population / 2
        if restless and not self._drifted_far(gap, members):
            return
        # If the repeats confirm a change, a row of the old front among them begins the new one.
        middle = members.X[members.F[:, 0].argsort()[len(members) // 2 :][:1]]
        if not self.variance.any():  # without noise, two equal repeats settle it
            suspect = odd.any(axis=1).argmax()
            X = np.vstack([middle, self.X[probed[[suspect, suspect]]]])
            first, second = (yield from _measure(X, members)).values[-2:]
            if (np.abs(first - second) <= self._rounding(first)).all():
                self.freedom = max(self.freedom, 1.0)
                if (np.abs(first - reference[suspect]) > self._rounding(first)).any():
                    self._report(probed, values)
        yield from self._settle(middle, members)

    def _drifted_far(self, gap: Array, members: Points) -> bool:
        """Under steady drift every batch differs, and a method would do nothing but respond.

        So an environment that was hardly ever calm lasts some generations, unless it moves far.
        """
        generations = self.age / self.task.population
        extent = np.ptp(np.vstack([members.values[members.ok], *self.readings]), axis=0)
        return generations >= 4 or (generations >= 1 and bool((gap > 0.1 * extent).any()))

    def _settle(self, further: Array, members: Points) -> Steps[None]:
        points = yield from _measure(np.vstack([further, self.X.repeat(REPEATS, 0)]), members)
        fresh = points.values[len(further) :].reshape(len(self.X), REPEATS, -1)
        repeats = [rows[~np.isnan(rows[:, 0])] for rows in fresh]
        probed = np.flatnonzero([len(rows) > 1 for rows in repeats])
        if not len(probed):
            return
        repeats = [repeats[k] for k in probed]
        sizes = np.array([[len(rows)] for rows in repeats])
        level = np.array([np.median(rows, axis=0) for rows in repeats])
        own = np.array([rows.var(axis=0, ddof=1) for rows in repeats])
        own[own <= self._rounding(level) ** 2] = 0.0
        # A change in the midst of these repeats inflates one sentinel's variance; cap that.
        typical = np.maximum(np.median(own, axis=0), self.variance)
        self._learn(np.minimum(own, 20 * typical), int((sizes - 1).sum()))
        reference, counts = self._reference(probed)
        spread = np.sqrt(np.maximum(self.variance, own) * 1.3 * (1 / sizes + 1 / counts))
        z = (level - reference) / (spread + self._rounding(reference))
        # About the 1e-5 tail of a chi-square, widened while the noise is poorly known.
        if np.sqrt(np.mean(z**2)) > (1 + 3.3 / np.sqrt(z.size)) * (1 + 4 / self.freedom):
            self._report(probed, level)
        self._extend(probed, repeats)

    def _reference(self, probed: Indices) -> tuple[Array, Array]:
        readings = [self.readings[k] for k in probed]
        levels = [rows[0] if len(rows) == 1 else np.median(rows, axis=0) for rows in readings]
        return np.array(levels), np.array([[float(len(rows))] for rows in readings])

    def _rounding(self, values: Array) -> Array:
        return rounding(values, np.ptp([rows[0] for rows in self.readings], axis=0))

    def _learn(self, variances: Array, freedom: int) -> None:
        share = freedom / (freedom + self.freedom * self.variance.any())
        self.variance = self.variance + share * (variances.mean(axis=0) - self.variance)
        self.freedom = min(self.freedom + freedom, MEMORY)

    def _extend(self, probed: Indices, readings: Array | list[Array]) -> None:
        for k, rows in zip(probed, readings, strict=True):
            self.readings[k] = np.vstack([self.readings[k], rows])[:BASELINE]

    def _report(self, probed: Indices, values: Array) -> None:
        X, m = self.X[probed], self.task.m
        reference = self._reference(probed)[0].reshape(values.shape)
        self.before, self.after = (
            Points.measured(X, each[:, :m], each[:, m:]) for each in (reference, values)
        )
        raise Changed


def _measure(X: Array, members: Points) -> Steps[Points]:
    return without_penalties((yield X), members)
