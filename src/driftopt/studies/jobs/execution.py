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
from driftopt.studies.jobs.user_metrics import UserMetric
from driftopt.studies.metrics import stored_name
from driftopt.studies.store import RunResult

_MODULES = {"track": "tracking", "advise": "advising"}


class RunSpec(NamedTuple):
    """All that a run needs but its seed. Every run unpickles its own copy of the user's objects."""

    job: str
    method: bytes  # a name, an object or a function that makes one, and its options
    problem: bytes
    setting: dict[str, Any]
    metrics: tuple[bytes, ...] = ()  # the user's own: each a function and its options
    version: str = __version__


def job_module(job: str) -> ModuleType:
    return import_module(f"driftopt.studies.jobs.{_MODULES[job]}")


def prepare(spec: RunSpec, seed: int) -> Any:
    """The run, not yet started. Its problem depends on the seed and setting, not the method."""
    job = job_module(spec.job)
    offered = {"seed": seed} | {key: each for key, each in spec.setting.items() if key == "n_t"}
    problem = job.problem_for(*_built(spec.problem, offered))
    method = job.method_for(*_built(spec.method, {}))
    return job.RUN(problem, method, seed, **spec.setting)


def _built(pickled: bytes, offered: dict[str, Any]) -> tuple[Any, dict]:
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


def execute(spec: RunSpec, seed: int, keep_fronts: bool) -> RunResult:
    if spec.version != __version__:
        raise DriftoptError(f"a worker has driftopt {__version__}, not {spec.version}")
    # Users' models often draw their noise from these.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    job, start = job_module(spec.job), time.thread_time()
    own = {stored_name(i): each for i, each in enumerate(spec.metrics)}
    try:
        with one_blas_thread():
            run = prepare(spec, seed)
            curves = {name: np.asarray(each) for name, each in run.execute().items()}
            for name, pickled in own.items():
                curves[name] = np.array([*map(UserMetric(pickled, job.OFFERED), run.delivered())])
            fronts = run.fronts() if keep_fronts else None
    except (Exception, SystemExit) as error:
        lines = str(error).strip().splitlines() or [""]
        summary = lines[0] if len(lines) == 1 else f"{lines[0].partition('. ')[0]}. {lines[-1]}"
        return RunResult(error=f"{type(error).__name__}: {summary}\n\n{traceback.format_exc()}")
    scores = {
        name: _finite(float(curves[curve][job.FIRST_SCORED :].mean()))
        for name, curve in (job.MEANS | {name: name for name in own}).items()
        if curve in curves
    }
    if spec.job == "track":
        scores |= {name: each and _finite(each) for name, each in run.scores.items()}
        fronts = fronts or run.drawn
    scores["evaluations"] = int(curves["evaluations"].sum())
    environments = {name: list(map(_finite, each.tolist())) for name, each in curves.items()}
    return RunResult(scores, environments, fronts, time.thread_time() - start)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
