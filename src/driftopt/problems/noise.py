"""Measurement noise that a run can repeat."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


class Noise:
    """Normal errors, drawn from the seed, the time, the point and how often it was measured then.

    One stream of numbers would tie an error to the order of the calls, which workers and resuming
    change. The point alone would give its repeats the same error, and so hide the noise. A copy
    counts for itself, so a run adds the errors in its own process and saves the counts.
    """

    def __init__(self, deviations: ArrayLike, seed: int) -> None:
        self.deviations, self._seed = np.asarray(deviations, dtype=float), seed
        self._t = 0.0
        self._visits: Counter[bytes] = Counter()

    def __reduce__(self) -> tuple[Any, ...]:  # the counts are no part of what the problem is
        return type(self), (self.deviations, self._seed)

    def to_tree(self) -> list[Any]:
        return [self._t, [place.hex() for place in self._visits], list(self._visits.values())]

    def restore(self, tree: list[Any]) -> None:
        self._t, places, counts = tree
        self._visits = Counter(dict(zip(map(bytes.fromhex, places), counts, strict=True)))

    def added(self, values: np.ndarray, X: np.ndarray, t: float) -> np.ndarray:
        """Return `values` as measured at the rows of X."""
        if not self.deviations.any():
            return values
        if t != self._t:
            self._t, self._visits = t, Counter()
        errors = np.empty(values.shape)
        for row, x in enumerate(X):
            place = np.append(x, t).tobytes()
            self._visits[place] += 1
            key = [self._seed, self._visits[place], *np.frombuffer(place, np.uint32).tolist()]
            errors[row] = np.random.default_rng(key).standard_normal(values.shape[1])
        return values + self.deviations * errors
