"""The rows that must not steer the advice: shutdowns and typing errors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from driftopt.advising.shutdowns import Column, find_shutdowns
from driftopt.core.arrays import Array, Mask
from driftopt.files.flagged import EXAMPLES, LeftOut
from driftopt.files.suspects import sample_of, typing_errors

if TYPE_CHECKING:
    from driftopt.advising.record import Record


@dataclass(frozen=True)
class Faults:
    usable: Mask
    stopped: Mask
    collapsed: list[str]
    """The columns that show the shutdowns."""
    mistyped: dict[str, Mask]
    """By column; each row stands under the first that is wrong in it."""


@dataclass(frozen=True, eq=False)
class Screening:
    usable: Mask
    """Over the rows of all chunks, in order."""
    floors: Array
    """Each control's least running value if it collapses in shutdowns, and otherwise -inf."""
    left_out: list[LeftOut]
    warnings: list[str]


def find_faults(
    column: Column,
    inputs: Sequence[str],
    targets: Sequence[str],
    directions: Mapping[str, str],
    bounds: Mapping[str, tuple[float, float]],
) -> Faults:
    """`column` gives a column over the whole log; `inputs` are those that hold numbers."""
    stopped, collapsed = find_shutdowns(column, inputs, targets, directions)
    running, usable, mistyped = ~stopped, ~stopped, {}
    for name in inputs:
        wrong = np.zeros(len(usable), dtype=bool)
        wrong[running] = typing_errors(column(name)[running], bounds.get(name))
        wrong &= usable
        if 0 < np.count_nonzero(wrong) < np.count_nonzero(usable):
            mistyped[name] = wrong
            usable &= ~wrong
    return Faults(usable, stopped, collapsed, mistyped)


def screen(record: Record) -> Screening:
    space, column = record.space, record.column
    floors = np.full(len(space), -np.inf)
    if not record.chunks:
        return Screening(np.zeros(0, dtype=bool), floors, [], [])
    inputs = [name for name in record.inputs if name not in record.levels]
    bounds = dict(zip(space.names, zip(space.lower, space.upper, strict=True), strict=True))
    directions = record.outputs.directions(record.objectives.directions)
    faults = find_faults(column, inputs, record.targets, directions, bounds)

    left_out = [
        _entry(record, rows, f"{name} looks like a typing error", name)
        for name, rows in faults.mistyped.items()
    ]
    if faults.stopped.any():
        reason = f"a shutdown, with {', '.join(faults.collapsed)} near zero"
        left_out.insert(0, _entry(record, faults.stopped, reason, faults.collapsed[0]))
        for i, name in enumerate(space.names):
            if name in inputs:
                values = column(name)
                idle, running = sample_of(values[faults.stopped]), values[faults.usable]
                falls = np.median(np.abs(idle)) < np.median(sample_of(running)) / 5
                floors[i] = running.min() if falls or name in faults.collapsed else -np.inf
    warnings = [
        f"Left out {each} ({'; '.join(each.examples)}{'; and more' * (each.rows > EXAMPLES)})."
        for each in left_out
    ]
    if faults.stopped[-1]:
        latest = record.place(int(np.flatnonzero(faults.usable)[-1]))
        warnings.append(f"The log ends in a shutdown. Its latest running row is {latest}.")
    return Screening(faults.usable, floors, left_out, warnings)


def _entry(record: Record, rows: Mask, reason: str, name: str) -> LeftOut:
    found, values = np.flatnonzero(rows), record.column(name)
    examples = [f"{record.place(i)}, column {name!r}: {values[i]:g}" for i in found[:EXAMPLES]]
    return LeftOut(reason, len(found), examples)
