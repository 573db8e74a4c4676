"""Setting options by name, in a method and in the parts within it."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from driftopt.core.errors import InputError, unknown

T = TypeVar("T")
OptionPath = tuple[str, ...]  # the names that lead from a method to one of its options


def configure(name: str, method: T, options: Mapping[str, Any], *, own: bool = True) -> T:
    """The method with each option set in the part that has it, at any depth.

    An option is named by any end of its path that fits no other: `memory`, `forecast.memory`. A
    whole path always wins. A part can be replaced, and the other options then go to the new one;
    a dict in its place holds options for it. Without `own`, only the parts' options can be set.
    """
    given = {tuple(key.split(".")): value for key, value in options.items()}
    found: dict[OptionPath, list[OptionPath]] = {}
    changes: dict[OptionPath, Any] = {}
    known = []
    settings: list[tuple[OptionPath, Any]] = [
        ((key,), each) for key, each in _settings(method).items()
    ]
    for path, value in settings:  # it grows, so outer parts come before inner ones
        if own or len(path) > 1:
            known.append(path[-1])
        for key in [key for key in given if path[-len(key) :] == key]:
            if key in found.get(key, ()):
                continue
            if isinstance(given[key], Mapping) and _settings(value):
                given |= {(*path, *inner.split(".")): each for inner, each in given[key].items()}
            elif not own and len(path) == 1:
                continue
            elif path in changes:
                raise InputError(f"The option {'.'.join(path)} of {name} is given twice.")
            else:
                value = changes[path] = given[key]
            found.setdefault(key, []).append(path)
        settings += [((*path, key), each) for key, each in _settings(value).items()]
    for key, paths in found.items():
        if len(paths) > 1:
            either = " or ".join(repr(".".join(path)) for path in paths)
            raise InputError(f"The option {'.'.join(key)!r} of {name} is ambiguous. Say {either}.")
    for key in (key for key in given if key not in found):
        dotted = [".".join(path) for path, _ in settings if len(path) > 1]
        raise unknown(f"option of {name}:", ".".join(key), dotted if len(key) > 1 else known)
    return _changed(method, (), changes)


def _settings(part: Any) -> dict[str, Any]:
    if not is_dataclass(part) or isinstance(part, type):
        return {}
    return {each.name: getattr(part, each.name) for each in fields(part) if each.init}


def _changed(part: Any, path: OptionPath, changes: Mapping[OptionPath, Any]) -> Any:
    """Each part is made once, with all its changes, as it may check them against each other."""
    part = changes.get(path, part)
    if not any(each[: len(path)] == path != each for each in changes):
        return part
    settings = _settings(part).items()
    return replace(part, **{key: _changed(each, (*path, key), changes) for key, each in settings})
