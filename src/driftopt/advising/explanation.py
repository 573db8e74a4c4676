"""What a report shows beside the advice: each control's effect, and the drift between chunks."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftopt.advising import outcomes
from driftopt.advising.parts import Surrogate
from driftopt.advising.record import Record
from driftopt.advising.request import Request
from driftopt.core.arrays import Array, Indices
from driftopt.core.sampling import evenly_spaced

CURVE_POINTS = 41
SHOWN_ROWS = 400
ROWS_PER_CHUNK = 200


@dataclass(frozen=True)
class Effect:
    """An output against one control, with the others at their advised values."""

    control: str
    target: str
    levels: list[Any] | None
    """A choice's levels; `grid` and `data_x` then hold indices into them."""
    grid: Array
    value: Array
    low: Array | None
    """With `high`, the 90 % interval of the change from the advised setting, laid on `value`."""
    high: Array | None
    data_x: Array
    """Logged values of the control, in rows drawn from the chunks by their weight."""
    data_y: Array
    """Those rows' targets, less what the model puts down to other columns and chunk offsets."""


@dataclass(frozen=True)
class ChunkSummary:
    label: str
    rows: int
    weight: float
    mean: dict[str, float]
    """Each target's mean as logged. This and the next two are NaN if it has no reading."""
    shift: dict[str, float]
    """The drift in level: how far the targets lay above what today's model gives for its rows."""
    misfit: dict[str, float]
    """The drift in shape, with the noise: the deviation that remains around that shift."""


@dataclass(frozen=True)
class Explanation:
    effects: list[Effect]
    chunks: list[ChunkSummary]


def explain(model: Surrogate, request: Request) -> Explanation:
    """`request.current` holds the advised settings."""
    record, inputs = request.record, len(request.record.inputs)
    summaries, shown, residuals = [], [], []
    weights = model.weights.tolist()
    for chunk, values, weight in zip(record.chunks, record.usable_tables(), weights, strict=True):
        rows = values[_read_rows(values[:, inputs:], ROWS_PER_CHUNK)]
        errors = record.values(*np.hsplit(rows, [inputs]))
        if len(rows):
            errors = errors - _expected(model, record, rows[:, :inputs])
        shift = _mean(errors)
        means = _mean(record.values(*np.hsplit(values, [inputs])))
        figures = means, shift, np.sqrt(_mean((errors - shift) ** 2))
        named = (dict(zip(record.outputs.names, each.tolist(), strict=True)) for each in figures)
        summaries.append(ChunkSummary(chunk.label, chunk.rows, weight, *named))
        drawn = _read_rows(errors, max(math.ceil(weight * SHOWN_ROWS), 1))
        shown.append(rows[drawn])
        residuals.append((errors - shift)[drawn])
    logged, residual, seen = np.vstack(shown), np.vstack(residuals), record.usable_extent()
    effects = [
        effect
        for column in range(len(record.space))
        for effect in _effects(model, request, column, seen[:, column], logged[:, column], residual)
    ]
    return Explanation(effects, summaries)


def _expected(model: Surrogate, record: Record, inputs: Array) -> Array:
    return record.values(inputs, model.predict(inputs))


def _read_rows(targets: Array, most: int) -> Indices:
    """At most so many evenly spaced rows among those that have each target."""
    picks = []
    for column in targets.T:
        read = np.flatnonzero(~np.isnan(column))
        picks.append(read[evenly_spaced(len(read), most)])
    return np.unique(np.concatenate(picks))


def _mean(values: Array) -> Array:
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    return np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan)


def _effects(
    model: Surrogate, request: Request, column: int, seen: Array, logged: Array, residual: Array
) -> list[Effect]:
    record, advised = request.record, request.inputs(request.current[None])
    name = record.space.names[column]

    def varied(values: Array) -> Array:
        inputs = np.repeat(advised, len(values), axis=0)
        inputs[:, column] = values
        return inputs

    ends = [*seen, request.current[column]]
    grid = np.linspace(min(ends), max(ends), CURVE_POINTS)
    if record.space.log[column] and min(ends) > 0:
        grid = np.geomspace(min(ends), max(ends), CURVE_POINTS)
    grid = np.unique(record.space.nearest(varied(grid)[:, : len(record.space)])[:, column])
    if name in record.levels:
        grid = np.arange(len(record.levels[name]), dtype=float)
    base = _expected(model, record, advised)
    value, low, high = (
        None if part is None else base + part
        for part in outcomes.changes(model, record, varied(grid), advised)
    )
    assert value is not None
    adjusted = _expected(model, record, varied(logged)) + residual
    read = ~np.isnan(residual)
    return [
        Effect(
            name,
            target,
            record.levels.get(name),
            grid,
            value[:, i],
            None if low is None else low[:, i],
            None if high is None else high[:, i],
            logged[read[:, i]],
            adjusted[read[:, i], i],
        )
        for i, target in enumerate(record.outputs.names)
    ]
