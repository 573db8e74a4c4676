"""State files as release 0.1.0 wrote them. Never write them again: every release must open them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import driftopt

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(autouse=True)
def later_release(monkeypatch):
    monkeypatch.setattr("driftopt.tracking.tracker.__version__", "99.0")
    monkeypatch.setattr("driftopt.advising.advisor.__version__", "99.0")


def measure(X):
    return np.column_stack([X[:, 0] + X[:, 1], X[:, 0] ** 0.5 + X[:, 2]]), X[:, :1] - 190


def test_a_tracker_goes_on():
    tracker = driftopt.Tracker.load(FIXTURES / "tracker-0.1.state")
    assert tracker.space.names == ["feed", "stages", "catalyst"]
    assert (tracker.evaluations, tracker.changes, len(tracker.pending)) == (60, 1, 1)
    for front in (tracker.front, tracker.previous_front):
        assert len(front) and np.allclose(front.F, measure(front.X)[0])
    X = tracker.pending.X
    while tracker.evaluations < 120:
        tracker.tell(X, *measure(X))
        X = tracker.ask()
    assert tracker.front.feasible.all() and tracker.changes == 1


def test_a_rig_goes_on(cli, tmp_path):
    state = shutil.copy(FIXTURES / "live-0.1.state", tmp_path)
    assert cli("live", "front", state).out == "feed,cost,CO\n150.0,4.0,2.0\n"
    assert cli("live", "ask", state).out.startswith("id,feed,cost,CO\n2,")


def test_a_rigs_limits_get_their_names(cli, tmp_path):
    state = shutil.copy(FIXTURES / "live-0.1.state", tmp_path)
    cli("live", "ask", state)
    tracker = driftopt.Tracker.load(state)
    assert (tracker.constraints, list(tracker.limits)) == (0, ["CO"])
    assert cli("live", "front", state).out == "feed,cost,CO\n150.0,4.0,2.0\n"


def test_an_advisor_goes_on():
    advisor = driftopt.Advisor.load(FIXTURES / "advisor-0.1.state")
    assert [(each.label, each.rows) for each in advisor.chunks] == [("May", 30), ("June", 30)]
    assert set(advisor.tables()[0]["line"]) == {"A", "B"}
    assert advisor.recommend().settings["x"] == pytest.approx(0.3, abs=0.1)


def test_a_killed_run_goes_on_with_its_journal(tmp_path):
    """The state has 25 evaluations and the journal 56 more, which span both changes."""
    for name in ("killed-0.1.state", "killed-0.1.state.journal"):
        shutil.copy(FIXTURES / name, tmp_path)
    journal = np.fromfile(tmp_path / name, "<f8").reshape(-1, 6)
    times = []

    def simulate(x, t):
        times.append(t)
        return np.array([x[0], 1 - x[0]]) + (x[1] - 0.5) ** 2 + t

    problem = driftopt.Problem(driftopt.Space.box([0, 0], [1, 1]), 2, simulate, vectorized=False)
    clock = {"changes": 2, "first": 40, "length": 30, "predict": False}
    result = driftopt.track(problem, "auto", 1, 12, checkpoint=tmp_path / name[:-8], **clock)
    assert times == [0.2] * 19 and result.evaluations == result.tracker.evaluations == 100
    assert [each.evaluations for each in result.environments] == [40, 30, 30]
    assert np.isin(result.fronts[1].F, journal[15:45, 4:]).all()
    assert np.isin(journal[45:, 4:], result.tracker.measurements[1]).all()
    for each in result.environments:
        assert len(each.front) and np.allclose(each.front.F, problem.evaluate(each.front.X, each.t))
