"""Between the user's units and signs and the methods' unit cube."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.core.objectives import Objectives
from driftopt.core.parts import Task
from driftopt.core.points import Points
from driftopt.core.space import Space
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
