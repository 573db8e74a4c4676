"""The bounded part of the record that the model learns from, in periods."""

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.points import Points
from driftopt.data.columns import LARGEST_VALUE
from driftopt.tracking.situation import Situation

MAX_ROWS = 200
MAX_PERIODS = 40
PRESENT_ROWS, EARLIER_ROWS = 120, 40  # at most, of the present period and of each other
SHORTEST_PERIOD = 4  # rows; a context that moves sooner stays in the period
PENALTY = 1e4  # a gap between sorted values, in ranges of those below it


class Window:
    """Within a period nothing changes but the context. The last period is the present one.

    `onsets` has a row for each change that was found by a check: the evaluation at which that was,
    and the one at which the change seems to have come.
    """

    def __init__(self, situation: Situation, context: Array, onsets: Array) -> None:
        measured = situation.measured
        self.starts = _period_starts(situation, onsets)
        period = self.starts.searchsorted(measured.number, side="right") - 1
        points = _without_penalties(situation.points, period)
        seen = measured.context if np.ptp(measured.context, axis=0).any() else [context]
        known = np.unique(np.vstack([measured.context, seen]), axis=0)
        self.centre, spread = known.mean(axis=0), known.std(axis=0)
        self.spread = np.where(spread > 1e-9 * np.abs(self.centre), spread, np.inf)
        unlike = np.linalg.norm((measured.context - context) / self.spread, axis=1)
        rows = _chosen(period, unlike, self.starts, points)

        kept = np.union1d(period[rows], len(self.starts) - 1)
        self.points, self.context = points[rows], measured.context[rows]
        self.numbers, self.period = measured.number[rows], kept.searchsorted(period[rows])
        self.starts, self.times = self.starts[kept], kept.astype(float)


def _period_starts(situation: Situation, onsets: Array) -> Indices:
    measured, record = situation.measured, situation.record
    stretches, first = np.unique(np.append(measured.stretch, record.stretch), return_index=True)
    environments = np.append(measured.environment, record.changes)[first]
    starts: list[int] = []
    environment = None
    for start, own in zip(stretches.tolist(), environments.tolist(), strict=True):
        if own != environment or start - starts[-1] >= SHORTEST_PERIOD:
            starts.append(start)
        environment = own
    found = np.union1d(np.setdiff1d(starts, onsets[:, 0]), onsets[:, 1])
    return np.union1d(found[found > starts[0]], starts[0]).astype(np.intp)


def _chosen(period: Indices, unlike: Array, starts: Indices, points: Points) -> Indices:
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
        most = max(PRESENT_ROWS, MAX_ROWS - counts[:-1].sum()) if not ages[each] else EARLIER_ROWS
        most = max(most, room - counts[order[len(rows) + 1 :]].clip(0, EARLIER_ROWS).sum())
        rows.append(_sample(np.flatnonzero(period == each), min(most, room)))
        if (room := room - len(rows[-1])) < SHORTEST_PERIOD:
            break
    return np.sort(np.concatenate(rows))


def _sample(rows: Indices, count: int) -> Indices:
    """The latest rows, which are the best informed, and the others evenly."""
    if len(rows) <= count:
        return rows
    latest = count // 3
    spaced = np.linspace(0, len(rows) - latest - 1, count - latest).astype(np.intp)
    return np.append(rows[spaced], rows[len(rows) - latest :])


def _without_penalties(points: Points, period: Indices) -> Points:
    """Values far above all others are no measurements. A whole period may be offset, though."""
    values, m = points.values, points.F.shape[1]
    penalized = np.abs(values).max(axis=1) > LARGEST_VALUE
    for column in values.T:
        levels = np.unique(column[points.ok & ~penalized])
        gaps = np.flatnonzero(np.diff(levels)[2:] > PENALTY * (levels[2:-1] - levels[:1]))
        if len(gaps):
            usual = levels[gaps[-1] + 2]
            penalized |= (column > usual) & np.isin(period, period[column <= usual])
    if not penalized.any():
        return points
    values = np.where(penalized[:, None], np.nan, values)
    return Points.measured(points.X, values[:, :m], values[:, m:])
