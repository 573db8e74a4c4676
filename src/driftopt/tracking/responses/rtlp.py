"""RTLP (Wang, Jiang, Gao, Ma, Hu and Tan 2019): regression transfer learning prediction.

The old population and a few new uniform samples train a boosted regression of each objective,
which picks the next population out of uniform candidates. The paper names no scaling; we
standardize each objective, without which libsvm's defaults are useless in real units.
"""

from functools import partial
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import one_blas_thread
from driftopt.core.dominance import ranks
from driftopt.core.errors import InputError
from driftopt.core.parts import option
from driftopt.core.points import Points, Steps, join
from driftopt.core.selection import thin
from driftopt.core.variation import clip
from driftopt.models.kernels import gaussian_kernel
from driftopt.models.svr import fit_svr
from driftopt.models.tradaboost import boost
from driftopt.tracking.responses.base import Change, Response


class RTLP(Response):
    rounds: int = option(10, 1, 1000)  # K
    samples: int = option(50, 1, 5000)  # size of the target domain
    candidates: int = option(500, 1, 100_000)  # size of the test population
    noise: float = option(0.05, 0, 1)  # the paper gives no scale
    C: float = option(1.0, 1e-9)
    epsilon: float = option(0.1, 0)
    learner: Any = None  # a scikit-learn regressor in place of the SVR

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.learner is not None:
            from sklearn.utils.validation import has_fit_parameter

            if not has_fit_parameter(self.learner, "sample_weight"):
                raise InputError(
                    f"learner must be a regressor whose fit takes sample_weight: {self.learner!r}."
                )

    def respond(self, change: Change) -> Steps[Points]:
        source = change.population[change.population.ok]
        target = yield self.rng.random((self.samples, self.task.n))
        data, size = join(source, target[target.ok]), len(change.population)
        if not len(data):
            return (yield self.rng.random((size, self.task.n)))
        candidates = self.rng.random((self.candidates, self.task.n))
        with one_blas_thread():
            predicted = self.regression_transfer(data, len(source), candidates)
        return (yield self.initial_population(predicted, size))

    def regression_transfer(self, data: Points, sources: int, candidates: Array) -> Points:
        """The candidates with predicted values: one ensemble per objective and constraint."""
        mean, deviation = data.values.mean(axis=0), data.values.std(axis=0)
        Y = (data.values - mean) / np.where(deviation > 0, deviation, 1.0)
        everywhere = np.vstack([data.X, candidates])
        if self.learner is None:  # one kernel matrix serves all rounds and objectives
            learn = partial(self._svr, gaussian_kernel(everywhere, data.X, 1 / self.task.n))
        else:
            learn = partial(self._users_learner, everywhere)
        columns = [boost(partial(learn, y), y, sources, self.rounds) for y in Y.T.copy()]
        values = np.column_stack(columns) * deviation + mean
        return Points.measured(candidates, values[:, : self.task.m], values[:, self.task.m :])

    def initial_population(self, predicted: Points, size: int) -> Array:
        """The predicted fronts that fit whole, filled up with noisy copies."""
        rank = ranks(predicted)
        fitting = np.bincount(rank).cumsum().searchsorted(size, side="right")
        # As printed, a first front that is too large leaves the population empty; we thin it.
        chosen = thin(predicted[rank < max(int(fitting), 1)], size).X
        copies = chosen[self.rng.integers(len(chosen), size=size - len(chosen))]
        return np.vstack([chosen, clip(self.rng.normal(copies, self.noise))])

    def _svr(self, kernel: Array, y: Array, weights: Array) -> tuple[Array, Array]:
        coefficients, offset = fit_svr(kernel[: len(y)], y, self.C * weights, self.epsilon)
        predicted = kernel @ coefficients + offset
        return predicted[: len(y)], predicted[len(y) :]

    def _users_learner(self, X: Array, y: Array, weights: Array) -> tuple[Array, Array]:
        from sklearn.base import clone

        model = clone(self.learner)
        if model.get_params().get("random_state", 0) is None:  # or the run would not repeat
            model.set_params(random_state=int(self.rng.integers(2**31)))
        predicted = model.fit(X[: len(y)], y, sample_weight=weights).predict(X)
        return predicted[: len(y)], predicted[len(y) :]
