"""`valley`: forecast the front, learn the valley around it, and keep it evenly spread."""

from dataclasses import field
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.compiled import one_blas_thread
from driftopt.core.dominance import non_dominated
from driftopt.core.errors import InputError
from driftopt.core.fronts import choose_front
from driftopt.core.points import Points, Steps, join
from driftopt.core.sampling import latin_hypercube
from driftopt.core.space import snap
from driftopt.core.variation import clip
from driftopt.tracking.detectors.sentinels import Sentinels
from driftopt.tracking.margins import margins_for, with_margins
from driftopt.tracking.method import Audited
from driftopt.tracking.penalties import without_penalties
from driftopt.tracking.readings import reading_keys
from driftopt.tracking.valley.archive import Archive
from driftopt.tracking.valley.descent import FORECAST_ERROR, Descent
from driftopt.tracking.valley.forecast import Forecast
from driftopt.tracking.valley.geometry import quantile
from driftopt.tracking.valley.model import ValleyModel
from driftopt.tracking.valley.offspring import Breeder, Offspring
from driftopt.tracking.valley.operators import INTERPOLATE, JUMP

ROUNDS = 12  # in an environment at the usual pace; each fits the model once
LEAST_ROUND = 6  # rows
ROWS_PER_VARIABLE, FEWEST_ROUNDS = 0.75, 4  # of a round, as long as an environment has so many
FIRST_ROUND, ROUND_GROWTH = 0.3, 0.25  # after a change: in generations, and of the rows since
# Rounds are short while the model misses the front, and long once it has little left to learn.
SHORTEST, LONGEST = 0.3, 4.0  # beside the usual round
FILLING = 2.2  # generations that fill a front; shorter environments have no long rounds
SHORT_ENOUGH = 25  # rows; shorter rounds gain little for their fits
# Misses are in lengths of the front.
USUAL_MISS = 0.01  # times the fourth root of the front's spacing: a sparse front hides small misses
LARGE_MISS = 0.03  # a row that is farther off counts no more
# The axes show only in so many generations (or rows a variable), or at such a median height.
YOUNG, HIGH = 3, 0.03
FORECAST_GENERATIONS, AMPLE = 4, 150  # a forecast's budget; from this, a guess gets three probes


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
        self.lifetime = float(ROUNDS * self.task.population)  # an environment's usual rows
        self.spent = 0  # rows in this environment
        self.begun = 0  # rows of the running generation
        self.pace = 1.0  # the length of the next round, beside the usual one
        self.batches: list[list[Any]] = []  # the offspring that this round has yet to evaluate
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
        """One batch. `population` rows make a generation."""
        if self.unexplored:
            self.unexplored = False
            yield from self._predict() if self.forecast.fronts else self.start(self.archive.front)
            return False
        scan, front, untried = self.breeder.scan, self.archive.front, self.descent.untried
        if scan.is_due and len(front) and not self.batches:
            X = untried if len(untried) > len(front) else front.X
            scan.begin(X, self.descent.axes, self.archive.scale, self.lifetime)
        count = yield from self._scan() if len(scan.queue) else self._breed()
        finished, self.begun = divmod(self.begun + count, self.task.population)
        return bool(finished)

    def respond(self, announced: bool) -> Steps[None]:
        if len(self.archive.front):
            if self.forecast.fronts:  # the first environment is no guide to the later ones
                self.lifetime = float(np.sqrt(self.lifetime * (self.spent + 1)))
            self.forecast.remember(self.archive.front)
        self.spent, self.begun, self.unexplored = 0, 0, True
        self.pace, self.batches = 1.0, []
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
        self.batches = []  # they, and a scan, may have built on those rows
        self.breeder.scan.abandon()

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
        probes = 3 if self._budget() > AMPLE else 1
        guess, probed = yield from self.forecast.predict(self._evaluate, self.descent.axes, probes)
        self._keep(join(probed, (yield from self._explore(guess, FORECAST_ERROR))))

    def _scan(self) -> Steps[int]:
        scan = self.breeder.scan
        points = self._wary((yield from self._evaluate(scan.queue[: self.task.population])))
        with one_blas_thread():
            self._enter(points)
            escape = scan.tell(points, self.noise)
        if escape:  # the rows of the old basin would mislead the model
            around = yield from self._explore(escape.guess, min(escape.scatter, FORECAST_ERROR))
            front = self.archive.front
            self.archive.reset()
            self._keep(around)
            self._enter(front)
            self.pace = 1.0
        return len(points)

    def _explore(self, guess: Array, scatter: float) -> Steps[Points]:
        """Rows scattered about a guess of the front show the model which way it is off."""
        n = self.task.n
        self.descent.follow(guess, scatter)
        centres = np.resize(
            self.descent.untried[::-1], (min(3 * n, int(self._budget() / 4) + 1), n)
        )
        return (yield from self._evaluate(self.rng.normal(centres, scatter)))

    def _budget(self) -> float:
        return min(self.lifetime, FORECAST_GENERATIONS * self.task.population)

    def _enter(self, points: Points) -> None:
        """Offer rows to the front, but not to the model."""
        self.archive.update(points, np.zeros(len(points), dtype=bool), self.descent.axes, None)

    def _wary(self, points: Points) -> Points:
        return with_margins(points, self.task, self.noise)

    def _keep(self, points: Points) -> None:
        with one_blas_thread():
            self.archive.update(self._wary(points), points.ok, self.descent.axes, None)

    def _breed(self) -> Steps[int]:
        archive, model = self.archive, None
        if not self.batches:
            if len(archive.front) + len(archive.scouts) < 2 or len(archive.data) < 4:
                return (yield from self._sample())
            with one_blas_thread():
                model = self._plan_round()
        offspring = Offspring(*self.batches.pop(0))
        points = self._wary((yield from self._evaluate(offspring.X)))
        aimed = offspring.kinds == INTERPOLATE
        with one_blas_thread():
            gains = self.breeder.credit(offspring, points, archive.front, archive.scale)
            if not self.batches:
                self._adapt_pace(points, gains, aimed)
            axes = None if self.batches else self.descent.axes  # only breeding needs scouts
            kept = archive.update(points, offspring.kinds != JUMP, axes, model)
        self.descent.adapt(offspring.moved, kept & aimed)
        self.breeder.scan.wait -= len(points)
        return len(points)

    def _sample(self) -> Steps[int]:
        """Too little has worked to learn from: try anywhere, and near a row that did work."""
        count, front = min(self._round_size(), self.task.population), self.archive.front
        X = self.rng.random((count, self.task.n))
        if len(front):
            X[::2] = self.rng.normal(front.X[0], 0.05, X[::2].shape)
        self._keep((yield from self._evaluate(X)))
        return count

    def _plan_round(self) -> ValleyModel:
        """Fit the model, and fill `batches` with offspring on its floor."""
        archive, descent, count = self.archive, self.descent, self._round_size()
        age, heights = self.spent / self._generation(), archive.trim()
        if min(age, self.spent / self.task.n) < YOUNG or quantile(heights, 0.5) > HIGH:
            descent.orient(archive, heights)
        model = descent.fit(archive, heights, self.noise, margins_for(self.task, self.noise))
        pool, front = join(archive.front, archive.scouts), len(archive.front)
        offspring = self.breeder.breed(pool, front, archive.scale, descent.axes, count, age)
        offspring, size = descent.improve(offspring, model), self.task.population
        self.batches = [offspring.part(slice(i, i + size)) for i in range(0, count, size)]
        return model

    def _round_size(self) -> int:
        """Rows for one fit of the model. A slope in n variables takes about n of them."""
        size, least = self.task.population, max(self.task.n, LEAST_ROUND)
        early = FIRST_ROUND * self._generation() + ROUND_GROWTH * self.spent
        usual = min(max(self.lifetime / ROUNDS, least), early, size)
        if not self._is_paced():
            return int(usual)
        usual = max(usual, min(ROWS_PER_VARIABLE * self.task.n, self.lifetime / FEWEST_ROUNDS))
        count = int(max(self.pace * usual, min(usual, max(least, SHORT_ENOUGH))))
        if count < size:
            return count
        batches, left = round(count / size), (self.lifetime - self.spent) / size
        # A fit for the environment's last few rows would hardly pay.
        return size * (batches + (1 < batches < left < batches + 1))

    def _is_paced(self) -> bool:
        """Not under noise, where each batch needs its own model, nor with one objective, whose
        optimum is never quite reached, nor while discrete moves are due: they need fresh parents.
        """
        return self.task.m > 1 and not self.detector.variance.any() and self.breeder.due <= 0

    def _adapt_pace(self, points: Points, gains: Array, aimed: Mask) -> None:
        """By how far the rows that were aimed at the front came out above or below it."""
        if len(rows := (aimed & points.ok).nonzero()[0]):
            misses = np.minimum(self.archive.heights_of(points[rows]) + gains[rows], LARGE_MISS)
            spacing = self.task.population ** (-1 / max(self.task.m - 1, 1))
            wanted = USUAL_MISS * spacing**0.25 * len(rows) / (misses.sum() + 1e-12)
            longest = min(max(self.lifetime / (FILLING * self.task.population), 1), LONGEST)
            self.pace = float(min(max(wanted, SHORTEST), 2 * self.pace, longest))

    def _generation(self) -> int:
        """The rows by which an environment ages. A small population does not learn any faster."""
        return max(self.task.population, 100)

    def _evaluate(self, X: Array) -> Steps[Points]:
        X = snap(clip(X), self.task.levels)  # the model must see the values that were really set
        points = yield from self.detector.watch(X, self.archive.front)
        self.spent += len(X)
        return points
