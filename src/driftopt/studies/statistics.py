"""Rank tests for comparing methods. All of them allow for ties.

SciPy's exact tests ignore ties, and its normal approximation calls three tied runs against three
others significant at 5 %, which no six runs can be. So small samples are counted here.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

EXACT_UP_TO = 50  # values that are ranked: the runs of both samples, or the pairs

Samples = Sequence[tuple[ArrayLike, ArrayLike]]


def rank_sum(a: ArrayLike, b: ArrayLike) -> tuple[float, int]:
    """Wilcoxon's two-sided rank-sum test: the p-value, and -1, 0 or 1 as `a` is below or above."""
    return rank_sums([(a, b)])[0]


def rank_sums(samples: Samples) -> list[tuple[float, int]]:
    """`rank_sum` for each (a, b)."""
    ranks = _doubled_ranks([np.concatenate(each) for each in samples])
    return [_rank_sum(a, b, doubled) for (a, b), doubled in zip(samples, ranks, strict=True)]


def signed_ranks(samples: Samples) -> list[tuple[float, int]]:
    """For each (a, b), Wilcoxon's two-sided signed-rank test of the pairs (a[i], b[i]).

    Returns as `rank_sums` does. Pairs of equal values are left out, as Wilcoxon did.
    """
    differences = []
    for each in samples:
        a, b = np.asarray(each, dtype=float)
        differences.append(a[a != b] - b[a != b])  # chosen first, since both may be infinite
    return list(map(_signed_rank, differences, _doubled_ranks([*map(np.abs, differences)])))


def _rank_sum(a: ArrayLike, b: ArrayLike, doubled: np.ndarray) -> tuple[float, int]:
    size = np.size(a)
    observed = int(doubled[:size].sum())
    side = int(np.sign(observed - size * (len(doubled) + 1)))
    if side == 0:
        return 1.0, 0
    if len(doubled) > EXACT_UP_TO:
        return float(stats.mannwhitneyu(a, b, method="asymptotic").pvalue), side
    return _two_sided(_rank_sum_chances(tuple(sorted(doubled.tolist())), size), observed), side


def _signed_rank(differences: np.ndarray, doubled: np.ndarray) -> tuple[float, int]:
    observed = int(doubled[differences > 0].sum())
    side = int(np.sign(2 * observed - doubled.sum()))
    if side == 0:
        return 1.0, 0
    if len(doubled) > EXACT_UP_TO:
        return float(stats.wilcoxon(np.sign(differences) * doubled, method="approx").pvalue), side
    return _two_sided(_signed_rank_chances(tuple(sorted(doubled.tolist()))), observed), side


def _doubled_ranks(samples: list[np.ndarray]) -> list[np.ndarray]:
    """Whole numbers, although tied values share the mean of their ranks.

    Samples of one size are ranked together, since SciPy's call costs far more than its work.
    """
    ranked = {
        size: iter(stats.rankdata([each for each in samples if len(each) == size], axis=1))
        for size in set(map(len, samples))
    }
    return [(2 * next(ranked[len(each)])).astype(int) for each in samples]


def _two_sided(chances: np.ndarray, observed: int) -> float:
    return min(1.0, 2 * float(min(chances[: observed + 1].sum(), chances[observed:].sum())))


@lru_cache(maxsize=256)
def _rank_sum_chances(values: tuple[int, ...], size: int) -> np.ndarray:
    """The chance of each sum when `size` of the ascending values are drawn without replacement."""
    ways = np.zeros((size + 1, sum(values[-size:]) + 1))
    ways[0, 0] = 1
    for taken, value in enumerate(values, 1):
        # Only the counts that can still grow to `size`, and the sums that they can have reached.
        low, high = max(1, size - len(values) + taken), min(taken, size)
        end = sum(values[taken - high : taken]) + 1
        ways[low : high + 1, value:end] += ways[low - 1 : high, : end - value]
    return ways[size] / ways[size].sum()


@lru_cache(maxsize=256)
def _signed_rank_chances(values: tuple[int, ...]) -> np.ndarray:
    """The chance of each sum when each value is taken on the toss of a coin."""
    ways = np.zeros(sum(values) + 1)
    ways[0] = 1
    for value in values:
        ways[value:] += ways[:-value].copy()
    return ways / ways.sum()


def least_p(first: int, second: int) -> float:
    """The smallest p-value that the rank-sum test can give for samples of these sizes."""
    return min(1.0, 2 / math.comb(first + second, first))


def least_paired_p(pairs: int) -> float:
    """The smallest p-value that the signed-rank test can give."""
    return min(1.0, 2 * 0.5**pairs)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for passed, i in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[i] = floor = max(floor, min(1.0, (len(p_values) - passed) * p_values[i]))
    return adjusted


def friedman(table: ArrayLike) -> tuple[np.ndarray, float]:
    """Each column's mean rank within the rows, and the chi-squared p-value of Friedman's test."""
    ranks = stats.rankdata(table, axis=1)
    if not np.ptp(ranks):
        p = 1.0
    elif ranks.shape[1] == 2:  # SciPy wants three; for two it is the test of wins against losses
        p = stats.chisquare((ranks == 1).sum(axis=0)).pvalue
    else:
        p = stats.friedmanchisquare(*ranks.T).pvalue
    return ranks.mean(axis=0), float(p)


def critical_difference(methods: int, rows: int, level: float) -> float:
    """The least gap between two mean ranks that Nemenyi's test finds (Demšar 2006)."""
    q = stats.studentized_range.isf(level, methods, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(methods * (methods + 1) / (6 * rows)))
