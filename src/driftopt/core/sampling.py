"""Evenly spread samples: of the unit cube, of a simplex, and of rows."""

from functools import lru_cache
from itertools import combinations

import numpy as np

from driftopt.core.arrays import Array, Indices


def latin_hypercube(rng: np.random.Generator, rows: int, columns: int) -> Array:
    """One point in each of `rows` equal slices of every coordinate."""
    slices = rng.random((rows, columns)).argsort(axis=0)
    return (slices + rng.random((rows, columns))) / rows


@lru_cache(maxsize=16)
def simplex_lattice(parts: int, total: int) -> Array:
    """Every way to write `total` as a sum of `parts` non-negative integers, a row each."""
    bars = np.array(list(combinations(range(total + parts - 1), parts - 1)))
    return np.diff(bars, axis=1, prepend=-1, append=total + parts - 1) - 1.0


def evenly_spaced(count: int, most: int) -> Indices:
    """At most so many of `count` rows, from the first to the last."""
    return np.linspace(0, count - 1, min(most, count)).astype(np.intp)
