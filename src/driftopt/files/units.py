"""Units in a row under the header."""

import numpy as np
import polars as pl

from driftopt.core.arrays import Array, Mask
from driftopt.files.dates import times_by_order
from driftopt.files.labels import means_no_reading
from driftopt.files.table import RawTable

_ROWS = 3  # descriptions may stand there too
_LONGEST = 20


def units_of(table: RawTable, numbers: dict[str, Array]) -> tuple[dict[str, str], Mask]:
    """The units of the columns of `numbers`, and the row that gives them."""
    numeric = [name for name, values in numbers.items() if not np.isnan(values).all()]
    found: list[tuple[int, int, dict[str, str]]] = []
    for row in range(min(_ROWS, len(table))):
        if _is_data(table, row, {name: numbers[name] for name in numeric}):
            break
        cells = {n: table.cells[n][row : row + 1][0] for n in numeric}
        units = {
            name: unit
            for name, cell in cells.items()
            if isinstance(cell, str) and (unit := as_unit(table, cell))
        }
        if units and (longest := max(map(len, units.values()))) <= _LONGEST:
            found.append((longest, row, units))
    _, row, units = min(found, default=(0, -1, {}))
    return units, np.arange(len(table)) == row


def _is_data(table: RawTable, row: int, numbers: dict[str, Array]) -> bool:
    """Whether the row has a number, a date, or a level that other rows have."""
    if any(not np.isnan(values[row]) for values in numbers.values()):
        return True
    others = [table.lead, *(each for name, each in table.cells.items() if name not in numbers)]
    for cells in (each[:1000] for each in others):
        if cells[row] is None:
            continue
        if cells.dtype != pl.String or (cells == cells[row]).sum() > 1:
            return True
        if not np.isnat([*times_by_order(cells.slice(row, 1)).values()]).all():
            return True
    return False


def as_unit(table: RawTable, cell: str | None) -> str:
    """Without its brackets; empty if the cell names none."""
    text = (cell or "").strip()
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1].strip()
    absent = means_no_reading(text) or text in table.dialect.missing
    return "" if absent and not set(text) & set("%‰°$€£¥℃") else text
