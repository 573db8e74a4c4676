"""The user's record of a run: counts and measurements, in the user's units, bounded in size."""

from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.core.files import PathLike, csv_lines
from driftopt.core.objectives import Objectives
from driftopt.core.space import Space
from driftopt.tracking.front import Front

LATEST_ROWS = 2_000
PAST_FRONTS = 50

Rows = tuple[Array, Array, Array]  # X, F, G


class Record:
    """Any release can rebuild a method from this."""

    def __init__(self) -> None:
        self.evaluations = self.failures = self.changes = 0
        self.asked = 0  # the next id
        self.first_current_id = 0  # earlier ids were asked for before the last known change
        self.past: deque[Rows] = deque(maxlen=PAST_FRONTS)
        self._latest: deque[Rows] = deque()
        self._rows = 0

    def measure(self, X: Array, F: Array, G: Array) -> None:
        """Keep rows of the current environment."""
        self._latest.append((X, F, G))
        self._rows += len(X)
        while self._rows - len(self._latest[0][0]) >= LATEST_ROWS:
            self._rows -= len(self._latest.popleft()[0])

    def latest(self) -> Rows | None:
        """The latest measurements as one block."""
        if not self._latest:
            return None
        X, F, G = (np.vstack(blocks)[-LATEST_ROWS:] for blocks in zip(*self._latest, strict=True))
        return X, F, G

    def end_environment(self, front: Front) -> None:
        if len(front):
            self.past.append((front.X, front.F, front.G))
        self.changes += 1
        self.first_current_id = self.asked
        self._latest.clear()
        self._rows = 0

    def to_tree(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in _COUNTS}
        return {**counts, "past": list(self.past), "latest": self.latest()}

    def restore(self, tree: dict[str, Any]) -> None:
        for name in _COUNTS:
            setattr(self, name, int(tree[name]))
        self.past.extend(tree["past"])
        if tree["latest"]:
            self.measure(*tree["latest"])


_COUNTS = ("evaluations", "failures", "changes", "asked", "first_current_id")


def append_to_log(
    path: PathLike, space: Space, objectives: Objectives, environments: list[Any], rows: Rows
) -> None:
    """Add rows to the CSV file of the full history."""
    X, F, G = rows
    limits = [f"g{i + 1}" for i in range(G.shape[1])]
    header = ["environment", *space.names, *objectives.names, *limits]
    settings = [column.tolist() for column in space.decode(X).values()]
    lines: list[Any] = list(zip(environments, *settings, *F.T.tolist(), *G.T.tolist(), strict=True))
    try:
        with Path(path).open("a", newline="", encoding="utf-8") as file:
            file.write(csv_lines(lines if file.tell() else [header, *lines]))
    except OSError as error:
        raise InputError(f"Cannot write the log {path}: {error.strerror}.") from error
