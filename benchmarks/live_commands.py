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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        loop(Path(name), 100, 6, target=1)
        loop(Path(name), 1_000, 4, target=None)
