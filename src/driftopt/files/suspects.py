"""Values that parse but look wrong: sentinels, shutdowns, a lost decimal mark."""

import numpy as np

from driftopt.core.arrays import Array

_ENOUGH = 8  # distinct values; fewer may be the levels of a designed experiment


def far_from_bounds(values: Array, low: float, high: float) -> np.ndarray:
    """Outside the bounds by more than their width."""
    width = high - low or abs(high) or 1.0
    return (values < low - width) | (values > high + width)


def far_from_rest(values: Array) -> np.ndarray:
    """Across a gap from the other values, and ten widths of their bulk away from it."""
    ordered = np.sort(values[~np.isnan(values)])
    if _distinct(ordered) < _ENOUGH:
        return np.zeros(len(values), dtype=bool)
    tail = max(1, len(ordered) // 10)
    low, high = -np.inf, np.inf
    # The second core is the narrowest half: a sentinel in a third of the rows leaves it clean.
    half = len(ordered) // 2
    start = int(np.argmin(ordered[half:] - ordered[: len(ordered) - half]))
    core = ordered[tail:-tail]
    if _distinct(core) >= _ENOUGH // 2:
        reach = 10 * (core[-1] - core[0])
        low = core[0] - _end_of_tail(core[0] - ordered[:tail][::-1], reach)
        high = core[-1] + _end_of_tail(ordered[-tail:] - core[-1], reach)
    gaps = np.diff(ordered)
    split = int(np.argmax(gaps)) + 1
    lower_is_main = start + half // 2 < split
    main = ordered[:split] if lower_is_main else ordered[split:]
    if _distinct(main) >= _ENOUGH and gaps[split - 1] > 10 * (main[-1] - main[0]):
        low, high = (low, min(high, main[-1])) if lower_is_main else (max(low, main[0]), high)
    return (values < low) | (values > high)


def two_scales(values: Array) -> tuple[np.ndarray, str]:
    """Values a factor of ten above a tight group, with nothing between: 100.664 beside 10.068.

    Also says in words where the groups lie, since either may be the wrong one.
    """
    positive = np.sort(values[values > 0])
    if _distinct(positive) >= 4 * _ENOUGH and len(positive) > 0.9 * np.isfinite(values).sum():
        groups = np.split(positive, np.flatnonzero(positive[1:] > 5 * positive[:-1]) + 1)
        groups = [each for each in groups if 50 * len(each) > len(positive)]
        if len(groups) > 1 and groups[0][-1] < 2 * groups[0][0] and _distinct(groups[0]) >= _ENOUGH:
            low, high = (f"{np.median(each):.3g}" for each in groups[:2])
            return values >= groups[1][0], f"around {high} and more, but elsewhere around {low}"
    return np.zeros(len(values), dtype=bool), ""


def of_another_size(values: Array) -> np.ndarray:
    """Far from the rest, and also of another sign or magnitude: no trial run, but a fault."""
    middle = np.median(values)
    alike = (values * np.sign(middle) > abs(middle) / 4) & (np.abs(values) < 4 * abs(middle))
    return far_from_rest(values) & ~alike


def _end_of_tail(distances: Array, reach: float) -> float:
    """`reach`, or further while the rising distances follow on closely: a long tail is no fault."""
    before = np.append(0.0, distances[:-1])
    breaks = distances[(distances > reach) & (distances > 2 * before)]
    return 0.75 * breaks[0] if len(breaks) else np.inf


def _distinct(ordered: Array) -> int:
    """Not counting differences of rounding, as between 55.2 and 55.199999999999996."""
    return int((np.diff(ordered) > 1e-9 * np.abs(ordered[1:])).sum()) + min(len(ordered), 1)
