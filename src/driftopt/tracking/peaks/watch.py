"""When to look for a change, and when to expect one."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.parts import Part
from driftopt.core.points import Points, Steps
from driftopt.tracking.detectors.sentinels import Sentinels
from driftopt.tracking.penalties import without_penalties

LENGTHS = 4  # of the latest environments
REGULAR = 0.15  # of their length; they are regular if they differ by less
CHECK_GAP = 200  # evaluations, where changes are announced


class Watch(Part):
    def reset(self) -> None:
        self.now = self.began = self.checked = 0  # counts of evaluations
        self.delay = 0  # the most by which the last change was noticed late
        self.lengths: list[int] = []
        self.announced = False  # whether the last change was

    @property
    def spent(self) -> int:
        return self.now - self.began

    def end_environment(self, announced: bool) -> None:
        self.lengths = [*self.lengths, self.spent][-LENGTHS:]
        self.began, self.announced = self.now, announced
        self.delay = self.now - max(self.checked, 0)

    def calm(self, margin: int) -> float:
        """For how many more evaluations no unannounced change is expected.

        A change that comes during a scout's sample is found late, and only from poor points.
        """
        if self.announced or not self.lengths:
            return np.inf
        low, high = min(self.lengths), max(self.lengths)
        if high - low > REGULAR * low or self.spent > (1 + REGULAR) * high:
            return np.inf
        return low - margin - self.delay - self.spent

    def evaluate(self, X: Array, detector: Sentinels, front: Points) -> Steps[Points]:
        if self.announced and detector.readings and self.now < self.checked + CHECK_GAP:
            return without_penalties((yield X), front)
        self.checked = self.now if detector.readings else -CHECK_GAP
        if self.announced or not detector.readings:
            return (yield from detector.watch(X, front))
        # Shuffled, a row near a peak follows soon after a change anywhere in the batch.
        order = self.rng.permutation(len(X))
        return (yield from detector.watch(X[order], front))[order.argsort()]
