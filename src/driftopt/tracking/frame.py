"""Between the user's units and signs and the methods' unit cube."""

from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Indices, as_matrix
from driftopt.core.errors import InputError
from driftopt.core.objectives import Objectives
from driftopt.core.parts import Task
from driftopt.core.points import Points
from driftopt.core.space import Choice, Space
from driftopt.core.variation import clip
from driftopt.tracking.front import Front


class Frame:
    """Variables with equal bounds are no part of the cube."""

    def __init__(self, space: Space, objectives: Objectives, constraints: int, population: int):
        if not isinstance(space, Space):
            raise InputError(f"space must be a driftopt.Space, not {type(space).__name__}.")
        self.space, self.objectives = space, objectives
        self.free = np.flatnonzero(space.upper > space.lower)
        if not len(self.free):
            raise InputError("Every variable has equal bounds, so there is nothing to optimize.")
        self._pinned, self._maximizes = len(self.free) < len(space), objectives.signs.min() < 0
        levels = ((space.upper - space.lower + 1) * space.discrete)[self.free]
        self.task = Task(
            n=len(self.free),
            m=len(objectives),
            population=population,
            constraints=constraints,
            levels=tuple(int(count) for count in levels),
            unordered=tuple(space.choice[self.free].tolist()),
            zeros=tuple(space.to_unit(np.zeros(len(space)))[self.free].tolist()),
        )

    def to_user(self, U: Array) -> Array:
        if self._pinned:
            U, searched = np.zeros((len(U), len(self.space))), U
            U[:, self.free] = searched
        # Methods that ask for one row at a time are spared NumPy's broadcasting.
        return self.space.from_unit(U) if len(U) != 1 else self.space.from_unit(U[0])[None]

    def minimized(self, F: Array) -> Array:
        return F * self.objectives.signs if self._maximizes else F

    def to_cube(self, X: Array) -> Array:
        return clip(self.space.to_unit(X).take(self.free, axis=1))

    def points(self, X: Array, F: Array, G: Array) -> Points:
        return Points.measured(self.to_cube(X), self.minimized(F), G)

    def front(self, points: Points, originals: Array) -> Front:
        """`originals` are rows that came from the user: they go back to the last digit."""
        points = points[points.F[:, 0].argsort(kind="stable")]
        X = self.to_user(points.X)
        if len(originals):
            exact = dict(zip(map(bytes, self.to_cube(originals)), originals, strict=True))
            for row, key in enumerate(map(bytes, points.X)):
                X[row] = exact.get(key, X[row])
        return Front(X, points.F * self.objectives.signs, points.G, self.space, self.objectives)

    def checked_values(self, F: Any, G: Any, rows: int) -> tuple[Array, Array]:
        F = as_matrix("F", F, len(self.objectives), rows)
        if G is not None:
            return F, as_matrix("G", G, self.task.constraints, rows)
        if not self.task.constraints:
            return F, np.empty((rows, 0))
        if np.isfinite(F).all(axis=1).any():
            raise InputError(f"G is missing; expected shape ({rows}, {self.task.constraints}).")
        return F, np.full((rows, self.task.constraints), np.nan)

    def check_same_rows(self, X: Any, asked: Array, ids: Indices) -> None:
        """Rounding is fine, but ids that were sorted apart from their rows are not."""
        given = as_matrix("X", X, len(self.space), len(ids))
        slack = 0.05 * (self.space.upper - self.space.lower) + 1e-3 * np.abs(asked)
        for row, column in np.argwhere(~(np.abs(given - asked) <= slack))[:1]:
            raise InputError(
                f"Id {ids[row]} was asked for with {self.space.names[column]} = "
                f"{asked[row, column]:.6g}, not {given[row, column]:.6g}."
            )

    def check_successor(self, space: Space) -> None:
        if _kinds(space) != _kinds(self.space):
            raise InputError(
                "A new space may change only bounds; names, order, kinds and levels must stay as "
                f"in {self.space}."
            )


def _kinds(space: Space) -> list[tuple[str, Any]]:
    return [
        (name, each if isinstance(each, Choice) else type(each))
        for name, each in space.variables.items()
    ]
