"""Values such as 1e30 that stand for "this did not work". They count as failed rows."""

import numpy as np

from driftopt.core.arrays import Indices, Mask
from driftopt.core.points import Points, join
from driftopt.data.columns import LARGEST_VALUE

GAP = 1e4  # between sorted values, in ranges of those below it
HUGE = 1e4  # lesser values stay in a front, as a few nearly equal ones can open such a gap


def penalized(points: Points, groups: Indices | None = None, least: float = HUGE) -> Mask:
    """The rows with a value far above all others. A whole group of rows may be offset, though."""
    values = points.values
    groups = np.zeros(len(points), dtype=np.intp) if groups is None else groups
    found = np.abs(values).max(axis=1, initial=0) > LARGEST_VALUE
    for column in values.T:
        levels = np.unique(column[points.ok & ~found])
        gaps = np.diff(levels)[2:] > GAP * (levels[2:-1] - levels[:1])
        if len(gaps := np.flatnonzero(gaps & (levels[3:] >= least))):
            usual = levels[gaps[-1] + 2]
            found |= (column > usual) & np.isin(groups, groups[column <= usual])
    return found & ~found[points.ok].all()


def may_have_penalties(points: Points) -> bool:
    """A quick look, which clears most batches."""
    return bool(np.count_nonzero(np.abs(points.values) >= HUGE))


def as_failed(points: Points, rows: Mask) -> Points:
    F, G = (np.where(rows[:, None], np.nan, each) for each in (points.F, points.G))
    return Points(points.X, F, G, np.where(rows, np.inf, points.violation))


def without_penalties(points: Points, earlier: Points | None = None) -> Points:
    """Rows measured `earlier` help to tell what is usual."""
    if not may_have_penalties(points):
        return points
    known = points if earlier is None else join(points, earlier)
    groups = (np.arange(len(known)) >= len(points)).astype(np.intp)
    return as_failed(points, penalized(known, groups)[: len(points)])
