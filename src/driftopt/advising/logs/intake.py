"""The usable rows of log files, and why the others are left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from driftopt.advising.logs.plan import LogPlan
from driftopt.advising.logs.sheet import sheet_kind
from driftopt.core.arrays import Array, Mask
from driftopt.core.errors import InputError
from driftopt.core.files import MARKED_TEXT
from driftopt.data.columns import LARGEST_VALUE
from driftopt.data.times import as_dates, as_seconds
from driftopt.files import suspects
from driftopt.files.chunks import Splitter
from driftopt.files.flagged import FlaggedRows
from driftopt.files.labels import holds_levels, to_labels, word_counts
from driftopt.files.numbers import to_numbers
from driftopt.files.periods import covered
from driftopt.files.read import SUMMARY
from driftopt.files.stamps import Stamps
from driftopt.files.table import RawTable
from driftopt.files.units import units_of

ROW = "\trow"  # a column of each row's number in its file; no header can spell this name


@dataclass
class Remarks:
    """What the user is told about the files."""

    dropped: FlaggedRows = field(default_factory=FlaggedRows)
    unread: FlaggedRows = field(default_factory=FlaggedRows)
    """Rows in use that lack a result."""
    suspicious: FlaggedRows = field(default_factory=FlaggedRows)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Source:
    """One file, with `columns` also read as numbers."""

    def __init__(
        self, table: RawTable, columns: Sequence[str], stamps: Stamps | None = None
    ) -> None:
        self.table, self.stamps = table, stamps
        self.numbers = {name: to_numbers(table, name) for name in columns}
        self.of_tags = bool(table.tag_rows)
        """Whether its tags had their own times."""
        self.kind = "tag" if self.of_tags else "column"
        self.units, self._heading = units_of(table, self.numbers)
        self.joined: set[str] = set()
        """The columns that come from a laboratory's file."""
        self.since = np.inf
        """The end of the export before, if its values hold from there on."""

    @property
    def times(self) -> Array:
        assert self.stamps
        return self.stamps.times

    def fill(self, name: str, values: Array | None) -> None:
        """Add a column that the file lacks: blank without `values`."""
        self.numbers[name] = np.full(len(self.table), np.nan) if values is None else values
        column = pl.Series(name, self.numbers[name], nan_to_null=True)
        self.table = replace(self.table, cells={**self.table.cells, name: column})

    def whole_rows(self, dropped: FlaggedRows) -> Mask:
        """The rows that are measurements."""
        kept = np.ones(len(self.table), dtype=bool)
        for reason, rows in self.table.faults.items():
            dropped.leave_out(self.table, kept, rows, reason)
        dropped.leave_out(self.table, kept, self._heading, "a row of units")
        dropped.leave_out(self.table, kept, self.sum_row(), SUMMARY)
        return kept

    def leave_out_timeless(self, kept: Mask, dropped: FlaggedRows, column: str) -> None:
        assert self.stamps
        reason = f"no {'date' if self.stamps.dated else 'date or number'} in {column}"
        dropped.leave_out(self.table, kept, np.isnan(self.times), reason, column)

    def covered(self, rows: np.ndarray) -> Array:
        """The stretches of time in which these rows hold."""
        kept = np.zeros(len(self.table), dtype=bool)
        kept[rows] = True
        stretches = covered(self.times, kept, on_change=self.of_tags)
        if kept[0]:
            stretches[0, 0] = min(stretches[0, 0], self.since)
        return stretches

    def sum_row(self) -> np.ndarray:
        """Marks the last row if it is the sum of the others, as under a sheet without a label."""
        found = np.zeros(len(self.table), dtype=bool)
        columns = [each for each in self.numbers.values() if np.isfinite(each[-1])]
        if len(found) > 5 and len(columns) > 1:
            last, sums = np.array([[each[-1], np.nansum(each[:-1])] for each in columns]).T
            found[-1] = last.all() and np.allclose(last, sums, rtol=1e-4, atol=0)
        return found

    def frame(self, categories: set[str]) -> pl.DataFrame:
        """Numbers or levels, and null where a cell is neither."""
        frame = pl.DataFrame(
            {
                name: to_labels(self.table, name, values)
                if name in categories
                else pl.Series(values).set(pl.Series(~(np.abs(values) < LARGEST_VALUE)), None)
                for name, values in self.numbers.items()
            }
        )
        if sheet_kind(self.table.header):
            return frame.with_columns(pl.col(pl.String).str.replace(MARKED_TEXT, "$1"))
        return frame


def as_times(column: pl.Series) -> Array:
    """The time column of usable rows, as `Stamps.times` has it."""
    return as_seconds(column.to_numpy()) if column.dtype == pl.Datetime else column.to_numpy()


def find_categories(plan: LogPlan, sources: list[Source], saved: list[pl.DataFrame]) -> set[str]:
    """The inputs that hold levels, judged over all files so that their order does not matter."""
    declared = plan.kinds
    categories = {name for name, kind in declared.items() if kind == "choice"}
    for name in plan.inputs:
        if saved and saved[0][name].dtype == pl.String:
            if declared.get(name, "choice") != "choice" or name in plan.ranges:
                raise InputError(f"{name} holds levels in the saved state, so it is no number.")
            categories.add(name)
        elif name not in declared and name not in plan.ranges:
            numbers = [frame[name].to_numpy() for frame in saved]
            words: Counter[str] = Counter()
            for source in (each for each in sources if name in each.numbers):
                numbers.append(source.numbers[name])
                words += word_counts(source.table, name, numbers[-1])
            if words and holds_levels(np.concatenate(numbers), words):
                categories.add(name)
    return categories


def usable_rows(
    source: Source, plan: LogPlan, categories: set[str], remarks: Remarks
) -> tuple[pl.DataFrame, Splitter]:
    """The rows to learn from, oldest first, and how to split them."""
    table, dropped, frame = source.table, remarks.dropped, source.frame(categories)
    kept = source.whole_rows(dropped)
    # Trials that were not run must not pass for the settings in use.
    if sheet_kind(table.header) and not source.joined:
        waiting = np.all([table.blank(name) for name in plan.targets], axis=0)
        dropped.leave_out(table, kept, waiting, "a trial without a result")
    for condition in plan.conditions:
        met, blanks = condition.test(table)
        for name, rows in blanks.items():
            dropped.leave_out(table, kept, rows, f"no value for {name}", name)
        dropped.leave_out(table, kept, ~met, f"not {condition.text}", condition.columns[0])
    for name in plan.inputs:
        reason = f"no {'value' if name in categories else 'number'} for {name}"
        dropped.leave_out(table, kept, frame[name].is_null().to_numpy(), reason, name)
    for name, levels in plan.levels.items():
        if levels:
            others = ~frame[name].is_in(levels).fill_null(True).to_numpy()
            dropped.leave_out(table, kept, others, f"not a listed level of {name}", name)
    times = None
    if plan.time and source.stamps:
        source.leave_out_timeless(kept, dropped, plan.time)
        times = source.times
        stamps = as_dates(np.nan_to_num(times)) if source.stamps.dated else times
        frame = frame.with_columns(pl.Series(plan.time, stamps))
    splitter = Splitter(table, kept, dropped, plan.chunk_by, plan.period, plan.chunk_rows, times)
    for name in plan.targets:
        unread, blank = frame[name].is_null().to_numpy(), table.blank(name)
        remarks.unread.leave_out(table, kept & ~blank, unread, f"no number for {name}", name)
        if not source.of_tags and name not in source.joined:
            remarks.unread.leave_out(table, kept & blank, unread, f"{name} is blank", name)
    if not kept.any():
        remarks.warnings.append(f"{table.name} has no usable row.")
    if splitter.backwards:
        remarks.notes.append(f"{table.name} lists the newest row first; it was read from the end.")
    frame = frame.with_columns(pl.Series(ROW, table.rows, pl.Int64))
    return frame[splitter.order], splitter


def note_suspects(
    source: Source,
    name: str,
    kept: np.ndarray,
    bounds: tuple[float, float] | None,
    found: FlaggedRows,
) -> None:
    values, table = np.where(kept, source.numbers[name], np.nan), source.table
    unreported = kept.copy()
    if bounds:
        rows = suspects.far_from_bounds(values, *bounds)
        reason = f"{name} lies far outside its bounds, {bounds[0]:g} to {bounds[1]:g}"
        found.leave_out(table, unreported, rows, reason, name)
        values[rows] = np.nan
    rows, groups = suspects.two_scales(values)
    found.leave_out(table, unreported, rows, f"{name} is {groups} (lost decimal marks?)", name)
    values[rows] = np.nan
    rows = suspects.far_from_rest(values)
    found.leave_out(table, unreported, rows, f"{name} lies far from its other values", name)
