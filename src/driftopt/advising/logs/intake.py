"""The usable rows of log files, and the account of the others."""

import glob
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from driftopt.advising.logs.plan import Plan
from driftopt.core.errors import InputError
from driftopt.data.columns import LARGEST_VALUE
from driftopt.files import suspects
from driftopt.files.account import Account
from driftopt.files.chunks import Splitter
from driftopt.files.dates import looks_like_dates, to_instants
from driftopt.files.header import name_key
from driftopt.files.labels import holds_levels, to_labels, word_counts
from driftopt.files.numbers import to_numbers
from driftopt.files.read import SUMMARY, read_table
from driftopt.files.table import Dialect, Table, check_size

ROW = "\trow"  # a column of each row's number in its file; no header can spell this name


@dataclass
class Remarks:
    """What the user is told about the files."""

    account: Account = field(default_factory=Account)
    unread: Account = field(default_factory=Account)
    """Rows in use that lack a result."""
    suspicious: Account = field(default_factory=Account)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Source:
    """One file, with `columns` also read as numbers."""

    def __init__(self, table: Table, columns: Sequence[str]) -> None:
        self.table = table
        self.numbers = {name: to_numbers(table, name) for name in columns}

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
        return pl.DataFrame(
            {
                name: to_labels(self.table, name, values)
                if name in categories
                else pl.Series(values).set(pl.Series(~(np.abs(values) < LARGEST_VALUE)), None)
                for name, values in self.numbers.items()
            }
        )


def read_logs(
    files: Sequence[Path], plan: Plan, dialect: Dialect, remarks: Remarks, *, whole: bool
) -> list[Source]:
    """A file may lack some of the results, but the files of a `whole` log not all the same one."""
    filtered = [column for condition in plan.conditions for column in condition.columns]
    wanted = list(dict.fromkeys([*plan.kept, *filtered, *plan.chunk_by]))
    optional = [name for name in plan.targets if name not in [*filtered, *plan.chunk_by]]
    sources, rows, lacking = [], 0, Counter[str]()
    for path in files:
        try:
            table = read_table(path, wanted, dialect)
        except InputError:
            table = read_table(path, [n for n in wanted if n not in optional], dialect, optional)
            absent = [name for name in optional if name not in table.cells.columns]
            lacking.update(absent)
            if absent == plan.targets or (whole and len(files) in lacking.values()):
                raise
            remarks.warnings += [
                f"{path} has no column {n!r}, so no such readings." for n in absent
            ]
            blanks = (pl.lit(None, pl.Float64).alias(name) for name in absent)
            table = replace(table, cells=table.cells.with_columns(blanks))
        sources.append(Source(table, plan.columns))
        rows += len(sources[-1].table)
        check_size("The log", "rows", rows)
        check_size("The log", "cells in use", rows * len(wanted))
    for first, second in combinations(plan.columns if sources else (), 2):
        cells = sources[0].table.cells
        if name_key(first) == name_key(second) and cells[first].equals(cells[second]):
            raise InputError(f"{first!r} and {second!r} are one column; give it one role.")
    return sources


def find_categories(plan: Plan, sources: list[Source], saved: list[pl.DataFrame]) -> set[str]:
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
    source: Source, plan: Plan, categories: set[str], remarks: Remarks, *, dated: bool
) -> tuple[pl.DataFrame, Splitter]:
    """The rows to learn from, oldest first, and how to split them.

    With `dated`, numbers in the time column stand for dates.
    """
    table, account, frame = source.table, remarks.account, source.frame(categories)
    kept = np.ones(len(table), dtype=bool)
    for reason, rows in table.faults.items():
        account.leave_out(table, kept, rows, reason)
    account.leave_out(table, kept, source.sum_row(), SUMMARY)
    for condition in plan.conditions:
        met, blanks = condition.test(table)
        for name, rows in blanks.items():
            account.leave_out(table, kept, rows, f"no value for {name}", name)
        account.leave_out(table, kept, ~met, f"not {condition.text}", condition.columns[0])
    for name in plan.inputs:
        reason = f"no {'value' if name in categories else 'number'} for {name}"
        account.leave_out(table, kept, frame[name].is_null().to_numpy(), reason, name)
    for name, levels in plan.levels.items():
        if levels:
            others = ~frame[name].is_in(levels).fill_null(True).to_numpy()
            account.leave_out(table, kept, others, f"not a listed level of {name}", name)
    times = None
    if plan.time:
        dated = dated or looks_like_dates(table.cells[plan.time].filter(kept).drop_nulls())
        times = to_instants(table, plan.time) if dated else to_numbers(table, plan.time)
        reason = f"no {'date' if dated else 'date or number'} in {plan.time}"
        account.leave_out(table, kept, np.isnan(times), reason, plan.time)
        frame = frame.with_columns(pl.Series(plan.time, times.astype("M8[us]") if dated else times))
    splitter = Splitter(table, kept, account, plan.chunk_by, plan.period, plan.chunk_rows, times)
    for name in plan.targets:
        unread, blank = frame[name].is_null().to_numpy(), table.cells[name].is_null().to_numpy()
        remarks.unread.leave_out(table, kept & ~blank, unread, f"no number for {name}", name)
        remarks.unread.leave_out(table, kept & blank, unread, f"{name} is blank", name)
    if not kept.any():
        remarks.warnings.append(f"{table.name} has no usable row.")
    if splitter.backwards:
        remarks.notes.append(f"{table.name} lists the newest row first; it was read from the end.")
    frame = frame.with_columns(pl.Series(ROW, table.rows, pl.Int64))
    return frame[splitter.order], splitter


def note_suspects(
    source: Source, name: str, kept: np.ndarray, bounds: tuple[float, float] | None, found: Account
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


def matching(file: Path) -> list[Path]:
    """A pattern's files, with log_2 before log_10. Settings files and Windows pass patterns on."""
    if file.exists() or not re.search(r"[*?]", str(file)):
        return [file]

    def natural(name: str) -> list[int | str]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]

    if not (names := glob.glob(str(file).replace("[", "[[]"))):
        raise InputError(f"No file matches {file}.")
    return [Path(name) for name in sorted(names, key=natural)]
