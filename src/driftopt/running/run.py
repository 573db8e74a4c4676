"""One tracking run: the ask/tell loop under a clock, with its counts and scores."""

import copy
import math
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from driftopt import __version__
from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.problems.problem import Problem
from driftopt.problems.simulated import Simulated
from driftopt.running import review
from driftopt.running.clocks import Clock
from driftopt.running.current_error import ErrorMeter
from driftopt.running.environment import Environment
from driftopt.running.evaluator import Evaluator
from driftopt.running.outcome import Outcome
from driftopt.running.rounds import ask_round
from driftopt.tracking.recipes import describe
from driftopt.tracking.tracker import Tracker

if TYPE_CHECKING:
    from driftopt.running.checkpoint import Checkpoint

# What a checkpoint of release 0.1.0 does not state.
_UNSTATED: dict[str, Any] = {
    "context": [],
    "limits": {},
    "start": None,
    "budget": None,
    "confidence": 0.9,
    "rules": [],
    "max_move": {},
    "safe": False,
    "formulas": {},
}


@dataclass(frozen=True)
class RunOptions:
    announce: bool | None  # None: wherever a value could go stale
    budget: int | None  # as given: the clock's own may change when a finished run is extended
    predict: bool
    compare: bool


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
        self,
        problem: Problem,
        tracker: Tracker,
        clock: Clock,
        evaluator: Evaluator,
        options: RunOptions,
    ) -> None:
        self.tracker, self.clock, self.total = tracker, clock, clock.total
        self.environments: list[Environment] = []  # the finished ones
        self.t = 0.0
        self.checkpoint: Checkpoint | None = None
        self._evaluator, self._options = evaluator, options
        self._original = self._problem = problem
        self._now, self._at_change = Counts(), Counts()
        self._entered = 0  # the environment that the problem and the tracker are ready for
        self._saved_workers = 1  # of the run that wrote the journal
        self.failed_in_a_row = 0
        self._noise = self._exact = None
        if isinstance(source := problem.source, Simulated) and source.noise.deviations.any():
            self._noise, self._exact = copy.copy(source.noise), source.without_noise()
        self._errors = self._noiseless = None
        if problem.has_front and len(problem.objectives) == 1:
            self._errors = ErrorMeter(problem, lambda: self.t)
            if not isinstance(problem, Simulated) and problem.without_noise() is not problem:
                self._noiseless = problem.without_noise()  # its noise is within `evaluate`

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
        end = self._end_of(k)
        X = self._ask(k, end)
        problem = self._exact or self._problem.source
        if self.checkpoint:
            values = self.checkpoint.evaluate(self._evaluator, problem, X, self.t, now.evaluations)
        else:
            values = self._evaluator(problem, X, self.t)
        self._score(X, values)
        failed = tracker.failures
        tracker.tell(X, *self._measured(X, values))
        failed = tracker.failures - failed
        self.failed_in_a_row = self.failed_in_a_row + failed if failed == len(X) else 0
        now.evaluations += len(X)
        now.failures += failed
        now.generations = tracker.generations
        if self.done >= end:
            self._end_environment(k)

    def take_over(self, checkpoint: "Checkpoint") -> None:
        """Add the journal of another release as measurements, each to its own environment."""
        tracker, now, rows = self.tracker, self._now, checkpoint.take_journal()
        self._evaluator.repeats += int(rows[:, 0].sum())
        while len(rows) and not self.finished:
            k = len(self.environments)
            if self._entered < k:
                self._move_problem(k)
                tracker.notify_change(self._problem.space)  # no detector sees added rows
            if context := self._problem.context_of(k, self.t):
                tracker.ask(1, context)
                tracker.cancel(tracker.pending.ids)
            left = self._end_of(k) - self.done
            if self.clock.unit == "evaluations":
                spent = sure = rows[:left]
            else:  # the journal does not say where generations end, but none is much shorter
                spent, sure = rows, rows[: (left - 1) * tracker.population]
            space = tracker.space
            X, values = np.hsplit(sure[:, 1:], [len(space)])
            inside = ((space.lower <= X) & (space.upper >= X)).all(axis=1)
            tracker.add(X[inside], *self._measured(X[inside], values[inside]))
            if (tracker.safe or tracker.max_move) and inside.any():  # the next step is from there
                tracker.ask(1, current=space.decode(X[inside][-1]))
                tracker.cancel(tracker.pending.ids)
            self._score(*np.hsplit(spent[:, 1:], [len(space)]))
            now.evaluations += len(spent)
            now.failures += int(np.isnan(spent[:, -1]).sum())
            rows = rows[len(spent) :]
            if self.done >= self._end_of(k):
                self._end_environment(k)
        checkpoint.save(tracker, self.to_tree())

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
            self._errors.curve() if self._errors else None,
        )

    @property
    def _workers(self) -> int:
        """Only rounds of the journal's size ask for its points again."""
        replaying = self.checkpoint and self.checkpoint.replaying
        return self._saved_workers if replaying else self._evaluator.backend.workers

    def _end_of(self, k: int) -> int:
        return getattr(self._at_change, self.clock.unit) + self.clock.length_of(k)

    def _score(self, X: Array, values: Array) -> None:
        if self._errors and len(X):
            values = self._problem.derived(X, values, self.t)
        if self._noiseless and len(X):  # uncounted, so on a copy of the evaluator
            exact = copy.copy(self._evaluator)(self._noiseless, X, self.t)
            values = np.where(np.isnan(values), np.nan, exact)
        if self._errors:
            self._errors.add(values.copy())  # a function may reuse the array that it returns

    def _measured(self, X: Array, values: Array) -> tuple[Any, Array | None]:
        """F and G, with the problem's noise."""
        if self._noise:
            values = self._noise.added(values, X, self.t)
        return self._problem.as_told(values)

    def _ask(self, k: int, end: int) -> Array:
        tracker, spent = self.tracker, self._now.evaluations
        is_new = spent == self._at_change.evaluations
        context = (self._problem.context_of(k, self.t) or None) if is_new else None
        if self.clock.unit == "evaluations":
            return ask_round(tracker, min(self._workers, end - spent), end - spent, context)
        # Where a method has no generations of its own, each population of rows counts as one.
        room = tracker.population - tracker.evaluations % tracker.population
        return ask_round(tracker, min(self._workers, room), None, context)

    def _enter(self, k: int) -> None:
        self._move_problem(k)
        if self._announces(k) or self._problem.space != self.tracker.space:
            self.tracker.notify_change(self._problem.space)

    def _announces(self, k: int) -> bool:
        if self._options.announce is not None:
            return self._options.announce
        # In a context that is new to the run, the front starts empty anyway.
        context = self._problem.context_of(k, self.t)
        return any(each.context == context for each in reversed(self.environments))

    def _move_problem(self, k: int) -> None:
        self._entered, self.t = k, self.clock.time(k)
        delivered = (self.environments[i].front for i in reversed(range(k)))
        if (front := next(filter(len, delivered), None)) is not None:
            self._problem = self._problem.following(self.t, front)

    def _end_environment(self, k: int) -> None:
        self._now.alarms = self.tracker.changes
        before = vars(self._at_change)
        spent = {name: count - before[name] for name, count in vars(self._now).items()}
        tracker, problem, front = self.tracker, self._problem, self.tracker.front
        if problem.has_front:
            front = front if len(front) else tracker.previous_front
        elif spent["failures"] == spent["evaluations"]:  # all that the tracker holds is from before
            front = replace(front, X=front.X[:0], F=front.F[:0], G=front.G[:0])
        predicted = tracker.predicted_front() if self._options.predict else None
        context = tracker.present_context or {}
        ended = Environment(k, self.t, front, **spent, context=context, predicted=predicted)
        if self._errors:
            offline, last = self._errors.end(ended.evaluations)
            ended = replace(ended, offline_error=offline, error_before_change=last)
        self._keep(review.scored(self._evaluator, problem, ended) if problem.has_front else ended)
        self._at_change = replace(self._now)

    def _keep(self, ended: Environment) -> None:
        if self._options.compare and ended.held is None:
            start = self._original.start
            held = next((each.held.x for each in self.environments if each.held), None)
            held = held if start is None else self._original.space.encode(start)[0]
            ended = review.compared(self._evaluator, self._problem, ended, held)
        self.environments.append(ended)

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
            "announce": self._options.announce,
            "context": problem.context_names,
            "limits": {name: list(ends) for name, ends in problem.limits.items()},
            "start": problem.start and problem.space.decode(problem.space.encode(problem.start)[0]),
            "budget": self._options.budget,
            **{
                name: getattr(self.tracker, name)
                for name in ("confidence", "rules", "max_move", "safe", "formulas")
            },
        }

    def to_tree(self) -> dict[str, Any]:
        return {
            "settings": self.settings(),
            "counts": [asdict(self._now), asdict(self._at_change)],
            "release": __version__,
            "noise": self._noise and self._noise.to_tree(),
            "errors": self._errors and self._errors.to_tree(),
            "entered": self._entered,
            "repeats": self._evaluator.repeats,
            "last_failure": self._evaluator.failure,
            "workers": self._workers,
            "contexts": self._contexts(self._entered),
            "environments": [each.to_tree() for each in self.environments],
        }

    def _contexts(self, last: int) -> Array:
        """The rows of the context's table up to that environment. A function has none."""
        table = self._original.context_table
        return np.zeros(0) if table is None else table[: last + 1]

    def resume(self, checkpoint: "Checkpoint", seed: int | None, edited: bool) -> bool:
        """Take the place of the saved run. False if another release wrote it."""
        path = checkpoint.path
        tracker = Tracker.load(path, self.tracker.method)
        if not isinstance(tracker.extra, dict) or "track" not in tracker.extra:
            raise InputError(f"{path} holds a saved Tracker, not a checkpoint of track.")
        tree, tracker.extra = tracker.extra["track"], None
        saved = _UNSTATED | tree["settings"] | {"seed": tracker.seed}
        if "release" not in tree and not saved["announce"] and not self._options.announce:
            saved["announce"] = self._options.announce  # False was the default then
        for name, value in (({} if seed is None else {"seed": seed}) | self.settings()).items():
            if saved[name] != value:
                raise InputError(
                    f"{path} is the checkpoint of a run with {name} {saved[name]}, not {value}. "
                    "Use the same settings to resume it, or another file to start anew."
                )
        if tree["entered"] > self.clock.changes:
            raise InputError(f"{path} is already past change {self.clock.changes}.")
        if not np.array_equal(tree.get("contexts", []), self._contexts(tree["entered"])):
            raise InputError(
                f"{path} is the checkpoint of a run with other context values. Use the same ones "
                "to resume it, or another file to start anew."
            )
        like, self.tracker = self.tracker.front, tracker
        self._saved_workers = tree.get("workers", 1)
        self._now, self._at_change = (Counts(**each) for each in tree["counts"])
        checkpoint.read_journal(self._now.evaluations)
        if "origin" in tree and (self._now.evaluations or checkpoint.replaying):
            checkpoint.provenance.check(tree["origin"], edited or "gave_up" in tree)
        if self._noise and tree.get("noise"):
            self._noise.restore(tree["noise"])
        if self._errors and tree.get("errors"):
            self._errors.restore(tree["errors"])
        self._evaluator.repeats, self._evaluator.failure = tree["repeats"], tree["last_failure"]
        for k, each in enumerate(tree["environments"], 1):  # the bounds follow from the fronts
            self._keep(Environment.from_tree(each, replace(like, space=self._problem.space)))
            if k <= tree["entered"]:
                self._move_problem(k)
        return tree.get("release") == __version__
