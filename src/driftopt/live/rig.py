"""A tracker in its state file, with what the CSV files need besides."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.core.files import csv_text
from driftopt.core.locking import locked
from driftopt.core.state import check_filled, intact, read_state
from driftopt.data.result_reader import ResultReader
from driftopt.data.results import ResultColumns
from driftopt.data.roles import Roles
from driftopt.files.typed import assignments, typed_number
from driftopt.live.upgrade import with_named_limits
from driftopt.tracking.front import Front
from driftopt.tracking.tracker import Tracker, from_tree

ID = "id"
MARKS = 100_000  # rows that are remembered
_NEVER_NULL = "measured", "changes", "stale_below", "failed_ids", "failed"


class Rig:
    """`failed` has the settings and context of rows without values: they may still get some.

    `measured` marks the rows that were taken, by their recorded values, and `told` by their cells
    in a sheet. `told` is None in a run that was begun without such marks.
    """

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self._others = tracker.extra if isinstance(tracker.extra, dict) else {}
        saved = self._others.get("live", {})
        check_filled(saved, dict.fromkeys(_NEVER_NULL, 0))
        roles = Roles(tracker.space, tracker.objectives, tracker.context, tracker.limits)
        self.results = tracker.measured
        results = ResultColumns(roles, tracker.constraints)
        self._reader, self.recorded = ResultReader(roles, results, tracker.formulas), results.names
        self.shown = [name for name in self.recorded if name not in tracker.space.names]
        """The results in a front or a log: with formulas, their values."""
        self.last_pick: Array | None = saved.get("last_pick")
        self.failed: dict[int, Array] = {}
        none = np.zeros(0, dtype=np.uint64)
        self.measured = saved.get("measured", none).ravel()
        self.told = saved.get("told", None if tracker.evaluations else none)
        self._changes = tracker.changes
        self._stale_below = int(tracker.pending.ids.max(initial=-1)) + 1
        if saved.get("changes") == tracker.changes:
            self._stale_below = saved["stale_below"]
            self.failed = dict(zip(saved["failed_ids"].tolist(), saved["failed"], strict=True))

    def remember(self, measured: np.ndarray, told: np.ndarray | None) -> None:
        self.measured = np.append(self.measured, measured)[-max(MARKS, len(measured)) :]
        if told is not None:
            self.told = told if self.told is None else np.append(self.told, told)[-MARKS:]

    def counts(self) -> dict[str, int]:
        names = ("evaluations", "failures", "generations", "changes")
        counts = {name: getattr(self.tracker, name) for name in names}
        return counts | {"pending": len(self.tracker.pending)}

    def split(self, measured: Array) -> tuple[Any, Array | None]:
        """F and G, from the values of `results`."""
        if self.results != self.recorded:
            return dict(zip(self.results, measured.T, strict=True)), None
        m = len(self.tracker.objectives)
        return measured[:, :m], measured[:, m:]

    def as_recorded(self, X: Array, context: Array, names: list[str], values: Array) -> Array:
        """The `recorded` columns, from the values of `results` or of those `shown`."""
        if names == self.recorded:
            return values
        if names == self.results:
            columns = self._reader.computed(X, values, context)
        else:
            columns = dict(zip([*self.tracker.space.names, *names], [*X.T, *values.T], strict=True))
        return np.column_stack([columns[name] for name in self.recorded])

    def columns(self, front: Front) -> dict[str, list[Any]]:
        """The front's settings and results."""
        columns = front.columns()
        return {name: columns[name] for name in [*front.space.names, *self.shown]}

    def sheet(self, first: int, rows: int | None) -> str:
        """Some of the pending rows, with empty columns for their results."""
        tracker, pending = self.tracker, self.tracker.pending
        some = slice(first, rows and first + rows)
        given = {ID: pending.ids[some], **tracker.space.decode(pending.X[some])}
        given |= zip(tracker.context, pending.context[some].T, strict=True)
        columns = {name: each.tolist() for name, each in given.items()}
        return csv_text(columns | dict.fromkeys(self.results, [""] * len(columns[ID])))

    def save(self, path: Path) -> None:
        # Values that come later for a row of a past environment must not enter this one.
        failed = [each for each in self.failed.items() if each[0] >= self._stale_below][-10_000:]
        live = {
            "last_pick": self.last_pick,
            "measured": self.measured,
            "told": self.told,
            "changes": self._changes,  # as loaded, so that the next load sees a change
            "stale_below": self._stale_below,
            "failed_ids": np.array([number for number, _ in failed], dtype=int),
            "failed": np.array([x for _, x in failed]),
        }
        self.tracker.save(path, self._others | {"live": live})


def load(path: Path) -> Rig:
    if not path.exists():
        raise InputError(f"{path} does not exist. Start with: driftopt live new {path} ...")
    with intact(path):
        return Rig(from_tree(with_named_limits(read_state(path, "tracker")), path))


@contextmanager
def changing(path: Path) -> Iterator[Rig]:
    """The rig, saved when the block ends without an error."""
    with locked(path):
        rig = load(path)
        yield rig
        if rig.tracker.evaluations:  # until then, earlier measurements may still shape the start
            rig.tracker.prepare()
        rig.save(path)


def context_at(tracker: Tracker, at: Sequence[str]) -> dict[str, float]:
    """The context that the --at options give in full, or without any the present one."""
    if not at and tracker.present_context is not None:
        return tracker.present_context
    if not tracker.context:
        raise InputError(f"--at {at[0]}: this state has no context. Name it in `new --context`.")
    texts = assignments("--at", at, tracker.context, "context column")
    for name in tracker.context:
        if name not in texts:
            raise InputError(f'The context {name!r} is missing. Give it as --at "{name}=VALUE".')
    return {name: typed_number(texts[name], f"--at {name}") for name in tracker.context}
