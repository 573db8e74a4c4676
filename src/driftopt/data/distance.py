"""What a tracker minimizes when it is only to stay within limits: the distance from its start."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from driftopt.core.errors import InputError
from driftopt.core.objectives import Objectives
from driftopt.core.space import Space
from driftopt.data.formula import MAX_LENGTH

DISTANCE = "distance_from_start"


def objectives_or_distance(
    space: Space,
    objectives: int | Mapping[str, str | float] | Objectives,
    formulas: Mapping[str, str] | None,
    start: Mapping[str, Any] | None,
    limited: Any,
) -> tuple[Objectives, Mapping[str, str] | None]:
    """The objectives and formulas as given, or with `DISTANCE` if there is no objective."""
    parsed = Objectives.parse({} if objectives is None else objectives, fewest=0)
    if len(parsed):
        return parsed, formulas
    if not limited:
        raise InputError("Give an objective, or limits to stay within.")
    if not isinstance(space, Space) or not isinstance(formulas, Mapping | None):
        return Objectives({DISTANCE: "min"}), formulas  # they are refused where they are read
    return Objectives({DISTANCE: "min"}), {**(formulas or {}), DISTANCE: _distance(space, start)}


def _distance(space: Space, start: Mapping[str, Any] | None) -> str:
    """The sum of squared moves, in shares of each range. Without a start, from the middle."""
    home = space.from_unit(np.full(len(space), 0.5))
    if isinstance(start, Mapping) and start.keys() == set(space.names):  # or it is refused later
        home = space.encode(start)[0]
    widths = space.log_scaled(space.upper) - space.log_scaled(space.lower)
    terms = []
    for i in np.flatnonzero(widths):
        name, at = f"`{space.names[i]}`", f"({home[i]:.12g})"
        if space.choice[i]:  # another level is a full move
            terms.append(f"min(abs({name}-{at}),1)")
        else:
            move = f"log({name}/{at})" if space.log[i] else f"({name}-{at})"
            terms.append(f"({move}/{widths[i]:.12g})^2")
    if len(text := "+".join(terms)) > MAX_LENGTH:
        raise InputError(f"With {len(terms):,} variables, limits need an objective beside them.")
    return text or f"0*`{space.names[0]}`"
