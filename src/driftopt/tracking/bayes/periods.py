"""Dividing the record into periods, within each of which only the context moves."""

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.tracking.situation import Situation

SHORTEST = 4  # rows; a context that moves sooner stays in the period
ROUTINE = 6  # rows after which a cut is tried without a reason
SURPRISE = 3.0  # deviations from what the earlier rows predict


def period_starts(situation: Situation, cuts: Indices) -> Indices:
    """Periods begin with the record's stretches, and at the `cuts` made within them."""
    measured, record = situation.measured, situation.record
    stretches, first = np.unique(np.append(measured.stretch, record.stretch), return_index=True)
    environments = np.append(measured.environment, record.changes)[first]
    starts, environment = [int(stretches[0])], environments[0]
    for start, own in zip(stretches.tolist(), environments.tolist(), strict=True):
        if start - starts[-1] >= (SHORTEST if own == environment else 1):
            starts.append(start)
        environment = own
    return np.union1d(starts, cuts[cuts > starts[0]]).astype(np.intp)


def next_cut(numbers: Indices, errors: Array, seen: int) -> tuple[int | None, bool]:
    """Where to try a new period, and whether a surprise is the reason.

    `numbers` are the present period's rows, with their `errors`. Those from `seen` on are new.
    """
    new = numbers >= seen
    new[:1] = False
    surprising = numbers[new & (errors > SURPRISE)]
    if len(surprising):
        return int(surprising[0]), True
    return int(numbers[new][0]) if new.any() and (~new).sum() >= ROUTINE else None, False
