"""Array types, and the check that turns a user's numbers into a matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftopt.core.errors import InputError

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def every(mask: Mask) -> bool:
    """`mask.all()`, which on the small arrays of one ask or tell takes ten times as long."""
    return 0 not in mask.tobytes()


def as_floats(values: Any) -> Array:
    """A float copy, with NaN for what is missing: None, a masked entry or pandas' NA."""
    try:
        floats = np.array(values, dtype=np.float64, order="C")
    except TypeError:
        cells = np.array(values, dtype=object)
        absent = [type(cell).__name__ == "NAType" for cell in cells.flat]
        floats = np.where(np.reshape(absent, cells.shape), np.nan, cells).astype(np.float64, "C")
    if type(values) is np.ndarray:
        return floats
    if hasattr(values, "recordmask"):  # as a test for a masked array, this spares loading np.ma
        floats[np.ma.getmaskarray(values)] = np.nan
    elif isinstance(values, list | tuple) and floats.ndim > 1:
        for i, row in enumerate(values):
            if hasattr(row, "recordmask"):
                floats[i] = as_floats(row)
    return floats


def as_matrix(name: str, values: Any, columns: int, rows: int | None = None) -> Array:
    """A float copy of shape (rows, columns). A flat list is read as the one row or column."""
    try:
        matrix = as_floats(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    given = matrix.shape
    if len(given) == 2 and given[1] == columns and (rows is None or rows == given[0]):
        return matrix
    if matrix.ndim < 2:
        as_column = columns == 1 or matrix.size == 0
        matrix = matrix.reshape((matrix.size, columns) if as_column else (1, -1))
    if matrix.shape[1:] != (columns,) or rows not in (None, len(matrix)):
        expected = f"({'rows' if rows is None else rows}, {columns})"
        raise InputError(f"{name} has shape {given}; expected {expected}.")
    return matrix
