"""Reading a results file. Nothing here needs the study file or the user's code."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driftopt.core.errors import InputError
from driftopt.core.files import PathLike
from driftopt.data.frames import Library, as_frame
from driftopt.running.current_error import ErrorCurve
from driftopt.studies.metrics import METRICS, Metric, stored_name
from driftopt.studies.store import reading

# What a plan of release 0.1.0 does not state.
_UNSTATED: dict[str, Any] = {"test": "rank-sum", "metrics": [], "user_metrics": {}}


class Cell(NamedTuple):
    """The labels of one case in a study."""

    problem: str
    setting: str
    method: str


class Failure(NamedTuple):
    cell: Cell
    seed: int
    error: str  # the traceback

    def __str__(self) -> str:
        problem, setting, method = self.cell
        reason = self.error.strip().partition("\n")[0]
        return f"{method} on {problem} ({setting}), seed {self.seed}: {reason}"


class Results:
    """The finished runs of one study in a results file.

    Args:
        path: The SQLite file that `Study.run` or `driftopt study` wrote.
        study: The study's number in that file, counted from 1; by default the last one started.

    Attributes:
        methods, problems, settings: The labels. A cell is a (problem, setting, method) of them.
        seeds, metrics: The seeds, and the metrics that can be asked for, by name.
        finished, planned, failures: Two counts of runs, and the runs that failed.

    Example:
        >>> results = Results("study.sqlite")
        >>> results.values(("FDA1", "default", "sgea"), "migd").mean()
    """

    def __init__(self, path: PathLike, study: int | None = None) -> None:
        self.path = Path(path).resolve()
        with reading(path) as database:
            #: Number, start, package version and title of every study in the file.
            self.studies = database.execute(
                "SELECT number, started, version, json_extract(plan, '$.title') FROM studies"
            ).fetchall()
            if not self.studies:
                raise InputError(f"{path} holds no study yet.")
            self.number = self.studies[-1][0] if study is None else study
            query = "SELECT plan FROM studies WHERE number = ?"
            found = database.execute(query, (self.number,)).fetchone()
            if not found:
                listed = "".join(f"\n  {n}: {title}, {when}" for n, when, _, title in self.studies)
                raise InputError(f"{path} has no study {study}. It holds:{listed}")
            stored = database.execute(
                "SELECT key, seed, version, seconds, error, scores FROM runs ORDER BY key, seed"
            ).fetchall()
        self.plan: dict[str, Any] = _UNSTATED | json.loads(found[0])
        self.title: str = self.plan["title"]
        self.methods: list[str] = self.plan["methods"]
        self.problems: list[str] = self.plan["problems"]
        self.settings: list[str] = self.plan["settings"]
        self.seeds: list[int] = self.plan["seeds"]
        own = self.plan["user_metrics"]
        self.metrics = METRICS | {
            name: Metric(name, sign, name, name) for name, sign in own.items()
        }
        self._stored_names = {name: stored_name(i) for i, name in enumerate(own)}
        self._keys = {Cell(*labels): key for *labels, key in self.plan["cells"]}
        seeds, keys = set(self.seeds), set(self._keys.values())
        self._scores: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
        errors, versions = defaultdict(list), set()
        #: Runs in the file that belong to other settings, seeds or releases.
        self.unused = 0
        for key, seed, version, seconds, error, scores in stored:
            if key not in keys or seed not in seeds:
                self.unused += error is None
            elif error is not None:
                errors[key].append((seed, error))
            else:
                self._scores[key][seed] = self._labelled(json.loads(scores)) | {"seconds": seconds}
                versions.add(version)
        self.versions = sorted(versions)
        self.failures = [
            Failure(cell, *each) for cell, key in self._keys.items() for each in errors.pop(key, [])
        ]
        self.finished = sum(len(self._scores[key]) for key in keys)
        self.planned = len(keys) * len(self.seeds)

    def scores(self, cell: Cell) -> dict[int, dict[str, float | None]]:
        """By finished seed, the scores of a (problem, setting, method), by metric."""
        return self._scores[self._keys[cell]]

    def values(self, cell: Cell, metric: str) -> np.ndarray:
        """The metric of each run that has it, in the order of the seeds: shape (runs,)."""
        found = (scores.get(metric) for scores in self.scores(cell).values())
        return np.array([value for value in found if value is not None], dtype=float)

    def curves(self, cell: Cell, name: str) -> np.ndarray:
        """A score such as "igd", of shape (runs, environments), with NaN where there is none."""
        found = self._details(cell, "environments", f"$.{self._stored_names.get(name, name)}")
        return np.array([curve for _, curve in found], dtype=float)

    def fronts(self, cell: Cell) -> dict[int, dict[str, Any]]:
        """By seed, the found and true fronts of a few environments. A study keeps its first's."""
        return {seed: each for seed, each in self._details(cell, "fronts") if "found" in each}

    def error_curves(self, cell: Cell) -> dict[int, ErrorCurve]:
        """By seed, one objective's current error against the evaluations since the change."""
        found = self._details(cell, "fronts", "$.error_curve")
        return {seed: ErrorCurve.of(np.array(errors)) for seed, errors in found}

    def to_frame(self, *, library: Library = "polars") -> Any:
        """A frame with a row for each finished run.

        Args:
            library: "polars" or "pandas".

        Returns:
            The columns `problem`, `setting`, `method` and `seed`, and one for each metric.

        Example:
            >>> results.to_frame(library="pandas").groupby("method")["migd"].median()
        """
        return as_frame(self.rows(), library)

    def rows(self) -> list[dict[str, Any]]:
        """The rows of `to_frame`, as dicts."""
        return [
            cell._asdict() | {"seed": seed} | scores
            for cell in self._keys
            for seed, scores in self.scores(cell).items()
        ]

    def environments(self, *, library: Library = "polars") -> Any:
        """A frame with a row for each finished run and environment.

        Args:
            library: "polars" or "pandas".

        Returns:
            The columns `problem`, `setting`, `method`, `seed` and `environment`, counted from 0,
            and that environment's counts and scores, such as `evaluations` and `igd`.

        Example:
            >>> results.environments().group_by("method", "environment").mean()
        """
        rows = [
            cell._asdict() | {"seed": seed, "environment": k} | dict(zip(run, values, strict=True))
            for cell in self._keys
            for seed, stored in self._details(cell, "environments")
            for run in [self._labelled(stored)]
            for k, values in enumerate(zip(*run.values(), strict=True))
        ]
        return as_frame(rows, library)

    def _labelled(self, stored: dict[str, Any]) -> dict[str, Any]:
        """With the user's metrics under their labels."""
        own = {label: stored.pop(name) for label, name in self._stored_names.items()}
        return stored | own

    def _details(self, cell: Cell, column: str, part: str = "$") -> list[tuple[int, Any]]:
        query = f"SELECT seed, json_extract({column}, ?) FROM runs WHERE key = ? ORDER BY seed"
        with reading(self.path) as database:
            rows = database.execute(query, (part, self._keys[cell])).fetchall()
        seeds = self.scores(cell)
        return [(seed, json.loads(text)) for seed, text in rows if text and seed in seeds]
