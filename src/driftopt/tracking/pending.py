"""The rows that were asked for and not yet told."""

from __future__ import annotations

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.errors import InputError


@dataclass(eq=False, slots=True)
class Pending:
    """Oldest first. Ids count up from 0 and are never used again."""

    ids: Indices
    X: Array
    context: Array  # in which each row was asked for

    @classmethod
    def none(cls, variables: int, contexts: int) -> Pending:
        return cls(np.zeros(0, dtype=np.intp), np.zeros((0, variables)), np.zeros((0, contexts)))

    def __len__(self) -> int:
        return len(self.ids)

    def extended(self, first_id: int, X: Array, context: Any) -> Pending:
        ids = np.arange(first_id, first_id + len(X))
        context = np.tile(context, (len(X), 1)) if len(context) else X[:, :0]
        if not len(self.ids):
            return Pending(ids, X, context)
        pairs: Any = ((self.ids, ids), (self.X, X), (self.context, context))
        return Pending(*map(np.concatenate, pairs))

    def merged(self, other: Pending) -> Pending:
        order = np.concatenate([self.ids, other.ids]).argsort()
        pairs: Any = ((self.ids, other.ids), (self.X, other.X), (self.context, other.context))
        return Pending(*(np.concatenate(pair)[order] for pair in pairs))

    def without(self, places: Indices | slice) -> Pending:
        columns: tuple[Any, ...] = (self.ids, self.X, self.context)
        if isinstance(places, slice):
            return Pending(*(each[places.stop :] for each in columns))
        return Pending(*(np.delete(each, places, axis=0) for each in columns))

    def find_ids(self, ids: Any) -> Indices:
        """The places of the rows with these ids."""
        wanted = as_ids(ids)
        places = self.ids.searchsorted(wanted)
        for missing in wanted[np.append(self.ids, np.nan)[places] != wanted][:1]:
            raise InputError(
                f"Id {missing} is not pending: it was told already, cancelled or never asked for."
            )
        if len(set(places.tolist())) < len(places):
            distinct, counts = np.unique(wanted, return_counts=True)
            raise InputError(f"Id {distinct[counts.argmax()]} is given more than once.")
        return places

    def find_rows(self, X: Array) -> Indices | slice:
        """For each row of X, the place of the oldest equal row that no earlier one took."""
        if self.X[: len(X)].tobytes() == X.tobytes():
            return slice(0, len(X))
        waiting: dict[tuple[float, ...], deque[int]] = defaultdict(deque)
        for place in np.flatnonzero(np.isin(self.X[:, 0], X[:, 0])).tolist():
            waiting[tuple(self.X[place].tolist())].append(place)
        places = []
        for number, row in enumerate(X.tolist(), 1):
            if not waiting[tuple(row)]:
                raise InputError(
                    f"Row {number} of X is not pending: it was told already, altered or never "
                    "asked for. Pass ids= for rounded rows, or use add() for other measurements."
                )
            places.append(waiting[tuple(row)].popleft())
        return np.array(places, dtype=np.intp)


def as_ids(ids: Any) -> Any:
    given = np.atleast_1d(ids)
    if given.ndim != 1 or given.dtype.kind not in "iuf" or (given % 1 != 0).any():
        raise InputError(f"ids must be a list of numbers from tracker.pending.ids: {ids!r}.")
    return given
