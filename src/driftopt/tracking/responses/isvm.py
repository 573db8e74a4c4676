"""ISVM-DMOEA (Hu, Jiang, Gao, Tan and Cheung 2019): a classifier of all past Pareto sets.

The oversampling is that of the later journal version. Departures: each fit takes the new data and
the old support vectors, of which only the newest `capacity` are kept; and the search for points
that the classifier accepts ends after `draws` for each member, with the best of those drawn.
"""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import one_blas_thread
from driftopt.core.parts import option
from driftopt.core.spread import check_pairs, distances
from driftopt.core.variation import clip
from driftopt.models.kernels import gaussian_kernel
from driftopt.tracking.responses.base import Change, Response
from driftopt.tracking.responses.tools import best_of

GAMMA = 0.5
CHUNK = 200  # draws at a time; more would push their kernel matrix out of the cache


class ISVM(Response):
    oversampling: int = option(5, 1, 100)
    kept: float = option(0.25, 0, 1)  # share of the old population
    draws: int = option(1000, 1, 100_000)
    C: float | None = option(None, 1e-9)  # by default, cross-validated at the first change
    capacity: int = option(2000, 1, 100_000)

    def reset(self) -> None:
        check_pairs("ISVM", self.task.population)
        self.penalty = self.C
        self.support, self.signs = np.empty((0, self.task.n)), np.zeros(0)

    def propose(self, change: Change) -> Array:
        from sklearn.model_selection import GridSearchCV
        from sklearn.svm import SVC

        old, rng = change.population, self.rng
        if not old.ok.any():
            return rng.random(old.X.shape)
        positives = smote(rng, best_of(old).X, self.oversampling)
        X = np.vstack([self.support, positives, rng.random(positives.shape)])
        y = np.concatenate([self.signs, np.repeat([1.0, -1.0], len(positives))])
        model = SVC(gamma=GAMMA, random_state=0)
        if self.penalty is None:
            grid, folds = {"C": 2.0 ** np.arange(-5, 6)}, min(5, len(positives))
            search = GridSearchCV(model, grid, cv=folds, refit=False).fit(X, y)
            self.penalty = float(search.best_params_["C"])
        model.set_params(C=self.penalty).fit(X, y)
        newest = np.sort(model.support_)[-self.capacity :]
        self.support, self.signs = X[newest], y[newest]
        replaced = rng.permutation(len(old))[int(round(self.kept * len(old), 9)) :]
        X = old.X.copy()
        with one_blas_thread():
            X[replaced] = self._accepted(
                model.support_vectors_, model.dual_coef_[0], model.intercept_[0], len(replaced)
            )
        return X

    def _accepted(self, support: Array, weights: Array, offset: float, count: int) -> Array:
        """Uniform points on the positive side; those drawn first come first."""
        X, score = np.empty((0, self.task.n)), np.zeros(0)
        total = self.draws * self.task.population
        for drawn in range(0, total, CHUNK):
            fresh = self.rng.random((min(CHUNK, total - drawn), self.task.n))
            decision = gaussian_kernel(fresh, support, GAMMA) @ weights + offset
            X, score = np.vstack([X, fresh]), np.append(score, np.minimum(decision, 0.0))
            best = np.argsort(-score, kind="stable")[:count]
            X, score = X[best], score[best]
            if len(X) == count and not score.any():
                break
        return np.vstack([X, self.rng.random((count - len(X), self.task.n))])


def smote(rng: np.random.Generator, X: Array, times: int) -> Array:
    """The rows, and `times` as many points between a row and one of its 5 nearest neighbours."""
    nearest = distances(X, X).argsort(kind="stable")[:, min(len(X) - 1, 1) : 6]
    rows = np.tile(np.arange(len(X)), times)
    others = nearest[rows, rng.integers(nearest.shape[1], size=len(rows))]
    return np.vstack([X, clip(X[rows] + rng.random((len(rows), 1)) * (X[others] - X[rows]))])
