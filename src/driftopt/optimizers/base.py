"""What every population optimizer offers, and a loop that runs one on a function."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.parts import Part, Task
from driftopt.core.points import Points, Steps, join


class Optimizer(Part):
    """Holds a population and improves it. It knows nothing about changes."""

    def reset(self) -> None:
        self.population = self.task.unmeasured()

    @property
    def size(self) -> int:
        return self.task.population

    def adopt(self, points: Points) -> None:
        """Start over from `size` or more evaluated points."""
        raise NotImplementedError

    def absorb(self, points: Points) -> None:
        """Let evaluated points compete with the population."""
        self.adopt(join(self.population, points))

    def generation(self) -> Steps[None]:
        raise NotImplementedError


def minimize(
    optimizer: Optimizer,
    evaluate: Callable[[Array], Points],
    start: Array,
    generations: int,
    seed: int,
) -> Points:
    """Run an optimizer on a function that does not change, in the unit cube.

    Args:
        evaluate: From X, of shape (rows, variables), to its `Points`.
        start: The first population, of shape (members, variables).

    Returns:
        The population after `generations`.

    Example:
        >>> from driftopt.optimizers import NSGA2, minimize
        >>> def evaluate(X):
        ...     return driftopt.tracking.Points.measured(X, (X - 0.3) ** 2)
        >>> start = np.linspace(0, 1, 8)[:, None]
        >>> minimize(NSGA2(), evaluate, start, generations=20, seed=1).X[0].round(1)
        array([0.3])
    """
    points = evaluate(start)
    task = Task(start.shape[1], points.F.shape[1], len(start), points.G.shape[1])
    optimizer.attach(task, np.random.SeedSequence(seed))
    optimizer.adopt(points)
    for _ in range(generations):
        steps = optimizer.generation()
        with suppress(StopIteration):
            X = next(steps)
            while True:
                X = steps.send(evaluate(X))
    return optimizer.population
