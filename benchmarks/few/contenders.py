"""The contenders. Each takes a plant and a seed, and yields settings after every environment."""

from contextlib import suppress
from functools import partial
from importlib import import_module

import numpy as np
from scipy.optimize import minimize

import driftopt
from driftopt.core.dominance import non_dominated
from driftopt.core.points import Points
from few.search import thinned
from few.truth import MOST_POINTS

PEERS = ("botorch", "cobyla", "dnsga2", "never")


def contender(name):
    """A peer, or one of driftopt's methods; "METHOD:unaided" has no budget or announcements.

    Whatever it needs is imported here, before the clocks start.
    """
    if name in ("botorch", "dnsga2"):
        return import_module(f"few.{name}_peer").run
    if name in PEERS:
        return {"cobyla": cobyla, "never": never}[name]
    method = name.removesuffix(":unaided")
    return partial(tracked, method=method, aided=method == name)


def applies(name, problem):
    several = len(problem.objectives) > 1
    return {"cobyla": not several, "dnsga2": several and not problem.n_constrained}.get(name, True)


def tracked(plant, seed, method="auto", aided=True):
    tracker = driftopt.Tracker(
        plant.space,
        plant.objectives,
        plant.constraints,
        method=method,
        seed=seed,
        context=plant.context_names,
        budget=plant.budgets[-1] if aided else None,
    )
    for k in plant:
        if k and aided:
            tracker.notify_change()
        while plant.remaining:
            X = tracker.ask(plant.remaining, context=plant.context or None)
            F, G = plant.measure(X)
            tracker.tell(X, F, G if plant.constraints else None)
        yield tracker.predicted_front().X


def never(plant, seed):
    """Keeps the true optimum of the first environment."""
    first = plant.first_optimum
    for _ in plant:
        yield first.X[thinned(first.F, MOST_POINTS)]


def cobyla(plant, seed):
    """Starts each environment from the best point measured in the one before."""
    best = plant.space.from_unit(np.random.default_rng(seed).random((1, len(plant.space))))
    for k in plant:
        measured = {}
        radius = 0.1 if k else 0.25
        while plant.remaining:  # it starts again, more widely, if it converges early
            with suppress(StopIteration):
                _descend(plant, plant.space.to_unit(best[0]), radius, measured)
            X, F, G = map(np.vstack, zip(*measured.values(), strict=True))
            found = non_dominated(Points.measured(X, F, G))
            best = found.X if len(found) else best
            radius = 0.1 + (radius + 0.037) % 0.4
        yield best


def _descend(plant, start, radius, measured):
    """One run of COBYLA in the unit cube, with values of like size. Adds to `measured`."""

    def values(u):
        x = plant.space.from_unit(u[None])
        if x.tobytes() not in measured:
            if not plant.remaining:
                raise StopIteration
            F, G = plant.measure(x)
            measured[x.tobytes()] = x, F / plant.scales[0], G / plant.scales[1:]
        row = np.hstack(measured[x.tobytes()][1:])[0]
        if np.isfinite(row).all():
            return row
        rows = np.vstack([np.hstack(each[1:]) for each in measured.values()])
        return np.nan_to_num(np.fmax.reduce(rows), nan=1e6) + 0.1  # a little worse than any other

    minimize(
        lambda u: values(u)[0],
        start,
        method="COBYLA",
        bounds=[(0, 1)] * len(start),
        constraints=[{"type": "ineq", "fun": lambda u: -values(u)[1:]}] * bool(plant.constraints),
        options={"rhobeg": radius, "tol": 1e-6, "maxiter": 10_000},
    )
