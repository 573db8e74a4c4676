"""The loss of a tracking run in each environment, from uncounted evaluations."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.points import Points
from driftopt.problems.problem import Problem
from driftopt.running.loss import FAILED, front_loss, point_losses, typical_scales


def losses(
    problem: Problem, times: list[float], recommended: list[Points | None], samples: list[Points]
) -> list[float]:
    """Each list has an entry for each environment. `samples` are fixed points that did not fail.

    Without a true front the sample stands in for it, and the loss is negative where the
    recommendation is the better.
    """
    signs = problem.objectives.signs
    if not problem.has_front and not all(map(len, samples)):
        return [np.nan] * len(times)
    bests: list[Array] = [
        problem.front(t) * signs if problem.has_front else sample.F
        for t, sample in zip(times, samples, strict=True)
    ]
    if len(signs) == 1:
        scales = _mean_scales(samples, bests)

    def loss(points: Points | None, best: Array) -> float:
        if points is None:
            return FAILED
        if len(signs) > 1:
            return front_loss(points.F, points.G, best)
        return point_losses(points.F, points.G, best.min(), scales).item()

    least = 0.0 if problem.has_front else -np.inf
    return [max(least, loss(*each)) for each in zip(recommended, bests, strict=True)]


def _mean_scales(samples: list[Points], bests: list[Array]) -> Array:
    """One set for the whole run, so that an environment with more at stake weighs more."""
    found = [
        typical_scales(sample.F, sample.G, best.min())
        for sample, best in zip(samples, bests, strict=True)
        if len(sample)
    ]
    scales = np.mean(found, axis=0) if found else np.ones(1 + samples[0].G.shape[1])
    return np.where(scales > 0, scales, 1.0)
