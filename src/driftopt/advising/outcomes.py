"""From a model of the measured columns to `Record.outputs`: the known part is computed.

The model's error passes through a formula on a fixed set of draws, in which the measured columns
err independently.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from driftopt.advising.parts import Band, Surrogate
from driftopt.advising.record import Record
from driftopt.advising.request import Request
from driftopt.core.arrays import Array, Mask
from driftopt.core.errors import InputError
from driftopt.data.roles import limit_ends
from driftopt.models.gp.calibration import INTERVAL

DRAWS, BATCH_ROWS = 128, 1_000
END = float(INTERVAL[2, 0])  # deviations to each end of an interval


class Spread(NamedTuple):
    """Each of shape (rows, columns). `value` is that at the model's own values."""

    value: Array
    low: Array
    high: Array
    median: Array
    mean: Array
    deviation: Array


def readings(model: Surrogate, record: Record, inputs: Array) -> Band:
    """New measurements of the outputs."""
    return of_readings(record, inputs, model.measurements(inputs))


def of_readings(record: Record, inputs: Array, measured: Band) -> Band:
    """The outputs that go with these readings of the targets."""
    if record.outputs.names == record.targets:
        return measured
    return _with_measured(record, spread(record.values, inputs, measured), measured)


def changes(model: Surrogate, record: Record, inputs: Array, start: Array) -> Band:
    """The change of the mean outputs on moving from the one row `start` to each input."""
    measured = model.change(inputs, start)
    if record.outputs.names == record.targets:
        return measured
    moved = _moved(record.values, inputs, start, model.levels(start), measured)
    return _with_measured(record, moved, measured)


def gains(
    model: Surrogate, record: Record, inputs: Array, start: Array, ignored: Mask | None = None
) -> Band:
    """Likewise the objectives' improvement. The `ignored` targets are not expected to move."""
    objectives = record.objectives
    ends = np.array([each for each in model.change(inputs, start) if each is not None])
    measured = Band(*(ends if ignored is None else ends - ignored * ends[0]))
    found = np.empty((len(ends), len(inputs), len(objectives)))
    if any(not record.is_direct(name) for name in objectives.names):
        moved = _moved(lambda *at: -record.costs(*at), inputs, start, model.levels(start), measured)
        found[:] = moved[: len(ends)]
    for i, name in enumerate(objectives.names):
        if record.is_direct(name):
            own = ends[:, :, record.targets.index(name)]
            found[:, :, i] = own if objectives.signs[i] < 0 else 0.0 - own[[0, 2, 1][: len(own)]]
    return Band(*found)


def spread(function: Callable[..., Array], inputs: Array, *bands: Band) -> Spread:
    """Of `function(inputs, *values)`, where each band has the interval of one of the values."""
    parts = []
    for rows in np.array_split(np.arange(len(inputs)), 1 + len(inputs) // BATCH_ROWS):
        normal = _normal(len(bands) * bands[0].value.shape[1])
        drawn = []
        for i, band in enumerate(bands):
            some = rows if len(band.value) > 1 else [0]
            value, low, high = (band.value[some] if e is None else e[some] for e in band)
            z = normal[:, None, i :: len(bands)]
            drawn.append(value + z / END * np.where(z > 0, high - value, value - low))
        found = function(inputs[rows], *drawn)
        value, found = found[0], np.where(np.isnan(found[1:]), found[0], found[1:])
        low, median, high = np.quantile(found, [0.05, 0.5, 0.95], axis=0, method="hazen")
        ends = np.minimum(low, value), np.maximum(high, value)
        parts.append([value, *ends, median, found.mean(axis=0), found.std(axis=0)])
    return Spread(*np.concatenate(parts, axis=1))


def check_defined(model: Surrogate, request: Request) -> None:
    """Gains are counted from the current settings, so the formulas must have a value there."""
    record, inputs = request.record, request.inputs(request.current[None])
    if not record.outputs.texts:
        return
    values = record.values(inputs, model.predict(inputs))[0]
    for name, value in zip([*record.objectives.names, *record.limited], values, strict=False):
        if np.isnan(value):
            raise InputError(
                f"The formula for {name} has no value at the current settings and context. Does it "
                "divide by zero, or take the root or logarithm of a negative number?"
            )


def preferred_directions(record: Record) -> tuple[Array, list[set[float]]]:
    """For each target: 1 if the objectives always want less of it, -1 if more, and else 0; and
    all such directions that some objective or limit may want.
    """
    n, count = len(record.inputs), len(record.targets)
    low, high = record.usable_extent()[:, n:]
    middle = (low + high) / 2
    half = np.maximum((high - low) / 2, 1e-6 * np.abs(middle) + 1e-12)
    probes = middle + np.array([-1, 0, 1])[:, None, None] * np.diag(half)
    inputs = np.tile(record.latest()[:n], (count, 1))
    costs, values = record.costs(inputs, probes), record.values(inputs, probes)
    least, most = np.isfinite(limit_ends(record.limits, record.outputs.names))
    wants = np.concatenate([costs, values[..., most], -values[..., least]], axis=2)
    slopes = np.sign(np.nan_to_num(np.diff(wants, axis=0)))
    own = slopes[..., : costs.shape[2]]
    signs = (own > 0).any(axis=(0, 2)) * 1.0 - (own < 0).any(axis=(0, 2))
    return signs, [set(slopes[:, i].flat) for i in range(count)]


def _moved(
    function: Callable[[Array, Array], Array], inputs: Array, start: Array, level: Band, by: Band
) -> Spread:
    def difference(rows: Array, before: Array, change: Array) -> Array:
        return function(rows, before + change) - function(start, before)

    return spread(difference, inputs, level, by)


def _with_measured(record: Record, computed: Spread, measured: Band) -> Band:
    """The measured columns keep the model's own figures."""
    columns = [record.outputs.names.index(name) for name in record.targets]
    parts = [(ours, own) for ours, own in zip(computed, measured, strict=False) if own is not None]
    for ours, own in parts:
        ours[:, columns] = own
    return Band(*(ours for ours, _ in parts))


@cache
def _normal(columns: int) -> Array:
    """A row of zeros, then evenly spread draws."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    shares = qmc.Sobol(columns, scramble=False).random(DRAWS) + 0.5 / DRAWS
    return np.vstack([np.zeros(columns), ndtri(shares)])
