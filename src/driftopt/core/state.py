"""State files: a zip archive of `state.json` and `arrays.bin`, never a pickle.

In the JSON an array stands as {"$array": [dtype, shape, offset]}, pointing into `arrays.bin`,
and `Points` as {"$points": [X, F, G, violation]}.
"""

import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from driftopt import __version__
from driftopt.core.errors import InputError
from driftopt.core.files import PathLike, replacing
from driftopt.core.points import Points

FORMAT = 1
MAX_BYTES = {"state.json": 256 * 2**20, "arrays.bin": 8 * 2**30}
_NUMERIC = "biuf"


def write_state(path: PathLike, kind: str, tree: dict[str, Any]) -> None:
    """Save a tree of dicts, lists, scalars and numeric arrays, atomically."""
    arrays: list[np.ndarray] = []
    size = 0

    def encode(value: Any) -> Any:
        nonlocal size
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Points):
            return {"$points": [value.X, value.F, value.G, value.violation]}
        if not isinstance(value, np.ndarray) or value.dtype.kind not in _NUMERIC:
            raise InputError(f"A state file holds numbers, text and arrays, not {value!r}.")
        arrays.append(value)
        size += value.nbytes
        return {"$array": [value.dtype.str, value.shape, size - value.nbytes]}

    head = {"program": "driftopt", "format": FORMAT, "release": __version__, "kind": kind}
    text = json.dumps({**head, "state": tree}, default=encode)
    _check_sizes(path, {"state.json": len(text), "arrays.bin": size})
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("state.json", text)
        with archive.open("arrays.bin", "w", force_zip64=True) as member:
            for array in arrays:
                member.write(array.tobytes())


def read_state(path: PathLike, kind: str) -> dict[str, Any]:
    """The tree that `write_state` saved. Its arrays are writable copies."""
    try:
        with open(path, "rb") as file:
            if file.read(2) != b"PK":
                raise InputError(f"{path} is not a driftopt state file (it is empty or foreign).")
            with zipfile.ZipFile(file) as archive:
                saved = _unpack(path, archive)
        if saved["format"] > FORMAT:
            raise InputError(
                f"{path} has format {saved['format']}, from the newer driftopt "
                f"{saved['release']}; this one reads up to format {FORMAT}. Upgrade driftopt."
            )
        if saved["kind"] != kind:
            raise InputError(f"{path} holds a saved {saved['kind']}, not a saved {kind}.")
        return dict(saved["state"])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        KeyError,
        TypeError,
    ) as error:
        raise InputError(f"{path} is truncated or damaged ({error}).") from error


@contextmanager
def intact(path: PathLike) -> Iterator[None]:
    """Around code that takes a state's tree apart: an entry of the wrong form is one message."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged: an entry is missing or of the wrong form ({error})."
        ) from error


def check_filled(tree: Any, blank: dict[str, Any]) -> None:
    """Within `intact`: an entry may be null only if it is so in the `blank` tree of a new run.

    Otherwise the damage would show only when the entry is first used, or never.
    """
    for name in blank.keys() & tree.keys():
        if tree[name] is None and blank[name] is not None:
            raise ValueError(f"{name} is null")
        if isinstance(blank[name], dict):
            check_filled(tree[name], blank[name])


def _unpack(path: PathLike, archive: zipfile.ZipFile) -> dict[str, Any]:
    members = {member.filename: member for member in archive.infolist()}
    if members.keys() != MAX_BYTES.keys():
        raise InputError(f"{path} is not a driftopt state file (it is another kind of archive).")
    _check_sizes(path, {name: member.file_size for name, member in members.items()})
    # We never compress, so a small file cannot unpack into a huge one.
    if any(member.compress_type != zipfile.ZIP_STORED for member in members.values()):
        raise ValueError("its contents were compressed by another program")
    blob = archive.read("arrays.bin")
    used = 0

    def decode(entry: dict[str, Any]) -> Any:
        nonlocal used
        if entry.keys() == {"$points"}:
            return Points(*entry["$points"])
        if entry.keys() != {"$array"}:
            return entry
        code, shape, offset = entry["$array"]
        dtype, count = np.dtype(code), math.prod(shape)
        used += count * dtype.itemsize
        if dtype.kind not in _NUMERIC or count < 0 or used > len(blob):
            raise ValueError(f"it declares an array of {code} {shape} that it does not hold")
        return np.frombuffer(blob, dtype, count, offset).reshape(shape).copy()

    return json.loads(archive.read("state.json"), object_hook=decode)


def _check_sizes(path: PathLike, sizes: dict[str, int]) -> None:
    for name, size in sizes.items():
        if size > MAX_BYTES[name]:
            raise InputError(
                f"{path} is too large: {size:,} bytes of {name}; the limit is {MAX_BYTES[name]:,}."
            )
