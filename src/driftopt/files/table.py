"""A file's wanted columns before their cells are interpreted, and the limits of size."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.errors import InputError

LIMITS = {
    "bytes": 4 * 2**30,
    "bytes once unpacked": 2 * 2**30,
    "rows": 20_000_000,
    "columns": 16_384,
    "cells in use": 300_000_000,
    "cells in its sheet": 50_000_000,
}
SAMPLE_ROWS = 200  # how far the search for the header, and for the decimal mark, looks


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """What the user said about the files. Whatever is None is read off each file."""

    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None  # "point" or "comma"
    dates: str | None = None  # one of dates.ORDERS
    missing: tuple[str, ...] = ()
    timezone: str | None = None  # of the times that are written without one
    expects_dates: bool = False  # an option speaks of hours or zones, so numbers may be dates
    time: str | None = None  # the name of the time, of which each tag may have its own column


@dataclass(frozen=True)
class Deferred:
    """A column of text whose numbers stay in the file until they are asked for, as by `[:]`."""

    length: int
    rows: Indices  # of all cells that may be blank or a word
    held: pl.Series  # their text
    fetch: Callable[[Indices], pl.Series]
    values: Array | None = None  # what the cells mean, if they are plain decimals
    dtype = pl.String

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, rows: slice | Indices) -> pl.Series:
        """The `rows` must rise."""
        rows = np.arange(*rows.indices(self.length)) if isinstance(rows, slice) else rows
        at = self.rows.searchsorted(rows)
        is_held = self.rows.searchsorted(rows, side="right") > at
        return self.held.gather(at) if is_held.all() else self.fetch(rows)


Column = pl.Series | Deferred


@dataclass(frozen=True, kw_only=True)
class RawTable:
    """`cells` has the wanted columns under the user's names: text, or as the file typed them.

    `cells[name][:]` is a series in any case.
    """

    name: str
    dialect: Dialect
    cells: Mapping[str, Column]
    header: list[str]  # all of it, as the file spells it
    rows: np.ndarray  # each row's number, as a spreadsheet shows it
    lead: Column  # the file's first column, where time stamps and the word "Total" stand
    faults: dict[str, np.ndarray]  # rows that are no measurements, by reason
    sample: pl.Series  # the first rows' text, of all columns: it shows the decimal mark
    separator: str | None = None
    # Of tags with their own times: each cell's row, or 0; and the tags from other files.
    tag_rows: dict[str, np.ndarray] = field(default_factory=dict)
    tag_files: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def blank(self, column: str) -> Mask:
        return words_where(self.cells[column], pl.Series.is_null)

    def place(self, index: int, column: str | None = None) -> str:
        """Where a row or cell is, and what the cell holds, for a message."""
        row = f"{self.name}, row {self.rows[index]}"
        if column is None:
            return row
        cell = self.cells[column][index : index + 1][0]
        shown = "blank" if cell is None else repr(cell[:40]) if isinstance(cell, str) else cell
        if column in self.tag_rows:
            number = self.tag_rows[column][index]
            row = f"row {number}" if number else f"before row {self.rows[index]}"
            return f"{self.tag_files.get(column, self.name)}, {row}, tag {column!r}: {shown}"
        return f"{row}, column {column.replace(chr(9), ' ')!r}: {shown}"


def words_where(column: Column, test: Callable[[pl.Series], pl.Series]) -> Mask:
    """Which cells pass a test that no number does."""
    found = np.zeros(len(column), dtype=bool)
    rows, text = (column.rows, column.held) if isinstance(column, Deferred) else (..., column)
    if len(text):
        found[rows] = test(text).fill_null(False).to_numpy()
    return found


def check_size(name: str, what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise InputError(
            f"{name} is too large: {count:,} {what}; the limit is {LIMITS[what]:,}. "
            "Export fewer columns or a shorter period."
        )


def trimmed(text: pl.Series) -> pl.Series:
    """Without the spaces around it, and null where nothing is left."""
    text = text.str.strip_chars()
    return text.set(text == "", None) if (text == "").any() else text


def first_of(columns: Iterable[pl.Series]) -> pl.Series:
    """Each row's first cell that is not blank, as text."""
    return pl.select(pl.coalesce(trimmed(each.cast(pl.String)) for each in columns)).to_series()
