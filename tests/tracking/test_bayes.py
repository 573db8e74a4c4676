"""What the method for few evaluations achieves, and when `auto` uses it."""

import pickle

import numpy as np
import pytest
from driftopt.studies.indicators import igd

import driftopt
from driftopt import Choice, InputError, Integer, Space, Tracker
from driftopt.core.state import read_state


def cube(n):
    return Space.box([0] * n, [1] * n)


def bowl(X, centre=0.3):
    return (np.expm1(X - centre) ** 2).sum(axis=1)


def spend(tracker, evaluations, evaluate, context=None):
    """Returns the sizes of the batches."""
    end, sizes = tracker.evaluations + evaluations, []
    while tracker.evaluations < end:
        X = tracker.space.check(tracker.ask(min(end - tracker.evaluations, 200), context))
        values = evaluate(X)
        tracker.tell(X, *(values if isinstance(values, tuple) else [values]))
        sizes.append(len(X))
    return sizes


@pytest.mark.parametrize("aided", [True, False])
def test_it_follows_the_reactor_with_five_evaluations(aided):
    reactor, regrets = driftopt.problems.get("reactor"), []
    names, budget = reactor.context_names, 5 if aided else None
    tracker = Tracker(reactor.space, 1, 2, seed=1, context=names, budget=budget)
    for k in range(7):
        if k and aided:
            tracker.notify_change()
        spend(tracker, 5 if k else 20, lambda X, k=k: reactor.exact(X, k), reactor.context_of(k, k))
        F, G = reactor.exact(tracker.predicted_front().X, k)
        regrets.append(F[0, 0] - reactor.front(k)[0, 0] + 3000 * G.clip(0).sum())
    assert np.median(regrets[1:]) < 0.3  # a random point has 31


def test_the_predicted_front_is_better_than_the_few_measured_points():
    def evaluate(X):
        return np.column_stack([bowl(X, 0.2), bowl(X, 0.7)])

    tracker = Tracker(cube(3), 2, seed=1, budget=30, population=50)
    spend(tracker, 30, evaluate)
    true = evaluate(np.linspace([0.2] * 3, [0.7] * 3, 300))
    predicted = tracker.predicted_front()
    assert 40 <= len(predicted) <= 50
    assert igd(evaluate(predicted.X), true) < 0.5 * igd(tracker.front.F, true)


def test_under_noise_predictions_keep_their_promises():
    met, covered = [], []
    for seed in range(12):
        rng, tracker = np.random.default_rng(seed), Tracker(cube(2), 1, 1, seed=seed, budget=6)
        X = rng.random((40, 2))
        tracker.add(X, rng.normal(bowl(X), 0.03), rng.normal(0.5 - X[:, 0], 0.03))
        front = tracker.predicted_front()
        readings = rng.normal(bowl(front.X)[0], 0.03, 200)
        met.append(front.X[0, 0] >= 0.5)
        covered.append(np.mean((front.low[0] < readings) & (readings < front.high[0])))
        assert front.feasible.all() and front.X[0, 0] < 0.56
    assert sum(met) >= 8  # at 90 %, fewer happen once in 230 times
    assert 0.78 < np.mean(covered) < 0.98


def test_a_state_that_returns_is_recognized_from_few_rows():
    rng, tracker = np.random.default_rng(0), Tracker(cube(4), 1, seed=1, budget=3)
    centres = [np.array([0.2, 0.7, 0.3, 0.8]), np.array([0.8, 0.3, 0.6, 0.2])]
    for state, rows in [(0, 40), (1, 40), (0, 3)]:
        tracker.notify_change()
        X = rng.random((rows, 4))
        tracker.add(X, bowl(X, centres[state]) + state)
        tracker.prepare()
    # Three rows alone could not place an optimum in four variables.
    assert bowl(tracker.predicted_front().X, centres[0])[0] < 0.1


def test_unannounced_drift_is_followed_and_leaves_no_stale_front():
    tracker, errors = Tracker(cube(2), 1, seed=1), []
    for k in range(12):
        spend(tracker, 12, lambda X, k=k: bowl(X, 0.2 + 0.05 * k) + 0.1 * k)
        errors.append(np.abs(tracker.predicted_front().X - 0.2 - 0.05 * k).max())
    assert np.median(errors[4:]) < 0.03  # less than one step of the drift
    assert 6 <= tracker.changes <= 11
    assert tracker.front.F.min(initial=9) >= 0.9  # from the last three environments


def test_it_spends_nothing_on_detection_when_the_context_explains_all():
    tracker, asked = Tracker(cube(2), 1, seed=1, context=["c"], budget=6), []

    def evaluate(X):
        asked.extend((*row, c) for row in X.tolist())
        return bowl(X, c)

    for c in np.linspace(0.2, 0.8, 8):
        spend(tracker, 6, evaluate, {"c": c})
    assert len(set(asked)) == len(asked) and tracker.changes == 0


def test_noise_alone_raises_no_alarm():
    rng, tracker = np.random.default_rng(0), Tracker(cube(2), 1, method="bayes", seed=1)
    spend(tracker, 250, lambda X: rng.normal(bowl(X), 0.05))
    assert tracker.changes == 0


@pytest.mark.parametrize("failure", [np.nan, 1e6, np.finfo(float).max])
def test_it_learns_where_evaluations_fail(failure):
    tracker, asked = Tracker(cube(2), 1, seed=1, budget=40), []

    def evaluate(X):
        asked.extend(X[:, 0])
        return np.where(X[:, 0] > 0.6, failure, bowl(X, 0.4))

    spend(tracker, 40, evaluate)
    assert tracker.predicted_front().X[0] == pytest.approx([0.4, 0.4], abs=0.03)
    assert np.mean(np.array(asked[10:]) > 0.6) < 0.3  # random rows fail in 0.4


def test_a_wrong_reading_does_not_blur_the_model():
    tracker = Tracker(cube(2), 1, seed=1, budget=10)
    spend(tracker, 20, bowl)
    spend(tracker, 1, lambda X: bowl(X) + 1)
    spend(tracker, 4, bowl)
    front = tracker.predicted_front()
    assert bowl(front.X)[0] < 1e-3 and front.high[0, 0] - front.low[0, 0] < 0.05


def test_a_constraint_may_read_zero_wherever_it_is_met():
    tracker = Tracker(cube(2), 1, 1, seed=1, budget=10)
    spend(tracker, 40, lambda X: (bowl(X), np.maximum(X[:, 0] - 0.7, 0)))
    front = tracker.predicted_front()
    assert front.feasible.all() and front.G[0, 0] == 0
    assert front.X[0] == pytest.approx([0.3, 0.3], abs=0.03)


def test_it_goes_on_after_more_failures_than_its_model_holds():
    tracker = Tracker(cube(2), 1, method="bayes", seed=1)
    spend(tracker, 10, bowl)
    for _ in range(10):
        tracker.notify_change()
        tracker.add(np.full((40, 2), 0.9), np.full(40, np.nan))
    assert len(tracker.ask()) and len(tracker.predicted_front())


def test_integers_and_choices():
    space = Space({"x": (0, 1), "k": Integer(1, 9), "c": Choice(list("abcd"))})
    tracker = Tracker(space, {"gain": "max"}, seed=1, budget=15)
    spend(tracker, 45, lambda X: -bowl(X[:, :1]) - (X[:, 1] - 6) ** 2 / 20 - 0.5 * (X[:, 2] != 2))
    front = tracker.predicted_front()
    assert front.pick().settings == {"x": pytest.approx(0.3, abs=0.05), "k": 6, "c": "c"}
    assert front.low[0, 0] < front.F[0, 0] < front.high[0, 0]


def test_twenty_variables():
    tracker = Tracker(cube(20), 1, seed=1, budget=30)
    spend(tracker, 120, bowl)
    assert bowl(tracker.predicted_front().X)[0] < 0.15  # a random point has 4.7


@pytest.mark.parametrize(("unit", "zero"), [(1e-200, 0), (1e150, 0), (1, 1e10)])
def test_units_do_not_matter(unit, zero):
    tracker = Tracker(cube(2), 1, seed=1, budget=10)
    spend(tracker, 20, lambda X: zero + unit * bowl(X))
    assert tracker.predicted_front().X[0] == pytest.approx([0.3, 0.3], abs=0.03)


def test_workers_get_different_rows_while_others_are_out():
    tracker = Tracker(cube(3), 1, seed=1, budget=10, population=12, patience=None)
    spend(tracker, 6, bowl)
    while len(tracker.ask()):
        pass
    X = tracker.pending.X
    assert 12 <= len(X) == len(np.unique(X, axis=0)) <= 16
    tracker.tell(X[::-1], bowl(X[::-1]))
    assert tracker.evaluations == 6 + len(X) and len(tracker.ask())


def test_with_many_evaluations_and_objectives_auto_is_valley():
    auto, valley = (Tracker(cube(4), 2, method=each, seed=1) for each in ("auto", "valley"))
    for _ in range(5):
        X = auto.ask(1000)
        np.testing.assert_array_equal(valley.ask(1000), X)
        for tracker in (auto, valley):
            tracker.tell(X, np.column_stack([bowl(X), bowl(X, 0.7)]))


def test_auto_hands_over_and_takes_back_by_itself():
    tracker = Tracker(cube(3), 1, seed=1)
    sizes = spend(tracker, 700, bowl)
    assert sizes[1] <= 3 and max(sizes) >= 50
    assert tracker.front.F[0, 0] < 1e-6 and tracker.changes == 0
    for k in range(1, 5):  # from now on only 8 evaluations are allowed
        tracker.notify_change()
        sizes = spend(tracker, 8, lambda X, k=k: bowl(X, 0.3 + 0.05 * k))
    assert max(sizes) <= 3
    assert tracker.predicted_front().X[0] == pytest.approx([0.5] * 3, abs=0.06)


def test_a_change_at_the_handover_is_noticed():
    for last in (90, 100):
        tracker = Tracker(cube(3), 1, seed=1)
        spend(tracker, last, bowl)
        spend(tracker, 200, lambda X: bowl(X) + 1)
        assert tracker.changes == 1 and tracker.front.F[0, 0] >= 1


def test_large_problems_are_left_to_valley():
    with pytest.raises(InputError, match="at most 30 variables"):
        Tracker(cube(31), 1, method="bayes").ask()
    tracker = Tracker(cube(60), 1, seed=1, budget=20)
    spend(tracker, 20, bowl)
    assert len(tracker.predicted_front()) == 1


def test_its_own_state_stops_growing_once_the_record_is_full(monkeypatch, tmp_path):
    monkeypatch.setattr("driftopt.tracking.record.EARLIER_ROWS", 24)  # full after 12 environments
    tracker, sizes = Tracker(Space({"x": (0, 1)}), 1, method="bayes", seed=1, budget=2), []
    for t in range(61):
        for _ in range(2):
            tracker.tell(X := tracker.ask(1), (X[:, 0] - 0.5 - 0.3 * np.sin(t)) ** 2)
        tracker.notify_change()
        if t in (20, 60):
            tracker.save(tmp_path / "run")
            state = read_state(tmp_path / "run", "tracker")["working"]["driver"]["method"]
            sizes.append(len(pickle.dumps(state)))
    assert sizes[1] < sizes[0] + 100 < 5000  # one number for each environment would add 320
