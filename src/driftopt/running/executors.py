"""Where a study's runs execute: local processes or a Dask cluster, both as an `Executor`."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from typing import Any

import loky
import psutil

from driftopt.core.errors import DriftoptError, InputError

_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"], "1"
)
# loky would replace a worker that grows by 300 MB, and with it all that a simulator has loaded.
_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


class WorkerDied(DriftoptError):
    """The process ended in the middle of a run."""


class WorkersLost(DriftoptError):
    def __init__(self, cause: BaseException, advice: str) -> None:
        reason = f"{type(cause).__name__}: {cause}".partition("\n")[0].rstrip(": ")
        super().__init__(f"The workers were lost or cannot do the work ({reason}). {advice}")


class Processes(Executor):
    """Each worker is a pool of its own, so a run that crashes its process takes no other along."""

    def __init__(self, workers: int) -> None:
        self._threads = ThreadPoolExecutor(workers)
        self._pools: dict[int, loky.ProcessPoolExecutor] = {}  # by the thread that feeds it
        self._lifeline, self._held = Pipe(duplex=False)
        self._lock, self._closed = threading.Lock(), False

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future:
        return self._threads.submit(self._call, function, arguments, options)

    def _call(self, function: Callable[..., Any], arguments: tuple, options: dict) -> Any:
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                raise RuntimeError("The workers have been shut down.")
            if thread not in self._pools:
                self._pools[thread] = loky.ProcessPoolExecutor(
                    1, initializer=_start_worker, initargs=(self._lifeline,), env=_ENVIRONMENT
                )
            future = self._pools[thread].submit(function, *arguments, **options)
        try:
            return future.result()
        except loky.BrokenProcessPool as error:
            with self._lock:
                del self._pools[thread]
            raise WorkerDied(str(error)) from None

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """With `cancel_futures`, running calls are stopped too."""
        self._threads.shutdown(wait=not cancel_futures, cancel_futures=cancel_futures)
        with self._lock:
            self._closed, pools = True, list(self._pools.values())
        self._held.close()  # ends every worker at once, without the wait for its tidying up
        for pool in pools:
            pool.shutdown(wait=wait)
        self._lifeline.close()


def _start_worker(lifeline: Any) -> None:
    def end_with_the_study() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()  # nothing is ever sent: this returns when the study ends or is killed
        for program in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                program.kill()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the study's to handle
    os.dup2(2, 1)  # what the user's code prints stays out of the tables
    threading.Thread(target=end_with_the_study, daemon=True).start()


@contextmanager
def local(workers: int | None) -> Iterator[Executor]:
    """By default, one process for each core that this one may use."""
    executor = Processes(workers or loky.cpu_count())
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def cluster(address: str, notify: Callable[[str], None]) -> Iterator[Executor]:
    """The Dask scheduler at `address`. It gives the runs of a worker that dies to another."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask: pip install distributed.") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            notify(f"The scheduler at {address} has no workers yet; waiting for them.")
        yield client.get_executor(pure=False)


def is_crash(error: BaseException) -> bool:
    """Whether a run ended its worker, as opposed to the study having lost its workers."""
    return isinstance(error, WorkerDied) or type(error).__name__ == "KilledWorker"
