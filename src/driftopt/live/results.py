"""Measurements coming back in a file."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from driftopt.core.arrays import Array, Mask
from driftopt.core.errors import InputError
from driftopt.core.space import Choice, Space
from driftopt.files.flagged import FlaggedRows, LeftOut
from driftopt.files.header import name_key
from driftopt.files.labels import label, to_labels
from driftopt.files.numbers import to_numbers
from driftopt.files.read import HEADER, SUMMARY, read_table
from driftopt.files.repeats import row_marks
from driftopt.files.table import Dialect, RawTable
from driftopt.live.rig import ID, Rig
from driftopt.tracking.log import ENVIRONMENT, withdrawn


@dataclass
class Receipt:
    taken: int
    failed: list[LeftOut] = field(default_factory=list)
    skipped: list[LeftOut] = field(default_factory=list)
    elsewhere: int = 0  # rows of another context than the present one


def tell(rig: Rig, file: Path, dialect: Dialect, skip_told: bool = False) -> Receipt:
    """Take the results of rows that were asked for: all of the file, or with an error none."""
    tracker = rig.tracker
    inputs, n = [*tracker.space.names, *tracker.context], len(tracker.space)
    table = read_table(file, [ID, *rig.results], dialect, optional=inputs)
    skipped, failed = FlaggedRows(), FlaggedRows()
    kept = _measurements(table, skipped)
    ids = to_numbers(table, ID)
    measured = _numbers(table, rig.results)
    complete = ~np.isnan(measured).any(axis=1)
    notes = np.isnan(ids) & np.isnan(measured).all(axis=1)  # such as a row of units
    skipped.leave_out(table, kept, notes, "neither an id nor a result")
    for row in np.flatnonzero(kept & ~(ids % 1 == 0))[:1]:
        raise InputError(f"{table.place(row, ID)} is not an id. Nothing was told.")

    rows = np.flatnonzero(kept)
    for row in np.delete(rows, np.unique(ids[rows], return_index=True)[1])[:1]:
        raise InputError(f"{table.place(row)}: id {ids[row]:.0f} stands twice. Nothing was told.")
    pending = tracker.pending.merged(tracker.retracted)
    awaited = np.isin(ids, pending.ids)
    if skip_told and rig.told is not None and (again := np.isin(ids, tracker.retracted.ids)).any():
        # A sheet that is told as it fills up may still hold the wrong result.
        awaited &= ~(again & np.isin(_sheet_marks(rig, table), rig.told))
    repaired = np.isin(ids, list(rig.failed)) & complete & ~awaited
    told = kept & ~awaited & ~repaired
    if told.any() and (not skip_told or (told == kept).all()):
        row = int(np.argmax(told))
        hint = " --skip-told takes the file's other rows." if (told != kept).any() else ""
        raise InputError(
            f"{table.place(row)}: id {ids[row]:.0f} was told already, given up or never asked "
            f"for. Nothing was told.{hint} To correct a result, `retract` its id first."
        )
    skipped.leave_out(table, kept, told, "told already")
    if not kept.any():
        raise InputError(f"{table.name} holds no results: {skipped}.")

    asked = np.full((len(table), len(inputs)), np.nan)
    out = dict(zip(pending.ids.tolist(), np.hstack([pending.X, pending.context]), strict=True))
    known = rig.failed | out
    asked[kept] = [known[int(each)] for each in ids[kept]]
    X, context = asked[:, :n], asked[:, n:]
    run = _told_settings(tracker.space, table, X)
    for name, column in zip(tracker.context, context.T, strict=True):
        if name in table.cells:
            column[:] = _corrected(table, name, column, kept)
    awaited, repaired = awaited & kept, repaired & kept
    if repaired.any():
        tracker.add(X[repaired], *rig.split(measured[repaired]), _named(rig, context[repaired]))
    F, G = rig.split(measured[awaited])
    stepwise = tracker.safe or tracker.max_move  # then the next step is from what was run
    tracker.tell(
        run[awaited] if stepwise else None,
        F,
        G,
        ids[awaited].astype(int),
        _named(rig, context[awaited]),
    )
    for row in np.flatnonzero(repaired):
        del rig.failed[int(ids[row])]
    rig.failed |= {int(ids[row]): asked[row] for row in np.flatnonzero(kept & ~complete)}
    recorded = rig.as_recorded(X[kept], context[kept], rig.results, measured[kept])
    rig.remember(
        _value_marks(asked[kept], recorded),
        _sheet_marks(rig, table)[~told | (rig.told is None)],
    )
    taken, elsewhere = int(kept.sum()), _count_elsewhere(rig, context[kept])
    for column, values in zip(rig.results, measured.T, strict=True):
        failed.leave_out(table, kept, np.isnan(values), f"no number for {column}", column)
    return Receipt(taken, failed.entries, skipped.entries, elsewhere)


def add(rig: Rig, file: Path, dialect: Dialect, again: bool = False) -> Receipt:
    """Take measurements that were not asked for. Unless `again`, each counts only once."""
    table, X, numbers, kept, skipped = _unasked(rig, file, dialect)
    marks, taken = _value_marks(X, numbers), kept.copy()
    if not again:
        skipped.leave_out(table, kept, np.isin(marks, rig.measured), "taken before")
    if not kept.any():
        raise InputError(
            f"The rows of {table.name} were taken before. If they are new measurements with the "
            "same values, add --again."
        )
    is_sheet = all(name in table.cells for name in [ID, *rig.results])
    rig.remember(marks[kept], _sheet_marks(rig, table)[taken] if is_sheet else None)
    context, recorded = np.hsplit(numbers[kept], [len(rig.tracker.context)])
    results = dict(zip(rig.recorded, recorded.T, strict=True))
    rig.tracker.add(X[kept], results, context=_named(rig, context))
    return Receipt(int(kept.sum()), [], skipped.entries, _count_elsewhere(rig, context))


def retract_added(rig: Rig, file: Path, dialect: Dialect) -> int:
    """Withdraw the added rows that the file holds. `add` then takes them as new ones."""
    _, X, numbers, kept, _ = _unasked(rig, file, dialect)
    context, recorded = np.hsplit(numbers[kept], [len(rig.tracker.context)])
    inputs = rig.tracker.space.decode(X[kept]) | (_named(rig, context) or {})
    count = rig.tracker.retract(X=inputs, F=dict(zip(rig.recorded, recorded.T, strict=True)))
    rig.measured = rig.measured[~np.isin(rig.measured, _value_marks(X[kept], numbers[kept]))]
    return count


def holds_untold(rig: Rig, file: Path) -> bool:
    """Whether a sheet has results that were not taken as they stand."""
    table = read_table(file, [ID, *rig.results])
    filled = np.any([~table.blank(name) for name in rig.results], axis=0)
    if rig.told is None:
        complete = ~np.isnan(_numbers(table, rig.results)).any(axis=1)
        ids = to_numbers(table, ID)
        untold = np.isin(ids, rig.tracker.pending.ids) | np.isin(ids, list(rig.failed)) & complete
    else:
        untold = ~np.isin(_sheet_marks(rig, table), rig.told)
    return bool((filled & untold).any())


def _unasked(
    rig: Rig, file: Path, dialect: Dialect
) -> tuple[RawTable, Array, Array, Mask, FlaggedRows]:
    """The table, its settings, its context and recorded results, its usable rows, and the rest."""
    table, results = _with_results(rig, file, dialect)
    space, names = rig.tracker.space, [*rig.tracker.context, *results]
    skipped = FlaggedRows()
    kept = _measurements(table, skipped)
    X = np.column_stack([_setting(space, table, name) for name in space.names])
    numbers = _numbers(table, names)
    if ENVIRONMENT in table.cells:
        gone = withdrawn(table.cells[ENVIRONMENT][:], map(bytes, np.hstack([X, numbers])))
        skipped.leave_out(table, kept, gone, "retracted")
    for name, column in zip(space.names, space.legal(X).T, strict=True):
        skipped.leave_out(table, kept, ~column, f"not a legal value of {name}", name)
    for name, values in zip(names, numbers.T, strict=True):
        skipped.leave_out(table, kept, np.isnan(values), f"no number for {name}", name)
    if not kept.any():
        raise InputError(f"{table.name} holds no usable row: {skipped}.")
    context, values = np.hsplit(numbers, [len(rig.tracker.context)])
    recorded = rig.as_recorded(X, context, results, values)
    return table, X, np.hstack([context, recorded]), kept, skipped


def _with_results(rig: Rig, file: Path, dialect: Dialect) -> tuple[RawTable, list[str]]:
    """The table and its results: the measured columns, or the formulas' values as in a log."""

    def read(results: list[str]) -> tuple[RawTable, list[str]]:
        wanted = [*rig.tracker.space.names, *rig.tracker.context, *results]
        return read_table(file, wanted, dialect, optional=[ID, ENVIRONMENT]), results

    try:
        return read(rig.results)
    except InputError:
        if rig.tracker.formulas:
            with suppress(InputError):
                return read(rig.shown)
        raise


def _sheet_marks(rig: Rig, table: RawTable) -> np.ndarray:
    """Of the cells and not of their values, which depend on the options of the reading."""
    cells = pl.DataFrame({n: table.cells[n][:].cast(pl.String) for n in [ID, *rig.results]})
    return row_marks(cells.select(pl.all().str.replace(",", ".").fill_null("")))


def _value_marks(*parts: Array) -> np.ndarray:
    return row_marks(pl.DataFrame(np.hstack(parts), orient="row"))


def _measurements(table: RawTable, skipped: FlaggedRows) -> np.ndarray:
    kept = np.ones(len(table), dtype=bool)
    for reason, rows in table.faults.items():
        if reason in (HEADER, SUMMARY):
            skipped.leave_out(table, kept, rows, reason)
        elif rows.any():
            raise InputError(f"{table.place(int(np.argmax(rows)))}: {reason}. Nothing was told.")
    return kept


def _numbers(table: RawTable, names: list[str]) -> Array:
    return np.column_stack([to_numbers(table, name) for name in names])


def _named(rig: Rig, context: Array) -> dict[str, Array] | None:
    return dict(zip(rig.tracker.context, context.T, strict=True)) or None


def _count_elsewhere(rig: Rig, context: Array) -> int:
    present = list((rig.tracker.present_context or {}).values())
    return int((context != present).any(axis=1).sum())


def _corrected(table: RawTable, name: str, asked: Array, kept: np.ndarray) -> Array:
    """A context column as measured. A blank, or the asked value rounded, corrects nothing."""
    given, filled = to_numbers(table, name), ~table.blank(name)
    for row in np.flatnonzero(kept & filled & np.isnan(given))[:1]:
        raise InputError(f"{table.place(row, name)}: context must be a number. Nothing was told.")
    rounded = [np.char.mod(f"%.{digits}g", asked).astype(float) for digits in range(4, 17)]
    return np.where(np.isnan(given) | (given == np.array(rounded)).any(axis=0), asked, given)


def _setting(space: Space, table: RawTable, name: str) -> Array:
    """A variable's column as in X: NaN where it has no value or an unknown level."""
    numbers, variable = to_numbers(table, name), space.variables[name]
    if not isinstance(variable, Choice):
        return numbers
    index = {name_key(level): i for i, level in enumerate(variable.levels)}
    index |= {label(level): i for i, level in enumerate(variable.levels)}
    cells = to_labels(table, name, numbers).to_list()
    return np.array([index.get(cell, index.get(name_key(cell), np.nan)) for cell in cells], float)


def _told_settings(space: Space, table: RawTable, asked: Array) -> Array:
    """Rounding is fine. Ids sorted apart from their rows, or another rig's file, are not."""
    told = asked.copy()
    for i, name in enumerate(space.names):
        if name not in table.cells:
            continue
        given = _setting(space, table, name)
        slack = 0.0
        if not space.discrete[i]:
            shown = given[~np.isnan(given)]
            digits = next((d for d in range(12) if (shown.round(d) == shown).all()), 12)
            slack = max(0.05 * (space.upper[i] - space.lower[i]), 0.51 * 10.0**-digits)
        slack = slack + 5e-3 * np.abs(asked[:, i]) * ~space.choice[i]  # 3 significant digits
        for row in np.flatnonzero(np.abs(given - asked[:, i]) > slack)[:1]:
            raise InputError(
                f"{table.place(row, name)}, but its id was asked for with "
                f"{space.decode(asked[row])[name]}. Nothing was told. If the rig ran at other "
                "settings, give the rows with `driftopt live add` and cancel their ids. With "
                "steps, the next `ask` also needs --current."
            )
        told[:, i] = np.where(np.isnan(given), asked[:, i], given)
    return told
