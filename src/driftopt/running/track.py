"""`track`: run a method on a problem through its changes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import compress
from typing import Any

import numpy as np

from driftopt.core.errors import DriftoptError, InputError
from driftopt.core.files import PathLike
from driftopt.core.space import Space
from driftopt.core.state import intact
from driftopt.data.columns import as_columns, is_table
from driftopt.data.roles import Limits
from driftopt.data.rules import Rules
from driftopt.problems.catalogue import as_problem
from driftopt.problems.problem import Problem
from driftopt.problems.restating import restated
from driftopt.running.clocks import Clock
from driftopt.running.evaluator import Evaluator
from driftopt.running.outcome import Outcome
from driftopt.running.run import Run, RunOptions
from driftopt.tracking.bayes.method import MAX_RESULTS, MAX_VARIABLES
from driftopt.tracking.front import Front, PredictedFront
from driftopt.tracking.log import ENVIRONMENT, withdrawn
from driftopt.tracking.method import Method, Proposer
from driftopt.tracking.recipes import recipe
from driftopt.tracking.tracker import Tracker

FEW = 300  # evaluations in an environment, up to which a model's front is worth its time


class EvaluationError(DriftoptError):
    """Every evaluation fails. The message has the user's traceback, and `result` what was done."""

    result: Outcome


def track(
    problem: Any,
    method: str | Method = "auto",
    seed: int | None = None,
    population: int = 100,
    *,
    clock: str = "evaluations",
    n_t: float | None = None,
    changes: int | None = None,
    first: int | None = None,
    length: int | Sequence[int] | None = None,
    announce: bool | None = None,
    context: Any = None,
    limits: Limits | None = None,
    start: Mapping[str, Any] | None = None,
    space: Space | None = None,
    objectives: Mapping[str, str | float] | None = None,
    formulas: Mapping[str, str] | None = None,
    budget: int | None = None,
    confidence: float = 0.9,
    rules: Sequence[str] = (),
    max_move: Mapping[str, float] | None = None,
    safe: bool = False,
    predict: bool | None = None,
    compare: bool = False,
    measurements: Any = None,
    callback: Callable[[Run], Any] | None = None,
    workers: int | None = None,
    executor: Any = None,
    timeout: float | None = None,
    retries: int = 0,
    checkpoint: PathLike | None = None,
    resume_edited: bool = False,
) -> Outcome:
    """Run a method on a problem through its changes, and keep what it delivers in each.

    Unless the problem has its own schedule, `n_t` is 10, there are 30 changes, and the lengths are
    5,490 and 1,200 evaluations, or 50 and 10 generations.

    Args:
        problem: A `Problem`, a pymoo problem or a built-in problem's name.
        method, seed, population, confidence, rules, max_move, safe: As in a `Tracker`.
        clock: The unit of the lengths: "evaluations" or "generations".
        n_t: Environment k is at t = k / n_t.
        changes: How many environments follow the first.
        first, length: The length of the first environment; that of each later one, or a list.
        announce: Whether the method is told of each change. By default it is, except on built-in
            or scored problems, which test its detection unless their schedule says otherwise.
        context, limits, start: In place of the problem's.
        space, objectives, formulas: Likewise: `space` for steps and log scales, while the other
            two may name any of the problem's results.
        budget: As in a `Tracker`; by default an environment's length.
        predict: Whether each environment also gets the predicted front. That is the default up to
            300 evaluations in each, with `auto`, `bayes` or a context.
        compare: Whether to spend two uncounted evaluations in each environment, to find the gain
            over never changing.
        measurements: Of the first environment, at no cost: (X, F), (X, F, G), a `Front`, or a table
            with a column for each variable and result, and for the context if that was another.
        callback: Is called with the `Run` after each batch, and stops it by returning True.
        workers, executor: So many processes, or an `Executor` or Dask client, evaluate the points.
            By default the calling thread does.
        timeout: Seconds after which an evaluation has failed. So has one that raises, or gives
            NaN or infinity.
        retries: Further tries for a point that fails.
        checkpoint: A file with which the same call resumes a broken run.
        resume_edited: Whether it does so after an edit of the problem's code or data files.

    Returns:
        The `Outcome`: each environment's front and scores, and the tracker.

    Raises:
        InputError: If a setting is wrong, or the checkpoint is that of another run.
        EvaluationError: If every evaluation fails. Its `result` holds what was done.

    Example:
        >>> result = driftopt.track("DF1", seed=1, population=20, changes=2, first=300, length=300)
        >>> len(result.fronts), result.evaluations, result.migd < 0.5
        (3, 900, True)
    """
    problem = as_problem(problem, seed=seed, n_t=n_t)
    problem = restated(problem, context, limits, start, space, objectives, formulas)
    timing = Clock.of(clock, problem.schedule, n_t=n_t, changes=changes, first=first, length=length)
    problem = problem.timed(timing.n_t)
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function of one argument, not {callback!r}.")
    settings: dict[str, Any]
    settings = {"confidence": confidence, "rules": rules, "max_move": max_move, "safe": safe}
    tracker = tracker_for(problem, timing, method, population, seed, budget, **settings)
    if measurements is not None:
        _add(measurements, tracker, problem)
    if predict is None:
        results = len(problem.objectives) + problem.results.constraints
        small = len(problem.space) <= MAX_VARIABLES and results <= MAX_RESULTS
        # The model costs far more than another method's own work.
        has_model = isinstance(recipe(method) if isinstance(method, str) else method, Proposer)
        is_wanted = has_model or bool(problem.context_names)
        predict = is_wanted and small and timing.budget(population) <= FEW
    evaluator = Evaluator(workers, executor, timeout, retries)
    announce = problem.schedule.get("announce") if announce is None else announce
    if announce is not None or _tests_detection(problem):
        announce = bool(announce)
    options = RunOptions(announce, budget and tracker.budget, bool(predict), bool(compare))
    run = Run(problem, tracker, timing, evaluator, options)
    with ExitStack() as stack:
        stack.enter_context(closing(evaluator.backend))
        if checkpoint is not None:
            from driftopt.core.locking import locked
            from driftopt.running.checkpoint import Checkpoint

            run.checkpoint = Checkpoint(checkpoint, problem)
            stack.enter_context(locked(run.checkpoint.path, seconds=0))
            if run.checkpoint.path.exists():
                with intact(checkpoint):
                    is_ours = run.resume(run.checkpoint, seed, resume_edited)
                if not is_ours:
                    run.take_over(run.checkpoint)
        try:
            _loop(run, callback)
        except BaseException:
            if run.checkpoint:
                run.checkpoint.interrupted()
            raise
    return run.outcome()


def tracker_for(
    problem: Problem,
    clock: Clock,
    method: str | Method,
    population: int,
    seed: int | None,
    budget: int | None = None,
    rules: Sequence[str] = (),
    **settings: Any,
) -> Tracker:
    """The tracker of a run. Making it checks the run's settings."""
    problem.check_changes(clock.changes)
    return Tracker(
        problem.space,
        problem.objectives,
        problem.constraints,
        method,
        population,
        seed,
        context=problem.context_names,
        budget=clock.budget(population) if budget is None else budget,
        limits=problem.limits,
        start=problem.start,
        formulas=problem.formulas,
        rules=[*problem.rules, *Rules(rules, problem.space, problem.context_names).texts],
        **settings,
    )


def _tests_detection(problem: Problem) -> bool:
    kind = type(problem.source)
    return problem.has_front or (kind is not Problem and kind.__module__.startswith("driftopt."))


def _loop(run: Run, callback: Callable[[Run], Any] | None) -> None:
    while not run.finished:
        # During a streak of failures the saved state stays before it, in case the run gives up.
        if run.checkpoint and run.checkpoint.due and not run.failed_in_a_row:
            run.checkpoint.save(run.tracker, run.to_tree())
        run.step()
        if run.failed_in_a_row and run.hopeless:
            raise _give_up(run)
        if callback and ((answer := callback(run)) is True or answer is np.True_):
            break
    if run.checkpoint:
        run.checkpoint.save(run.tracker, run.to_tree())


def _give_up(run: Run) -> EvaluationError:
    if run.checkpoint:
        run.checkpoint.give_up()
    result = run.outcome()
    error = EvaluationError(
        f"Stopped, because {run.failed_in_a_row:,} evaluations of {result.problem.name} in a row "
        f"have failed. {result.last_failure}"
    )
    error.result = result
    return error


def _without_retracted(table: Any) -> Any:
    """The table may be a tracker's log."""
    columns = as_columns(table)
    if ENVIRONMENT not in columns:
        return table
    others = [map(str, each) for name, each in columns.items() if name != ENVIRONMENT]
    kept = ~withdrawn(columns[ENVIRONMENT], zip(*others, strict=True))
    return (
        table if kept.all() else {name: [*compress(each, kept)] for name, each in columns.items()}
    )


def _add(measurements: Any, tracker: Tracker, problem: Problem) -> None:
    context: Any = problem.context_of(0, 0.0)
    rows: Sequence[Any]
    if isinstance(measurements, PredictedFront):
        raise InputError("A predicted front holds no measurements.")
    if isinstance(measurements, Front) and problem.formulas:
        rows = [measurements.columns()] * 2
    elif isinstance(measurements, Front):
        rows = measurements.X, measurements.F, measurements.G
    elif isinstance(measurements, tuple | list) and len(measurements) in (2, 3):
        rows = measurements
    elif is_table(measurements):
        rows = [_without_retracted(measurements)] * 2
    else:
        raise InputError("measurements must be (X, F), (X, F, G), a Front or a table.")
    if is_table(rows[0]) and context.keys() & as_columns(rows[0]).keys():
        context = None  # the tracker reads it from the table
    tracker.add(rows[0], rows[1], rows[2] if len(rows) > 2 else None, context)
