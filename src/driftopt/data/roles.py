"""What each named column is for: a variable, context, an objective or a limited result."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError, check_number
from driftopt.core.objectives import Objectives
from driftopt.core.space import Space

Limits = Mapping[str, Sequence[float | None]]
Range = tuple[float | None, float | None]


class Roles:
    """Columns run: variables, context (together the inputs), objectives, limited (the targets)."""

    def __init__(
        self,
        space: Space,
        objectives: Objectives,
        context: Sequence[str] | Mapping[str, str] | None,
        limits: Limits | None,
    ) -> None:
        if not isinstance(space, Space):
            raise InputError(f"space must be a driftopt.Space, not {type(space).__name__}.")
        if not isinstance(context, Sequence | Mapping | None):
            raise InputError(f"context is a list of names like ['wind'], not {context!r}.")
        self.space, self.objectives = space, objectives
        self.context = [context] if isinstance(context, str) else list(context or ())
        self.limits = checked_limits(limits)
        self.inputs = space.names + self.context
        self.targets = list(dict.fromkeys([*objectives.names, *self.limits]))
        self.names = self.inputs + self.targets
        self.limited = self.targets[len(objectives) :]
        for name in [*self.context, *self.limited]:
            if not isinstance(name, str):
                raise InputError(f"A column's name must be text, not {name!r}.")
            self.check_one_role(name)

    def check_one_role(self, name: str) -> None:
        if self.names.count(name) > 1:
            raise InputError(
                f"Column {name!r} has two roles; it can be a control, context or a target. "
                "To limit a control, narrow its bounds."
            )


def checked_limits(limits: Limits | None) -> dict[str, Range]:
    if not isinstance(limits, Mapping | None):
        raise InputError(f"limits is a dict like {{'CO': (None, 3.0)}}, not {limits!r}.")
    return {name: _checked_limit(name, pair) for name, pair in (limits or {}).items()}


def limit_ends(limits: Mapping[str, Range], names: Sequence[str]) -> tuple[Array, Array]:
    """The least and the greatest allowed value of each named column; infinite if it is open."""
    ends = [limits.get(name, (None, None)) for name in names]
    least = [-math.inf if low is None else low for low, _ in ends]
    most = [math.inf if high is None else high for _, high in ends]
    return np.array(least), np.array(most)


def _checked_limit(name: str, pair: Any) -> Range:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"The limit on {name} must be (low, high), with None for an open end.")
    low, high = (
        None if end is None or end == open_end else check_number(f"The limit on {name}", end)
        for end, open_end in zip(pair, (-math.inf, math.inf), strict=True)
    )
    if low is not None and high is not None and low > high:
        raise InputError(f"The limit on {name} is swapped: lower {low} is above upper {high}.")
    return low, high
