"""The outputs side by side, each on a scale on which its spread is about 1."""

import numpy as np

from driftopt.advising import outcomes
from driftopt.advising.auto.criteria import EXACT
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.parts import Band
from driftopt.advising.request import Request
from driftopt.core.arrays import Array
from driftopt.models.gp.calibration import INTERVAL


class Scales:
    """At the settings `X`. A measured column keeps its model's scale; the last axis is columns."""

    def __init__(self, model: DriftingProcess, request: Request, X: Array) -> None:
        self._model, self._record, self._inputs = model, request.record, request.inputs(X)
        names, objectives = request.record.outputs.names, request.record.objectives
        self._measured = [names.index(name) for name in model.named]
        self._is_plain, self._units = names == list(model.named), request.spans / 4
        goals = [objectives.values.get(name, np.nan) for name in names]
        given = np.array([request.least, request.most, goals])
        scaled = given / self._units + [[-10 * EXACT], [10 * EXACT], [0]]
        for i, target in zip(self._measured, model.targets, strict=True):
            scaled[:, i] = target.scaled.convert(given[:, i])
        self.least, self.most = scaled[:2]
        self._goals = scaled[2, : len(objectives)].clip(-1e9)
        self._hits = np.isfinite(given[2, : len(objectives)])

    def outputs(self, targets: Array) -> Array:
        """From the targets on their models' scales. NaN where a formula has no value."""
        if self._is_plain:
            return targets
        values = self._record.values(self._inputs, self._restored(targets)) / self._units
        values[..., self._measured] = targets
        return values

    def costs(self, outputs: Array) -> Array:
        """The objectives, to be minimized."""
        F = np.nan_to_num(outputs[..., : len(self._goals)])
        return np.where(self._hits, np.abs(F - self._goals), self._record.objectives.signs * F)

    def readings(self, means: Array, scatters: Array) -> tuple[Band, Array]:
        """From the targets' readings: the outputs' in the user's units, and their scatter here."""
        measured = Band(*self._restored(means + INTERVAL[:, :, None] * scatters))
        band = outcomes.of_readings(self._record, self._inputs, measured)
        _, low, high = np.array(band)
        found = np.maximum((high - low) / (2 * outcomes.END * self._units), EXACT)
        found[:, self._measured] = scatters
        return band, found

    def _restored(self, targets: Array) -> Array:
        columns = zip(self._model.targets, np.moveaxis(targets, -1, 0), strict=True)
        return np.stack([target.scaled.restore(values) for target, values in columns], axis=-1)
