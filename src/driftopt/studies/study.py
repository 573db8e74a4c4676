"""`Study`: a comparison of methods, from Python or a TOML file, and the call that runs it."""

import tomllib
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Self

from driftopt.core.errors import InputError
from driftopt.core.files import PathLike
from driftopt.studies.results import Results
from driftopt.studies.runner import run_study
from driftopt.studies.spec import StudySpec


class Study(StudySpec):
    """Runs of methods x problems x change settings x seeds. The keywords are a study file's keys.

    Args:
        methods, problems: Lists of built-in names, "file.py:name", objects, or dicts with a `name`
            and any of `label`, `options` and `version`. A dict from labels to these works too.
        job: "track", or "advise" for methods that learn from logs.
        settings: A dict, or a list of dicts, of how the problem changes and what a method may
            spend. For tracking, their keys are keywords of `driftopt.track`.
        seeds: A count, meaning 1 to that number, or a list.
        metrics: Further metrics for the report, given like methods: built-in names, or your own
            functions, such as `lambda found, truth: ...`, which score one environment.
        control: The label of the method that the others are tested against; by default the first.
        test: "rank-sum", or "signed-rank" to compare the runs seed by seed.
        level: The significance level of the tests.
        title, description, tables: For the report.
        results: The SQLite file that `run` uses by default.
        folder: Where "file.py:name" is looked for.

    Raises:
        InputError: On a wrong key or value. `run` checks the rest before it starts anything.

    Example:
        >>> study = Study(methods=["dnsga2-a", "sgea"], problems=["FDA1", "DF5"], seeds=5)
        >>> results = study.run("study.sqlite")
        >>> print(driftopt.StudyReport(results).markdown())
    """

    @classmethod
    def load(cls, path: PathLike, **overrides: Any) -> Self:
        """Read a study file.

        Args:
            path: A TOML file. Its paths are relative to it, and so are its results by default.
            overrides: Keys that replace the file's.

        Example:
            >>> Study.load("study.toml", seeds=3).run()
        """
        file = Path(path)
        try:
            entries = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except UnicodeError:
            raise InputError(f"{path} is not UTF-8 text, which TOML has to be.") from None
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the study file {path}: {error}") from None
        entries = {"title": file.stem, "results": f"{file.stem}.sqlite", "folder": "."} | entries
        for key in ("results", "folder"):
            if isinstance(entries[key], str):
                entries[key] = file.parent / entries[key]
        try:
            return cls(**entries | overrides)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def run(
        self,
        results: PathLike | None = None,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        executor: Executor | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
        notify: Callable[[str], None] = lambda message: None,
    ) -> Results:
        """Do the runs that the results file does not hold yet, storing each as it ends.

        Args:
            results: The SQLite file, created if need be; by default the study's own.
            workers: The number of local processes; by default one per core.
            scheduler: The address of a Dask scheduler to run on instead.
            executor: Or any `concurrent.futures.Executor`.
            progress: Is called with the runs done and the runs to do.
            notify: Is called with each message for the user.

        Returns:
            All finished runs of this study, old and new. A run that failed is in their `failures`,
            and the next call tries it again.

        Example:
            >>> results = study.run("study.sqlite", workers=2, notify=print)
            >>> results.to_frame().group_by("method").mean()
        """
        return run_study(self, results, workers, scheduler, executor, progress, notify)
