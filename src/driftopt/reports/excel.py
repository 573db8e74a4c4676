"""A study's report as an Excel workbook, in which numbers are numbers and text is never run."""

import io
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import xlsxwriter

from driftopt.core.errors import InputError
from driftopt.reports.tables import Bold

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384  # Excel's
FITTED_ROWS = 10_000  # that set the columns' widths; measuring every cell of a long sheet is slow


class Sheet(NamedTuple):
    name: str
    rows: Iterable[Sequence[Any]]  # the first is the header; None and NaN are empty cells
    notes: Sequence[str] = ()


def workbook(sheets: Sequence[Sheet]) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for sheet, name in zip(sheets, _names(sheets), strict=True):
            _fill(book.add_worksheet(name), sheet, bold)
    # Excel drops this mark on saving, so a command never replaces a workbook with the user's edits.
    with zipfile.ZipFile(content, "a") as archive:
        archive.comment = b"Made with driftopt"
    return content.getvalue()


def _names(sheets: Sequence[Sheet]) -> Iterator[str]:
    """Excel wants them different, of at most 31 letters, and without certain signs."""
    taken = {"history"}  # reserved
    for sheet in sheets:
        base = " ".join(re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", sheet.name).split()) or "Table"
        name, copies = base[:31].rstrip(), 1
        while name.casefold() in taken:
            copies += 1
            name = f"{base[:24].rstrip()} ({copies})"
        taken.add(name.casefold())
        yield name


def _fill(page: Any, sheet: Sheet, bold: Any) -> None:
    for i, row in enumerate(sheet.rows):
        if i + 2 + len(sheet.notes) > MAX_ROWS or len(row) > MAX_COLUMNS:
            raise InputError(f"The sheet {sheet.name} is too large for Excel. Write a .csv file.")
        for j, cell in enumerate(row):
            style = bold if i == 0 or isinstance(cell, Bold) else None
            _write(page, i, j, cell.value if isinstance(cell, Bold) else cell, style)
        if i == FITTED_ROWS:
            page.autofit()
    if i < FITTED_ROWS:
        page.autofit()  # before the notes, which may run across the columns
    page.freeze_panes(1, 0)
    for below, note in enumerate(sheet.notes, i + 2):
        _write(page, below, 0, note, None)


def _write(page: Any, row: int, column: int, value: Any, style: Any) -> None:
    """By type, since XlsxWriter's own `write` takes some texts for formulas or links."""
    if isinstance(value, str):
        if value:
            page.write_string(row, column, value, style)
    elif isinstance(value, bool):
        page.write_boolean(row, column, value, style)
    elif value is not None and math.isfinite(value):
        page.write_number(row, column, value, style)
