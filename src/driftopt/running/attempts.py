"""One try at evaluating points, wherever it runs. A failure comes back as text that says why."""

import threading
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from driftopt.core.arrays import Array
from driftopt.problems.problem import Problem, ReturnError

Attempt = Array | str  # F and G side by side, or the reason for the failure
_PACKAGE = Path(__file__).parents[1]


def attempt(problem: Problem, X: Array, t: float) -> Attempt:
    try:
        values = problem.evaluate(X, t)
    except ReturnError:
        raise
    except (Exception, SystemExit) as error:
        return users_traceback(error)
    return np.hstack(values) if problem.n_constrained else values


def timed_attempt(problem: Problem, X: Array, t: float, timeout: float | None) -> Attempt:
    """For workers that we cannot end: a late call is left to itself in a thread."""
    if timeout is None:
        return attempt(problem, X, t)
    ended: list[Attempt | BaseException] = []

    def call() -> None:
        try:
            ended.append(attempt(problem, X, t))
        except BaseException as error:
            ended.append(error)

    start = time.monotonic()
    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(timeout)
    if not ended or time.monotonic() - start > timeout:
        return too_slow(timeout)
    if isinstance(ended[0], BaseException):
        raise ended[0]
    return ended[0]


def too_slow(timeout: float) -> str:
    return f"It took longer than the time limit of {timeout:g} s."


def users_traceback(error: BaseException) -> str:
    """The traceback without our own frames before the user's."""
    frames = error.__traceback__
    while frames and Path(frames.tb_frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


class Backend:
    """Where evaluations run. This one is the calling thread."""

    takes_batches = True
    workers = 1  # how many points it evaluates at once

    def each(self, problem: Problem, X: Array, t: float) -> Iterator[tuple[int, Attempt]]:
        """Try each row alone, and yield its number and result as it finishes."""
        for row in range(len(X)):
            yield row, attempt(problem, X[row : row + 1], t)

    def close(self) -> None:
        """Stop whatever is still running."""
