"""The results file: one SQLite database to which finished runs are added."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from driftopt import __version__
from driftopt.core.errors import InputError
from driftopt.core.files import PathLike
from driftopt.core.locking import locked

FORMAT = 1
APPLICATION_ID = 0x44524654  # "DRFT"

# A case is a method, a problem and a change setting. Its key is a digest of all their settings,
# so changed settings make a new case. A study is a list of labelled cases and seeds.
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE studies (
    number INTEGER PRIMARY KEY, started TEXT NOT NULL, version TEXT NOT NULL, plan TEXT NOT NULL
);
CREATE TABLE cases (key TEXT PRIMARY KEY, settings TEXT NOT NULL);
CREATE TABLE runs (
    key TEXT NOT NULL REFERENCES cases, seed INTEGER NOT NULL, version TEXT NOT NULL,
    finished TEXT NOT NULL, seconds REAL, error TEXT, scores TEXT, environments TEXT, fronts TEXT,
    PRIMARY KEY (key, seed)
);
COMMIT;
"""
# A case whose data files were edited gets another key than its first, the base.
_DATA = "CREATE TABLE IF NOT EXISTS data (key TEXT PRIMARY KEY, base TEXT, files TEXT)"


@dataclass(frozen=True)
class RunResult:
    """What one run gave. None stands for a score that is not a finite number."""

    scores: dict[str, float | None] = field(default_factory=dict)
    environments: dict[str, list[float | None]] = field(default_factory=dict)
    fronts: dict[str, Any] | None = None
    seconds: float | None = None  # of processor time
    error: str | None = None


class Store:
    """The writing side. Results are read through `Results`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def begin(self, plan: dict[str, Any], cases: dict[str, Any]) -> int:
        """Record a study, unless it is the latest one again, and return its number."""
        text = json.dumps(plan)
        with self._database as database:
            database.executemany(
                "INSERT OR IGNORE INTO cases VALUES (?, ?)",
                ((key, json.dumps(settings)) for key, settings in cases.items()),
            )
            last = database.execute("SELECT number, plan FROM studies ORDER BY 1 DESC").fetchone()
            if last and last[1] == text:
                return last[0]
            number = last[0] + 1 if last else 1
            database.execute(
                "INSERT INTO studies VALUES (?, datetime('now'), ?, ?)", (number, __version__, text)
            )
            return number

    def versions(self, base: str) -> dict[str, dict[str, str]]:
        """The keys under which a case has run, each with the digests of its data files."""
        rows = self._database.execute("SELECT key, files FROM data WHERE base = ?", (base,))
        return {key: json.loads(files) for key, files in rows}

    def note_data(self, versions: list[tuple[str, str, dict[str, str]]]) -> None:
        with self._database as database:
            rows = ((key, base, json.dumps(files)) for key, base, files in versions)
            database.executemany("INSERT OR REPLACE INTO data VALUES (?, ?, ?)", rows)

    def finished(self) -> set[tuple[str, int]]:
        return set(self._database.execute("SELECT key, seed FROM runs WHERE error IS NULL"))

    def add(self, runs: list[tuple[str, int, RunResult]]) -> None:
        """Once this returns, the runs are on disk. Each takes the place of an earlier failure."""
        with self._database as database:
            database.executemany(
                "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, datetime('now'), ?, ?, ?, ?, ?)",
                (
                    (key, seed, __version__, run.seconds, run.error)
                    + tuple(map(_json, (run.scores, run.environments, run.fronts)))
                    for key, seed, run in runs
                ),
            )


def _json(value: object) -> str | None:
    return json.dumps(value, separators=(",", ":"), allow_nan=False) if value else None


@contextmanager
def writing(path: PathLike) -> Iterator[Store]:
    """The file, created if need be, for one study at a time. The lock dies with its process."""
    with locked(Path(path), seconds=0), _connect(path) as database:
        if database.execute("PRAGMA page_count").fetchone()[0] == 0:
            database.executescript(_SCHEMA)
        _check_format(database, path)
        database.execute(_DATA)
        yield Store(database)


@contextmanager
def reading(path: PathLike) -> Iterator[sqlite3.Connection]:
    if not Path(path).is_file():
        raise InputError(f"There is no results file {path}. `driftopt study` makes one.")
    # Not read-only: after a kill in the middle of a write, the first reader has to roll it back.
    with _connect(path) as database:
        _check_format(database, path)
        yield database


@contextmanager
def _connect(path: PathLike) -> Iterator[sqlite3.Connection]:
    # The default journal, since WAL does not work on the network drives that clusters use.
    try:
        with closing(sqlite3.connect(Path(path).resolve(), timeout=600)) as database:
            yield database
    except sqlite3.Error as error:
        raise InputError(f"Cannot use {path} as a results file: {error}.") from error


def _check_format(database: sqlite3.Connection, path: PathLike) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a driftopt results file.")
    found = database.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise InputError(
            f"{path} has results format {found}, and driftopt {__version__} reads up to {FORMAT}. "
            "Upgrade driftopt."
        )
