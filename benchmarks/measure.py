"""Timing and printing for the benchmark scripts."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np

ONE_CORE = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")


def seconds(function, repeats=3):
    """The least wall time of a call. With several repeats, the first is the warm-up."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


class Cost(NamedTuple):
    wall: float
    processor: float  # user and system seconds, which a busy machine changes less
    megabytes: float


def cost(*arguments, cwd=None, one_core=True, refusal=None):
    """That of `python ARGUMENTS` in a new process (Linux). With `refusal`, it must fail so."""
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | (ONE_CORE if one_core else {})
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    # A child's peak starts from its parent's, so a small process in between does the measuring.
    wrapper = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024);"
        "sys.exit(bool(done.returncode))"
    )
    done = subprocess.run(
        [sys.executable, "-c", wrapper, *command],
        cwd=cwd,
        env=environment,
        capture_output=True,
        text=True,
    )
    if bool(done.returncode) != bool(refusal) or (refusal or "") not in done.stderr:
        raise RuntimeError(done.stderr or f"Unexpected exit status of {command}")
    return Cost(*map(float, done.stdout.split()))


def process(*arguments, **options):
    """Wall seconds and peak megabytes of the same."""
    wall, _, megabytes = cost(*arguments, **options)
    return wall, megabytes


def show_cost(label, cost, **target):
    show(f"{label} (processor {cost[1]:.2f} s, {cost[2]:.0f} MB)", cost[0], "s", **target)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def show(label, value, unit="", *, at_most=None, at_least=None):
    """One figure, beside its target if it has one."""
    line = f"{label:<84} {value:>10.4g} {unit:<4}"
    if at_most is not None:
        line += f" target <= {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        line += f" target >= {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    print(line.rstrip(), flush=True)
