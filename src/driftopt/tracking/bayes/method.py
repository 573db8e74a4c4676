"""`bayes`: model every measurement, and spend each evaluation where it teaches most."""

import math
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.compiled import one_blas_thread
from driftopt.core.errors import InputError
from driftopt.core.parts import Task
from driftopt.core.points import Points
from driftopt.core.sampling import latin_hypercube
from driftopt.tracking.bayes.checks import Checks
from driftopt.tracking.bayes.opening import is_opening, opening_move
from driftopt.tracking.bayes.periods import ROUTINE, next_cut, period_starts
from driftopt.tracking.bayes.window import Window
from driftopt.tracking.margins import deviations_for, tightened
from driftopt.tracking.method import Prediction, Proposer
from driftopt.tracking.situation import Situation

if TYPE_CHECKING:  # the model loads SciPy, which commands that only read a state need not wait for
    from driftopt.tracking.bayes.surrogate import GPSurrogate

MAX_VARIABLES, MAX_RESULTS, MAX_COORDINATES = 30, 20, 100
BATCHES = 5  # in a stretch of the usual length; more gain little and cost time
FIRST_GUESS = 6  # of that length
MAX_BATCH = 16  # or that share of the rows so far; larger batches learn less from each row
SLIGHT = 0.05  # a move of the results, in their spreads
LEARNING = 0.6  # the share of a period that is spent before a front's own points are measured
ROWS_PER_VARIABLE = 6  # up to which a prediction keeps the full margin from a noisy constraint
FRONT_CLEARANCE = 0.5  # from failures, in deviations; a front has other points if one fails
TRIAL_CONFIDENCE = 0.8  # trials look for the best points a little nearer to the limits


def too_large(task: Task) -> bool:
    flags = sum(
        count - 1 for count, flagged in zip(task.levels, task.unordered, strict=True) if flagged
    )
    return (
        task.n > MAX_VARIABLES
        or task.m + task.constraints > MAX_RESULTS
        or task.n + flags + task.contexts > MAX_COORDINATES
    )


def check_size(task: Task, subject: str) -> None:
    if too_large(task):
        raise InputError(
            f"{subject} needs at most {MAX_VARIABLES} variables, {MAX_RESULTS} objectives and "
            f"constraints, and {MAX_COORDINATES} inputs, counting each level of a choice."
        )


class Bayes(Proposer):
    checks: Checks = field(default_factory=Checks)

    def reset(self) -> None:
        self.fit: dict[str, Any] = {"thetas": [], "widths": [], "links": np.zeros((0, 3))}
        self.cuts = np.zeros(0, dtype=np.intp)  # the periods' starts within stretches
        self.seen = self.steady = 0  # evaluations: at the last fit, and since which little moved
        self.best = np.zeros((0, self.task.n))  # where the last search ended
        self.retreat: int | None = None  # the limit that the latest proposal backs away from

    @property
    def noise(self) -> Array:
        return np.sqrt(self.checks.variance)

    def propose(self, situation: Situation) -> Array:
        task, worked = self.task, int(situation.points.ok.sum())
        check_size(task, "bayes")
        reach, self.retreat = situation.reach, None
        if situation.operation.safe:
            with one_blas_thread():
                return self._operating_point(situation)
        missing = max(task.n + 2, 4) - situation.record.evaluations - len(situation.awaited)
        if missing > 0 or worked < 2:
            U = latin_hypercube(self.rng, missing if missing > 0 else 4, task.n)
            U = reach.nearest(reach.spread(U)) if reach else task.snap(U)
        else:
            with one_blas_thread():
                U = self._trials(situation)
        return U[:1] if situation.operation.stepwise else U

    def admits(self, U: Array, situation: Situation) -> Mask:
        from driftopt.tracking.bayes.steering import Steering

        assert situation.reach
        if not situation.operation.safe:
            return situation.reach.allows(U)
        if is_opening(situation):
            return np.zeros(len(U), dtype=bool)
        with one_blas_thread():
            surrogate = self._surrogate(situation, situation.record.context)[0]
            surrogate.refit()
            return Steering(surrogate, situation, self.rng).admits(U)

    def limit_at_risk(self) -> int | None:
        return self.retreat

    def notice(self, situation: Situation) -> int | None:
        return self.checks.verdict(situation)

    def judge(self, points: Points, situation: Situation) -> Points:
        m, is_unknown = self.task.m, not self.checks.freedom  # then the model alone tells the noise
        noisy = m + np.flatnonzero((self.noise[m:] > 0) | is_unknown)
        if not len(noisy) or not points.ok.any() or situation.plausible.ok.sum() < 2:
            return points
        with one_blas_thread():
            surrogate = self._surrogate(situation, situation.record.context)[0]
            surrogate.refit()
            mean, deviation = surrogate.belief(points.X)
        deviation = (deviation[:, m : surrogate.results] * self._widening(surrogate))[:, noisy - m]
        margin = deviations_for(self.task.confidence, len(noisy)) * deviation
        return tightened(points, (mean - surrogate.zeros)[:, noisy] + margin)

    def predict(self, situation: Situation, context: Array, confidence: float) -> Prediction:
        from scipy.special import ndtri

        from driftopt.models.gp.calibration import INTERVAL
        from driftopt.tracking.bayes.search import Search

        m, rng = self.task.m, np.random.default_rng(situation.record.evaluations)
        with one_blas_thread():
            surrogate = self._surrogate(situation, context)[0]
            surrogate.refit()
            clearance = ndtri(confidence) if m == 1 else FRONT_CLEARANCE
            search = Search(surrogate, confidence, clearance, rng, situation.allowed(context))
            # With enough rows the model knows the noise better than the few repeats do.
            young = min(ROWS_PER_VARIABLE * self.task.n / len(surrogate.window.points), 1) ** 2
            selection = deviations_for(confidence, 1) / max(ndtri(confidence), 1)
            selected = np.where(self.checks.likely_noise[m:], selection, 1)
            search.widening = (self._widening(surrogate) * selected) ** young
            best = search.best(self.best, self.task.population)[: 1 if m == 1 else None]
            mean, deviation = surrogate.belief(best.X)
        values, low, high = surrogate.as_measured(
            mean + INTERVAL[:, None] * surrogate.scatter(deviation)
        )
        points = Points(best.X, values[:, :m], values[:, m:], best.violation)
        return Prediction(points, low[:, :m], high[:, :m])

    def inherit(self, fronts: list[Points]) -> None:
        """All that it needs is in the record."""

    def absorb(self, points: Points) -> None:
        """All that it needs is in the record."""

    def withdraw(self, X: Array) -> None:
        self.checks.withdraw(X)

    def _widening(self, surrogate: "GPSurrogate") -> Array:
        """Of the constraints' deviations. With few rows the model can take noise for signal.

        The repeats then know better, though they are few too: this is about Student's factor.
        """
        m, noise = self.task.m, self.checks.likely_noise
        modelled = np.sqrt(surrogate.noise_around(surrogate.zeros))[m:]
        few = 1 + 2 / (self.checks.freedom + 1)
        return np.maximum(noise[m:] / (modelled + 1e-300), 1) * np.where(noise[m:], few, 1)

    def _learn(self, situation: Situation) -> tuple["GPSurrogate", Indices, bool]:
        """The refitted model, the starts of its periods, and whether new rows surprised it."""
        from driftopt.tracking.bayes.tree import is_unchanged

        surrogate, self.cuts, surprised = self._surrogate(situation, situation.record.context)
        self.fit, self.seen = surrogate.refit(), situation.record.evaluations
        starts = surrogate.window.starts
        if len(self.best):
            self.steady = surrogate.steady_since(self.best, SLIGHT)
        if starts[-1] in self.cuts and is_unchanged(self.fit["links"]):
            if self.seen - starts[-1] >= ROUTINE:
                self.cuts = self.cuts[:-1]
            starts = starts[:-1]
        return surrogate, starts, surprised

    def _operating_point(self, situation: Situation) -> Array:
        from driftopt.tracking.bayes.search import Search
        from driftopt.tracking.bayes.steering import Steering

        if is_opening(situation):
            return opening_move(situation, self.rng)
        surrogate, _, surprised = self._learn(situation)
        steering = Steering(surrogate, situation, self.rng)
        self.retreat = steering.limit_at_risk()
        self.checks.consider(situation, surprised, steering.admits)
        repeat = self.checks.due(situation, surrogate.noise_at)
        span = surrogate.units[:1]
        if self.task.m > 1:  # by the extent of the front, the least sum is at its knee
            search = Search(surrogate, self.task.confidence, 0.0, self.rng, situation.allowed())
            self.best, span = search.best(self.best, 4 * self.task.m).X, search.span
        return steering.next_row(span, repeat)

    def _trials(self, situation: Situation) -> Array:
        from driftopt.tracking.bayes.acquisition import next_trials
        from driftopt.tracking.bayes.search import Search

        surrogate, starts, surprised = self._learn(situation)
        reach = situation.reach
        self.checks.consider(situation, surprised, reach.allows if reach else None)
        repeat = self.checks.due(situation, surrogate.noise_at)
        if len(assumed := np.vstack([situation.pending, repeat])):
            surrogate.assume(assumed)

        spent = situation.asked_since(starts[-1])
        usual = self.task.budget or (np.diff(starts[-4:]).min() if len(starts) > 1 else FIRST_GUESS)
        count = 1 if situation.operation.stepwise else _batch_size(usual, spent)
        search = Search(surrogate, TRIAL_CONFIDENCE, 0.0, self.rng, reach)
        best = search.best(self.best, max(8 * self.task.m, 2 * count))
        self.best = best.X
        # A measured front costs many rows, so it waits. The last batch has no time for hunches.
        delivers = self.task.m == 1 or spent >= LEARNING * usual
        points = situation.points
        taken = np.vstack([points.X[situation.current & (points.violation == 0)], assumed])
        bold = not spent < usual <= spent + count
        trials = next_trials(
            search, best, max(count - len(repeat), 1), taken if delivers else None, bold
        )
        return np.vstack([repeat, trials])

    def _surrogate(self, situation: Situation, context: Any) -> tuple["GPSurrogate", Indices, bool]:
        """The model before its refit, the cuts that it uses, and whether new rows surprised it."""
        from driftopt.tracking.bayes.folding import Folding
        from driftopt.tracking.bayes.surrogate import GPSurrogate

        kind, seen = GPSurrogate, situation
        if self.task.goals:
            kind, seen = Folding, replace(situation, folded=False)

        def with_cuts(cuts: Indices) -> GPSurrogate:
            starts = period_starts(situation, cuts)
            return kind(self.task, Window(seen, context, starts), context, self.fit)

        low, high = self.checks.proven
        cuts = self.cuts[(self.cuts <= low) | (self.cuts > high)][-500:]
        surrogate = with_cuts(cuts)
        if not self.fit["thetas"] or self._is_signalled(situation):
            return surrogate, cuts, False
        cut, surprised = next_cut(*surrogate.surprises(), max(self.seen, high + 1))
        if cut is None:
            return surrogate, cuts, False
        return with_cuts(cuts := np.append(cuts, cut)), cuts, surprised

    def _is_signalled(self, situation: Situation) -> bool:
        """Whether the user began this stretch, and it is too young to hide a change."""
        start = situation.record.stretch
        if not start or start in self.checks.detected:
            return False
        return situation.spent <= 1.5 * (self.task.budget or np.median(situation.lengths[-3:]))


def _batch_size(usual: float, spent: int) -> int:
    """Equal shares of what is left of a usual stretch; after that, a share of what it has taken."""
    size = max(usual / BATCHES, spent / BATCHES, 2)
    left = usual - spent
    size = math.ceil(left / max(round(left / size), 1)) if left > 0 else round(size)
    return min(size, max(MAX_BATCH, spent // MAX_BATCH))
