"""The box of settings that bounds, steps, largest moves and pins leave."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.core.space import Space


def reach(
    space: Space, anchors: Array, max_move: Mapping[str, float], pins: Array, *, strict: bool
) -> tuple[Array, Array]:
    """The least and greatest settings within a move of every anchor. `pins` is NaN where free.

    With `strict`, not even rounding makes a move too long, unless it is one along a grid.
    """
    moves = np.array([max_move.get(name, np.inf) for name in space.names], dtype=float)
    moves[space.choice & (moves >= 1)] = np.inf  # any other level is one step away
    ends = anchors + np.array([-1, 1])[:, None, None] * moves
    if strict:
        ends = np.where(np.abs(ends - anchors) > moves, np.nextafter(ends, anchors), ends)
    lower, upper = np.vstack([ends[0], space.lower]), np.vstack([ends[1], space.upper])
    return space.inward(np.fmax(lower.max(axis=0), pins), np.fmin(upper.min(axis=0), pins))


def no_value(
    space: Space, index: int, pinned: Mapping[str, Any], start: Array | None
) -> InputError:
    """For a variable that `reach` leaves no value."""
    name, step = space.names[index], space.steps[index] * ~space.discrete[index]
    bounds = f"{space.lower[index]:g} to {space.upper[index]:g}"
    steps = f" in steps of {step:g}" if step else ""
    pin = f", its pinned value {pinned[name]}" if name in pinned else ""
    move = "" if start is None else f" and the largest move from {start[index]:g}"
    return InputError(f"No value of {name} fits its bounds ({bounds}{steps}){pin}{move}.")
