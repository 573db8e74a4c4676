"""Which earlier period each period continues, and how far it has moved from there."""

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.models.gp.drift import TreeDrift
from driftopt.models.gp.posterior import Process

STEPS = np.array([1e-4, 1e-3, 0.01, 0.05, 0.25, 1.0, 4.0])  # from no change to a jump
RECENT_PERIODS = 30  # periods that suggest what the next will do
RETURN_STEPS = np.array([0, 0, 0.5, 0.5, 0, 0, 0])  # their chances: a state never quite returns
USUAL = 0.7  # the quantile of the latest steps that a period starts with
TEMPER = 0.6  # of the likelihoods, which take the fitted parameters as certain
KEPT = 500


def is_unchanged(links: Array) -> bool:
    """Whether the last period merely continues the one before it."""
    return len(links) > 1 and links[-1, 1] == links[-2, 0] and links[-1, 2] == STEPS[0]


class Tree:
    """`links` has a row for each period: its first evaluation, its parent's, and its step.

    A period that is new continues the one before it, with a step that is usual so far.
    """

    def __init__(self, links: Array, starts: Indices) -> None:
        links = links[np.isin(links[:, 0], starts) & (links[:, 0] < starts[-1])]
        self._starts = starts
        linked = starts.searchsorted(links[:, 0])
        self.parents, self.steps = np.maximum(np.arange(len(starts)) - 1, 0), np.zeros(len(starts))
        self.parents[linked] = (starts.searchsorted(links[:, 1], side="right") - 1).clip(0)
        # A return is a jump too, as seen from the period before.
        moves = np.where(self.parents[linked] < linked - 1, STEPS[-1], links[:, 2])[
            -RECENT_PERIODS:
        ]
        counts = (moves[:, None] == STEPS).sum(axis=0) + 3 / len(STEPS)
        self._chances = counts / counts.sum()
        self.steps[:] = STEPS[self._chances.cumsum().searchsorted(USUAL)]
        self.steps[linked] = links[:, 2]
        self._paths = np.eye(len(starts))
        for period, parent in enumerate(self.parents[1:].tolist(), 1):
            self._paths[period] += self._paths[parent]

    @property
    def links(self) -> Array:
        return np.column_stack([self._starts, self._starts[self.parents], self.steps])[-KEPT:]

    def distances(self, periods: Indices) -> Array:
        """Along the tree, between these periods."""
        paths = self._paths[periods]
        shared = paths * self.steps @ paths.T
        return np.maximum(shared.diagonal()[:, None] + shared.diagonal() - 2 * shared, 0)

    def place_last(self, periods: Indices, processes: list[Process]) -> None:
        """Give the last period the parent and step that explain its rows best."""
        scores = np.tile(np.log(self._chances), (len(periods) - 1, 1))
        returns = self._chances[STEPS >= 1].sum() / max(len(periods) - 2, 1) ** 0.5
        scores[:-1] = np.log(returns * RETURN_STEPS + 1e-300)
        for each in processes:
            drift, parameters = each.kernel.drift, each.parameters.drift
            assert isinstance(drift, TreeDrift)
            walk, rate = drift.parts(parameters)[1], np.exp(parameters[2])
            scores += TEMPER * each.log_likelihoods(walk[-2], walk[:-2], np.exp(-rate * STEPS))
        parent, step = np.unravel_index(scores.argmax(), scores.shape)
        self.parents[-1], self.steps[-1] = periods[parent], STEPS[step]
        self._paths[-1, :-1] = self._paths[self.parents[-1], :-1]
