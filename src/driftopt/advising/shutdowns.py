"""Finding the rows in which the plant stood still.

In a shutdown several columns, one of them an input, fall to near zero in the same rows, and few
rows lie between there and the running values. An idling plant shows it in a cost alone, while an
input rests at the bottom of its range.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.files.suspects import is_continuous, sample_of

Column = Callable[[str], Array]

# The ends of the gaps that are tried, in hundredths of a column's running level.
GAP_STARTS, GAP_ENDS = (1, 3, 6, 12, 20), (15, 30, 50)
FEWEST_MISSED = 8  # rows that a gap would hold at the running density; fewer may lack by chance
AGREEMENT = 0.7  # of two columns' low rows; not all, since one may follow the other late
RAMP_STEPS = (1, 4, 16)  # rows over which a ramp may rise; noise hides a slow one from row to row


class Collapse(NamedTuple):
    low: Mask
    read: Mask
    """The rows that have a value."""


def find_shutdowns(
    column: Column, inputs: Sequence[str], targets: Sequence[str], directions: Mapping[str, str]
) -> tuple[Mask, list[str]]:
    """The rows of shutdowns and of their ramps, and the columns that show them."""
    found = {name: each for name in [*inputs, *targets] if (each := _collapse(column(name)))}
    stopped = np.zeros(len(column(targets[0])), dtype=bool)
    shown: list[str] = []
    for anchor in (name for name in inputs if name in found and name not in shown):
        group = [name for name in found if _agree(found[anchor], found[name])]
        if len(group) < 2 or _is_designed(column, group, inputs, directions):
            continue
        others = [found[name].low | ~found[name].read for name in group if name != anchor]
        core = found[anchor].low & np.any(others, axis=0)
        # A dose may be switched off, with its pump or its residue, while the plant goes on.
        if len(group) == 2 and all(_goes_on(column(name), core) for name in directions):
            continue
        for name in group:
            stopped |= _with_ramps(np.abs(column(name)), found[name].low, core)
        shown += [name for name in group if name not in shown]
    for name in (name for name in targets if name in found and name not in shown):
        if directions.get(name) == "min" and (idle := _idling(column, inputs, found[name])).any():
            stopped |= idle
            shown.append(name)
    return stopped, shown


def _idling(column: Column, inputs: Sequence[str], result: Collapse) -> Mask:
    """The rows in which a result has collapsed while some input rests at its lowest value."""
    edges = np.flatnonzero(result.read)
    # A row without a reading goes with either reading beside it.
    low = np.interp(np.arange(len(result.low)), edges, result.low[edges]) > 0
    for values in map(column, inputs):
        rest = np.median(values[result.low])
        at_rest = values == rest
        is_lowest = np.mean(values <= rest) < 2 * low.mean() + 0.1
        rests = at_rest[result.low].mean() >= AGREEMENT and result.low.sum() > 2
        if is_lowest and rests and is_continuous(sample_of(values)):
            return low & at_rest
    return np.zeros(len(low), dtype=bool)


def _collapse(values: Array) -> Collapse | None:
    """The rows near zero, if a gap in density parts them from the others."""
    sizes, read = np.abs(values), ~np.isnan(values)
    known = sizes if read.all() else sizes[read]
    if len(known) <= FEWEST_MISSED:
        return None
    # Judged from the top, since the plant may stand still for most of the log.
    sample = np.sort(sample_of(known))
    top = sample[-max(3, len(sample) // 50)]
    if not top:
        return None
    level = np.median(sample[sample > 0.3 * top])
    small = (known[known < level * max(GAP_ENDS) / 100] * (100 / level)).astype(int)
    below = np.append(0, np.bincount(small, minlength=max(GAP_ENDS)).cumsum())
    changing = np.count_nonzero(known[1:] != known[:-1]) / np.count_nonzero(known)
    gaps = []
    for start, end in product(GAP_STARTS, GAP_ENDS):
        low, inside, running = below[start], below[end] - below[start], len(known) - below[end]
        if end < 2 * start or inside >= low or 2 * inside * start > low * (end - start):
            continue
        ends = np.quantile(sample[sample >= level * end / 100], [0.1, 0.9]) * 100 / level
        width = (ends[1] - ends[0]) / 0.8
        # A setting that is held for many rows had only one chance to fall into the gap.
        share = 1.0 if width < end - start else min(changing, 1) * (end - start) / width
        missed = running * share
        if missed >= max(FEWEST_MISSED, 4 * inside):
            gaps.append(((inside + 1) / (end - start), (start + end) / 2))
    return Collapse(sizes < level * min(gaps)[1] / 100, read) if gaps else None


def _agree(first: Collapse, second: Collapse) -> bool:
    either = max(int((first.low & second.read).sum()), int((second.low & first.read).sum()))
    return bool(np.count_nonzero(first.low & second.low) >= AGREEMENT * max(either, 1))


def _is_designed(
    column: Column, group: list[str], inputs: Sequence[str], directions: Mapping[str, str]
) -> bool:
    """Whether zero is one of a few levels that were tried, as when no catalyst gives no yield."""

    def is_measured(name: str) -> bool:
        return is_continuous(sample_of(column(name)))

    if any(is_measured(name) for name in group if name in inputs):
        return False
    saves = any(name not in inputs and directions.get(name) != "max" for name in group)
    return not (saves and any(map(is_measured, inputs)))


def _goes_on(values: Array, rows: Mask) -> bool:
    """Whether a result is still read in these rows, is not frozen, and is of its usual size."""
    read = ~np.isnan(values)
    during, otherwise = sample_of(values[rows & read]), sample_of(values[~rows & read])
    if not len(during) or not len(otherwise):
        return False
    low, middle, high = np.quantile(otherwise, [0.02, 0.5, 0.98])
    typical, frozen = np.median(during), len(during) > 3 and np.ptp(during) == 0 < high - low
    usual = 2 * low - high <= typical <= 2 * high - low and abs(typical) >= abs(middle) / 5
    return bool(usual and not frozen)


def _with_ramps(sizes: Array, low: Mask, core: Mask) -> Mask:
    """`core`, and the rows that climb from it up to the values at which the plant runs."""

    def climbing(sizes: Array, low: Mask, core: Mask) -> Mask:
        rises = low.copy()
        for step in RAMP_STEPS:
            rises[step:] |= sizes[step:] > sizes[:-step]
        return core[np.maximum.accumulate(np.where(core | ~rises, np.arange(len(core)), 0))]

    slopes = climbing(sizes, low, core) | climbing(sizes[::-1], low[::-1], core[::-1])[::-1]
    running = sample_of(sizes[~slopes & ~low & ~np.isnan(sizes)])
    if len(running) < FEWEST_MISSED:
        return core | (slopes & low)
    # The margin is for the lowest running rows, which may stand next to a shutdown by chance.
    least = running.min() - (np.median(running) - running.min()) * FEWEST_MISSED / len(running)
    return core | (slopes & (low | (sizes < 0.95 * least)))
