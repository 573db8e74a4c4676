"""Pareto dominance under constraints.

A smaller violation wins; between equal violations the objectives decide. So feasible rows come
first and failed rows last.
"""

import moocore
import numpy as np

from driftopt.core.arrays import Indices, Mask
from driftopt.core.points import Points


def ranks(points: Points) -> Indices:
    """0 for the non-dominated rows, 1 for those that only they dominate, and so on."""
    if not len(points):
        return np.zeros(0, dtype=np.intp)
    if not np.count_nonzero(points.violation):
        return moocore.pareto_rank(points.F).astype(np.intp)
    _, level, sizes = np.unique(points.violation, return_inverse=True, return_counts=True)
    within = np.zeros(len(points), dtype=np.intp)
    for shared in np.flatnonzero(sizes > 1):
        rows = (level == shared) & points.ok
        if rows.any():
            within[rows] = moocore.pareto_rank(points.F[rows])
    return np.unique(level * len(points) + within, return_inverse=True)[1]


def non_dominated(points: Points) -> Points:
    """The rows of rank 0, without failed rows, and with repeated objective vectors only once."""
    if np.count_nonzero(points.violation):
        points = points[points.ok & (points.violation == points.violation.min())]
    return points[moocore.is_nondominated(points.F).nonzero()[0]] if len(points) else points


def dominates(a: Points, b: Points) -> Mask:
    """Entry [i, j] says whether row i of `a` dominates row j of `b`."""
    no_worse = np.ones((len(a), len(b)), dtype=bool)
    better = ~no_worse
    for mine, theirs in zip(a.F.T, b.F.T, strict=True):
        no_worse &= mine[:, None] <= theirs
        better |= mine[:, None] < theirs
    violation = a.violation[:, None]
    return (violation < b.violation) | ((violation == b.violation) & no_worse & better)
