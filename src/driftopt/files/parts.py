"""The columns of a CSV file from its blocks, and their text from the file when it is asked for."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.errors import InputError
from driftopt.files.numbers import plain_numbers
from driftopt.files.regular import LEAD, RegularReader
from driftopt.files.table import Column, Deferred

_NO_TEXT = pl.Series(dtype=pl.String)


class Span(NamedTuple):
    """Where a regular block lies in the file."""

    start: int
    size: int
    checksum: int


def checksum(block: bytes) -> int:
    """Of bytes spread over the block: a sum of all would take as long as parsing them."""
    return zlib.crc32(block[:: len(block) // 4096 + 1], len(block))


class Origin(NamedTuple):
    """A file, and how to open it in UTF-8."""

    name: str
    open: Callable[[], BinaryIO]
    separator: str

    def block(self, span: Span) -> bytes:
        """A logger may have added rows since, which leaves these as they were."""
        try:
            with self.open() as file:
                file.seek(span.start)
                block = file.read(span.size)
        except OSError:
            block = b""
        if checksum(block) != span.checksum:
            raise InputError(f"{self.name} was changed while it was read. Try again.")
        return block


@dataclass
class Part:
    """Some rows without the blank ones. The cells are as in `regular.Cells`."""

    filled: Mask  # which of the file's rows these are
    widths: np.ndarray
    ends_filled: Mask
    overflows: Mask
    marked: Mask  # as a row in which a character is cut
    texts: dict[int, pl.Series]
    floats: dict[int, Array] = field(default_factory=dict)
    unparsed: dict[int, tuple[Indices, pl.Series]] = field(default_factory=dict)
    span: Span | None = None  # without one, all columns are text


class Parts:
    """Gathers the columns at `positions`, which have about so many `rows`."""

    def __init__(self, origin: Origin, positions: set[int], floats: set[int], rows: int) -> None:
        self._origin, self._positions, self._parsed = origin, positions, sorted(positions & floats)
        self.parts, self._starts = list[Part](), [0]
        # Fresh memory costs much less in one piece, and polars can then use its own again.
        self._values = np.empty((len(self._parsed), rows))

    def add(self, part: Part) -> None:
        start, stop = self._starts[-1], self._starts[-1] + len(part.widths)
        if stop > self._values.shape[1]:
            self._values = np.pad(self._values, [(0, 0), (0, stop)])
        for at, values in zip(self._parsed, self._values, strict=True):
            if at in part.floats:
                values[start:stop] = part.floats[at]
        self.parts.append(replace(part, floats={}))
        self._starts.append(stop)

    def columns(self, mark: str) -> dict[int, Column]:
        texts = self._positions.difference(self._parsed)
        columns: dict[int, Column] = {at: self._whole(at) for at in texts}
        for at, values in zip(self._parsed, self._values[:, : self._starts[-1]], strict=True):
            text = self._deferred(at)
            rest = plain_numbers(text.held, mark) if len(text.held) else np.nan
            if rest is not None:  # else a cell has odd digits, and all text has a say
                values[text.rows] = rest
                values.flags.writeable = False
                columns[at] = replace(text, values=values)
        if odd := self._positions - columns.keys():
            columns |= self._text(odd, np.arange(self._starts[-1]))
        return columns

    def lead(self) -> Column:
        is_whole = all(LEAD in part.texts for part in self.parts)
        return self._whole(LEAD) if is_whole else self._deferred(LEAD)

    def _whole(self, at: int) -> pl.Series:
        return pl.concat([part.texts[at] for part in self.parts])

    def _deferred(self, at: int) -> Deferred:
        rows, held = [np.zeros(0, np.intp)], [_NO_TEXT]
        for start, part in zip(self._starts, self.parts, strict=False):
            if at in part.texts:
                rows.append(start + np.arange(len(part.widths)))
                held.append(part.texts[at])
            elif at in part.unparsed:
                rows.append(start + part.unparsed[at][0])
                held.append(part.unparsed[at][1])
        return Deferred(
            length=self._starts[-1],
            rows=np.concatenate(rows),
            held=pl.concat(held),
            fetch=lambda rows: self._text({at}, rows)[at],
        )

    def _text(self, positions: set[int], rows: Indices) -> dict[int, pl.Series]:
        found = {at: [_NO_TEXT] for at in positions}
        reader = RegularReader(self._origin.separator)
        shares = np.split(rows, rows.searchsorted(self._starts[1:-1]))
        for start, part, share in zip(self._starts, self.parts, shares, strict=False):
            if not len(share):
                continue
            if part.span:
                block, width = self._origin.block(part.span), int(part.widths[0])
                text = reader.text(block, width, positions, share - start)
            else:
                text = {at: part.texts[at][share - start] for at in positions}
            for at in positions:
                found[at].append(text[at])
        return {at: pl.concat(each) for at, each in found.items()}
