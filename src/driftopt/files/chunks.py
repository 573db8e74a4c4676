"""Splitting a file's rows into chunks, oldest first."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from driftopt.core.errors import InputError
from driftopt.files.dates import falls, looks_like_dates, runs_backwards, to_times
from driftopt.files.flagged import FlaggedRows
from driftopt.files.labels import to_labels
from driftopt.files.numbers import to_numbers
from driftopt.files.table import RawTable

MAX_CHUNKS = 10_000
PERIODS = {"hour": "h", "day": "D", "week": "D", "month": "M", "year": "Y"}


class Splitter:
    """By the values of columns, by the `period` of one date column, or every `size` rows.

    It reads those columns at once, and leaves out the rows that lack a value there.
    With `times`, which every kept row has, rows are put in their order.
    """

    def __init__(
        self,
        table: RawTable,
        kept: np.ndarray,
        dropped: FlaggedRows,
        columns: Sequence[str] = (),
        period: str | None = None,
        size: int | None = None,
        times: np.ndarray | None = None,
    ) -> None:
        self.name, self.columns, self.period, self.size = table.name, columns, period, size
        if times is None:
            self.backwards = not period and runs_backwards(table.lead)
        else:  # it decides among rows of equal times
            self.backwards = falls(times[kept])
        rows = np.arange(len(table))[:: -1 if self.backwards else 1]
        self._keys = []
        for column in columns:
            if period or looks_like_dates(table.cells[column]):
                keys = to_times(table, column)
                dropped.leave_out(table, kept, np.isnat(keys), f"no date in {column}", column)
                rows = rows[np.argsort(keys[rows], kind="stable")]
                keys = _periods(keys, period) if period else keys
            else:
                labels = to_labels(table, column, to_numbers(table, column))
                blank = labels.is_null().to_numpy()
                dropped.leave_out(table, kept, blank, f"no value for {column}", column)
                keys = labels.fill_null("").to_numpy()
            self._keys.append(keys)
        if times is not None:
            rows = rows[np.argsort(times[rows], kind="stable")]
        self.order = rows[kept[rows]]  # the kept rows, oldest first

    def split(self, skipped: int = 0) -> list[tuple[str, np.ndarray]]:
        """Each chunk's label, and its places in `order` after the first `skipped`."""
        places = np.arange(skipped, len(self.order))
        file = Path(self.name).name
        if self.size:
            self._check_count(len(places) // self.size, len(places))
            parts = np.split(places, range(self.size, len(places), self.size))
            if len(parts) > 1 and 2 * len(parts[-1]) < self.size:  # a stub is no chunk
                parts[-2:] = [np.concatenate(parts[-2:])]
            return [(f"{file} part {i}", part) for i, part in enumerate(parts, 1)]
        if not self.columns:
            return [(file, places)]
        keys = {str(i): each[self.order[places]] for i, each in enumerate(self._keys)}
        frame = pl.DataFrame(keys).with_columns(place=places)
        groups = frame.group_by(list(keys), maintain_order=True).agg("place")
        self._check_count(len(groups), len(places))
        if len(keys) == 1 and groups["0"].dtype == pl.String:
            groups = groups[_in_sequence(groups["0"])]
        return [(self._label(row[:-1]), np.array(row[-1])) for row in groups.iter_rows()]

    def _label(self, values: tuple) -> str:
        if self.period:
            start = np.datetime64(values[0]).astype(f"datetime64[{PERIODS[self.period]}]")
            return f"week of {start}" if self.period == "week" else str(start)
        texts = (str(value).removesuffix(" 00:00:00") for value in values)
        return ", ".join(f"{name}={text}" for name, text in zip(self.columns, texts, strict=True))

    def _check_count(self, chunks: int, rows: int) -> None:
        if chunks > MAX_CHUNKS or (chunks > 20 and rows < 2 * chunks):
            raise InputError(
                f"{self.name} would be split into {chunks:,} chunks, of {rows:,} rows "
                "in all; a chunk needs several rows, and the limit is "
                f"{MAX_CHUNKS:,} chunks. Split a date column with --period day, week or month, "
                "or use a larger --chunk-rows."
            )


def _periods(times: np.ndarray, period: str) -> np.ndarray:
    starts = times.astype(f"datetime64[{PERIODS[period]}]")
    if period == "week":  # from Monday; day 0 was a Thursday
        starts = starts - ((starts.astype(np.int64) + 3) % 7).astype("timedelta64[D]")
    return starts.astype(times.dtype)


def _in_sequence(labels: pl.Series) -> np.ndarray:
    """Numbers rise, unless they are months or weeks that pass New Year. Words stay as they came."""
    numbers = labels.cast(pl.Float64, strict=False).to_numpy()
    steps = np.diff(numbers)
    wraps = (steps < 0).sum() == 1 and steps.min() in (-11, -51, -52) and numbers.max() <= 53
    return (
        np.arange(len(labels))
        if wraps or np.isnan(numbers).any()
        else numbers.argsort(kind="stable")
    )
