"""Timing and printing for the benchmark scripts."""

import os
import subprocess
import sys
import tempfile
import time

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


def process(*arguments, cwd=None, one_core=True):
    """Wall seconds and peak megabytes of `python ARGUMENTS` in a new process (Linux)."""
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | (ONE_CORE if one_core else {})
    # A child's peak starts from its parent's, so a small process in between does the measuring.
    wrapper = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    with tempfile.TemporaryFile("w+") as errors:
        done = subprocess.run(
            [sys.executable, "-c", wrapper, *command],
            cwd=cwd,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=errors,
        )
        if done.returncode:
            errors.seek(0)
            raise RuntimeError(errors.read())
    elapsed, kilobytes = map(float, done.stdout.split())
    return elapsed, kilobytes / 1024


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def show(label, value, unit="", *, at_most=None, at_least=None):
    """One figure, beside its target if it has one."""
    line = f"{label:<66} {value:>10.4g} {unit:<4}"
    if at_most is not None:
        line += f" target <= {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        line += f" target >= {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    print(line.rstrip(), flush=True)
