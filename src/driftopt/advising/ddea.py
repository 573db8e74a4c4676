"""DDEA-SE: evolution on a selective ensemble of bagged RBF networks.

Wang, Jin, Sun and Doherty, "Offline data-driven evolutionary optimization using selective
surrogate ensembles" (2019). It knows one data set, so it runs afresh on the newest chunk.
"""

from dataclasses import dataclass

import numpy as np

from driftopt.advising.ktspi import ranking
from driftopt.advising.parts import Surrogate
from driftopt.advising.readings import complete_tables
from driftopt.advising.record import Record
from driftopt.advising.request import Request
from driftopt.advising.scaling import UnitCube
from driftopt.core.arrays import Array, Indices
from driftopt.core.errors import lookup
from driftopt.core.parts import check_options, option
from driftopt.core.sampling import latin_hypercube
from driftopt.core.selection import tournament
from driftopt.core.variation import mutate, sbx
from driftopt.models.rbf import Width, fit_networks

BAG_ROWS = 1_000  # not in the paper, whose data are far smaller: it bounds the cost of the pool
ETA = 15.0


class NetworkPool(Surrogate):
    """Networks on random halves of the newest chunk. It predicts the mean of them all."""

    def __init__(self, record: Record, rng: np.random.Generator, size: int, width: Width) -> None:
        self.cube = UnitCube(record)
        self.networks = []  # of the targets that were read in the same rows, the objective first
        groups = complete_tables(record)
        for tables in groups:
            X, Y = np.hsplit(tables[max(tables)], [len(record.inputs)])
            bags = [_bag(rng, len(X)) for _ in range(size)]
            self.networks.append(fit_networks(self.cube(X), Y, bags, X.shape[1], rng, width))
            if len(X) > 2 * BAG_ROWS:
                self.notes = (f"Each network saw {BAG_ROWS:,} random rows of the newest chunk.",)
        self._means = [each.blend(np.full((size, 1), 1 / size)) for each in self.networks]
        self.weights = (np.arange(len(record.chunks)) == max(groups[0])).astype(float)

    def predict(self, inputs: Array) -> Array:
        X = self.cube(inputs)
        return np.hstack([mean(X) for mean in self._means])


def _bag(rng: np.random.Generator, rows: int) -> Indices:
    if rows > 2 * BAG_ROWS:
        return rng.choice(rows, BAG_ROWS, replace=False)
    while len(bag := np.flatnonzero(rng.random(rows) < 0.5)) < min(rows, 2):
        pass
    return bag


@dataclass(frozen=True, kw_only=True)
class Bagging:
    """`width` is "nearest" in the authors' code and "largest" in their paper."""

    size: int = option(2_000, 1, 100_000)
    width: Width = "nearest"

    def __post_init__(self) -> None:
        check_options(self)
        lookup("width", self.width, dict.fromkeys(["nearest", "largest"]))

    def __call__(self, record: Record, rng: np.random.Generator) -> NetworkPool:
        return NetworkPool(record, rng, self.size, self.width)


@dataclass(frozen=True, kw_only=True)
class SelectiveSearch:
    """Returns only the best member of the last generation, which is the method's answer.

    Limits are judged at last by the whole pool, which may disagree with that generation's ensemble.
    So with limits the pick also gets the first population and each generation's best.
    """

    ensemble: int = option(100, 1)
    population: int = option(100, 2, 10_000)
    generations: int = option(100, 1, 10_000)

    def __post_init__(self) -> None:
        check_options(self)

    def __call__(
        self, pool: NetworkPool, request: Request, start: Array | None, rng: np.random.Generator
    ) -> Array:
        U = latin_hypercube(rng, self.population, len(request.current))
        models = rng.permutation(len(pool.networks[0].bias))
        groups = min(self.ensemble, len(models))
        edges = np.arange(groups + 1) * len(models) // groups
        tried = [U]
        for _ in range(self.generations):
            chosen = models[rng.integers(edges[:-1], edges[1:])]
            means = [each[chosen].blend(np.full((groups, 1), 1 / groups)) for each in pool.networks]
            mates = U[tournament(rng, np.arange(len(U)), len(U))]  # U is sorted, best first
            U = np.vstack([U, sbx(rng, U, mates, ETA), mutate(rng, U, ETA)])
            X = request.settings(U)
            inputs = pool.cube(request.inputs(X))
            order = ranking(request, X, np.hstack([mean(inputs) for mean in means]))
            U = U[order[: self.population]]
            tried.append(U[:1])
            # The next ensemble spans the pool's opinions of the best point.
            models = pool.networks[0].predict(inputs[order[:1]])[:, 0, 0].argsort()
        return np.vstack(tried) if request.record.limits else U[:1]
