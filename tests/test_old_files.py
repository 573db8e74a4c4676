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
