"""The code and the data files behind a user's object, so that an edit does not go unnoticed."""

import ast
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path, PurePath
from types import CodeType

from driftopt.running.fingerprint import fingerprint, walk

MAX_NAMES = 10_000  # texts that are tried as names of files


class Dependencies:
    """A data file is one that a text or a path in `thing` names, and that the run leaves as it is.

    Names are looked for in the working folder, beside the code, and in the folders that are named.
    Files within `home` are known by their path from there, so that it can be moved.
    """

    def __init__(self, thing: object, home: Path) -> None:
        self._code: list[CodeType] = []
        names: dict[str, None] = {}
        for item, _ in walk(thing):
            if isinstance(item, CodeType):
                self._code.append(item)
            elif isinstance(item, str | PurePath) and len(names) < MAX_NAMES:
                names[str(item)] = None
        scripts = {Path(each.co_filename).resolve() for each in self._code}
        self._scripts = sorted(filter(os.path.isfile, scripts))
        folders = {Path.cwd(), *(each.parent for each in self._scripts)}
        folders |= {each / name for each in folders for name in names if os.path.isdir(each / name)}
        paths = (each / name for each in folders for name in names)
        self._files = {
            (path.relative_to(home) if path.is_relative_to(home) else path).as_posix(): (
                path,
                _stamp(path),
                _digest(path),
            )
            for path in {each.resolve() for each in paths if os.path.isfile(each)} - scripts
            if os.access(path, os.R_OK)
        }

    def code(self) -> str | None:
        """A digest of the user's functions and of their files, without comments. None if none."""
        texts = []
        for path in self._scripts:
            try:
                texts.append(ast.dump(ast.parse(path.read_bytes())))
            except (OSError, SyntaxError, ValueError):  # not what is running
                continue
        return fingerprint([sorted({*map(fingerprint, self._code)}), texts]) if self._code else None

    def data(self) -> dict[str, str]:
        """Each data file's digest. A file that has changed since the start is an output."""
        files = self._files.items()
        return {name: digest for name, (path, stamp, digest) in files if _stamp(path) == stamp}

    def edited(self, data: Mapping[str, str]) -> list[str]:
        """The files that differ from those of an earlier `data()`."""
        return [name for name, file in self._files.items() if data.get(name, file[2]) != file[2]]


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
