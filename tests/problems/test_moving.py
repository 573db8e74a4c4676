import numpy as np
import pytest

from driftopt import problems
from driftopt.problems.motions import MOTIONS

SIZES = [(2, 2), (2, 100), (3, 3), (3, 12), (4, 20), (5, 5), (5, 100)]


@pytest.mark.parametrize("seed", range(14))
def test_the_set_is_inside_the_box_and_nothing_beats_its_front(seed):
    m, n = SIZES[seed % 7]
    problem = problems.get("moving", seed=seed, n_objectives=m, n_variables=n)
    space, rng = problem.space, np.random.default_rng(seed)
    for t in (0, 0.7, 5.3):
        X, front = space.check(problem.pareto_set(t))[::9], problem.front(t)[::9] / problem.scale
        np.testing.assert_allclose(problem.evaluate(X, t) / problem.scale, front, atol=1e-9)
        steps = rng.normal(size=X.shape) * 10 ** rng.uniform(-4, 0, (len(X), 1))
        rivals = problem.evaluate(space.from_unit(space.to_unit(X) + steps), t) / problem.scale
        assert not (rivals[:, None] < front - 1e-9).all(axis=2).any()
        assert np.ptp(front, axis=0).max() <= 1.2


def test_twelve_seeds_cover_every_motion_with_every_landscape():
    instances = [problems.get("moving", seed=seed) for seed in range(100, 112)]
    assert len({(each.motion, each.landscape) for each in instances}) == 12


def test_every_variable_moves_along_the_set_and_the_set_is_bent():
    problem = problems.get("moving", seed=1, n_objectives=2, n_variables=10, bend=0.3)
    straight = problems.get("moving", seed=1, n_objectives=2, n_variables=10, bend=0)
    for each, rank in ((problem, 3), (straight, 1)):
        U = each.space.to_unit(each.pareto_set(0))
        assert np.ptp(U, axis=0).min() > 1e-3
        assert np.linalg.matrix_rank(U - U.mean(axis=0), tol=1e-3) >= rank
    assert np.linalg.matrix_rank(U - U.mean(axis=0), tol=1e-6) == 1


def test_units_change_the_numbers_and_not_the_problem():
    real, plain = (problems.get("moving", seed=2, units=units) for units in (True, False))
    U = np.random.default_rng(0).random((5, len(real.space)))
    excess = (real.evaluate(real.space.from_unit(U), 0.4) - real.front(0.4)[0]) / real.scale
    np.testing.assert_allclose(excess, plain.evaluate(U, 0.4) - plain.front(0.4)[0])


@pytest.mark.parametrize("motion", MOTIONS)
def test_motions(motion):
    path = MOTIONS[motion](1, 40, 10)
    states = np.array([path(k / 10) for k in range(60)])
    assert abs(states).max() <= 1 and np.array_equal(path(1.2), states[12])
    steps = np.diff(states, axis=0)
    sizes = steps.std(axis=1)
    turning = np.mean(steps[1:] * steps[:-1]) / (np.mean(steps**2) + 1e-12)
    nearest_earlier = [(states[:k] - states[k]).std(axis=1).min() for k in range(40, 60)]
    assert {
        "still": not steps.any(),
        "drift": 0.08 < sizes.mean() < 0.2 and turning > 0.8,
        "walk": 0.08 < sizes.mean() < 0.2 and abs(turning) < 0.2,
        "jumps": np.median(sizes) < 0.05 and 5 < (sizes > 0.5).sum() < 25,
        "recurring": sizes.min() > 0.5 and max(nearest_earlier) < 0.05,
    }[motion]
