"""Checks on output files. They come before the work, which may take days."""

import os
import re
import sys
from pathlib import Path

from driftopt.core.errors import InputError
from driftopt.core.files import replacing

_RUNS = rb"([^\n]*\n){1,6}(% )?[\d,]+ of [\d,]+ runs finished\."
# How each kind of report begins or ends.
_SIGNS = {
    "html": rb"(?s).*<footer>Made with driftopt [^<]*</footer>\s*</body>\s*</html>\s*$",
    "pdf": rb"(?s)%PDF.*/Creator \(driftopt\)",
    "excel": rb"(?s)PK.*Made with driftopt$",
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


def write_sheet(text: str, out: Path | None) -> None:
    if out is None:
        sys.stdout.buffer.write(text.encode())
        return
    with replacing(out) as file:
        # Excel needs the byte-order mark for other letters; simple programs stumble over it.
        file.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def is_filled(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def foreign(path: Path) -> InputError:
    return InputError(
        f"{path} exists, and is no earlier output of this kind. Delete it, or name another file."
    )
