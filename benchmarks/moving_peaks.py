"""The offline error of methods for one objective, on moving peaks and the CEC 2009 generator.

    python benchmarks/moving_peaks.py FOLDER [--methods spso-ap-ad mqso] [--runs 3] [--processes 2]
        [--suites gmpb unannounced cones gdbg] [--only GMPB2 F1:change=T3]

Each run is a file in FOLDER, and only missing ones are made: after changing a method, delete its
subfolder. Run r has the landscapes of seed r. Options follow a method's name: mqso:swarms=5.
"""

import argparse
import json
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measure import geometric_mean

import driftopt
from driftopt.core.compiled import one_blas_thread
from driftopt.core.files import replacing
from driftopt.tracking import recipe

MANY = 1_000_000
METHOD_SEEDS = 1000  # the protocol gives a method a seed of its own

# Offline errors over 31 runs, from Utility/CEC2025/SubmissionData.md in the repository
# matejmoravec/EDOLAB-MATLAB: the best of its seven entries, and SPSO-AP-AD's.
PUBLISHED = {
    "GMPB1": (1.102, 1.453),
    "GMPB2": (1.274, 1.402),
    "GMPB3": (1.769, 1.809),
    "GMPB4": (1.962, 2.068),
    "GMPB5": (2.165, 2.165),
    "GMPB6": (1.850, 1.850),
    "GMPB7": (3.355, 3.355),
    "GMPB8": (5.612, 5.612),
    "GMPB9": (4.183, 6.274),
    "GMPB10": (16.376, 28.685),
    "GMPB11": (2.140, 2.140),
    "GMPB12": (4.093, 4.151),
}


class Suite(NamedTuple):
    title: str
    problems: list[str]
    settings: dict


SUITES = {
    "gmpb": Suite("GMPB, changes announced", list(PUBLISHED), {}),
    "unannounced": Suite("GMPB, changes not announced", list(PUBLISHED), {"announce": False}),
    "cones": Suite("The classic cones, changes announced", ["MPB", "MPB:shift=5"], {}),
    "gdbg": Suite(
        "GDBG, 20 announced changes with 5,000 evaluations before and after each",
        [f"F{f}:change=T{t}" for f, t in product(range(1, 7), repeat=2)],
        {"changes": 20, "first": 5000, "length": 5000, "announce": True},
    ),
}


class Run(NamedTuple):
    method: str
    suite: str
    problem: str
    seed: int

    def path(self, folder):
        name = f"{self.method}/{self.suite}-{self.problem}-{self.seed}.json"
        return folder / name.replace(":", "_")


def method_of(text):
    name, _, options = text.partition(":")
    pairs = (each.split("=") for each in options.split(",") if each)
    return recipe(name, **{key: json.loads(value) for key, value in pairs})


@cache
def warm_up(method, problem):
    """Compiling and imports are no part of a run's time."""
    driftopt.track(problem, method_of(method), 0, changes=2, first=1000, length=1000)


def execute(run, folder):
    with one_blas_thread():
        warm_up(run.method, run.problem.partition(":")[0])
        start = time.process_time()
        # By default `track` tells the length of an environment, which the protocol forbids.
        settings = SUITES[run.suite].settings | {"budget": MANY}
        problem = driftopt.problems.get(run.problem, seed=run.seed)
        result = driftopt.track(problem, method_of(run.method), METHOD_SEEDS + run.seed, **settings)
    scores = {
        "offline_error": result.offline_error,
        "error_before_change": result.error_before_change,
        "seconds": time.process_time() - start,
    }
    run.path(folder).parent.mkdir(parents=True, exist_ok=True)
    with replacing(run.path(folder)) as file:
        file.write(json.dumps(run._asdict() | scores).encode())


def print_table(suite, problems, methods, seeds, folder):
    """Ratios are to the best published entry, or else to the first method."""
    published = problems[0] in PUBLISHED
    header = ["Problem", *["Best of seven", "SPSO-AP-AD"] * published]
    header += [each for method in methods for each in (f"`{method}`", "Ratio", "Seconds")]
    rows, summaries = [], {method: [] for method in methods}
    for problem in problems:
        figures = PUBLISHED.get(problem, ())
        row, base = [problem, *(f"{each:.3f}" for each in figures)], figures and figures[0]
        for method in methods:
            paths = (Run(method, suite, problem, seed).path(folder) for seed in seeds)
            runs = [json.loads(path.read_text()) for path in paths]
            errors = np.array([each["offline_error"] for each in runs])
            mean, seconds = errors.mean(), np.mean([each["seconds"] for each in runs])
            base = base or mean
            spread = f" ({errors.std(ddof=1) / len(runs) ** 0.5:.2f})" if len(runs) > 1 else ""
            row += [f"{mean:.2f}{spread}", f"{mean / base:.2f}", f"{seconds:.1f}"]
            summaries[method].append((mean, mean / base, seconds))
        rows.append(row)
    last = ["Geometric mean", *["", ""] * published]
    for summary in summaries.values():
        mean, ratio, seconds = map(geometric_mean, zip(*summary, strict=True))
        last += [f"{mean:.2f}", f"{ratio:.2f}", f"{seconds:.1f}"]
    against = "the best of seven published entries, with announcements" if published else methods[0]
    print(f"\n### {SUITES[suite].title}\n")
    print(f"Mean offline error (standard error) of {len(seeds)} runs, and processor seconds a run.")
    print(f"Ratios are to {against}.\n")
    for row in [header, ["---", *["--:"] * (len(header) - 1)], *rows, last]:
        print(f"| {' | '.join(row)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", default=["spso-ap-ad", "mqso", "auto"])
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--only", nargs="+", metavar="PROBLEM", help="F1 means all of its six")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--processes", type=int, default=1)
    given = parser.parse_args()
    chosen = {
        suite: [
            each
            for each in SUITES[suite].problems
            if not given.only or {each, each.partition(":")[0]} & set(given.only)
        ]
        for suite in given.suites
    }
    if not any(chosen.values()) or min(given.runs, given.processes) < 1:
        parser.error("it takes at least one problem of these suites, one run and one process")
    seeds = range(1, given.runs + 1)
    with ProcessPoolExecutor(given.processes) as pool:
        for suite, problems in chosen.items():
            cases = product(seeds, problems, given.methods)
            runs = (Run(method, suite, problem, seed) for seed, problem, method in cases)
            missing = [run for run in runs if not run.path(given.folder).exists()]
            list(pool.map(execute, missing, [given.folder] * len(missing)))
            if problems:
                print_table(suite, problems, given.methods, seeds, given.folder)


if __name__ == "__main__":
    main()
