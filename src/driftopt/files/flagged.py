"""The rows that were left out or look wrong, and why."""

from dataclasses import dataclass, field

import numpy as np

from driftopt.files.table import RawTable

EXAMPLES = 3


@dataclass
class LeftOut:
    reason: str
    rows: int = 0
    examples: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.rows:,} {'row' if self.rows == 1 else 'rows'}: {self.reason}"


class FlaggedRows:
    """Each row counts once, under the first reason found for it."""

    def __init__(self) -> None:
        self._entries: dict[str, LeftOut] = {}

    @property
    def entries(self) -> list[LeftOut]:
        return list(self._entries.values())

    def leave_out(
        self,
        table: RawTable,
        kept: np.ndarray,
        rows: np.ndarray,
        reason: str,
        column: str | None = None,
    ) -> None:
        """Clear the marked `rows` in `kept`, and note those that were still in it."""
        indices = np.flatnonzero(rows & kept)
        if len(indices):
            entry = self._entries.setdefault(reason, LeftOut(reason))
            entry.rows += len(indices)
            shown = indices[: EXAMPLES - len(entry.examples)]
            entry.examples += [table.place(index, column) for index in shown]
            kept[indices] = False

    def __str__(self) -> str:
        return "; ".join(f"{entry} ({entry.examples[0]})" for entry in self.entries)
