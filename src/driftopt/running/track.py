"""`track`: run a method on a problem through its changes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from driftopt.core.arrays import as_matrix
from driftopt.core.errors import DriftoptError, InputError, lookup
from driftopt.core.files import PathLike
from driftopt.problems.catalogue import as_problem
from driftopt.running.clocks import Clock
from driftopt.running.evaluator import Evaluator
from driftopt.running.outcome import Outcome
from driftopt.running.run import Run
from driftopt.tracking.front import Front
from driftopt.tracking.method import Method
from driftopt.tracking.tracker import Tracker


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
    announce: bool = False,
    measurements: Any = None,
    callback: Callable[[Run], Any] | None = None,
    workers: int | None = None,
    executor: Any = None,
    timeout: float | None = None,
    retries: int = 0,
    checkpoint: PathLike | None = None,
) -> Outcome:
    """Track the Pareto front of a `Problem`, a pymoo problem or a built-in problem's name.

    Environment k is at t = k / `n_t`. The first lasts `first` units of the `clock`, "evaluations"
    or "generations", and each of the `changes` later ones lasts `length`, a number or a list.
    Unless the problem has its own schedule, n_t is 10, there are 30 changes, and the lengths are
    5,490 and 1,200 evaluations, or 50 and 10 generations. The method has to detect the changes,
    unless `announce` is set or the bounds change.

    `measurements` of the first environment cost nothing: (X, F), (X, F, G), a `Front`, or a table
    with a column for each variable, objective and constraint (g1, g2, ...).
    `callback(run)` is called after each batch, and stops the run by returning True.

    Points are evaluated here, in `workers` processes, or on an `executor` or Dask client. One that
    raises, gives NaN or infinity, or takes more than `timeout` seconds has failed, and is tried
    again up to `retries` times. With a `checkpoint` file, the same call resumes a broken run.
    """
    problem = as_problem(problem, seed=seed, n_t=n_t)
    timing = Clock.of(clock, problem.schedule, n_t=n_t, changes=changes, first=first, length=length)
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function of one argument, not {callback!r}.")
    tracker = Tracker(
        problem.space,
        problem.objectives,
        problem.constraints,
        method,
        population,
        seed,
        budget=timing.budget(population),
    )
    if measurements is not None:
        tracker.add(*_as_rows(measurements, tracker))
    evaluator = Evaluator(workers, executor, timeout, retries)
    run = Run(problem, tracker, timing, evaluator, bool(announce))
    with ExitStack() as stack:
        stack.enter_context(closing(evaluator.place))
        if checkpoint is not None:
            from driftopt.core.locking import locked
            from driftopt.running.checkpoint import Checkpoint

            run.checkpoint = Checkpoint(checkpoint, problem)
            stack.enter_context(locked(run.checkpoint.path, seconds=0))
            if run.checkpoint.path.exists():
                run.resume(checkpoint, seed)
                run.checkpoint.read_journal()
        _loop(run, callback)
    return run.outcome()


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
        run.checkpoint.forget_last_failures()
    result = run.outcome()
    error = EvaluationError(
        f"Stopped, because {run.failed_in_a_row:,} evaluations of {result.problem.name} in a row "
        f"have failed. {result.last_failure}"
    )
    error.result = result
    return error


def _as_rows(measurements: Any, tracker: Tracker) -> Sequence[Any]:
    if isinstance(measurements, Front):
        return measurements.X, measurements.F, measurements.G
    if isinstance(measurements, tuple | list) and len(measurements) in (2, 3):
        return measurements
    names = getattr(measurements, "columns", measurements)
    if names is measurements and not isinstance(measurements, Mapping):
        raise InputError("measurements must be (X, F), (X, F, G), a Front or a table.")
    table = {name: measurements[name] for name in names}
    wanted = [*tracker.objectives.names, *(f"g{i + 1}" for i in range(tracker.constraints))]
    X, m = tracker.space.encode(table), len(tracker.objectives)
    values = np.hstack(
        [as_matrix(name, lookup("column", name, table), 1, len(X)) for name in wanted]
    )
    return X, values[:, :m], values[:, m:]
