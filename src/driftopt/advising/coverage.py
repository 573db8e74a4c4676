"""Whether the log has rows in a context like the one asked about."""

import numpy as np

from driftopt.advising.record import Record
from driftopt.core.arrays import Array
from driftopt.models.kernels import squared_distances

NEAR = 0.05  # of each column's range
GAP = 1.5  # times the distance within which nine in ten logged contexts have a neighbour
KEPT_ROWS, PROBES = 20_000, 100


def is_covered(record: Record, context: Array) -> bool:
    """It must lie within the range of the rows that have its levels, and in no gap among them."""
    if not record.context:
        return True
    usable = np.flatnonzero(record.screening.usable)
    rows = record.take(usable[:: 1 + len(usable) // KEPT_ROWS])
    rows = np.vstack([rows, record.latest()])[:, len(record.space) : len(record.inputs)]
    is_level = np.array([name in record.levels for name in record.context])
    ranges = np.maximum(np.ptp(rows, axis=0), 1e-9 * np.abs(context) + 1e-100)
    alike = rows[(rows == context)[:, is_level].all(axis=1)]
    apart = np.unique((alike - context) / ranges, axis=0)
    if not len(apart) or (apart.min(axis=0) > NEAR).any() or (apart.max(axis=0) < -NEAR).any():
        return False
    if (nearest := np.square(apart).sum(axis=1).min()) <= NEAR**2 or len(apart) == 1:
        return True
    between = squared_distances(apart[:: 1 + len(apart) // PROBES], apart)
    return bool(nearest <= GAP**2 * np.quantile(np.partition(between, 1, axis=1)[:, 1], 0.9))
