import numpy as np
import pytest

from driftopt.core.dominance import dominates, non_dominated
from driftopt.core.parts import Task
from driftopt.core.points import Points
from driftopt.optimizers import SteadyState
from driftopt.optimizers.steady_state import _update


def selected(F, size):
    optimizer, F = SteadyState(), np.array(F, dtype=float)
    optimizer.attach(Task(2, 2, size), np.random.SeedSequence(0))
    optimizer.adopt(Points.measured(F / 10, F))
    return optimizer


def test_selection_counts_dominators_and_drops_repeats():
    optimizer = selected([[5, 5], [1, 3], [1, 3], [2, 4], [3, 1], [6, 6]], 4)
    assert optimizer.population.F.tolist() == [[1, 3], [3, 1], [2, 4], [5, 5]]
    assert optimizer.fitness.tolist() == [0, 0, 1, 3]


def test_selection_truncates_a_front_that_is_too_large():
    # 4 and 5 are the closest pair, and 5 has the nearer second neighbour.
    optimizer = selected([[x, 9 - x] for x in (0, 4, 5, 7, 9)], 4)
    assert optimizer.population.F[:, 0].tolist() == [0, 4, 7, 9]


@pytest.mark.parametrize("seed", range(4))
def test_the_update_keeps_fitness_and_archive_true(seed):
    rng = np.random.default_rng(seed)
    table = Points.measured(rng.random((60, 2)), rng.random((60, 2)), rng.normal(-1, 1, (60, 1)))
    members, archive = np.arange(10), np.zeros(60, dtype=np.intp)
    fitness = dominates(table[:10], table[:10]).sum(axis=0)
    count = np.count_nonzero(fitness == 0)
    archive[:count] = np.flatnonzero(fitness == 0)
    for row in range(10, 60):
        before, met = members.copy(), table[np.append(members, row)]
        scores = dominates(met, met).sum(axis=0)
        arrays = (table.X, table.F, table.violation)
        count = _update(*arrays, row, members, fitness, archive, count, rng.random())
        left = scores[:-1][members != before].tolist()
        assert left == ([scores[:-1].max()] if scores[-1] <= scores[:-1].max() else [])
        assert (fitness == dominates(table[members], table[members]).sum(axis=0)).all()
        assert set(table.F[archive[:count], 0]) == set(non_dominated(table[: row + 1]).F[:, 0])
