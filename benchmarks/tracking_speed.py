"""Whole runs through ask/tell on one core, beside pymoo's D-NSGA-II.

    python benchmarks/tracking_speed.py [standard] [sizes] [memory] [changes] [few] [saving]

pymoo evaluates the same functions, and each pair of runs spends the same number of evaluations.
"""

import sys
import tempfile
import time
import timeit
from pathlib import Path

import measure
import numpy as np
import peer
import psutil
from measure import geometric_mean, process, show
from threadpoolctl import threadpool_limits

import driftopt

TARGETS = {"dnsga2-a": 10, "rm-meda": 5, "rtlp": 2, "auto": 2}


def seconds(function, repeats=3):
    """The least processor time of a call, which other work on the machine hardly affects."""
    return min(timeit.repeat(function, "import gc; gc.enable()", time.process_time, repeats, 1))


def run(problem, method, population=100, changes=30, first=5490, length=1200):
    tracker = driftopt.Tracker(problem.space, problem.objectives, 0, method, population, seed=7)
    for k in range(changes + 1):
        end = first + k * length
        while tracker.evaluations < end:
            X = tracker.ask(end - tracker.evaluations)
            tracker.tell(X, problem.evaluate(X, k / 10))
        assert tracker.front is not None  # delivering is part of the job
    return tracker


def standard():
    ratios = {method: [] for method in TARGETS}
    for name in ("DF1", "DF7", "FDA1", "DF11", "DF14"):
        problem = driftopt.problems.get(name)
        theirs = seconds(lambda p=problem: peer.fronts("dnsga2_a", p, 7))
        show(f"{name}, {len(problem.objectives)} objectives: pymoo", theirs, "s")
        for method, target in TARGETS.items():
            ours = seconds(lambda p=problem, m=method: run(p, m))
            ratios[method].append(theirs / ours)
            show(f"  {method} ({ours:.3f} s), times as fast", theirs / ours, at_least=target)
    for method, target in TARGETS.items():
        show(f"{method}, geometric mean", geometric_mean(ratios[method]), at_least=target)


def sizes():
    """Ten generations and then three changes, at each extreme in turn."""
    for population, n, m in [
        (20, 10, 2), (1000, 10, 2), (5000, 10, 2), (100, 2, 2), (100, 100, 2), (100, 300, 3),
        (100, 10, 1), (100, 20, 5), (100, 20, 8), (1000, 100, 8),
    ]:  # fmt: skip
        problem, repeats = bowls(n, m), 2 if population < 1000 else 1
        counts = {"population": population, "changes": 3 if population < 5000 else 1}
        theirs = seconds(
            lambda p=problem, c=counts: peer.fronts("dnsga2_a", p, 7, first=10, **c), repeats
        )
        show(f"population {population}, {n} variables, {m} objectives: pymoo", theirs, "s")
        counts |= {"first": round(10.9 * population), "length": 12 * population}
        for method, target in (("dnsga2-a", 3), ("valley", 1)):
            ours = seconds(lambda p=problem, c=counts, k=method: run(p, k, **c), repeats)
            show(f"  {method} ({ours:.3f} s), times as fast", theirs / ours, at_least=target)


def memory():
    """Each in a process of its own, at the largest sizes."""
    for population, n, m in [(5000, 10, 2), (100, 300, 3), (1000, 100, 8)]:
        problem, size = f"bowls({n}, {m})", population
        for name, call in {
            "pymoo": f"peer.fronts('dnsga2_a', {problem}, 7, {size}, 1, 3, 3)",
            "dnsga2-a": f"run({problem}, 'dnsga2-a', {size}, 1, {3 * size}, {4 * size})",
            "valley": f"run({problem}, 'valley', {size}, 1, {3 * size}, {4 * size})",
        }.items():
            code = f"from tracking_speed import *; {call}"
            peak = process("-c", code, cwd=Path(__file__).parent)[1]
            show(f"population {size}, {n} variables, {m} objectives: {name}", peak, "MB")


def bowls(n, m):
    centres = np.random.default_rng(n).uniform(0.2, 0.6, (m, n))

    def evaluate(X, t):
        moved = centres + 0.2 * np.sin(t)
        return (X * X).sum(axis=1)[:, None] - 2 * X @ moved.T + (moved * moved).sum(axis=1)

    return driftopt.Problem(driftopt.Space.box([0] * n, [1] * n), m, evaluate)


def changes():
    times = []
    for count in (1_000, 10_000):
        code = f"from tracking_speed import *; run(bowls(10, 2), 'valley', 20, {count}, 200, 100)"
        elapsed, megabytes = process("-c", code, cwd=Path(__file__).parent)
        show(f"valley, {count:,} changes of 100 evaluations ({megabytes:.0f} MB)", elapsed, "s")
        times.append(elapsed)
    show("  ten times the changes costs", times[1] / times[0], "x", at_most=12)


def few():
    """The reactor with five evaluations an environment, its decay starting over now and then."""
    reactor = driftopt.problems.get("reactor")
    tracker = driftopt.Tracker(reactor.space, 1, 2, seed=7, context=reactor.context_names, budget=5)
    start = time.process_time()
    for k in range(1, 1001):
        tracker.notify_change()
        while tracker.evaluations < 5 * k:
            X = tracker.ask(5 * k - tracker.evaluations, reactor.context_of(k, k % 50))
            tracker.tell(X, *reactor.evaluate(X, k % 50))
        if k % 100 == 0:
            megabytes = psutil.Process().memory_info().rss / 2**20
            each, start = (time.process_time() - start) * 2, time.process_time()
            show(
                f"auto, environments {k - 99} to {k}, an evaluation ({megabytes:.0f} MB)",
                each,
                "ms",
            )


def saving():
    for population, n in ((100, 10), (1000, 100)):
        tracker = run(bowls(n, 2), "valley", population, 10, 5 * population, 5 * population)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "run")
            saved = measure.seconds(lambda t=tracker, p=path: t.save(p))
            size = path.stat().st_size / 1e6
            show(f"save valley, population {population}, {n} variables ({size:.1f} MB)", saved, "s")
            show("  load", measure.seconds(lambda p=path: driftopt.Tracker.load(p)), "s")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (standard, sizes, memory, changes, few, saving)}
    for method in TARGETS:  # warm-up; it also loads every BLAS, so that the limit reaches them
        run(bowls(4, 2), method, 20, 1, 100, 100)
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
