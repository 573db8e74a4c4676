"""Stretches of time: those that a log covers, and the mean of its columns over them."""

import numpy as np

from driftopt.core.arrays import Array, Mask


def covered(times: Array, kept: Mask, *, on_change: bool) -> Array:
    """The starts and ends, as two rows, of the stretches in which the `kept` rows hold.

    A row holds until the next one. Unless it is logged `on_change`, it does not bridge a gap.
    """
    order = np.argsort(times, kind="stable")[: (~np.isnan(times)).sum()]
    times, kept = times[order], kept[order]
    steps = np.diff(times)
    usual = np.quantile(steps[steps > 0], 0.9, method="lower") if steps.any() else 1e-3
    if not on_change:
        steps = np.where(steps > 2 * usual, usual, steps)
    ends = np.minimum(times + np.append(steps, usual), np.append(times[1:], np.inf))
    return united(np.array([times[kept], ends[kept]]))


def united(stretches: Array) -> Array:
    """In order, and as one where they touch."""
    starts, ends = stretches[:, np.argsort(stretches[0], kind="stable")]
    ends = np.maximum.accumulate(ends)
    first = starts > np.append(-np.inf, ends[:-1] + 1e-6)
    return np.array([starts[first], ends[np.roll(first, -1)]])


def within(stretches: Array, times: Array) -> Mask:
    return stretches.T.ravel().searchsorted(times, side="right") % 2 == 1


class Means:
    """Means over time of values that hold from each of `times` to the next, where `known`."""

    def __init__(self, times: Array, usable: Mask, known: Array) -> None:
        self._edges = np.union1d(times, known.ravel())
        self._rows = np.maximum(times.searchsorted(self._edges[:-1], side="right") - 1, 0)
        counts = within(known, self._edges[:-1]) & usable[self._rows]
        self._weights = np.diff(self._edges) * counts

    def share(self, starts: Array, ends: Array) -> Array:
        """How much of each period is known."""
        return self._sums(self._weights, starts, ends) / (ends - starts)

    def of(self, values: Array, starts: Array, ends: Array) -> Array:
        values = values[self._rows].astype(float)
        centre = values[self._weights.argmax()]  # long sums of large values would lose digits
        sums = self._sums(self._weights * (values - centre), starts, ends)
        return centre + sums / np.maximum(self._sums(self._weights, starts, ends), 1e-300)

    def _sums(self, parts: Array, starts: Array, ends: Array) -> Array:
        totals = np.append(0.0, parts.cumsum())
        return np.interp(ends, self._edges, totals) - np.interp(starts, self._edges, totals)
