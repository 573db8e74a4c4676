"""CSV and TSV files, with any usual separator and whatever stands above the header."""

import codecs
import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl
from charset_normalizer import from_bytes

from driftopt.core.errors import InputError
from driftopt.files.header import find_header, locate
from driftopt.files.table import (
    SAMPLE_ROWS,
    Dialect,
    Table,
    check_size,
    first_of,
    trimmed,
)

SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 2**22  # characters split at once: only the wanted columns outlive their block
_CUT = "\ufffd"  # what half a character decodes to
_STRAY = "[\udc80-\udcff]"  # its bytes in UTF-8, kept apart from any such mark that was written
_JOINT = "\0"  # between a row's cells on their way to polars; the text holds none


def read_delimited(
    path: Path, wanted: Sequence[str], optional: Sequence[str], dialect: Dialect
) -> Table:
    name, (text, damaged) = str(path), _decode(path, dialect.encoding)
    check_size(name, "rows", text.count("\n"))
    head = text[:_BLOCK].split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    head = [re.sub(_STRAY, _CUT, line) for line in head]
    # A sniffer is misled by titles and decimal commas. The right separator reveals the names.
    readings = {each: _head_rows(head, each) for each in SEPARATORS}
    found = {each: find_header(rows, [*wanted, *optional]) for each, rows in readings.items()}
    separator = max(found, key=lambda each: found[each][1])
    top, rows = found[separator][0], readings[separator]
    header = rows[top] if rows else []
    check_size(name, "columns", len(header))
    positions = locate(name, header, wanted, optional, dialect.time)
    check_size(name, "cells in use", text.count("\n") * len(positions))

    reader = _reader((line + "\n" for line in head), separator)
    next(islice(reader, top, None))
    start = sum(len(line) + 1 for line in head[: reader.line_num])
    if damaged:  # of a cut row only the mark is kept, since it may end within quotes
        text = text[:start] + re.sub(f"(?m)^.*{_STRAY}.*", _CUT, text[start:])
    blocks = _split(name, text, start, separator, top + 1)
    parts = [_pick(block, positions, len(header)) for block in blocks]
    cells, shape = (pl.concat(each) for each in zip(*parts, strict=True))
    filled = shape["filled"].to_numpy()
    shape = shape.filter(filled)
    return Table(
        name=name,
        dialect=dialect,
        cells=cells.filter(filled),
        header=header,
        rows=np.flatnonzero(filled) + top + 2,
        lead=shape["lead"],
        faults=_ragged(shape, len(header), text[-1:]),
        sample=pl.Series(list(chain.from_iterable(rows[top + 1 :])), dtype=pl.String),
        separator=separator,
    )


def _decode(path: Path, encoding: str | None) -> tuple[str, bool]:
    """The text, and whether it holds stray bytes."""
    data = path.read_bytes()
    # The file may be cut in mid-character. An even length near its last ASCII byte never is.
    whole = len(data.rstrip(bytes(range(128, 256)))) // 2 * 2
    try:
        known = [codecs.lookup(encoding).name.removesuffix("-sig")] if encoding else ENCODINGS
        if codecs.lookup(known[0]).name == "utf-8" and _is_damaged_utf8(data):
            return _tidied(data.decode("utf-8", "surrogateescape")), True
        # Judging one character only makes the first encoding that fits every byte the winner.
        match = from_bytes(
            data[:whole],
            cp_isolation=known,
            steps=1,
            chunk_size=1,
            threshold=np.inf,
            preemptive_behaviour=False,
        )[0]
    except LookupError:
        raise InputError(
            f"{path} is not a workbook, a Parquet file, or text in "
            f"{encoding or 'UTF-8, UTF-16 or Windows-1252'}. Name its encoding with --encoding."
        ) from None
    text = _tidied(data.decode(known[0] if encoding else match.encoding, "replace"))
    return text[: text.rfind("\n") + 1] + _CUT if text.endswith(_CUT) else text, False


def _is_damaged_utf8(data: bytes) -> bool:
    """Other encodings seldom form a UTF-8 character by chance, so whole ones outvote cut ones."""
    whole = data.decode("utf-8", "ignore")
    cuts = len(data.decode("utf-8", "replace")) - len(whole)
    if not cuts or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    beyond_ascii = len(whole) - len(whole.encode("ascii", "ignore"))
    return cuts <= beyond_ascii or data.startswith(codecs.BOM_UTF8)


def _tidied(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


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


def _split(name: str, text: str, start: int, separator: str, row: int) -> Iterator[pl.Series]:
    """The rows from `start` on, as lists of cells, a block at a time."""

    def blocks(start: int) -> Iterator[list[str]]:
        while start < len(text):
            end = text.find("\n", start + _BLOCK)
            end = len(text) if end < 0 else end
            yield text[start:end].split("\n")
            start = end + 1

    if start >= len(text):
        yield pl.Series([[""]])
    if text.find('"', start) < 0:
        yield from (pl.Series(lines).str.split(separator) for lines in blocks(start))
        return
    # Polars' own reader leaves stray quotes undefined, and hides how long each row is.
    joined, size = [], 0
    lines = (line + "\n" for block in blocks(start) for line in block)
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
        if ends_filled.mean() < 0.5:  # then a shift pushes only a blank past the last column
            shifted = shifted | (ends_filled & (widths > max(width, np.median(widths))))
        short = ending != "\n" and widths[-1] < min(width, np.median(widths))
        cut[-1] = short or ending == _CUT
    marked = (shape["lead"] == _CUT).fill_null(False).to_numpy() & (widths == 1)
    return {
        "more cells than the header has": shifted,
        "the file ends in mid-row": cut,
        "a character is cut": marked & ~cut,
    }
