"""The contexts of an operating map."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from driftopt.core.errors import InputError, unknown

MAX_CONTEXTS = 1_000


def contexts(grid: Any, fixed: Any, known: Sequence[str]) -> list[dict[str, Any]]:
    """Every combination of the grid's values, the last column changing fastest."""
    if not isinstance(grid, Mapping) or len(grid) not in (1, 2):
        raise InputError(
            "A map takes the values of one or two context columns, like {'ambient': [0, 10, 20]}."
        )
    if not isinstance(fixed, Mapping | None):
        raise InputError(f"Expected a dict with a value per context column, not {fixed!r}.")
    axes = []
    for name, values in grid.items():
        if name not in known:
            raise unknown("context column in the map:", name, known)
        is_list = isinstance(values, Iterable) and not isinstance(values, str)
        axes.append(
            [v.item() if isinstance(v, np.generic) else v for v in values] if is_list else []
        )
        if not axes[-1]:
            raise InputError(f"The map needs a list of values of {name}, not {values!r}.")
    if (count := math.prod(map(len, axes))) > MAX_CONTEXTS:
        raise InputError(f"The map has {count:,} contexts; the limit is {MAX_CONTEXTS:,}.")
    return [{**(fixed or {}), **dict(zip(grid, each, strict=True))} for each in product(*axes)]
