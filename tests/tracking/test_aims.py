"""Values to hit, formulas and variables as objectives."""

import numpy as np
import pytest

from driftopt import Choice, InputError, Problem, Space, Tracker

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
    with pytest.raises(InputError, match="true front"):
        Problem(SPACE, {"pH": 7}, lambda X, t: X[:, 0], front=lambda t: [[7]])


def test_the_known_part_of_a_formula_is_computed_not_learnt():
    """Eight rows could not teach a valley as curved as this."""
    formulas = {"fuel": "3*(caustic*gas - 3*acid)^2 + 40/gas + 20*gas", "cost": "fuel + NOX/2"}
    tracker = Tracker(SPACE, {"cost": "min"}, context=["acid"], formulas=formulas, seed=1)
    for acid in [2] * 4 + [4] * 4:
        X = tracker.ask(1, {"acid": acid})
        tracker.tell(X, {"NOX": 12 * X[:, 0]})
    caustic, gas = np.meshgrid(np.linspace(0, 8, 401), np.linspace(1, 5, 401))

    def cost(caustic, gas):
        return 3 * (caustic * gas - 9) ** 2 + 40 / gas + 20 * gas + 6 * caustic

    best = tracker.predicted_front({"acid": 3})
    assert cost(*best.X[0]) < cost(caustic, gas).min() + 0.5
    assert best.F[0, 0] == pytest.approx(cost(*best.X[0]), abs=1)


def test_what_is_all_known_has_no_doubt():
    limits, formulas = {"pH": (7, None), "bill": (None, 20)}, {"bill": "caustic*gas + gas^2"}
    options = {"context": ["acid"], "limits": limits, "formulas": formulas, "seed": 1}
    tracker = Tracker(SPACE, {"gas": "max"}, **options)
    run(tracker, 10)
    best = tracker.predicted_front()
    caustic, gas = best.X[0]
    assert [best.low[0, 0], best.high[0, 0]] == pytest.approx([gas, gas], abs=1e-4)
    assert 19.9 < caustic * gas + gas**2 <= 20 and caustic == pytest.approx(3.6, abs=0.2)


def test_limits_alone_are_met_by_the_smallest_move(tmp_path):
    space = Space({**SPACE.variables, "line": Choice(["A", "B"])})
    start = {"caustic": 3, "gas": 2, "line": "B"}
    options = {"context": ["acid"], "limits": {"pH": (7, 8)}, "start": start, "seed": 1}
    Tracker(space, {}, **options).save(tmp_path / "state")
    tracker = Tracker.load(tmp_path / "state")
    run(tracker, 6, acid=1)
    assert tracker.front.pick().settings == start
    run(tracker, 10, acid=3)
    moved = tracker.predicted_front().pick().settings
    assert moved == pytest.approx(start | {"caustic": 4.4}, abs=0.25)
    tracker.tell(tracker.ask(1), None, [7.5])
    with pytest.raises(InputError, match="an objective, or limits"):
        Tracker(space, {})
