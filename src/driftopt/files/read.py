"""One way in for every kind of file."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from driftopt.core.errors import InputError
from driftopt.core.files import PathLike
from driftopt.files.delimited import read_delimited
from driftopt.files.header import name_key
from driftopt.files.parquet import read_parquet
from driftopt.files.table import Column, Dialect, RawTable, check_size, words_where
from driftopt.files.workbook import read_workbook

SUMMARY = "a summary row"
HEADER = "the header again"
_SUMMARY_WORDS = (
    r"(?i)^((grand |sub-?)?totals?|sum(me|a)?|gesamt|average|avg|mean|mittelwert|median"
    r"|min(imum)?|max(imum)?|std\.? ?dev|count)\b"
)
_OTHER_FORMATS = {
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "is compressed. Unpack it first",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "is HTML or XML. Save it as xlsx",
    rb"%PDF": "is a PDF. Export the table as CSV or xlsx",
}


def read_table(
    file: PathLike,
    wanted: Sequence[str],
    dialect: Dialect | None = None,
    optional: Sequence[str] = (),
    *,
    as_text: bool = False,
) -> RawTable:
    """The `wanted` columns of a file, and those of `optional` that it has.

    The contents decide the format, since loggers give text files the extension .xls.
    `book.xlsx#March` names a sheet. `as_text` says that all text will be needed.
    """
    path, dialect = Path(file), dialect or Dialect()
    for name in wanted:
        if name.startswith("^") and name.endswith("$"):
            raise InputError(f"Rename the column {name!r}: it would be taken for a pattern.")
    book, _, sheet = path.name.rpartition("#")
    if book and not path.exists() and path.with_name(book).is_file():
        path, dialect = path.with_name(book), replace(dialect, sheet=sheet)
    try:
        check_size(str(path), "bytes", path.stat().st_size)
        if not path.is_file():
            raise InputError(f"{path} is not a file. Name each file, or use a pattern like *.csv.")
        with path.open("rb") as opened:
            start = opened.read(64)
        for signature, problem in _OTHER_FORMATS.items():
            if re.match(signature, start):
                raise InputError(f"{path} {problem}.")
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            table = read_workbook(path, wanted, optional, dialect)
        elif start.startswith(b"PAR1\x15") or path.suffix.lower() == ".parquet":
            table = read_parquet(path, wanted, optional, dialect)
        else:
            table = read_delimited(path, wanted, optional, dialect, as_text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows.")
    found = {SUMMARY: _summaries(table.lead), HEADER: _repeated_headers(table)}
    return replace(table, faults=found | table.faults)


def _repeated_headers(table: RawTable) -> np.ndarray:
    """Exports that were pasted together. With their columns in another order they are refused."""
    found = np.zeros(len(table), dtype=bool)
    if any(each.dtype != pl.String for each in table.cells.values()):
        return found
    names = [each.strip() for each in table.header if not each.strip()[:1].isdigit()]
    for column in table.cells.values():
        found |= words_where(column, lambda text: text.is_in(names))
    if not len(rows := np.flatnonzero(found)):
        return found
    named = pl.DataFrame({name: column[rows] for name, column in table.cells.items()})
    for row, cells in zip(rows, named.iter_rows(named=True), strict=True):
        if any(cell and cell.lstrip("-")[:1].isdigit() for cell in cells.values()):
            found[row] = all(name_key(name) == name_key(cell) for name, cell in cells.items())
        elif any(name_key(name) != name_key(cell) for name, cell in cells.items()):
            raise InputError(
                f"{table.place(int(row))} is a second header, with the columns in other places. "
                "Save each table as a file of its own."
            )
    return found


def _summaries(column: Column) -> np.ndarray:
    """Rows like "Total" among numbers and dates, or at the foot. Elsewhere it may be a level."""
    labelled = words_where(column, lambda text: text.str.contains(_SUMMARY_WORDS))
    if not labelled.any() or labelled.all():
        return np.zeros(len(column), dtype=bool)
    lead = column[:]
    if lead.filter(~labelled).str.contains(r"^\W?\d").fill_null(True).to_numpy().mean() > 0.5:
        return labelled
    once = (lead.is_unique() & ~lead.str.contains(r"\d").fill_null(True)).to_numpy()
    return np.logical_and.accumulate((labelled & once)[::-1])[::-1]
