"""The front as users get it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.objectives import Objectives
from driftopt.core.space import Space
from driftopt.data.columns import free_name
from driftopt.data.frames import Library, as_frame
from driftopt.data.results import ResultColumns
from driftopt.tracking.choosing import Limits, Pick, choose


@dataclass(frozen=True, eq=False)
class Front:
    """Measured points in the user's units and signs, sorted by the first objective.

    Attributes:
        X: The settings, of shape (points, variables).
        F: The objectives, of shape (points, objectives).
        G: As it was told: the unnamed constraints, then the limited results, a column each.

    Example:
        >>> tracker = driftopt.Tracker(driftopt.Space({"feed": (0, 9)}), {"a": "min", "b": "min"})
        >>> tracker.add([[1], [2], [3]], [[0, 9], [2, 2], [9, 0]])
        >>> front = tracker.front
        >>> front.columns()
        {'feed': [1.0, 2.0, 3.0], 'a': [0.0, 2.0, 9.0], 'b': [9.0, 2.0, 0.0]}
    """

    X: Array
    F: Array
    G: Array
    space: Space = field(repr=False)
    objectives: Objectives = field(repr=False)
    results: ResultColumns | None = field(default=None, repr=False)
    assured: bool = field(default=True, repr=False, kw_only=True)  # or noise leaves it in doubt

    def __len__(self) -> int:
        return len(self.X)

    @property
    def feasible(self) -> Mask:
        """For each row, whether it meets every constraint. Either all rows do, or none.

        Under noise, a row must do so with the tracker's `confidence`.
        """
        G = self.results.as_constraints(self.F, self.G) if self.results else self.G
        return np.asarray((G <= 0).all(axis=1) & self.assured)

    def pick(
        self,
        weights: Mapping[str, float] | Sequence[float] | None = None,
        *,
        limits: Limits | None = None,
        near: Any = None,
        slack: float = 0.05,
    ) -> Pick:
        """Choose one point. Objectives are scaled from 0 at the front's best to 1 at its worst.

        Args:
            weights: Of the objectives, by name or in order. Without any, the knee is chosen.
            limits: For some objectives, (low, high), where None is no limit.
            near: An earlier pick, or a point. The smallest move from it then wins, among the points
                that score within `slack` of the best.

        Returns:
            The point's `settings` and `values` by name, whether it is `feasible`, its `index` in
            the front, and its row `x`.

        Raises:
            InputError: If the front is empty, or no point is within the limits.

        Example:
            >>> front.pick().settings, front.pick({"b": 1}).values
            ({'feed': 2.0}, {'a': 9.0, 'b': 0.0})
        """
        row = choose(self.X, self.F, self.space, self.objectives, weights, limits, near, slack)
        values = dict(zip(self.objectives.names, self.F[row].tolist(), strict=True))
        x, feasible = self.X[row].copy(), bool(self.feasible[row])
        return Pick(self.space.decode(x), values, feasible, row, x)

    def columns(self, **leading: Any) -> dict[str, list[Any]]:
        """Named columns: the `leading` constants, variables, objectives and constraints.

        The user's names come first; one that is taken already gets an underscore at its end.
        """
        named = [*self.space.decode(self.X).items()]
        named += zip(self.objectives.names, self.F.T, strict=True)
        unnamed = (f"g{i + 1}" for i in range(self.G.shape[1]))
        named += zip(self.results.g_names if self.results else unnamed, self.G.T, strict=True)
        named += self._further_columns()
        if self.results.constraints if self.results else self.G.shape[1]:
            named += [("feasible", self.feasible)]
        named += [(name, np.full(len(self), value)) for name, value in leading.items()]
        columns: dict[str, list[Any]] = {}
        for name, column in named:
            columns[free_name(name, columns)] = column.tolist()
        order, cut = list(columns), len(columns) - len(leading)
        return {name: columns[name] for name in order[cut:] + order[:cut]}

    def to_frame(self, *, library: Library = "polars", **leading: Any) -> Any:
        """The `columns` as a frame of "polars" or "pandas"."""
        return as_frame(self.columns(**leading), library)

    def _further_columns(self) -> list[tuple[str, Array]]:
        return []


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictedFront(Front):
    """A model's best points. F and G are predictions, and none of the rows need have been run.

    A new measurement of F lies between `low` and `high` with a probability of 90 %. The rows are
    `feasible` if they meet the constraints with the tracker's `confidence`.
    """

    low: Array
    high: Array

    @property
    def feasible(self) -> Mask:
        return np.full(len(self), self.assured)

    def _further_columns(self) -> list[tuple[str, Array]]:
        return [
            (f"{name}_{end}", values[:, i])
            for i, name in enumerate(self.objectives.names)
            for end, values in (("low", self.low), ("high", self.high))
        ]
