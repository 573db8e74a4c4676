"""The built-in problems, by name."""

import inspect
import json
from collections.abc import Callable
from typing import Any

from driftopt.core.errors import InputError, lookup, unknown
from driftopt.problems import (
    compositions,
    contextual,
    dc,
    df,
    df_surfaces,
    dispatch,
    dmop,
    dp,
    fda,
    gdbg,
    gmpb,
    moving,
    reactor,
)
from driftopt.problems.problem import Problem
from driftopt.problems.pymoo_adapter import from_pymoo, is_pymoo

PROBLEMS: dict[str, Callable[..., Problem]] = {
    "FDA1": fda.FDA1,
    "FDA2": fda.FDA2,
    "FDA2:platemo": fda.FDA2PlatEMO,
    "FDA3": fda.FDA3,
    "FDA3:single": fda.FDA3Single,
    "FDA4": fda.FDA4,
    "FDA5": fda.FDA5,
    "dMOP1": dmop.DMOP1,
    "dMOP1:scaled": dmop.DMOP1Scaled,
    "dMOP2": dmop.DMOP2,
    "dMOP3": dmop.DMOP3,
    "DF1": dmop.DMOP2,
    "DF2": df.DF2,
    "DF3": df.DF3,
    "DF4": df.DF4,
    "DF4:full": df.DF4Full,
    "DF5": df.DF5,
    "DF6": df.DF6,
    "DF7": df.DF7,
    "DF8": df.DF8,
    "DF8:power": df.DF8Power,
    "DF9": df.DF9,
    "DF10": df_surfaces.DF10,
    "DF10:2pi": df_surfaces.DF10TwoPi,
    "DF11": df_surfaces.DF11,
    "DF12": df_surfaces.DF12,
    "DF13": df_surfaces.DF13,
    "DF13:first-term": df_surfaces.DF13FirstTerm,
    "DF14": df_surfaces.DF14,
    **{f"DP{i}": getattr(dp, f"DP{i}") for i in range(1, 11)},
    "DP3:cec": dp.DP3Cec,
    "DP9:cec": dp.DP9Cec,
    **{f"DC{i}": getattr(dc, f"DC{i}") for i in range(1, 11)},
    "F1": gdbg.F1,
    "F2": compositions.F2,
    "F3": compositions.F3,
    "F4": compositions.F4,
    "F5": compositions.F5,
    "F6": compositions.F6,
    "MPB": gmpb.MPB,
    "GMPB": gmpb.GMPB,
    **gmpb.INSTANCES,
    "moving": moving.Moving,
    "contextual": contextual.Contextual,
    "reactor": reactor.Reactor,
    "dispatch": dispatch.Dispatch,
    "dispatch:ramps": dispatch.RampedDispatch,
}


def names() -> list[str]:
    """Return the names that `get` knows."""
    return list(PROBLEMS)


def get(name: str, **options: Any) -> Any:
    """Return a built-in problem.

    Args:
        name: One of `names()`. Options may follow it, as in "F3:change=T5,n_variables=5".
        options: All problems take `seed` and `n_t`, and benchmarks `n_variables`.

    Raises:
        InputError: If the name or an option is unknown.

    Example:
        >>> problem = driftopt.problems.get("DF1", n_variables=5)
        >>> len(problem.space), problem.front(t=0.0).shape
        (5, (1000, 2))
    """
    base, written = _split(name)
    build = lookup("problem", base, PROBLEMS)
    options = options | written
    accepted = inspect.signature(build).parameters
    for option in options:
        if option not in accepted:
            raise unknown(f"option of {base}", option, accepted)
    problem = build(**options)
    problem.name = name
    problem.options = json.loads(json.dumps(options, default=_plain))
    return problem


def as_problem(given: Any, **options: Any) -> Problem:
    """Accept a `Problem`, one of pymoo's, or a name, which gets the options that are not None."""
    if isinstance(given, str):
        return get(given, **{key: each for key, each in options.items() if each is not None})
    if is_pymoo(given):
        return from_pymoo(given, n_t=options.get("n_t"))
    if not isinstance(given, Problem):
        raise InputError(
            f"Expected a driftopt.Problem, a pymoo Problem or a name such as 'DF1', not {given!r}."
        )
    return given


def _split(name: str) -> tuple[str, dict[str, Any]]:
    """Separate a name from the options written after it."""
    if not isinstance(name, str):
        raise InputError(f"a problem's name must be text, not {name!r}")
    base, _, tail = name.rpartition(":")
    if not base or "=" not in tail:
        return name, {}
    pairs = (item.partition("=") for item in tail.split(","))
    return base, {key.strip(): _value(text.strip()) for key, _, text in pairs}


def _value(text: str) -> Any:
    try:
        return json.loads(text)  # numbers, true and false
    except ValueError:
        return text


def _plain(option: Any) -> Any:
    return option.item() if hasattr(option, "item") else type(option).__name__
