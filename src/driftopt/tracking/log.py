"""The CSV file of a run's full history.

Rows reach the log before the state file. So that a kill between the two doubles none, the first
write after a save leaves a note beside the log: which save it follows, and where the log ended.
A tracker that loads this save and finds the note takes the log back to that place.
"""

import csv
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.errors import InputError
from driftopt.core.files import PathLike, csv_lines, replacing, writing_to
from driftopt.data.columns import free_name
from driftopt.tracking.record import Rows
from driftopt.tracking.transform import Transform

ENVIRONMENT, RETRACTED = "environment", "retracted"  # the first column, and a mark in it
_CHECKED = 1024  # bytes before the note's place, which show that the log was not edited since


class Log:
    def __init__(self) -> None:
        self._save: list[Any] | None = None  # the last save, until a row has followed it

    def loaded(self, state: PathLike, evaluations: int) -> None:
        self._save = [Path(state).name, evaluations]

    def saved(self, path: str, state: PathLike, evaluations: int) -> None:
        with writing_to(path):
            self._take_back(Path(path))
            if _read_note(Path(path)).get("save", [None])[0] == Path(state).name:
                _note(Path(path)).unlink()
        self.loaded(state, evaluations)

    def append(
        self, path: str, transform: Transform, environments: list[Any], rows: Rows, context: Array
    ) -> None:
        """Add rows under the file's own header, or start the file. All are written, or none."""
        log = Path(path)
        with writing_to(f"the log {path}"):
            self._take_back(log)
            names = header(path, transform)
            lines = csv_lines(
                zip(*_columns(transform, names, environments, rows, context), strict=True)
            )
            with log.open("a+b", buffering=0) as file:
                end = file.seek(0, os.SEEK_END)
                before = _before(file, end)
                if self._save:
                    note = {"save": self._save, "end": end, "check": zlib.crc32(before)}
                    with replacing(_note(log)) as written:
                        written.write(json.dumps(note).encode())
                start = csv_lines([names]) if not end else "" if before[-1] in b"\r\n" else "\r\n"
                try:
                    rest = memoryview((start + lines).encode())
                    while rest:
                        rest = rest[file.write(rest) :]
                    if self._save:
                        os.fsync(file.fileno())
                except BaseException:
                    file.truncate(end)
                    raise
        self._save = None

    def _take_back(self, log: Path) -> None:
        """The rows that no save has may be the only copy, so they move to a file of their own."""
        note = _read_note(log) if self._save else {}
        if not note or note["save"] != self._save or not log.exists():
            return
        with log.open("r+b") as file:
            unedited = zlib.crc32(_before(file, note["end"])) == note["check"]
            if unedited and (rows := file.read()):
                with log.with_name(f"{log.name}.unsaved").open("ab") as aside:
                    file.seek(0)
                    names = file.readline() if note["end"] and not aside.tell() else b""
                    aside.write(names + rows[: rows.rfind(b"\n") + 1])
                file.truncate(note["end"])
        _note(log).unlink()


def header(path: str, transform: Transform) -> list[str]:
    """The names of the log's columns. A file that holds another table is refused."""
    inputs, objectives = [ENVIRONMENT, *transform.roles.inputs], transform.objectives.names
    # An objective may be a variable, and a reader cannot tell two columns of one name apart.
    distinct = [free_name(n, transform.roles.names) if n in inputs[1:] else n for n in objectives]
    named = [*inputs, *distinct, *transform.results.g_names]
    # A log that release 0.1.0 began has each end of a limit as an unnamed constraint.
    unnamed = [*inputs, *objectives, *(f"g{i + 1}" for i in range(transform.results.constraints))]
    if not os.path.isfile(path) or not os.path.getsize(path):
        return named
    with (
        open(path, newline="", encoding="utf-8-sig", errors="replace") as file,
        suppress(csv.Error),
    ):
        found = csv_lines([next(csv.reader(file), [])])
        for names in (named, unnamed):
            if found == csv_lines([names]):
                return names
    raise InputError(
        f"{path} is not a log of this run: its columns are not {', '.join(named[:20])}. Move it "
        "away, or name another file."
    )


def withdrawn(environments: Iterable[Any], rows: Iterable[Hashable]) -> Mask:
    """The lines of a log that retract a row, and the lines that they retract."""
    standing: dict[Hashable, list[int]] = defaultdict(list)
    gone: list[bool] = []
    for line, (environment, row) in enumerate(zip(environments, rows, strict=True)):
        gone.append(environment == RETRACTED)
        if not gone[line]:
            standing[row].append(line)
        elif standing[row]:
            gone[standing[row].pop()] = True
    return np.array(gone, dtype=bool)


def _columns(
    transform: Transform, names: list[str], environments: list[Any], rows: Rows, context: Array
) -> list[list[Any]]:
    X, F, constraints = rows
    settings = [column.tolist() for column in transform.space.decode(X).values()]
    columns = [environments, *settings, *context.T.tolist(), *F.T.tolist()]
    is_named = names[len(columns) :] == transform.results.g_names
    return (
        columns
        + (transform.results.as_measured(constraints) if is_named else constraints).T.tolist()
    )


def _note(log: Path) -> Path:
    return log.with_name(f".{log.name}.undo")


def _read_note(log: Path) -> dict[str, Any]:
    return json.loads(_note(log).read_bytes()) if _note(log).exists() else {}


def _before(file: BinaryIO, place: int) -> bytes:
    return file.read(place - file.seek(max(place - _CHECKED, 0)))
