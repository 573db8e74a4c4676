"""Telling whether two readings are of the same row, and whether they agree."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from driftopt.core.arrays import Array, Mask
from driftopt.core.points import Points


def row_keys(U: Array) -> NDArray[np.int64]:
    """A number for each row of the cube, which survives the trip to the user's units and back."""
    return (U * 2**30 + 0.5).astype(np.int64) @ _weights(U.shape[1])


def reading_keys(points: Points) -> NDArray[np.int64]:
    """A number for each row with its values."""
    values = np.ascontiguousarray(points.values)
    return row_keys(points.X) + values.view(np.int64) @ _weights(values.shape[1])


def among(U: Array, others: Array) -> Mask:
    return np.isin(row_keys(U), row_keys(others))


def rounding(values: Array, spread: Array) -> Array:
    """Differences this small come from the order of floating-point operations.

    What a value has beyond the `spread` of its column is an offset, which costs only last digits.
    """
    size = np.abs(values)
    return np.minimum(1e-11 * size, 1e-8 * spread) + 1e-15 * size + 1e-300


@cache
def _weights(n: int) -> NDArray[np.int64]:
    return np.random.Generator(np.random.PCG64(0)).integers(2**62, size=n) * 2 + 1
