"""Finding the row that is too good to be believed at first sight."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.dominance import non_dominated
from driftopt.core.fronts import heights_above
from driftopt.core.points import Points
from driftopt.tracking.situation import Situation

SURPRISING = 0.2  # a lead over the other rows' front, in its extents
SURPRISING_IF_ADDED = 0.1  # such rows may be old, or of another rig
ABSURD = 2.0  # a lead over the rows of all environments and contexts
ENOUGH, ENOUGH_IF_ADDED = 20, 3  # rows to compare with; among few, large gains are usual


def ahead_of_front(front: Points, before: Points, usual: Points) -> Points:
    """The row that leads the front of a batch ago most, if surprisingly. This takes no time."""
    if front is before or not len(front) or not len(before) or before.violation[0] > 0:
        return front[:0]
    leads = _leads(front.F, before.F, usual.F)
    best = leads.argmax()
    return front[best : best + (leads[best] > SURPRISING)]


def ahead_of_record(situation: Situation, cleared: list[float]) -> tuple[Points, list[float]]:
    """A row that leads all others surprisingly, if any, and the ids that need no further look.

    This spares evaluations: a gain that another row shares is believed. Rows that were added
    together have one id, so they do not vouch for each other.
    """
    points, ids = situation.plausible, situation.measured.ids
    feasible = points.violation == 0
    current, judged = feasible & situation.current, []
    best = np.isin(points.F[:, 0], non_dominated(points[current]).F[:, 0]) & current
    for each in np.setdiff1d(ids[best], cleared).tolist():
        own, others, least = points[best & (ids == each)], feasible & (ids != each), ABSURD
        enough, lead = (ENOUGH_IF_ADDED, SURPRISING_IF_ADDED) if each % 1 else (ENOUGH, SURPRISING)
        if np.count_nonzero(others & current) >= enough:
            others, least = others & current, lead
            judged.append(each)
        if np.count_nonzero(others) >= enough:
            leads = _leads(own.F, non_dominated(points[others]).F, points.F[others])
            if leads.max() > least:
                return own[[leads.argmax()]], [*judged, each]
    return points[:0], judged


def _leads(F: Array, front: Array, usual: Array) -> Array:
    """By how much each row beats one of the front in all objectives at once.

    A front may be a single row, so its extent reaches at least to the median of `usual` rows.
    """
    median = np.sort(usual, axis=0)[len(usual) // 2]
    front = front.T.copy()  # NumPy reduces along rows several times faster
    extent = np.maximum(front.max(axis=1), median) - front.min(axis=1) + 1e-100
    return heights_above(F / -extent, front.T / -extent)
