"""Noticing rows that were added before: the same file again, or an export that overlaps."""

import zlib

import numpy as np
import polars as pl

_TRIED = 50  # places at which an overlap may start


def row_marks(frame: pl.DataFrame) -> np.ndarray:
    """A 64-bit mark of each row's values. Marks are saved, so this must never change."""
    marks = np.zeros(len(frame), dtype=np.uint64)
    for name in sorted(frame.columns, key=lambda name: (name.strip().casefold(), name)):
        values = frame[name].cast(pl.Float64, strict=False)
        if frame[name].dtype == pl.String:
            codes = {each: float(zlib.crc32(each.encode())) for each in frame[name].unique()}
            values = values.fill_null(frame[name].replace_strict(codes, return_dtype=pl.Float64))
        numbers = values.fill_null(np.nan).fill_nan(np.pi).to_numpy()  # NaN has many bit patterns
        # Without the last 16 bits, which a spreadsheet's 15 digits would alter.
        bits = ((numbers + 0.0).view(np.uint64) + np.uint64(2**15)) >> np.uint64(16)
        marks = (marks ^ bits) * np.uint64(0x9E3779B97F4A7C15)
        marks ^= marks >> np.uint64(29)
    return marks


def repeated_rows(marks: np.ndarray, earlier: list[np.ndarray]) -> tuple[int, int]:
    """How many leading rows came before, and the index of the file in which they began.

    They must be a whole file in any order, or follow earlier rows in order up to the end of
    either. Single equal rows are no repeat: a coarse log has many.
    """
    for index, other in enumerate(earlier):
        same_sum = len(other) == len(marks) and other.sum() == marks.sum()
        if same_sum and np.array_equal(np.sort(other), np.sort(marks)):
            return len(marks), index
    if not earlier:
        return 0, 0
    known, ends = np.concatenate(earlier), np.cumsum([len(each) for each in earlier])
    longest = 0, 0
    starts = np.flatnonzero(known == marks[0])
    for start in {*starts[:_TRIED].tolist(), *starts[-_TRIED:].tolist()}:
        size = min(len(marks), len(known) - start)
        count = int(np.argmin(np.append(known[start : start + size] == marks[:size], False)))
        # A short run shows a repeat only if its rows are rare: a coarse log has them by chance.
        telling = count >= 20 or (len(starts) == 1 and (count >= 3 or _mostly_distinct(known)))
        if telling and (count == len(marks) or start + count in ends):
            longest = max(longest, (count, int(ends.searchsorted(start, side="right"))))
    return longest


def _mostly_distinct(marks: np.ndarray) -> bool:
    latest = marks[-1000:]
    return len(latest) >= 20 and len(np.unique(latest)) == len(latest)


def share_in(old: np.ndarray, new: np.ndarray) -> float:
    """The share of the old rows that are among the new, as far as chance does not explain it."""
    if len(np.unique(old)) >= 0.9 * len(old):
        return float(np.isin(old, new).mean())
    # A coarse log has the same rows by chance, but not in the same places.
    steps = np.flatnonzero(old[1:] != old[:-1]) + 1
    same = old[steps] == new[steps] if len(new) >= len(old) and len(steps) >= 20 else [False]
    return float(np.mean(same))


def origins(marks: np.ndarray, earlier: list[np.ndarray]) -> np.ndarray:
    """Each row's place among all earlier rows, or -1. Equal rows take their places in turn."""
    turn = pl.int_range(pl.len()).over("mark")
    rows, known = (
        pl.DataFrame({"mark": each}).with_columns(turn=turn)
        for each in (marks, np.concatenate(earlier))
    )
    places = rows.join(known.with_row_index(), ["mark", "turn"], "left", maintain_order="left")
    return places["index"].cast(pl.Int64).fill_null(-1).to_numpy()
