"""A study spelled out as cases, each checked and keyed by all that decides its results."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any, NamedTuple

from driftopt import __version__
from driftopt.core.errors import InputError
from driftopt.running.fingerprint import fingerprint
from driftopt.running.packing import pack
from driftopt.running.user_files import UserFiles, names_a_file
from driftopt.studies.jobs.execution import RunSpec, job_module, prepare
from driftopt.studies.jobs.user_metrics import UserMetric
from driftopt.studies.spec import Entry, StudySpec


class Case(NamedTuple):
    """A method on a problem under a setting. Labels are no part of it, so they can change."""

    key: str
    identity: dict[str, Any]  # all that decides its results; the key is its digest
    spec: RunSpec
    given: tuple[Any, ...]  # what the user gave as the method, the problem and the metrics


class _Resolved(NamedTuple):
    identity: dict[str, Any]
    pickled: bytes
    given: Any


class StudyPlan:
    """Raises `InputError` for whatever would make every run of a case fail before its start."""

    def __init__(self, study: StudySpec) -> None:
        files, job = UserFiles(study.folder), job_module(study.job)
        methods = [(each, _resolve(each, "method", files)) for each in study.methods]
        problems = [(each, _resolve(each, "problem", files)) for each in study.problems]
        own = [each for each in study.metrics if not each.is_built_in]
        metrics = [_resolve(each, "metric", files) for each in own]
        packed = tuple(each.pickled for each in metrics)
        for entry, pickled in zip(own, packed, strict=True):
            with _errors_about(f"The metric {entry.title}"):
                UserMetric(pickled, job.OFFERED)
        # A patch release gives the same results as the one before; any other may not.
        release = ".".join(__version__.split(".")[:2])
        cases: dict[str, Case] = {}
        cells, signs = [], {}
        for (problem, what), setting, (method, how) in product(problems, study.settings, methods):
            values = setting.values | (method.setting.values if method.setting else {})
            values |= problem.model_dump(
                include={"reference_point", "direction"}, exclude_none=True
            )
            if name := min(values.keys() - job.KEYS, default=None):
                keys = ", ".join(job.KEYS)
                raise InputError(
                    f'{name} has no meaning with job = "{study.job}": it takes {keys}.'
                )
            identity = {"job": study.job, "release": release, "setting": values}
            identity |= {"method": how.identity, "problem": what.identity}
            if metrics:
                identity["metrics"] = [each.identity for each in metrics]
            key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]
            spec = RunSpec(study.job, how.pickled, what.pickled, values, packed)
            given = tuple(each.given for each in (how, what, *metrics))
            cases[key] = Case(key, identity, spec, given)
            with _errors_about(f"{method.title} on {problem.title}"):
                signs[problem.title] = prepare(spec, study.seeds[0]).sign
            cells.append([problem.title, setting.title, method.title, key])
        self.cases = list(cases.values())
        #: What a report needs, as JSON.
        self.manifest: dict[str, Any] = study.model_dump(
            include={"title", "description", "job", "seeds", "control", "test", "level", "tables"}
        ) | {
            "methods": [each.title for each in study.methods],
            "problems": [each.title for each in study.problems],
            "settings": [each.title for each in study.settings],
            "unranked": [each.title for each in study.methods if each.setting],
            "metrics": [each.title for each in study.metrics],
            "user_metrics": {each.title: 1 if each.direction == "min" else -1 for each in own},
            "signs": signs,
            "cells": cells,
        }

    def rekey(self, keys: dict[str, str]) -> None:
        self.cases = [case._replace(key=keys.get(case.key, case.key)) for case in self.cases]
        for cell in self.manifest["cells"]:
            cell[-1] = keys.get(cell[-1], cell[-1])


def _resolve(entry: Entry, kind: str, files: UserFiles) -> _Resolved:
    given = files.get(entry.name, kind) if names_a_file(entry.name) else entry.name
    with _errors_about(f"The {kind} {entry.title} cannot be sent to a worker process"):
        pickled = pack((given, entry.options))
    identity = {
        "name": given if isinstance(given, str) else {"code": fingerprint(given)},
        "options": json.loads(json.dumps(entry.options, default=fingerprint)),
        "version": entry.version,
    }
    return _Resolved(identity, pickled, (None if isinstance(given, str) else given, entry.options))


@contextmanager
def _errors_about(subject: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{subject}: {kind}{error}") from error
