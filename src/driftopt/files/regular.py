"""Blocks of CSV that polars reads exactly as the careful reader does, several times faster.

Polars hides how long a row is, and leaves stray quotes undefined. So the bytes are checked too.
"""

from collections.abc import Collection, Set
from typing import NamedTuple

import numpy as np
import polars as pl

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.files.table import trimmed

LEAD = -1  # the position under which the first column is there as text
_NEWLINE, _RETURN, _QUOTE, _SPACE, _MINUS, _NINE = b'\n\r" -9'
_SIGNATURES = b"\xef\xbb\xbf", b"\x1f", b"x\x01", b"x^"  # to polars: a marked or compressed file


class Layout(NamedTuple):
    rows: int
    width: int
    numbered: bool  # whether every row begins as a number or a date does
    counted: bool  # whether the width is that of each row, and not only their average


class Cells(NamedTuple):
    """By position in the row."""

    texts: dict[int, pl.Series]
    floats: dict[int, Array]
    unparsed: dict[int, tuple[Indices, pl.Series]]  # the rows without a float, and their text
    layout: Layout


class RegularReader:
    """Parses the columns at the positions `floats`, with this decimal `mark`."""

    def __init__(self, separator: str, floats: Collection[int] = (), mark: str = "point") -> None:
        self.separator, self.floats, self.mark = separator, set(floats), mark
        self._masks = np.empty((3, 0), dtype=bool)
        self._counting = False  # the cells of each row, which takes longer than all other checks

    def read(self, block: bytes, positions: set[int], width: int) -> Cells | None:
        """These columns, the last, and `LEAD` unless it can be spared. None if rows differ."""
        if not block.endswith(b"\n") or block.startswith(_SIGNATURES):
            return None
        layout = self._layout(block)
        if layout is None or layout.width < max(width, 2):
            return None
        read = {*positions, *range(width - 1, layout.width)}
        floats = read & self.floats
        texts = read - floats
        if 0 in texts or not layout.numbered:
            texts.add(LEAD)
        try:
            columns = self._columns(block, layout.width, texts, floats)
        except pl.exceptions.PolarsError:  # its answer to some uneven rows
            return None
        last = columns[layout.width - 1]
        if len(last) != layout.rows or any(columns[at].count() for at in read if at >= width):
            return None
        # If every row reaches the average width, none exceeds it. Else each must be counted.
        if last.has_nulls() and not layout.counted:
            self._counting = True
            if self._layout(block) is None:
                return None
        values = {at: columns[at].to_numpy() for at in floats}
        nulls = {at: np.isnan(values[at]) for at in floats if columns[at].has_nulls()}
        unparsed = self._unparsed(block, layout.width, nulls) if nulls else {}
        return Cells({at: columns[at] for at in texts}, values, unparsed, layout)

    def text(
        self, block: bytes, width: int, positions: set[int], rows: Indices
    ) -> dict[int, pl.Series]:
        """Some cells of a block that `read` has taken. The `rows` must rise."""
        if len(block) > 500 * len(rows):  # then it pays to cut their lines out
            text, mask, *_ = self._arrays(block)
            ends = np.flatnonzero(np.equal(text, _NEWLINE, out=mask)) + 1
            spans = map(slice, np.append(0, ends)[rows].tolist(), ends[rows].tolist())
            # The first line stays, since it is known to bear no signature.
            block = b"".join([block[: ends[0]], *(block[each] for each in spans)])
            rows = np.arange(1, len(rows) + 1)
        columns = self._columns(block, width, positions)
        frame = pl.DataFrame({str(at): each for at, each in columns.items()})
        return dict(zip(columns, frame[rows] if len(rows) < len(frame) else frame, strict=True))

    def _unparsed(
        self, block: bytes, width: int, nulls: dict[int, Mask]
    ) -> dict[int, tuple[Indices, pl.Series]]:
        masks = np.array(list(nulls.values()))
        rows = np.flatnonzero(masks.any(axis=0))
        text = self.text(block, width, set(nulls), rows)
        # As one series, since a call to polars for each column would take longer than the work.
        cells = pl.concat([text[at] for at in nulls]).gather(np.flatnonzero(masks[:, rows]))
        found, start = {}, 0
        for at, own in zip(nulls, map(np.flatnonzero, masks), strict=True):
            found[at], start = (own, cells.slice(start, len(own))), start + len(own)
        return found

    def _columns(
        self, block: bytes, width: int, texts: set[int], floats: Set[int] = frozenset()
    ) -> dict[int, pl.Series]:
        swaps, strings = self.mark == "comma" and bool(floats), {max(at, 0) for at in texts}
        if texts and (swaps or strings & floats):  # one reading cannot give both
            return self._columns(block, width, texts) | self._columns(block, width, set(), floats)
        read, kinds = sorted(strings | floats), (pl.String(), pl.Float64())
        frame = pl.read_csv(
            self._marks_swapped(block) if swaps else block,
            has_header=False,
            separator=self.separator,
            quote_char='"' if b'"' in block else None,
            columns=read,
            schema={str(at): kinds[at in floats] for at in range(width)},
            ignore_errors=bool(floats),
        )
        columns = dict(zip(read, frame.get_columns(), strict=True))
        if texts and self._is_padded(block):
            columns |= {at: trimmed(columns[at]) for at in strings}
        return {at: columns[max(at, 0)] for at in texts | floats}

    def _arrays(self, block: bytes) -> tuple[np.ndarray, Mask, Mask, Mask]:
        """The bytes, and masks that serve again, as fresh memory costs more than the checks do."""
        if self._masks.shape[1] < len(block):
            self._masks = np.empty((3, len(block) + len(block) // 8), dtype=bool)
        first, second, third = self._masks[:, : len(block)]
        return np.frombuffer(block, np.uint8), first, second, third

    def _marks_swapped(self, block: bytes) -> bytes:
        """The `decimal_comma` of polars is slower, and takes 1.234 for a decimal too."""
        text, mask, *_ = self._arrays(block)
        flips, bit = mask.view(np.uint8), ord(",") ^ ord(".")
        np.equal(np.bitwise_or(text, bit, out=flips), ord("."), out=mask)
        flips *= bit
        return np.bitwise_xor(text, flips, out=flips).tobytes()

    def _edges(self, block: bytes) -> Mask:
        """The bytes between the cells' contents."""
        text, _, spare, edge = self._arrays(block)
        np.equal(text, _NEWLINE, out=edge)
        for each in ord(self.separator), _RETURN:
            if each in block:
                edge |= np.equal(text, each, out=spare)
        return edge

    def _is_padded(self, block: bytes) -> bool:
        """Whether a cell may need trimming."""
        (text, blank, spare, _), edge = self._arrays(block), self._edges(block)
        if b'"' in block:
            quote = np.equal(text, _QUOTE, out=blank)
            if np.logical_and(quote[1:], quote[:-1], out=spare[1:]).any():
                return True
            edge |= quote
        # With a sign, all bytes that may be white space are below 33.
        np.greater(np.less_equal(text.view(np.int8), _SPACE, out=blank), edge, out=blank)
        beside = (blank[1:], edge[:-1]), (blank[:-1], edge[1:])
        return blank[0] or any(np.logical_and(*each, out=spare[1:]).any() for each in beside)

    def _layout(self, block: bytes) -> Layout | None:
        text, mask, newline, _ = self._arrays(block)
        rows = int(np.count_nonzero(np.equal(text, _NEWLINE, out=newline)))
        np.greater(np.subtract(text, _MINUS, out=mask.view(np.uint8)), _NINE - _MINUS, out=mask)
        numbered = not (mask[0] or np.logical_and(mask[1:], newline[:-1], out=mask[1:]).any())
        if b"\r" in block:
            np.equal(text, _RETURN, out=mask)
            if np.greater(mask[:-1], newline[1:], out=mask[:-1]).any():
                return None
        np.equal(text, ord(self.separator), out=mask)
        if not (self._counting or b'"' in block):
            cuts, rest = divmod(int(np.count_nonzero(mask)), rows)
            return None if rest else Layout(rows, cuts + 1, numbered, counted=False)
        ends = np.flatnonzero(newline)
        counts = _counts(mask, np.append(0, ends[:-1] + 1))
        if b'"' in block:
            quotes = np.flatnonzero(np.equal(text, _QUOTE, out=newline))
            opens, closes = quotes[::2], quotes[1::2]
            row, edge = ends.searchsorted(opens), self._edges(block)
            if len(opens) > len(closes) or (closes > ends[row]).any():
                return None
            if not (edge[opens - 1].all() and edge[closes + 1].all()):
                return None
            counts = counts - np.bincount(row, _counts(mask, quotes)[::2], rows).astype(
                counts.dtype
            )
        if counts.min() != counts.max():
            return None
        return Layout(rows, int(counts[0]) + 1, numbered, counted=True)


def _counts(marked: Mask, starts: Indices) -> Indices:
    """Of marks from each start to the next. Sums of bytes are quick, and a total shows overflow."""
    counts = np.add.reduceat(marked.view(np.uint8), starts, dtype=np.uint8)
    if counts.sum() == np.count_nonzero(marked[starts[0] :]):
        return counts
    return np.add.reduceat(marked, starts, dtype=np.int32)
