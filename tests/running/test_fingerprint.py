import os
import subprocess
import sys

import pytest

from driftopt.running.fingerprint import fingerprint
from driftopt.running.user_files import UserFiles

MODEL = """
import functools
import threading
import numpy as np
import driftopt
from driftopt import optimizers, tracking

TABLE = np.array([1.0, 2.0])
KINDS = {"alpha", "beta", "gamma"}
LOCK = threading.Lock()
UNUSED = 1

@functools.cache
def shift(t):
    return t * 3

class Rig:
    def __init__(self, gain):
        self.gain = gain

    def __call__(self, X, t, power=2):
        with LOCK:
            return self.gain * X**power + TABLE + [shift(t) for _ in KINDS][0]

class Stay(tracking.Response):
    share: float = tracking.option(0.25, 0, 1)

problem = [
    driftopt.Problem(driftopt.Space.box([0, 0], [1, 1]), 2, Rig(5)),
    tracking.Recipe(optimizer=optimizers.NSGA2(), response=Stay()),
]
"""


def digest(folder, text):
    (folder / "model.py").write_text(text)
    return fingerprint(UserFiles(folder).get("model.py", "problem"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2.0]", "2.5]"),
        ("t * 3", "t * 4"),
        ("Rig(5)", "Rig(6)"),
        ("power=2", "power=3"),
        ("+ TABLE", "- TABLE"),
        ("[1, 1])", "[1, 2])"),
        ("gamma", "delta"),
        ("0.25", "0.5"),
    ],
)
def test_a_change_that_matters_is_noticed(tmp_path, old, new):
    assert digest(tmp_path, MODEL.replace(old, new)) != digest(tmp_path, MODEL)


def test_comments_and_unrelated_code_do_not_count(tmp_path):
    edited = "# A note.\n\n" + MODEL.replace("UNUSED = 1", "def other(): pass")
    assert digest(tmp_path, edited) == digest(tmp_path, MODEL)


def test_a_neighbouring_module_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    digests = set()
    for gain in ("2", "2.75"):
        (tmp_path / "rig_physics.py").write_text(f"def heat(x):\n    return {gain} * x")
        digests.add(digest(tmp_path, "import rig_physics\nproblem = lambda x: rig_physics.heat(x)"))
        del sys.modules["rig_physics"]
    assert len(digests) == 2


def test_another_process_gets_the_same(tmp_path):
    here = digest(tmp_path, MODEL)
    code = (
        "from driftopt.running import fingerprint, user_files;"
        "print(fingerprint.fingerprint(user_files.UserFiles().get('model.py', 'problem')))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    there = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert there.decode().strip() == here
