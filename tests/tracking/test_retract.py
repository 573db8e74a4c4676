"""Wrong results can be withdrawn and corrected."""

import csv

import numpy as np
import polars as pl
import pytest

from driftopt import InputError, Problem, Space, Tracker, track

SPACE = Space.box([0, 10, 0], [1, 13, 1])


def f(X):
    return np.column_stack([X[:, 0], 1 - X[:, 0]]) + 1 + X[:, [2]] ** 2


def with_a_typo(method, **settings):
    """A tracker, and the id and the row of a result that it was told ten times too low."""
    tracker = Tracker(SPACE, 2, method=method, population=12, seed=1, **settings)
    X = tracker.ask()
    F, row = f(X), len(X) // 2
    F[row] /= 10
    wrong = int(tracker.pending.ids[row])
    tracker.tell(X, F)
    assert tracker.front.F.min() < 1
    return tracker, wrong, X[[row]]


@pytest.mark.parametrize("method", ["auto", "valley", "rtlp", "sgea", "dcoea"])
def test_a_retracted_result_leaves_the_front_the_method_and_a_rebuild(method, tmp_path):
    tracker, wrong, _ = with_a_typo(method)
    out, evaluations = tracker.ask(1), tracker.evaluations
    tracker.retract([wrong])
    assert tracker.evaluations == evaluations and tracker.retracted.ids.tolist() == [wrong]
    tracker.save(tmp_path / "run")
    resumed, rebuilt = Tracker.load(tmp_path / "run"), Tracker.load(tmp_path / "run", "dnsga2-a")
    for each in (tracker, resumed, rebuilt):
        assert len(each.front) and each.front.F.min() >= 1 and each.measurements[1].min() >= 1
        each.tell(out, f(out))
        for _ in range(3):
            each.tell(X := each.ask(), f(X))
        assert each.front.F.min() >= 1 and each.changes == 0
    np.testing.assert_array_equal(resumed.front.X, tracker.front.X)


@pytest.mark.parametrize("by_id", [True, False])
def test_a_corrected_result_takes_the_place_of_the_wrong_one(by_id, tmp_path):
    tracker, wrong, x = with_a_typo("valley", log=tmp_path / "log.csv")
    X, evaluations = tracker.measurements[0], tracker.evaluations
    tracker.retract(wrong)
    tracker.save(tmp_path / "run")
    tracker = Tracker.load(tmp_path / "run")
    both = np.vstack([tracker.ask(1), x])
    tracker.tell(both, f(both), ids=[*tracker.pending.ids, wrong] if by_id else None)
    assert tracker.evaluations == evaluations + 1 and not len(tracker.retracted)
    np.testing.assert_array_equal(tracker.measurements[0][:-1], X)
    np.testing.assert_array_equal(tracker.measurements[1], f(tracker.measurements[0]))

    logged = []
    for environment, *row in [*csv.reader((tmp_path / "log.csv").read_text().splitlines())][1:]:
        (logged.remove if environment == "retracted" else logged.append)([*map(float, row)])
    assert sorted(logged) == sorted(np.hstack(tracker.measurements).tolist())


def test_a_result_of_an_earlier_environment_is_corrected_there():
    tracker, wrong, x = with_a_typo("bayes")
    tracker.notify_change()
    tracker.retract([wrong])
    assert not len(tracker.previous_front) or tracker.previous_front.F.min() >= 1
    tracker.tell(x, f(x))
    assert not len(tracker.front) and tracker.predicted_front().F.min() > 0.7


def test_rows_added_for_a_failed_one_go_with_it():
    tracker = Tracker(SPACE, 2, seed=1)
    tracker.tell(x := tracker.ask(1), [np.nan, np.nan])
    tracker.add(x, f(x))
    tracker.retract([0])
    assert not len(tracker.front) and not len(tracker.measurements[0])


@pytest.mark.parametrize("ids", [[0, 999], [0, 0.5], "all", [-1]])
def test_unknown_ids_retract_nothing(ids):
    tracker = with_a_typo("valley")[0]
    with pytest.raises(InputError, match=r"no result in the record|must be a list"):
        tracker.retract(ids)
    assert len(tracker.measurements[0]) == tracker.evaluations


@pytest.mark.parametrize("method", ["auto", "valley", "rtlp"])
def test_added_rows_are_retracted_by_their_settings_or_also_their_results(method):
    tracker = Tracker(SPACE, 2, method=method, population=12, seed=1)
    tracker.tell(asked := tracker.ask(), f(asked))
    X = np.array([[0.2, 11.1, 0.0], [0.7, 12.3, 0.0]])
    tracker.add(X, f(X))
    tracker.add(X, f(X) / 10)
    assert tracker.retract(X=X, F=f(X) / 10) == 2
    assert tracker.front.F.min() >= 1 and X[0].tolist() in tracker.front.X.tolist()
    assert tracker.retract(X=X) == 2
    np.testing.assert_array_equal(tracker.measurements[0], asked)
    for rows in (X, asked):
        with pytest.raises(InputError, match="None of these rows"):
            tracker.retract(X=rows)


def test_track_leaves_out_the_retracted_rows_of_a_log(tmp_path):
    tracker, wrong, _ = with_a_typo("valley", log=tmp_path / "log.csv")
    tracker.retract([wrong])
    problem, log = Problem(SPACE, 2, lambda X, t: f(X)), pl.read_csv(tmp_path / "log.csv")
    run = track(problem, "valley", 1, 12, measurements=log, callback=lambda _: True)
    assert run.tracker.evaluations - run.evaluations == tracker.evaluations - 1
    assert run.tracker.measurements[1].min() >= 1
