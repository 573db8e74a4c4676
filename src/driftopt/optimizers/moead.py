"""MOEA/D-DE (Li and Zhang 2009): a member for each weight vector, improved by its neighbours.

Subproblems are visited in random order. Under constraints the smaller violation wins.
"""

import math
from functools import lru_cache

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled
from driftopt.core.errors import InputError
from driftopt.core.parts import option
from driftopt.core.points import Points, Steps, join
from driftopt.core.sampling import simplex_lattice
from driftopt.core.spread import check_pairs, distances
from driftopt.core.variation import mutate
from driftopt.optimizers.base import Optimizer


class MOEAD(Optimizer):
    neighbours: int = option(20, 2)  # T
    local: float = option(0.9, 0, 1)  # the chance of mating within the neighbourhood
    replacements: int = option(2, 1)
    F: float = option(0.5, 0)
    CR: float = option(1.0, 0, 1)
    mutation_eta: float = option(20.0, 0)

    def reset(self) -> None:
        super().reset()
        if self.task.m < 2:
            raise InputError("MOEA/D needs two or more objectives to weigh. Use auto or dnsga2-a.")
        check_pairs("MOEA/D", self.task.population)
        self.ideal = np.full(self.task.m, np.inf)  # z

    @property
    def size(self) -> int:
        return len(self._lattice()[0])

    def adopt(self, points: Points) -> None:
        """Row i serves subproblem i, and further rows compete. The ideal point starts afresh."""
        self.population = points[: self.size]
        self.ideal = np.fmin.reduce(self.population.F, initial=np.inf)
        self.absorb(points[self.size :])

    def absorb(self, points: Points) -> None:
        table, members = join(self.population, points), np.arange(self.size)
        for row in range(self.size, len(table)):
            self._offer(table, members, row, [self.rng.permutation(self.size)])
        self.population = table[members]

    def generation(self) -> Steps[None]:
        size, rng = self.size, self.rng
        # The members are row numbers in one table, which the children fill.
        table = join(self.population, self.task.unmeasured(self.population.X))
        members, row = np.arange(size), size
        steps = self.F * (rng.random(self.population.X.shape) < self.CR)
        for parents, pools in self._batches():
            x, a, b = table.X.take(members.take(parents), 0)
            moved = x + steps[row - size : row - size + len(x)] * (a - b)
            children = yield mutate(rng, moved, self.mutation_eta)
            rows = slice(row, row + len(x))
            table.X[rows], table.F[rows], table.G[rows] = children.X, children.F, children.G
            table.violation[rows] = children.violation
            self._offer(table, members, row, pools)
            row += len(x)
        self.population = table[members]

    def _batches(self) -> list[tuple[Indices, list[Indices]]]:
        """Plan a generation: each child's three parents, and its pool in random order.

        A child joins the batch before it if none of that batch can replace its parents. So the
        run is that of one child at a time, in fewer calls.
        """
        size, rng = self.size, self.rng
        order = rng.permutation(size)
        near = rng.permuted(self._lattice()[1][order], axis=1)
        local = rng.random(size) < self.local
        pools = [near[k] if local[k] else rng.permutation(size) for k in range(size)]
        lengths = np.where(local, near.shape[1], size)
        a = rng.integers(lengths)
        b = (a + rng.integers(1, lengths)) % lengths
        parents, starts, at_risk = [], [0], set[int]()
        for k, (i, pool) in enumerate(zip(order.tolist(), pools, strict=True)):
            listed = pool.tolist()
            parents.append((i, listed[a[k]], listed[b[k]]))
            if not at_risk.isdisjoint(parents[-1]):
                starts.append(k)
                at_risk.clear()
            at_risk.update(listed)
        columns = np.array(parents).T
        bounds = zip(starts, [*starts[1:], size], strict=True)
        return [(columns[:, start:end], pools[start:end]) for start, end in bounds]

    def _offer(self, table: Points, members: Indices, first: int, pools: list[Indices]) -> None:
        weights, F, violation = self._lattice()[0], table.F, table.violation
        for row, pool in enumerate(pools, first):
            _replace(F, violation, row, members, pool, weights, self.ideal, self.replacements)

    def _lattice(self) -> tuple[Array, Indices]:
        return lattice(self.task.m, self.task.population, self.neighbours)


@lru_cache(maxsize=8)
def lattice(m: int, at_least: int, neighbours: int) -> tuple[Array, Indices]:
    """The smallest simplex lattice with `at_least` weights, and the nearest weights of each."""
    H = 1
    while math.comb(H + m - 1, m - 1) < at_least:
        H += 1
    parts = simplex_lattice(m, H)
    nearest = [distances(row[None], parts)[0].argsort(kind="stable")[:neighbours] for row in parts]
    return np.maximum(parts / H, 1e-6), np.array(nearest)


@compiled
def _replace(
    F: Array,
    violation: Array,
    child: int,
    members: Indices,
    pool: Indices,
    weights: Array,
    ideal: Array,
    left: int,
) -> None:
    """Update the ideal point; the child replaces the first `left` of the pool that it equals."""
    if violation[child] == np.inf:
        return
    for j in range(len(ideal)):
        ideal[j] = min(ideal[j], F[child, j])
    for i in pool:
        member, new, old = members[i], 0.0, 0.0
        if violation[child] == violation[member]:
            for j in range(len(ideal)):  # the Tchebycheff function
                new = max(new, weights[i, j] * (F[child, j] - ideal[j]))
                old = max(old, weights[i, j] * (F[member, j] - ideal[j]))
        if violation[child] <= violation[member] and new <= old:
            members[i] = child
            left -= 1
            if left == 0:
                return
