import json

import numpy as np
import pytest

from driftopt import problems
from driftopt.problems.benchmark import Chain
from driftopt.problems.gdbg import CHANGES, PeakSet


def history(change, count=25):
    problem = problems.get("F1", change=change, seed=4)
    return [problem.peaks(k / 10) for k in range(count)]


@pytest.mark.parametrize("name", ["F1", "F2", "F3", "F4", "F5", "F6"])
def test_landscapes_match_the_competitions_program(shared, name):
    for case in json.loads((shared / "reference" / "landscape-values.json").read_text())["gdbg"]:
        problem = problems.get(name, n_variables=case["n_var"])
        state = [np.array(case[key]) for key in ("centres", "heights", "widths")]
        problem._states = Chain(PeakSet(*state, np.zeros(1)), None)
        problem.matrices = np.array(case["matrices"])
        np.testing.assert_allclose(problem.evaluate(case["x"], 0)[:, 0], case["f"][name], rtol=1e-9)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", ["F1", "F6"])
def test_the_optimum_moves_and_can_be_reached(name, change):
    problem = problems.get(name, change=change, n_t=5)
    best = np.vstack([problem.space.check(problem.pareto_set(k / 5)) for k in range(8)])
    # T5's and T6's angle can be clipped to 0, and then the centres rest. T4 has no angle.
    due = [change == "T4" or abs(problem.peaks(k / 5).angle[0]) > 1e-9 for k in range(1, 8)]
    assert any(due) and np.diff(best, axis=0).any(axis=1)[due].all()
    for k, x in enumerate(best):
        assert problem.evaluate([x], k / 5)[0, 0] == pytest.approx(problem.optimum(k / 5))


def test_step_sizes():
    def first_steps(change):
        return problems.get("F1", change=change, n_peaks=1000).peaks(0.1).heights - 50

    assert 17.5 < abs(first_steps("T1")).max() <= 0.04 * 90 * 5
    assert 18 <= abs(first_steps("T2")).min() < 18.5 and first_steps("T2").max() <= 45
    assert first_steps("T3").std() == pytest.approx(5, rel=0.1)


def test_chaos_follows_the_logistic_map():
    before, after = history("T4", 2)
    y = (before.centres + 5) / 10
    np.testing.assert_allclose(after.centres, -5 + 10 * 3.67 * y * (1 - y))


def test_heights_recur_every_twelve_changes():
    exact, noisy = history("T5"), history("T6")
    np.testing.assert_allclose(exact[1].heights, exact[13].heights)
    assert not np.allclose(exact[1].centres, exact[13].centres)
    assert 0.2 < np.std(noisy[1].heights - noisy[13].heights) < 2.5


def test_mean_values_at_the_box_centre_are_the_known_ones():
    runs = [problems.get("F2", seed=seed) for seed in range(10)]
    values = [run.evaluate(np.zeros((1, 10)), k / 10) for run in runs for k in range(50)]
    assert np.mean(values) == pytest.approx(610, rel=0.08)
