"""Tr-DMOEA (Jiang, Huang, Qiu, Huang and Yen 2018): transfer component analysis of objectives.

Uniform samples of both environments give a latent space. For each point of the old front, a local
search looks for a new point with the same image in it.

Departures: the old environment cannot be evaluated any more, so its sample is the one taken when
it began. The local search is projected finite-difference descent, and every call counts. A new
change ends it, and the next response starts from the same old front and sample.
"""

from collections.abc import Callable

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import one_blas_thread
from driftopt.core.dominance import non_dominated
from driftopt.core.parts import option
from driftopt.core.points import Points, Steps, join
from driftopt.core.spread import check_pairs
from driftopt.core.variation import clip
from driftopt.models.kernels import gaussian_kernel
from driftopt.tracking.responses.base import Change, Response

Embedding = Callable[[Array], Array]


class TrDMOEA(Response):
    dimension: int = option(20, 1)
    mu: float = option(0.5, 1e-9)
    rounds: int = option(20, 1, 10_000)  # a point costs at most rounds * (n + 1) evaluations

    def reset(self) -> None:
        check_pairs("Tr-DMOEA", self.task.population)
        self.sample = self.task.unmeasured()

    def begin(self, population: Points) -> None:
        self.sample = population

    def respond(self, change: Change) -> Steps[Points]:
        old, n = change.population, self.task.n
        new = yield self.rng.random((len(old), n))
        source = self.sample if self.sample.ok.any() else old
        front, population = non_dominated(old), new
        if len(front) and new.ok.any():
            embed = transfer_components(source.F[source.ok], new.F[new.ok], self.dimension, self.mu)
            found = yield from self._watched(self._descend(embed, embed(front.F)), change, new)
            population = join(found, (yield self.rng.random((len(old) - len(found), n))))
        self.sample = new
        return population

    def _watched(self, search: Steps[Points], change: Change, known: Points) -> Steps[Points]:
        """Run the search, looking for another change after each population's worth of rows."""
        X, spent = next(search), 0
        while True:
            points = yield X
            spent += len(X)
            if spent >= len(known):
                yield from change.detector.check(known)
                spent = 0
            try:
                X = search.send(points)
            except StopIteration as end:
                return end.value

    def _descend(self, embed: Embedding, targets: Array) -> Steps[Points]:
        """Each point has its own step length, which grows on success and shrinks on failure."""
        count, n = len(targets), self.task.n
        widths = [1 / levels if levels else 1e-6 for levels in self.task.levels or [0] * n]

        def loss(points: Points, rows: np.ndarray) -> Array:
            return np.where(points.ok, ((embed(points.F) - targets[rows]) ** 2).sum(axis=1), np.inf)

        moved = np.arange(count)
        current = yield self.rng.random((count, n))
        losses, lengths, slopes = loss(current, moved), np.full(count, 0.25), np.zeros((count, n))
        for _ in range(self.rounds - 1):
            moved = moved[current.ok[moved]]  # the others' slopes still hold
            for j, width in enumerate(widths):
                X = current.X[moved]
                shift = np.where(X[:, j] + width <= 1, width, -width)
                X[:, j] += shift
                slopes[moved, j] = (loss((yield clip(X)), moved) - losses[moved]) / shift
            outward = np.where(slopes > 0, current.X == 0, current.X == 1)
            slopes[outward | ~np.isfinite(slopes)] = 0.0
            norms = np.linalg.norm(slopes, axis=1)
            rows = np.flatnonzero(norms > 0)
            steps = slopes[rows] * (lengths[rows] / norms[rows])[:, None]
            trial = yield clip(current.X[rows] - steps)
            values = loss(trial, rows)
            better = values < losses[rows]
            lengths[rows] *= np.where(better, 1.5, 0.5)
            moved, places = rows[better], np.arange(count)
            losses[moved], places[moved] = values[better], count + np.flatnonzero(better)
            current = join(current, trial)[places]
        return current


def transfer_components(old: Array, new: Array, dimension: int, mu: float) -> Embedding:
    """The map phi, which keeps the samples' variance while bringing their means together."""
    from scipy.linalg import eigh

    Y = np.vstack([old, new])
    e = np.repeat([1 / len(old), -1 / len(new)], [len(old), len(new)])
    with one_blas_thread():
        K = gaussian_kernel(Y, Y, 1.0)
        gap, centred = K @ e, K - K.mean(axis=0)
        # K Hc K against K Lm K + mu I; the eigenvalues come in rising order.
        W = eigh(centred.T @ centred, np.outer(gap, gap) + mu * np.eye(len(Y)))[1][:, -dimension:]
    W = W / np.linalg.norm(W, axis=0)

    def embed(F: Array) -> Array:
        with one_blas_thread():
            return gaussian_kernel(F, Y, 1.0) @ W

    return embed
