"""The user's record: what each column is for, and every chunk that was added."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from driftopt.advising.screening import Screening, screen
from driftopt.core.arrays import Array, Indices
from driftopt.core.errors import InputError, check_number, lookup, unknown
from driftopt.core.objectives import Objectives
from driftopt.core.sampling import evenly_spaced
from driftopt.core.space import Choice, Space
from driftopt.data.columns import (
    LARGEST_VALUE,
    as_codes,
    as_numbers,
    holds_categories,
    read_columns,
)
from driftopt.data.outputs import Outputs
from driftopt.data.roles import Limits, Roles
from driftopt.data.times import as_dates, date_text, read_duration, read_times, seconds_text

MAX_INPUTS = 200
MAX_LEVELS = 1_000
MAX_SIZE = 250_000_000
ADDED_ROW = 0  # the row number of a joined sample, which is no row of the user's log


def check_inputs(count: int) -> None:
    check_number("The number of controls and context columns", count, 1, MAX_INPUTS)


@dataclass(frozen=True, eq=False)
class Chunk:
    """`values` has the columns `Record.names`, with a level as its index in `Record.levels`.

    Its inputs are complete; a result that a row lacks is NaN.
    """

    label: str
    values: Array
    dropped: int = 0
    times: Array | None = None
    """Never falling: seconds since 1970 for dates, and otherwise the user's numbers."""
    row_numbers: Indices | None = None
    """Each row's number in the user's table, unless they simply count from 1."""

    @property
    def rows(self) -> int:
        return len(self.values)

    @cached_property
    def extent(self) -> Array:
        """The least and the greatest value of each column; NaN for a result without readings."""
        return _extent(self.values)

    def spaced(self, most: int) -> Array:
        """At most so many rows, evenly spaced."""
        return self.values[evenly_spaced(self.rows, most)]

    @cached_property
    def outline(self) -> tuple[int, bytes]:
        return self.rows, np.nan_to_num(self.extent).tobytes()

    def repeats(self, other: Chunk) -> bool:
        """Whether both hold the same rows, in any order."""
        if self.outline != other.outline:
            return False
        tables = (
            each.values if each.times is None else np.column_stack([each.values, each.times])
            for each in (self, other)
        )
        mine, theirs = (each[np.lexsort(each.T)] for each in tables)
        return np.array_equal(mine, theirs, equal_nan=True)


class Record(Roles):
    """A record never changes: `with_table` gives a longer one, so a refusal cannot damage it.

    Its `targets` are the measured columns. The `outputs` follow from those and the inputs.
    """

    def __init__(
        self,
        space: Space,
        objectives: Objectives,
        context: Sequence[str] | Mapping[str, str],
        limits: Limits,
        time: str | None = None,
        delays: Mapping[str, Any] | None = None,
        formulas: Mapping[str, str] | None = None,
        min_gain: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__(space, objectives, context, limits)
        check_inputs(len(self.inputs))
        for name in objectives.names:
            if name not in space.names or name in self.limits:
                self.check_one_role(name)
        if not self.targets:
            raise InputError("Name an objective, or a limit to stay within.")
        self.outputs = Outputs(self.inputs, self.targets, formulas)
        self.outputs.check_measured()
        self.targets = self.outputs.measured
        self.names = self.inputs + self.targets
        self.min_gain = _checked_gains({} if min_gain is None else min_gain, objectives)
        self.levels: dict[str, list[Any]] = {
            name: list(each.levels)
            for name, each in space.variables.items()
            if isinstance(each, Choice)
        }
        self.undecided = [] if isinstance(context, Mapping) else self.context
        for name, kind in context.items() if isinstance(context, Mapping) else ():
            if lookup("kind of context", kind, {"number": False, "category": True}):
                self.levels[name] = []
        self.outputs.check_numbers(self.levels)
        if not isinstance(time, str | None):
            raise InputError(f"time is the name of a column, not {time!r}.")
        if time in (*self.names, *self.outputs.names):
            raise InputError(f"Column {time!r} has two roles: the time can have no other.")
        self.time = time
        self.dated = False
        """Whether the times are dates. The first chunk decides."""
        self.delays: dict[str, float] = {}
        """By target, in the units of `Chunk.times`; without a time, in rows."""
        self._durations: list[str] = []  # the targets whose delay came with a unit
        self._read_delays({} if delays is None else delays)
        self.chunks: tuple[Chunk, ...] = ()
        self.trials = 0
        """So many of the last rows were added together, as trials are."""
        self._rows = 0

    @cached_property
    def screening(self) -> Screening:
        return screen(self)

    def is_direct(self, objective: str) -> bool:
        """Whether an objective is simply a measured column to minimize or maximize."""
        return objective in self.targets and objective not in self.objectives.values

    def values(self, inputs: Array, targets: Array) -> Array:
        """The outputs. Like those of the arguments, its last two axes are rows and columns."""
        if self.outputs.names == self.targets:
            return targets
        columns = [*np.moveaxis(inputs, -1, 0), *np.moveaxis(targets, -1, 0)]
        values = self.outputs.computed(dict(zip(self.names, columns, strict=True)))
        return np.stack(
            np.broadcast_arrays(*(values[name] for name in self.outputs.names)), axis=-1
        )

    def costs(self, inputs: Array, targets: Array) -> Array:
        """Likewise the objectives, as values to minimize."""
        return self.objectives.costs(self.values(inputs, targets)[..., : len(self.objectives)])

    def with_table(
        self, table: Any, label: str | None, dropped: int = 0, row_numbers: Indices | None = None
    ) -> Record:
        """This record and one more chunk, without the rows that lack an input or their time."""
        label = f"chunk {len(self.chunks) + 1}" if label is None else str(label)
        columns = read_columns(table, self.names, optional=self.targets)
        longer = self._copy()
        longer.levels = {name: list(levels) for name, levels in self.levels.items()}
        longer.levels |= {name: [] for name in self.undecided if holds_categories(columns[name])}
        longer.undecided = []
        self.outputs.check_numbers(longer.levels)
        values = longer.encode(columns, grow=True)
        if not len(values):
            raise InputError(f"{label} has no rows.")
        usable = np.abs(values) < LARGEST_VALUE
        values[~usable] = np.nan
        usable = usable[:, : len(self.inputs)]
        rows = np.flatnonzero(usable.all(axis=1))
        if not len(rows):
            worst = self.names[usable.sum(axis=0).argmin()]
            raise InputError(f"{label} has no complete row: column {worst!r} lacks usable values.")
        times = None
        if self.time is not None:
            times, longer.dated = read_times(table, self.time)
            if len(times) != len(values):
                raise InputError(f"The column {self.time!r} differs in length from the others.")
            rows = rows[~np.isnan(times[rows])]
            if not len(rows):
                raise InputError(
                    f"{label} has no complete row with a time: column {self.time!r} must hold "
                    "dates, text like 2024-03-25 14:30, or numbers."
                )
            self._check_clock(label, longer.dated)
            rows = rows[np.argsort(times[rows], kind="stable")]
            times = times[rows]
        for name, levels in longer.levels.items():
            check_number(f"The number of levels of {name}", len(levels), high=MAX_LEVELS)
        longer._rows += len(values)
        width = len(self.names) + sum(map(len, longer.levels.values()))
        check_number(
            "The log's size, rows x (columns + levels),", longer._rows * width, 0, MAX_SIZE
        )
        numbers = rows + 1 if row_numbers is None else np.asarray(row_numbers)[rows]
        counted = np.array_equal(numbers, np.arange(1, len(rows) + 1))
        dropped += len(values) - len(rows)
        chunk = Chunk(label, values[rows], dropped, times, None if counted else numbers)
        place = self._place_of(chunk)
        longer.chunks = (*self.chunks[:place], chunk, *self.chunks[place:])
        return longer

    def joined(self, chunk: Chunk, latest: Chunk) -> Record:
        """This record with the rows of one of its chunks put into another, the `latest`."""
        values, times = np.vstack([latest.values, chunk.values]), None
        order = np.arange(len(values))
        if latest.times is not None and chunk.times is not None:
            times = np.append(latest.times, chunk.times)
            order = np.argsort(times, kind="stable")
            times = times[order]
        numbers = latest.row_numbers
        if numbers is not None:
            numbers = np.append(numbers, numbers.max() + 1 + np.arange(chunk.rows))[order]
        whole = Chunk(latest.label, values[order], latest.dropped + chunk.dropped, times, numbers)
        other = self._copy()
        other.chunks = (*(each for each in self.chunks if each not in (chunk, latest)), whole)
        other.trials = chunk.rows if order[latest.rows :].min() == latest.rows else 0
        return other

    def with_context(self, context: Mapping[str, Any]) -> Record:
        """This record, in which the levels of this context are known though no row has them."""
        other = copy.copy(self)
        other.levels = dict(self.levels)
        for name in (name for name in self.context if name in context):
            value, known = context[name], self.levels.get(name, [])
            is_level = name in self.levels or (name in self.undecided and isinstance(value, str))
            if is_level and value not in known:
                other.levels[name] = [*known, value]
        return other

    def until(self, count: int) -> Record:
        """The record of the first `count` chunks."""
        if count == len(self.chunks):
            return self
        shorter = self._copy()
        shorter.chunks = self.chunks[:count]
        return shorter

    def column(self, name: str) -> Array:
        """One column over the rows of all chunks."""
        index = self.names.index(name)
        return np.concatenate([chunk.values[:, index] for chunk in self.chunks])

    def take(self, rows: Indices) -> Array:
        """Some of the rows of all chunks, by their rising indices."""
        starts = np.cumsum([0, *(chunk.rows for chunk in self.chunks)])
        parts = zip(
            self.chunks, starts, np.split(rows, rows.searchsorted(starts[1:])), strict=False
        )
        return np.vstack([chunk.values[part - start] for chunk, start, part in parts])

    def latest(self) -> Array:
        """The latest usable row; all NaN if there is none yet."""
        if not self.chunks:
            return np.full(len(self.names), np.nan)
        usable = self.screening.usable
        return self.take(np.array([len(usable) - 1 - usable[::-1].argmax()]))[0]

    def place(self, row: int) -> str:
        """Where the user finds one of the rows of all chunks."""
        for chunk in self.chunks:
            if row < chunk.rows:
                break
            row -= chunk.rows
        number = row + 1 if chunk.row_numbers is None else chunk.row_numbers[row]
        when = (
            f" at {date_text(chunk.times[row])}" if chunk.times is not None and self.dated else ""
        )
        return f"{chunk.label}, {'a sample' if number == ADDED_ROW else f'row {number}'}{when}"

    def usable_tables(self) -> Iterator[Array]:
        """Each chunk's values without the rows screened out, which may be all."""
        start = 0
        for chunk in self.chunks:
            usable = self.screening.usable[start : start + chunk.rows]
            yield chunk.values if usable.all() else chunk.values[usable]
            start += chunk.rows

    def usable_extent(self) -> Array:
        """The least and the greatest value of each column, without the rows screened out."""
        ends = [
            chunk.extent if len(values) == chunk.rows else _extent(values)
            for chunk, values in zip(self.chunks, self.usable_tables(), strict=True)
            if len(values)
        ]
        return _extent(np.vstack(ends))

    def readings(self) -> dict[str, int]:
        """How many usable rows have each target."""
        usable = self.screening.usable
        return {name: int((usable & ~np.isnan(self.column(name))).sum()) for name in self.targets}

    def check_readings(self) -> None:
        """Refuse a log in which some target was never read while the plant ran."""
        for name in (name for name, count in self.readings().items() if not count):
            never = np.isnan(self.column(name)).all()
            cause = "no row has a number for it" if never else "its only rows were screened out"
            raise InputError(f"The log has no reading of {name}: {cause}.")

    def duration_text(self, amount: float) -> str:
        """A length of time, given in the units of `delays`, in words."""
        if self.dated:
            return seconds_text(amount)
        number = f"{amount:.0f}" if amount >= 100 else f"{amount:.3g}"
        unit = "row" if self.time is None else "unit"
        return f"{number} {unit}{'s' * (number != '1')}" + f" of {self.time}" * bool(self.time)

    def given_delays(self) -> dict[str, float | str]:
        """The `delays` argument that rebuilds this record."""
        return {
            name: f"{delay:f}s" if name in self._durations else delay
            for name, delay in self.delays.items()
        }

    def encode(self, columns: Mapping[str, np.ndarray], *, grow: bool = False) -> Array:
        """Columns side by side as numbers, NaN where a cell is unusable."""
        encoded = []
        for name, column in columns.items():
            if name in self.levels:
                # A Choice of one level is pinned, and the log may well hold others.
                variable = self.space.variables.get(name)
                is_open = not isinstance(variable, Choice) or len(variable.levels) == 1
                encoded.append(as_codes(name, column, self.levels[name], grow=grow and is_open))
            else:
                encoded.append(as_numbers(column))
        return np.column_stack(encoded)

    def decode(self, names: Sequence[str], row: Array) -> dict[str, Any]:
        """One row's plain values by name."""
        whole = dict(zip(self.space.names, self.space.integer, strict=True))
        named = {}
        for name, value in zip(names, row.tolist(), strict=True):
            if name in self.levels:
                named[name] = self.levels[name][int(value)]
            else:
                named[name] = int(value) if whole.get(name) and value.is_integer() else value
        return named

    def table(self, chunk: Chunk) -> dict[str, np.ndarray]:
        """A chunk's columns by name, as `with_table` takes them."""
        table = {
            name: np.array(self.levels[name], dtype=object)[column.astype(int)]
            if name in self.levels
            else column.copy()
            for name, column in zip(self.names, chunk.values.T, strict=True)
        }
        if self.time is not None and chunk.times is not None:
            table[self.time] = as_dates(chunk.times) if self.dated else chunk.times.copy()
        return table

    def context_kinds(self) -> list[str] | dict[str, str]:
        """The `context` argument that rebuilds this record."""
        kinds = {name: "category" if name in self.levels else "number" for name in self.context}
        return list(self.undecided) or kinds

    def _copy(self) -> Record:
        other = copy.copy(self)
        vars(other).pop("screening", None)
        other.trials = 0
        return other

    def _read_delays(self, delays: Mapping[str, Any]) -> None:
        if not isinstance(delays, Mapping):
            raise InputError(f"delays is a dict like {{'silica': '4h'}}, not {delays!r}.")
        for name, given in delays.items():
            if name not in self.targets:
                raise unknown("result with a delay", name, self.targets)
            self.delays[name], has_unit = read_duration(f"The delay of {name}", given)
            if has_unit and self.time is None:
                raise InputError(
                    f"The delay of {name} is a length of time, but no column of dates is named as "
                    "the time. Name one, or give the delay as a number of rows."
                )
            self._durations += [name] * has_unit

    def _check_clock(self, label: str, dated: bool) -> None:
        if self.chunks and dated != self.dated:
            now, before = ("dates", "numbers") if dated else ("numbers", "dates")
            raise InputError(f"{self.time!r} holds {now} in {label}, but {before} before it.")
        if self._durations and not dated:
            raise InputError(
                f"The delay of {self._durations[0]} is a length of time, but {self.time!r} holds "
                "numbers, not dates. Give the delay as a plain number in that column's unit, "
                "which for a spreadsheet's serial dates is the day."
            )

    def _place_of(self, chunk: Chunk) -> int:
        """Chunks stand in the order in which they end.

        Plain numbers may start afresh in each chunk, so there one only passes those wholly later.
        """
        place = len(self.chunks)
        while place and chunk.times is not None:
            before = self.chunks[place - 1].times
            if before is None or before[-1 if self.dated else 0] <= chunk.times[-1]:
                break
            place -= 1
        return place


def _checked_gains(given: Any, objectives: Objectives) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise InputError(f"min_gain is a dict like {{'cost': 0.5}}, not {given!r}.")
    for name in given:
        lookup("objective with a smallest gain", name, objectives.directions)
    return {name: check_number(f"The smallest gain in {name}", given[name], 0) for name in given}


def _extent(values: Array) -> Array:
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
