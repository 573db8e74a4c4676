"""The objectives' names and directions."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral

import numpy as np

from driftopt.core.errors import InputError, check_number, lookup

MAX_OBJECTIVES = 20


class Objectives:
    """`F * signs` turns the user's values into minimized ones, and back."""

    def __init__(self, directions: Mapping[str, str]) -> None:
        check_number("The number of objectives", len(directions), 1, MAX_OBJECTIVES, whole=True)
        if not all(isinstance(name, str) and name for name in directions):
            raise InputError(f"The objectives' names must be text, not {list(directions)}.")
        self.directions = dict(directions)
        self.names = list(directions)
        signs = {"min": 1.0, "max": -1.0}
        self.signs = np.array([lookup("direction", each, signs) for each in directions.values()])

    @classmethod
    def parse(cls, given: int | Mapping[str, str] | Objectives) -> Objectives:
        """From a dict of "min" and "max", or from a count of minimized objectives f1..fm."""
        if isinstance(given, Objectives):
            return given
        if isinstance(given, Mapping):
            return cls(given)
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

    def to_json(self) -> dict[str, str]:
        return dict(self.directions)
