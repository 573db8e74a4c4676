"""Finding and following several optima, by `peaks` and by `auto`."""

import numpy as np
import pytest

import driftopt
from driftopt import Choice, InputError, Integer, Space, Tracker
from driftopt.tracking.peaks import effort, table

BOTH = pytest.mark.parametrize("method", ["peaks", "auto"])
BOX = Space.box([0] * 3, [1] * 3)
CENTRES = np.array([[0.2, 0.2, 0.3], [0.8, 0.3, 0.7], [0.4, 0.8, 0.6]])


def make(method, space=BOX, constraints=0):
    return Tracker(space, 1, constraints, method, seed=1, budget=1000)


def depths(X, k):
    """Three cones that drift, and take turns to be the deepest."""
    distances = np.linalg.norm(X[:, None, :3] - (CENTRES + 0.005 * k), axis=2)
    return (distances + 0.04 * ((np.arange(3) + k) % 3)).min(axis=1, keepdims=True)


def spend(tracker, rows, evaluate):
    asked = []
    while rows:
        asked.append(X := tracker.ask(rows))
        values = evaluate(X)
        tracker.tell(X, *values) if isinstance(values, tuple) else tracker.tell(X, values)
        rows -= len(X)
    return np.vstack(asked)


def follow(tracker, evaluate, first=4000, length=600, changes=6, announce=True):
    """The best point at the end of each environment after the first."""
    spend(tracker, first, lambda X: evaluate(X, 0))
    for k in range(1, changes + 1):
        if announce:
            tracker.notify_change()
        spend(tracker, length, lambda X, k=k: evaluate(X, k))
        yield k, tracker.front.X


@BOTH
@pytest.mark.parametrize("announce", [True, False])
def test_it_is_on_the_best_peak_whichever_that_is(method, announce):
    tracker = make(method)
    errors = [depths(x, k).item() for k, x in follow(tracker, depths, announce=announce)]
    assert max(errors) < 0.02  # on another peak it would be 0.04 at least
    assert tracker.changes == 6


@BOTH
def test_the_best_feasible_peak_is_followed(method):
    def evaluate(X, k):  # the limit cuts off the first peak, and the top of the second
        return depths(X, k), np.column_stack([0.35 - X[:, 0], X[:, 0] - 0.79 - 0.005 * k])

    for k, x in follow(make(method, constraints=2), evaluate):
        best = min(0.01 + 0.04 * ((1 + k) % 3), 0.04 * ((2 + k) % 3))
        assert evaluate(x, k)[1].max() <= 0
        assert depths(x, k).item() < best + 0.02


@BOTH
def test_under_noise_it_delivers_a_good_point_not_a_lucky_one(method):
    rng, tracker = np.random.default_rng(0), make(method)

    def noisy(X, k):
        return depths(X, k) + rng.normal(0, 0.01, (len(X), 1))

    assert np.mean([depths(x, k) for k, x in follow(tracker, noisy)]) < 0.03
    assert tracker.changes == 6


@BOTH
def test_integers_and_choices_are_followed_too(method):
    space = Space(
        {"a": (0, 1), "b": (0, 1), "c": (0, 1), "n": Integer(0, 9), "k": Choice([*"xyz"])}
    )

    def evaluate(X, k):
        cost = 0.05 * np.abs(X[:, 3] - 3 - k // 2) + 0.05 * (X[:, 4] != k // 3)
        return depths(X, k) + cost[:, None]

    ends = follow(make(method, space), evaluate, first=6000, length=1500)
    assert np.median([evaluate(x, k) for k, x in ends]) < 0.02


def test_auto_still_solves_a_narrow_smooth_valley():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]

    def bowl(X, k):
        return ((X - 0.4 - 0.02 * k) @ turn) ** 2 @ np.geomspace(1, 1000, 6)[:, None]

    ends = follow(make("auto", Space.box([0] * 6, [1] * 6)), bowl, 2000, 800, changes=10)
    assert np.median([bowl(x, k) for k, x in ends][5:]) < 1e-5  # peaks alone stops near 1e-2


def test_auto_beats_the_published_swarm_on_rough_peaks():
    auto, swarm = (
        np.mean([driftopt.track("GMPB7", each, seed, changes=59).offline_error for seed in (1, 2)])
        for each in ("auto", "spso-ap-ad")
    )
    assert auto < 0.9 * swarm


def test_auto_resumes_exactly_with_one_objective(tmp_path):
    def bowls(X, k):  # smooth, so that valley takes its turns
        return depths(X, k) ** 2

    unbroken, resumed = make("auto"), make("auto")
    for turn in range(120):
        X = unbroken.ask(17)
        np.testing.assert_array_equal(resumed.ask(17), X)
        for tracker in (unbroken, resumed):
            tracker.tell(X, bowls(X, turn // 40))
        if turn % 7 == 0:
            resumed.save(tmp_path / "run")
            resumed = Tracker.load(tmp_path / "run")
    assert resumed.changes == 2


@BOTH
def test_a_glitch_does_not_stay_the_best_point(method):
    tracker = make(method)
    spend(tracker, 1000, lambda X: depths(X, 0))
    X = tracker.ask()
    tracker.tell(X, depths(X, 0) - 5.0 * (np.arange(len(X)) == len(X) // 2)[:, None])
    spend(tracker, 1000, lambda X: depths(X, 0))
    assert tracker.front.F == depths(tracker.front.X, 0) < 0.05


@BOTH
@pytest.mark.parametrize("value", [0.0, np.nan])
def test_it_finds_a_small_basin_in_a_flat_or_failing_space(method, value):
    def evaluate(X):
        distances = np.linalg.norm(X - 0.6, axis=1, keepdims=True)
        return np.where(distances < 0.15, distances - 1, value)

    spend(tracker := make(method), 2000, evaluate)
    assert tracker.front.F.item() < -0.99


def test_a_peak_that_a_given_row_stands_on_is_still_climbed_after_a_change():
    spend(tracker := make("peaks"), 3000, lambda X: depths(X, 0))
    for k in (3, 6, 9):  # the same peak stays the best
        old = tracker.front.X
        tracker.notify_change()
        tracker.add(old, depths(old, k))
        spend(tracker, 200, lambda X, k=k: depths(X, k))
        assert tracker.front.F.item() < 0.6 * depths(old, k).item()


def test_a_lagging_search_promises_its_expected_gain():
    s = table.records(np.tile(table.BLANK, (2, 1)))
    s["is_peak"], s["violation"], s["value"], s["headroom"] = 1, 0, [5.0, 8.0], [0.1, 2.0]
    gains = np.random.default_rng(0).exponential(2.0, 200_000)
    promised = effort.priorities(s, effort.find_leader(s), 1.0, 0.3, 1)
    assert promised == pytest.approx([0.1, np.maximum(gains - 3, 0).mean(), 0.3], rel=0.03)


def test_several_objectives_are_refused():
    with pytest.raises(InputError, match="needs one objective"):
        Tracker(BOX, 2, method="peaks")


@pytest.mark.parametrize("method", ["peaks", "mqso", "dnsga2-a"])
def test_a_problem_with_the_same_seed_does_not_give_its_optimum_away(method):
    rows = Tracker(BOX, 1, method=method, seed=5).ask()
    assert not np.isin(np.random.default_rng(5).random(30), rows).any()


def test_a_withdrawn_reading_leaves_its_search_also_on_a_logarithmic_grid():
    space = Space({"dose": driftopt.Real(1, 100, step=1, log=True), "feed": (0, 1)})
    tracker = make("peaks", space)
    spend(tracker, 200, lambda X: np.abs(np.log(X[:, :1] / 7)) + np.abs(X[:, 1:] - 0.4))
    niches = tracker._state.driver.method.niches
    best = niches.front
    niches.withdraw(best.X)
    assert best.F.item() not in niches.searches["value"]
