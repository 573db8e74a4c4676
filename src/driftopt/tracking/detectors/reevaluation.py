"""The published methods' detector: evaluate some members again and compare."""

import math

import numpy as np

from driftopt.core.parts import option
from driftopt.core.points import Points, Steps
from driftopt.tracking.detectors.base import Detector
from driftopt.tracking.method import Changed


class Reevaluation(Detector):
    """Any difference above `tolerance` is a change, so noise sets it off every time."""

    share: float = option(0.1, 1e-6, 1)
    tolerance: float = option(1e-10, 0)

    @property
    def count(self) -> int:
        """Probes in a generation."""
        return math.ceil(round(self.share * self.task.population, 9))

    def check(self, population: Points) -> Steps[None]:
        return self.probe(population, self.count)

    def probe(self, population: Points, count: int) -> Steps[None]:
        measured = population.ok.nonzero()[0]
        before = population[measured[self.rng.random(len(measured)).argsort()[:count]]]
        after = yield before.X
        old, new = before.values, after.values
        if old.tobytes() == new.tobytes():
            return
        # The relative term keeps rounding in large values from counting. A failed row is NaN
        # and so shows nothing.
        if (np.abs(new - old) > self.tolerance + 1e-12 * np.abs(old)).any():
            self.before, self.after = before[after.ok], after[after.ok]
            raise Changed
