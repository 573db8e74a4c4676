"""What the default tracker owes beyond the contract: accuracy, and coping with live systems."""

import numpy as np
import pytest
from driftopt.studies.indicators import igd

import driftopt
from driftopt import Choice, Integer, Space, Tracker
from driftopt.tracking.recipes import describe, recipe

DF1 = driftopt.problems.get("DF1", n_variables=5)


def spend(tracker, evaluations, evaluate):
    end = tracker.evaluations + evaluations
    while tracker.evaluations < end:
        X = tracker.ask(end - tracker.evaluations)
        tracker.space.check(X)
        values = evaluate(X)
        tracker.tell(X, *(values if tracker.constraints else [values]))
    return tracker.front


@pytest.mark.parametrize(("name", "share"), [("DF2", 0.25), ("DF3", 0.1), ("DF14", 0.5)])
def test_it_has_a_fraction_of_dnsga2s_error(name, share):
    clock = {"seed": 5, "first": 2000, "length": 800, "changes": 5}
    ours, theirs = (driftopt.track(name, method, **clock).migd for method in ("auto", "dnsga2-a"))
    assert ours < share * theirs


def test_it_follows_a_rotated_problem_in_real_units():
    traits = {"n_variables": 10, "n_objectives": 2, "landscape": "smooth", "motion": "drift"}
    problem = driftopt.problems.get("moving", seed=3, **traits)
    assert driftopt.track(problem, seed=1, first=2500, length=800, changes=4).migd < 0.015


def test_it_keeps_the_whole_front_among_a_hundred_variables():
    problem = driftopt.problems.get("DF1", n_variables=100)
    run = driftopt.track(problem, "valley", seed=5, first=4000, length=1500, changes=2)
    assert run.migd < 0.05  # 0.3 once the axis has turned away from x1


def test_an_objective_that_is_zero_all_along_the_front_overflows_nothing():
    def evaluate(X):
        excess = np.maximum(X[:, 1:].sum(axis=1) - 2.2, 0)
        return np.column_stack([DF1.evaluate(X, 0.3), excess])

    front = spend(Tracker(DF1.space, 3, method="valley", seed=1), 2000, evaluate)
    assert igd(front.F[:, :2], DF1.front(0.3)) < 0.05


def test_it_follows_the_optimum_of_one_objective():
    tracker = Tracker(Space.box([-5] * 6, [5] * 6), 1, population=30, seed=1)
    for t in range(4):
        front = spend(tracker, 500, lambda X, t=t: ((X - 0.5 * t) ** 2) @ np.arange(1, 7) + t)
        assert front.F[0, 0] - t < 0.01


@pytest.mark.parametrize("units", [[1, 1], [1e-6, 1e5], [1e-12, 1e-12]])
def test_noise_raises_no_alarm_hides_no_change_and_earns_no_place(units):
    rng, tracker = np.random.default_rng(0), Tracker(DF1.space, 2, seed=1)
    for changes, t in enumerate([0.2, 0.4, 0.6]):
        front = spend(tracker, 3000, lambda X, t=t: rng.normal(DF1.evaluate(X, t), 0.005) * units)
        true = DF1.evaluate(front.X, t)
        assert tracker.changes == changes
        assert igd(true, DF1.front(t)) < 0.012
        assert (true - front.F / units).mean() < 0.5 * 0.005


def test_failures_neither_hide_changes_nor_count_as_ones():
    rng, tracker = np.random.default_rng(0), Tracker(DF1.space, 2, population=40, seed=1)
    for k in range(11):
        spend(
            tracker,
            400,
            lambda X, k=k: np.where(rng.random((len(X), 1)) < 0.2, np.nan, DF1.evaluate(X, k / 10)),
        )
    assert tracker.changes == 10


@pytest.mark.parametrize("deviation", [0, 0.003])
def test_slow_drift_is_noticed_and_followed(deviation):
    rng, tracker = np.random.default_rng(0), Tracker(DF1.space, 2, population=40, seed=17)
    errors = []
    for step, t in enumerate(np.linspace(0.1, 0.6, 600)):
        front = spend(tracker, 10, lambda X, t=t: rng.normal(DF1.evaluate(X, t), deviation))
        if step >= 300:
            errors.append(igd(DF1.evaluate(front.X, t), DF1.front(t)) if len(front) else 1)
    assert 3 <= tracker.changes <= 60
    assert np.median(errors) < 0.03


def test_constraints_that_move_vanish_and_return():
    tracker = Tracker(DF1.space, 2, constraints=1, population=40, seed=1)
    best = np.sin(0.15 * np.pi)  # of x2 to x5 without the constraint
    for changes, least in enumerate([1.2, 1.4, 2.5, 1.3]):  # x2 + x3 cannot reach 2.5
        front = spend(
            tracker, 900, lambda X, c=least: (DF1.evaluate(X, 0.3), c - X[:, 1] - X[:, 2])
        )
        assert tracker.changes == changes
        if least > 2:
            assert len(front) and not front.feasible.any() and front.G.max() < 0.51
            continue
        optimal = np.tile([0, least / 2, least / 2, best, best], (200, 1))
        optimal[:, 0] = np.linspace(0, 1, 200)
        assert front.feasible.all()
        assert igd(front.F, DF1.evaluate(optimal, 0.3)) < 0.02


EQUALITIES = {
    "plane": lambda X, t: X[:, [1]] + X[:, [2]] - 0.3 * X[:, [0]] - 0.8 - 0.07 * t,
    "two": lambda X, t: np.column_stack([X[:, 1] - 0.5, X[:, 2] ** 2 + X[:, 3] - 0.6]) - 0.05 * t,
}


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("name", EQUALITIES)
def test_a_moving_equality_has_a_whole_front(name, power):
    h = EQUALITIES[name]
    tracker = Tracker(DF1.space, 2, h(np.zeros((1, 5)), 0).shape[1], seed=1, budget=2000)
    for t in range(3):
        front = spend(
            tracker,
            2000,
            lambda X, t=t: (DF1.evaluate(X, 0.3), np.abs(h(X, t)) ** power - 1e-4**power),
        )
        assert len(front) >= 90 and np.abs(h(front.X, t)).max() <= 1e-4
        assert np.diff(np.sort([0, *front.X[:, 0], 1])).max() < 0.15


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("objectives", "discrete", "optima"),
    [
        (2, [Integer(1, 9), Choice(list("abcde"))], [(2, 0), (7, 3), (8, 3), (3, 1)]),
        (1, [Integer(1, 30), Choice(range(12))], [(2, 0), (17, 7), (18, 7), (5, 10)]),
        (2, [Integer(0, 3), *map(Choice, [range(5), range(8)])], [(0, 0, 1), (3, 3, 1), (2, 1, 6)]),
    ],
)
def test_the_best_integer_and_level_are_followed(objectives, discrete, optima, seed):
    space = Space({"x": (0, 1), "y": (10, 20)} | dict(zip("ijk", discrete, strict=False)))
    tracker = Tracker(space, objectives, population=30, seed=seed)
    for best in optima:

        def evaluate(X, best=best):
            gaps = np.abs(X[:, 2:] - best)
            cost = np.where(space.choice[2:], 0.3 * (gaps > 0), 0.05 * gaps).sum(axis=1)
            cost += (X[:, 1] / 10 - 1.4) ** 2
            return np.column_stack([X[:, 0] + cost, 1 - X[:, 0] + cost])[:, :objectives]

        front = spend(tracker, 600, evaluate)
        assert (front.X[:, 2:] == best).all(axis=1).mean() > 0.9


def test_a_small_budget_still_beats_dnsga2():
    clock = {"population": 12, "first": 100, "length": 50, "changes": 6, "predict": False}
    ours, theirs = (
        np.mean([driftopt.track(DF1, method, seed, **clock).migd for seed in range(3)])
        for method in ("auto", "dnsga2-a")
    )
    assert ours < 0.6 * theirs


@pytest.mark.parametrize("values", [np.zeros, np.ones])
def test_flat_objectives_are_no_trouble(values):
    tracker = Tracker(DF1.space, 2, population=12, seed=1)
    for _ in range(4):
        assert len(spend(tracker, 30, lambda X: values((len(X), 2)))) == 1
        tracker.notify_change()


def test_a_change_that_makes_the_whole_front_fail_is_noticed():
    tracker = Tracker(DF1.space, 2, population=20, seed=1)
    for changes, centre in enumerate([0.3, 0.7, 0.3]):

        def evaluate(X, centre=centre):
            return np.where(np.abs(X[:, [1]] - centre) < 0.15, DF1.evaluate(X, 0.3), np.nan)

        front = spend(tracker, 900, evaluate)
        assert tracker.changes == changes
        np.testing.assert_array_equal(evaluate(front.X), front.F)


def test_valley_learns_from_environments_far_shorter_than_its_population():
    clock = {"first": 60, "length": 40, "changes": 25, "n_t": 50, "announce": True}

    def distance(method, seed):
        """From the Pareto set. How much of the front so few rows cover is a matter of chance."""
        last = driftopt.track(DF1, method, seed, predict=False, **clock).environments[-5:]
        offsets = np.vstack([(each.front.X - DF1.pareto_set(each.t)[0])[:, 1:] for each in last])
        return np.median(np.linalg.norm(offsets, axis=1))

    ours, theirs = (
        np.mean([distance(method, seed) for seed in range(2)]) for method in ("valley", "dnsga2-a")
    )
    assert ours < 0.5 * theirs


@pytest.mark.parametrize("seed", range(2))
def test_the_whole_front_leaves_its_false_valleys(seed):
    """Every variable has seven valleys, and at each change another one becomes the best."""
    tracker = Tracker(Space.box([0] * 7, [1] * 7), 2, method="valley", seed=seed)
    for best in np.random.default_rng(seed).uniform(0.2, 0.8, (3, 6)):

        def evaluate(X, best=best):
            Z = X[:, 1:] - best
            cost = (3 * Z * Z + np.sin(7 * np.pi * Z) ** 2).sum(axis=1)
            return np.column_stack([X[:, 0] + cost, 1 - X[:, 0] + cost])

        front = spend(tracker, 1500, evaluate)
    assert np.median(np.abs(front.X[:, 1:] - best).max(axis=1)) < 0.02
    assert np.ptp(front.X[:, 0]) > 0.9


def test_a_run_resumes_within_a_scan_and_within_a_round(tmp_path):
    problem = driftopt.problems.get("DF6", n_variables=4)
    unbroken, resumed = (Tracker(problem.space, 2, 0, "valley", 40, seed=2) for _ in range(2))
    for step in range(24):
        fronts = [
            spend(each, 70, lambda X, step=step: problem.evaluate(X, step // 12 / 10))
            for each in (unbroken, resumed)
        ]
        np.testing.assert_array_equal(fronts[0].X, fronts[1].X)
        resumed.save(tmp_path / "run")
        resumed = Tracker.load(tmp_path / "run")


@pytest.mark.parametrize(
    "option", ["model", "learn_walls", "motion", "memory", "adaptive", "scouting", "scanning"]
)
def test_a_documented_option_needs_no_part_named(option):
    default, without = (describe(recipe("auto", **{option: each})) for each in (True, False))
    assert default == describe(recipe("auto")) != without


def test_a_huge_population_does_not_slow_the_descent_to_one_optimum():
    tracker = Tracker(DF1.space, 1, method="valley", population=4000, seed=1)
    spend(tracker, 4100, lambda X: ((X - 0.3) ** 2).sum(axis=1))
    assert len(tracker._state.driver.method.archive.scouts) <= 30  # a round costs their square
