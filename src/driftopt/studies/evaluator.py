"""Gets the values of a batch, whatever goes wrong: a point that fails becomes a row of NaN."""

from collections.abc import Callable
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.errors import InputError, check_number
from driftopt.problems.problem import Problem
from driftopt.studies.attempts import Attempt, Place, attempt

MAX_WORKERS = 1_000
Keep = Callable[[Indices, Array, int], None]  # rows that are settled, their values, their repeats


class Evaluator:
    def __init__(
        self, workers: int | None, executor: Any, timeout: float | None, retries: int
    ) -> None:
        self.retries = check_number("retries", retries, 0, 1_000, whole=True)
        self.place = _place(workers, executor, timeout)
        self.repeats = 0  # calls for a point beyond its first
        self.failure = ""  # the latest failure: where, and why

    def __call__(self, problem: Problem, X: Array, t: float, keep: Keep | None = None) -> Array:
        """F and G side by side. `keep` hears of each row as soon as it is settled."""
        values, rows = None, np.arange(len(X))
        whole = problem.vectorized and self.place.takes_batches
        tried, tries = 0, 1 + self.retries
        while len(rows) and tried < tries:
            if not whole:
                outcomes: Any = (
                    (rows[i : i + 1], result) for i, result in self.place.each(problem, X[rows], t)
                )
            else:
                result = attempt(problem, X[rows] if tried else X, t)
                if isinstance(result, str) and len(rows) > 1:
                    # One bad point spoils a vectorized call, so each gets another try on its own.
                    self.repeats += len(rows) * (tried > 0)
                    whole, tried, tries = False, tried + 1, tries + 1
                    continue
                if not (tried or keep or isinstance(result, str)) and np.isfinite(result).all():
                    return result
                outcomes = [(rows, result)]
            if values is None:
                values = np.full((len(X), len(problem.objectives) + problem.constraints), np.nan)
            self.repeats += len(rows) * (tried > 0)
            for some, result in outcomes:
                good = self._note(problem, X[some], t, result)
                if good.any():
                    values[some[good]] = result[good]
                settled = some if tried + 1 == tries else some[good]
                if keep and len(settled):
                    keep(settled, values[settled], tried)
            rows, tried = rows[np.isnan(values[rows, 0])], tried + 1
        assert values is not None
        return values

    def _note(self, problem: Problem, X: Array, t: float, result: Attempt) -> np.ndarray:
        """Which rows succeeded. Remembers why another did not."""
        if isinstance(result, str):
            good, reason = np.zeros(len(X), dtype=bool), result
        else:
            good, reason = np.isfinite(result).all(axis=1), "It returned NaN, infinity or None."
        if not good.all():
            self.failure = f"At t = {t:g}, for {problem.space.decode(X[good.argmin()])}:\n{reason}"
        return good


def _place(workers: int | None, executor: Any, timeout: float | None) -> Place:
    if workers is None and executor is None and timeout is None:
        return Place()
    from driftopt.studies.workers import InWorkers, OnExecutor

    if timeout is not None:
        timeout = check_number("timeout", timeout, 1e-3, 1e6)
    if executor is None:  # only a process can be stopped, so a time limit brings one
        count = 1 if workers is None else workers
        return InWorkers(check_number("workers", count, 1, MAX_WORKERS, whole=True), timeout)
    if workers is not None:
        raise InputError("Give workers or an executor, not both.")
    return OnExecutor(executor, timeout)
