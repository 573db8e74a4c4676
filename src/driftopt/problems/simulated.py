"""What the plants with context share: a known optimum, and noise on top of exact values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftopt.core.space import Space
from driftopt.problems.noise import Noise
from driftopt.problems.problem import Problem


class Simulated(Problem):
    """A subclass defines `values` and `pareto_set`. All objectives are minimized."""

    def __init__(
        self,
        space: Space,
        objectives: list[str],
        constraints: int,
        noise: Noise,
        context: Callable[[float], dict[str, float]] | None,
    ) -> None:
        self.noise = noise
        senses = dict.fromkeys(objectives, "min")
        name = type(self).__name__.lower()
        super().__init__(
            space, senses, self._measured, constraints, name=name, front=self._best, context=context
        )

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        """Return F and G side by side, without noise."""
        raise NotImplementedError

    def pareto_set(self, t: float) -> np.ndarray:
        """Return the optimal points, whose exact values are `front(t)`."""
        raise NotImplementedError

    def exact(self, X: ArrayLike, t: float) -> Any:
        """Return what `evaluate` does, without noise."""
        return self._split(self.values(self._points(X), t))

    def _measured(self, X: np.ndarray, t: float) -> Any:
        return self._split(self.noise.added(self.values(X, t), X, t))

    def _best(self, t: float) -> np.ndarray:
        return self.values(self.pareto_set(t), t)[:, : len(self.objectives)]

    def _split(self, values: np.ndarray) -> Any:
        m = len(self.objectives)
        return (values[:, :m], values[:, m:]) if self.constraints else values
