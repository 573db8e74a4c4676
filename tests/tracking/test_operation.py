"""Steps, rules, pins and safe operation."""

import numpy as np
import pytest

from driftopt import Choice, InputError, Integer, Space, Tracker
from driftopt.tracking.bayes.context_forecast import forecast_context

SPACE = Space({"a": (0, 10), "b": (0, 10)})
START, STEPS = {"a": 2.0, "b": 2.0}, {"a": 1.0, "b": 0.7}
SEED = 1


def make(space=SPACE, objectives=1, **options):
    settings = {"seed": SEED, "start": START, "max_move": STEPS, "safe": True}
    return Tracker(space, objectives, **settings | options)


def bowl(X, centre=(6, 5)):
    return ((X[:, :2] - centre) ** 2).sum(axis=1)


def limited(limit):
    return lambda X: (bowl(X), X.sum(axis=1) - limit)


def spend(tracker, rows, plant=lambda X: (bowl(X),), **stated):
    asked = []
    while len(asked) < rows:
        asked.extend(X := tracker.ask(rows - len(asked), **stated))
        tracker.tell(X, *plant(X))
    return np.array(asked)


def keeps_steps(*rows, steps=(1.0, 0.7)):
    return (np.abs(np.diff(np.vstack(rows), axis=0)) <= steps).all()


def test_it_walks_to_the_limit_and_retreats_when_that_moves():
    tracker = make(constraints=1, budget=30)
    X = spend(tracker, 30, limited(9))
    assert X[0].tolist() == [2, 2] and np.mean(X.sum(axis=1) > 9.01) <= 0.1
    assert bowl(X[-10:]).mean() < 2.3  # the best is 2, and the start has 25
    tracker.notify_change()
    after = spend(tracker, 8, limited(6.5))
    assert "limit on g1" in tracker.retreats[31]
    assert after[2:5].sum(axis=1).min() <= 6.5  # two steps are the least
    assert after[-1].sum() <= 6.55 and keeps_steps(X, after)


def test_it_holds_still_until_the_plant_drifts():
    tracker = make()
    X = spend(tracker, 40)
    assert np.median(bowl(X[-20:])) < 0.1 and (X[-20:] == X[-21:-1]).all(axis=1).sum() >= 10
    after = spend(tracker, 25, lambda X: (bowl(X, (4, 6)),))
    assert np.median(bowl(after[-5:], (4, 6))) < 0.5 and keeps_steps(X, after)


@pytest.mark.parametrize("safe", [True, False])
def test_steps_hold_whichever_rows_are_cancelled_fail_or_come_late(safe):
    tracker, rng, run = make(safe=safe), np.random.default_rng(SEED), [[2, 2]]
    for _ in range(7):
        X = np.vstack([tracker.ask() for _ in range(3)])
        ids, (cancelled, *told) = tracker.pending.ids, rng.permutation(3)
        tracker.prepare()
        tracker.cancel(ids[cancelled])
        for row in told:
            tracker.tell(None, np.nan if ids[row] in (9, 10) else bowl(X[[row]]), ids=[ids[row]])
            tracker.prepare()
        run.extend(X[sorted(told)])
    assert keeps_steps(run) and np.ptp(run, axis=0).max() > 1


def test_the_next_step_is_from_where_the_plant_really_is():
    tracker = make()
    spend(tracker, 5)
    ran = tracker.ask() - 0.4
    tracker.tell(ran, bowl(ran), ids=tracker.pending.ids)
    assert np.array_equal(tracker.measurements[0][-1:], ran)
    assert keeps_steps(ran, spend(tracker, 1))
    tracker.prepare()
    assert keeps_steps([9, 9], tracker.ask(current={"a": 9, "b": 9}))


def test_a_row_that_is_out_of_reach_is_not_repeated_and_leaves_the_front():
    tracker = make(safe=False)
    X = spend(tracker, 6)
    tracker.add([[9.5, 9.5]], [-50.0])
    assert tracker.front.F.min() == -50
    assert keeps_steps(X, spend(tracker, 3)) and tracker.front.F.min() >= 0


@pytest.mark.parametrize("options", [{}, {"safe": False, "max_move": None, "start": None}])
def test_rules_follow_the_context(options):
    tracker = make(context=["demand"], rules=["a + b = demand"], **options)
    for demand in (4.5, 6, 7):
        X = spend(tracker, 6, context={"demand": demand})
        assert X.sum(axis=1) == pytest.approx(demand, abs=1e-8)
    tracker.add([[6, 5]], [0.0])
    assert tracker.front.X.sum() == pytest.approx(7)
    assert tracker.predicted_front({"demand": 8}).X.sum() == pytest.approx(8)
    assert tracker.predicted_front().X[0] == pytest.approx([4, 3], abs=0.4)
    with pytest.raises(InputError, match="no settings that obey the rules.*demand = 25"):
        tracker.ask(context={"demand": 25})
    assert tracker.present_context == {"demand": 7}


def test_a_pin_holds_until_it_is_released_also_after_valley_took_over():
    tracker = Tracker(SPACE, 1, seed=SEED, budget=1000, population=10)
    spend(tracker, 60)
    X = np.vstack([spend(tracker, 2, pinned={"a": 0.3}), spend(tracker, 4)])
    best = np.vstack([X, tracker.front.X, tracker.predicted_front().X])
    assert len(tracker.front) and (best[:, 0] == 0.3).all()
    spend(tracker, 40, pinned={})
    assert tracker.front.X[0] == pytest.approx([6, 5], abs=1)


def test_integers_choices_and_two_objectives_resume_exactly(tmp_path):
    space = Space({"a": (0, 10), "n": Integer(0, 9), "kind": Choice(["x", "y", "z"])})
    start, steps = {"a": 1.0, "n": 1, "kind": "z"}, {"a": 1.0, "n": 1.5}

    def plant(X):
        return (np.column_stack([bowl(X, (5, 5)), bowl(X, (7, 5))]) + 4 * (X[:, [2]] != 0),)

    tracker = make(space, 2, start=start, max_move=steps)
    X = spend(tracker, 7, plant, pinned={"kind": None})
    assert (X[:, 2] == 2).all()
    tracker.prepare()
    tracker.save(tmp_path / "run")
    again = spend(Tracker.load(tmp_path / "run"), 3, plant)
    assert np.array_equal(again, spend(tracker, 3, plant))
    later = spend(tracker, 25, plant, pinned={})
    assert keeps_steps(space.check(X), again, space.check(later), steps=(1, 1, 2))
    assert np.median(later[-7:], axis=0) == pytest.approx([6, 5, 0], abs=0.9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": None}, "safe needs start"),
        ({"safe": "yes"}, "true or false"),
        ({"max_move": 0.5}, "max_move is a dict"),
        ({"max_move": {"c": 1}}, "variable in max_move"),
        ({"max_move": {"a": -1}}, "at least 0"),
        ({"method": "valley"}, "safe needs the method auto or bayes"),
        ({"method": "sgea", "safe": False, "max_move": None, "rules": ["a <= b"]}, "rules needs"),
    ],
)
def test_refused_options(options, message):
    with pytest.raises(InputError, match=message):
        make(**options)


@pytest.mark.parametrize(
    ("pinned", "message"),
    [({"a": 8}, "pinned value 8.0 and the largest move from 2"), ({"a": 11}, "no legal point")],
)
def test_a_refused_pin_changes_nothing(pinned, message):
    tracker = make()
    with pytest.raises(InputError, match=message):
        tracker.ask(pinned=pinned)
    assert not tracker.pinned and tracker.ask().tolist() == [[2, 2]]


def test_the_outlook_knows_when_and_where_a_regular_context_moves():
    tracker, winds = make(context=["wind"]), np.sin(np.arange(14) * 0.7)
    tracker.add([[2, 2]] * 36, [1.0] * 36, context={"wind": winds[:12].repeat(3)})
    spend(tracker, 1, context={"wind": winds[12]})
    assert forecast_context(tracker._state.situation())[0] == 0
    spend(tracker, 1)
    chance, contexts = forecast_context(tracker._state.situation())
    assert chance == 1 and np.abs(contexts - winds[13]).max() < 0.5 * abs(winds[13] - winds[12])
