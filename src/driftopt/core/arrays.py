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


def as_matrix(name: str, values: Any, columns: int, rows: int | None = None) -> Array:
    """A float copy of shape (rows, columns). A flat list is read as the one row or column."""
    try:
        matrix = np.array(values, dtype=np.float64, order="C")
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
