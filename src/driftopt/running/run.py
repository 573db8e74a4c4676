"""One tracking run: the ask/tell loop under a clock, with the books that it keeps."""

import copy
import math
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.dominance import non_dominated
from driftopt.core.errors import InputError
from driftopt.core.points import Points
from driftopt.problems.problem import Problem
from driftopt.running import indicators
from driftopt.running.clocks import Clock
from driftopt.running.evaluator import Evaluator
from driftopt.running.outcome import Environment, Outcome, comparable
from driftopt.tracking.front import Front
from driftopt.tracking.recipes import describe
from driftopt.tracking.tracker import Tracker

if TYPE_CHECKING:
    from driftopt.running.checkpoint import Checkpoint


@dataclass
class Counts:
    """Totals since the start of the run."""

    evaluations: int = 0
    generations: int = 0
    failures: int = 0
    alarms: int = 0


class Run:
    """A callback gets this. It may read `tracker`, `t`, `environments`, `done` and `total`."""

    def __init__(
        self, problem: Problem, tracker: Tracker, clock: Clock, evaluator: Evaluator, announce: bool
    ) -> None:
        self.tracker, self.clock, self.total = tracker, clock, clock.total
        self.environments: list[Environment] = []  # the finished ones
        self.t = 0.0
        self.checkpoint: Checkpoint | None = None
        self._evaluator, self._announce = evaluator, announce
        self._original = self._problem = problem
        self._now, self._at_change = Counts(), Counts()
        self._entered = 0  # the environment that the problem and the tracker are ready for
        self.failed_in_a_row = 0

    @property
    def done(self) -> int:
        """How much of `total` has passed, in the clock's unit."""
        return getattr(self._now, self.clock.unit)

    @property
    def finished(self) -> bool:
        return len(self.environments) > self.clock.changes

    @property
    def hopeless(self) -> bool:
        """Whether nothing has ever worked, or a whole environment has failed and the next does."""
        streak, now = self.failed_in_a_row, self._now
        enough = max(50, self.tracker.population)
        if now.failures == now.evaluations:
            return streak >= enough or (streak > 0 and self.finished)
        current = now.evaluations - self._at_change.evaluations
        last = self.environments[-1].evaluations if self.environments else math.inf
        # Failures began before the last environment did, and have gone on for long since it ended.
        return streak >= current + last and streak - last >= 2 * enough

    def step(self) -> None:
        """Evaluate one batch, or the part of it that comes before the next change."""
        k, tracker, now = len(self.environments), self.tracker, self._now
        if self._entered < k:
            self._enter(k)
        end = getattr(self._at_change, self.clock.unit) + self.clock.length_of(k)
        X = tracker.ask(end - now.evaluations if self.clock.unit == "evaluations" else None)
        if self.checkpoint:
            values = self.checkpoint.evaluate(
                self._evaluator, self._problem, X, self.t, now.evaluations
            )
        else:
            values = self._evaluator(self._problem, X, self.t)
        failed = tracker.failures
        if tracker.constraints:
            tracker.tell(X, values[:, : -tracker.constraints], values[:, -tracker.constraints :])
        else:
            tracker.tell(X, values)
        failed = tracker.failures - failed
        self.failed_in_a_row = self.failed_in_a_row + failed if failed == len(X) else 0
        now.evaluations += len(X)
        now.failures += failed
        now.generations = tracker.generations
        if self.done >= end:
            self._end_environment(k)

    def outcome(self) -> Outcome:
        method = self.tracker.method
        return Outcome(
            self._original,
            method if isinstance(method, str) else type(method).__name__,
            self.clock,
            list(self.environments),
            self.tracker,
            self._now.evaluations,
            self._now.failures,
            self._evaluator.repeats,
            self._evaluator.failure,
        )

    def _enter(self, k: int) -> None:
        self._move_problem(k)
        if self._announce or self._problem.space != self.tracker.space:
            self.tracker.notify_change(self._problem.space)

    def _move_problem(self, k: int) -> None:
        self._entered, self.t = k, self.clock.time(k)
        delivered = (self.environments[i].front for i in reversed(range(k)))
        if (front := next(filter(len, delivered), None)) is not None:
            self._problem = self._problem.following(self.t, front)

    def _end_environment(self, k: int) -> None:
        self._now.alarms = self.tracker.changes
        before = vars(self._at_change)
        spent = {name: count - before[name] for name, count in vars(self._now).items()}
        front, igd, ms = self.tracker.front, math.nan, math.nan
        if self._problem.has_front:
            front = self._evaluated_afresh(front if len(front) else self.tracker.previous_front)
            if front.feasible.any():
                A, R = comparable(self._problem, front, self.t)
                igd, ms = indicators.igd(A, R), indicators.maximum_spread(A, R)
        elif spent["failures"] == spent["evaluations"]:  # all that the tracker holds is from before
            front = replace(front, X=front.X[:0], F=front.F[:0], G=front.G[:0])
        self.environments.append(Environment(k, self.t, front, **spent, igd=igd, ms=ms))
        self._at_change = replace(self._now)

    def _evaluated_afresh(self, front: Front) -> Front:
        """The delivered points that are non-dominated by their true values. This is not counted."""
        if not len(front):
            return front
        signs = front.objectives.signs
        values: Array = copy.copy(self._evaluator)(self._problem, front.X, self.t)
        F, G = values[:, : len(signs)] * signs, values[:, len(signs) :]
        best = non_dominated(Points.measured(front.X, F, G))
        best = best[np.argsort(best.F[:, 0], kind="stable")]
        return replace(front, X=best.X, F=best.F * signs, G=best.G)

    def settings(self) -> dict[str, Any]:
        """What a resumed run must have in common with the saved one. It may have more changes."""
        problem, clock = self._original, self.clock
        return {
            "problem": [problem.name, dict(problem.options)],
            "space": problem.space.to_json(),
            "objectives": list(map(list, problem.objectives.directions.items())),
            "constraints": problem.constraints,
            "method": describe(self.tracker.method),
            "population": self.tracker.population,
            "clock": clock.unit,
            "n_t": clock.n_t,
            "first": clock.first,
            "length": list(clock.length) if isinstance(clock.length, tuple) else clock.length,
            "announce": self._announce,
        }

    def to_tree(self) -> dict[str, Any]:
        return {
            "settings": self.settings(),
            "counts": [asdict(self._now), asdict(self._at_change)],
            "entered": self._entered,
            "repeats": self._evaluator.repeats,
            "last_failure": self._evaluator.failure,
            "environments": [
                vars(each) | {"front": [each.front.X, each.front.F, each.front.G]}
                for each in self.environments
            ],
        }

    def resume(self, path: Any, seed: int | None) -> None:
        """Take the place of the run that is saved at `path`."""
        tracker = Tracker.load(path, self.tracker.method)
        if not isinstance(tracker.extra, dict) or "track" not in tracker.extra:
            raise InputError(f"{path} holds a saved Tracker, not a checkpoint of track.")
        tree, tracker.extra = tracker.extra["track"], None
        saved = tree["settings"] | {"seed": tracker.seed}
        for name, value in (({} if seed is None else {"seed": seed}) | self.settings()).items():
            if saved[name] != value:
                raise InputError(
                    f"{path} is the checkpoint of a run with {name} {saved[name]}, not {value}. "
                    "Use the same settings to resume it, or another file to start anew."
                )
        if tree["entered"] > self.clock.changes:
            raise InputError(f"{path} is already past change {self.clock.changes}.")
        self.tracker = tracker
        self._now, self._at_change = (Counts(**each) for each in tree["counts"])
        self._evaluator.repeats, self._evaluator.failure = tree["repeats"], tree["last_failure"]
        for k, each in enumerate(tree["environments"], 1):  # the bounds follow from the fronts
            X, F, G = each["front"]
            front = Front(X, F, G, self._problem.space, self._problem.objectives)
            self.environments.append(Environment(**each | {"front": front}))
            if k <= tree["entered"]:
                self._move_problem(k)
