"""Rank tests for comparing methods. All of them allow for ties."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

EXACT_UP_TO = 50  # runs in both samples together


def ranks(values: ArrayLike) -> np.ndarray:
    """Ranks from 1; tied values share the mean of theirs."""
    given = np.asarray(values, dtype=float)
    ordered = np.sort(given)
    return (ordered.searchsorted(given, "left") + ordered.searchsorted(given, "right") + 1) / 2


def rank_sum(a: ArrayLike, b: ArrayLike) -> tuple[float, int]:
    """Wilcoxon's two-sided rank-sum test: the p-value, and -1, 0 or 1 as `a` lies below or above.

    SciPy's exact test ignores ties, and its normal approximation calls three tied runs against
    three others significant at 5 %, which no six runs can be. So small samples are counted here.
    """
    size = np.size(a)
    doubled = (2 * ranks(np.concatenate([a, b]))).astype(int)
    observed = int(doubled[:size].sum())
    side = int(np.sign(observed - size * (len(doubled) + 1)))
    if side == 0:
        return 1.0, 0
    if len(doubled) > EXACT_UP_TO:
        from scipy.stats import mannwhitneyu

        return float(mannwhitneyu(a, b, method="asymptotic").pvalue), side
    chances = _sum_chances(tuple(sorted(doubled.tolist())), size)
    return min(1.0, 2 * float(min(chances[: observed + 1].sum(), chances[observed:].sum()))), side


@lru_cache(maxsize=256)
def _sum_chances(values: tuple[int, ...], size: int) -> np.ndarray:
    """The chance of each sum when `size` of the ascending values are drawn without replacement."""
    ways = np.zeros((size + 1, sum(values[-size:]) + 1))
    ways[0, 0] = 1
    for taken, value in enumerate(values, 1):
        # Only the counts that can still grow to `size`, and the sums that they can have reached.
        low, high = max(1, size - len(values) + taken), min(taken, size)
        end = sum(values[taken - high : taken]) + 1
        ways[low : high + 1, value:end] += ways[low - 1 : high, : end - value]
    return ways[size] / ways[size].sum()


def least_p(first: int, second: int) -> float:
    """The smallest p-value that the rank-sum test can give for samples of these sizes."""
    return min(1.0, 2 / math.comb(first + second, first))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for passed, i in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[i] = floor = max(floor, min(1.0, (len(p_values) - passed) * p_values[i]))
    return adjusted


def friedman(table: ArrayLike) -> tuple[np.ndarray, float]:
    """Each column's mean rank within the rows, and the chi-squared p-value of Friedman's test."""
    from scipy.special import chdtrc

    ranked = np.array([ranks(row) for row in np.asarray(table)])
    columns = ranked.shape[1]
    centred = ranked - (columns + 1) / 2
    spread = (centred**2).sum()  # smaller with ties, which is the correction for them
    statistic = (columns - 1) * (centred.sum(axis=0) ** 2).sum() / spread if spread else 0.0
    return ranked.mean(axis=0), float(chdtrc(max(columns - 1, 1), statistic))
