import pickle

import numpy as np
import pytest

from driftopt import InputError, problems

PLAIN = {"integers": 0, "choices": 0, "constraints": 0, "failures": False, "noise": 0}


def random_points(problem, rows):
    return problem.space.from_unit(np.random.default_rng(0).random((rows, len(problem.space))))


def optima(problem, count):
    return np.array([problem.space.to_unit(problem.pareto_set(t))[0] for t in range(count)])


@pytest.mark.parametrize("seed", range(60))
def test_the_set_is_legal_and_feasible_and_nothing_feasible_beats_it(seed):
    problem = problems.get("contextual", seed=seed)
    space, m, rng = problem.space, len(problem.objectives), np.random.default_rng(seed)
    for t in (0, 3, 17):
        X, front = space.check(problem.pareto_set(t)), problem.front(t) / problem.scale
        assert np.isfinite(front).all() and (problem.values(X, t)[:, m:] <= 0).all()
        near = space.to_unit(X)[rng.integers(len(X), size=600)]
        steps = rng.normal(size=near.shape) * 10 ** rng.uniform(-4, 0, (len(near), 1))
        steps *= rng.random(near.shape) < 0.6
        rivals = np.vstack([X[::9], space.from_unit(near + steps), random_points(problem, 300)])
        values = problem.values(rivals, t)
        usable = np.isfinite(values).all(axis=1) & (values[:, m:] <= 0).all(axis=1)
        assert usable[-300:].mean() > 0.02
        F = values[usable, :m] / problem.scale
        assert not (F[:, None] < front[::7] - 1e-8).all(axis=2).any()


@pytest.mark.parametrize("seed", range(12))
def test_a_value_depends_on_neither_its_batch_nor_earlier_calls(seed):
    problem = problems.get("contextual", seed=seed)
    twin, X = pickle.loads(pickle.dumps(problem)), random_points(problem, 9)
    problem.values(X, 29)
    singly = np.vstack([twin.values(x[None], 3) for x in X])
    np.testing.assert_array_equal(problem.values(X, 3), singly)


def test_the_first_constraint_holds_the_optimum_back():
    problem = problems.get("contextual", seed=1, n_objectives=1, **PLAIN | {"constraints": 1})
    best = problem.pareto_set(2)
    near = problem.space.from_unit(
        problem.space.to_unit(best) + np.random.default_rng(0).normal(0, 1e-3, (50, best.size))
    )
    assert problem.exact(near, 2)[0].min() < problem.front(2).item()


def test_the_best_basin_changes_and_optima_come_to_rest_on_bounds():
    fixed = PLAIN | {"seed": 3, "n_objectives": 1, "n_variables": 5, "contexts": 1}
    one, three = (problems.get("contextual", basins=b, on_bounds=False, **fixed) for b in (1, 3))
    times = np.linspace(0, 14, 400)
    for problem, leaps in ((one, False), (three, True)):
        problem = problems.get("contextual", **problem.options, motion="still")
        U = np.vstack([problem.space.to_unit(problem.pareto_set(t)) for t in times])
        assert (abs(np.diff(U, axis=0)).max() > 0.15) == leaps
    assert abs(optima(one, 20) - 0.5).max() < 0.45
    pinned = problems.get("contextual", on_bounds=True, **fixed)
    assert abs(optima(pinned, 20) - 0.5).max() == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("contexts", "idle", "motion", "moves"),
    [(0, False, "still", False), (1, True, "still", False), (1, False, "still", True)]
    + [(0, False, motion, True) for motion in ("drift", "jumps", "drift+recurring")],
)
def test_what_moves_the_optimum(contexts, idle, motion, moves):
    problem = problems.get("contextual", contexts=contexts, idle=idle, motion=motion)
    assert len(problem.context_names) == contexts
    assert (np.ptp(optima(problem, 20), axis=0).max() > 0.01) == moves


def test_failures_and_noise():
    options = PLAIN | {"failures": True, "noise": 0.1}
    problem = problems.get("contextual", n_objectives=1, **options)
    X = random_points(problem, 1000)
    errors = (problem.evaluate(X, 1) - problem.exact(X, 1)) / problem.scale
    assert 0.02 < np.isnan(errors).mean() < 0.7
    assert np.nanstd(errors) == pytest.approx(0.1, rel=0.2)


@pytest.mark.parametrize(
    "option", ["motion=drift+jump", "walls=flat", "contexts=4", "failures=2", "integers=200"]
)
def test_a_wrong_trait_is_named(option):
    with pytest.raises(InputError, match=option.partition("=")[0]):
        problems.get(f"contextual:{option}")
