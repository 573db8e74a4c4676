import numpy as np
import pytest

from driftopt.core.parts import Task
from driftopt.core.points import Points
from driftopt.optimizers import MOEAD, minimize, moead


def started(F, G=None, **options):
    optimizer = MOEAD(**options)
    optimizer.attach(Task(1, 2, len(F), int(G is not None)), np.random.SeedSequence(0))
    optimizer.adopt(Points.measured(np.zeros((len(F), 1)), np.array(F, dtype=float), G))
    return optimizer


def replaced_by(optimizer, f, G=None):
    optimizer.absorb(Points.measured(np.ones((1, 1)), np.array([f], dtype=float), G))
    return np.flatnonzero(optimizer.population.X).tolist()


def test_the_weights_are_the_smallest_lattice_that_is_large_enough():
    weights, nearest = moead.lattice(2, 5, 3)
    np.testing.assert_allclose(weights[:, 0], [1e-6, 0.25, 0.5, 0.75, 1])
    assert nearest[[0, 2]].tolist() == [[0, 1, 2], [2, 1, 3]]
    assert len(moead.lattice(3, 100, 20)[0]) == 105


def test_a_child_replaces_only_members_that_it_equals_and_at_most_two():
    F = [[4, 0], [2, 2], [0, 4]]  # for the weights (0, 1), (0.5, 0.5) and (1, 0)
    assert replaced_by(started(F), [1, 2]) == [1]
    assert replaced_by(started(F), [1, 2.1]) == []
    assert len(replaced_by(started(F), [0, 0])) == 2
    assert replaced_by(started(F), [np.nan, 0]) == []


def test_the_smaller_violation_wins():
    optimizer = started([[4, 0], [2, 2], [0, 4]], np.array([[0.0], [0.0], [2.0]]))
    assert replaced_by(optimizer, [-1, -1], np.array([[1.0]])) == [2]


def test_the_ideal_point_starts_afresh():
    optimizer = started([[4, 0], [2, 2], [0, 4]])
    old = optimizer.population
    optimizer.adopt(Points.measured(old.X, old.F + 10))
    assert optimizer.ideal.tolist() == [10, 10]


@pytest.mark.parametrize("objectives", [2, 3])
def test_batches_give_the_run_of_one_child_at_a_time(objectives, monkeypatch):
    sizes = []

    def evaluate(X):
        sizes.append(len(X))
        return Points.measured(X, (X[:, :objectives] - 0.2) ** 2 + (X[:, [-1]] - X[:, [0]]) ** 2)

    def singly(self, plan=MOEAD._batches):
        return [
            (rows[:, [k]], [pool]) for rows, pools in plan(self) for k, pool in enumerate(pools)
        ]

    start = np.random.default_rng(0).random((60, 4))[: 60 if objectives == 2 else 55]
    batched = minimize(MOEAD(neighbours=6), evaluate, start, 5, seed=1)
    assert len(sizes) < 5 * len(start) / 2
    monkeypatch.setattr(MOEAD, "_batches", singly)
    np.testing.assert_array_equal(minimize(MOEAD(neighbours=6), evaluate, start, 5, 1).X, batched.X)
