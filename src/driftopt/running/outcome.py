"""What a tracking run delivered in each environment, and how good that was."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.data.frames import Library, as_frame
from driftopt.problems.problem import Problem
from driftopt.running import indicators
from driftopt.running.clocks import Clock
from driftopt.running.current_error import ErrorCurve
from driftopt.running.environment import Environment, beside
from driftopt.running.gains import Gain, gains
from driftopt.running.review import comparable
from driftopt.tracking.front import Front
from driftopt.tracking.tracker import Tracker


@dataclass(frozen=True, eq=False)
class Outcome:
    """The result of `track`. Means leave out the first environment, and are None without scores."""

    problem: Problem
    method: str
    clock: Clock
    environments: list[Environment] = field(repr=False)
    tracker: Tracker = field(repr=False)
    evaluations: int  # points that the method paid for, failed ones included
    failures: int
    repeats: int  # further calls for points that had failed
    last_failure: str = field(repr=False)
    error_curve: ErrorCurve | None = field(default=None, repr=False)

    @property
    def seed(self) -> int:
        return self.tracker.seed

    @property
    def finished(self) -> bool:
        """False if the run was stopped; `environments` then holds those that were completed."""
        return len(self.environments) > self.clock.changes

    @property
    def fronts(self) -> list[Front]:
        return [each.front for each in self.environments]

    @property
    def igd(self) -> Array:
        """One value for each environment, the first included; so are `hv` and `hvd`."""
        return np.array([each.igd for each in self.environments])

    @cached_property
    def hv(self) -> Array:
        return self._scores(lambda A, R: indicators.hypervolume(A, indicators.reference_point(R)))

    @cached_property
    def hvd(self) -> Array:
        return self._scores(indicators.hypervolume_difference)

    @property
    def migd(self) -> float | None:
        return _mean(self.igd)

    @property
    def predicted_igd(self) -> Array:
        """The true score of each environment's predicted front."""
        return np.array([each.predicted_igd for each in self.environments])

    @property
    def predicted_migd(self) -> float | None:
        return _mean(self.predicted_igd)

    @property
    def offline_error(self) -> float | None:
        """One objective's current error, as a mean over all evaluations from the first on."""
        errors = [each.offline_error for each in self.environments]
        return _overall(errors, [each.evaluations for each in self.environments])

    @property
    def error_before_change(self) -> float | None:
        """The current error at an environment's end, as a mean over all, the first included."""
        return _overall([each.error_before_change for each in self.environments])

    @property
    def compared(self) -> list[Environment]:
        """Those with checks, but for the one whose recommendation is held."""
        return [each for each in self.environments if each.held][self.problem.start is None :]

    @property
    def gains(self) -> dict[str, Gain]:
        """Each objective's gain over never changing. Empty without `compare`."""
        return gains(self.compared, self.problem.objectives)

    @property
    def ms(self) -> float | None:
        return _mean(np.array([each.ms for each in self.environments]))

    @property
    def mhv(self) -> float | None:
        return _mean(self.hv)

    @property
    def mhvd(self) -> float | None:
        return _mean(self.hvd)

    def to_frame(self, predicted: bool = False, *, library: Library = "polars") -> Any:
        """A "polars" or "pandas" frame with a row for each measured, or `predicted`, point."""
        columns: dict[str, list[Any]] = {}
        for each in self.environments:
            for name, cells in each.columns(predicted).items():
                columns.setdefault(name, []).extend(cells)
        return as_frame(columns, library)

    def scores(self, *, library: Library = "polars") -> Any:
        """A "polars" or "pandas" frame with a row for each environment."""
        rows = [beside(each.summary(), each.context) for each in self.environments]
        return as_frame(rows, library)

    def _scores(self, indicator: Callable[[Array, Array], float]) -> Array:
        scores = self.igd
        for k in np.flatnonzero(~np.isnan(scores)):
            each = self.environments[k]
            scores[k] = indicator(*comparable(self.problem, each.front, each.t))
        return scores


def _mean(scores: Array) -> float | None:
    return None if np.isnan(scores[1:]).all() else float(scores[1:].mean())


def _overall(errors: list[float | None], weights: list[int] | None = None) -> float | None:
    scores = np.array(errors, dtype=float)
    return None if np.isnan(scores).all() else float(np.average(scores, weights=weights))
