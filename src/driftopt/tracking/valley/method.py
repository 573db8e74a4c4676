"""`valley`: forecast the front, learn the valley around it, and keep it evenly spread."""

from dataclasses import field

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import one_blas_thread
from driftopt.core.dominance import non_dominated
from driftopt.core.errors import InputError
from driftopt.core.fronts import choose_front
from driftopt.core.points import Points, Steps, join
from driftopt.core.sampling import latin_hypercube
from driftopt.core.space import snap
from driftopt.core.variation import clip
from driftopt.tracking.detectors.sentinels import Sentinels
from driftopt.tracking.margins import deviations_for, doubted
from driftopt.tracking.method import Audited
from driftopt.tracking.penalties import without_penalties
from driftopt.tracking.readings import reading_keys
from driftopt.tracking.valley.archive import Archive
from driftopt.tracking.valley.descent import Descent
from driftopt.tracking.valley.forecast import Forecast
from driftopt.tracking.valley.geometry import quantile
from driftopt.tracking.valley.offspring import FILL, JUMP, Breeder


class Valley(Audited):
    detector: Sentinels = field(default_factory=Sentinels)
    forecast: Forecast = field(default_factory=Forecast)
    breeder: Breeder = field(default_factory=Breeder)
    descent: Descent = field(default_factory=Descent)
    archive: Archive = field(default_factory=Archive)

    def __post_init__(self) -> None:
        if not isinstance(self.detector, Sentinels):
            raise InputError("valley needs its own detector, which also measures the noise.")

    def reset(self) -> None:
        self.lifetime = 12.0 * self.task.population  # rows that an environment tends to last
        self.spent = 0  # rows in this environment
        self.begun = 0  # rows of the running generation
        self.unexplored = False  # whether a change has yet to be met with a forecast

    @property
    def noise(self) -> Array:
        return self.detector.noise

    def start(self, known: Points) -> Steps[None]:
        landmarks = self.forecast.landmarks
        missing = max(self.task.population - len(known) - len(landmarks), 0)
        X = np.vstack([landmarks, latin_hypercube(self.rng, missing, self.task.n)])
        points = yield from self._evaluate(X)
        self.forecast.sign(points[: len(landmarks)])
        self._keep(join(known, points))

    def step(self) -> Steps[bool]:
        """One batch, small while there is much to learn. `population` rows make a generation."""
        size = self.task.population
        if self.unexplored:
            self.unexplored = False
            yield from self._predict() if self.forecast.fronts else self.start(self.archive.front)
            return False
        usual = max(self.lifetime / 12, self.task.n, 6)
        count = int(min(usual, 0.3 * max(size, 100) + self.spent / 4, size))
        scan, front, guide = self.breeder.scan, self.archive.front, self.descent.guide
        if scan.is_due and len(front):
            X = guide if len(guide) > len(front) else front.X
            scan.begin(X, self.descent.axes, self.archive.scale, self.lifetime)
        if len(scan.queue):
            count = min(len(scan.queue), size)
            yield from self._scan(count)
        else:
            scan.wait -= count
            yield from self._batch(count)
        finished, self.begun = divmod(self.begun + count, size)
        return bool(finished)

    def respond(self, announced: bool) -> Steps[None]:
        if len(self.archive.front):
            if self.forecast.fronts:  # the first environment is no guide to the later ones
                self.lifetime = float(np.sqrt(self.lifetime * (self.spent + 1)))
            self.forecast.remember(self.archive.front)
        self.spent, self.begun, self.unexplored = 0, 0, True
        self.archive.reset()
        self.detector.forget()
        self.breeder.forget()
        # The forecast is left to the next step, whose rows survive if another change cuts it short.
        yield from ()

    def members(self) -> Points:
        return self.archive.front

    def absorb(self, points: Points) -> None:
        self.spent += len(points)
        self._keep(points)

    def withdraw(self, X: Array) -> None:
        self.archive.withdraw(X)
        self.detector.withdraw(X)
        self.breeder.scan.abandon()  # it may have built on those rows

    def inherit(self, fronts: list[Points]) -> None:
        for front in fronts:
            self.forecast.remember(front)

    def deliver(self, points: Points) -> Points:
        if self.detector.variance.any():  # rows beyond the archive are not yet checked for luck
            front = self.archive.front
            front = front[np.isin(reading_keys(front), reading_keys(points))]
            points = front if len(front) else self._wary(points)
        points = non_dominated(without_penalties(points))
        return points[choose_front(points, self.task.population)[0]] if len(points) else points

    def _predict(self) -> Steps[None]:
        probes = 3 if self._budget() > 150 else 1
        guess, probed = yield from self.forecast.predict(self._evaluate, self.descent.axes, probes)
        self._keep(join(probed, (yield from self._explore(guess, 0.03))))

    def _scan(self, count: int) -> Steps[None]:
        points = self._wary((yield from self._evaluate(self.breeder.scan.queue[:count])))
        with one_blas_thread():
            self._enter(points)
            escape = self.breeder.scan.tell(points, self.noise)
        if escape:  # the rows of the old basin would mislead the model
            around = yield from self._explore(escape.guess, min(escape.scatter, 0.03))
            front = self.archive.front
            self.archive.reset()
            self._keep(around)
            self._enter(front)

    def _explore(self, guess: Array, scatter: float) -> Steps[Points]:
        """Rows scattered about a guess of the front show the model which way it is off."""
        n = self.task.n
        self.descent.follow(guess)
        self.descent.reach = 2.5 * scatter
        centres = np.resize(self.descent.guide[::-1], (min(3 * n, int(self._budget() / 4) + 1), n))
        return (yield from self._evaluate(self.rng.normal(centres, scatter)))

    def _budget(self) -> float:
        return min(self.lifetime, 4 * self.task.population)

    def _enter(self, points: Points) -> None:
        """Offer rows to the front, but not to the model."""
        self.archive.update(points, np.zeros(len(points), dtype=bool), self.descent.axes, None)

    def _margins(self) -> Array:
        """How far below 0 each constraint must lie, for its noise."""
        noise = self.noise[self.task.m :]
        noisy = int(np.count_nonzero(noise))
        return noise * deviations_for(self.task.confidence, noisy) if noisy else noise

    def _wary(self, points: Points) -> Points:
        """Without a model, a single reading has to keep the margin."""
        if self.task.constraints and (margins := self._margins()).any():
            return doubted(points, points.G + margins)
        return points

    def _keep(self, points: Points) -> None:
        with one_blas_thread():
            self.archive.update(self._wary(points), points.ok, self.descent.axes, None)

    def _batch(self, count: int) -> Steps[None]:
        archive, descent = self.archive, self.descent
        pool = join(archive.front, archive.scouts)
        if len(pool) < 2 or len(archive.data) < 4:  # too little has worked to learn from
            X = self.rng.random((count, self.task.n))
            if len(pool):
                X[::2] = self.rng.normal(pool.X[0], 0.05, X[::2].shape)
            self._keep((yield from self._evaluate(X)))
            return
        age = self.spent / max(self.task.population, 100)
        with one_blas_thread():
            # The axes show only while the rows scatter well off the front.
            if age < 3 or quantile(archive.heights, 0.5) > 0.03:
                descent.orient(archive)
            valley = descent.fit(archive, self.noise, self._margins())
            brood = self.breeder.breed(
                pool, len(archive.front), archive.scale, descent.axes, count, age
            )
            X, moved = descent.improve(brood, valley)
        points = self._wary((yield from self._evaluate(X)))
        with one_blas_thread():
            self.breeder.credit(brood, points, archive.front, archive.scale)
            kept = archive.update(points, brood.kinds != JUMP, descent.axes, valley)
        descent.adapt(moved, kept & (brood.kinds == FILL), valley)

    def _evaluate(self, X: Array) -> Steps[Points]:
        X = snap(clip(X), self.task.levels)  # the model must see the values that were really set
        points = yield from self.detector.watch(X, self.archive.front)
        self.spent += len(X)
        return points
