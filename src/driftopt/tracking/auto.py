"""`auto`: `bayes` while evaluations are few, and `valley` once they are many."""

from dataclasses import field

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.points import Points, Steps
from driftopt.tracking.bayes.method import Bayes, too_large
from driftopt.tracking.method import Prediction
from driftopt.tracking.situation import Situation
from driftopt.tracking.valley.method import Valley

OPENING = 100  # evaluations that bayes spends on an episode that valley then takes over
SHORT, LONG = 150, 250  # episodes are left to bayes alone, or to valley alone
SLIGHT = 0.02  # changes that add up to less, in the results' spreads, do not end an episode


class Auto(Valley):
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

    def propose(self, situation: Situation) -> Array | None:
        if situation.record.stretch != self.stretch:
            self._begin_stretch(situation.record.stretch)
        if not self.modelling:
            return None
        expected = self.task.budget or (np.median(self.lengths) if self.lengths else None)
        spent = situation.record.evaluations + len(situation.awaited) - self.episode
        # A check that is under way must end first, or valley would inherit rows in doubt.
        if (left := self._opening(expected) - spent) > 0 or self.bayes.checks.is_open(situation):
            if len(values := situation.points.values[situation.points.ok]):
                self.spread = np.maximum(self.spread, values[-OPENING:].std(axis=0))
            return self.bayes.propose(situation)[: max(left, 1)]
        self.modelling = False
        current = (
            situation.points[situation.current & situation.points.ok] if spent else self.anchors
        )
        if len(current):
            self.anchors = current[np.unique(np.linspace(0, len(current) // 2, 3).astype(np.intp))]
            self.guess = self.bayes.best
        return None

    def notice(self, situation: Situation) -> int | None:
        return self.bayes.notice(situation)

    def predict(self, situation: Situation, context: Array, confidence: float) -> Prediction:
        return self.bayes.predict(situation, context, confidence)

    def start(self, known: Points) -> Steps[None]:
        self._take_over()
        yield from super().start(known)

    def respond(self, announced: bool) -> Steps[None]:
        yield from super().respond(announced)
        self._take_over()

    def _take_over(self) -> None:
        """The model's front replaces the forecast, and old rows show any change since then."""
        if len(self.anchors):
            self.unexplored = False
            self.descent.follow(self.guess)
            self.detector.adopt(self.anchors)
            self.guess, self.anchors = self.guess[:0], self.anchors[:0]

    def _opening(self, expected: float | None) -> int:
        if expected is None:
            return OPENING
        if expected <= SHORT:
            return 2 * SHORT
        return OPENING if expected < LONG or self.task.contexts else 0

    def _begin_stretch(self, stretch: int) -> None:
        detector = self.bayes.checks if self.modelling else self.detector
        gaps = np.abs(detector.after.values - detector.before.values)
        detector.before = detector.after = self.task.unmeasured()
        self.moved += (gaps / (self.spread + 1e-300)).max() if len(gaps) else np.inf
        self.stretch = stretch
        if not self.moved < SLIGHT:
            if self.episode or stretch < SHORT:  # a long first episode is no guide to later ones
                self.lengths = [*self.lengths[-2:], stretch - self.episode]
            self.episode, self.moved, self.modelling = stretch, 0.0, not too_large(self.task)
