"""Context, named limits, the start and the predicted front, as `Tracker` offers them."""

import numpy as np
import pandas as pd
import pytest

from driftopt import InputError, Space, Tracker

SPACE = Space({"x": (0, 10), "y": (0, 10)})


def cost(X, wind):
    return (X[:, 0] - 5 - wind) ** 2 + 2 * (X[:, 1] - 4) ** 2 + 10


def make(method="auto", **settings):
    settings = {"seed": 1, "context": ["wind"], "budget": 6} | settings
    return Tracker(SPACE, {"cost": "min"}, method=method, **settings)


def spend(tracker, evaluations, wind):
    end = tracker.evaluations + evaluations
    while tracker.evaluations < end:
        X = tracker.ask(end - tracker.evaluations, context={"wind": wind})
        tracker.tell(X, cost(X, wind))


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    tracker, path = make(), tmp_path_factory.mktemp("context") / "run"
    for wind in (0, -3, 3, 1, -2):
        spend(tracker, 6, wind)
    tracker.save(path)
    return path


@pytest.mark.parametrize("method", ["auto", "bayes", "valley", "dnsga2-a"])
def test_the_front_holds_only_rows_of_the_present_context(method):
    tracker = make(method, population=6)
    for wind in (0, 2, 0):
        tracker.ask(1, context={"wind": wind})
        assert bool(len(tracker.front)) == (tracker.evaluations == 24)  # the first one returns
        tracker.cancel(tracker.pending.ids)
        spend(tracker, 12, wind)
        np.testing.assert_array_equal(tracker.front.F[:, 0], cost(tracker.front.X, wind))
        X, F, _ = tracker.measurements
        np.testing.assert_array_equal(F[:, 0], cost(X, wind))
    assert tracker.changes == 0 and tracker.present_context == {"wind": 0}


def test_it_predicts_for_a_context_that_it_has_not_met(taught):
    front = Tracker.load(taught).predicted_front({"wind": 2})
    assert front.pick().settings == pytest.approx({"x": 7, "y": 4}, abs=0.25)
    assert front.low[0, 0] < front.F[0, 0] < front.high[0, 0]
    assert front.F[0, 0] == pytest.approx(10, abs=1)
    assert list(front.columns()) == ["x", "y", "cost", "cost_low", "cost_high"]


def test_it_predicts_just_after_a_change(taught):
    tracker = Tracker.load(taught)
    tracker.notify_change()
    assert not len(tracker.front)
    assert tracker.predicted_front().X[0] == pytest.approx([3, 4], abs=0.25)


def test_predicting_changes_nothing(taught):
    curious, plain = Tracker.load(taught), Tracker.load(taught)
    first = curious.predicted_front()
    curious.predicted_front({"wind": 9})
    np.testing.assert_array_equal(curious.predicted_front().X, first.X)
    np.testing.assert_array_equal(curious.ask(), plain.ask())


def test_another_method_or_release_learns_from_the_record(taught):
    for method in ("bayes", "dnsga2-a"):
        front = Tracker.load(taught, method).predicted_front({"wind": 2})
        assert front.X[0] == pytest.approx([7, 4], abs=0.3)


def test_rows_count_for_the_context_in_which_they_were_measured():
    tracker = make()
    early = tracker.ask(2, context={"wind": 0})
    late = tracker.ask(2, context={"wind": 1})
    tracker.tell(early, cost(early, 0))
    tracker.tell(late, cost(late, np.array([1, 3])), context={"wind": [1, 3]})
    np.testing.assert_array_equal(tracker.measurements[0], late[:1])
    tracker.ask(1, context={"wind": 3})
    np.testing.assert_array_equal(tracker.front.X, late[1:])


def test_a_history_is_added_as_a_table_in_any_order_of_columns():
    rng = np.random.default_rng(0)
    X, wind = rng.uniform(0, 10, (400, 2)), rng.uniform(-3, 3, 400)
    table = pd.DataFrame({"cost": cost(X, wind), "y": X[:, 1], "wind": wind, "x": X[:, 0]})
    tracker = make()
    tracker.add(table, table)
    assert tracker.predicted_front({"wind": -1}).X[0] == pytest.approx([4, 4], abs=0.1)
    assert len(tracker.ask()) <= 6  # added rows say nothing of how many can be afforded


@pytest.mark.parametrize(
    ("context", "message"),
    [
        (None, "'wind' is missing"),
        ({}, "'wind' is missing"),
        ({"wnd": 1}, "'wnd'. Did you mean 'wind'"),
        ({"wind": "calm"}, "'wind' must be a finite number, not 'calm'"),
        ({"wind": np.nan}, "'wind' must be a finite number"),
        ({"wind": None}, "'wind' must be a finite number"),
        ({"wind": [1, 2]}, "'wind' has 2 values"),
        (3.0, "a dict like {'wind'"),
    ],
)
def test_a_bad_context_is_named_and_changes_nothing(context, message):
    tracker = make()
    for call in (tracker.ask, tracker.predicted_front):
        with pytest.raises(InputError, match=message):
            call(context=context)
    assert not len(tracker.pending) and tracker.present_context is None


def test_limits_are_told_and_shown_in_their_own_units(tmp_path):
    limits = {"pressure": (7, 8), "cost": (None, 50)}
    tracker = make(context=None, limits=limits, constraints=1, log=tmp_path / "log.csv")
    while tracker.evaluations < 24:
        X = tracker.ask()
        if tracker.evaluations % 2:
            tracker.tell(X, cost(X, 0), np.column_stack([1 - X[:, 1], X.sum(axis=1)]))
        else:
            tracker.tell(X, {"pressure": X.sum(axis=1), "cost": cost(X, 0), "g1": 1 - X[:, 1]})
    for front in (tracker.front, tracker.predicted_front()):
        assert front.feasible.all()
        assert front.columns()["pressure"] == pytest.approx(front.X.sum(axis=1), abs=0.02)
    assert front.X[0] == pytest.approx([5 - 2 / 3, 4 - 1 / 3], abs=0.1)
    assert (tmp_path / "log.csv").read_text().startswith("environment,x,y,cost,g1,pressure\n")


@pytest.mark.parametrize("method", ["auto", "dnsga2-a"])
def test_the_start_is_asked_for_first(method):
    tracker = make(method, start={"y": 0.1, "x": 1.7})
    X = tracker.ask(context={"wind": 0})
    assert X.tolist() == [[1.7, 0.1]]
    tracker.tell(X, cost(X, 0))
    assert tracker.front.X.tolist() == [[1.7, 0.1]] and len(tracker.ask()) > 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": {"x": 1}}, "no value for 'y'"),
        ({"start": {"x": 1, "y": 11}}, "y = 11"),
        ({"start": {"x": 1, "y": 1, "z": 1}}, "'z'"),
        ({"context": ["x"]}, "'x' has two roles"),
        ({"limits": {"wind": (0, 1)}}, "'wind' has two roles"),
        ({"limits": {"p": (2, 1)}}, "swapped"),
        ({"limits": {"p": (None, None)}}, "needs a low or a high end"),
        ({"budget": 0}, "budget must be at least 1"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        make(**settings)


def test_a_run_with_context_resumes_exactly(tmp_path):
    unbroken, resumed = make(), make()
    for turn in range(12):
        wind = turn // 3 % 3
        X = unbroken.ask(3, context={"wind": wind})
        np.testing.assert_array_equal(resumed.ask(3, context={"wind": wind}), X)
        resumed.save(tmp_path / "run")
        resumed = Tracker.load(tmp_path / "run")
        for tracker in (unbroken, resumed):
            tracker.tell(X[:2], cost(X[:2], wind))  # a third row never comes back
    np.testing.assert_array_equal(resumed.predicted_front().F, unbroken.predicted_front().F)
