import numpy as np
import pytest
from pymoo.operators.survival.rank_and_crowding.metrics import calc_crowding_distance
from scipy import stats

from driftopt.core.dominance import dominates, non_dominated, ranks
from driftopt.core.points import Points
from driftopt.core.selection import crowding, survivors, thin
from driftopt.core.variation import midpoint_repair, mutate, sbx


def points(F, G=None):
    F = np.array(F, dtype=float)
    return Points.measured(np.arange(len(F))[:, None], F, G and np.array(G, dtype=float)[:, None])


def sphere(seed, m):
    F = np.abs(np.random.default_rng(seed).standard_normal((40, m)))
    return F / np.linalg.norm(F, axis=1)[:, None]


def test_feasible_rows_rank_first_and_failed_rows_last():
    mixed = points([[1, 1], [2, 2], [0, 0], [0, 0], [np.nan, 0], [0, 3]], [0, -1, 2, 1, 0, 0])
    assert ranks(mixed).tolist() == [0, 1, 3, 2, 4, 0]
    assert non_dominated(mixed).X.ravel().tolist() == [0, 5]
    assert non_dominated(mixed[2:5]).X.ravel().tolist() == [3]
    assert dominates(mixed, mixed).sum(axis=0).tolist() == [0, 1, 4, 3, 5, 0]


@pytest.mark.parametrize("m", [2, 3, 5])
def test_crowding_equals_pymoos(m):
    F = sphere(m, m)
    np.testing.assert_allclose(crowding(F, np.zeros(40, np.intp)), m * calc_crowding_distance(F))


@pytest.mark.parametrize("m", [2, 3])
def test_thinning_equals_recomputing_after_each_removal(m):
    F, kept = sphere(m, m), np.arange(40)
    while len(kept) > 12:
        kept = np.delete(kept, calc_crowding_distance(F[kept]).argmin())
    assert thin(points(F), 12).X.ravel().tolist() == kept.tolist()


def test_survivors_come_best_first():
    F = [[5, 5], [0, 4], [1, 3], [1.1, 2.9], [4, 0]]
    assert survivors(points(F), 4).X.ravel().tolist() == [1, 4, 3, 2]


def test_crossover_spreads_as_its_density_says():
    a, b = np.full((4000, 1), 0.45), np.full((4000, 1), 0.55)
    first, second = np.split(sbx(np.random.default_rng(0), a, b, eta=5), 2)
    np.testing.assert_allclose(first + second, 1.0)
    spread = np.abs(first - second)[first != a] / 0.1
    assert len(spread) == pytest.approx(2000, abs=120)
    assert stats.kstest(spread, lambda s: np.where(s < 1, s**6 / 2, 1 - s**-6 / 2)).pvalue > 0.01


def test_mutation_moves_as_its_density_says():
    moves = mutate(np.random.default_rng(0), np.full((4000, 4), 0.5), eta=20) - 0.5
    assert (moves != 0).mean() == pytest.approx(1 / 4, abs=0.015)
    assert stats.kstest(np.abs(moves[moves != 0]), lambda d: 1 - (1 - d) ** 21).pvalue > 0.01


def test_midpoint_repair():
    repaired = midpoint_repair(np.array([[-1, 0.3, 2]]), np.array([[0.4, 0.9, 0.6]]))
    assert repaired.tolist() == [[0.2, 0.3, 0.8]]
