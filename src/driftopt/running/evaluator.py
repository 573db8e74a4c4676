"""Gets the values of a batch, whatever goes wrong: a point that fails becomes a row of NaN."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.errors import InputError, check_number
from driftopt.problems.problem import Problem
from driftopt.running.attempts import Attempt, Backend, attempt

MAX_WORKERS = 1_000
Keep = Callable[[Indices, Array, int], None]  # rows that are settled, their values, their repeats


class Evaluator:
    def __init__(
        self, workers: int | None, executor: Any, timeout: float | None, retries: int
    ) -> None:
        self.retries = check_number("retries", retries, 0, 1_000, whole=True)
        self.backend = _backend(workers, executor, timeout)
        self.repeats = 0  # calls for a point beyond its first
        self.failure = ""  # the latest failure: where, and why

    def __call__(self, problem: Problem, X: Array, t: float, keep: Keep | None = None) -> Array:
        """F and G side by side. `keep` hears of each row as soon as it is settled."""
        whole = (
            attempt(problem, X, t) if problem.vectorized and self.backend.takes_batches else None
        )
        if keep is None and isinstance(whole, np.ndarray) and np.isfinite(whole).all():
            return whole
        # One bad point spoils a vectorized call, so each gets a try on its own, retries or not.
        spoilt = isinstance(whole, str) and len(X) > 1
        last_try = self.retries + spoilt
        values = np.full((len(X), len(problem.objectives) + problem.n_constrained), np.nan)
        rows = np.arange(len(X))
        for tried in range(spoilt, last_try + 1):
            self.repeats += len(rows) if tried else 0
            results: Iterable[tuple[Indices, Attempt]]
            if whole is not None and not tried:
                results = [(rows, whole)]
            else:
                results = ((rows[[i]], each) for i, each in self.backend.each(problem, X[rows], t))
            for some, result in results:
                good = self._succeeded(problem, X[some], t, result)
                if not isinstance(result, str):
                    values[some[good]] = result[good]
                if keep:
                    settled = some if tried == last_try else some[good]
                    keep(settled, values[settled], tried)
            rows = rows[np.isnan(values[rows, 0])]
            if not len(rows):
                break
        return values

    def _succeeded(self, problem: Problem, X: Array, t: float, result: Attempt) -> Any:
        """A mask of the rows that did. Remembers why another did not."""
        raised = isinstance(result, str)
        good: Any = np.zeros(len(X), dtype=bool) if raised else np.isfinite(result).all(axis=1)
        if not good.all():
            reason = result if raised else "It returned NaN, infinity or None."
            self.failure = f"At t = {t:g}, for {problem.space.decode(X[good.argmin()])}:\n{reason}"
        return good


def _backend(workers: int | None, executor: Any, timeout: float | None) -> Backend:
    if workers is None and executor is None and timeout is None:
        return Backend()
    from driftopt.running.workers import ExecutorBackend, ProcessBackend

    if timeout is not None:
        timeout = check_number("timeout", timeout, 1e-3, 1e6)
    if executor is None:  # only a process can be stopped, so a time limit brings one
        count = 1 if workers is None else workers
        return ProcessBackend(check_number("workers", count, 1, MAX_WORKERS, whole=True), timeout)
    if workers is not None:
        raise InputError("Give workers or an executor, not both.")
    return ExecutorBackend(executor, timeout)
