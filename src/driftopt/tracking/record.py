"""The user's record of a run: counts and measurements, in the user's units, bounded in size.

A *stretch* is a time without a known change and with one context.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.errors import InputError

LATEST_ROWS = 2_000  # of the present stretch
EARLIER_ROWS = 2_000  # of all before it
WHOLE_STRETCH = 200  # rows; of a longer stretch, a sample is kept
PAST_FRONTS = 50

Rows = tuple[Array, Array, Array]  # X, F and the constraints


class Measurements(NamedTuple):
    """Rows by stretch, and within one in the order of asking, whatever that of telling."""

    X: Array
    F: Array
    G: Array
    context: Array
    ids: Array  # a row that was added lies halfway between two ids
    number: Indices  # how many evaluations came before
    stretch: Indices  # the number at which the row's stretch began
    environment: Indices

    def take(self, rows: Any) -> "Measurements":
        return Measurements(*(column[rows] for column in self))

    @property
    def added(self) -> Mask:
        return np.asarray(self.ids % 1 != 0)

    @property
    def rows(self) -> Rows:
        return self.X, self.F, self.G


class RunRecord:
    """Any release can rebuild a method from this. `widths` are those of X, F, G and the context."""

    def __init__(self, widths: tuple[int, int, int, int]) -> None:
        self.evaluations = self.failures = self.changes = 0
        self.asked = 0  # the next id
        self.first_current_id = 0  # earlier ids were asked for before the last known change
        self.stretch = 0  # evaluations before the present stretch
        self.context: Array | None = None if widths[3] else np.zeros(0)
        self.past: deque[Rows] = deque(maxlen=PAST_FRONTS)
        self.last_assured = True  # whether the last of them was feasible in spite of any noise
        X, F, G, context = (np.zeros((0, width)) for width in widths)
        self._earlier = Measurements(
            X, F, G, context, np.zeros(0), *np.zeros((3, 0), dtype=np.intp)
        )
        self.retracted = self._earlier  # rows that may still be corrected
        self.revisions = 0  # rows retracted or corrected
        self._latest: deque[tuple[Array, Array, Array, Any, Array | None, int]] = deque()
        self._rows = 0

    @property
    def entries(self) -> int:
        """How many rows a log of the whole run has."""
        return self.evaluations + self.revisions

    def measure(self, rows: Rows, ids: Indices | None, context: Array | None = None) -> Any:
        """Count and keep rows of the current environment, by default in the present context.

        Returns their ids, which added rows get here.
        """
        kept = np.full(len(rows[0]), self.asked - 0.5) if ids is None else ids
        self._keep(rows, kept, context, self.evaluations)
        self.evaluations += len(rows[0])
        return kept

    def measurements(self) -> Measurements:
        return _joined(self._earlier, self._present())

    def current(self) -> Measurements:
        """Those of the current environment and the present context."""
        measured = self.measurements()
        return measured.take(self.holds_now(measured))

    def rewrite(self, measured: Measurements) -> None:
        """Keep these `measurements` in place of all. The counts stay."""
        self._latest.clear()
        self._rows, self._earlier = 0, measured.take(measured.number < self.stretch)
        self._keep_all(measured.take(measured.number >= self.stretch))

    def retract(self, wrong: Mask) -> None:
        """Take these of the `measurements` out, also of the past fronts."""
        measured = self.measurements()
        gone = measured.take(wrong)
        self.rewrite(measured.take(~wrong))
        fronts = [without(front, gone.rows) for front in self.past]
        self.past = deque((front for front in fronts if len(front[0])), PAST_FRONTS)
        asked = gone.take(~gone.added)
        self.retracted = _joined(self.retracted, asked).take(slice(-LATEST_ROWS, None))
        self.revisions += len(gone.X)

    def correct(self, ids: Indices, rows: Rows, context: Array) -> None:
        """Put retracted rows back in their places, with other values."""
        old = self.retracted.take((ids[:, None] == self.retracted.ids).argmax(axis=1))
        measured = _joined(self.measurements(), old._replace(F=rows[1], G=rows[2], context=context))
        self.rewrite(measured.take(measured.number.argsort(kind="stable")))
        self.retracted = self.retracted.take(~np.isin(self.retracted.ids, ids))
        self.revisions += len(ids)

    def environments_of(self, ids: Indices) -> list[int | str]:
        """For rows that are being told. That of a row from before the last change is not known."""
        known = dict(
            zip(self.retracted.ids.tolist(), self.retracted.environment.tolist(), strict=True)
        )
        return [
            known.get(each, self.changes if each >= self.first_current_id else "")
            for each in ids.tolist()
        ]

    def find(self, ids: Indices) -> Mask:
        """The `measurements` with these ids. A failed one comes with rows added in its place."""
        measured = self.measurements()
        for missing in ids[~np.isin(ids, measured.ids)][:1]:
            raise InputError(
                f"Id {missing} has no result in the record: it was not told, is retracted already, "
                "or is too old to matter."
            )
        found = np.isin(measured.ids, ids)
        failed = found & ~np.isfinite(np.hstack([measured.F, measured.G])).all(axis=1)
        for x, number in zip(measured.X[failed], measured.number[failed], strict=True):
            found |= measured.added & (measured.number > number) & (x == measured.X).all(axis=1)
        return found

    def find_added(self, X: Array, values: Array | None) -> Mask:
        """The added `measurements` with these settings, and with these F and G if given."""
        measured = self.measurements()
        known, wanted = measured.X, X
        if values is not None:
            known, wanted = np.hstack(measured.rows), np.hstack([X, values])
        rows = set(map(bytes, wanted + 0.0))  # the sum makes -0.0 equal to 0.0
        found = np.array([bytes(row) in rows for row in known + 0.0], dtype=bool)
        found &= measured.added
        if len(X) and not found.any():
            raise InputError(
                "None of these rows is an added one in the record: they were asked for and go by "
                "their ids, were retracted or replaced already, or are too old to matter."
            )
        return found

    def holds_now(self, measured: Measurements) -> Mask:
        """Which rows are of the current environment and the present context."""
        return (measured.environment == self.changes) & self.is_present(measured.context)

    def is_present(self, context: Array) -> Mask:
        return np.asarray((context == self.context).all(axis=1))

    def end_stretch(
        self, front: Rows, assured: bool, changed: bool, since: int | None = None
    ) -> None:
        """Begin the next stretch now, or with the evaluation number `since`."""
        ended, self.stretch = self._present(), self.evaluations if since is None else since
        self._latest.clear()
        self._rows, count = 0, int(ended.number.searchsorted(self.stretch))
        if count < len(ended.X):
            self._keep_all(ended.take(slice(count, None)))
        kept = np.arange(count)
        if count > WHOLE_STRETCH:  # the early rows scatter widely, and the last are the best
            kept = np.append(np.unique((count - 31) ** np.linspace(0, 1, 60) // 1), kept[-30:])
        self._earlier = _joined(self._earlier, ended.take(kept.astype(np.intp)))
        self._earlier = self._earlier.take(slice(-EARLIER_ROWS, None))
        if len(front[0]):
            self.past.append(front)
            self.last_assured = assured
        if changed:
            self.changes += 1
            self.first_current_id = self.asked

    def to_tree(self) -> dict[str, Any]:
        present = self._present()
        return {
            **{name: getattr(self, name) for name in _COUNTS},
            "past": list(self.past),
            "last_assured": self.last_assured,
            "latest": present.rows if len(present.X) else None,
            "latest_labels": present[3:],
            "earlier": self._earlier,
            "retracted": self.retracted,
            "revisions": self.revisions,
            "stretch": self.stretch,
            "context": self.context,
        }

    def restore(self, tree: dict[str, Any]) -> None:
        for name in _COUNTS:
            setattr(self, name, int(tree[name]))
        self.past.extend(tree["past"])
        self.last_assured = tree.get("last_assured", True)
        if "earlier" not in tree:
            self._restore_from_fronts(tree["latest"])
            return
        self.stretch, self.context = int(tree["stretch"]), tree["context"]
        self._earlier = _joined(self._earlier, Measurements(*tree["earlier"]))  # checks the widths
        self.retracted = Measurements(*tree.get("retracted", self.retracted))
        self.revisions = tree.get("revisions", 0)
        if tree["latest"]:
            self._keep_all(Measurements(*tree["latest"], *tree["latest_labels"]))

    def _restore_from_fronts(self, latest: Rows | None) -> None:
        """Release 0.1.0 kept only the fronts of earlier environments."""
        self.stretch = self.evaluations - (len(latest[0]) if latest else 0)
        first, parts = self.stretch - sum(len(X) for X, _, _ in self.past), []
        for k, (X, F, G) in enumerate(self.past, self.changes - len(self.past)):
            ids, one = np.full(len(X), -0.5), np.ones(len(X), dtype=np.intp)
            numbers = first + np.arange(len(X))
            parts.append(Measurements(X, F, G, X[:, :0], ids, numbers, first * one, k * one))
            first += len(X)
        self._earlier = _joined(self._earlier, *parts).take(slice(-EARLIER_ROWS, None))
        if latest:
            self._keep(latest, np.full(len(latest[0]), -0.5), None, self.stretch)

    def _keep(self, rows: Rows, ids: Any, context: Array | None, first: int) -> None:
        self._latest.append((*rows, ids, context, first))
        self._rows += len(rows[0])
        while self._rows - len(self._latest[0][0]) >= LATEST_ROWS:
            self._rows -= len(self._latest.popleft()[0])

    def _keep_all(self, measured: Measurements) -> None:
        gaps = np.flatnonzero(np.diff(measured.number) != 1) + 1
        for rows in np.split(np.arange(len(measured.X)), gaps) if len(measured.X) else ():
            block = measured.take(rows)
            self._keep(block.rows, block.ids, block.context, int(block.number[0]))

    def _present(self) -> Measurements:
        if not self._latest:
            return self._earlier.take(slice(0))
        X, F, G, ids, contexts, firsts = zip(*self._latest, strict=True)
        sizes = np.array([len(block) for block in X])
        starts, context = sizes.cumsum() - sizes, np.empty((self._rows, 0))
        if self.context is not None and len(self.context):
            context = np.tile(self.context, (self._rows, 1))
            for start, own in zip(starts, contexts, strict=True):
                if own is not None:
                    context[start : start + len(own)] = own
        numbers, one = np.arange(self._rows), np.ones(self._rows, dtype=np.intp)
        numbers += np.repeat(firsts - starts, sizes)
        told = [*map(np.concatenate, (X, F, G)), context, np.concatenate(ids, dtype=float)]
        order = told[-1].argsort(kind="stable")
        columns: list[Any] = [each.take(order, axis=0) for each in told]
        whole = Measurements._make([*columns, numbers, self.stretch * one, self.changes * one])
        return whole.take(slice(-LATEST_ROWS, None))


_COUNTS = ("evaluations", "failures", "changes", "asked", "first_current_id")


def some(rows: Rows, chosen: Any) -> Rows:
    return rows[0][chosen], rows[1][chosen], rows[2][chosen]


def without(rows: Rows, others: Rows) -> Rows:
    """Rows are known by their values, as settings may have lost last digits in the unit cube."""
    values = set(map(bytes, np.hstack(others[1:])))
    kept = [i for i, row in enumerate(np.hstack(rows[1:])) if bytes(row) not in values]
    return some(rows, kept)


def _joined(*parts: Measurements) -> Measurements:
    return Measurements(*map(np.concatenate, zip(*parts, strict=True)))
