"""`track` on simulators that fail, hang, crash, run elsewhere or are interrupted."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import driftopt
from driftopt import InputError, Problem, Space
from driftopt.core.errors import DriftoptError
from driftopt.running.track import EvaluationError

SPACE = Space.box([0, 0], [1, 1])
SHORT = {"method": "dnsga2-a", "seed": 1, "population": 12, "changes": 2, "first": 40, "length": 30}


def simulator(before=lambda x, t: None, **options):
    """A problem that calls `before` for each point. Closures reach workers by value."""

    def simulate(x, t):
        before(x, t)
        return np.array([x[0], 1 - x[0]]) + (x[1] - 0.5) ** 2 + t

    return Problem(SPACE, 2, simulate, vectorized=False, **options)


def fussy(vectorized):
    def simulate(X, t):
        if (X[..., 0] > 0.8).any():
            raise RuntimeError("no convergence")
        F = np.stack([X[..., 0], 1 - X[..., 0] + X[..., 1] + t], axis=-1)
        return np.where(X[..., :1] < 0.1, -np.inf, np.where(X[..., 1:] > 0.9, np.nan, F))

    return Problem(SPACE, 2, simulate, vectorized=vectorized)


def track(problem, **options):
    return driftopt.track(problem, **SHORT | options)


def essence(result):
    points = [(front.X.tolist(), front.F.tolist(), front.space) for front in result.fronts]
    counts = [(each.evaluations, each.failures, each.alarms) for each in result.environments]
    return points, counts, result.evaluations, result.failures


def test_failures_are_counted_kept_out_and_spoil_no_other_row():
    single, batched = track(fussy(False)), track(fussy(True))
    assert essence(single) == essence(batched)
    assert 0 < single.failures == single.tracker.failures and single.repeats == 0
    for front in single.fronts:
        assert np.isfinite(front.F).all() and front.X[:, 0].min() >= 0.1


@pytest.mark.parametrize("vectorized", [False, True])
def test_retries_mend_passing_failures_and_are_reported(vectorized):
    calls, steady = [], simulator()

    def flaky(X, t):
        rows = np.atleast_2d(X)
        calls.extend(rows)
        if len(calls) % 7 == 0:
            raise OSError("busy")
        F = steady.evaluate(rows, t)
        F[0] *= np.nan if len(calls) % 11 == 0 else 1
        return F if vectorized else F[0]

    result = track(Problem(SPACE, 2, flaky, vectorized=vectorized), retries=3)
    assert essence(result) == essence(track(steady))
    assert len(calls) == result.evaluations + result.repeats > 100


@pytest.mark.parametrize("options", [{}, {"first": 10_000}, {"first": 5, "length": 5}])
def test_if_everything_fails_the_run_stops_with_the_users_traceback(options):
    def my_mistake(x, t):
        return {}["pressure"]

    with pytest.raises(EvaluationError, match="KeyError: 'pressure'") as stopped:
        track(simulator(my_mistake), **options)
    assert "in my_mistake" in str(stopped.value) and "problem.py" not in str(stopped.value)
    assert stopped.value.result.evaluations < 70


def test_an_outage_is_ridden_out_but_a_lasting_one_ends_the_run():
    def down(times):
        return simulator(lambda x, t: 1 / (t not in times))

    result = track(down([0.1]), length=300)
    assert [len(front) > 0 for front in result.fronts] == [True, False, True]
    with pytest.raises(EvaluationError) as stopped:
        track(down([0.1, 0.2]), length=300)
    assert len(stopped.value.result.fronts[0]) and stopped.value.result.evaluations < 500


def test_a_wrong_shape_is_a_mistake_and_not_a_failure():
    for options in ({}, {"executor": ThreadPoolExecutor(2), "timeout": 60}):
        with pytest.raises(InputError, match="expected"):
            track(Problem(SPACE, 3, lambda X, t: X), **options)


def test_the_result_is_the_same_wherever_it_is_evaluated():
    distributed = pytest.importorskip("distributed")
    problem = fussy(True)
    expected = essence(track(problem))
    assert essence(track(problem, workers=1)) == expected
    assert essence(track(problem, workers=2)) == expected
    with ThreadPoolExecutor(3) as threads:
        assert essence(track(problem, executor=threads)) == expected
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, n_workers=2, **loopback) as client:
        assert essence(track(problem, executor=client)) == expected


def test_a_hang_and_a_crash_each_cost_one_point(tmp_path):
    first_points = driftopt.Tracker(SPACE, 2, 0, "dnsga2-a", 12, seed=1).ask()
    hangs, crashes = first_points[:2, 0]
    psutil = pytest.importorskip("psutil")

    def trouble(x, t):
        if x[0] == hangs:
            program = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
            (tmp_path / "pid").write_text(str(program.pid))
            program.wait()
        if x[0] == crashes:
            os._exit(3)

    result = track(simulator(trouble), workers=2, timeout=1, changes=0, first=12)
    assert result.failures == 2 and len(result.fronts[0])
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int((tmp_path / "pid").read_text())).status() == psutil.STATUS_ZOMBIE


def test_a_time_limit_on_an_executor_does_not_count_the_wait_in_its_queue():
    release, calls = threading.Event(), []

    def first_hangs(x, t):
        calls.append(x)
        release.wait(len(calls) == 1 and 30)

    with ThreadPoolExecutor(1) as threads:
        result = track(simulator(first_hangs), executor=threads, timeout=0.5)
    release.set()
    assert result.failures == 1 and "time limit of 0.5 s" in result.last_failure


def test_what_cannot_reach_a_worker_is_refused():
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent"):
        track(simulator(lambda x, t: lock), workers=1)


def narrowing(t, front):
    return Space.box([front.X[:, 0].mean() / 2, 0], [1, 1])


@pytest.mark.parametrize("bounds", [None, narrowing])
@pytest.mark.parametrize("saves_often", [False, True])
def test_ctrl_c_loses_only_the_call_in_flight(tmp_path, monkeypatch, bounds, saves_often):
    if saves_often:
        monkeypatch.setattr("driftopt.running.checkpoint.SAVE_EVERY", -1e9)
        monkeypatch.setattr("driftopt.running.checkpoint.SAVING_SHARE", -1)
    calls, stops = [], {1, 9, 23, 44, 45, 59, 77}

    def interrupted(x, t):
        calls.append(x)
        if len(calls) in stops:
            raise KeyboardInterrupt

    problem, path = simulator(interrupted, bounds=bounds), tmp_path / "run"
    for _ in stops:
        with pytest.raises(KeyboardInterrupt):
            track(problem, checkpoint=path)
    result = track(problem, checkpoint=path)
    assert essence(result) == essence(track(simulator(bounds=bounds)))
    assert essence(track(problem, checkpoint=path, seed=None)) == essence(result)
    assert len(calls) == 100 + len(stops)


def test_a_killed_run_resumes(tmp_path):
    script = f"""
import os, numpy as np, driftopt
calls = []
def simulate(x, t):
    calls.append(x)
    if len(calls) == 58:
        os._exit(9)
    return np.array([x[0], 1 - x[0]]) + (x[1] - 0.5) ** 2 + t
problem = driftopt.Problem(driftopt.Space.box([0, 0], [1, 1]), 2, simulate, vectorized=False)
driftopt.track(problem, checkpoint="run", **{SHORT})
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    with open(tmp_path / "run.journal", "ab") as journal:
        journal.write(b"a torn row")
    calls = []
    with pytest.warns(UserWarning, match="the problem's code"):
        counted = simulator(lambda x, t: calls.append(x))
        result = track(counted, checkpoint=tmp_path / "run", resume_edited=True)
    assert essence(result) == essence(track(simulator())) and len(calls) == 100 - 57


def test_a_run_that_gave_up_resumes_cleanly_once_the_simulator_is_mended(tmp_path):
    with pytest.raises(EvaluationError):
        track(simulator(lambda x, t: 1 / 0), checkpoint=tmp_path / "run")
    assert essence(track(simulator(), checkpoint=tmp_path / "run")) == essence(track(simulator()))


def test_a_finished_benchmark_run_can_be_extended(tmp_path):
    track("dMOP3", checkpoint=tmp_path / "run")
    longer = track("dMOP3", checkpoint=tmp_path / "run", changes=4)
    assert longer.migd == track("dMOP3", changes=4).migd


def test_a_checkpoint_is_never_mixed_with_another_run(tmp_path):
    path = tmp_path / "run"

    def intrude(run):
        with pytest.raises(InputError, match="Another run"):
            track("DF1", checkpoint=path)
        return True

    track("DF1", checkpoint=path, callback=intrude)
    saved = path.read_bytes()
    for name, each in {"seed": 2, "method": "rtlp", "length": 31, "population": 13}.items():
        with pytest.raises(InputError, match=f"a run with {name} "):
            track("DF1", checkpoint=path, **{name: each})
    with pytest.raises(InputError, match="a run with problem"):
        track("DF2", checkpoint=path)
    assert path.read_bytes() == saved
    path.write_text("my notes")
    with pytest.raises(InputError, match="not a driftopt state file"):
        track("DF1", checkpoint=path)


@pytest.mark.parametrize("length", [10, 50])
@pytest.mark.parametrize("context", [None, lambda t: {"shift": round(10 * t) % 2}])
def test_no_value_on_a_users_problem_is_stale(length, context):
    problem = simulator(context=context)
    result = track(problem, population=100, length=length, changes=4, predict=False)
    for each in result.environments:
        assert len(each.front) and np.allclose(each.front.F, problem.evaluate(each.front.X, each.t))


@pytest.mark.parametrize("name", ["DF1", "dispatch"])
def test_built_in_problems_leave_detection_to_the_method(name):
    assert essence(track(name)) == essence(track(name, announce=False))


def test_a_worker_may_grow():
    def loads_a_table(x, t):
        if not hasattr(sys, "table"):
            sys.table = b"x" * 320_000_000
            time.sleep(1.1)  # loky looks at the memory once a second

    assert track(simulator(loads_a_table), workers=1, changes=0, first=4).failures == 0


def test_a_lost_executor_is_one_message():
    with ThreadPoolExecutor(1) as threads, pytest.raises(DriftoptError, match="workers were lost"):
        track(simulator(), executor=threads, callback=lambda run: threads.shutdown())


def test_a_failed_write_names_the_file(tmp_path):
    (tmp_path / "run.journal").mkdir()
    with pytest.raises(InputError, match="Cannot write .*run.journal"):
        track(simulator(), checkpoint=tmp_path / "run")


def test_noise_is_the_same_after_resuming_and_elsewhere(tmp_path):
    def noisy(**options):
        problem = driftopt.problems.get("reactor", noisy=True, seed=1)
        result = track(problem, population=4, first=60, changes=0, predict=False, **options)
        return np.hstack(result.tracker.measurements).tolist()

    expected = noisy()
    for stop in (20, 41):
        noisy(checkpoint=tmp_path / "run", callback=lambda run, stop=stop: run.done >= stop)
    assert noisy(checkpoint=tmp_path / "run") == noisy(workers=2) == expected
