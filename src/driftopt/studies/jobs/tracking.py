"""One run of a tracking method in a study, reduced to scores and a few fronts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.core.points import Points
from driftopt.core.sampling import latin_hypercube
from driftopt.problems.benchmark import Benchmark
from driftopt.problems.catalogue import as_problem
from driftopt.problems.problem import Problem
from driftopt.problems.simulated import Simulated
from driftopt.running import indicators
from driftopt.running.clocks import Clock
from driftopt.running.environment import ERRORS, Environment
from driftopt.running.evaluator import Evaluator
from driftopt.running.outcome import Outcome
from driftopt.running.review import comparable, true_points
from driftopt.running.track import track, tracker_for
from driftopt.studies.jobs.losses import losses
from driftopt.tracking.front import Front
from driftopt.tracking.method import Method, Proposer
from driftopt.tracking.recipes import recipe

KEYS = (
    *("clock", "n_t", "changes", "first", "length", "population", "announce"),
    *("budget", "predict", "confidence", "reference_point"),
)
MEANS = {"migd": "igd", "ms": "ms", "mhv": "hv", "mhvd": "hvd"}
MEANS |= {"migd_plus": "igd_plus", "mgd": "gd", "spacing": "spacing", "loss": "loss"}
OFFERED = ("found", "truth", "X", "F", "t", "context", "problem")  # to a user's metric
FIRST_SCORED = 1  # the first environment is a warm-up
_DRAWN_TIMES, _DRAWN_POINTS = 4, 250
_SAMPLE, _CHEAP_SAMPLE = 32, 1000  # fixed points of a user's problem, and of a built-in one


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
        budget: int | None = None,
        predict: bool | None = None,
        confidence: float = 0.9,
        **schedule: Any,
    ) -> None:
        self.clock = Clock.of(clock, problem.schedule, **schedule)
        self.problem, self.method, self.seed = problem.timed(self.clock.n_t), method, seed
        announce = problem.schedule.get("announce", False) if announce is None else announce
        self.population, self.reference_point = population, reference_point
        self.has_loss = bool(
            problem.context_names or isinstance(problem, Simulated) or budget or predict
        )
        # A published method is judged by what it measured, not by a model that it does not have.
        if predict is None and not (self.has_loss and isinstance(method, Proposer)):
            predict = False
        self._keywords: dict[str, Any] = {
            "announce": announce,
            "budget": budget,
            "predict": predict,
            "confidence": confidence,
        }
        self.sign = int(problem.objectives.signs[0])
        if reference_point is not None and problem.has_front:
            raise InputError("reference_point is for problems whose true front is not known.")
        if reference_point is not None and len(reference_point) != len(problem.objectives):
            raise InputError(f"reference_point needs {len(problem.objectives)} values.")
        tracker_for(problem, self.clock, method, population, seed, budget, confidence=confidence)
        #: After `execute`: scores that are no means of curves, and what each run has drawn.
        self.scores: dict[str, float | None] = {}
        self.drawn: dict[str, Any] | None = None

    def execute(self) -> dict[str, Any]:
        """The counts and scores of each environment."""
        problem = self.problem
        schedule: dict[str, Any] = vars(self.clock) | self._keywords
        times = [self.clock.time(k) for k in range(self.clock.changes + 1)]
        sampled = self.has_loss or not (problem.has_front or self.reference_point)
        samples = [self._sample(t) for t in times] if sampled else []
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
        self._environments = result.environments
        if problem.has_front:
            self._fronts = result.fronts
            curves |= {"hv": np.nan_to_num(result.hv), "hvd": result.hvd}
        else:
            self._fronts = self._reevaluated(result)
            curves["hv"] = self._hypervolumes(samples)
        curves |= self._further_indicators()
        if self.has_loss:
            recommended = [self._recommended(each) for each in result.environments]
            curves["loss"] = losses(problem, times, recommended, samples)
        return curves

    def delivered(self) -> Iterator[dict[str, Any] | None]:
        """After `execute`: for each environment, what is `OFFERED`; None if nothing is feasible."""
        problem = self.problem
        for each, front in zip(self._environments, self._fronts, strict=True):
            if not front.feasible.any():
                yield None
                continue
            found, truth = problem.objectives.costs(front.F), None
            if problem.has_front:
                found, truth = comparable(problem, front, each.t)
            values = found, truth, front.X, front.F, each.t, each.context, problem
            yield dict(zip(OFFERED, values, strict=True))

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
            "found": [_drawable(self._fronts[k].F) for k in chosen],
            "true": [_drawable(problem.front(t)) if problem.has_front else [] for t in times],
        }

    def _further_indicators(self) -> dict[str, list[float]]:
        """Those that `track` does not report."""
        chosen: dict[str, Callable[[Array, Array], float]] = {}
        if self.problem.has_front:
            chosen = {"igd_plus": indicators.igd_plus, "gd": indicators.gd}
        if len(self.problem.objectives) > 1:
            chosen["spacing"] = lambda found, _: indicators.spacing(found)
        curves: dict[str, list[float]] = {name: [] for name in chosen}
        for each in self.delivered():
            for name, indicator in chosen.items():
                curves[name].append(indicator(each["found"], each["truth"]) if each else np.nan)
        return curves

    def _points(self, X: Array, t: float) -> Points:
        """These evaluations are not counted."""
        return true_points(Evaluator(None, None, None, 0), self.problem, X, t)

    def _costs(self, X: Array, t: float) -> Points:
        """As `_points`, but with the distance from a value to hit."""
        points, objectives = self._points(X, t), self.problem.objectives
        return Points(X, objectives.costs(points.F * objectives.signs), points.G, points.violation)

    def _sample(self, t: float) -> Points:
        """Fixed points that show the range of the problem's values, without those that fail."""
        space = self.problem.space
        size = _CHEAP_SAMPLE if isinstance(self.problem, Benchmark | Simulated) else _SAMPLE
        X = space.from_unit(latin_hypercube(np.random.default_rng(0), size, len(space)))
        points = self._costs(X, t)
        return points[points.ok]

    def _recommended(self, ended: Environment) -> Points | None:
        """The true values of the front to act on; with one objective, of its best point."""
        front = ended.predicted if ended.basis == "predicted" else ended.front
        if not front:
            return None
        return self._costs(front.X if len(front.objectives) > 1 else front.pick().x[None], ended.t)

    def _hypervolumes(self, samples: list[Points]) -> list[float]:
        costs, volumes = self.problem.objectives.costs, []
        for k, front in enumerate(self._fronts):
            given = self.reference_point
            bound = costs(np.array(given, dtype=float)) if given else _beyond(samples[k].F)
            volumes.append(indicators.hypervolume(costs(front.F), bound) if len(front) else 0.0)
        return volumes

    def _reevaluated(self, result: Outcome) -> list[Front]:
        """Or a method that missed a change would be scored on the values from before it."""
        fronts, latest, problem = [], result.fronts[0], self.problem
        for each in result.environments:
            front = latest = each.front if len(each.front) else latest
            if len(front):
                points = self._points(front.X, each.t)
                points = points[points.violation <= 0]
                F, G = points.F * problem.objectives.signs, problem.results.as_measured(points.G)
                front = replace(front, X=points.X, F=F, G=G, assured=True)
            fronts.append(front)
        return fronts


def _beyond(F: Array) -> Array:
    """The hypervolume's default bound: a little beyond the worst of the rows."""
    if not len(F):
        return np.full(F.shape[1], -np.finfo(float).max)  # bounds nothing, for every method
    span = np.ptp(F, axis=0)
    return F.max(axis=0) + np.where(span > 0, 0.1 * span, 1.0)


def _drawable(F: Array) -> list[list[float]]:
    kept = np.linspace(0, len(F) - 1, min(len(F), _DRAWN_POINTS)).round().astype(int)
    return [[float(f"{value:.7g}") for value in row] for row in F[kept].tolist()]


RUN = TrackingRun
