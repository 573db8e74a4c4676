"""Speed plumbing: Numba with a disk cache, and one BLAS thread for small matrices."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorize; NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}
_helpers: list[Callable[..., Any]] = []


def compiled(function: Function) -> Function:
    """Compile on the first call, so that Numba is imported only by runs that need it.

    The result is for Python callers; functions that it calls itself are marked `@helper`.
    """
    kernel = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal kernel
        if kernel is None:
            numba = _numba()
            while _helpers:
                numba.extending.register_jitable(**_OPTIONS)(_helpers.pop())
            try:
                kernel = numba.njit(cache=True, **_OPTIONS)(function)
            except RuntimeError:  # no folder for the cache is writable
                kernel = numba.njit(**_OPTIONS)(function)
        return kernel(*arguments)

    return cast(Function, call)


def helper(function: Function) -> Function:
    """Callable from `@compiled` functions of the same file (the cache watches only that file)."""
    _helpers.append(function)
    return function


@cache
def _numba() -> Any:
    import numba.extending
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, started: Any) -> None:
            ours = started.data["dispatcher"].py_func.__module__.startswith("driftopt.")
            if ours and not self.said:
                self.said = True
                print("driftopt: compiling for this machine, once only...", file=sys.stderr)

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Notice())
    return numba


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Within this context BLAS uses one thread; the user's setting returns after it."""
    # The controller's own `limit` describes every library first, which takes longer than this.
    libraries = _blas().lib_controllers
    before = [(each, count) for each in libraries if (count := each.num_threads) != 1]
    for each, _ in before:
        each.set_num_threads(1)
    try:
        yield
    finally:
        for each, count in before:
            each.set_num_threads(count)


@cache
def _blas() -> Any:
    # SciPy brings its own. If that came later, its threads would round a process's first fit apart.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
