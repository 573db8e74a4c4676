"""dCOEA, after Goh and Tan (2009): a subpopulation for each variable, and an archive.

This is a reconstruction. The bit flip rate, the fixed niche radius, the memory's capacity and the
restart around a stochastic competitor are our choices. The archive holds `population` points.
"""

from dataclasses import field

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.dominance import dominates, non_dominated
from driftopt.core.errors import InputError
from driftopt.core.parts import option
from driftopt.core.points import Points, Steps, join
from driftopt.core.sampling import latin_hypercube
from driftopt.core.selection import tournament
from driftopt.core.spread import check_pairs, distances
from driftopt.tracking.detectors.base import Detector
from driftopt.tracking.detectors.reevaluation import Reevaluation
from driftopt.tracking.method import Method

BITS = 30
TOP = 2**BITS - 1  # a gene is a whole number from 0 to TOP
_PLACES = 2 ** np.arange(BITS)


class DCOEA(Method):
    detector: Detector = field(default_factory=Reevaluation)
    subpopulation: int = option(10, 2, 1000)
    crossover_probability: float = option(0.8, 0, 1)
    flip_probability: float = option(1 / BITS, 0, 1)
    competition_interval: int = option(10, 1)
    stochastic_share: float = option(0.7, 0, 1)
    remembered: int = option(10, 0)  # at each change
    capacity: int = option(100, 1, 100_000)  # of the memory

    def reset(self) -> None:
        if not isinstance(self.detector, Detector):
            raise InputError(f"detector must be an instance of Detector, not {self.detector!r}.")
        check_pairs("dCOEA", self.task.population)
        self.genes = self.rng.integers(TOP + 1, size=(self.task.n, self.subpopulation))
        self.representatives = self.genes[:, 0].copy()
        self.archive = self.task.unmeasured()
        self.memory = self.archive.X
        self.age = 0  # generations so far
        self.due = ""  # "competition" just after a change, and "memory" one generation later

    def start(self, known: Points) -> Steps[None]:
        self.absorb(known)
        yield from self._generation(stochastic=False)

    def step(self) -> Steps[None]:
        changed = self.due == "competition"
        if not changed:
            yield from self.detector.check(self.archive)
        if self.due == "memory":
            self.absorb((yield self.memory))
        self.due = "memory" if changed else ""
        yield from self._generation(stochastic=changed)

    def respond(self, announced: bool) -> Steps[None]:
        self._remember(self.archive)
        self.archive, self.due = self.task.unmeasured(), "competition"
        yield from ()  # the next generation does the evaluating

    def members(self) -> Points:
        return self.archive

    def absorb(self, points: Points) -> None:
        size = self.task.population
        for first in range(0, len(points), 1000):  # in parts, to keep the table of pairs small
            archive = non_dominated(join(self.archive, points[first : first + 1000]))
            if len(archive) > size:
                shares = sharing(archive.F, archive.F, size)
                counts = shares.sum(axis=1)
                for _ in range(len(archive) - size):
                    crowded = counts.argmax()
                    counts -= shares[crowded]
                    counts[crowded] = -np.inf
                archive = archive[(counts > -np.inf).nonzero()[0]]
            self.archive = archive

    def inherit(self, fronts: list[Points]) -> None:
        for front in fronts:
            self._remember(front)
        rows = self.rng.integers(len(fronts[-1]), size=self.subpopulation)
        self.genes = _encode(fronts[-1].X[rows].T)
        self.representatives = self.genes[:, 0].copy()

    def _generation(self, stochastic: bool) -> Steps[None]:
        self.age += 1
        for i in range(self.task.n):
            if stochastic or self.age % self.competition_interval == 0:
                yield from self._compete(i, stochastic)
            else:
                place = yield from self._score(i, self.genes[i])
                winners = tournament(self.rng, place, self.subpopulation)
                self.genes[i] = self._vary(self.genes[i][winners])

    def _compete(self, i: int, stochastic: bool) -> Steps[None]:
        size, rng = self.subpopulation, self.rng
        strangers = min(int(round(self.stochastic_share * size, 9)), size - 1) * stochastic
        rivals = rng.permutation(np.delete(np.arange(self.task.n), i))[: size - 1 - strangers]
        own = rng.permutation(self.genes[i])[: size - 1 - strangers - len(rivals)]
        homes = [i, *rivals, *[i] * len(own)]
        sample = _encode(latin_hypercube(rng, strangers, 1)[:, 0])
        pool = np.concatenate([self.representatives[[i, *rivals]], own, sample])
        winner = (yield from self._score(i, pool)).argmin()
        if winner < len(homes):
            self.genes[i] = self._vary(rng.permutation(self.genes[homes[winner]]))
        else:
            self.genes[i] = pool[winner]
            self.genes[i, 1:] ^= self._masks(size - 1, self.flip_probability)

    def _score(self, i: int, candidates: Indices) -> Steps[Indices]:
        """Each candidate's place, by rank and then niche count. The first represents variable i."""
        X = np.empty((len(candidates), self.task.n))
        X[:] = self.representatives
        X[:, i] = candidates
        points = yield X / TOP
        self.absorb(points)
        rank = dominates(self.archive, points).sum(axis=0)
        niche = sharing(points.F, self.archive.F, self.task.population).sum(axis=1)
        order = np.lexsort((niche, rank))  # a failed row's niche count is NaN, which sorts last
        self.representatives[i] = candidates[order[0]]
        return order.argsort()

    def _vary(self, genes: Indices) -> Indices:
        """Uniform crossover of the first half with the second, then bit flips."""
        pairs = len(genes) // 2
        a, b = genes[:pairs], genes[pairs : 2 * pairs]
        crossed = self.rng.random(pairs) < self.crossover_probability
        swapped = (a ^ b) & (self._masks(pairs, 0.5) * crossed)
        children = np.concatenate([a ^ swapped, b ^ swapped, genes[2 * pairs :]])
        return children ^ self._masks(len(genes), self.flip_probability)

    def _masks(self, count: int, probability: float) -> Indices:
        return (self.rng.random((count, BITS)) < probability) @ _PLACES

    def _remember(self, front: Points) -> None:
        """The extreme points and random others enter the memory, and the oldest leave."""
        if len(front):
            rows = dict.fromkeys([*front.F.argmin(axis=0), *self.rng.permutation(len(front))])
            chosen = front.X[list(rows)[: self.remembered]]
            self.memory = np.vstack([self.memory, chosen])[-self.capacity :]


def sharing(F: Array, archive: Array, size: int) -> Array:
    """What each archive member adds to each row's niche count: max(0, 1 - d / sigma)."""
    if not len(archive):
        return np.zeros((len(F), 0))
    sigma = 2 / size ** (1 / max(F.shape[1] - 1, 1))
    columns = archive.T.copy()  # NumPy reduces along rows much faster
    unit = (columns.max(axis=1) - columns.min(axis=1)) * sigma
    unit[unit == 0] = sigma
    return np.maximum(1 - distances(F / unit, archive / unit), 0.0)


def _encode(X: Array) -> Indices:
    return np.rint(X * TOP).astype(np.int64, order="C")
