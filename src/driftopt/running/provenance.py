"""What a checkpoint's values came from, so that those of an edited model are not passed off."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from driftopt.core.errors import InputError
from driftopt.problems.problem import Problem
from driftopt.running.dependencies import Dependencies
from driftopt.running.fingerprint import fingerprint, piecewise

VALUES = "values that the problem's function uses"


class Provenance:
    """A value that the run leaves as it is counts as a parameter. Others are counters or caches."""

    def __init__(self, problem: Problem, checkpoint: Path) -> None:
        self._path, self._dependencies = (
            checkpoint,
            Dependencies(problem.given_code(), checkpoint.parent),
        )
        self._code = self._dependencies.code()
        self._values = self._code and fingerprint(problem.given_code())
        self._given = problem.given_code()
        self._parameters = piecewise(self._given) if self._code else {}
        self._data: set[str] = set()  # the files that are known to be no outputs

    def learn_data(self) -> bool:
        """Call this after evaluations. True if it is news."""
        before, self._data = self._data, set(self._dependencies.data())
        return before != self._data

    def to_tree(self) -> dict[str, Any]:
        data = {
            name: each for name, each in self._dependencies.data().items() if name in self._data
        }
        now = piecewise(self._given) if self._parameters else {}
        self._parameters = dict(self._parameters.items() & now.items())
        parameters = np.array(sorted(self._parameters.items()), dtype=np.int64)
        return {"code": self._code, "values": self._values, "parameters": parameters, "data": data}

    def check(self, saved: dict[str, Any], edits_allowed: bool) -> None:
        self._data = set(saved["data"])
        edited, differs = self._dependencies.edited(saved["data"]), saved["values"] != self._values
        if differs and saved["code"] != self._code:
            edited.insert(0, "the problem's code")
        elif "parameters" in saved:
            before, now = dict(saved["parameters"].tolist()), self._parameters
            if any(now.get(way, value) != value for way, value in before.items()):
                edited.insert(0, VALUES)
            else:  # what moved before stays a counter, even if this run evaluates nothing
                self._parameters = before
        if edited and not edits_allowed:
            raise InputError(
                f"{self._path} holds results from before an edit of {' and '.join(edited)}. Use "
                "another file to start anew. If those results still hold, pass resume_edited=True "
                "(--resume-edited)."
            )
        if edited or differs:
            what = " and ".join(edited) or VALUES
            warnings.warn(f"Resuming {self._path} after a change of {what}.", stacklevel=1)
