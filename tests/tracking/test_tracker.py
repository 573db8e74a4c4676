"""The books that the tracker keeps, whatever the method."""

import csv
from zipfile import ZipFile

import numpy as np
import pytest

import driftopt
from driftopt import Choice, InputError, Space, Tracker
from driftopt.core.state import read_state, write_state
from driftopt.optimizers import NSGA2
from driftopt.tracking import RTLP, Announced, Recipe, Response, Sentinels, recipe

SPACE = Space.box([0, 0, 0], [1, 1, 1])


def f(X, t=0):
    return np.column_stack([X[:, 0], 1 - X[:, 0] + (X[:, 1:] ** 2).sum(axis=1)]) + t


def make(method="dnsga2-a", **settings):
    return Tracker(SPACE, 2, method=method, population=10, seed=1, **settings)


def spend(tracker, batches, t=0):
    for _ in range(batches):
        X = tracker.ask()
        tracker.tell(X, f(X, t))


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda t, X: t.tell(X, f(X)[:, :1]), r"F has shape \(4, 1\); expected \(4, 2\)"),
        (lambda t, X: t.tell(X[:, :2], f(X)), r"X has shape \(4, 2\); expected \(rows, 3\)"),
        (lambda t, X: t.tell(X, f(X), f(X)), r"G has shape \(4, 2\); expected \(4, 0\)"),
        (lambda t, X: t.tell(X, [["a", "b"]] * 4), "F must be an array of numbers"),
        (lambda t, X: t.tell(X + [0, 0, 1e-9], f(X)), "Row 1 of X is not pending"),
        (lambda t, X: t.tell(X[[0, 1, 1]], f(X)[:3]), "Row 3 of X is not pending"),
        (lambda t, X: t.tell(None, f(X), ids=[0, 1, 2, 9]), "Id 9 is not pending"),
        (lambda t, X: t.tell(None, f(X), ids=[0, 1, 2, 2]), "Id 2 is given more than once"),
        (lambda t, X: t.tell(X, f(X), ids=[3, 2, 1, 0]), "Id 3 was asked for with"),
        (lambda t, X: t.cancel([0, 77]), "Id 77 is not pending"),
        (lambda t, X: t.add(X + 1, f(X)), "expected a number from 0 to 1"),
        (lambda t, X: t.ask(0), "limit must be at least 1"),
        (lambda t, X: t.notify_change(Space.box([0], [1])), "may change only bounds"),
    ],
)
def test_misuse_is_named_and_changes_nothing(misuse, cause, tmp_path):
    tracker = make()
    X = tracker.ask(4)
    tracker.save(tmp_path / "before")
    with pytest.raises(InputError, match=cause):
        misuse(tracker, X)
    tracker.save(tmp_path / "after")
    with ZipFile(tmp_path / "before") as before, ZipFile(tmp_path / "after") as after:
        assert all(before.read(name) == after.read(name) for name in before.namelist())


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: make("rtpl"), "Did you mean 'rtlp'"),
        (lambda: recipe("rtlp", round=3), "Did you mean 'rounds'"),
        (lambda: recipe("rtlp", rounds=0), "rounds must be at least 1"),
        (lambda: recipe("rtlp", optimizer="nsga"), "Did you mean 'nsga2'"),
        (lambda: recipe("rtlp", learner="svr"), "sample_weight"),
        (lambda: Recipe(response=NSGA2()), "instance of Response"),
        (lambda: Tracker(SPACE, {"a": "minimize"}), "Unknown direction"),
        (lambda: Tracker(SPACE, 2, population=10**6), "at most 20,000"),
        (lambda: Tracker(Space({"a": (1, 1)}), 2), "nothing to optimize"),
        (lambda: Tracker({"a": (0, 1)}, 2), "must be a driftopt.Space"),
    ],
)
def test_bad_settings_are_named(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


def test_constraints_must_be_told_unless_the_row_failed():
    tracker = make(constraints=1)
    X = tracker.ask(2)
    with pytest.raises(InputError, match="G is missing"):
        tracker.tell(X, f(X))
    tracker.tell(X, f(X) * np.nan)
    assert (tracker.evaluations, tracker.failures, len(tracker.front)) == (2, 2, 0)


def test_equal_rows_match_the_oldest_pending_one():
    tracker = Tracker(Space({"c": Choice(["a", "b"])}), 1, method="dnsga2-a", population=6, seed=1)
    X = tracker.ask()
    tracker.tell(X[-1:], [1.0])
    oldest = np.flatnonzero(X[:, 0] == X[-1, 0])[0]
    assert oldest < 5
    assert tracker.pending.ids.tolist() == [i for i in range(6) if i != oldest]


def test_the_callers_arrays_are_neither_changed_nor_kept():
    tracker = make()
    X = tracker.ask()
    F = f(X)
    tracker.tell(X, F)
    front = tracker.front
    X[:], F[:], tracker.front.F[:] = 0, 0, 0
    np.testing.assert_array_equal(tracker.front.F, front.F)
    np.testing.assert_array_equal(f(tracker.front.X), front.F)


def test_cancelled_rows_count_as_nothing_and_free_the_method():
    tracker = make()
    X = tracker.ask()
    tracker.tell(X[:6], f(X[:6]))
    assert len(tracker.ask()) == 0
    tracker.cancel(tracker.pending.ids)
    assert len(tracker.ask())
    assert (tracker.evaluations, tracker.failures, tracker.generations) == (6, 0, 1)


@pytest.mark.parametrize(("told", "waits"), [(9, 3), (0, 30)])
def test_rows_that_never_come_do_not_stall_it_and_late_ones_still_count(told, waits):
    tracker = make()
    X = tracker.ask()
    tracker.tell(X[:told], f(X[:told]))
    assert [len(tracker.ask()) > 0 for _ in range(waits + 1)] == [False] * waits + [True]
    tracker.tell(X[9], [-1.0, -1.0])
    np.testing.assert_array_equal(tracker.front.X, X[9:])


def test_without_patience_it_waits_for_ever():
    tracker = make(patience=None)
    tracker.ask()
    assert not any(len(tracker.ask()) for _ in range(100))


def test_a_result_from_before_a_change_is_counted_and_not_used():
    tracker = make()
    X = tracker.ask()
    tracker.tell(X[:9], f(X[:9]))
    tracker.notify_change()
    spend(tracker, 1, t=5)
    tracker.tell(X[9], [-1.0, -1.0])
    assert tracker.evaluations == 20
    assert tracker.front.F.min() >= 5


def test_the_log_holds_every_row_and_keeps_names_as_text(tmp_path):
    space = Space({"=a": (0, 1), "b": Choice(["+x", "y"])})
    tracker = Tracker(space, 1, method="dnsga2-a", population=4, seed=1, log=tmp_path / "log.csv")
    X = tracker.ask()
    tracker.tell(X[:3], [1, 2, np.nan])
    tracker.notify_change()
    tracker.tell(X[3], 4)
    tracker.add([0.5, 0], 5)
    header, *rows = csv.reader((tmp_path / "log.csv").read_text().splitlines())
    assert header == ["environment", "'=a", "b", "f1"]
    assert [row[0] for row in rows] == ["0", "0", "0", "", "1"]
    assert rows[-1] == ["1", "0.5", "'+x", "5.0"]


@pytest.mark.parametrize("method", ["auto", "rtlp"])
def test_another_release_rebuilds_from_the_record(method, tmp_path):
    tracker = make(method)
    spend(tracker, 8)
    tracker.notify_change()
    spend(tracker, 8, t=1)
    out = tracker.ask(1)
    tracker.save(tmp_path / "run")
    tree = read_state(tmp_path / "run", "tracker")
    tree["working"] = {"release": "0.0.0", "method": "of another shape"}
    write_state(tmp_path / "run", "tracker", tree)
    loaded = Tracker.load(tmp_path / "run")
    assert (loaded.evaluations, loaded.changes) == (tracker.evaluations, 1)
    np.testing.assert_array_equal(loaded.front.X, tracker.front.X)
    np.testing.assert_equal(loaded.measurements, tracker.measurements)
    np.testing.assert_array_equal(loaded.measurements[1], f(loaded.measurements[0], 1))
    loaded.tell(out, f(out, 1))
    spend(loaded, 5, t=1)
    assert loaded.changes == 1
    np.testing.assert_allclose(loaded.front.F, f(loaded.front.X, 1))


def test_the_saved_state_stays_bounded(tmp_path):
    tracker, sizes = make("valley"), []
    for _ in range(2):
        for _ in range(70):
            tracker.notify_change()
            spend(tracker, 6, t=tracker.changes)
        tracker.save(tmp_path / "run")
        sizes.append((tmp_path / "run").stat().st_size)
    assert sizes[1] < 1.2 * sizes[0]


def test_mixed_parts_are_saved_with_their_options(tmp_path):
    tracker = make(Recipe(optimizer=NSGA2(), detector=Announced(), response=RTLP(samples=7)))
    spend(tracker, 3)
    tracker.save(tmp_path / "run")
    loaded = Tracker.load(tmp_path / "run")
    loaded.notify_change()
    assert (loaded.evaluations, len(loaded.ask())) == (30, 7)


def test_any_weighted_regressor_can_be_rtlps_learner(tmp_path):
    from sklearn.kernel_ridge import KernelRidge

    learner = KernelRidge(kernel="poly", degree=2, alpha=1e-6)  # it can fit these objectives
    method = recipe("rtlp", learner=learner, rounds=3, samples=200)
    tracker = make(method)
    spend(tracker, 3)
    tracker.notify_change()
    spend(tracker, 1, t=1)
    tracker.save(tmp_path / "run")
    with pytest.raises(InputError, match="your own KernelRidge"):
        Tracker.load(tmp_path / "run")
    X = tracker.ask()
    np.testing.assert_array_equal(Tracker.load(tmp_path / "run", method=method).ask(), X)
    assert (X[:, 1:] ** 2).sum(axis=1).mean() < 0.45  # uniform points have 2/3


def test_a_part_that_leaves_the_cube_is_named():
    class Wild(Response):
        def propose(self, change):
            return change.population.X + 2

    tracker = make(Recipe(response=Wild()))
    spend(tracker, 1)
    tracker.notify_change()
    with pytest.raises(InputError, match="from 0 to 1"):
        tracker.ask()


def test_rtlp_clearly_beats_a_restart_on_fda1():
    def errors(method):
        clock = {"clock": "generations", "first": 20, "length": 5, "changes": 12}
        return [driftopt.track("FDA1", method, seed, **clock).migd for seed in range(3)]

    assert max(errors("rtlp")) < 0.8 * min(errors("restart"))


def test_a_replay_that_goes_another_way_loses_no_measurement(tmp_path):
    tracker = make()
    spend(tracker, 2)
    X = tracker.ask()
    tracker.save(tmp_path / "run")
    tree = read_state(tmp_path / "run", "tracker")
    tree["working"]["driver"]["sent"] = []  # so the method asks for probes, not for offspring
    write_state(tmp_path / "run", "tracker", tree)
    loaded = Tracker.load(tmp_path / "run")
    loaded.tell(X, f(X) - 5)
    assert loaded.front.F.max() < 0
    assert len(loaded.ask())


def test_sentinels_in_a_recipe_do_not_find_an_announced_change_again():
    tracker = make(Recipe(optimizer=NSGA2(), detector=Sentinels()))
    spend(tracker, 12)
    tracker.notify_change()
    spend(tracker, 12, t=1)
    assert tracker.changes == 1
    spend(tracker, 12, t=2)
    assert tracker.changes == 2
