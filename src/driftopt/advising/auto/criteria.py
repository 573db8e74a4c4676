"""The objectives and limits as `auto` judges them, each on a scale of its own.

A measured column is judged on its model's scale. A formula, a control or a value to hit is judged
in the user's units.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from driftopt.advising import outcomes
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request
from driftopt.core.arrays import Array, Mask
from driftopt.models.gp.calibration import INTERVAL

EXACT_NOISE = 0.03  # of its range in the log: what stands in for the noise of a computed objective
STILL = 0.01  # of that range: what it costs to move another control across its own
EXACT = 1e-8  # of a quarter of that range: the scatter of a computed output under a limit


class Criteria:
    """At the settings `X`, a row each. `i` counts `Record.outputs`, the objectives first."""

    def __init__(self, model: DriftingProcess, request: Request, X: Array) -> None:
        self._model, self._request, self._record = model, request, request.record
        self._inputs = request.inputs(X)
        self.Z = model.history.standardize(self._inputs)
        names = self._record.objectives.names
        self._direct = [model.named[n] if self._record.is_direct(n) else None for n in names]

    def cost(self, i: int) -> tuple[Array, Array, Array]:
        """The objective as something to minimize: at the model's values, its mean, its std."""
        if target := self._direct[i]:
            mean, std = target.belief(self.Z)
            mean = self._record.objectives.signs[i] * mean
            return mean, mean, std
        costs, record, request = self._costs, self._record, self._request
        std, sources = costs.deviation[:, i], record.outputs.sources([record.objectives.names[i]])
        if not set(sources) & set(record.targets):
            # Nothing is in doubt, so the controls that it does not name would wander at no cost.
            named = np.isin(record.space.names, sources)
            X = np.where(named, request.current, self._inputs[:, : len(named)])
            std = STILL * request.spans[i] * request.moves(X)
        return costs.value[:, i], costs.mean[:, i], std

    def margins(self, i: int) -> tuple[Array, Array, Array]:
        """How many deviations a new reading lies above and below its limits, and their size."""
        request, ends = self._request, np.array([self._request.least[i], self._request.most[i]])
        if target := self._model.named.get(self._record.outputs.names[i]):
            mean, scatter = target.reading(self.Z)
            least, most = target.scaled.convert(ends)
            return (mean - least) / scatter, (most - mean) / scatter, scatter
        found, unit = self._readings, request.spans[i] / 4
        low, middle, high = (each[:, i] / unit for each in (found.low, found.median, found.high))
        down, up = np.maximum(np.array([middle - low, high - middle]) / outcomes.END, EXACT)
        least, most = ends / unit + [-10 * EXACT, 10 * EXACT]  # a value on the limit meets it
        return (middle - least) / down, (most - middle) / up, (down + up) / 2

    def gains(self, settings: Array, *, proven: bool = False) -> Array:
        """Over those settings: the value, the low and the high end, by row and objective.

        If `proven`, a computed gain owes nothing to the measured columns that showed no skill.
        """
        model, record = self._model, self._record
        start = self._request.inputs(settings[None])
        found = np.empty((3, len(self.Z), len(self._direct)))
        if not all(self._direct):
            found[:] = outcomes.gains(model, record, self._inputs, start)
            unskilled = np.array([proven and not each.trust.skill.shown for each in model.targets])
            if unskilled.any():
                without = np.array(outcomes.gains(model, record, self._inputs, start, unskilled))
                found = np.minimum(found, without)
        for i, target in enumerate(self._direct):
            if target:
                mean, deviation = target.shift(self.Z, model.history.standardize(start))
                found[:, :, i] = -record.objectives.signs[i] * mean + INTERVAL * deviation
        return found

    @cached_property
    def noises(self) -> Array:
        """The deviation of each objective's readings."""
        request, m = self._request, len(self._direct)
        found = np.array([target.noise if target else 0.0 for target in self._direct]) ** 0.5
        if all(self._direct):
            return found
        now = outcomes.readings(self._model, self._record, request.inputs(request.current[None]))
        _, low, high = np.array(now)[:, 0, :m]
        scatter = np.where(
            high > low, (high - low) / 2 / outcomes.END, EXACT_NOISE * request.spans[:m]
        )
        return np.where(found > 0, found, scatter)

    def steered(self, outputs: Iterable[int]) -> Mask:
        """Whether the controls bear on each: by its formula, or by the skill of a model in it."""
        record, named = self._record, self._model.named
        return np.array(
            [
                any(
                    named[name].trust.skill.shown if name in named else name in record.space.names
                    for name in record.outputs.sources([record.outputs.names[i]])
                )
                for i in outputs
            ],
            dtype=bool,
        )

    @cached_property
    def _costs(self) -> outcomes.Spread:
        return outcomes.spread(self._record.costs, self._inputs, self._model.levels(self._inputs))

    @cached_property
    def _readings(self) -> outcomes.Spread:
        measured = self._model.measurements(self._inputs)
        return outcomes.spread(self._record.values, self._inputs, measured)
