"""Context as numbers: the measured causes that hold for one row or for each of several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError, unknown
from driftopt.data.columns import LARGEST_VALUE, as_columns, as_numbers, is_table, read_columns


def context_rows(given: Any, names: Sequence[str], rows: int | None = 1) -> Array:
    """Shape (rows, names), from a dict or a table. A single value stands for every row."""
    if not is_table(given):
        wanted = dict.fromkeys(names, 1.5)
        raise InputError(f"context must be a dict like {wanted}, not {given!r}.")
    table = as_columns(given)
    for name in table:
        if name not in names:
            raise unknown("context column", name, names)
    columns = [_numbers(name, table) for name in names]
    count = max(map(len, columns), default=1) if rows is None else rows
    context = np.empty((count, len(names)))
    for i, column in enumerate(columns):
        if len(column) not in (1, count):
            raise InputError(f"The context {names[i]!r} has {len(column):,} values, not {count:,}.")
        context[:, i] = column
    return context


def _numbers(name: str, table: Any) -> Array:
    if name not in table:
        raise InputError(f"The context {name!r} is missing. Give it as context={{{name!r}: ...}}.")
    cells = read_columns(table, [name], single=True)[name]
    numbers = as_numbers(cells)
    for cell in cells[~(np.abs(numbers) < LARGEST_VALUE)][:1].tolist():
        raise InputError(f"The context {name!r} must be a finite number, not {cell!r}.")
    return numbers
