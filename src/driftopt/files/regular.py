"""Blocks of CSV that polars reads exactly as the careful reader does, several times faster.

Polars hides how long a row is, and leaves stray quotes undefined. So the bytes are checked too.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from driftopt.core.arrays import Indices, Mask
from driftopt.files.table import trimmed

LEAD = -1  # the position under which the first column is there as text
_NEWLINE, _RETURN, _QUOTE, _SPACE, _MINUS, _NINE = b'\n\r" -9'
_SIGNATURES = b"\xef\xbb\xbf", b"\x1f", b"x\x01", b"x^"  # to polars: a marked or compressed file


class Layout(NamedTuple):
    rows: int
    width: int
    numbered: bool  # whether every row begins as a number or a date does
    padded: bool  # whether a cell may need trimming
    counted: bool  # whether the width is that of each row, and not only their average


class Cells(NamedTuple):
    """By position in the row."""

    texts: dict[int, pl.Series]
    floats: dict[int, pl.Series]
    unparsed: dict[int, tuple[Indices, pl.Series]]  # the rows without a float, and their raw text
    layout: Layout


class RegularReader:
    """Parses the columns at the positions `floats`, with this decimal `mark`.

    Its masks serve block after block, as fresh memory would cost more than the checks do.
    """

    def __init__(self, separator: str, floats: Collection[int] = (), mark: str = "point") -> None:
        self.separator, self.floats, self.mark = separator, set(floats), mark
        self._masks = np.empty((3, 0), dtype=bool)
        self._counting = False  # the cells of each row, which takes longer than all other checks

    def read(self, block: bytes, positions: set[int], width: int) -> Cells | None:
        """These columns, the last one, and `LEAD` if it may hold words. None if the rows differ."""
        if not block.endswith(b"\n") or block.startswith(_SIGNATURES):
            return None
        positions = positions | {width - 1}
        floats = positions & self.floats
        layout = self._layout(block, has_text=floats != positions)
        if layout is None or layout.width < max(width, 2):
            return None
        beyond = range(width, layout.width)
        texts = {*positions, *beyond} - floats | (set() if layout.numbered else {0})
        parsed = self._marks_swapped(block) if self.mark == "comma" and floats else block
        later = texts & floats if parsed is block else texts
        try:
            columns = self._columns(parsed, layout.width, texts - later, floats)
            text = columns | self._columns(block, layout.width, later)
        except pl.exceptions.PolarsError:  # some uneven rows
            return None
        last = text[layout.width - 1]
        if len(last) != layout.rows:
            return None
        # If every row reaches the average width, none exceeds it. Else each must be counted.
        if last.has_nulls() and not layout.counted:
            self._counting = True
            if self._layout(block, has_text=False) is None:
                return None
        text = {at: trimmed(text[at]) if layout.padded else text[at] for at in texts}
        if any(text[at].count() for at in beyond):
            return None
        numbers = {at: columns[at] for at in floats}
        lead = {LEAD: text[0]} if 0 in text else {}
        return Cells(lead | text, numbers, self._unparsed(block, layout.width, numbers), layout)

    def text(
        self, block: bytes, width: int, positions: set[int], rows: Indices
    ) -> dict[int, pl.Series]:
        """Some cells, untrimmed, of a block that `read` has taken."""
        if len(block) > 500 * len(rows):  # then it pays to cut their lines out
            ends = np.flatnonzero(np.frombuffer(block, np.uint8) == _NEWLINE) + 1
            spans = np.column_stack([np.append(0, ends)[rows], ends[rows]]).tolist()
            # The first line stays, since it is known to bear no signature.
            block = b"".join([block[: ends[0]], *(block[start:end] for start, end in spans)])
            rows = np.arange(1, len(rows) + 1)
        picked = pl.Series(rows, dtype=pl.get_index_type())
        columns = self._columns(block, width, {max(at, 0) for at in positions})
        return {at: columns[max(at, 0)].gather(picked) for at in positions}

    def _unparsed(
        self, block: bytes, width: int, floats: dict[int, pl.Series]
    ) -> dict[int, tuple[Indices, pl.Series]]:
        nulls = {at: each.is_null().to_numpy() for at, each in floats.items() if each.has_nulls()}
        if not nulls:
            return {}
        rows = np.flatnonzero(np.any(list(nulls.values()), axis=0))
        text = self.text(block, width, set(nulls), rows)
        return {at: (np.flatnonzero(nulls[at]), text[at].filter(nulls[at][rows])) for at in nulls}

    def _columns(
        self, block: bytes, width: int, texts: set[int], floats: Collection[int] = ()
    ) -> dict[int, pl.Series]:
        if not (read := sorted({*texts, *floats})):
            return {}
        kinds = pl.String(), pl.Float64()
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=self.separator,
            quote_char='"' if b'"' in block else None,
            columns=read,
            schema={str(at): kinds[at in floats] for at in range(width)},
            ignore_errors=bool(floats),
        )
        return dict(zip(read, frame.get_columns(), strict=True))

    def _marks_swapped(self, block: bytes) -> bytes:
        """The `decimal_comma` of polars is slower, and takes 1.234 for a decimal too."""
        text, bit = np.frombuffer(block, np.uint8), ord(",") ^ ord(".")
        flips = np.bitwise_or(text, bit, out=self._masks[0, : len(text)].view(np.uint8))
        np.equal(flips, ord("."), out=flips.view(bool))
        flips *= bit
        return np.bitwise_xor(text, flips, out=flips).tobytes()

    def _layout(self, block: bytes, *, has_text: bool) -> Layout | None:
        text = np.frombuffer(block, np.int8)  # signed, so all that may be white space is below 33
        if self._masks.shape[1] < len(text):
            self._masks = np.empty((3, len(text) + len(text) // 8), dtype=bool)
        edge, mask, spare = self._masks[:, : len(text)]
        rows = int(np.count_nonzero(np.equal(text, _NEWLINE, out=edge)))
        shifted = np.subtract(text, _MINUS, out=mask.view(np.int8)).view(np.uint8)
        other = np.greater(shifted, _NINE - _MINUS, out=mask)
        numbered = not (other[0] or np.logical_and(other[1:], edge[:-1], out=mask[1:]).any())
        ends = np.flatnonzero(edge) if self._counting or b'"' in block else None
        if b"\r" in block:
            if np.greater(np.equal(text, _RETURN, out=mask)[:-1], edge[1:], out=spare[1:]).any():
                return None
            edge |= mask
        edge |= np.equal(text, ord(self.separator), out=mask)
        cuts, padded = np.array([np.count_nonzero(mask) / rows]), False
        if ends is not None:
            cuts = _counts(mask, np.append(0, ends[:-1] + 1))
            if b'"' in block:
                quotes = np.flatnonzero(np.equal(text, _QUOTE, out=spare))
                opens, closes = quotes[::2], quotes[1::2]
                row = ends.searchsorted(opens)
                if len(opens) > len(closes) or (closes > ends[row]).any():
                    return None
                if not (edge[opens - 1].all() and edge[closes + 1].all()):
                    return None
                cuts = cuts - np.bincount(row, _counts(mask, quotes)[::2], rows).astype(cuts.dtype)
                edge[quotes], padded = True, bool((closes == opens + 1).any())
        if cuts.min() != cuts.max() or cuts[0] % 1:
            return None
        if not padded and (has_text or not numbered):
            blank = np.greater(np.less_equal(text, _SPACE, out=mask), edge, out=mask)
            beside = (blank[1:], edge[:-1]), (blank[:-1], edge[1:])
            padded = blank[0] or any(np.logical_and(*each, out=spare[1:]).any() for each in beside)
        return Layout(rows, int(cuts[0]) + 1, numbered, bool(padded), ends is not None)


def _counts(marked: Mask, starts: Indices) -> Indices:
    """Of marks from each start to the next. Sums of bytes are quick, and a total shows overflow."""
    counts = np.add.reduceat(marked.view(np.uint8), starts, dtype=np.uint8)
    if counts.sum() == np.count_nonzero(marked[starts[0] :]):
        return counts
    return np.add.reduceat(marked, starts, dtype=np.int32)
