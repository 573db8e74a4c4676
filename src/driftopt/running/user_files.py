"""Objects in the user's Python files, named as "model.py:problem"."""

import sys
import traceback
import zlib
from contextlib import redirect_stdout
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from driftopt.core.errors import InputError, lookup


def names_a_file(name: object) -> bool:
    return isinstance(name, str) and (".py:" in name or name.endswith(".py"))


class UserFiles:
    """Runs each file once. What it defines reaches workers by value, so they need no copy of it."""

    def __init__(self, folder: Path = Path()) -> None:
        self._folder = folder
        self._loaded: dict[Path, dict[str, Any]] = {}

    def get(self, reference: str, default: str) -> Any:
        """The object after the colon or, without one, the object called `default`."""
        stem, colon, name = reference.rpartition(".py:")
        path = (self._folder / (f"{stem}.py" if colon else reference)).resolve()
        if path not in self._loaded:
            self._loaded[path] = _run(path)
        return lookup(f"name in {path.name}:", name if colon else default, self._loaded[path])


def _run(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if str(path.parent) not in sys.path:  # it may import its neighbours, as a script can
        sys.path.append(str(path.parent))
    try:
        with redirect_stdout(sys.stderr):
            # Not imported: cached bytecode would hide an edit within the same second.
            defined = vars(_new_module(path))
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), defined)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f", line {f.lineno}" for f in reversed(frames) if f.filename == str(path)), "")
        raise InputError(f"{path}{line}: {type(error).__name__}: {error}") from error
    return {name: each for name, each in defined.items() if not name.startswith("__")}


def _new_module(path: Path) -> ModuleType:
    """Numba's cache and dataclasses look a module up by name: the file's, unless that is taken."""
    unique = f"user_file_{zlib.crc32(bytes(path)):08x}"
    if path.stem in sys.modules:
        free = sys.modules[path.stem] is sys.modules.get(unique)
    else:
        found = find_spec(path.stem) if path.stem.isidentifier() else None
        free = bool(found and found.origin and Path(found.origin).resolve() == path)
    spec = spec_from_file_location(path.stem if free else unique, path)
    assert spec is not None
    module = sys.modules[unique] = sys.modules[spec.name] = module_from_spec(spec)
    cloudpickle.register_pickle_by_value(module)
    return module
