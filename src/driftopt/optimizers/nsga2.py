"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan 2002)."""

import numpy as np

from driftopt.core.parts import option
from driftopt.core.points import Points, Steps
from driftopt.core.selection import contenders, survivors
from driftopt.core.variation import mutate, sbx
from driftopt.optimizers.base import Optimizer


class NSGA2(Optimizer):
    crossover_eta: float = option(20.0, 0)
    crossover_probability: float = option(1.0, 0, 1)
    mutation_eta: float = option(20.0, 0)

    def adopt(self, points: Points) -> None:
        self.population = survivors(points, self.size)

    def generation(self) -> Steps[None]:
        pairs = (self.size + 1) // 2
        # The population is sorted by rank and crowding, so the earlier row wins.
        first, second = contenders(self.rng, self.size, 2 * pairs)
        parents = self.population.X.take(np.minimum(first, second), 0)
        children = sbx(
            self.rng,
            parents[:pairs],
            parents[pairs:],
            self.crossover_eta,
            self.crossover_probability,
        )
        self.absorb((yield mutate(self.rng, children[: self.size], self.mutation_eta)))
