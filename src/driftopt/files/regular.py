"""Blocks of CSV that polars reads exactly as the careful reader does, several times faster.

Polars hides how long a row is, and leaves stray quotes undefined. So the bytes are checked first.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from driftopt.core.arrays import Indices, Mask
from driftopt.files.table import trimmed

_NEWLINE, _RETURN, _QUOTE, _SPACE = b'\n\r" '
_SIGNATURES = b"\xef\xbb\xbf", b"\x1f", b"x\x01", b"x^"  # to polars: a marked or compressed file


class Layout(NamedTuple):
    rows: int
    width: int
    padded: bool  # whether a cell may need trimming


class RegularReader:
    """Its masks serve block after block, as fresh memory would cost more than the checks do."""

    def __init__(self, separator: str) -> None:
        self._separator, self._masks = separator, np.empty((3, 0), dtype=bool)

    def read(
        self, block: bytes, positions: set[int], width: int
    ) -> tuple[dict[int, pl.Series], int] | None:
        """The columns at these positions, and the cells in a row. None if the rows differ."""
        if not block.endswith(b"\n") or block.startswith(_SIGNATURES):
            return None
        layout = self._layout(block)
        if layout is None or layout.width < max(width, 2):
            return None
        beyond = range(width, layout.width)
        read = sorted({*positions, *beyond})
        frame = pl.read_csv(
            block, has_header=False, separator=self._separator, columns=read, infer_schema=False
        )
        columns = dict(zip(read, map(trimmed, frame) if layout.padded else frame, strict=True))
        if len(frame) != layout.rows or any(columns[at].count() for at in beyond):
            return None
        return columns, layout.width

    def _layout(self, block: bytes) -> Layout | None:
        text = np.frombuffer(block, np.int8)  # signed, so all that may be white space is below 33
        if self._masks.shape[1] < len(text):
            self._masks = np.empty((3, len(text) + len(text) // 8), dtype=bool)
        edge, mask, spare = self._masks[:, : len(text)]
        ends = np.flatnonzero(np.equal(text, _NEWLINE, out=edge))
        if b"\r" in block:
            if np.greater(np.equal(text, _RETURN, out=mask)[:-1], edge[1:], out=spare[1:]).any():
                return None
            edge |= mask
        edge |= np.equal(text, ord(self._separator), out=mask)
        cuts, padded = _counts(mask, np.append(0, ends[:-1] + 1)), False
        if b'"' in block:
            quotes = np.flatnonzero(np.equal(text, _QUOTE, out=spare))
            opens, closes = quotes[::2], quotes[1::2]
            row = ends.searchsorted(opens)
            if len(opens) > len(closes) or (closes > ends[row]).any():
                return None
            if not (edge[opens - 1].all() and edge[closes + 1].all()):
                return None
            cuts = cuts - np.bincount(row, _counts(mask, quotes)[::2], len(ends)).astype(cuts.dtype)
            edge[quotes], padded = True, bool((closes == opens + 1).any())
        if cuts.min() != cuts.max():
            return None
        blank = np.greater(np.less_equal(text, _SPACE, out=mask), edge, out=mask)
        if not padded and blank.any():
            beside = (blank[1:], edge[:-1]), (blank[:-1], edge[1:])
            padded = blank[0] or any(np.logical_and(*each, out=spare[1:]).any() for each in beside)
        return Layout(len(ends), int(cuts[0]) + 1, bool(padded))


def _counts(marked: Mask, starts: Indices) -> Indices:
    """Of marks from each start to the next. Sums of bytes are quick, and a total shows overflow."""
    counts = np.add.reduceat(marked.view(np.uint8), starts, dtype=np.uint8)
    if counts.sum() == np.count_nonzero(marked[starts[0] :]):
        return counts
    return np.add.reduceat(marked, starts, dtype=np.int32)
