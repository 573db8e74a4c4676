"""Variables in steps and on log scales."""

import numpy as np
import pytest

from driftopt import InputError, Real, Space, Tracker


def run(tracker, results, rows):
    asked = []
    while len(asked) < rows:
        asked += list(X := tracker.ask())
        tracker.tell(X, results(*X.T))
    return np.array(asked)


def test_a_grid_has_clean_values_with_equal_shares():
    space = Space({"dose": Real(0.1, 0.55, step=0.1), "rate": Real(1e-4, 1, log=True)})
    X = space.from_unit(np.linspace([0, 0], [1, 1], 1001))
    values, counts = np.unique(X[:, 0], return_counts=True)
    assert values.tolist() == [0.1, 0.2, 0.3, 0.4, 0.5] and np.ptp(counts) <= 2
    assert X[[0, 250, -1], 1] == pytest.approx([1e-4, 1e-3, 1])
    assert np.allclose(space.from_unit(space.to_unit(X)), X, rtol=1e-12)
    assert space.check([[3 * 0.1, 1]])[0, 0] == 0.3
    assert Space({"dose": Real(3 * 0.1, 1, step=0.1)}).from_unit(np.zeros(1)) == [0.3]
    assert (
        Space.from_json(space.to_json()) == space != Space({"dose": (0.1, 0.5), "rate": (1e-4, 1)})
    )
    with pytest.raises(InputError, match="in steps of 0.1"):
        space.check([[0.25, 1]])


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        (Real(0, 1, log=True), "above 0"),
        (Real(0, 1, step=0), "above 0"),
        (Real(0, 1, step=2), "longer than its range"),
        (Real(0, 1, step="a"), "must be a number"),
        (Real(2, 1, step=0.5), "swapped"),
    ],
)
def test_a_wrong_real_is_refused(variable, cause):
    with pytest.raises(InputError, match=cause):
        Space({"dose": variable})


def test_the_best_of_the_grid_is_not_the_rounded_optimum(tmp_path):
    space = Space({"dose": Real(0.5, 4, step=0.5), "rate": Real(1e-6, 1, log=True)})
    tracker = Tracker(space, {"cost": "min"}, limits={"dust": (None, 2.4)}, budget=30, seed=1)
    X = run(tracker, lambda a, b: {"cost": (np.log10(b) + 4) ** 2 - a, "dust": a}, 30)
    assert not (X[:, 0] % 0.5).any()
    tracker.save(tmp_path / "state")
    best = Tracker.load(tmp_path / "state").predicted_front().pick().settings
    assert best["dose"] == 2 and 0.7e-4 < best["rate"] < 1.4e-4


def test_safe_rows_keep_to_the_grid_the_moves_and_a_rule():
    space = Space({"a": Real(0, 1, step=0.1), "b": Real(0.01, 10, log=True)})
    options = {"start": {"a": 0.7, "b": 0.3}, "max_move": {"a": 0.1}, "rules": ["a + b = 1"]}
    tracker = Tracker(space, {"cost": "min"}, safe=True, seed=1, **options)
    a, b = run(tracker, lambda a, b: {"cost": (a - 0.31) ** 2}, 16).T
    assert (a == a.round(1)).all() and np.abs(np.diff(a)).max() < 0.1001
    assert a + b == pytest.approx(1) and tracker.front.X[0, 0] == 0.3
    with pytest.raises(InputError, match="in steps of 0.1"):
        tracker.ask(pinned={"a": 0.25})


def test_a_rule_binds_a_variable_on_a_log_scale():
    space = Space({"a": Real(0.01, 10, log=True), "b": Real(0.01, 10, log=True)})
    tracker = Tracker(space, {"gain": "max"}, rules=["a + b <= 2"], seed=1)
    run(tracker, lambda a, b: {"gain": 3 * np.log(a) + np.log(b)}, 16)
    assert tracker.predicted_front().X[0] == pytest.approx([1.5, 0.5], abs=0.05)


@pytest.mark.parametrize(("method", "rows"), [("bayes", 16), ("valley", 60)])
def test_steps_on_a_log_scale_are_searched_in_decades(method, rows):
    space = Space({"dose": Real(0.01, 1000, step=0.01, log=True), "other": (0, 1)})
    tracker = Tracker(space, 1, 1, method, population=10, seed=1)
    while tracker.evaluations < rows:
        X = space.check(tracker.ask())
        tracker.tell(X, np.log(X[:, 0] / 0.03) ** 2 + X[:, 1], np.log(0.044 / X[:, 0]))
    assert np.median(tracker.measurements[0][:, 0]) < 20
    assert tracker.predicted_front().X[0, 0] == 0.05
