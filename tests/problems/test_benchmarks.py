"""The contract of every benchmark, and values from other people's programs."""

import csv
import math
import pickle

import moocore
import numpy as np
import pytest

from driftopt import InputError, problems

BENCHMARKS = [n for n in problems.names() if isinstance(problems.get(n), problems.Benchmark)]
TIMES = [0.0, 0.3, 1.0, 1.7, 2.0, 2.6, 3.0]


def random_points(problem, rows, seed=0):
    return problem.space.from_unit(np.random.default_rng(seed).random((rows, len(problem.space))))


def feasible_values(problem, X, t):
    values = problem.evaluate(X, t)
    return values[0][(values[1] <= 0).all(axis=1)] if problem.constraints else values


def all_values(problem, X, t):
    values = problem.evaluate(X, t)
    return np.hstack(values) if problem.constraints else values


def test_every_reference_value_matches(shared):
    with open(shared / "reference" / "problem-values.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 420
    for row in rows:
        problem = problems.get(row["problem"], n_variables=int(row["n_var"]))
        F = problem.evaluate([np.array(row["x"].split(), float)], float(row["t"]))
        expected = np.array(row["f"].split(), float)
        np.testing.assert_allclose(F[0], expected, rtol=1e-9, atol=1e-12, err_msg=str(row))


@pytest.mark.parametrize("name", BENCHMARKS)
def test_the_set_is_legal_and_evaluates_onto_a_front_that_nothing_dominates(name):
    problem = problems.get(name)
    space, signs = problem.space, problem.objectives.signs
    rng = np.random.default_rng(1)
    for t in TIMES:
        X, front = space.check(problem.pareto_set(t)), problem.front(t)
        if name.endswith(":cec"):  # known not to be the true front
            front = problem.evaluate(X, t)
        if name != "DF4:full":
            np.testing.assert_allclose(feasible_values(problem, X, t), front, atol=1e-9)
        near = X[rng.integers(len(X), size=40)] + rng.normal(0, 0.03, (40, len(space)))
        near = near.clip(space.lower, space.upper)
        rivals = np.vstack([random_points(problem, 40), near, X[::37]])
        F = feasible_values(problem, rivals, t) * signs
        assert not (F[:, None] < front * signs - 1e-9).all(axis=2).any()


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_value_depends_on_neither_its_batch_nor_earlier_calls(name):
    problem = problems.get(name, seed=3)
    X = random_points(problem, 17)
    kept = X.copy()
    problem.evaluate(X, 2.9)
    together = all_values(problem, X, 0.3)
    twin = pickle.loads(pickle.dumps(problems.get(name, seed=3)))
    assert np.array_equal(together, np.vstack([all_values(twin, [x], 0.3) for x in X]))
    assert np.array_equal(together, all_values(problem, np.asfortranarray(X), 0.3))
    assert np.array_equal(X, kept)


def power_curve(p):
    return lambda F, s, t: F[:, 1] - 1 + F[:, 0] ** p(s, t)


EQUATIONS = {
    "FDA1": power_curve(lambda s, t: 0.5),
    "FDA2": power_curve(lambda s, t: 2 ** (2 * math.sin(math.pi * (t - 1) / 2))),
    "FDA2:platemo": power_curve(lambda s, t: 0.75 + 0.7 * s + 5 * max(0, 0.7 * s - 0.25) ** 2),
    "FDA3": lambda F, s, t: F[:, 1] - (1 + abs(s)) * (1 - np.sqrt(F[:, 0] / (1 + abs(s)))),
    "FDA4": lambda F, s, t: np.linalg.norm(F, axis=1) - 1,
    "FDA5": lambda F, s, t: np.linalg.norm(F, axis=1) - 1 - abs(s),
    "dMOP1": power_curve(lambda s, t: 1.25 + 0.75 * s),
    "dMOP2": power_curve(lambda s, t: 1.25 + 0.75 * s),
    "dMOP3": power_curve(lambda s, t: 0.5),
    "DF2": power_curve(lambda s, t: 0.5),
    "DF3": power_curve(lambda s, t: 1.5 + s),
    "DF4": lambda F, s, t: (F ** (1 / (1.5 + s))).sum(axis=1) - 1 - math.sqrt(1 - s * s),
    "DF7": lambda F, s, t: F.prod(axis=1) - 1,
    "DF9": lambda F, s, t: F.sum(axis=1) - 1,
    "DF10": lambda F, s, t: (F ** (2 / (2.25 + 2 * math.cos(math.pi * t / 2)))).sum(axis=1) - 1,
    "DF11": lambda F, s, t: np.linalg.norm(F, axis=1) - 1 - abs(s),
}


@pytest.mark.parametrize("name", EQUATIONS)
def test_fronts_obey_their_closed_forms(name):
    for t in TIMES:
        residual = EQUATIONS[name](problems.get(name).front(t), math.sin(math.pi * t / 2), t)
        np.testing.assert_allclose(residual, 0, atol=1e-9)


@pytest.mark.parametrize("name", ["DF5", "DF6", "DF8", "DF13", "DF14"])
def test_the_other_fronts_lie_along_pymoos(name):
    from pymoo.problems.dynamic import df

    for t in (0.3, 2.6):
        theirs = getattr(df, name)(time=t).pareto_front()
        # pymoo's coarse grid keeps points past the rims of DF13's patches.
        limit = 0.06 if name == "DF13" else 0.02
        assert moocore.igd(problems.get(name).front(t), ref=theirs) < limit


def test_fronts_are_sampled_evenly():
    for name in ("FDA3", "FDA3:single"):
        for t in (1, 3):
            np.testing.assert_allclose(problems.get(name).front(t)[:, 0], np.linspace(0, 1, 1000))
    fda4, fda5 = problems.get("FDA4").front(1), problems.get("FDA5").front(1)
    assert len(fda4) == 1035
    np.testing.assert_allclose(fda5, 2 * fda4, atol=1e-12)


@pytest.mark.parametrize("name, t", [("DF10", 2.0), ("DF12", 1.0), ("DF12", 2.0)])
def test_rounding_errors_make_no_holes_and_no_twins(name, t):
    assert len(problems.get(name).front(t)) == 50 * 49 + 1


def test_the_full_df4_front_runs_past_the_bounds():
    full, reachable = (problems.get(name).front(0.5) for name in ("DF4:full", "DF4"))
    assert full[-1, 1] == pytest.approx(0) and reachable[-1, 1] > 0.1


def test_dmop3_draws_its_variable_from_the_seed_and_the_environment():
    def drawn(seed, n_t):
        problem = problems.get("dMOP3", seed=seed, n_t=n_t)
        return [problem.position(k / n_t) for k in range(80)]

    assert drawn(1, 10) == drawn(1, 5) != drawn(2, 10)
    assert drawn(1, 10)[0] == 0 and set(drawn(1, 10)) == set(range(10))


def test_writing_into_a_front_does_not_reach_the_cache():
    problems.get("DF1").front(0.1)[:] = 7
    assert problems.get("DF1").front(0.1).max() == 1


@pytest.mark.parametrize(
    "name, options, message",
    [
        ("df1", {}, "Did you mean 'DF1'"),
        ("DF1", {"n_variable": 3}, "Did you mean 'n_variables'"),
        ("FDA2", {"n_variables": 6}, "at least 7"),
        ("FDA2:platemo", {"n_variables": 10}, "odd"),
        ("dMOP3:r=11", {}, "at most 10"),
        ("F1", {"change": "T7"}, "change type"),
        ("DF1", {"n_variables": 10**9}, "at most 2,000"),
    ],
)
def test_mistakes_are_named(name, options, message):
    with pytest.raises(InputError, match=message):
        problems.get(name, **options)


@pytest.mark.parametrize("t", [0.3, 1.0, 2.6])
def test_no_point_between_the_grids_dominates_df13s_front(t):
    problem = problems.get("DF13")
    X, front = problem.pareto_set(t), problem.front(t)
    for step in np.linspace(0.001, 0.3, 100):
        moved = X.copy()
        moved[:, 0] = np.minimum(X[:, 0] + step, 1)  # lowers f1, and leaves f2
        assert (problem.evaluate(moved, t)[:, 2] > front[:, 2] - 1e-9).all()
