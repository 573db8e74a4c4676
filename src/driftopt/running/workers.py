"""Evaluations in worker processes or on the user's `Executor`, one point to a task."""

import time
import uuid
from collections.abc import Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    Executor,
    Future,
    ThreadPoolExecutor,
    as_completed,
    wait,
)
from functools import lru_cache
from typing import Any

import cloudpickle

from driftopt.core.arrays import Array
from driftopt.core.errors import DriftoptError, InputError
from driftopt.problems.problem import Problem
from driftopt.running.attempts import Attempt, Backend, attempt, timed_attempt, too_slow
from driftopt.running.executors import Processes, WorkersLost, is_crash
from driftopt.running.packing import pack

_loaded: Problem  # in a worker process, the problem that it evaluates


class RemoteBackend(Backend):
    """A backend to which the problem has to be sent."""

    takes_batches = False
    _sent: tuple[Problem, bytes] | None = None

    def packed(self, problem: Problem) -> bytes:
        if self._sent is None or self._sent[0] is not problem:
            try:
                self._sent = problem, pack(problem)
            except Exception as error:
                raise InputError(
                    f"{problem.name} cannot be sent to another process ({error}). Open files and "
                    "connections inside the function, or pass executor=ThreadPoolExecutor()."
                ) from error
        return self._sent[1]


class ExecutorBackend(RemoteBackend):
    """The executor stays the user's: it is never shut down."""

    def __init__(self, executor: Any, timeout: float | None) -> None:
        if hasattr(executor, "get_executor"):  # a Dask client
            self.workers = sum(executor.nthreads().values()) or 1
            executor = executor.get_executor()
        else:  # Executor has no public size; the standard pools and loky's have this one
            self.workers = getattr(executor, "_max_workers", None) or 1
        if not isinstance(executor, Executor):
            raise InputError(f"executor must be an Executor or a Dask Client, not {executor!r}.")
        self.executor, self.timeout = executor, timeout
        self._rows: dict[Future, int] = {}

    def each(self, problem: Problem, X: Array, t: float) -> Iterator[tuple[int, Attempt]]:
        shared = isinstance(self.executor, ThreadPoolExecutor)
        sent = problem if shared else self.packed(problem)
        self._rows = {}
        try:
            for row in range(len(X)):
                task = (sent, X[row : row + 1], t, self.timeout, uuid.uuid4().hex)
                self._rows[self.executor.submit(_task, *task)] = row
            for future in as_completed(self._rows):
                yield self._rows[future], _result(future)
        except DriftoptError:
            raise
        except Exception as error:  # the user's own errors come back as results
            raise WorkersLost(error, "With a checkpoint, the same call resumes the run.") from error

    def close(self) -> None:
        for future in self._rows:
            future.cancel()


class _Worker(Processes):
    """One process, which keeps the problem between tasks."""

    holds: bytes | None = None

    def kill(self) -> None:
        """End the process and the programs that it started, even if it hangs in compiled code."""
        for pool in list(self._pools.values()):
            pool.shutdown(kill_workers=True)
        self.shutdown(cancel_futures=True)


class ProcessBackend(RemoteBackend):
    """A process that crashes or runs out of time costs its one point, and is replaced."""

    def __init__(self, count: int, timeout: float | None) -> None:
        self.workers, self.timeout = count, timeout
        self._workers = [_Worker(1) for _ in range(count)]

    def each(self, problem: Problem, X: Array, t: float) -> Iterator[tuple[int, Attempt]]:
        rows = list(reversed(range(len(X))))
        idle = list(range(min(len(self._workers), len(X))))
        running: dict[Future, tuple[int, int, float]] = {}  # the worker, the row and the deadline
        limit = self.timeout or 1e6
        while rows or running:
            self._load(problem, idle[-len(rows) :] if rows else [])  # start-up is not timed
            while rows and idle:
                slot, row = idle.pop(), rows.pop()
                future = self._workers[slot].submit(_own_task, X[row : row + 1], t, self.timeout)
                running[future] = slot, row, time.monotonic() + limit
            soonest = min(deadline for _, _, deadline in running.values())
            wait(running, soonest - time.monotonic(), FIRST_COMPLETED)
            for future, (slot, row, deadline) in list(running.items()):
                if future.done():
                    result, lost = _result(future), future.exception() is not None
                elif self.timeout and time.monotonic() >= deadline:
                    result, lost = too_slow(self.timeout), True
                else:
                    continue
                if lost:
                    self._workers[slot].kill()
                    self._workers[slot] = _Worker(1)
                del running[future]
                idle.append(slot)
                yield row, result

    def _load(self, problem: Problem, slots: list[int]) -> None:
        packed = self.packed(problem)
        lacking = [self._workers[slot] for slot in slots if self._workers[slot].holds is not packed]
        for worker, future in [(each, each.submit(_load, packed)) for each in lacking]:
            if error := future.exception():
                raise InputError(f"A worker could not load {problem.name}: {error!r}") from error
            worker.holds = packed

    def close(self) -> None:
        with ThreadPoolExecutor(len(self._workers)) as threads:  # each takes a moment to end
            list(threads.map(_Worker.kill, self._workers))


def _result(future: Future) -> Attempt:
    error = future.exception()
    if error is not None and is_crash(error):
        return f"The process that evaluated it died. {error}"
    return future.result()


def _load(packed: bytes) -> None:
    global _loaded
    _loaded = cloudpickle.loads(packed)


def _own_task(X: Array, t: float, timeout: float | None) -> Attempt:
    start = time.monotonic()
    result = attempt(_loaded, X, t)
    return too_slow(timeout) if timeout and time.monotonic() - start > timeout else result


_unpacked = lru_cache(maxsize=1)(cloudpickle.loads)


def _task(sent: Problem | bytes, X: Array, t: float, timeout: float | None, token: str) -> Attempt:
    """The token is unique, or Dask would answer a repeated point from its cache."""
    return timed_attempt(_unpacked(sent) if isinstance(sent, bytes) else sent, X, t, timeout)
