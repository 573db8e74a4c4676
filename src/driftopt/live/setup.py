"""A rig's variables, objectives and limits, from the options that describe them."""

from collections.abc import Sequence
from typing import Any

from driftopt.core.errors import InputError
from driftopt.core.objectives import Objectives
from driftopt.core.space import Choice, Integer, Space, Variable
from driftopt.files.conditions import limit_ranges
from driftopt.files.header import name_key
from driftopt.files.labels import plain_levels
from driftopt.files.typed import assignments, typed_levels, typed_number, typed_range
from driftopt.live.rig import ID, Limit, Rig
from driftopt.tracking.tracker import Tracker


def new_rig(
    *,
    real: Sequence[str],
    integer: Sequence[str],
    choice: Sequence[str],
    minimize: Sequence[str],
    maximize: Sequence[str],
    limit: Sequence[str],
    **settings: Any,
) -> Rig:
    """`settings` go to the Tracker."""
    variables: list[tuple[str, Variable]] = []
    for option, texts in {"--variable": real, "--integer": integer}.items():
        for name, text in assignments(option, texts).items():
            variables.append((name, _ranged(name, text, whole=option == "--integer")))
    for name, text in assignments("--choice", choice).items():
        variables.append((name, Choice(plain_levels(typed_levels(text)))))
    if not variables:
        raise InputError("Name what may be set, like --variable feed=100:200.")
    if not minimize and not maximize:
        raise InputError("Name what to optimize, with --minimize or --maximize.")

    objectives = dict.fromkeys(minimize, "min") | dict.fromkeys(maximize, "max")
    ranges = limit_ranges(limit, objectives)
    limits: list[Limit] = [
        (column, sign, end)
        for column, ends in ranges.items()
        for sign, end in zip((-1.0, 1.0), ends, strict=True)
        if end is not None
    ]
    others = [name for name in ranges if name not in objectives]
    keys = [*map(name_key, [ID, *(name for name, _ in variables), *minimize, *maximize, *others])]
    for key in keys:
        if keys.count(key) > 1:
            raise InputError(
                f"Two columns would be named {key!r}. Variables, results and the column "
                f"{ID!r} each need a name of their own."
            )
    return Rig(Tracker(Space(dict(variables)), objectives, len(limits), **settings), limits)


def with_bounds(space: Space, bounds: Sequence[str]) -> Space:
    variables = dict(space.variables)
    for name, text in assignments("--bounds", bounds, space.names, "variable").items():
        if isinstance(variables[name], Choice):
            raise InputError(f"{name} is a choice among levels, so it has no bounds.")
        variables[name] = _ranged(name, text, whole=isinstance(variables[name], Integer))
    return Space(variables)


def preferences(objectives: Objectives, weights: Sequence[str], limits: Sequence[str]) -> dict:
    """The arguments of `Front.pick`."""
    texts = assignments("--weight", weights, objectives.names, "objective")
    ranges = limit_ranges(limits, objectives.names)
    return {
        "weights": {name: typed_number(texts[name], f"--weight {name}") for name in texts} or None,
        "limits": ranges,
    }


def _ranged(name: str, text: str, whole: bool) -> Variable:
    low, high = typed_range(text, name)
    if whole and (low % 1 or high % 1):
        raise InputError(f"{name} is an integer, so its bounds must be whole, not {text}.")
    return Integer(int(low), int(high)) if whole else (low, high)
