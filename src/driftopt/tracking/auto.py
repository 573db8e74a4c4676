"""`auto`: `bayes` while evaluations are few, then `valley`, with `peaks` for one objective."""

from dataclasses import field
from statistics import median_low

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.points import Points, Steps
from driftopt.tracking.bayes.method import Bayes, too_large
from driftopt.tracking.method import Prediction, Proposer
from driftopt.tracking.peaks.combined import Combined
from driftopt.tracking.readings import among
from driftopt.tracking.situation import Situation

OPENING = 100  # evaluations that go to bayes while nothing shows how many there will be
# From so many evaluations an episode, valley does better. It cannot use context, so with context
# that takes more.
MANY, MANY_WITH_CONTEXT = 250, 600
MARKED = 0.3  # changes that valley detects end an episode once they add up to so many spreads


class Auto(Combined, Proposer):
    """An *episode* lasts until a new context, an announced change or a marked unannounced one.

    Its expected length is the budget, or else that of the latest episodes.
    """

    bayes: Bayes = field(default_factory=Bayes)

    def reset(self) -> None:
        super().reset()
        self.modelling = not too_large(self.task)  # whether bayes leads
        self.stretch = self.episode = 0  # the evaluations at which they began
        self.lengths: list[int] = []
        self.spread = np.zeros(self.task.m + self.task.constraints)
        self.moved = 0.0  # in this episode
        self.guess, self.anchors = np.zeros((0, self.task.n)), self.task.unmeasured()

    @property
    def noise(self) -> Array:
        return self.bayes.noise if self.modelling else self.detector.noise

    def propose(self, situation: Situation) -> Array | None:
        if situation.record.stretch != self.stretch:
            self._begin_stretch(situation)
        if situation.operation.binds:  # valley cannot keep to that
            return self.bayes.propose(situation)
        if not self.modelling:
            return None
        if self.bayes.steady > self.episode:
            if self.bayes.steady < OPENING:  # early fits may imagine a move, so no length counts
                self.episode = self.bayes.steady
            self._begin_episode(self.bayes.steady)
        spent = situation.asked_since(self.episode)
        left = self._opening(situation.limit) - spent
        # A check that is under way must end first, or valley would inherit rows in doubt.
        if left > 0 or self.bayes.checks.is_open(situation):
            return self.bayes.propose(situation)[: max(left, 1)]
        if spent:
            points = situation.plausible
            current = points[situation.current & points.ok]
            if len(current) < 3:  # they failed, or keep being measured in other contexts
                return self.bayes.propose(situation)
            self.spread = points.values[points.ok].std(axis=0)
            self.anchors, self.guess = current[np.arange(3) * len(current) // 6], self.bayes.best
        self.modelling = False
        return None

    def admits(self, U: Array, situation: Situation) -> Mask:
        return self.bayes.admits(U, situation)

    def limit_at_risk(self) -> int | None:
        return self.bayes.limit_at_risk()

    def notice(self, situation: Situation) -> int | None:
        return self.bayes.notice(situation)

    def judge(self, points: Points, situation: Situation) -> Points:
        return self.bayes.judge(points, situation)

    def predict(self, situation: Situation, context: Array, confidence: float) -> Prediction:
        return self.bayes.predict(situation, context, confidence)

    def start(self, known: Points) -> Steps[None]:
        self._take_over()
        yield from super().start(known)

    def respond(self, announced: bool) -> Steps[None]:
        yield from super().respond(announced)
        self._take_over()

    def withdraw(self, X: Array) -> None:
        super().withdraw(X)
        self.bayes.withdraw(X)
        self.anchors = self.anchors[~among(self.anchors.X, X)]

    def note_change(self, before: Points, after: Points) -> None:
        self.detector.before, self.detector.after = before, after

    def _take_over(self) -> None:
        """The model's front replaces the forecast, and old rows show any change since then."""
        if len(self.anchors):
            self.unexplored = False
            self.descent.follow(self.guess)
            self.detector.adopt(self.anchors)
            self.guess, self.anchors = self.guess[:0], self.anchors[:0]

    def _opening(self, limit: int | None) -> int:
        """How many evaluations of this episode go to bayes."""
        expected = self.task.budget or (median_low(self.lengths) if self.lengths else None)
        many = MANY_WITH_CONTEXT if self.task.contexts else MANY
        if expected is None:  # whoever would take so many rows at once has no lack of them
            return 0 if limit and limit >= many else OPENING
        if expected < many:
            return max(MANY, 2 * int(expected))
        # A whole front is slow to change its basin or level, which the context often foretells.
        return OPENING if self.task.contexts and self.task.m > 1 else 0

    def _begin_stretch(self, situation: Situation) -> None:
        """Of a change that bayes detected, its model tells whether it was marked."""
        is_first, self.stretch, detector = not self.stretch, situation.record.stretch, self.detector
        if self.modelling and self.stretch in self.bayes.checks.detected:
            return
        gaps = np.abs(detector.after.values - detector.before.values)
        detector.before = detector.after = self.task.unmeasured()
        with np.errstate(over="ignore"):
            self.moved += (gaps / (self.spread + 1e-300)).max() if len(gaps) else np.inf
        if not self.moved < MARKED:
            self._begin_episode(self.stretch)
        if is_first and len(situation.lengths) > 1:  # it was started anew, from the record
            self.lengths = situation.lengths[-3:].tolist()

    def _begin_episode(self, start: int) -> None:
        if start > self.episode:
            self.lengths = [*self.lengths[-2:], start - self.episode]
        self.episode, self.moved, self.modelling = start, 0.0, not too_large(self.task)
