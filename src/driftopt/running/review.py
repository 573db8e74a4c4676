"""Uncounted evaluations at an environment's end: for scores, and to compare with never changing."""

import copy
import math
from dataclasses import replace

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.dominance import non_dominated
from driftopt.core.points import Points
from driftopt.problems.problem import Problem
from driftopt.running import indicators
from driftopt.running.environment import Environment, TrueResult
from driftopt.running.evaluator import Evaluator
from driftopt.tracking.front import Front


def true_points(evaluator: Evaluator, problem: Problem, X: Array, t: float) -> Points:
    """The rows of X without noise: minimized, and with the limits as constraints."""
    # A copy, so that the run's count of repeats and its last failure stay its own.
    values = copy.copy(evaluator)(problem.without_noise(), X, t)
    F, G = np.hsplit(values, [len(problem.objectives)])
    return Points.measured(X, F * problem.objectives.signs, problem.results.as_constraints(F, G))


def scored(evaluator: Evaluator, problem: Problem, ended: Environment) -> Environment:
    """With the scores of both fronts. The measured one gets its true values."""
    front, t = _reevaluated(evaluator, problem, ended.front, ended.t), ended.t
    igd = ms = predicted_igd = math.nan
    if front.feasible.any():
        A, R = comparable(problem, front, t)
        igd, ms = indicators.igd(A, R), indicators.maximum_spread(A, R)
    if ended.predicted:
        true = _reevaluated(evaluator, problem, replace(front, X=ended.predicted.X), t)
        if true.feasible.any():
            predicted_igd = indicators.igd(*comparable(problem, true, t))
    return replace(ended, front=front, igd=igd, ms=ms, predicted_igd=predicted_igd)


def compared(
    evaluator: Evaluator, problem: Problem, ended: Environment, held: Array | None
) -> Environment:
    """With checks of the recommended and the `held` settings, which by default are the same."""
    recommended = ended.recommended
    if recommended is None:
        return ended
    same = held is None or np.array_equal(held, recommended.x)
    X = np.array([recommended.x] if same else [recommended.x, held])
    points = true_points(evaluator, problem, X, ended.t)
    F = np.where(points.ok[:, None], points.F * problem.objectives.signs, np.nan)
    checks = [TrueResult(X[i], F[i], bool(points.violation[i] <= 0)) for i in (0, -1)]
    return replace(ended, followed=checks[0], held=checks[1])


def comparable(problem: Problem, front: Front, t: float) -> tuple[Array, Array]:
    """The found and the true front as the indicators take them: minimized and scaled."""
    factor = problem.objectives.signs / problem.scale
    return front.F * factor, problem.front(t) * factor


def _reevaluated(evaluator: Evaluator, problem: Problem, front: Front, t: float) -> Front:
    """The points that are non-dominated by their true values, which leave no doubt of a limit."""
    if not len(front):
        return front
    best = non_dominated(true_points(evaluator, problem, front.X, t))
    best = best[np.argsort(best.F[:, 0], kind="stable")]
    G = problem.results.as_measured(best.G)
    return replace(front, X=best.X, F=best.F * front.objectives.signs, G=G, assured=True)
