"""Values that parse but look wrong: sentinels, shutdowns, a lost decimal mark."""

import numpy as np

from driftopt.core.arrays import Array

_ENOUGH = 8  # distinct values; fewer may be the levels of a designed experiment
_SAMPLE = 20_000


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


def typing_errors(values: Array, bounds: tuple[float, float] | None) -> np.ndarray:
    """Far from the rest and outside any bounds, and either far outside or of another size.

    Not so what a plant may have been set to: zero, a step that was held, a second range of work.
    """
    sample = sample_of(values)
    if len(sample) < len(values):  # rare values, which a sample misses, are the ones looked for
        sample = np.append(sample, values[(values < sample.min()) | (values > sample.max())])
    far = of_another_size(sample)
    if bounds:
        outside = far_from_bounds(sample, *bounds)
        far |= outside & far_from_rest(sample)
        # A column of a few levels has no bulk to judge by, but its bounds give a scale.
        if 0 < outside.mean() < 0.2:
            near = np.append(sample[~outside], bounds)
            if np.abs(sample[outside] - near.mean()).min() > 10 * np.ptp(near) > 0:
                far |= outside
    wrong = np.zeros(len(values), dtype=bool)
    if far.any() and not far.all():
        rest = np.append(sample[~far], bounds or [])
        for side in (values < rest.min(), values > rest.max()):
            wrong |= side & ~_deliberate(values, side, rest)
    return wrong


def _deliberate(values: Array, far: np.ndarray, rest: Array) -> np.ndarray:
    """Which of the `far` values, all on one side of the `rest`, look like real settings."""
    if 50 * np.count_nonzero(far) > len(values) and is_continuous(values[far]):
        return far
    sizes = values / (rest[np.abs(rest).argmax()] or 1.0)
    possible = far & ((sizes > -0.05) | (rest.min() < 0 < rest.max()))
    beside = np.pad(far, 1)
    held = possible & (beside[:-2] | beside[2:]) & (np.abs(sizes) < 20)
    alike = possible & (np.abs(sizes) < 4)
    return (values == 0) | held | (alike & (np.count_nonzero(alike) >= 3))


def sample_of(values: Array) -> Array:
    """Enough values to show their distribution. Drawn at random, since logs have cycles."""
    if len(values) <= _SAMPLE:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=_SAMPLE)]


def is_continuous(values: Array) -> bool:
    """Whether there are more different values than the levels of an experiment."""
    return _distinct(np.sort(values)) >= _ENOUGH


def _end_of_tail(distances: Array, reach: float) -> float:
    """`reach`, or further while the rising distances follow on closely: a long tail is no fault."""
    before = np.append(0.0, distances[:-1])
    breaks = distances[(distances > reach) & (distances > 2 * before)]
    return 0.75 * breaks[0] if len(breaks) else np.inf


def _distinct(ordered: Array) -> int:
    """Not counting differences of rounding, as between 55.2 and 55.199999999999996."""
    return int((np.diff(ordered) > 1e-9 * np.abs(ordered[1:])).sum()) + min(len(ordered), 1)
