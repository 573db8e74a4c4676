import numpy as np
import pytest
from scipy import stats

from driftopt.studies.statistics import friedman, holm, least_p, rank_sum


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
