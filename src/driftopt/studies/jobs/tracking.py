"""One run of a tracking method in a study, reduced to scores and a few fronts."""

from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.core.points import Points
from driftopt.core.sampling import latin_hypercube
from driftopt.problems.catalogue import as_problem
from driftopt.problems.problem import Problem
from driftopt.running import indicators
from driftopt.running.clocks import Clock
from driftopt.running.environment import ERRORS
from driftopt.running.evaluator import Evaluator
from driftopt.running.outcome import Outcome
from driftopt.running.review import true_points
from driftopt.running.track import track, tracker_for
from driftopt.tracking.method import Method
from driftopt.tracking.recipes import recipe

KEYS = ("clock", "n_t", "changes", "first", "length", "population", "announce", "reference_point")
MEANS = {"migd": "igd", "ms": "ms", "mhv": "hv", "mhvd": "hvd"}
FIRST_SCORED = 1  # the first environment is a warm-up
_DRAWN_TIMES, _DRAWN_POINTS = 4, 250


def method_for(given: Any, options: dict[str, Any]) -> Method:
    method = recipe(given, **options) if isinstance(given, str) else given
    if not isinstance(method, Method):
        raise InputError(f"Expected a driftopt.tracking.Method or a method's name, not {given!r}.")
    return method


def problem_for(given: Any, options: dict[str, Any]) -> Problem:
    return as_problem(given, **options)


class TrackingRun:
    """Making one checks the settings and evaluates nothing."""

    def __init__(
        self,
        problem: Problem,
        method: Method,
        seed: int,
        *,
        clock: str = "evaluations",
        population: int = 100,
        announce: bool | None = None,
        reference_point: list[float] | None = None,
        **schedule: Any,
    ) -> None:
        self.problem, self.method, self.seed = problem, method, seed
        announce = problem.schedule.get("announce", False) if announce is None else announce
        self.population, self.announce, self.reference_point = population, announce, reference_point
        self.clock = Clock.of(clock, problem.schedule, **schedule)
        self.sign = int(problem.objectives.signs[0])
        if reference_point is not None and problem.has_front:
            raise InputError("reference_point is for problems whose true front is not known.")
        if reference_point is not None and len(reference_point) != len(problem.objectives):
            raise InputError(f"reference_point needs {len(problem.objectives)} values.")
        tracker_for(problem, self.clock, method, population, seed)
        #: After `run`: scores that are no means of curves, and what the figures need of every run.
        self.scores: dict[str, float | None] = {}
        self.drawn: dict[str, Any] | None = None

    def execute(self) -> dict[str, Any]:
        """The counts and scores of each environment."""
        problem = self.problem
        schedule: dict[str, Any] = vars(self.clock) | {"announce": self.announce, "predict": False}
        times = [self.clock.time(k) for k in range(self.clock.changes + 1)]
        references = [] if problem.has_front else [self._reference_at(t) for t in times]
        result = track(
            problem, self.method, self.seed, self.population, clock=schedule.pop("unit"), **schedule
        )
        columns = ["evaluations", "generations", "failures"] + ["igd", "ms"] * problem.has_front
        if result.environments[0].offline_error is not None:
            columns += ERRORS
            self.scores = {name: getattr(result, name) for name in ERRORS}
        if result.error_curve:
            self.drawn = {"error_curve": result.error_curve.errors.tolist()}
        curves: dict[str, Any] = {
            name: [getattr(each, name) for each in result.environments] for name in columns
        }
        if problem.has_front:
            self._found = [front.F for front in result.fronts]
            return curves | {"hv": np.nan_to_num(result.hv), "hvd": result.hvd}
        self._found = self._evaluated_afresh(result)
        signs = problem.objectives.signs
        volumes = [
            indicators.hypervolume(F * signs, reference) if len(F) else 0.0
            for F, reference in zip(self._found, references, strict=True)
        ]
        return curves | {"hv": volumes}

    def fronts(self) -> dict[str, Any] | None:
        """After `execute`: the found and true fronts of a few environments, for the figures."""
        problem, changes = self.problem, self.clock.changes
        if len(problem.objectives) < 2:
            return None
        # An odd spacing, since equal steps would meet a periodic problem in the same phase.
        chosen = np.unique(np.ceil(changes * np.linspace(0.35, 1, _DRAWN_TIMES) ** 2)).astype(int)
        times = [self.clock.time(k) for k in chosen.tolist()]
        return {
            "objectives": list(problem.objectives.names),
            "times": times,
            "found": [_drawable(self._found[k]) for k in chosen],
            "true": [_drawable(problem.front(t)) if problem.has_front else [] for t in times],
        }

    def _points(self, X: Array, t: float) -> Points:
        """Those that do not fail. These evaluations are not counted."""
        points = true_points(Evaluator(None, None, None, 0), self.problem, X, t)
        return points[points.ok]

    def _reference_at(self, t: float) -> Array:
        """The hypervolume's bound. By default a little beyond the worst of 32 fixed points."""
        space, signs = self.problem.space, self.problem.objectives.signs
        if self.reference_point is not None:
            return signs * np.array(self.reference_point)
        X = space.from_unit(latin_hypercube(np.random.default_rng(0), 32, len(space)))
        F = self._points(X, t).F
        if not len(F):
            return np.full(len(signs), -np.finfo(float).max)  # bounds nothing, for every method
        span = np.ptp(F, axis=0)
        return F.max(axis=0) + np.where(span > 0, 0.1 * span, 1.0)

    def _evaluated_afresh(self, result: Outcome) -> list[Array]:
        """Or a method that missed a change would be scored on the values from before it."""
        found, X = [], result.fronts[0].X
        for each in result.environments:
            X = each.front.X if len(each.front) else X
            if not len(X):
                found.append(each.front.F)
                continue
            points = self._points(X, each.t)
            found.append(points.F[points.violation <= 0] * self.problem.objectives.signs)
        return found


def _drawable(F: Array) -> list[list[float]]:
    kept = np.linspace(0, len(F) - 1, min(len(F), _DRAWN_POINTS)).round().astype(int)
    return [[float(f"{value:.7g}") for value in row] for row in F[kept].tolist()]


RUN = TrackingRun
