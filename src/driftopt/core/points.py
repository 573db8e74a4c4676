"""Evaluated points, as the methods see them."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, TypeVar

import numpy as np

from driftopt.core.arrays import Array, Mask, every


class Points:
    """Rows of `X` in the unit cube, their minimized objectives `F` and their constraints `G`.

    `violation` is 0 for a feasible row and infinite for a failed one, whose values are NaN.
    The arrays are shared freely, so nothing may write into them.
    """

    __slots__ = ("X", "F", "G", "violation")

    def __init__(self, X: Array, F: Array, G: Array, violation: Array) -> None:
        self.X, self.F, self.G, self.violation = X, F, G, violation

    @classmethod
    def measured(cls, X: Array, F: Array, G: Array | None = None) -> Points:
        """Any NaN or infinity in a row's values makes it a failed row."""
        if G is None or not G.shape[1]:
            G, violation, clean = np.empty((len(X), 0)), np.zeros(len(X)), True
        else:
            violation, clean = np.maximum(G, 0.0).sum(axis=1), every(np.isfinite(G))
        if not (clean and every(np.isfinite(F))):
            failed: Any = ~(np.isfinite(F).all(axis=1) & np.isfinite(G).all(axis=1))
            F, G = np.where(failed[:, None], np.nan, F), np.where(failed[:, None], np.nan, G)
            violation[failed] = np.inf
        return cls(X, F, G, violation)

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Any) -> Points:
        """The rows named by a slice, a mask or a list of indices."""
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "i":  # `take` is much faster
            X, F, G = self.X.take(rows, 0), self.F.take(rows, 0), self.G.take(rows, 0)
            return Points(X, F, G, self.violation.take(rows))
        return Points(self.X[rows], self.F[rows], self.G[rows], self.violation[rows])

    @property
    def ok(self) -> Mask:
        """Which rows did not fail."""
        return self.violation < np.inf

    @property
    def values(self) -> Array:
        """Objectives and constraints side by side."""
        return np.hstack([self.F, self.G]) if self.G.shape[1] else self.F


def join(*parts: Points) -> Points:
    if len(parts) == 1:
        return parts[0]
    return Points(
        np.concatenate([part.X for part in parts]),
        np.concatenate([part.F for part in parts]),
        np.concatenate([part.G for part in parts]),
        np.concatenate([part.violation for part in parts]),
    )


Result = TypeVar("Result")

# A method is a generator: `points = yield X` has the rows of X evaluated.
Steps = Generator[Array, Points, Result]
