import numpy as np
import pytest
from scipy import stats

from driftopt.studies.statistics import (
    critical_difference,
    friedman,
    holm,
    least_p,
    least_paired_p,
    rank_sum,
    rank_sums,
    signed_ranks,
)


def signed_rank(a, b):
    return signed_ranks([(a, b)])[0]


@pytest.mark.parametrize("sizes", [(2, 2), (3, 7), (20, 20), (40, 40)])
def test_rank_sum_equals_scipy(sizes):
    rng = np.random.default_rng(sum(sizes))
    a, b = rng.normal(size=sizes[0]), rng.normal(0.6, size=sizes[1])
    expected = stats.mannwhitneyu(a, b, method="exact" if sum(sizes) <= 50 else "asymptotic")
    p, side = rank_sum(a, b)
    assert p == pytest.approx(expected.pvalue)
    assert side == np.sign(expected.statistic - a.size * b.size / 2)


@pytest.mark.parametrize("seed", range(5))
def test_rank_sum_with_ties_equals_a_count_of_all_splits(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(0, 3, 4), rng.integers(1, 4, 6)
    expected = stats.mannwhitneyu(a, b, method=stats.PermutationMethod()).pvalue
    assert rank_sum(a, b)[0] == pytest.approx(expected)


def test_few_or_equal_runs_are_never_significant():
    assert rank_sum([1, 1, 1], [2, 2, 2]) == (pytest.approx(2 / 20), -1)
    assert rank_sum([1, 2], [3, 4])[0] == pytest.approx(least_p(2, 2)) == pytest.approx(1 / 3)
    assert rank_sum([5] * 40, [5] * 40) == (1, 0)


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.7, 0.8]) == [1, 1]


def test_friedman_with_ties_equals_scipy():
    table = np.random.default_rng(1).integers(0, 4, (9, 4)) + [0, 0, 1, 1]
    ranks, p = friedman(table)
    assert ranks == pytest.approx(stats.rankdata(table, axis=1).mean(axis=0))
    assert p == pytest.approx(stats.friedmanchisquare(*table.T).pvalue)


def test_friedman_when_all_are_equal():
    ranks, p = friedman(np.ones((3, 2)))
    assert (ranks.tolist(), p) == ([1.5, 1.5], 1)


def test_friedman_for_two_methods_counts_wins_and_losses():
    p = friedman([[1, 2]] * 7 + [[2, 1], [3, 3]])[1]
    assert p == pytest.approx(stats.chi2.sf((7 - 1) ** 2 / 8, 1))


@pytest.mark.parametrize("pairs", [2, 7, 20, 50, 80])
def test_signed_rank_equals_scipy(pairs):
    a, b = np.random.default_rng(pairs).normal([[0], [0.4]], size=(2, pairs))
    expected = stats.wilcoxon(a, b, method="exact" if pairs <= 50 else "approx").pvalue
    p, side = signed_rank(a, b)
    assert p == pytest.approx(expected)
    assert signed_rank(b, a) == (pytest.approx(p), -side)


def test_signed_rank_with_ties_by_hand():
    # Ranks 1.5, 1.5, 3 and 4; 3 of the 16 patterns of signs have a positive sum of at most 1.5.
    assert signed_rank([1, 0, 0, 0, 7, np.inf], [0, 1, 2, np.inf, 7, np.inf]) == (6 / 16, -1)
    assert signed_rank([2] * 5, [1] * 5) == (least_paired_p(5), 1) == (1 / 16, 1)
    assert signed_rank([1, 2], [1, 2]) == signed_rank([], []) == (1, 0)


def test_the_critical_difference_of_two_methods_is_the_normal_quantile():
    assert critical_difference(2, 9, 0.05) == pytest.approx(stats.norm.isf(0.025) / 3)
    assert critical_difference(4, 14, 0.05) == pytest.approx(2.569 * (20 / 84) ** 0.5, abs=1e-3)


@pytest.mark.parametrize("test", [rank_sums, signed_ranks])
def test_samples_of_mixed_sizes_give_together_what_each_gives_alone(test):
    rng = np.random.default_rng(1)
    samples = [tuple(rng.integers(0, 6, (2, size))) for size in (5, 3, 5, 60, 3, 1)]
    assert test(samples) == [test([each])[0] for each in samples]
