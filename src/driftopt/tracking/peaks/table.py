"""The searches of `peaks`, one row each. As everywhere in a method, lower values are better.

A search is a *scout* until it has settled far from all others, and then a *peak*.
"""

import numpy as np

from driftopt.core.arrays import Array

# What a search has for each variable: the mean of its samples and their standard deviation, its
# recent moves in those units, its best point, where it ended in the last environment, and how it
# had moved to get there.
MEAN, STEP, PATH, BEST, ANCHOR, VELOCITY = range(6)

# Its other fields, with the values of a new search.
_FIELDS = {
    "value": np.nan,  # at its best point; NaN until it is measured in this environment
    "violation": np.inf,  # there
    "headroom": np.nan,  # how much it may still gain
    "radius": 0.0,  # how far its samples lie from the mean
    "generations": 0.0,  # in this environment
    "restarts": 0.0,  # in this environment; a generation that drowns in noise is part of one
    "first_value": np.nan,  # in this environment
    "first_radius": 0.0,
    "is_peak": 0.0,
    "anchor_radius": np.inf,
    "height": np.nan,  # the value at its top, when it was last measured
    "age": 0.0,  # environments since then
    "led": 0.0,  # whether it had the best point of the last environment
}
RECORD = np.dtype([(name, float) for name in _FIELDS])
BLANK = np.array(list(_FIELDS.values()))
MAX_STEP = 0.3


def records(table: Array) -> np.ndarray:
    """The same memory, with named fields."""
    return table.view(RECORD)[:, 0]


def blank_vectors(means: Array, steps: Array) -> Array:
    vectors = np.zeros((len(means), 6, means.shape[1]))
    vectors[:, MEAN] = vectors[:, BEST] = vectors[:, ANCHOR] = means
    vectors[:, STEP], vectors[:, VELOCITY] = steps[:, None], np.nan
    return vectors
