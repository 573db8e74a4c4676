"""Kalman prediction, after Muruganantham, Tan and Vadakkepat (2016): a filter for each variable
of each subproblem.

This is a reconstruction. Two states, the first covariance I, and no scoring are our defaults.
"""

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.errors import InputError
from driftopt.core.parts import option
from driftopt.core.variation import clip
from driftopt.optimizers import MOEAD, Optimizer
from driftopt.tracking.responses.base import Change, Response

_MOTION = np.array([[1, 1, 0.5], [0, 1, 1], [0, 0, 1]])  # position, velocity, acceleration


class Kalman(Response):
    states: int = option(2, 2, 3)
    process_noise: float = option(0.04, 0)  # Q
    observation_noise: float = option(0.01, 1e-12)  # R
    scoring: bool = False  # mix with uniform points, by how well each kind did last time

    def check_optimizer(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, MOEAD):
            raise InputError(
                "Kalman prediction needs the optimizer moead-de, whose members keep their places."
            )

    def reset(self) -> None:
        self.state: Array | None = None  # (members, variables, states)
        self.covariance = np.eye(self.states)  # the same for all filters
        self.chance = 0.5  # of getting the prediction, under scoring
        self.starts = np.empty((0, self.task.n))
        self.predicted: Mask = np.zeros(0, dtype=bool)

    def propose(self, change: Change) -> Array:
        X, P, A = change.population.X, self.covariance, _MOTION[: self.states, : self.states]
        if self.state is None:
            state = X[..., None] * np.eye(self.states)[0]
        else:
            gain = P[:, 0] / (P[0, 0] + self.observation_noise)
            state = self.state + gain * (X - self.state[..., 0])[..., None]
            P = P - np.outer(gain, P[0])
        self.state = state @ A.T
        self.covariance = A @ P @ A.T + self.process_noise * np.eye(self.states)
        prediction = clip(self.state[..., 0])
        return self._scored(prediction, X) if self.scoring else prediction

    def _scored(self, prediction: Array, ends: Array) -> Array:
        if self.predicted.any() and not self.predicted.all():
            moved = np.linalg.norm(ends - self.starts, axis=1)
            kalman, uniform = moved[self.predicted].mean(), moved[~self.predicted].mean()
            if kalman + uniform > 0:
                self.chance = float(np.clip(uniform / (kalman + uniform), 0.05, 0.95))
        self.predicted = self.rng.random(len(ends)) < self.chance
        self.starts = np.where(self.predicted[:, None], prediction, self.rng.random(ends.shape))
        return self.starts
