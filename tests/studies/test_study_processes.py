"""Studies in real processes: workers that crash, a study that is killed, and a Dask cluster."""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from driftopt import InputError
from driftopt.studies import Results, Study

# Each run signs a log. The run with seed 3 then waits for as long as the file "hold" exists.
MODEL = """
import os, time
from pathlib import Path
import numpy as np
import driftopt

FOLDER = Path(__file__).parent

def rig(seed):
    started = []

    def evaluate(X, t):
        if not started:
            started.append(True)
            with open(FOLDER / "log", "a") as log:
                log.write(f"{seed} {os.getpid()}\\n")
            while seed == 3 and (FOLDER / "hold").exists():
                time.sleep(0.02)
            if seed == 2 and (FOLDER / "crash").exists():
                os._exit(9)
        return np.column_stack([X[:, 0], 1 - X[:, 0] + (X[:, 1] - t) ** 2])

    return driftopt.Problem(driftopt.Space.box([0, -1], [1, 1]), 2, evaluate)
"""
STUDY = """
methods = ["dnsga2-a"]
problems = ["model.py:rig", "dMOP3"]
seeds = 5
settings = { changes = 2, first = 60, length = 50, population = 10 }
"""


def write_study(folder):
    (folder / "model.py").write_text(MODEL)
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    with ThreadPoolExecutor(1) as thread:
        results = Study.load(write_study(tmp_path_factory.mktemp("plain"))).run(executor=thread)
    assert results.finished == 10
    return results.environments()


@pytest.fixture
def start():
    """Starts `python -m ...`, and ends it with the test."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", *map(str, arguments)]
        started.append(subprocess.Popen(command, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def until(condition):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def log(study):
    path = study.with_name("log")
    lines = path.read_text().splitlines() if path.exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def test_a_killed_study_loses_and_repeats_no_finished_run(study, expected, start, cli):
    hold, stored = study.with_name("hold"), study.with_suffix(".sqlite")
    hold.touch()
    first = start("driftopt", "study", study, "--workers", 1, stderr=subprocess.PIPE)
    try:
        until(lambda: len(log(study)) == 3 and Results(stored).finished == 4)
        second = cli("study", study)
        assert (second.code, "is writing to" in second.err) == (2, True)
        first.kill()
        first.communicate(timeout=60)  # returns once the worker, which shares the pipe, has gone
    finally:
        hold.unlink()
    again = cli("study", study, "--workers", 2)
    assert (again.code, "4 in" in again.err) == (0, True)
    assert sorted(seed for seed, _ in log(study)) == [1, 2, 3, 3, 4, 5]
    assert Results(stored).environments().equals(expected)


def test_a_run_that_crashes_its_worker_fails_alone(study, expected, cli):
    study.with_name("crash").touch()
    done = cli("study", study, "--workers", 1, "--json")
    (failure,) = json.loads(done.out)["failures"]
    assert (done.code, failure["seed"], "died" in failure["error"]) == (1, 2, True)
    rest = expected.filter((expected["seed"] != 2) | (expected["problem"] == "dMOP3"))
    assert Results(study.with_suffix(".sqlite")).environments().equals(rest)
    assert "seed 2" in cli("report", study, "--failures").out


def test_dask_gives_the_same_although_a_worker_is_killed(study, expected, start, tmp_path):
    pytest.importorskip("distributed")
    card, hold = tmp_path / "scheduler.json", study.with_name("hold")
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start("dask", "scheduler", *loopback, "--port", 0, "--scheduler-file", card)
    until(lambda: card.exists() and card.read_text().rstrip().endswith("\n}"))
    address = json.loads(card.read_text())["address"]
    options = [*loopback, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path]
    workers = [start("dask", "worker", address, *options) for _ in range(2)]
    hold.touch()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(Study.load(study).run, scheduler=address)
        try:
            holder = until(lambda: dict(log(study)).get(3))
            next(each for each in workers if each.pid == holder).kill()
        finally:
            hold.unlink()
        results = running.result()
    assert {pid for seed, pid in log(study) if seed == 3} == {each.pid for each in workers}
    assert results.environments().equals(expected)


def test_an_absent_scheduler_is_named(study):
    dask = pytest.importorskip("dask")
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            Study.load(study).run(scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
