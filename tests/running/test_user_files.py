"""Model files: caches in them work, and an edit of them or of their data is noticed."""

import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import driftopt
from driftopt import InputError
from driftopt.running.packing import pack
from driftopt.running.user_files import UserFiles
from driftopt.studies import Study

SHORT = {"population": 4, "changes": 1, "first": 8, "length": 8}
MODEL = """
from functools import lru_cache
from pathlib import Path
import driftopt

HERE, SHIFT = Path(__file__).parent, 0.25

@lru_cache(maxsize=8)
def steps(n):
    return n and 1 + steps(n - 1)

def simulate(X, t):
    with open(HERE / "calls.txt", "a") as file:
        file.write("x")
    return X * float((HERE / "data" / "gain.txt").read_text()) + SHIFT + steps(2) * t

problem = driftopt.Problem(driftopt.Space.box([0, 0], [1, 1]), 2, simulate)
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "gain.txt").write_text("2")
    (tmp_path / "calls.txt").touch()
    (tmp_path / "model.py").write_text(MODEL)
    return tmp_path / "model.py"


def track(model, **options):
    problem = UserFiles().get(str(model), "problem")
    return driftopt.track(problem, "dnsga2-a", 1, predict=False, **SHORT | options)


def test_a_cached_function_reaches_a_worker_that_lacks_the_file(model):
    packed = pack(UserFiles().get(str(model), "problem"))
    model.unlink()
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).evaluate([[0, 0]], 1)[0, 0])"
    assert float(subprocess.check_output([sys.executable, "-c", code], input=packed)) == 2.25
    assert pickle.loads(packed).evaluate([[0, 0]], 1)[0, 0] == 2.25


def test_numbas_cache_serves_a_second_run(tmp_path):
    (tmp_path / "fast.py").write_text(
        "import numba, numpy as np\n@numba.njit(cache=True)\ndef f(n):\n    return np.ones(n)"
    )
    code = "from driftopt.running.user_files import *; UserFiles().get('fast.py', 'f')(2)"
    for _ in range(2):
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("model.py", "+ SHIFT", "- SHIFT"), ("model.py", "0.25", "0.5"), ("data/gain.txt", "2", "3")],
)
def test_a_checkpoint_notices_an_edit(model, file, old, new, recwarn):
    path, edited = model.with_name("run"), model.parent / file
    track(model, checkpoint=path)
    model.write_text("# A note, and other code.\nunused = 1\n" + MODEL)
    for changes in (2, 3):
        track(model, checkpoint=path, changes=changes)
    assert not recwarn
    edited.write_text(edited.read_text().replace(old, new))
    with pytest.raises(InputError, match="before an edit"):
        track(model, checkpoint=path, changes=4)
    assert track(model, checkpoint=path, changes=4, resume_edited=True).finished


class Mill:
    def __init__(self, gain, stop):
        self.calls, self.cache, self.history = 0, {}, []
        self.gain, self.stop = gain, stop

    def __call__(self, X, t):
        self.calls += 1
        self.history.append(t)
        if self.calls == self.stop:
            raise KeyboardInterrupt
        return X * self.cache.setdefault(t, 1 + t) * self.gain


@pytest.mark.parametrize("stop", [1, 2])
def test_a_checkpoint_tells_a_parameter_from_a_counter_or_cache(tmp_path, stop):
    def run(mill, **options):
        problem = driftopt.Problem(driftopt.Space.box([0, 0], [1, 1]), 2, mill, name="mill")
        options = SHORT | {"checkpoint": tmp_path / "run", "predict": False} | options
        return driftopt.track(problem, "dnsga2-a", 1, **options)

    mill = Mill(2.0, stop)
    with pytest.raises(KeyboardInterrupt):
        run(mill)
    with warnings.catch_warnings(action="ignore"):
        assert run(mill).finished and run(mill, changes=2).finished
        assert run(mill, changes=2).finished and run(mill, changes=3).finished
        mill.gain = 3.0
        for other in (mill, Mill(3.0, stop)):
            with pytest.raises(InputError, match="values that the problem's function uses"):
                run(other, changes=4)
        assert run(Mill(2.0, stop), changes=3).finished  # as in a new process
    with pytest.warns(UserWarning, match="after a change of values"):
        assert run(mill, changes=4, resume_edited=True).finished


def test_a_study_runs_anew_after_its_data_was_edited(model):
    def run(gain):
        (model.parent / "data" / "gain.txt").write_text(gain)
        study = Study(methods=["dnsga2-a"], problems=[str(model)], seeds=1, settings=[SHORT])
        said = []
        with ThreadPoolExecutor(1) as here:
            results = study.run(model.with_name("results"), executor=here, notify=said.append)
        assert results.finished == 1
        return "1 to do" in said[0], results.to_frame()["mhv"].item()

    first, again, edited, undone = map(run, "2232")
    assert first[0] and edited[0] and edited[1] != first[1]
    assert again == undone == (False, first[1])
