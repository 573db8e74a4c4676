"""A digest of what a method or problem is, so that it shows when the user changes one.

Pickles will not do: they differ between processes, and hold only the name of imported code.
"""

import dis
import hashlib
import site
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic, np.dtype, PurePath)
# What Python puts into every class; it moves with line numbers and releases.
_CLASS_NOISE = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__"),
    *("__annotations__", "__dataclass_fields__", "__dataclass_params__", "_abc_impl"),
}


def fingerprint(thing: object) -> str:
    """Covers values, the user's own code and all that it names. Libraries count by name only."""
    digest = hashlib.sha256()
    for _, token in walk(thing):
        digest.update(token)
    return digest.hexdigest()[:32]


def walk(thing: object) -> Iterator[tuple[object, bytes]]:
    """Everything that `thing` consists of, each with what it adds to the digest."""
    seen: dict[int, tuple[int, object]] = {}  # holds each object, so that no id is used again
    waiting = [thing]
    while waiting:
        item = waiting.pop()
        if isinstance(item, _PLAIN):
            yield item, repr(item).encode()
        elif id(item) in seen:
            yield None, b"@%d" % seen[id(item)][0]
        else:
            if not isinstance(item, tuple | frozenset):
                seen[id(item)] = len(seen), item
            parts = list(_parts(item))
            yield item, f"{type(item).__name__}:{len(parts)}".encode()
            waiting += parts


def piecewise(thing: object) -> dict[int, int]:
    """A digest of each single value in `thing`, under a digest of the way that leads to it.

    So a parameter stays comparable while a counter beside it runs, or a cache grows.
    """
    pieces: dict[int, int] = {}
    seen: dict[int, object] = {}
    waiting = deque([(0, thing)])
    while waiting:
        way, item = waiting.popleft()
        if isinstance(item, _PLAIN):
            pieces[way] = _short(item)
        elif id(item) not in seen:
            if not isinstance(item, tuple | frozenset):
                seen[id(item)] = item
            if isinstance(item, Mapping):
                parts = {fingerprint(key): value for key, value in item.items()}
            else:  # a place means the same only among equally many
                found = list(_parts(item))
                parts = {f"{i}/{len(found)}": part for i, part in enumerate(found)}
            pieces[way] = _short((type(item).__name__, sorted(parts)))
            waiting += ((_short((way, name)), part) for name, part in parts.items())
    return pieces


def _short(value: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(value).encode()).digest()[:7])


def _parts(item: Any) -> Iterator[object]:
    if isinstance(item, np.ndarray) and not item.dtype.hasobject:
        yield from (item.dtype, item.shape, hashlib.sha256(item.tobytes()).digest())
    elif isinstance(item, list | tuple):
        yield from item
    elif isinstance(item, set | frozenset):
        yield from sorted(map(fingerprint, item))
    elif isinstance(item, Mapping):
        yield from item.items()
    elif isinstance(item, CodeType):
        yield from (item.co_code, item.co_consts, item.co_names)
    elif isinstance(item, ModuleType):
        yield item.__name__
    elif isinstance(item, FunctionType):
        yield from _function_parts(item)
    elif isinstance(item, type):
        yield item.__qualname__
        if not _is_library(item.__module__):
            yield item.__bases__
            yield from (pair for pair in vars(item).items() if pair[0] not in _CLASS_NOISE)
    elif isinstance(item, property):
        yield item.fget
    elif hasattr(item, "__wrapped__"):  # static and class methods, cached and jitted functions
        yield item.__wrapped__
    else:
        try:
            recipe = item.__reduce_ex__(4)
        except Exception:  # a lock, an open file or a handle into C: it has no value to compare
            return
        yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)


def _function_parts(function: FunctionType) -> Iterator[object]:
    yield function.__qualname__
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # a variable that was never assigned
            yield None
    if _is_library(function.__module__):
        return
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    steps = list(_steps(function.__code__))
    attributes = [step.argval for step in steps if step.opcode in dis.hasname]
    found = [function.__globals__.get(s.argval) for s in steps if s.opname == "LOAD_GLOBAL"]
    modules = set()
    while found:
        value = found.pop()
        yield value
        if isinstance(value, ModuleType) and not (value in modules or _is_library(value.__name__)):
            modules.add(value)
            found += [vars(value).get(name) for name in attributes]


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


@cache
def _is_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    if package == "driftopt" or package in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    homes = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("purelib"))
    return any(Path(file).is_relative_to(home) for home in homes) if file else False
