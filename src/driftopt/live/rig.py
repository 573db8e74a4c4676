"""A tracker in its state file, with what the CSV files need besides."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.core.files import csv_lines
from driftopt.core.locking import locked
from driftopt.tracking.front import Front
from driftopt.tracking.tracker import Tracker

ID = "id"

Limit = tuple[str, float, float]  # column, sign, bound: sign * (value - bound) <= 0 is feasible


class Rig:
    """`failed` holds the rows that came back without values: they may still get some."""

    def __init__(self, tracker: Tracker, limits: list[Limit] | None = None) -> None:
        self.tracker = tracker
        self._others = tracker.extra if isinstance(tracker.extra, dict) else {}
        saved = self._others.get("live", {})
        unnamed = [(f"g{i + 1}", 1.0, 0.0) for i in range(tracker.constraints)]
        self.limits: list[Limit] = limits or saved.get("limits", unnamed)
        self.last_pick: Array | None = saved.get("last_pick")
        self.failed: dict[int, Array] = {}
        self._changes = tracker.changes
        self._stale_below = int(tracker.pending.ids.max(initial=-1)) + 1
        if saved.get("changes") == tracker.changes:
            self._stale_below = saved["stale_below"]
            self.failed = dict(zip(saved["failed_ids"].tolist(), saved["failed"], strict=True))

    @property
    def results(self) -> list[str]:
        """The measured columns: the objectives, then the other limited ones."""
        limited = [column for column, _, _ in self.limits]
        return list(dict.fromkeys([*self.tracker.objectives.names, *limited]))

    def counts(self) -> dict[str, int]:
        names = ("evaluations", "failures", "generations", "changes")
        counts = {name: getattr(self.tracker, name) for name in names}
        return counts | {"pending": len(self.tracker.pending)}

    def split(self, measured: Array) -> tuple[Array, Array]:
        """F and G, from the values of `results`."""
        G = np.zeros((len(measured), len(self.limits)))
        for i, (column, sign, bound) in enumerate(self.limits):
            G[:, i] = sign * (measured[:, self.results.index(column)] - bound)
        return measured[:, : len(self.tracker.objectives)], G

    def columns(self, front: Front) -> dict[str, list[Any]]:
        """The front under the user's names."""
        columns = front.space.decode(front.X) | dict(
            zip(front.objectives.names, front.F.T, strict=True)
        )
        for (column, sign, bound), G in zip(self.limits, front.G.T, strict=True):
            # Adding the bound back leaves rounding in the last digits.
            columns.setdefault(column, np.array([float(f"{x:.12g}") for x in sign * G + bound]))
        return {name: each.tolist() for name, each in columns.items()}

    def sheet(self, ids: Iterable[int], X: Array) -> str:
        """Rows to measure, with empty columns for their results."""
        settings = {name: each.tolist() for name, each in self.tracker.space.decode(X).items()}
        return csv_text({ID: list(ids), **settings, **dict.fromkeys(self.results, [""] * len(X))})

    def save(self, path: Path) -> None:
        # Values that come later for a row of a past environment must not enter this one.
        failed = [each for each in self.failed.items() if each[0] >= self._stale_below][-10_000:]
        live = {
            "limits": self.limits,
            "last_pick": self.last_pick,
            "changes": self._changes,  # as loaded, so that the next load sees a change
            "stale_below": self._stale_below,
            "failed_ids": np.array([number for number, _ in failed], dtype=int),
            "failed": np.array([x for _, x in failed]),
        }
        self.tracker.save(path, self._others | {"live": live})


def load(path: Path) -> Rig:
    if not path.exists():
        raise InputError(f"{path} does not exist. Start with: driftopt live new {path} ...")
    return Rig(Tracker.load(path))


@contextmanager
def changing(path: Path) -> Iterator[Rig]:
    """The rig, saved when the block ends without an error."""
    with locked(path):
        rig = load(path)
        yield rig
        if rig.tracker.evaluations:  # until then, earlier measurements may still shape the start
            rig.tracker.prepare()
        rig.save(path)


def csv_text(columns: dict[str, list[Any]]) -> str:
    return csv_lines([columns, *zip(*columns.values(), strict=True)], ending="\n")
