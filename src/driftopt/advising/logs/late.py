"""Results that an export lacked, and that the next, overlapping one brings."""

import numpy as np
import polars as pl

from driftopt.advising.logs.intake import as_times
from driftopt.advising.logs.plan import LogPlan
from driftopt.core.arrays import Array, Mask
from driftopt.files.periods import within
from driftopt.files.repeats import origins, repeated_rows, row_marks


def with_late_results(
    log: pl.DataFrame, marks: list[np.ndarray], new: pl.DataFrame, plan: LogPlan
) -> tuple[pl.DataFrame, list[np.ndarray]] | None:
    """The log and its files' `marks` with the blanks filled, if `new` begins with its last rows."""
    if not any(log[name].has_nulls() for name in plan.targets):
        return None
    places = origins(row_marks(log.select(plan.kept)), marks)
    order, causes = np.argsort(places), [name for name in plan.kept if name not in plan.targets]
    known, keys = row_marks(log.select(causes))[order], row_marks(new.select(causes))
    count, _ = repeated_rows(keys, [known])
    rows = order[len(order) - count :]
    if not count or not np.array_equal(known[-count:], keys[:count]) or (places[rows] < 0).any():
        return None
    before, after = (each.select(plan.targets).to_numpy() for each in (log[rows], new[:count]))
    read = ~np.isnan(before)
    # The same settings may have been run again: only equal times or readings show the same rows.
    if not (plan.time or read.any()) or not np.allclose(before[read], after[read], 1e-10, 0):
        return None
    log = log.with_columns(log[n].clone().scatter(rows, new[n][:count]) for n in plan.targets)
    joined = np.concatenate(marks)
    joined[places[rows]] = row_marks(log[rows].select(plan.kept))
    return log, np.split(joined, np.cumsum([len(each) for each in marks])[:-1])


def without_known(
    new: pl.DataFrame, log: pl.DataFrame, covered: Array, plan: LogPlan
) -> tuple[pl.DataFrame, Mask]:
    """`new` without the readings that the log has, and which of its rows then tell nothing new."""
    time = plan.time or ""
    for name in plan.targets:
        again = new[time].is_in(log[time].filter(log[name].is_not_null()).implode())
        new = new.with_columns(new[name].set(again, None))
    read = new.select(pl.any_horizontal(pl.col(plan.targets).is_not_null())).to_series().to_numpy()
    before = (new[time] <= log[time].max()).to_numpy()
    return new, ~read & before & within(covered, as_times(new[time]))
