"""What every tracking method owes its users."""

import hashlib
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from driftopt import Choice, InputError, Integer, Space, Tracker
from driftopt.tracking import METHODS

SPACE = Space({"a": (100, 200), "b": (-1, 1), "pinned": (3, 3), "c": (0.001, 0.002)})
PERIOD = 230  # no multiple of a batch, so changes fall inside batches
# A model's rows cost a hundred times as much, so where size is not the point its environments are
# shorter. The first of auto's still outlasts its opening, so that it hands over and back.
SHORTER = {"bayes": (53, 37), "auto": (PERIOD, 37)}  # the first, and each later one

pytestmark = pytest.mark.parametrize("method", METHODS)


def bowls(space, X, t, objectives):
    U = space.to_unit(X)
    centres = np.linspace(0.2, 0.6, objectives) + 0.05 * t
    return np.column_stack([((U - centre) ** 2).sum(axis=1) + t for centre in centres])


def usual(method):
    """The number of objectives that the method is tested with."""
    return 1 if METHODS[method]().one_objective else 2


def make(method, space=SPACE, objectives=None, population=12, **settings):
    objectives = objectives or usual(method)
    return Tracker(space, objectives, method=method, population=population, seed=3, **settings)


def lengths_for(method):
    return SHORTER.get(method, (PERIOD, PERIOD))


def run(tracker, until, lengths=(PERIOD, PERIOD), evaluate=None):
    """Tell rows up to a count of evaluations. Returns all rows asked for."""
    asked, (first, later) = [], lengths
    while tracker.evaluations < until:
        t = max((tracker.evaluations - first) // later + 1, 0)
        X = tracker.ask(min(first + t * later, until) - tracker.evaluations)
        assert len(X)
        values = (
            evaluate(X, t) if evaluate else [bowls(tracker.space, X, t, len(tracker.objectives))]
        )
        tracker.tell(X, *values)
        asked.append(X)
    return np.vstack(asked)


@cache
def first_run(method):
    """Two tests share it, as the methods with a model take seconds for it."""
    return (tracker := make(method)), run(tracker, PERIOD + 40 if method in SHORTER else 600)


def digest(method):
    return hashlib.sha256(first_run(method)[1].tobytes()).hexdigest()


def test_bounds_are_kept_and_every_evaluation_is_counted(method):
    tracker, first = first_run(method)
    total = 2 * PERIOD + 60 if method in SHORTER else 900
    X = np.vstack([first, run(tracker, total)])
    assert len(X) == tracker.evaluations == total
    assert ((SPACE.lower <= X) & (SPACE.upper >= X)).all()
    assert 1 <= tracker.changes <= 4
    assert tracker.generations > 1


def test_the_front_is_measured_and_non_dominated_at_any_moment(method):
    tracker, told = make(method), set()
    for _ in range(40):
        X = tracker.ask(5)
        F = bowls(SPACE, X, 0, usual(method))
        tracker.tell(X, F)
        told |= {(*x, *f) for x, f in zip(X, F, strict=True)}
        front = tracker.front
        assert 1 <= len(front) <= 12
        assert {(*x, *f) for x, f in zip(front.X, front.F, strict=True)} <= told
        assert not (front.F[:, None] < front.F).all(axis=2).any()
    assert tracker.changes == 0


def test_no_stale_value_is_shown_once_a_change_is_known(method):
    for announce in (False, True):
        tracker = make(method)
        run(tracker, 60 if method == "bayes" else 200)
        early = tracker.ask(1)
        if announce:
            tracker.notify_change()
            assert len(tracker.front) == 0
        tracker.tell(early, bowls(SPACE, early, 0, usual(method)))
        for _ in range(24 if method in SHORTER else 60):
            X = tracker.ask(4)
            tracker.tell(X, bowls(SPACE, X, 1, usual(method)))
            front = tracker.front
            if tracker.changes:
                np.testing.assert_allclose(front.F, bowls(SPACE, front.X, 1, usual(method)))
        assert tracker.changes == 1
        assert len(tracker.front)


def test_the_way_of_telling_does_not_matter(method):
    whole, pieces, rng = make(method), make(method), np.random.default_rng(0)
    for _ in range(12):
        X = whole.ask()
        whole.tell(X, bowls(SPACE, X, 0, usual(method)))
        for _ in range(0, len(X), 5):
            pieces.ask(5)
        np.testing.assert_array_equal(pieces.pending.X, X)
        ids = pieces.pending.ids
        for rows in np.array_split(rng.permutation(len(X)), 3):
            pieces.tell(X[rows], bowls(SPACE, X[rows], 0, usual(method)), ids=ids[rows])
    np.testing.assert_array_equal(whole.front.X, pieces.front.X)


def test_a_resumed_run_equals_an_unbroken_one(method, tmp_path):
    unbroken, resumed = make(method), make(method)
    turns = 10 if method == "bayes" else 20  # in an environment
    for turn in range(7 * turns // 2):
        if turn == 5 * turns // 2:
            unbroken.notify_change()
            resumed.notify_change()
        X = unbroken.ask(11)
        np.testing.assert_array_equal(resumed.ask(11), X)
        F = bowls(SPACE, X, turn // turns, usual(method))
        if turn % 3 == 0:  # between ask and tell
            resumed.save(tmp_path / "run")
            resumed = Tracker.load(tmp_path / "run")
        unbroken.tell(X, F)
        resumed.tell(X, F)
        if turn % 5 == 0:
            resumed.save(tmp_path / "run")
            resumed = Tracker.load(tmp_path / "run")
        np.testing.assert_array_equal(resumed.front.F, unbroken.front.F)
    for count in ("evaluations", "generations", "changes"):
        assert getattr(resumed, count) == getattr(unbroken, count)


@pytest.fixture(scope="module")
def digests_from_another_process():
    code = "from test_contract import *; [print(name, digest(name)) for name in METHODS]"
    lines = subprocess.check_output(
        [sys.executable, "-c", code], cwd=Path(__file__).parent, text=True
    )
    return dict(line.split() for line in lines.splitlines())


def test_a_seed_gives_the_same_run_in_another_process(method, digests_from_another_process):
    assert digest(method) == digests_from_another_process[method]


@pytest.mark.parametrize(("variables", "objectives"), [(1, 1), (1, 2), (3, 1), (4, 3), (6, 5)])
def test_small_problems_work_or_are_refused_with_a_reason(method, variables, objectives):
    space = Space.box([100] * variables, [200] * variables)
    try:
        tracker = make(method, space, objectives, population=10)
    except InputError as error:
        assert method != "auto"
        assert "needs" in str(error)
        return
    first, later = lengths = lengths_for(method)
    run(tracker, first + 2 * later - min(later // 7, 30), lengths)
    assert len(tracker.front)


def test_constraints_failures_maximizing_and_discrete_variables(method):
    space = Space({"x": (0, 1), "k": Integer(1, 5), "c": Choice(["p", "q", "r"]), "y": (0, 1)})
    rng, m = np.random.default_rng(1), usual(method)

    def evaluate(X, t):
        F = (bowls(space, X, t, 2) * [1, -1])[:, -m:]
        F[rng.random(len(X)) < 0.15, 0] = np.nan
        return F, 0.3 - X[:, [0]]

    objectives = dict([("cost", "min"), ("gain", "max")][-m:])
    tracker = make(method, space, objectives, constraints=1)
    first, later = lengths = (PERIOD, 95 if method in SHORTER else PERIOD)
    space.check(run(tracker, first + 2 * later - 10, lengths, evaluate))
    front = tracker.front
    assert tracker.failures > 50
    assert len(front) and front.feasible.all() and (front.X[:, 0] >= 0.3).all()
    assert (front.F[:, :-1] > 0).all() and (front.F[:, -1] < 0).all()


def test_it_recovers_from_a_spell_in_which_everything_fails(method):
    tracker = make(method)

    def failing(X, t):
        return [np.full((len(X), usual(method)), np.nan)]

    # The spell stays longer than the window of rows that a model learns from.
    first, later = lengths_for(method)
    run(tracker, min(60, first // 2), evaluate=failing)
    assert len(tracker.front) == 0
    run(tracker, first)
    tracker.notify_change()
    run(tracker, first + PERIOD, evaluate=failing)
    tracker.notify_change()
    run(tracker, first + PERIOD + later, (first, PERIOD))
    assert len(tracker.front)


def test_bounds_can_change(method):
    tracker, lengths = make(method), lengths_for(method)
    run(tracker, lengths[0], lengths)
    narrower = Space({"a": (150, 160), "b": (0.5, 0.5), "pinned": (3, 4), "c": (0.001, 0.003)})
    tracker.notify_change(space=narrower)
    narrower.check(run(tracker, sum(lengths), lengths))
    narrower.check(tracker.front.X)
    assert len(tracker.front)


def test_added_rows_reach_the_front_unaltered(method):
    tracker = make(method)
    X = np.array([[133.3, 0.1, 3.0, 0.00171]])
    tracker.add(X, bowls(SPACE, X, 0, usual(method)))
    np.testing.assert_array_equal(tracker.front.X, X)
    run(tracker, 100)
    best = np.array([[140.1, -0.2, 3.0, 0.0014]])
    tracker.add(best, [[-1.0] * usual(method)])
    np.testing.assert_array_equal(tracker.front.X, best)
