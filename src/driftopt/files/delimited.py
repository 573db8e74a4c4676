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
from driftopt.files.numbers import FIRST_ROWS, first_mark
from driftopt.files.parts import Origin, Part, Parts, Span, checksum
from driftopt.files.regular import LEAD, RegularReader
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
_CACHED = 2**18  # bytes that stay in the processor's cache from one check to the next
_NUMBER = r"(?i)\s*([-+.,]+\d|[-+]?(nan|inf(inity)?)\s*$)"  # one that begins with no digit
_TEXT_CELL = 16  # bytes that polars takes for a short text
_STRAY = "[\udc80-\udcff]"  # the bytes of half a character, apart from any CUT that was written
_JOINT = "\0"  # between a row's cells on their way to polars; the text holds none


def read_delimited(
    path: Path, wanted: Sequence[str], optional: Sequence[str], dialect: Dialect, as_text: bool
) -> RawTable:
    name, damaged, converted = str(path), False, None
    if dialect.encoding or (lines := _plain_lines(path)) is None:
        text, damaged = decode(path, dialect.encoding)
        converted, lines = text.encode("utf-8", "surrogateescape"), text.count("\n")
        del text
    check_size(name, "rows", lines)
    path = path.absolute()

    def reopen() -> BinaryIO:
        return path.open("rb") if converted is None else BytesIO(converted)

    with reopen() as file:
        has_bom = converted is None and file.read(3) == codecs.BOM_UTF8
        start, first = file.seek(3 if has_bom else 0), _first_lines(file)
    head = [
        re.sub(_STRAY, CUT, line.decode("utf-8", "surrogateescape").removesuffix("\r"))
        for line in first
    ]
    separator, top, rows = _separated(head, [*wanted, *optional])
    header, rows = rows[top] if rows else [], rows[top + 1 :]
    check_size(name, "columns", len(header))
    positions = locate(name, header, wanted, optional, dialect.time)
    check_size(name, "cells in use", lines * len(positions))

    reader = _reader((line + "\n" for line in head), separator)
    next(islice(reader, top, None))
    start += sum(len(line) + 1 for line in first[: reader.line_num])
    if converted and damaged:  # of a cut row only the mark is kept, since it may end within quotes
        text = converted[start:].decode("utf-8", "surrogateescape")
        converted, start = re.sub(f"(?m)^.*{_STRAY}.*", CUT, text).encode(), 0

    used, has_own_times = set(positions.values()), not positions.keys() <= {*wanted, *optional}
    # To give text later, a converted file stays in memory. The text itself may be smaller.
    is_bulky = len(converted or b"") > _TEXT_CELL * lines * len(used)
    if as_text or damaged or has_own_times or is_bulky:
        used, regular = used | {0}, RegularReader(separator)
    else:
        # The last column is read in any case. Times are needed as text.
        numeric = (used | {len(header) - 1}) - {positions.get(dialect.time or "")}
        regular = _regular_reader(separator, header, rows[:-1], numeric, dialect.decimal)
    whole = Parts(Origin(name, reopen, separator), used, regular.floats, lines + 1)
    with reopen() as file:
        file.seek(start)
        for part in _parts(name, file, regular, top + 1, used, len(header)):
            whole.add(part)
        file.seek(max(file.seek(0, SEEK_END) - 4, 0))
        ending = file.read().decode("utf-8", "ignore")[-1:].replace("\r", "\n")
    columns = whole.columns(regular.mark)
    return RawTable(
        name=name,
        dialect=dialect,
        cells={each: columns[at] for each, at in positions.items()},
        header=header,
        rows=np.flatnonzero(np.concatenate([part.filled for part in whole.parts])) + (top + 2),
        lead=whole.lead(),
        faults=_ragged(whole.parts, len(header), ending),
        sample=pl.Series(list(chain.from_iterable(rows)), dtype=pl.String),
        separator=separator,
    )


def _regular_reader(
    separator: str, header: list[str], rows: list[list[str]], numeric: set[int], mark: str | None
) -> RegularReader:
    """One that parses those of the `numeric` columns whose first rows show a decimal mark."""
    shown = {}
    for at in numeric:
        cells = [row[at] for row in rows[:FIRST_ROWS] if at < len(row)]
        # A cell that fails is read twice, so that must be rare. A space after the digits fails.
        if sum(cell[-1:].isdigit() for cell in cells) >= 0.8 * len(cells):
            shown[at] = first_mark(cells)
    mark = mark or max(("point", "comma"), key=list(shown.values()).count)
    # A second header must be found among the words, so no name may pass for a number.
    if (mark, separator) == ("comma", ",") or any(re.match(_NUMBER, each) for each in header):
        return RegularReader(separator)
    return RegularReader(separator, [at for at in shown if shown[at] == mark], mark)


def _plain_lines(path: Path) -> int | None:
    """The count of lines, if the file is sound UTF-8 and can be read as it is. Most files are."""
    lines, decoder = 0, codecs.getincrementaldecoder("utf-8")()
    with path.open("rb") as file:
        if any(b"\r" in line[:-1] for line in _first_lines(file)):
            return None
        file.seek(0)
        try:
            while block := file.read(_CACHED):
                text = np.frombuffer(block, np.int8)
                if text.min() <= 0 or decoder.getstate()[0]:  # not ASCII, or within a character
                    if b"\0" in block:
                        return None
                    decoder.decode(block)
                lines += int(np.count_nonzero(text == ord("\n")))
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return None
        file.seek(max(file.tell() - 3, 0))
        return None if file.read() == CUT.encode() else lines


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
    lines, room = list[bytes](), _BLOCK
    while len(lines) < SAMPLE_ROWS and (not lines or lines[-1].endswith(b"\n")):
        lines.append(file.readline(room))
        room -= len(lines[-1])
    return [line.removesuffix(b"\n") for line in lines]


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
    name: str, file: BinaryIO, reader: RegularReader, row: int, positions: set[int], width: int
) -> Iterator[Part]:
    """The rest of the file, a block at a time."""
    # Once it has freed this much, glibc keeps the memory of one block for the next.
    np.empty(7 * _BLOCK, np.uint8)
    start, blocks = file.tell(), _blocks(file)
    for block in chain([next(blocks, b"\n")], blocks):
        if (part := _pick_regular(block, start, reader, positions, width)) is not None:
            parts = [part]
        else:
            rest = blocks if b'"' in block else ()  # a quoted cell may go on beyond its block
            text = with_newlines(b"".join([block, *rest]).decode())
            split = _split(name, text, reader.separator, row)
            parts = [_pick(each, positions, width) for each in split]
        yield from parts
        start, row = start + len(block), row + sum(len(part.filled) for part in parts)


def _pick_regular(
    block: bytes, start: int, reader: RegularReader, positions: set[int], width: int
) -> Part | None:
    """Like `_pick`, if every row is whole and has its first cell."""
    found = None if b"\x1a" in block else reader.read(block, positions, width)
    if found is None or (LEAD in found.texts and found.texts[LEAD].has_nulls()):
        return None
    rows, last = found.layout.rows, width - 1
    ends_filled, nowhere = np.ones(rows, dtype=bool), np.broadcast_to(False, rows)
    if last in found.texts:
        ends_filled = found.texts[last].is_not_null().to_numpy()
    elif last in found.unparsed:
        at, text = found.unparsed[last]
        ends_filled[at] = text.is_not_null().to_numpy()
    return Part(
        filled=np.broadcast_to(True, rows),
        texts={at: each for at, each in found.texts.items() if at in positions or at == LEAD},
        floats=found.floats,
        widths=np.broadcast_to(np.uint32(found.layout.width), rows),
        ends_filled=ends_filled,
        overflows=nowhere,
        marked=nowhere,
        unparsed=found.unparsed,
        span=Span(start, len(block), checksum(block)),
    )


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


def _pick(rows: pl.Series, positions: set[int], width: int) -> Part:
    """The wanted cells, and what tells whether each row is whole."""

    def column(position: int) -> pl.Series:
        return trimmed(rows.list.get(position, null_on_oob=True))

    def holds_text(lists: pl.Series) -> pl.Series:
        return lists.list.join("").str.contains(r"[^\s\x1a]")

    lead = first_of(column(position) for position in range(min(width, 2)))
    blank = lead.is_null() | (lead == "\x1a")  # the end-of-file mark of old loggers
    filled = holds_text(rows) if blank.any() else ~blank
    if not filled.all():
        rows, lead = rows.filter(filled), lead.filter(filled)
    widths = rows.list.len().to_numpy()
    return Part(
        filled=filled.to_numpy(),
        texts={at: column(at) for at in positions} | {LEAD: lead},
        widths=widths,
        ends_filled=column(width - 1).is_not_null().to_numpy(),
        overflows=holds_text(rows.list.slice(width)).to_numpy(),
        marked=(widths == 1) & lead.eq_missing(CUT).to_numpy(),
    )


def _ragged(parts: list[Part], width: int, ending: str) -> dict[str, np.ndarray]:
    """Rows whose cells may stand under the wrong names, or be cut."""
    shapes = ((part.widths, part.ends_filled, part.overflows, part.marked) for part in parts)
    widths, ends_filled, shifted, marked = map(np.concatenate, zip(*shapes, strict=True))
    cut = np.zeros(len(widths), dtype=bool)
    if len(widths) > 1:
        if widths.max() > width and ends_filled.mean() < 0.5:
            # Then a shift pushes only a blank past the last column.
            shifted = shifted | (ends_filled & (widths > max(width, np.median(widths))))
        short = ending != "\n" and widths[-1] < min(width, np.median(widths))
        cut[-1] = short or ending == CUT
    return {
        "more cells than the header has": shifted,
        "the file ends in mid-row": cut,
        "a character is cut": marked & ~cut,
    }
