"""CSV and TSV files, with any usual separator and whatever stands above the header."""

import codecs
import csv
import re
from collections.abc import Iterator, Sequence
from io import SEEK_END, BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from driftopt.core.errors import InputError
from driftopt.files.encodings import CUT, decode, with_newlines
from driftopt.files.header import find_header, locate
from driftopt.files.regular import RegularReader
from driftopt.files.table import (
    SAMPLE_ROWS,
    Dialect,
    RawTable,
    check_size,
    first_of,
    trimmed,
)

SEPARATORS = ",;\t|"
_BLOCK = 2**22  # bytes split at once: only the wanted columns outlive their block
_STRAY = "[\udc80-\udcff]"  # the bytes of half a character, apart from any CUT that was written
_JOINT = "\0"  # between a row's cells on their way to polars; the text holds none


def read_delimited(
    path: Path, wanted: Sequence[str], optional: Sequence[str], dialect: Dialect
) -> RawTable:
    with path.open("rb") as file:
        if not dialect.encoding and (lines := _plain_lines(file)) is not None:
            return _read(str(path), file, lines, wanted, optional, dialect)
    text, damaged = decode(path, dialect.encoding)
    converted, lines = BytesIO(text.encode("utf-8", "surrogateescape")), text.count("\n")
    del text
    return _read(str(path), converted, lines, wanted, optional, dialect, damaged)


def _read(
    name: str,
    file: BinaryIO,
    lines: int,
    wanted: Sequence[str],
    optional: Sequence[str],
    dialect: Dialect,
    damaged: bool = False,
) -> RawTable:
    """`file` is in UTF-8, and stands at its first character."""
    check_size(name, "rows", lines)
    start, first = file.tell(), _first_lines(file)
    head = [
        re.sub(_STRAY, CUT, line.decode("utf-8", "surrogateescape").removesuffix("\r"))
        for line in first
    ]
    separator, top, rows = _separated(head, [*wanted, *optional])
    header = rows[top] if rows else []
    check_size(name, "columns", len(header))
    positions = locate(name, header, wanted, optional, dialect.time)
    check_size(name, "cells in use", lines * len(positions))

    reader = _reader((line + "\n" for line in head), separator)
    next(islice(reader, top, None))
    start += sum(len(line) + 1 for line in first[: reader.line_num])
    file.seek(start)
    if damaged:  # of a cut row only the mark is kept, since it may end within quotes
        text = file.read().decode("utf-8", "surrogateescape")
        file = BytesIO(re.sub(f"(?m)^.*{_STRAY}.*", CUT, text).encode())
    parts = _parts(name, file, separator, top + 1, positions, len(header))
    cells, shape = (pl.concat(each) for each in zip(*parts, strict=True))
    filled = shape["filled"].to_numpy()
    if not filled.all():
        cells, shape = cells.filter(filled), shape.filter(filled)
    file.seek(max(file.seek(0, SEEK_END) - 4, 0))
    ending = file.read().decode("utf-8", "ignore")[-1:].replace("\r", "\n")
    return RawTable(
        name=name,
        dialect=dialect,
        cells=cells,
        header=header,
        rows=np.flatnonzero(filled) + top + 2,
        lead=shape["lead"],
        faults=_ragged(shape, len(header), ending),
        sample=pl.Series(list(chain.from_iterable(rows[top + 1 :])), dtype=pl.String),
        separator=separator,
    )


def _plain_lines(file: BinaryIO) -> int | None:
    """The count of lines, if the file is sound UTF-8 and can be read as it is. Most files are."""
    lines, block = 0, b""
    if any(b"\r" in line[:-1] for line in _first_lines(file)):
        return None
    file.seek(0)
    for block in _blocks(file):
        try:
            if b"\0" in block or not (block.isascii() or block.decode()):
                return None
        except UnicodeDecodeError:
            return None
        lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
    file.seek(0)
    if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
        file.seek(0)
    return None if block.endswith(CUT.encode()) else lines


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """Whole lines. A last one without an end comes alone."""
    while True:
        start = file.tell()
        file.seek(start + _BLOCK)
        size = _BLOCK + len(file.readline())
        file.seek(start)
        if not (block := file.read(size)):
            return
        whole = block.rfind(b"\n") + 1
        yield from filter(None, [block[:whole], block[whole:]])


def _first_lines(file: BinaryIO) -> list[bytes]:
    return b"".join(islice(BytesIO(file.read(_BLOCK)), SAMPLE_ROWS)).split(b"\n")[:SAMPLE_ROWS]


def _separated(head: list[str], names: list[str]) -> tuple[str, int, list[list[str]]]:
    """The separator, the header's row, and the first rows."""
    # A sniffer is misled by titles and decimal commas. The right separator reveals the names.
    readings, found = {}, dict[str, tuple[int, tuple[int, int]]]()
    for each in SEPARATORS:
        # Without the separator a row is one cell, which cannot beat two names.
        if not any(score[0] > 1 for _, score in found.values()) or each in "".join(head):
            readings[each] = _head_rows(head, each)
            found[each] = find_header(readings[each], names)
    separator = max(found, key=lambda each: found[each][1])
    return separator, found[separator][0], readings[separator]


def _reader(lines: Iterator[str], separator: str, strict: bool = False):  # type: ignore[no-untyped-def]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _head_rows(lines: list[str], separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        for row in _reader((line + "\n" for line in lines), separator):
            rows.append(row)
    except csv.Error:  # under a wrong separator, a whole line can be one overlong cell
        pass
    return rows


def _parts(
    name: str, file: BinaryIO, separator: str, row: int, positions: dict[str, int], width: int
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """What `_pick` gives for the rest of the file, a block at a time."""
    blocks, regular = _blocks(file), RegularReader(separator)
    for block in chain([next(blocks, b"\n")], blocks):
        if part := _pick_regular(block, regular, positions, width):
            parts = [part]
        else:
            rest = blocks if b'"' in block else ()  # a quoted cell may go on beyond its block
            text = with_newlines(b"".join([block, *rest]).decode())
            parts = [_pick(each, positions, width) for each in _split(name, text, separator, row)]
        yield from parts
        row += sum(len(shape) for _, shape in parts)


def _pick_regular(
    block: bytes, reader: RegularReader, positions: dict[str, int], width: int
) -> tuple[pl.DataFrame, pl.DataFrame] | None:
    """Like `_pick`, if every row is whole and has its first cell."""
    if b"\x1a" in block:
        return None
    found = reader.read(block, {0, width - 1, *positions.values()}, width)
    if found is None or found[0][0].has_nulls():
        return None
    columns, cells = found
    shape = pl.select(
        lead=columns[0],
        filled=True,
        width=pl.lit(cells, pl.get_index_type()),
        overflows=False,
        ends_filled=columns[width - 1].is_not_null(),
    )
    return pl.DataFrame({name: columns[at] for name, at in positions.items()}), shape


def _split(name: str, text: str, separator: str, row: int) -> Iterator[pl.Series]:
    """The rows as lists of cells, a block at a time."""

    def blocks() -> Iterator[list[str]]:
        start = 0
        while start < len(text):
            end = text.find("\n", start + _BLOCK)
            end = len(text) - text.endswith("\n") if end < 0 else end
            yield text[start:end].split("\n")
            start = end + 1

    if '"' not in text:
        yield from (pl.Series(lines).str.split(separator) for lines in blocks())
        return
    joined, size = [], 0
    lines = (line + "\n" for block in blocks() for line in block)
    try:
        for cells in _reader(lines, separator, strict=True):
            row += 1
            joined.append(_JOINT.join(cells))
            if (size := size + len(joined[-1])) > _BLOCK:
                yield pl.Series(joined).str.split(_JOINT)
                joined, size = [], 0
    except csv.Error as error:
        raise InputError(
            f"{name}, row {row + 1}: a quotation mark is not closed where its cell ends ({error})."
        ) from error
    yield pl.Series(joined, dtype=pl.String).str.split(_JOINT)


def _pick(
    rows: pl.Series, positions: dict[str, int], width: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The wanted cells, and what tells whether each row is whole."""

    def column(position: int) -> pl.Series:
        return trimmed(rows.list.get(position, null_on_oob=True))

    def holds_text(lists: pl.Series) -> pl.Series:
        return lists.list.join("").str.contains(r"[^\s\x1a]")

    lead = first_of(column(position) for position in range(min(width, 2)))
    blank = lead.is_null() | (lead == "\x1a")  # the end-of-file mark of old loggers
    shape = {
        "lead": lead,
        "filled": holds_text(rows) if blank.any() else ~blank,
        "width": rows.list.len(),
        "overflows": holds_text(rows.list.slice(width)),
        "ends_filled": column(width - 1).is_not_null(),
    }
    return pl.DataFrame({name: column(at) for name, at in positions.items()}), pl.DataFrame(shape)


def _ragged(shape: pl.DataFrame, width: int, ending: str) -> dict[str, np.ndarray]:
    """Rows whose cells may stand under the wrong names, or be cut."""
    widths, ends_filled = shape["width"].to_numpy(), shape["ends_filled"].to_numpy()
    shifted, cut = shape["overflows"].to_numpy(), np.zeros(len(widths), dtype=bool)
    if len(widths) > 1:
        if widths.max() > width and ends_filled.mean() < 0.5:
            # Then a shift pushes only a blank past the last column.
            shifted = shifted | (ends_filled & (widths > max(width, np.median(widths))))
        short = ending != "\n" and widths[-1] < min(width, np.median(widths))
        cut[-1] = short or ending == CUT
    marked = widths == 1
    if marked.any():
        marked &= (shape["lead"] == CUT).fill_null(False).to_numpy()
    return {
        "more cells than the header has": shifted,
        "the file ends in mid-row": cut,
        "a character is cut": marked & ~cut,
    }
