"""What a worker does with one run of a study."""

import inspect
import math
import pickle
import random
import time
import traceback
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from driftopt import __version__
from driftopt.core.compiled import one_blas_thread
from driftopt.core.errors import DriftoptError, InputError
from driftopt.studies.store import RunRecord

_MODULES = {"track": "tracking", "advise": "advising"}


class Parcel(NamedTuple):
    """All that a run needs but its seed. Every run unpickles its own copy of the user's objects."""

    job: str
    method: bytes  # a name, an object or a function that makes one, and its options
    problem: bytes
    setting: dict[str, Any]
    version: str = __version__


def job_module(job: str) -> ModuleType:
    return import_module(f"driftopt.studies.trials.{_MODULES[job]}")


def prepare(parcel: Parcel, seed: int) -> Any:
    """The run's `Trial`. Its problem depends on the seed and the setting, never on the method."""
    job = job_module(parcel.job)
    offered = {"seed": seed} | {key: each for key, each in parcel.setting.items() if key == "n_t"}
    problem = job.problem_for(*_made(parcel.problem, offered))
    method = job.method_for(*_made(parcel.method, {}))
    return job.Trial(problem, method, seed, **parcel.setting)


def _made(pickled: bytes, offered: dict[str, Any]) -> tuple[Any, dict]:
    """A function is called with the options, and with those of `offered` that it names."""
    given, options = pickle.loads(pickled)
    if isinstance(given, str):
        return given, offered | options
    if callable(given):
        named = inspect.signature(given).parameters
        return given(**{key: each for key, each in offered.items() if key in named} | options), {}
    if options:
        raise InputError("A ready object takes no options. Name a function that makes it instead.")
    return given, {}


def execute(parcel: Parcel, seed: int, keep_fronts: bool) -> RunRecord:
    if parcel.version != __version__:
        raise DriftoptError(f"a worker has driftopt {__version__}, not {parcel.version}")
    # Users' models often draw their noise from these.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    job, start = job_module(parcel.job), time.thread_time()
    try:
        with one_blas_thread():
            trial = prepare(parcel, seed)
            curves = {name: np.asarray(each) for name, each in trial.run().items()}
            fronts = trial.fronts() if keep_fronts else None
    except (Exception, SystemExit) as error:
        lines = str(error).strip().splitlines() or [""]
        summary = lines[0] if len(lines) == 1 else f"{lines[0].partition('. ')[0]}. {lines[-1]}"
        return RunRecord(error=f"{type(error).__name__}: {summary}\n\n{traceback.format_exc()}")
    scores = {
        name: _finite(float(curves[curve][job.FIRST_SCORED :].mean()))
        for name, curve in job.MEANS.items()
        if curve in curves
    }
    scores["evaluations"] = int(curves["evaluations"].sum())
    environments = {name: list(map(_finite, each.tolist())) for name, each in curves.items()}
    return RunRecord(scores, environments, fronts, time.thread_time() - start)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
