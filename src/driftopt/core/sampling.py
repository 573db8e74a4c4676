"""Space-filling samples of the unit cube."""

import numpy as np

from driftopt.core.arrays import Array


def latin_hypercube(rng: np.random.Generator, rows: int, columns: int) -> Array:
    """One point in each of `rows` equal slices of every coordinate."""
    slices = rng.random((rows, columns)).argsort(axis=0)
    return (slices + rng.random((rows, columns))) / rows
