"""Time and peak memory of `driftopt live`, each command in a new process as a user runs it."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import process, show

from driftopt import Tracker, problems


def loop(folder, population, rounds, target):
    """The slowest of several rounds on DF1, among them the response to a change."""
    problem, state, sheet = problems.get("DF1"), folder / "state", folder / "rows.csv"
    tracker = Tracker(problem.space, 2, population=population, seed=1)
    for t in np.repeat([0.0, 0.1, 0.2, 0.3], 20):  # a history; this also fills Numba's cache
        X = tracker.ask()
        tracker.tell(X, problem.evaluate(X, t))
    tracker.prepare()  # as the last `live tell` would have left it
    tracker.save(state)
    costs = {"ask": [], "tell": [], "status": []}
    for _ in range(rounds):
        costs["ask"].append(process("-m", "driftopt", "live", "ask", state, "--out", sheet))
        rows = pl.read_csv(sheet)
        F = problem.evaluate(rows[problem.space.names].to_numpy(), 0.4)
        rows.with_columns(f1=F[:, 0], f2=F[:, 1]).write_csv(sheet)
        costs["tell"].append(process("-m", "driftopt", "live", "tell", state, sheet))
    costs["status"].append(process("-m", "driftopt", "live", "status", state))
    for command, figures in costs.items():
        seconds, peak = np.max(figures, axis=0)
        at_most = target if command == "ask" else None
        show(f"live {command}, population {population:,}, slowest", seconds, "s", at_most=at_most)
        show("  peak memory", peak, "MB")


def safe_loop(folder, rounds):
    """The slowest of several rounds on the noisy reactor, once the model has all 200 rows."""
    problem, state, sheet = problems.get("reactor:noisy=true"), folder / "safe", folder / "safe.csv"
    start, steps = {"feed_b": 6.3, "temperature": 82}, {"feed_b": 0.4, "temperature": 3}
    tracker = Tracker(
        problem.space, 1, 2, seed=1, context=["feed_a"], start=start, max_move=steps, safe=True
    )
    for k in np.arange(200) // 10:
        X = tracker.ask(context=problem.context_of(k, k))
        tracker.tell(X, *problem.evaluate(X, k))
    tracker.prepare()
    tracker.save(state)
    costs = {"ask": [], "ask in a new context": [], "tell": []}
    for turn in range(rounds):
        k = 19 + (turn + 1) // 2
        at = f"feed_a={problem.context_of(k, k)['feed_a']!r}"
        asked = process("-m", "driftopt", "live", "ask", state, "--at", at, "--out", sheet)
        costs["ask in a new context" if turn % 2 else "ask"].append(asked)
        rows = pl.read_csv(sheet)
        F, G = problem.evaluate(rows[problem.space.names].to_numpy(), k)
        rows.with_columns(f1=F[:, 0], g1=G[:, 0], g2=G[:, 1]).write_csv(sheet)
        costs["tell"].append(process("-m", "driftopt", "live", "tell", state, sheet))
    for command, figures in costs.items():
        show(f"live {command}, with --safe, slowest", np.max(figures, axis=0)[0], "s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        loop(Path(name), 100, 6, target=1)
        loop(Path(name), 1_000, 4, target=None)
        safe_loop(Path(name), 6)
