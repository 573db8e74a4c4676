"""What the benchmark problems share: a box, a known Pareto set and its cached image."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from driftopt.core.errors import check_number
from driftopt.core.space import MAX_VARIABLES, Space
from driftopt.problems.problem import Problem

State = TypeVar("State")


class Benchmark(Problem):
    """A problem with a known optimum. A subclass defines `values` and `pareto_set`.

    Every benchmark takes `seed` and `n_t`, so that a study can pass them to all alike. Those with a
    random state are in environment round(t·n_t); the others are functions of t alone.
    """

    n_objectives = 2
    n_constraints = 0  # with any, `evaluate` must return (F, G)
    default_variables = 10
    #: Bounds of the leading variables, which set the position along the front, and of the rest.
    leading: tuple[tuple[float, float], ...] = ((0, 1),)
    rest: tuple[float, float] = (-1, 1)
    maximized = False
    #: True if the front depends only on the class, the number of variables and t.
    shares_fronts = True

    def __init__(self, n_variables: int | None = None, seed: int = 0, n_t: float = 10) -> None:
        n = self.default_variables if n_variables is None else n_variables
        self.n_variables = check_number(
            "n_variables", n, len(self.leading) + 1, MAX_VARIABLES, whole=True
        )
        self.seed = check_number("seed", seed, 0, whole=True)
        self.n_t = check_number("n_t", n_t, 1e-6)
        self.schedule = {"n_t": n_t}
        objectives = {"f1": "max"} if self.maximized else self.n_objectives
        super().__init__(
            self.box(), objectives, self.values, self.n_constraints, name=type(self).__name__
        )

    def box(self) -> Space:
        """Return the space to search."""
        bounds = [*self.leading, *[self.rest] * (self.n_variables - len(self.leading))]
        return Space.box(*np.array(bounds, dtype=float).T)

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        """Return F for points that are already checked."""
        raise NotImplementedError

    def pareto_set(self, t: float) -> np.ndarray:
        """Return the optimal points whose values are `front(t)`."""
        raise NotImplementedError

    def reference(self, t: float) -> np.ndarray:
        """Compute the front, bypassing the cache."""
        return self.values(self.pareto_set(t), t)

    @property
    def has_front(self) -> bool:
        return True

    def evaluate(self, X: ArrayLike, t: float) -> np.ndarray:
        return self.values(self._points(X), t)

    def front(self, t: float) -> np.ndarray:
        if not self.shares_fronts:
            return self.reference(t)
        kind: Any = type(self)
        return _shared_front(kind, self.n_variables, float(t)).copy()

    def points(self, *leading: np.ndarray, rest: ArrayLike) -> np.ndarray:
        """Build points from the columns of the leading variables and the value of the rest."""
        X = np.empty((len(leading[0]), self.n_variables))
        X[:, : len(leading)] = np.column_stack(leading)
        X[:, len(leading) :] = rest
        return X


@lru_cache(maxsize=1024)  # at most 60 kB each; a study meets the same fronts in every run
def _shared_front(kind: type[Benchmark], n_variables: int, t: float) -> np.ndarray:
    return kind(n_variables).reference(t)


def environment(t: float, n_t: float) -> int:
    """Return the index of the environment at time `t`."""
    return max(round(t * n_t), 0)


class Chain(Generic[State]):
    """States that each follow from the one before, readable in any order in constant memory."""

    def __init__(self, first: State, step: Callable[[State, int], State]) -> None:
        self._first, self._step = first, step
        self._latest = (0, first)

    def __getitem__(self, k: int) -> State:
        reached, state = self._latest
        if k < reached:
            reached, state = 0, self._first
        for index in range(reached + 1, k + 1):
            state = self._step(state, index)
        self._latest = (k, state)
        return state
