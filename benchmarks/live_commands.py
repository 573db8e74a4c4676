"""Time and peak memory of `driftopt live`, each command in a new process as a user runs it."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from measure import cost, show_cost

from driftopt import Tracker, problems

TARGETS = {"ask": 1, "ask in a new context": 1, "tell": 3}
SAFE = {
    "start": {"feed_b": 6.3, "temperature": 82},
    "max_move": {"feed_b": 0.4, "temperature": 3},
    "safe": True,
}
TWO_OBJECTIVES = "contextual:n_variables=8,n_objectives=2,contexts=2,constraints=1"


def results(problem, X, t):
    values = problem.evaluate(X, t)
    return values if problem.constraints else (values, np.zeros((len(X), 0)))


def rounds(label, tracker, problem, times, targets=TARGETS):
    """Ask and tell at each of these times, then the other commands. Shows the slowest of each."""
    costs = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        state, sheet = Path(folder, "state"), Path(folder, "rows.csv")

        def live(command, *arguments, name=None):
            spent = cost("-m", "driftopt", "live", command, state, *arguments)
            costs[name or command].append(spent)

        tracker.prepare()  # as the last `live tell` would have left it
        tracker.save(state)
        cost("-m", "driftopt", "live", "status", state)  # writes any missing bytecode
        context = tracker.present_context
        for t in times:
            before, context = context, problem.context_of(t, t) if tracker.context else context
            at = [f"--at={name}={value!r}" for name, value in context.items()]
            live("ask", *at, "--out", sheet, name=context != before and "ask in a new context")
            rows = pl.read_csv(sheet)
            values = np.hstack(results(problem, rows[problem.space.names].to_numpy(), t))
            measured = dict(zip(rows.columns[-values.shape[1] :], values.T, strict=True))
            rows.with_columns(**measured).write_csv(sheet)
            live("tell", sheet)
        live("status")
        live("predict")
        live("retract", rows["id"][-1])
    print(label)
    for command, figures in costs.items():
        show_cost(f"  live {command}", np.max(figures, axis=0), at_most=targets.get(command))


def many_evaluations(population, count, **targets):
    """On DF1. One of the rounds has the response to a change."""
    problem = problems.get("DF1")
    tracker = Tracker(problem.space, 2, population=population, seed=1)
    for t in np.repeat([0.0, 0.1, 0.2, 0.3], 20):  # a history; this also fills Numba's cache
        X = tracker.ask()
        tracker.tell(X, problem.evaluate(X, t))
    tracker.predicted_front()
    rounds(f"DF1, population {population:,}", tracker, problem, [0.4] * count, **targets)


def few_evaluations(label, name, **options):
    """`bayes`, with as many earlier rows as the record keeps: 2,000, in environments of ten."""
    problem, rng = problems.get(name), np.random.default_rng(1)
    space, names = problem.space, problem.context_names
    tracker = Tracker(
        space, problem.objectives, problem.constraints, seed=1, context=names, budget=10, **options
    )
    for t in np.arange(200) % 20:
        X = rng.uniform(space.lower, space.upper, (10, len(space)))
        tracker.add(X, *results(problem, X, t), context=problem.context_of(t, t))
        tracker.notify_change()
    for t in [19] * 3 + [20] * 3:
        X = tracker.ask(context=problem.context_of(t, t))
        tracker.tell(X, *results(problem, X, t))
    tracker.predicted_front()
    rounds(label, tracker, problem, [20, 21, 21, 22])


if __name__ == "__main__":
    many_evaluations(100, 6)
    many_evaluations(1_000, 4, targets={})
    few_evaluations("The noisy reactor", "reactor:noisy=true")
    few_evaluations("The same with --safe", "reactor:noisy=true", **SAFE)
    few_evaluations("8 variables, 2 objectives", f"{TWO_OBJECTIVES},integers=0,choices=0")
