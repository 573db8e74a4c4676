"""Values that parse but look wrong: sentinels, shutdowns, a lost decimal mark."""

import numpy as np

from driftopt.core.arrays import Array

_ENOUGH = 8  # distinct values; fewer may be the levels of a designed experiment


def far_from_bounds(values: Array, low: float, high: float) -> np.ndarray:
    """Outside the bounds by more than their width."""
    width = high - low or abs(high) or 1.0
    return (values < low - width) | (values > high + width)


def far_from_rest(values: Array) -> np.ndarray:
    """Beyond the middle 80 % by ten times its width, or across a gap that wide from most rows."""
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
        low, high = core[0] - reach, core[-1] + reach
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


def _distinct(ordered: Array) -> int:
    """Not counting differences of rounding, as between 55.2 and 55.199999999999996."""
    return int((np.diff(ordered) > 1e-9 * np.abs(ordered[1:])).sum()) + min(len(ordered), 1)
