"""A memory, after Branke (1999): points of earlier fronts compete with the population."""

import numpy as np

from driftopt.core.dominance import non_dominated
from driftopt.core.parts import option
from driftopt.core.points import Points, Steps
from driftopt.core.selection import thin
from driftopt.tracking.responses.base import Change, Response


class Memory(Response):
    remembered: int = option(5, 1)  # well-spread points of each environment's front
    capacity: int = option(100, 1, 100_000)  # beyond this, the oldest leave

    def reset(self) -> None:
        self.store = np.empty((0, self.task.n))

    def respond(self, change: Change) -> Steps[Points]:
        X = np.vstack([change.population.X, self.store])
        newest = thin(non_dominated(change.population), self.remembered).X
        self.store = np.vstack([self.store, newest])[-self.capacity :]
        return (yield X)
