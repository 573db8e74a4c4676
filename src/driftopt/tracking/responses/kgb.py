"""KGB-DMOEA (Ye et al. 2022): naive Bayes learns which remembered points are useful again.

Departures: the memory is bounded, and its oldest points leave; the centroids join the population
with the values that they have just been given.
"""

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.dominance import non_dominated, ranks
from driftopt.core.parts import option
from driftopt.core.points import Points, Steps, join
from driftopt.core.spread import check_pairs, distances
from driftopt.core.variation import clip
from driftopt.tracking.responses.base import Change, Response


class KGB(Response):
    clusters: int = option(13, 1, 1000)
    candidates: int = option(50, 1, 1000)  # for each member
    noise: float = option(0.1, 0, 1)
    capacity: int = option(5000, 1, 1_000_000)

    def reset(self) -> None:
        check_pairs("KGB", self.task.population)
        self.memory = np.empty((0, self.task.n))
        self.labels = np.zeros(0, dtype=np.intp)

    def respond(self, change: Change) -> Steps[Points]:
        size, n, rng = len(change.population), self.task.n, self.rng
        front = non_dominated(change.population).X
        self.memory = np.vstack([self.memory, front])[-self.capacity :]
        if not len(self.memory):
            return (yield rng.random((size, n)))
        labels = np.append(self.labels, self.clusters + np.arange(len(front)))[-self.capacity :]
        self.labels, means = merge(self.memory, labels, self.clusters)
        centroids = yield clip(means)
        useful = ((ranks(centroids) == 0) & centroids.ok)[self.labels]
        good = self.memory[useful]
        pool = np.vstack(
            [rng.random((self.candidates * size, n)), clip(rng.normal(good, self.noise))]
        )
        missing = max(size - len(centroids), 0)
        ranked = [pool[self._classify(useful, pool)], good, rng.random((missing, n))]
        chosen = np.vstack([each[rng.permutation(len(each))[:missing]] for each in ranked])
        return join(centroids, (yield chosen[:missing]))

    def _classify(self, useful: Mask, candidates: Array) -> Mask:
        from sklearn.naive_bayes import GaussianNB

        if useful.all() or not useful.any() or not self.memory.var(axis=0).any():
            return np.ones(len(candidates), dtype=bool)
        return GaussianNB().fit(self.memory, useful).predict(candidates)


def merge(X: Array, labels: Indices, count: int) -> tuple[Indices, Array]:
    """Join the clusters with the nearest centroids until `count` are left: labels and centroids."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.zeros((len(sizes), X.shape[1]))
    np.add.at(means, labels, X / sizes[labels, None])
    table, home = distances(means, means), np.arange(len(sizes))
    np.fill_diagonal(table, np.inf)
    for _ in range(len(sizes) - count):
        a, b = divmod(int(table.argmin()), len(table))
        means[a] = (sizes[a] * means[a] + sizes[b] * means[b]) / (sizes[a] + sizes[b])
        sizes[a], sizes[b], home[home == b] = sizes[a] + sizes[b], 0, a
        table[a] = table[:, a] = np.where(sizes > 0, distances(means[a, None], means)[0], np.inf)
        table[b] = table[:, b] = table[a, a] = np.inf
    left, labels = np.unique(home[labels], return_inverse=True)
    return labels, means[left]
