"""PPS (Zhou, Jin and Zhang 2014): forecast the population's centre, and keep its shape.

Our choices: a singular fit takes the minimum-norm solution, and member i is repaired against its
old self. The manifold's variance averages squared distances, as the authors' code does.
"""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.core.parts import option
from driftopt.core.spread import check_pairs, distances
from driftopt.core.variation import midpoint_repair
from driftopt.tracking.responses.base import Change, Response
from driftopt.tracking.responses.tools import half_restart


class PPS(Response):
    order: int = option(3, 1, 100)  # p
    history: int = option(23, 2, 10_000)

    def reset(self) -> None:
        if self.history < 2 * self.order:
            raise InputError(f"PPS needs a history of at least twice its order, {self.order}.")
        check_pairs("PPS", self.task.population)
        self.centres = self.manifold = np.empty((0, self.task.n))

    def propose(self, change: Change) -> Array:
        X, previous = change.population.X, self.manifold
        centre = X.mean(axis=0)
        self.centres = np.vstack([self.centres, centre])[-self.history :]
        self.manifold = X - centre
        if len(self.centres) < 2 * self.order:
            return half_restart(self.rng, X)
        # A fit without an intercept depends on the origin, so we take the problem's own.
        origin = np.array(self.task.zeros or 0.0)
        predicted, variance = forecast(self.centres - origin, self.order)
        predicted += origin
        predicted = np.where((predicted >= 0) & (predicted <= 1), predicted, centre)
        variance += np.mean(distances(self.manifold, previous).min(axis=1) ** 2) / self.task.n
        return midpoint_repair(self.rng.normal(predicted + self.manifold, np.sqrt(variance)), X)


def forecast(series: Array, order: int) -> tuple[Array, Array]:
    """Each column's next value by autoregression without intercept, and the residual variance."""
    windows = np.lib.stride_tricks.sliding_window_view(series.T, order, axis=1)
    targets = series.T[:, order:, None]
    fitted = windows @ (np.linalg.pinv(windows[:, :-1]) @ targets)
    return fitted[:, -1, 0], ((fitted[:, :-1] - targets) ** 2).mean(axis=(1, 2))
