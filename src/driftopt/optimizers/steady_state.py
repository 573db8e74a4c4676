"""The search of SGEA (Jiang and Yang 2017): one child at a time, then a generational selection.

A point's fitness is the number of members that dominate it.
"""

from collections.abc import Callable

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled, helper
from driftopt.core.dominance import dominates
from driftopt.core.parts import option
from driftopt.core.points import Points, Steps, join
from driftopt.core.selection import contenders
from driftopt.core.spread import check_pairs, truncate
from driftopt.core.variation import mutate_in_place, sbx_in_place
from driftopt.optimizers.base import Optimizer


class SteadyState(Optimizer):
    crossover_eta: float = option(20.0, 0)
    crossover_probability: float = option(1.0, 0, 1)
    mutation_eta: float = option(20.0, 0)

    def reset(self) -> None:
        super().reset()
        check_pairs("SGEA", self.size)
        self.fitness = np.zeros(0, dtype=np.intp)

    def adopt(self, points: Points) -> None:
        """Environmental selection."""
        # Reversed, so that a repeated point keeps its first place.
        places = {bytes(x): i for i, x in reversed(list(enumerate(points.X)))}
        points = points[np.sort(np.array(list(places.values())))]
        if len(points) > 4 * self.size:  # a flood of added rows is taken in a part at a time
            self.adopt(points[: self.size])
            for first in range(self.size, len(points), 3 * self.size):
                self.absorb(points[first : first + 3 * self.size])
            return
        beats = dominates(points, points)
        fitness = beats.sum(axis=0)
        best = np.flatnonzero((fitness == 0) & points.ok)
        if len(best) > self.size:
            kept = best[truncate(points.F[best], self.size)]
        else:
            copies = self.rng.integers(len(points), size=max(self.size - len(points), 0))
            kept = np.concatenate([fitness.argsort(kind="stable")[: self.size], copies])
        self.population, self.fitness = points[kept], beats[kept].sum(axis=0)[kept]

    def generation(self) -> Steps[None]:
        elite = self.population
        yield from self.breed()
        self.absorb(elite)

    def breed(self, look: Callable[[], Steps[None]] | None = None, looks: int = 0) -> Steps[None]:
        """As many children as members. `look` runs before each of the first `looks` of them."""
        size, rng, fitness = self.size, self.rng, self.fitness
        # The members and the archive are row numbers in one table, which the children fill.
        table = join(self.population, self.task.unmeasured(self.population.X))
        X, F, G, violation = table.X, table.F, table.G, table.violation
        members, archive = np.arange(size), np.zeros(2 * size, dtype=np.intp)
        archived = int(np.count_nonzero(fitness == 0))
        archive[:archived] = np.flatnonzero(fitness == 0)
        # Drawing for all children at once is much faster.
        n, rivals = self.task.n, contenders(rng, size, 2 * size).reshape(4, size).T.tolist()
        crossings, mutations = rng.random((size, 1, 2 * n + 1)), rng.random((size, 1, n))
        draws = zip(rivals, rng.random((size, 3)).tolist(), crossings, mutations, strict=True)
        for row, ((a, b, c, d), (coin, pick, tie), crossing, mutation) in enumerate(draws, size):
            if look and row < size + looks:
                self.population = table[members]
                yield from look()
            first = members[a if fitness[a] <= fitness[b] else b]
            if coin < 0.5:
                second = members[c if fitness[c] <= fitness[d] else d]
            else:
                second = archive[int(pick * archived)]
            pair = X.take((first, second), 0)
            sbx_in_place(pair, crossing, self.crossover_eta, self.crossover_probability)
            mutate_in_place(pair[:1], mutation, self.mutation_eta, 1 / n)
            child = yield pair[:1]
            X[row], F[row], violation[row] = child.X, child.F, child.violation[0]
            if G.size:
                G[row] = child.G
            archived = _update(X, F, violation, row, members, fitness, archive, archived, tie)
        self.population = table[members]


@compiled
def _update(
    X: Array,
    F: Array,
    violation: Array,
    child: int,
    members: Indices,
    fitness: Indices,
    archive: Indices,
    archived: int,
    tie: float,
) -> int:
    """Offer a row to the population and to the archive. Returns the archive's new size."""
    for member in members:
        j = 0
        while j < X.shape[1] and X[member, j] == X[child, j]:
            j += 1
        if j == X.shape[1]:
            return archived
    score = worst = ties = 0
    for i in range(len(members)):
        outcome = _compare(F, violation, child, members[i])
        score += outcome < 0
        fitness[i] += outcome > 0
        if fitness[i] > worst:
            worst, ties = fitness[i], 0
        ties += fitness[i] == worst
    if score <= worst:
        skip = int(tie * ties)
        for i in range(len(members)):
            if fitness[i] == worst:
                if skip == 0:
                    members[i], fitness[i] = child, score
                skip -= 1
    if score > 0:
        return archived
    kept = 0
    for i in range(archived):
        outcome = _compare(F, violation, child, archive[i])
        if outcome < 0:  # then the child dominates none of the archive, so none has left
            return archived
        if outcome == 0:
            archive[kept] = archive[i]
            kept += 1
    archive[kept] = child
    return kept + 1


@helper
def _compare(F: Array, violation: Array, a: int, b: int) -> int:
    """1 if row a dominates row b, -1 if b dominates a, or 0."""
    if violation[a] != violation[b]:
        return 1 if violation[a] < violation[b] else -1
    better = worse = 0
    for j in range(F.shape[1]):
        better |= F[a, j] < F[b, j]
        worse |= F[a, j] > F[b, j]
    return better - worse
