"""MDP, after Rong, Gong, Zhang, Jin and Pedrycz (2018): each member follows a representative.

This is a reconstruction. The half restart at the first change and the scale of the noise are our
choices. An announced change has no probes, so a tenth of the members is evaluated to measure it.
"""

import math

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.points import Points, Steps
from driftopt.core.spread import distances, farthest_first
from driftopt.core.variation import midpoint_repair
from driftopt.tracking.responses.base import Change, Response
from driftopt.tracking.responses.tools import best_of, half_restart, scatter


class MDP(Response):
    def reset(self) -> None:
        self.representatives = np.empty((0, self.task.n))

    def respond(self, change: Change) -> Steps[Points]:
        old, before, after, m = change.population, change.before, change.after, self.task.m
        if not len(before):
            before = old[self.rng.permutation(np.flatnonzero(old.ok))[: math.ceil(len(old) / 10)]]
            after = yield before.X
        count = math.ceil(m + 1 + severity(old, before, after) * (2 * m - 1))  # m + 1 to 3m
        previous, current = self.representatives, representatives(best_of(old), count)
        self.representatives = current
        if not len(previous):
            return (yield half_restart(self.rng, old.X))
        directions = current - previous[distances(current, previous).argmin(axis=1)]
        moved = old.X + directions[distances(old.X, current).argmin(axis=1)]
        step = np.linalg.norm(directions, axis=1).mean()
        return (yield midpoint_repair(scatter(self.rng, moved, step), old.X))


def severity(old: Points, before: Points, after: Points) -> float:
    """The probes' mean change in units of the population's range, at most 1; 1 if unknown."""
    if not after.ok.any():
        return 1.0
    shift, span = np.abs(after.F - before.F)[after.ok], np.ptp(old.F[old.ok], axis=0)
    return min(float(np.divide(shift, span, out=np.sign(shift), where=span > 0).mean()), 1.0)


def representatives(front: Points, count: int) -> Array:
    """The mean, each objective's minimizer, and the points farthest from those."""
    chosen = np.vstack([front.X.mean(axis=0), front.X[front.F.argmin(axis=0)]])
    return np.vstack([chosen, front.X[farthest_first(front.X, chosen, count - len(chosen))]])
