"""The response of SGEA (Jiang and Yang 2017): keep a spread half, and move the rest its way.

Our choices: an objective's extreme point is its minimizer; moved points get the midpoint repair;
and the old archive is taken to be the population's non-dominated members.
"""

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.points import Points, Steps, join
from driftopt.core.spread import farthest_first
from driftopt.core.variation import midpoint_repair
from driftopt.tracking.responses.base import Change, Response
from driftopt.tracking.responses.tools import best_of, scatter


class GuidedStep(Response):
    def reset(self) -> None:
        self.centre: Array | None = None  # of the archive, at the change before

    def respond(self, change: Change) -> Steps[Points]:
        old = change.population
        centre = best_of(old).X.mean(axis=0)
        order = spread_first(old, len(old) // 2)
        kept = yield old.X[order[: len(old) // 2]]
        others = old.X[order[len(kept) :]]
        if self.centre is None:
            moved = self.rng.random(others.shape)
        else:
            step = float(np.linalg.norm(centre - self.centre))
            direction = best_of(kept).X.mean(axis=0) - kept.X.mean(axis=0)
            length = np.linalg.norm(direction)
            shift = step * direction / length if length > 1e-12 else 0.0
            moved = midpoint_repair(scatter(self.rng, others + shift, step), others)
        self.centre = centre
        return join(kept, (yield moved))[order.argsort()]  # every member stays in its place


def spread_first(points: Points, count: int) -> Indices:
    """All row numbers, led by `count` that are spread in objective space, extremes first."""
    measured = np.flatnonzero(points.ok)
    leaders = []
    if len(measured):
        F = points.F[measured]
        extremes = np.unique(F.argmin(axis=0))
        leaders = [*extremes, *farthest_first(F, F[extremes], count - len(extremes))]
    return np.array(list(dict.fromkeys([*measured[leaders], *measured, *range(len(points))])))
