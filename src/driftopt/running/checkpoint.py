"""Lets a run resume: a state file saved now and then, and a journal of the evaluations since.

The tracker is deterministic, so a resumed run asks for the same points again and finds them in the
journal. That holds rows of little-endian doubles: the evaluation's number, its repeats, the point
and its values. Another release asks for other points, and is given the journal's instead.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.errors import InputError
from driftopt.core.files import PathLike, writing_to
from driftopt.core.state import read_state, write_state
from driftopt.problems.problem import Problem
from driftopt.running.evaluator import Evaluator
from driftopt.running.provenance import Provenance
from driftopt.tracking.tracker import Tracker

SAVE_EVERY = 5.0  # seconds at the least
SAVING_SHARE = 0.05  # of the run's time at the most


class Checkpoint:
    def __init__(self, path: PathLike, problem: Problem) -> None:
        self.path = Path(path).resolve()
        if self.path.is_dir() or not self.path.parent.is_dir():
            raise InputError(f"The checkpoint {path} must be a file in a folder that exists.")
        self._journal = self.path.with_name(f"{self.path.name}.journal")
        self._width = 2 + len(problem.space) + len(problem.source.results.names)
        self._known: dict[int, Array] = {}
        self._due = 0.0
        self.provenance = Provenance(problem, self.path)

    def read_journal(self, first: int) -> None:
        """Earlier rows are in the state: a kill came just after saving it."""
        rows = self._rows()
        self._known = {int(row[0]): row for row in rows if row[0] >= first}
        self._cut_journal(len(rows))  # a kill may have torn the last row

    def take_journal(self) -> Array:
        """Its rows in their order, without their numbers."""
        rows = [self._known.pop(number) for number in sorted(self._known)]
        return np.reshape(rows, (-1, self._width))[:, 1:]

    def evaluate(
        self, evaluator: Evaluator, problem: Problem, X: Array, t: float, first: int
    ) -> Array:
        """The values of evaluations `first`, `first` + 1, ...: from the journal, or into it."""
        n = X.shape[1]
        values, new = np.empty((len(X), self._width - 2 - n)), np.ones(len(X), dtype=bool)
        for row in range(len(X) if self._known else 0):
            known = self._known.pop(first + row, None)
            if known is not None and np.array_equal(known[2 : 2 + n], X[row]):
                values[row], new[row] = known[2 + n :], False
                evaluator.repeats += int(known[1])
        if not new.any():
            return values
        numbers, points = first + np.flatnonzero(new), X[new]

        def keep(rows: Indices, settled: Array, repeats: int) -> None:
            entries = [numbers[rows], np.full(len(rows), repeats), points[rows], settled]
            with writing_to(self._journal), self._journal.open("ab") as journal:
                journal.write(np.column_stack(entries).astype("<f8").tobytes())

        values[new] = evaluator(problem, points, t, keep)
        if self.provenance.learn_data():
            self._due = 0.0
        return values

    def give_up(self) -> None:
        """The failures that ended a run deserve another try once their cause is mended."""
        self._cut_journal(len(np.trim_zeros(np.isfinite(self._rows()[:, -1]), "b")))
        self._amend(gave_up=True)

    def interrupted(self) -> None:
        """A counter or a cache may have first moved since the last save."""
        with suppress(InputError, OSError, RuntimeError):  # the cause of the stop matters more
            self._amend(origin=self.provenance.to_tree())

    @property
    def replaying(self) -> bool:
        """Whether the journal holds evaluations that the run has yet to ask for."""
        return bool(self._known)

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due and not self.replaying

    def save(self, tracker: Tracker, run: dict[str, Any]) -> None:
        start = time.monotonic()
        if not self.path.exists():  # a journal that is left from a deleted run must not be read
            self._cut_journal(0)
        tracker.save(self.path, extra={"track": run | {"origin": self.provenance.to_tree()}})
        if not self._known:
            self._journal.unlink(missing_ok=True)
        now = time.monotonic()
        self._due = now + max(SAVE_EVERY, (now - start) / SAVING_SHARE)

    def _amend(self, **entries: Any) -> None:
        tree = read_state(self.path, "tracker")
        tree["extra"]["track"] |= entries
        write_state(self.path, "tracker", tree)

    def _rows(self) -> Array:
        data = self._journal.read_bytes() if self._journal.exists() else b""
        count = len(data) // (8 * self._width)
        return np.frombuffer(data, "<f8", count * self._width).reshape(count, self._width)

    def _cut_journal(self, rows: int) -> None:
        with writing_to(self._journal), self._journal.open("ab") as journal:
            journal.truncate(8 * self._width * rows)
