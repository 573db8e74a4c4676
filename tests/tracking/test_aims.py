"""Values to hit, formulas and variables as objectives."""

import numpy as np
import pytest

from driftopt import InputError, Problem, Space, Tracker

SPACE = Space({"caustic": (0, 8), "gas": (1, 5)})


def run(tracker, rows, acid=2.0):
    """pH is 7 at caustic = 2 + 0.8 acid, and the least waste is at gas = 4."""
    for _ in range(rows):
        X = tracker.ask(1, {"acid": acid})
        tracker.tell(X, {"pH": 6 + 0.5 * X[:, 0] - 0.4 * acid, "% waste": (X[:, 1] - 4) ** 2})


def test_a_value_is_hit_and_reported_as_measured(tmp_path):
    tracker = Tracker(SPACE, {"pH": 7}, context=["acid"], seed=1)
    run(tracker, 2, acid=30)
    assert tracker.front.F[0, 0] == tracker.measurements[1].max() < 0
    tracker = Tracker(SPACE, {"pH": 7}, context=["acid"], seed=1)
    for acid in 1, 3:
        run(tracker, 7, acid)
    tracker.save(tmp_path / "state")
    tracker = Tracker.load(tmp_path / "state")
    assert tracker.front.pick().values["pH"] == pytest.approx(7, abs=0.05)
    best = tracker.predicted_front({"acid": 2})
    assert best.X[0, 0] == pytest.approx(3.6, abs=0.15) and best.low < 7 < best.high


def test_formulas_are_worked_out_from_the_measured_columns(tmp_path):
    formulas = {"cost": "30*gas + 5*acid*caustic + 10*% waste"}  # least at gas = 2.5
    options = {"context": ["acid"], "limits": {"pH": (7, None)}, "seed": 1}
    Tracker(SPACE, {"cost": "min"}, formulas=formulas, **options).save(tmp_path / "state")
    tracker = Tracker.load(tmp_path / "state")
    run(tracker, 20)
    best = tracker.front.pick()
    caustic, gas = best.x
    assert best.x == pytest.approx([3.6, 2.5], abs=0.2)
    assert best.values["cost"] == pytest.approx(30 * gas + 10 * caustic + 10 * (gas - 4) ** 2)
    row, told = {"caustic": 1, "gas": 1, "acid": 3}, {"pH": 5, "% waste": 9}
    tracker.add(row, told)
    assert tracker.retract(X=row, F=told) == 1
    with pytest.raises(InputError, match="one table"):
        tracker.tell(tracker.ask(1), [1.0], [7.0])


def test_an_objective_named_like_a_variable_may_still_be_told():
    tracker = Tracker(SPACE, {"gas": "min"}, limits={"pH": (7, None)})
    tracker.add([[1, 2]], {"gas": 9, "pH": 8})
    tracker.add([[1, 3]], {"pH": 8})
    assert np.ravel(tracker.measurements[1]).tolist() == [9, 3]


def test_what_cannot_be_served_is_refused():
    with pytest.raises(InputError, match="auto or bayes"):
        Tracker(SPACE, {"pH": 7}, method="valley")
    with pytest.raises(InputError, match="no objective, and has no limit"):
        Tracker(SPACE, {"pH": 7}, formulas={"cost": "2*gas"})
    with pytest.raises(InputError, match="no value to hit"):
        Problem(SPACE, {"pH": 7}, lambda X, t: X[:, 0])
