"""A new rig, pins, and the preferences for a pick, from the options that describe them."""

from collections.abc import Sequence
from typing import Any

from driftopt.core.errors import InputError
from driftopt.core.objectives import Objectives
from driftopt.core.space import Space
from driftopt.files.conditions import limit_ranges
from driftopt.files.declared import Declared, typed_max_move, typed_start
from driftopt.files.header import name_key
from driftopt.files.typed import named_numbers, split_pins
from driftopt.live.rig import ID, Rig
from driftopt.tracking.tracker import Tracker


def new_rig(
    declared: Declared, start: Sequence[str], max_move: Sequence[str], **settings: Any
) -> Rig:
    """`settings` go to the Tracker."""
    keys = [name_key(name) for name in [ID, *declared.columns, *declared.formulas]]
    for key in keys:
        if keys.count(key) > 1:
            raise InputError(
                f"Two columns would be named {key!r}. Variables, context, results and the column "
                f"{ID!r} each need a name of their own."
            )
    roles = declared.roles()
    declared.outputs.check_measured()
    declared.outputs.check_numbers(declared.levels)
    settings |= {"context": roles.context, "limits": roles.limits, "formulas": declared.formulas}
    settings |= {
        "start": typed_start(roles.space, start),
        "max_move": typed_max_move(roles.space, max_move),
    }
    return Rig(Tracker(roles.space, roles.objectives, **settings))


def typed_pins(space: Space, pins: Sequence[str]) -> dict[str, Any]:
    """From options like --pin feed=150, or --pin feed to hold it where it is."""
    held, valued = split_pins(pins, space.names, "variable")
    return dict.fromkeys(held) | (typed_start(space, valued, "--pin") or {})


def preferences(objectives: Objectives, weights: Sequence[str], limits: Sequence[str]) -> dict:
    """The arguments of `Front.pick`."""
    return {
        "weights": named_numbers("--weight", weights, objectives.names, "objective") or None,
        "limits": limit_ranges(limits, objectives.names),
    }
