"""When the context will next move, and where to, judged by how it has moved so far."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.tracking.situation import Situation

FEWEST, LATEST = 4, 40  # contexts to judge by
TIMED = 8  # of those, the latest whose lengths count
SCENARIOS = 5
RIDGE = 0.3


def forecast_context(situation: Situation) -> tuple[float, Array]:
    """The chance that the next row is the last in this context, and some likely next contexts."""
    assert situation.record.context is not None
    coming = [situation.record.context] * (len(situation.awaited) + 1)
    past = np.vstack([situation.measured.context, *coming])
    starts = np.append(0, np.flatnonzero(np.diff(past, axis=0).any(axis=1)) + 1)[-LATEST:]
    if len(starts) < FEWEST:
        return 0.0, past[:0]
    lengths, spent = np.diff(starts)[-TIMED:], len(past) - starts[-1]
    chance = (lengths == spent).sum() / max((lengths >= spent).sum(), 1)
    return float(chance), np.column_stack([_next_values(each) for each in past[starts].T])


def _next_values(series: Array) -> Array:
    """The next move, regressed on the level and the last move, plus each of the latest errors."""
    moves, size = np.diff(series), series.std() or 1.0
    causes = np.column_stack([series[1:] - series.mean(), moves]) / size
    known = causes[:-1]
    slopes = np.linalg.solve(known.T @ known + RIDGE * np.eye(2), known.T @ moves[1:])
    errors = (moves[1:] - known @ slopes)[-SCENARIOS:]
    return series[-1] + causes[-1] @ slopes + errors
