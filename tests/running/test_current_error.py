import json
import math

import numpy as np
import pytest

import driftopt
from driftopt import Problem, Space, problems, track
from driftopt.core.state import read_state, write_state
from driftopt.reports import tracking
from driftopt.running import current_error
from driftopt.running.current_error import ErrorMeter
from driftopt.studies import Results, Study
from driftopt.studies.results import Cell

SHORT = {"changes": 2, "first": 130, "length": 70, "predict": False}


def meter(direction="min"):
    space = Space.box([0], [1])
    problem = Problem(space, {"f": direction}, print, 1, front=lambda t: [[10.0]])
    return ErrorMeter(problem, lambda: 0.0)


@pytest.mark.parametrize(("direction", "sign"), [("min", 1), ("max", -1)])
def test_hand_worked_errors(direction, sign):
    errors = meter(direction)
    # Infeasible, 4, failed, worse, infeasible, 1: the current error is 4, 4, 4, 4, 4, 1.
    rows = np.array([[0, 1], [4, 0], [np.nan, np.nan], [6, -1], [0, 1], [1, -1]])
    errors.add(rows * [sign, 1] + [10, 0])
    assert errors.end(6) == (3.5, 1)
    errors.add(np.array([[10.0, 1]]))
    assert np.isnan(errors.end(1)).all()
    errors.add(np.array([[10 + 8 * sign, 0], [10 - sign, 0.0]]))  # the second beats the "optimum"
    assert errors.end(2) == (4, 0)
    assert errors.curve().evaluations.tolist() == [1, 2, 3, 4, 5, 6]
    assert errors.curve().errors.tolist() == [6, 2, 4, 4, 4, 1]


def test_batching_changes_no_digit(monkeypatch):
    rows = np.random.default_rng(0).random((1234, 2)) * [1, 0] + [10, 0]
    rows[:40, 1] = 1
    whole, pieces = meter(), meter()
    whole.add(rows)
    monkeypatch.setattr(current_error, "HELD", 1)
    for batch in np.array_split(rows, 99):
        pieces.add(batch)
    assert whole.end(1234) == pieces.end(1234)
    assert np.array_equal(whole.curve(), pieces.curve())
    assert whole.curve().evaluations[-4:].tolist() == [990, 1000, 1100, 1200]


class Noisy(Problem):
    def __init__(self):
        self.seen, self.rng = [], np.random.default_rng(0)
        super().__init__(Space.box([0, 0], [1, 1]), 1, self.measure, front=lambda t: [[t]])

    def exact(self, X, t):
        return (X**2).sum(axis=1, keepdims=True) + t

    def measure(self, X, t):
        self.seen.append(self.exact(X, t)[:, 0] - t)
        return self.exact(X, t) + self.rng.standard_normal((len(X), 1))


def test_a_run_is_scored_by_its_true_values():
    problem = Noisy()
    result = track(problem, "dnsga2-a", 1, 20, **SHORT)
    parts = np.split(np.concatenate(problem.seen), [130, 200])
    errors = [np.minimum.accumulate(each) for each in parts]
    assert result.offline_error == pytest.approx(np.concatenate(errors).mean())
    assert result.error_before_change == pytest.approx(np.mean([each[-1] for each in errors]))
    assert result.error_curve.errors[69] == pytest.approx(np.mean([each[69] for each in errors]))
    assert result.error_curve.errors[-1] == pytest.approx(errors[0][-1])


def test_a_simulated_plants_noise_is_left_out():
    plant = problems.get("contextual", noise=5.0, n_objectives=1, constraints=0)
    result = track(plant, "dnsga2-a", 1, 20, **SHORT)
    assert all(0 < e.error_before_change <= e.offline_error for e in result.environments)


def test_several_objectives_have_none():
    result = track("FDA1", "dnsga2-a", 1, 20, **SHORT)
    assert result.offline_error is result.error_before_change is result.error_curve is None
    assert "offline_error" not in result.environments[0].summary()


def test_a_resumed_run_has_the_same_errors_and_an_old_one_those_it_can(tmp_path):
    def run(**options):
        return track("F1", "dnsga2-a", 1, 20, **SHORT, **options)

    unbroken, path = run(), tmp_path / "run"
    run(checkpoint=path, callback=lambda now: now.done > 150)
    tree = read_state(path, "tracker")
    resumed = run(checkpoint=path)
    assert resumed.offline_error == unbroken.offline_error
    assert np.array_equal(resumed.error_curve, unbroken.error_curve)

    saved = tree["extra"]["track"]
    del saved["errors"], saved["environments"][0]["offline_error"]
    del saved["environments"][0]["error_before_change"]
    write_state(path, "tracker", tree)
    old = run(checkpoint=path)
    assert old.migd == unbroken.migd and math.isnan(old.offline_error)
    assert old.environments[2].offline_error == unbroken.environments[2].offline_error
    assert "in 1 of 3 environments" in tracking.as_text(old)
    tracking.write_report(old, tmp_path / "old.html")
    assert "The error after a change" in (tmp_path / "old.html").read_text()


def test_the_command_and_a_study_report_them(cli, tmp_path):
    setting = {"changes": 2, "population": 20}
    result = driftopt.track("MPB:length=400", "dnsga2-a", 1, **setting)
    options = ["--method", "dnsga2-a", "--seed", 1, "--changes", 2, "--population", 20]
    printed = json.loads(cli("track", "MPB:length=400", *options, "--json").out)
    assert printed["offline_error"] == result.offline_error
    assert printed["error_curve"]["errors"] == result.error_curve.errors.tolist()
    assert f"Offline error       {result.offline_error:.4g}\n" in tracking.as_text(result)

    study = Study(methods=["dnsga2-a"], problems=["MPB:length=400"], settings=[setting], seeds=[1])
    study.run(tmp_path / "results", workers=1)
    results = Results(tmp_path / "results")
    cell = Cell(results.problems[0], results.settings[0], results.methods[0])
    assert results.values(cell, "offline_error") == [result.offline_error]
    assert results.values(cell, "error_before_change") == [result.error_before_change]
    assert np.array_equal(results.error_curves(cell)[1], result.error_curve)
    assert results.fronts(cell) == {}
