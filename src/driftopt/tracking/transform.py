"""Between the user's units and signs and the methods' unit cube."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Indices, as_matrix
from driftopt.core.errors import InputError, lookup
from driftopt.core.parts import LogGrid, Task
from driftopt.core.points import Points
from driftopt.core.space import Choice, Space
from driftopt.core.variation import clip
from driftopt.data.columns import is_table, read_columns
from driftopt.data.result_reader import ResultReader
from driftopt.data.results import ResultColumns
from driftopt.data.roles import Roles
from driftopt.tracking.front import Front
from driftopt.tracking.record import Rows


class Transform:
    """Variables with equal bounds are no part of the cube."""

    def __init__(
        self,
        roles: Roles,
        unnamed: int,
        population: int,
        budget: int | None,
        confidence: float,
        formulas: Mapping[str, str] | None = None,
    ) -> None:
        self.roles, self.results = roles, ResultColumns(roles, unnamed)
        self.reader = ResultReader(roles, self.results, formulas)
        self.space, self.objectives = space, objectives = roles.space, roles.objectives
        self.free = np.flatnonzero(space.upper > space.lower)
        if not len(self.free):
            raise InputError("Every variable has equal bounds, so there is nothing to optimize.")
        self._pinned = len(self.free) < len(space)
        self._converts = objectives.signs.min() < 0 or bool(objectives.values)
        steps = space.even_steps[self.free]
        widths = (space.upper - space.lower)[self.free] + steps
        levels = np.divide(widths, steps, out=np.zeros(len(steps)), where=steps > 0).round()
        self.task = Task(
            n=len(self.free),
            m=len(objectives),
            population=population,
            constraints=self.results.constraints,
            levels=tuple(int(count) for count in levels),
            unordered=tuple(space.choice[self.free].tolist()),
            zeros=tuple(space.to_unit(np.zeros(len(space)))[self.free].tolist()),
            contexts=len(roles.context),
            budget=budget,
            confidence=confidence,
            goals=tuple((objectives.names.index(n), v) for n, v in objectives.values.items()),
            log_grids=tuple(
                LogGrid(j, space.steps[i] / space.lower[i], space.upper[i] / space.lower[i])
                for j, i in enumerate(self.free)
                if space.log[i] and space.steps[i]
            ),
        )

    def to_user(self, U: Array) -> Array:
        U = self.with_fixed(U)
        # Methods that ask for one row at a time are spared NumPy's broadcasting.
        return self.space.from_unit(U) if len(U) != 1 else self.space.from_unit(U[0])[None]

    def with_fixed(self, U: Array) -> Array:
        """Rows of the space's own cube, which also has the variables with equal bounds."""
        if self._pinned:
            U, searched = np.full((len(U), len(self.space)), 0.5), U
            U[:, self.free] = searched
        return U

    def minimized(self, F: Array) -> Array:
        return self.objectives.costs(F) if self._converts else F

    def to_unit(self, X: Array) -> Array:
        return self.space.to_unit(X).take(self.free, axis=1)

    def to_cube(self, X: Array) -> Array:
        return clip(self.to_unit(X))

    def points(self, X: Array, F: Array, G: Array) -> Points:
        return Points.measured(self.to_cube(X), self.minimized(F), G)

    def rows(self, points: Points, originals: Array) -> Rows:
        """Sorted by the first objective."""
        points = points[points.F[:, 0].argsort(kind="stable")]
        return self.as_given(points.X, originals), points.F * self.objectives.signs, points.G

    def unfolded(self, rows: Rows, told: Rows) -> Rows:
        """`rows`, with each distance from a value to hit replaced by what was `told` there."""
        (X, F, G), known = rows, self.points(*told)
        values, known = told[1][known.ok], known[known.ok]
        F = F.copy()
        for row, u in enumerate(self.to_cube(X)):
            apart = np.abs(known.X - u).max(axis=1).round(9)
            for i, goal in self.task.goals:
                off = np.abs(known.F[:, i] - F[row, i])
                twin = np.lexsort((off, apart))[0]
                aside = goal + np.copysign(F[row, i], values[twin, i] - goal)
                F[row, i] = aside if off[twin] else values[twin, i]
        return X, F, G

    def as_given(self, U: Array, originals: Array) -> Array:
        """In the user's units. Rows that came from `originals` keep every digit."""
        X = self.to_user(U)
        if len(originals):
            exact = dict(zip(map(bytes, self.to_cube(originals)), originals, strict=True))
            for row, key in enumerate(map(bytes, U)):
                X[row] = exact.get(key, X[row])
        return X

    def as_front(self, X: Array, F: Array, constraints: Array, assured: bool = True) -> Front:
        G = self.results.as_measured(constraints)
        return Front(X, F, G, self.space, self.objectives, self.results, assured=assured)

    def settings(self, X: Any) -> Array:
        """An array, or a table with a column for each variable, as a matrix."""
        if type(X) is not np.ndarray and is_table(X):
            return self.space.encode(read_columns(X, self.space.names, single=True))
        return as_matrix("X", X, len(self.space))

    def checked_point(self, point: Any, option: str) -> dict[str, Any]:
        if not isinstance(point, Mapping):
            raise InputError(f"{option} is a dict with a value for each variable, not {point!r}.")
        for name in point:
            lookup(f"variable in {option}:", name, self.space.variables)
        for name in self.space.names:
            if name not in point:
                raise InputError(f"{option} has no value for {name!r}.")
        try:
            X = as_matrix(option, self.space.check(self.settings(point)), len(self.space), 1)
        except InputError as error:
            raise InputError(f"{option} is no legal point. {error}") from None
        return self.space.decode(X[0])

    def check_same_rows(self, X: Any, asked: Array, ids: Indices) -> None:
        """Rounding is fine, but ids that were sorted apart from their rows are not."""
        given = as_matrix("X", self.settings(X), len(self.space), len(ids))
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
        (name, each if isinstance(each, Choice) else (type(each), step, log))
        for (name, each), step, log in zip(
            space.variables.items(), space.steps, space.log, strict=True
        )
    ]
