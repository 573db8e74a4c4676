import numpy as np
import pytest

from driftopt import InputError, Space, Tracker, track
from driftopt.tracking import recipe
from driftopt.tracking.swarms import loops

BOTH = pytest.mark.parametrize("method", ["mqso", "spso-ap-ad"])


def test_the_swarm_step_by_hand():
    x, v = np.array([[0.5, 0.9], [0, 0]]), np.array([[0.1, 0.5], [0, 0]])
    best, draws = np.array([[0.6, 0.9], [0.2, 0.9]]), np.array([[[0.5, 0], [0.25, 0]]])
    X = loops.fly(x, v, best, np.array([0]), np.array([1]), draws)
    speed = 0.729843788 * (0.1 + 2.05 * 0.5 * 0.1 - 2.05 * 0.25 * 0.3)
    np.testing.assert_allclose([X[0], x[0], v[0]], [[0.5 + speed, 1], [0.5 + speed, 1], [speed, 0]])


def test_species_equal_their_plain_twin():
    rng = np.random.default_rng(0)
    X, order = rng.random((60, 2)), rng.permutation(60)
    members, spreads, excluded = loops.species(X, order, 5, 0.25)
    distances, free = np.linalg.norm(X[:, None] - X, axis=2), list(order)
    for s, row in enumerate(members):
        head = free[0]
        assert list(row) == sorted(free, key=distances[head].__getitem__)[:5]
        assert spreads[s] == pytest.approx(distances[head, row].max())
        assert excluded[s] == (distances[head, members[:s, 0]] < 0.25).any()
        free = [each for each in free if each not in row]


@BOTH
def test_several_objectives_are_refused(method):
    with pytest.raises(InputError, match="needs one objective, not 2"):
        Tracker(Space.box([0], [1]), 2, method=method)


@BOTH
@pytest.mark.parametrize("announce", [True, False])
def test_it_follows_a_cone(method, announce):
    problem = "MPB:n_peaks=1,n_variables=3,shift=5,length=1500"
    result = track(problem, method, 1, changes=3, announce=announce)
    # If the cone rises, every best point may be renewed before one is probed.
    assert (3 if announce else 1) <= result.tracker.changes <= 3
    misses = [e.error_before_change / result.problem.peaks(e.t).widths for e in result.environments]
    assert np.median(misses) < 2.5  # half a shift


@BOTH
@pytest.mark.parametrize("always", [False, True])
def test_an_announcement_ends_the_probes_unless_told_otherwise(method, always):
    swarms = recipe(method, always_detect=always)
    tracker = Tracker(Space.box([0] * 9, [1] * 9), 1, method=swarms, seed=1)
    for turn in range(60):
        if turn == 5:
            tracker.notify_change()
        X = tracker.ask()
        tracker.tell(X, abs(X - 0.5).sum(axis=1, keepdims=True) + 9 * (turn > 10))
    assert tracker.changes == 1 + always
