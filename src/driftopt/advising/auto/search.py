"""The search of `auto`: from the most promising logged and random settings, DE or NSGA-II."""

import numpy as np

from driftopt.advising.auto.assessment import Assessment
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request
from driftopt.core.arrays import Array
from driftopt.core.points import Points
from driftopt.core.sampling import latin_hypercube
from driftopt.core.selection import survivors
from driftopt.optimizers.base import minimize
from driftopt.optimizers.de import evolve
from driftopt.optimizers.nsga2 import NSGA2

LOGGED_STARTS, RANDOM_STARTS = 200, 100
POPULATION, FRONT_POPULATION = 32, 60


def cautious_search(
    model: DriftingProcess, request: Request, start: Array | None, rng: np.random.Generator
) -> Array:
    n, history = len(request.current), model.history
    # Nothing is known of a control that the log never varied, so it stays where it was.
    still, logged = ~history.varies[:n], history.inputs[-1, :n]
    low, high = (request.to_unit(np.where(still, logged, end)) for end in model.trusted(request))

    def evaluate(U: Array) -> Points:
        U = np.clip(U, low, high)
        assessment = Assessment(model, request, request.settings(U))
        return Points(U, assessment.cautious, np.empty((len(U), 0)), assessment.violation)

    def score(U: Array) -> tuple[Array, Array]:
        points = evaluate(U)
        return points.F[:, 0], points.violation

    known = evaluate(starts(model, request, rng))
    generations = min(30 + 3 * n, 200)
    if len(request.record.objectives) > 1:
        first = survivors(known, FRONT_POPULATION).X
        return minimize(NSGA2(), evaluate, first, generations, int(rng.integers(2**32))).X
    first = known.X[np.lexsort((known.F[:, 0], known.violation))[:POPULATION]]
    return np.clip(evolve(score, first, rng, generations, scale=0.6, pull=0.6), low, high)


def starts(model: DriftingProcess, request: Request, rng: np.random.Generator) -> Array:
    """The current settings, those logged in the most similar context, and random ones."""
    n, history = len(request.current), model.history
    rows = history.sample(20 * LOGGED_STARTS, rng)[::-1]
    unlike = history.standardize(rows) - history.standardize(request.inputs(rows[:, :n]))
    similar = rows[np.argsort((unlike**2).sum(axis=1), kind="stable")[:LOGGED_STARTS], :n]
    known = np.unique(request.to_unit(np.vstack([request.current, similar])), axis=0)
    return np.vstack([known, latin_hypercube(rng, RANDOM_STARTS, n)])
