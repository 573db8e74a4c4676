"""The errors that users see, and the checks that raise them."""

import math
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


class DriftoptError(Exception):
    """Base of every error that driftopt raises on purpose."""


class InputError(DriftoptError, ValueError):
    """A mistake in a call, a setting or a file. The message names the cause."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest one."""
    names = {str(each).casefold(): str(each) for each in known}
    nearest = get_close_matches(str(name).casefold(), names, n=1)
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(list(names.values())[:60]) or "none"
    return InputError(f"Unknown {kind} {name!r}.{hint} Known: {listed}.")


def lookup(kind: str, name: object, table: Mapping[str, T]) -> T:
    if not isinstance(name, str) or name not in table:
        raise unknown(kind, name, table)
    return table[name]


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
) -> Any:
    """`value` as a plain int or float, if it is a finite number within [low, high]."""
    if whole and type(value) is int and low <= value <= high:  # `ask` comes here on every call
        return value
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
        raise InputError(f"{name} must be a {'whole ' if whole else ''}number, not {value!r}.")
    number = int(value) if isinstance(value, Integral) and whole else float(value)
    if not -math.inf < number < math.inf:
        raise InputError(f"{name} must be finite, not {number}.")
    if number < low:
        raise InputError(f"{name} must be at least {low:,}, not {number:,}.")
    if number > high:
        raise InputError(f"{name} must be at most {high:,}, not {number:,}.")
    return number
