"""The user's record: what each column is for, and every chunk that was added."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError, check_number, lookup
from driftopt.core.objectives import Objectives
from driftopt.core.space import Choice, Space
from driftopt.data.columns import (
    LARGEST_VALUE,
    as_codes,
    as_numbers,
    holds_categories,
    read_columns,
)
from driftopt.data.roles import Limits, Roles

MAX_INPUTS = 200
MAX_LEVELS = 1_000
MAX_SIZE = 250_000_000


@dataclass(frozen=True, eq=False)
class Chunk:
    """`values` has the columns `Record.names`, with a level as its index in `Record.levels`."""

    label: str
    values: Array
    dropped: int = 0

    @property
    def rows(self) -> int:
        return len(self.values)

    @cached_property
    def extent(self) -> Array:
        return np.array([self.values.min(axis=0), self.values.max(axis=0)])

    def spaced(self, most: int) -> Array:
        """At most so many rows, evenly spaced."""
        return self.values[np.linspace(0, self.rows - 1, min(most, self.rows)).astype(int)]

    @cached_property
    def outline(self) -> tuple[int, bytes]:
        return self.rows, self.extent.tobytes()

    def repeats(self, other: Chunk) -> bool:
        """Whether both hold the same rows, in any order."""
        if self.outline != other.outline:
            return False
        mine, theirs = (each[np.lexsort(each.T)] for each in (self.values, other.values))
        return np.array_equal(mine, theirs)


class Record(Roles):
    """A record never changes: `with_table` gives a longer one, so a refusal cannot damage it."""

    def __init__(
        self,
        space: Space,
        objectives: Objectives,
        context: Sequence[str] | Mapping[str, str],
        limits: Limits,
    ) -> None:
        super().__init__(space, objectives, context, limits)
        check_number("The number of controls and context columns", len(self.inputs), 1, MAX_INPUTS)
        for name in objectives.names:
            self.check_one_role(name)
        self.levels: dict[str, list[Any]] = {
            name: list(each.levels)
            for name, each in space.variables.items()
            if isinstance(each, Choice)
        }
        self.undecided = [] if isinstance(context, Mapping) else self.context
        for name, kind in context.items() if isinstance(context, Mapping) else ():
            if lookup("kind of context", kind, {"number": False, "category": True}):
                self.levels[name] = []
        self.chunks: tuple[Chunk, ...] = ()
        self._rows = 0

    def with_table(self, table: Any, label: str | None, dropped: int = 0) -> Record:
        """This record and one more chunk, without the rows that lack a value."""
        label = f"chunk {len(self.chunks) + 1}" if label is None else str(label)
        columns = read_columns(table, self.names)
        longer = copy.copy(self)
        longer.levels = {name: list(levels) for name, levels in self.levels.items()}
        longer.levels |= {name: [] for name in self.undecided if holds_categories(columns[name])}
        longer.undecided = []
        values = longer.encode(columns, grow=True)
        if not len(values):
            raise InputError(f"{label} has no rows.")
        usable = np.abs(values) < LARGEST_VALUE
        complete = usable.all(axis=1)
        if not complete.any():
            worst = self.names[usable.sum(axis=0).argmin()]
            raise InputError(f"{label} has no complete row: column {worst!r} lacks usable values.")
        for name, levels in longer.levels.items():
            check_number(f"The number of levels of {name}", len(levels), high=MAX_LEVELS)
        longer._rows += len(values)
        width = len(self.names) + sum(map(len, longer.levels.values()))
        check_number(
            "The log's size, rows x (columns + levels),", longer._rows * width, 0, MAX_SIZE
        )
        longer.chunks += (Chunk(label, values[complete], dropped + int((~complete).sum())),)
        return longer

    def until(self, count: int) -> Record:
        """The record as it was after `count` chunks."""
        shorter = copy.copy(self)
        shorter.chunks = self.chunks[:count]
        return shorter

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
        return {
            name: np.array(self.levels[name], dtype=object)[column.astype(int)]
            if name in self.levels
            else column.copy()
            for name, column in zip(self.names, chunk.values.T, strict=True)
        }

    def extent(self) -> Array:
        """The least and the greatest value seen in each column."""
        extents = np.array([chunk.extent for chunk in self.chunks])
        return np.array([extents[:, 0].min(axis=0), extents[:, 1].max(axis=0)])

    def context_kinds(self) -> list[str] | dict[str, str]:
        """The `context` argument that rebuilds this record."""
        kinds = {name: "category" if name in self.levels else "number" for name in self.context}
        return list(self.undecided) or kinds
