"""`bayes`: model every measurement, and spend each evaluation where it teaches most."""

from dataclasses import field
from typing import TYPE_CHECKING, Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import one_blas_thread
from driftopt.core.errors import InputError
from driftopt.core.parts import Task
from driftopt.core.points import Points
from driftopt.core.sampling import latin_hypercube
from driftopt.core.space import snap
from driftopt.tracking.bayes.checks import SURPRISE, Checks
from driftopt.tracking.bayes.window import Window
from driftopt.tracking.method import Method, Prediction
from driftopt.tracking.situation import Situation

if TYPE_CHECKING:
    from driftopt.tracking.bayes.surrogate import Surrogate

MAX_VARIABLES, MAX_RESULTS, MAX_COORDINATES = 30, 20, 100
BATCHES = 3  # in an environment of known length
GROWTH = 4


def too_large(task: Task) -> bool:
    flags = sum(
        count - 1 for count, flagged in zip(task.levels, task.unordered, strict=True) if flagged
    )
    return (
        task.n > MAX_VARIABLES
        or task.m + task.constraints > MAX_RESULTS
        or task.n + flags + task.contexts > MAX_COORDINATES
    )


class Bayes(Method):
    checks: Checks = field(default_factory=Checks)

    def reset(self) -> None:
        self.fitted: list[dict[str, Any]] = []
        self.best = np.zeros((0, self.task.n))  # where the last search ended

    def propose(self, situation: Situation) -> Array:
        task, worked = self.task, int(situation.points.ok.sum())
        if too_large(task):
            raise InputError(
                f"bayes needs at most {MAX_VARIABLES} variables, {MAX_RESULTS} objectives and "
                f"constraints, and {MAX_COORDINATES} inputs, counting each level of a choice."
            )
        design = max(task.n + 2, min(2 * task.n + 2, task.budget or 100), 4)
        if worked < 2 or situation.record.evaluations + len(situation.awaited) < design:
            missing = design - situation.record.evaluations - len(situation.awaited)
            return snap(
                latin_hypercube(self.rng, missing if missing > 0 else 4, task.n), task.levels
            )
        from driftopt.tracking.bayes.acquisition import next_trials
        from driftopt.tracking.bayes.search import Search

        context, count = situation.record.context, self._batch_size(situation)
        with one_blas_thread():
            surrogate = self._surrogate(situation, context)
            if self.checks.suspect(situation, self._first_surprise(surrogate)):
                surrogate = self._surrogate(situation, context)
            self.fitted = surrogate.fits
            repeat = self.checks.due(situation)
            if len(repeat):
                mean = surrogate.belief(repeat)[0][0]
                slopes = [s.slopes(v)[0] for s, v in zip(surrogate.scales, mean, strict=True)]
                self.checks.modelled = (surrogate.noises * np.square(slopes))[
                    : len(self.checks.variance)
                ]
            measured = situation.points[situation.current]
            if len(assumed := np.vstack([situation.pending, repeat])):
                surrogate.assume(assumed)
            search = Search(surrogate, 0.8, self.rng)
            best = search.best(self._starts(surrogate), max(8 * task.m, count))
            self.best = best.X
            return np.vstack(
                [repeat, next_trials(search, best, measured, max(count - len(repeat), 1))]
            )

    def notice(self, situation: Situation) -> int | None:
        return self.checks.verdict(situation)

    def predict(self, situation: Situation, context: Array, confidence: float) -> Prediction:
        from driftopt.tracking.bayes.search import Search

        m, rng = self.task.m, np.random.default_rng(situation.record.evaluations)
        with one_blas_thread():
            surrogate = self._surrogate(situation, context)
            best = Search(surrogate, confidence, rng).best(
                self._starts(surrogate), self.task.population
            )
            best = best[: 1 if m == 1 else len(best)]
            mean, deviation = surrogate.belief(best.X)
        reach = 1.6449 * np.sqrt(deviation**2 + surrogate.noises)[:, :m]
        values = surrogate.restore(mean)
        points = Points(
            best.X, values[:, :m], values[:, m : m + self.task.constraints], best.violation
        )
        return Prediction(
            points, *(surrogate.restore(mean[:, :m] + end) for end in (-reach, reach))
        )

    def inherit(self, fronts: list[Points]) -> None:
        """All that it needs is in the record."""

    def absorb(self, points: Points) -> None:
        """All that it needs is in the record."""

    def _surrogate(self, situation: Situation, context: Any) -> "Surrogate":
        from driftopt.tracking.bayes.surrogate import Surrogate

        return Surrogate(
            self.task, Window(situation, context, self.checks.onsets), context, self.fitted
        )

    def _starts(self, surrogate: "Surrogate") -> Array:
        points = surrogate.window.points
        return np.vstack([self.best, points.X[points.ok][-100:].clip(0, 1)])

    def _first_surprise(self, surrogate: "Surrogate") -> int | None:
        window = surrogate.window
        ok = window.points.ok
        processes = surrogate.processes[: len(self.checks.variance)]
        errors = np.abs([each.whitened(each.rows.y) for each in processes]).max(axis=0)
        odd = (errors > SURPRISE) & (window.numbers[ok] > max(window.starts[-1], self.checks.calm))
        return int(window.numbers[ok][odd.argmax()]) if odd.any() else None

    def _batch_size(self, situation: Situation) -> int:
        """A share of the usual length of a stretch, or of this one once it has lasted longer."""
        usual = self.task.budget or (
            np.median(situation.lengths[-5:]) if len(situation.lengths) else 6
        )
        spent = situation.spent + len(situation.awaited)
        if spent >= usual:
            return max(2, round(max(usual / BATCHES, spent / GROWTH)))
        size = max(usual / BATCHES, 2)
        return int(np.ceil((usual - spent) / max(round((usual - spent) / size), 1)))
