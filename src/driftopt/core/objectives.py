"""The objectives' names and directions."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral, Real

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError, check_number, lookup

MAX_OBJECTIVES = 20


class Objectives:
    """Each is "min", "max" or a value to hit.

    Without such `values`, `F * signs` turns the user's values into minimized ones, and back.
    """

    def __init__(self, directions: Mapping[str, str | float], fewest: int = 1) -> None:
        check_number(
            "The number of objectives", len(directions), fewest, MAX_OBJECTIVES, whole=True
        )
        if not all(isinstance(name, str) and name for name in directions):
            raise InputError(f"The objectives' names must be text, not {list(directions)}.")
        self.values = {
            name: float(check_number(f"The value for {name} to hit", each))
            for name, each in directions.items()
            if isinstance(each, Real)
        }
        self.directions = {**directions, **self.values}
        self.names = list(directions)
        signs = {"min": 1.0, "max": -1.0}
        self.signs = np.array(
            [
                lookup("direction", each, signs) if name not in self.values else 1.0
                for name, each in directions.items()
            ]
        )

    def costs(self, F: Array) -> Array:
        """What is to be minimized: for a value to hit, the distance from it."""
        costs = F * self.signs
        for name, value in self.values.items():
            i = self.names.index(name)
            costs[..., i] = np.abs(F[..., i] - value)
        return costs

    @classmethod
    def parse(
        cls, given: int | Mapping[str, str | float] | Objectives, fewest: int = 1
    ) -> Objectives:
        """From a dict of directions, or from a count of minimized objectives f1..fm."""
        if isinstance(given, Objectives):
            return given
        if isinstance(given, Mapping):
            return cls(given, fewest)
        if not isinstance(given, Integral):
            raise InputError(f"objectives is a count or a dict like {{'cost': 'min'}}: {given!r}.")
        count = check_number("The number of objectives", given, 1, MAX_OBJECTIVES, whole=True)
        return cls({f"f{i}": "min" for i in range(1, count + 1)})

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Objectives) and (
            list(self.directions.items()) == list(other.directions.items())
        )

    def __repr__(self) -> str:
        return f"Objectives({self.directions!r})"

    def to_json(self) -> dict[str, str | float]:
        return dict(self.directions)
