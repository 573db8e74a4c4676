"""Checks on output files. They come before the work, which may take days."""

import os
import re
from pathlib import Path

from driftopt.core.errors import InputError

_RUNS = rb"([^\n]*\n){1,6}(% )?[\d,]+ of [\d,]+ runs finished\."
# How each kind of report begins or ends.
_SIGNS = {
    "html": rb"(?s).*<footer>Made with driftopt [^<]*</footer>\s*</body>\s*</html>\s*$",
    "pdf": rb"(?s)%PDF.*/Creator \(driftopt\)",
    "csv": rb"table,metric,problem,setting,method,",
    "markdown": _RUNS,
    "latex": _RUNS,
    "terminal": _RUNS,
    "front": rb"environment_*,t_*,",
}
_END = 2**18  # bytes that are read at each end of a file


def check_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is a {'folder' if path.is_dir() else 'device'}.")
    if not path.parent.is_dir():
        raise InputError(
            f"Cannot write {path}: {path.parent} does not exist. Name a folder that exists."
        )
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write into {path.parent}.")


def check_report(path: Path | None, form: str = "html") -> None:
    """It may take the place only of an earlier report in this form."""
    if path is None:
        return
    check_writable(path)
    if is_filled(path):
        with path.open("rb") as file:
            start = file.read(_END)
            file.seek(max(len(start), path.stat().st_size - _END))
            if not re.match(_SIGNS[form], start + file.read()):
                raise foreign(path)


def is_filled(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def foreign(path: Path) -> InputError:
    return InputError(
        f"{path} exists, and is no earlier output of this kind. Delete it, or name another file."
    )
