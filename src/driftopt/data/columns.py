"""A user's table as plain columns of numbers or levels."""

import math
from collections.abc import Container, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError, unknown

LARGEST_VALUE = 1e100  # squares of larger ones, summed, would overflow


def is_table(given: Any) -> bool:
    """Whether `given` has named columns: a dict, a frame, or one row of a pandas frame."""
    return isinstance(given, Mapping) or hasattr(given, "columns") or _is_row(given)


def has_names(given: Any, names: Sequence[str]) -> bool:
    """Like `is_table`, but a pandas Series without any of these names is a column of values."""
    return any(name in given for name in names) if _is_row(given) else is_table(given)


def _is_row(given: Any) -> bool:
    return hasattr(given, "iloc") and given.ndim == 1 and given.index.inferred_type == "string"


def as_columns(table: Any) -> Mapping[str, Any]:
    """A table as a dict. A name that stands twice has all its columns, and so cannot be used."""
    if isinstance(table, Mapping):
        return table
    if isinstance(table, list) and table and all(isinstance(row, Mapping) for row in table):
        names = dict.fromkeys(name for row in table for name in row)
        return {name: [row.get(name) for row in table] for name in names}
    if hasattr(table, "iloc"):  # pandas allows a name twice, and narwhals does not
        return {name: table[name] for name in table.keys()}  # noqa: SIM118
    import narwhals

    frame = narwhals.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        raise InputError(
            "A table is a pandas or polars DataFrame, a dict of columns or a list of dicts, not "
            f"{type(table).__name__}."
        )
    return {name: frame.get_column(name).to_native() for name in frame.columns}


def read_columns(
    table: Any, names: Sequence[str], *, single: bool = False, optional: Sequence[str] = ()
) -> dict[str, np.ndarray]:
    """The named columns of a table, all equally long. With `single`, a plain value is one row.

    Some of the `optional` columns may be absent, though not all or misspelt: they are blank.
    """
    table, columns = as_columns(table), {}
    unnamed = range(len(names))
    if list(table) in (list(unnamed), [f"column_{i}" for i in unnamed]) and set(table) != {*names}:
        table = dict(zip(names, table.values(), strict=True))  # a frame made from a bare array
    for name in names:
        if name not in table:
            misspelt = _key(name) in map(_key, set(table) - set(names))
            if name in optional and not misspelt and any(each in table for each in optional):
                continue
            raise unknown("column", name, table)
        cells = table[name]
        columns[name] = _flat(name, [cells] if single and np.ndim(cells) == 0 else cells)
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(f"The columns differ in length: {lengths}.")
    rows = max(lengths.values(), default=0)
    return {name: columns[name] if name in columns else np.full(rows, np.nan) for name in names}


def _key(name: Any) -> str:
    return "".join(str(name).casefold().split())


def read_numbers(table: Any, names: Sequence[str]) -> Array:
    """The named columns side by side. A blank is NaN; other text is refused."""
    columns = read_columns(table, names, single=True)
    numbers = [as_numbers(column) for column in columns.values()]
    for (name, column), values in zip(columns.items(), numbers, strict=True):
        for cell in column[np.isnan(values)].tolist():
            if not is_blank(cell):
                raise InputError(f"Column {name!r} must hold numbers, not {cell!r}.")
    return np.array(numbers).T


def _flat(name: str, cells: Any) -> np.ndarray:
    if hasattr(cells, "columns"):
        raise InputError(f"The table has several columns named {name!r}. Rename all but one.")
    # NumPy would show what lies under a mask, or under a null of an Arrow dictionary.
    if isinstance(cells, np.ma.MaskedArray):
        cells = cells.tolist()
    elif hasattr(cells, "to_pylist") and cells.null_count:
        cells = cells.to_pylist()
    column = np.asarray(cells, dtype=object if isinstance(cells, list | tuple) else None)
    if column.ndim != 1:
        raise InputError(f"Column {name!r} must be a flat list of values, one per row.")
    if column.dtype == object and Decimal in set(map(type, column)):
        column = np.array([float(c) if isinstance(c, Decimal) else c for c in column], dtype=object)
    if column.dtype.kind in "mMc":
        raise InputError(f"Column {name!r} holds {column.dtype} values; give numbers or text.")
    return column


def as_numbers(column: np.ndarray) -> Array:
    """Floats, with NaN for each cell that is not a number."""
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return np.array([_number(cell) for cell in column.tolist()])


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return math.nan


def free_name(name: str, taken: Container[str]) -> str:
    """The name, with underscores at its end until it is none of those `taken`."""
    while name in taken:
        name += "_"
    return name


def is_blank(cell: Any) -> bool:
    return not isinstance(cell, str | int | float | np.generic) or cell != cell or cell == ""


def holds_categories(column: np.ndarray) -> bool:
    """Whether most filled cells are text. A few words among numbers are damage, not levels."""
    if column.dtype.kind in "biuf":
        return False
    filled = sum(not is_blank(cell) for cell in column.tolist())
    return bool(2 * np.isfinite(as_numbers(column)).sum() < filled)


def as_codes(name: str, column: np.ndarray, levels: list[Any], *, grow: bool) -> Array:
    """Each cell's index in `levels`, NaN if blank. With `grow`, new levels are appended."""
    cells = column.tolist()
    codes: dict[Any, float] = {level: index for index, level in enumerate(levels)}
    for cell in dict.fromkeys(cells):
        if is_blank(cell) or cell in codes:
            continue
        if not grow:
            raise unknown(f"level of {name}", cell, map(str, levels))
        codes[cell] = len(levels)
        levels.append(cell.item() if isinstance(cell, np.generic) else cell)
    return np.array([codes.get(cell, math.nan) for cell in cells], dtype=np.float64)
