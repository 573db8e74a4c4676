"""Results as users give them, and their limits as constraints that are met at or below 0."""

from typing import Any

import numpy as np

from driftopt.core.arrays import Array, as_matrix
from driftopt.core.errors import InputError
from driftopt.data.columns import has_names, read_numbers
from driftopt.data.roles import Roles


class ResultColumns:
    """The user's G has the unnamed constraints g1, g2, ..., then the limited results as measured.

    A method's constraints are the unnamed ones, then one for each end of each limit.
    """

    def __init__(self, roles: Roles, unnamed: int) -> None:
        self.objectives, self.unnamed = roles.objectives.names, unnamed
        self.g_names = [*(f"g{i + 1}" for i in range(unnamed)), *roles.limited]
        self.names = [*self.objectives, *self.g_names]
        for name in roles.limited:
            if roles.limits[name] == (None, None):
                raise InputError(f"The limit on {name} needs a low or a high end.")
            if self.g_names.count(name) > 1:
                raise InputError(f"The name {name!r} is taken by an unnamed constraint.")
        ends = [(len(self.objectives) + i, 1.0, 0.0) for i in range(unnamed)]
        ends += [
            (self.names.index(name), sign, end)
            for name, pair in roles.limits.items()
            for sign, end in zip((-1.0, 1.0), pair, strict=True)
            if end is not None
        ]
        self.constraints, self._limited = len(ends), bool(roles.limits)
        columns, self._signs, self._ends = np.reshape(ends, (-1, 3)).T
        self._columns = columns.astype(np.intp)
        self.constraint_names = [self.names[i] for i in self._columns]

    def read(self, F: Any, G: Any, rows: int) -> tuple[Array, Array]:
        """F and the constraints. Either may be a table, and a table F may hold G's columns too."""
        if type(F) is not np.ndarray and has_names(F, self.objectives):
            if G is None and self.g_names:
                G = F
            F = read_numbers(F, self.objectives)
        F = as_matrix("F", F, len(self.objectives), rows)
        if G is not None:
            G = read_numbers(G, self.g_names) if has_names(G, self.g_names) else G
            G = as_matrix("G", G, len(self.g_names), rows)
        elif not self.g_names:
            G = np.empty((rows, 0))
        elif np.isfinite(F).all(axis=1).any():
            raise InputError(
                f"G is missing; expected shape ({rows}, {len(self.g_names)}), with "
                f"{', '.join(self.g_names[:10])}."
            )
        else:
            G = np.full((rows, len(self.g_names)), np.nan)
        return F, self.as_constraints(F, G)

    def as_constraints(self, F: Array, G: Array) -> Array:
        if not self._limited:
            return G
        return self._signs * (np.hstack([F, G])[:, self._columns] - self._ends)

    def slopes(self, changes: Array) -> Array:
        """How the constraints move when the results, in the order of `names`, move so."""
        return self._signs * changes[:, self._columns]

    def as_measured(self, constraints: Array) -> Array:
        """The user's G: the inverse of `as_constraints`."""
        if not self._limited:
            return constraints
        values = np.empty((len(constraints), len(self.names)))
        values[:, self._columns] = self._signs * constraints + self._ends
        G = values[:, len(self.objectives) :]
        # Taking a limit off and adding it back leaves rounding in the last digits.
        named = G[:, self.unnamed :]
        named[:] = np.char.mod("%.13g", named).astype(float)
        return G
