"""A new rig, and the preferences for a pick, from the options that describe them."""

from collections.abc import Sequence
from typing import Any

from driftopt.core.errors import InputError
from driftopt.core.objectives import Objectives
from driftopt.files.conditions import limit_ranges
from driftopt.files.declared import Declared, typed_start
from driftopt.files.header import name_key
from driftopt.files.typed import assignments, typed_number
from driftopt.live.rig import ID, Rig
from driftopt.tracking.tracker import Tracker


def new_rig(declared: Declared, start: Sequence[str], **settings: Any) -> Rig:
    """`settings` go to the Tracker."""
    keys = [name_key(name) for name in [ID, *declared.columns]]
    for key in keys:
        if keys.count(key) > 1:
            raise InputError(
                f"Two columns would be named {key!r}. Variables, context, results and the column "
                f"{ID!r} each need a name of their own."
            )
    roles = declared.roles()
    settings |= {"context": roles.context, "limits": roles.limits}
    settings |= {"start": typed_start(roles.space, start)}
    return Rig(Tracker(roles.space, roles.objectives, **settings))


def preferences(objectives: Objectives, weights: Sequence[str], limits: Sequence[str]) -> dict:
    """The arguments of `Front.pick`."""
    texts = assignments("--weight", weights, objectives.names, "objective")
    ranges = limit_ranges(limits, objectives.names)
    return {
        "weights": {name: typed_number(texts[name], f"--weight {name}") for name in texts} or None,
        "limits": ranges,
    }
