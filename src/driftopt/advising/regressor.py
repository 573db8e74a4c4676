"""A user's own scikit-learn regressor as the model, with one objective or several."""

from functools import partial
from typing import Any

import numpy as np

from driftopt.advising.auto.verdict import MAX_OPTIONS, imbalance
from driftopt.advising.ktspi import MISSED, Evolution, TopAverage, score
from driftopt.advising.parts import Decision, Recipe, Surrogate
from driftopt.advising.record import Record
from driftopt.advising.request import Request
from driftopt.advising.scaling import UnitCube
from driftopt.core.arrays import Array
from driftopt.core.dominance import non_dominated
from driftopt.core.errors import InputError
from driftopt.core.points import Points
from driftopt.core.sampling import latin_hypercube
from driftopt.core.selection import thin
from driftopt.optimizers.base import minimize
from driftopt.optimizers.nsga2 import NSGA2

OLDEST_WEIGHT = 0.05  # of the newest chunk's
POPULATION, GENERATIONS = 60, 100


def regression(regressor: Any) -> Recipe:
    """The method that fits copies of `regressor` and searches their predictions."""
    from sklearn.base import clone, is_classifier

    try:
        regressor = clone(regressor)
    except TypeError:
        raise InputError(
            f"The model must be a scikit-learn regressor, like Ridge(), not {regressor!r}."
        ) from None
    name = type(regressor).__name__
    if hasattr(regressor, "__sklearn_tags__") and is_classifier(regressor):
        raise InputError(f"{name} is a classifier; the advisor needs a regressor.")
    model = partial(Regressors, regressor)
    return Recipe(name=name, surrogate=model, search=_search, pick=_pick, several_objectives=True)


class Regressors(Surrogate):
    """A copy for each target, on the unit cube. Older chunks count less, if it takes weights."""

    def __init__(self, regressor: Any, record: Record, rng: np.random.Generator) -> None:
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        self._cube, tables, name = (
            UnitCube(record),
            [*record.usable_tables()],
            type(regressor).__name__,
        )
        chunks = np.repeat(np.arange(len(tables)), [len(each) for each in tables])
        inputs, targets = np.hsplit(np.vstack(tables), [len(record.inputs)])
        weighs = has_fit_parameter(regressor, "sample_weight")
        weights = np.geomspace(1, OLDEST_WEIGHT if weighs else 1, len(tables))[::-1][chunks]
        if not weighs and len(tables) > 1:
            self.notes = (f"{name} takes no sample weights, so old chunks count as much as new.",)
        unseeded = [
            k for k, v in regressor.get_params().items() if k.endswith("random_state") and v is None
        ]
        X, self._models = self._cube(inputs), []
        for target, y in zip(record.targets, targets.T, strict=True):
            read, seeds = ~np.isnan(y), dict.fromkeys(unseeded, int(rng.integers(2**31)))
            given = {"sample_weight": weights[read] / weights[read].mean()} if weighs else {}
            self._models.append(clone(regressor).set_params(**seeds))
            try:
                self._models[-1].fit(X[read], y[read], **given)
            except ValueError as error:
                raise InputError(f"{name} cannot be fitted to {target}: {error}") from error
        shares = np.bincount(chunks, weights * ~np.isnan(targets[:, 0]), len(tables))
        self.weights = shares / shares.sum()

    def predict(self, inputs: Array) -> Array:
        X = self._cube(inputs)
        return np.column_stack([each.predict(X) for each in self._models]).astype(float)


def _search(
    model: Surrogate, request: Request, start: Array | None, rng: np.random.Generator
) -> Array:
    if len(request.record.objectives) < 2:
        return Evolution()(model, request, start, rng)

    def evaluate(U: Array) -> Points:
        return _judged(model, request, request.settings(U), U)

    first = latin_hypercube(rng, POPULATION, len(request.current))
    return minimize(NSGA2(), evaluate, first, GENERATIONS, int(rng.integers(2**32))).X


def _pick(model: Surrogate, request: Request, X: Array) -> Decision:
    if len(request.record.objectives) < 2:
        return TopAverage(share=0)(model, request, X)
    front = thin(non_dominated(_judged(model, request, X, X)), MAX_OPTIONS)
    front = front[front.F[:, 0].argsort()]
    best = front.X[imbalance(front.F).argmin()]
    if front.violation.any():
        return Decision(best, MISSED, options=front.X, warnings=(MISSED,))
    reason = "The most balanced trade-off found on the model. This method gives no verdict."
    return Decision(best, reason, options=front.X)


def _judged(model: Surrogate, request: Request, X: Array, rows: Array) -> Points:
    predicted = model.predict(request.inputs(X))
    costs = np.nan_to_num(request.record.costs(request.inputs(X), predicted))
    return Points(rows, costs, np.empty((len(X), 0)), score(request, X, predicted)[1])
