"""Where a series shifts its level at once and stays there, if only for its last two readings."""

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask

JUMP = 4.0  # deviations of the usual shift
NEAR, FAR = 5, 25  # readings on either side that show the shift, and that it lasts
MOST = 12


def find_jumps(series: Array, possible: Mask, edges: Indices) -> tuple[Indices, Array]:
    """The first reading after each jump, and its size. Shifts at `edges` are expected."""
    if len(series) < 4 * NEAR:
        return np.zeros(0, np.intp), np.zeros(0)
    windows = np.lib.stride_tricks.sliding_window_view(series, NEAR)
    medians = np.partition(windows, NEAR // 2)[:, NEAR // 2]
    shifts, steps = np.zeros(len(series)), np.diff(series, prepend=series[0])
    shifts[NEAR : len(medians)] = medians[NEAR:] - medians[:-NEAR]
    for last in range(2, NEAR):  # so short a run must be unusual throughout
        run = series[-last:] - medians[-1 - last]
        shifts[-last] = np.median([run.min(), run.max(), 0.0])
    usual = 1.48 * max(np.median(np.abs(steps)) / 2, np.median(np.abs(shifts)))
    is_large = np.abs(shifts) > JUMP * usual + 1e-9 * np.abs(series)
    places = np.flatnonzero(possible & is_large & (2 * steps * shifts > shifts**2))
    found: dict[int, float] = {}
    for place in places[np.argsort(-(steps * shifts)[places])][: 10 * MOST].tolist():
        taken = np.array([0, *edges, *found, len(series) + NEAR])
        before = series[taken[taken <= place].max() : place][::-1]
        after = series[place : taken[taken > place].min()]
        if min(len(before), taken[taken > place].min() - place) >= NEAR and len(found) < MOST:
            spans = FAR, max(FAR, len(series) // 20)
            sizes = np.array([np.median(after[:k]) - np.median(before[:k]) for k in spans])
            if (sizes / shifts[place]).min() > 0.6:
                found[place] = sizes[0]
    return np.array(sorted(found), np.intp), np.array([found[each] for each in sorted(found)])
