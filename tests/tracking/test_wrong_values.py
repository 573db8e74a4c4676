"""No wrong value lasts: delivered rows are measured again, and those that do not hold leave."""

import numpy as np
import pytest

from driftopt import Space, Tracker

SPACE = Space.box([0] * 4, [1] * 4)
POPULATION, INTERVAL = 25, 500
PENALTIES = [1e6, 1e30, np.finfo(float).max]


def curve(X):
    g = 1 + ((X[:, 1:] - 0.3) ** 2).sum(axis=1)
    return np.column_stack([X[:, 0] * g, (1 - np.sqrt(X[:, 0])) * g])


def make(method, seed=1, constraints=0, population=POPULATION):
    return Tracker(SPACE, 2, constraints, method, population, seed)


def spend(tracker, evaluations, evaluate=curve):
    """`evaluate` gives F and G side by side. Returns the rows asked for."""
    end, asked = tracker.evaluations + evaluations, [np.zeros((0, 4))]
    while tracker.evaluations < end:
        asked.append(X := tracker.ask(end - tracker.evaluations))
        tracker.tell(X, *np.hsplit(evaluate(X), [2]))
    return np.vstack(asked)


def error(tracker, truth=curve):
    front = tracker.front
    return np.abs(np.hstack([front.F, front.G]) - truth(front.X)).max(initial=0)


@pytest.mark.parametrize("seed", range(12))
def test_no_wrong_value_outlasts_the_interval(seed):
    rng = np.random.default_rng(seed)
    noise, column = [0, 0, 0.002][seed % 3], rng.integers(3)
    low, width, step = rng.uniform(0, 0.8), rng.uniform(0.02, 0.2), rng.uniform(0.2, 2)

    def truth(X, changed=True):
        values = np.column_stack([curve(X), np.full(len(X), -0.1)])
        values[(np.abs(X[:, 0] - low - width / 2) < width / 2) & changed, column] += step
        return values

    def glitching(X):
        glitches = (rng.random((len(X), 1)) < 0.01) * rng.uniform(-1, 1, (len(X), 3))
        return rng.normal(truth(X, False), noise) + glitches

    tracker = make("valley" if seed else "auto", seed, constraints=1)
    spend(tracker, rng.integers(300, 900), glitching)
    spend(tracker, INTERVAL, lambda X: rng.normal(truth(X), noise))
    for _ in range(8):
        assert error(tracker, truth) <= 12 * noise + 1e-9
        spend(tracker, 25, lambda X: rng.normal(truth(X), noise))
    assert len(tracker.front) or len(tracker.previous_front)


@pytest.mark.parametrize(("population", "interval"), [(10, INTERVAL), (100, 2000)])
def test_every_delivered_row_was_measured_within_the_interval(population, interval):
    tracker = make("valley", population=population)
    asked = spend(tracker, interval)
    for _ in range(10):
        asked = np.vstack([asked, spend(tracker, interval // 7)])
        assert set(map(bytes, tracker.front.X)) <= set(map(bytes, asked[-interval:]))
    assert tracker.changes == 0


def test_bayes_measures_old_rows_again_too():
    tracker = make("bayes")
    spend(tracker, 20)
    old = tracker.front.X
    tracker._state.record.asked += INTERVAL  # to model so many rows would take long
    while len(tracker.pending) < len(old) + 5:
        tracker.ask()
    assert set(map(bytes, old)) <= set(map(bytes, tracker.pending.X))


def test_a_change_in_a_part_of_the_front_is_counted():
    tracker = make("auto")
    spend(tracker, 800)
    spend(tracker, 800, lambda X: curve(X) + (X[:, [0]] < 0.2) * [0, 0.01])
    assert tracker.changes == 1


@pytest.mark.parametrize(("method", "before"), [("auto", 600), ("valley", 600), ("bayes", 24)])
def test_one_absurd_reading_is_measured_again_at_once_and_leaves_no_trace(method, before, tmp_path):
    tracker = make(method)
    while tracker.evaluations < before:
        tracker.tell(X := tracker.ask(), curve(X))
    X = tracker.ask()
    F, row = curve(X), len(X) // 2
    size, F[row] = len(tracker.front), -0.1
    tracker.tell(X, F)
    for _ in range(3):  # a step that is under way ends first
        tracker.save(tmp_path / "run")
        tracker = Tracker.load(tmp_path / "run")
        tracker.tell(again := tracker.ask(), curve(again))
    assert error(tracker) == 0 and len(tracker.front) >= 0.8 * size
    assert tracker.changes == 0
    assert tracker.measurements[1].min() >= 0
    assert tracker.predicted_front().F.sum(axis=1).min() > 0.5


@pytest.mark.parametrize(
    ("method", "before", "after"),
    [("auto", 0, 20), ("bayes", 24, 20), ("valley", 0, 120), ("valley", 600, 120)],
)
def test_added_rows_that_are_out_of_date_leave(method, before, after):
    tracker = make(method)
    spend(tracker, before)
    X = np.column_stack([np.linspace(0.1, 0.9, 5), np.full((5, 3), 0.3)])
    tracker.add(X, curve(X) - 0.3)
    spend(tracker, after)
    assert error(tracker) == 0 and tracker.changes == 0
    np.testing.assert_array_equal(tracker.measurements[1], curve(tracker.measurements[0]))


def test_a_row_that_now_always_fails_leaves():
    tracker = make("valley")
    spend(tracker, 600)
    gone = tracker.front.X[5:8]
    spend(tracker, 600, lambda X: np.where(np.isin(X[:, [0]], gone[:, 0]), np.nan, curve(X)))
    assert not np.isin(tracker.front.X[:, 0], gone[:, 0]).any()


@pytest.mark.parametrize(("method", "length"), [("valley", 300), ("bayes", 45)])
def test_an_offset_hides_no_change(method, length):
    tracker = make(method)
    for t in range(3):
        spend(tracker, length, lambda X, t=t: curve(X) + 0.1 * t + 1e12)
    assert tracker.changes == 2 and len(tracker.front) > 5


def penalizing(penalty, where):
    return lambda X: np.where(where(X)[:, None] & [False, True], penalty, curve(X))


@pytest.mark.parametrize(
    ("method", "evaluations", "penalty"),
    [*(("valley", 800, each) for each in PENALTIES), ("auto", 300, 1e30), ("bayes", 45, 1.7e308)],
)
def test_the_front_is_as_with_failures_there(method, evaluations, penalty):
    tracker = make(method)
    spend(tracker, evaluations, penalizing(penalty, lambda X: X[:, 0] < 0.2))
    front = tracker.front
    assert len(front) >= (5 if method == "bayes" else 22) and tracker.changes == 0
    assert front.X[:, 0].min() >= 0.2
    assert np.median(np.abs(front.X[:, 1:] - 0.3)) < 0.05


@pytest.mark.parametrize("penalty", PENALTIES)
def test_penalties_at_random_neither_hide_changes_nor_count_as_ones(penalty):
    rng, tracker = np.random.default_rng(0), make("valley")
    evaluate = penalizing(penalty, lambda X: rng.random(len(X)) < 0.05)
    for t in range(4):
        spend(tracker, 400, lambda X, t=t: rng.normal(evaluate(X), 0.001) + 0.1 * t)
        assert tracker.changes == t and tracker.front.F.max() < 10


def test_a_leap_of_all_values_is_a_change():
    tracker = make("valley")
    for offset in (0, 1e9):
        spend(tracker, 400, lambda X, offset=offset: curve(X) + offset)
    assert tracker.changes == 1 and len(tracker.front) > 20


def noisy_limit(limit, deviation, seed=0):
    rng = np.random.default_rng(seed)
    return lambda X: np.column_stack([curve(X), rng.normal(limit - X[:, 1], deviation)])


@pytest.mark.parametrize(
    ("method", "length", "deviation"),
    [("valley", 300, 0.01), ("valley", 300, 0.05), ("bayes", 12, 0.02)],
)
def test_under_noise_feasible_rows_meet_the_constraint_with_confidence(method, length, deviation):
    tracker, evaluate, settings = make(method, constraints=1), noisy_limit(0.5, deviation), []
    spend(tracker, max(length, 45), evaluate)
    for _ in range(4):
        spend(tracker, length, evaluate)
        settings += tracker.front.X[tracker.front.feasible, 1].tolist()
    assert len(settings) > 20 and np.mean(np.less(settings, 0.5)) <= 0.1
    assert np.median(settings) < 0.5 + 5 * deviation


def test_so_they_do_in_environments_too_short_for_a_routine_repeat():
    slack = []
    for seed in range(20):
        rng, tracker = np.random.default_rng(seed), Tracker(SPACE, 1, 1, seed=seed)

        def evaluate(X, rng=rng):
            cost = ((X - [0.3, 0.1, 0.3, 0.3]) ** 2).sum(axis=1)
            return cost, rng.normal(0.5 - X[:, 1], 0.1)

        for end in range(8, 41, 8):
            while tracker.evaluations < end:
                tracker.tell(X := tracker.ask(end - tracker.evaluations), *evaluate(X))
            slack += (tracker.front.X[tracker.front.feasible, 1] - 0.5).tolist()
            tracker.notify_change()
    assert len(slack) >= 50 and np.mean(np.less(slack, 0)) <= 0.1


def test_one_repeat_shows_that_a_constraint_needs_no_margin():
    tracker, evaluate = make("auto", constraints=1), noisy_limit(0.5, 0)
    asked = spend(tracker, 10, evaluate)
    assert len(np.unique(asked, axis=0)) == 9
    tracker.add(edge := np.array([[0.0, 0.5, 0.3, 0.3]]), *np.hsplit(evaluate(edge), [2]))
    assert edge[0].tolist() in tracker.front.X[tracker.front.feasible].tolist()


def test_rows_that_are_feasible_only_by_luck_are_not_called_so(tmp_path):
    # Every row is beyond the limit, the nearest by half a deviation, so many read as within it.
    runs = [make("valley", seed, constraints=1) for seed in range(20)]
    for seed, tracker in enumerate(runs):
        spend(tracker, 800, noisy_limit(1.01, 0.02, seed))
    honest = [tracker for tracker in runs if not tracker.front.feasible.any()]
    assert np.divide(len(honest), len(runs)) >= 0.9  # the default confidence
    tracker = honest[0]
    tracker.ask()
    tracker.save(tmp_path / "run")
    tracker = Tracker.load(tmp_path / "run")
    assert tracker.measurements[2].min() < 0
    assert len(tracker.front) and not tracker.front.feasible.any()
    tracker.notify_change()
    assert not len(tracker.front) and not tracker.previous_front.feasible.any()


@pytest.mark.parametrize(("method", "evaluations"), [("valley", 1500), ("auto", 180)])
def test_under_steady_drift_there_is_a_front_at_any_time(method, evaluations):
    tracker = make(method, population=12)
    while tracker.evaluations < evaluations:
        X = tracker.ask()
        tracker.tell(X, curve(X) + 1e-3 * (tracker.evaluations + np.arange(len(X)))[:, None])
        assert len(tracker.front)
    assert tracker.changes > evaluations / 150
