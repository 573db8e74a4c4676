"""Objects in the user's Python files, named as "model.py:problem"."""

import runpy
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from driftopt.core.errors import InputError, lookup


def names_a_file(name: object) -> bool:
    return isinstance(name, str) and (".py:" in name or name.endswith(".py"))


class UserFiles:
    """Runs each file once. What it defines is in no module, so it reaches workers by value."""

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
            defined = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f", line {f.lineno}" for f in reversed(frames) if f.filename == str(path)), "")
        raise InputError(f"{path}{line}: {type(error).__name__}: {error}") from error
    return {name: each for name, each in defined.items() if not name.startswith("__")}
