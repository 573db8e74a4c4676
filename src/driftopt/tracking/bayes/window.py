"""The bounded part of the record that the model learns from, in periods."""

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.sampling import evenly_spaced
from driftopt.tracking.penalties import as_failed, penalized
from driftopt.tracking.situation import Situation

MAX_ROWS = 200
MAX_PERIODS = 40
PRESENT_ROWS, EARLIER_ROWS = 120, 40  # at most, of the present period and of each other


class Window:
    """`starts` has the first evaluation of each period. The last period is the present one."""

    def __init__(self, situation: Situation, context: Array, starts: Indices) -> None:
        measured, self.starts = situation.measured, starts
        self.transform, self.is_plant = situation.transform, situation.operation.safe
        period = self.starts.searchsorted(measured.number, side="right") - 1
        points = as_failed(situation.points, penalized(situation.points, period, least=-np.inf))
        seen = measured.context if np.ptp(measured.context, axis=0).any() else [context]
        known = np.unique(np.vstack([measured.context, seen]), axis=0)
        self.centre, spread = known.mean(axis=0), known.std(axis=0)
        self.spread = np.where(spread > 1e-9 * np.abs(self.centre), spread, np.inf)
        unlike = np.linalg.norm((measured.context - context) / self.spread, axis=1)
        # However long a spell of failures is, some rows that worked are needed.
        rows = np.union1d(_chosen(period, unlike, starts), np.flatnonzero(points.ok)[-2:])

        kept = np.union1d(period[rows], len(self.starts) - 1)
        self.points, self.context = points[rows], measured.context[rows]
        self.numbers, self.period = measured.number[rows], kept.searchsorted(period[rows])
        self.kept = kept  # of the periods that begin at `starts`


def _chosen(period: Indices, unlike: Array, starts: Indices) -> Indices:
    """Whole periods while there is room: recent ones, those of like context, and some at random."""
    counts = np.bincount(period, minlength=len(starts))
    if len(period) <= MAX_ROWS and len(starts) <= MAX_PERIODS:
        return np.arange(len(period))
    ages = np.arange(len(starts))[::-1]
    luck = (starts * 0.6180339887 + 0.01) % 1  # fixed for each period, so the choice is steady
    remoteness = np.log1p(ages) + np.bincount(period, unlike, len(starts)) / counts.clip(1)
    order = np.argsort(
        np.where(ages < 2, ages - 99, remoteness + 0.5 * np.log(luck)), kind="stable"
    )
    rows: list[Indices] = []
    room = MAX_ROWS
    for each in order[:MAX_PERIODS].tolist():
        # A period may take more than its share if the remaining ones leave room.
        spare = room - counts[order[len(rows) + 1 :]].clip(0, EARLIER_ROWS).sum()
        most = max(EARLIER_ROWS if ages[each] else PRESENT_ROWS, spare)
        rows.append(_sample(np.flatnonzero(period == each), min(most, room)))
        if (room := room - len(rows[-1])) < 4:
            break
    return np.sort(np.concatenate(rows))


def _sample(rows: Indices, count: int) -> Indices:
    """The latest rows, which are the best informed, and the others evenly."""
    if len(rows) <= count:
        return rows
    latest = count // 3
    spaced = evenly_spaced(len(rows) - latest, count - latest)
    return np.append(rows[spaced], rows[len(rows) - latest :])
