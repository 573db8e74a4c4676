"""Excel workbooks, new and old."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from driftopt.core.errors import InputError
from driftopt.files.header import find_header, locate, match_name
from driftopt.files.table import (
    SAMPLE_ROWS,
    Dialect,
    RawTable,
    check_size,
    first_of,
    trimmed,
)

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,7})(\d{1,12})"[^>]*(?<!/)>')
_SCANNED_BYTES = 2**25


def read_workbook(
    path: Path, wanted: Sequence[str], optional: Sequence[str], dialect: Dialect
) -> RawTable:
    try:
        with path.open("rb") as file:
            # Of an OpenDocument file, calamine cannot give the merged cells.
            start = file.read(128)
            merges = b"opendocument" not in start
            if start.startswith(b"PK"):
                _check_archive(path)
            file.seek(0)
            # From the open file, so that its contents and not its extension decide the format.
            book = CalamineWorkbook.from_filelike(file)
        sheet, top = _choose_sheet(path, book, [*wanted, *optional], dialect.sheet, merges)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        cause = "too large" if "limit exceeded" in str(error) else "not a readable workbook"
        raise InputError(f"{path} is {cause} ({error}).") from error

    name = f"{path} (sheet {sheet.name})" if len(book.sheet_names) > 1 else str(path)
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    rows = islice(rows, top, None)
    header = next(rows)
    positions = locate(name, header, wanted, optional, dialect.time)
    kept, numbers, sample = [], [], []
    picked = [0, min(1, sheet.width - 1), *positions.values()]
    ends = _merged_down(sheet) if merges else {}
    held: dict[int, tuple[int, Any]] = {}  # by column: the last row of a merged cell, its value
    for number, row in enumerate(rows, top + 2):
        if row.count("") < len(row):
            for at in picked if ends else ():
                if (number, at) in ends:
                    held[at] = ends[number, at], row[at]
                elif at in held and number <= held[at][0]:
                    row[at] = held[at][1]
            kept.append([row[position] for position in picked])
            numbers.append(number)
            if len(kept) <= SAMPLE_ROWS:
                sample += [cell for cell in row if isinstance(cell, str)]
    columns = [_column([row[i] for row in kept]) for i in range(len(picked))]
    return RawTable(
        name=name,
        dialect=dialect,
        cells=dict(zip(positions, columns[2:], strict=True)),
        header=[_text(cell) for cell in header],
        rows=np.array(numbers, dtype=int),
        lead=first_of(columns[:2]),
        faults={},
        sample=pl.Series(sample, dtype=pl.String),
    )


def _merged_down(sheet: CalamineSheet) -> dict[tuple[int, int], int]:
    """The last row of each merged cell, by its first row and its place in that row."""
    left = sheet.start[1] if sheet.start else 0  # rows come without the empty columns on the left
    return {
        (first + 1, column - left): last + 1
        for (first, column), (last, _) in sheet.merged_cell_ranges or ()
    }


def _check_archive(path: Path) -> None:
    """Refuse a small file that would fill the memory: a sheet is held as a full rectangle."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        check_size(str(path), "bytes once unpacked", sum(each.file_size for each in members))
        for member in members:
            # A larger sheet has paid for its memory, and calamine's own limit bounds it.
            if "worksheets/" in member.filename and member.file_size < _SCANNED_BYTES:
                with archive.open(member) as file:
                    cells = _FILLED_CELL.findall(file.read(_SCANNED_BYTES))
                letters = max({each for each, _ in cells}, key=lambda s: (len(s), s), default=b"")
                width = sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))
                height = max((int(row) for _, row in cells), default=0)
                corner = f"{path}, with cells out to {letters.decode()}{height},"
                check_size(corner, "cells in its sheet", width * height)


def _choose_sheet(
    path: Path, book: CalamineWorkbook, wanted: Sequence[str], named: str | None, merges: bool
) -> tuple[CalamineSheet, int]:
    """The named sheet, or the only one with the wanted columns; and the index of its header."""
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    shown = {each.name for each in sheets if each.visible == SheetVisibleEnum.Visible}
    found = []
    for name in names if named is None else [match_name(f"sheet of {path}", named, names)]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
        check_size(str(path), "cells in its sheet", sheet.height * sheet.width)
        if sheet.height:
            top, likeness = find_header(list(islice(sheet.iter_rows(), SAMPLE_ROWS)), wanted)
            found.append((likeness, sheet, top))
    if not found:
        raise InputError(f"{path} is empty." if named is None else f"{path}: {named} is empty.")
    complete = [sheet.name for likeness, sheet, _ in found if likeness[0] == len(wanted)]
    complete = [name for name in complete if name in shown] or complete
    if len(complete) > 1:
        raise InputError(
            f"{path} has these columns on several sheets: {', '.join(complete)}. "
            f'Name one with --sheet, or each as a file of its own: "{path}#{complete[0]}".'
        )
    return max(found, key=lambda each: (each[0][0], each[1].name in shown, each[0]))[1:]


def _column(cells: list[Any]) -> pl.Series:
    if timedelta in set(map(type, cells)):
        cells = [_seconds(cell) for cell in cells]
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pl.Series([None if cell == "" else cell for cell in cells], dtype=pl.Float64)
    return trimmed(pl.Series([_text(cell) for cell in cells], dtype=pl.String))


def _seconds(cell: Any) -> Any:
    if isinstance(cell, time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    return cell.total_seconds() if isinstance(cell, timedelta) else cell


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A stored number is never in doubt, but as text 1.234 could be taken for thousands.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    return str(getattr(cell, "value", cell))  # an error cell's value is like #DIV/0!
