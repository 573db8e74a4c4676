"""What a tracking run delivered in each environment, and how good that was."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.problems.problem import Problem
from driftopt.running import indicators
from driftopt.running.clocks import Clock
from driftopt.tracking.front import Front
from driftopt.tracking.tracker import Tracker

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Environment:
    """One stretch without a change. A score is NaN without a true front or a feasible point."""

    index: int
    t: float
    front: Front
    evaluations: int
    generations: int
    failures: int
    alarms: int  # changes that the tracker detected or was told of
    igd: float = math.nan
    ms: float = math.nan

    @property
    def feasible(self) -> bool:
        """Whether any point that meets the constraints was delivered."""
        return bool(self.front.feasible.any())

    def summary(self) -> dict[str, Any]:
        """Everything but the points themselves."""
        counts = {name: each for name, each in vars(self).items() if name not in ("index", "front")}
        sizes = {"points": len(self.front), "feasible": self.feasible}
        return {"environment": self.index} | counts | sizes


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
    def ms(self) -> float | None:
        return _mean(np.array([each.ms for each in self.environments]))

    @property
    def mhv(self) -> float | None:
        return _mean(self.hv)

    @property
    def mhvd(self) -> float | None:
        return _mean(self.hvd)

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each delivered point of each environment."""
        import polars as pl

        columns: dict[str, list[Any]] = {}
        for each in self.environments:
            for name, cells in each.front.columns(environment=each.index, t=each.t).items():
                columns.setdefault(name, []).extend(cells)
        return pl.DataFrame(columns, strict=False)

    def scores(self) -> "pl.DataFrame":
        """A polars frame with a row for each environment."""
        import polars as pl

        return pl.DataFrame([each.summary() for each in self.environments])

    def _scores(self, indicator: Callable[[Array, Array], float]) -> Array:
        scores = self.igd
        for k in np.flatnonzero(~np.isnan(scores)):
            each = self.environments[k]
            scores[k] = indicator(*comparable(self.problem, each.front, each.t))
        return scores


def comparable(problem: Problem, front: Front, t: float) -> tuple[Array, Array]:
    """The found and the true front as the indicators take them: minimized and scaled."""
    factor = problem.objectives.signs / problem.scale
    return front.F * factor, problem.front(t) * factor


def _mean(scores: Array) -> float | None:
    return None if np.isnan(scores[1:]).all() else float(scores[1:].mean())
