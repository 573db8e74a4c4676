"""The current error of one objective: how far the best evaluation since the change is from optimal.

Its mean over all evaluations is the offline error, and its last value the error before change.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.problems.problem import Problem

#: The counts at which the curve is kept: those with two significant digits.
MARKS = np.concatenate([np.arange(1, 10), np.outer(10 ** np.arange(12), np.arange(10, 100)).flat])
HELD = 4096  # rows that are gathered before they are worked through, as batches can be tiny


class ErrorCurve(NamedTuple):
    """The current error after so many evaluations, as a mean over the environments that long."""

    evaluations: Indices
    errors: Array

    @classmethod
    def of(cls, errors: Array) -> "ErrorCurve":
        return cls(MARKS[: len(errors)], errors)


class ErrorMeter:
    """Follows the current error through a run. No result depends on how the rows were batched.

    Failed and infeasible rows take time but improve nothing. Those before an environment's first
    feasible row are charged that row's error, so that a late start earns nothing.
    """

    def __init__(self, problem: Problem, time: Callable[[], float]) -> None:
        self._problem, self._time = problem, time
        self._held: list[Array] = []
        self._n_held = 0
        self._sums, self._counts = np.zeros(0), np.zeros(0)  # of ended environments, at each mark
        self._begin()

    def add(self, values: Array) -> None:
        """Take a batch's F and G, side by side and without noise."""
        self._held.append(values)
        self._n_held += len(values)
        if self._n_held >= HELD:
            self._work()

    def end(self, evaluations: int) -> tuple[float, float]:
        """Close an environment of so many evaluations. Returns its offline and its last error."""
        self._work()
        # A checkpoint of an earlier release does not have the errors of its evaluations.
        known = self._rows == evaluations and self._error < math.inf
        offline, last = (self._total / self._rows, self._error) if known else (math.nan, math.nan)
        if known:
            size = len(self._marked)
            more = np.zeros(max(size - len(self._sums), 0))
            self._sums, self._counts = np.append(self._sums, more), np.append(self._counts, more)
            self._sums[:size] += self._marked
            self._counts[:size] += 1
        self._begin()
        return offline, last

    def curve(self) -> ErrorCurve | None:
        return ErrorCurve.of(self._sums / self._counts) if len(self._sums) else None

    def to_tree(self) -> list[Any]:
        self._work()
        return [self._sums, self._counts, self._marked, self._rows, self._total, self._error]

    def restore(self, tree: list[Any]) -> None:
        self._sums, self._counts, self._marked, self._rows, self._total, self._error = tree

    def _begin(self) -> None:
        self._rows, self._total, self._error, self._marked = 0, 0.0, math.inf, np.zeros(0)
        self._optimum: float | None = None

    def _work(self) -> None:
        if not self._n_held:
            return
        errors = np.minimum.accumulate(np.minimum(self._errors_of_held(), self._error))
        self._held, self._n_held = [], 0
        if self._error == math.inf:
            waited = np.count_nonzero(errors == math.inf)
            self._rows, errors = self._rows + int(waited), errors[waited:]
            if not len(errors):
                return
            self._total = self._rows * float(errors[0])
            self._marked = np.full(MARKS.searchsorted(self._rows, "right"), errors[0])
        marks = MARKS[len(self._marked) : MARKS.searchsorted(self._rows + len(errors), "right")]
        self._marked = np.append(self._marked, errors[marks - self._rows - 1])
        # One by one, since a pairwise sum would round by where the rows were cut.
        self._total = float(np.append(self._total, errors).cumsum()[-1])
        self._rows, self._error = self._rows + len(errors), float(errors[-1])

    def _errors_of_held(self) -> Array:
        problem, sign = self._problem, self._problem.objectives.signs[0]
        if self._optimum is None:
            self._optimum = (sign * problem.front(self._time())).min(initial=math.inf)
        values = np.concatenate(self._held)
        F, G = values[:, :1], values[:, 1:]
        counts = np.isfinite(F[:, 0]) & (problem.results.as_constraints(F, G) <= 0).all(axis=1)
        # A stated optimum may be rounded, and a row then beat it.
        return np.where(counts, np.maximum(sign * F[:, 0] - self._optimum, 0), math.inf)
