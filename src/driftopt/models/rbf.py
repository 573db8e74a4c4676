"""Radial basis function networks: k-means centres, Gaussian bases, least squares.

The methods that use them want thousands of small networks, so many are fitted at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask

KMEANS_ROUNDS = 50
KMEANS_ROWS = 1_000  # centres come from a sample of this size; the output weights from all rows
BATCH_CELLS = 1_000_000

Width = Literal["largest", "nearest"]


@dataclass(frozen=True)
class Networks:
    """Network m gives bias[m] + exp(lift(x) @ exponents[m]) @ weights[m]."""

    exponents: Array  # (networks, inputs + 2, centres)
    weights: Array  # (networks, centres, outputs)
    bias: Array  # (networks, outputs)

    def __getitem__(self, chosen: Indices | slice) -> Networks:
        return Networks(self.exponents[chosen], self.weights[chosen], self.bias[chosen])

    def predict(self, X: Array) -> Array:
        """Each network's outputs, of shape (networks, rows, outputs)."""
        return np.exp(_lift(X) @ self.exponents) @ self.weights + self.bias[:, None]

    def blend(self, shares: Array) -> Callable[[Array], Array]:
        """The sum of the networks, weighted by `shares` (networks, outputs), as one function."""
        exponents = np.hstack(list(self.exponents)) / np.log(2)  # exp2 is a little faster than exp
        weights = np.vstack(list(self.weights * shares[:, None]))
        bias = (self.bias * shares).sum(axis=0)
        step = max(1, BATCH_CELLS // len(weights))

        def blended(X: Array) -> Array:
            if len(X) > step:
                return np.vstack([blended(X[i : i + step]) for i in range(0, len(X), step)])
            bases = _lift(X) @ exponents
            return np.exp2(bases, out=bases) @ weights + bias

        return blended


def fit_networks(
    X: Array,
    Y: Array,
    subsets: Sequence[Indices],
    centres: int,
    rng: np.random.Generator,
    width: Width = "largest",
) -> Networks:
    """One network per subset of the rows.

    "largest": exp(-d² / 2s²), s being the largest distance between centres.
    "nearest": exp(-d² / s²), s being each centre's distance to its nearest neighbour.
    """
    exponents = np.empty((len(subsets), X.shape[1] + 2, centres))
    solution = np.empty((len(subsets), centres + 1, Y.shape[1]))
    lifted = _lift(X)
    for batch in _batches([len(each) for each in subsets], centres + X.shape[1]):
        members = [subsets[i] for i in batch]
        rows, present = _padded(members)
        sample, sampled = rows, present
        if rows.shape[1] > KMEANS_ROWS:
            sample, sampled = _padded(
                [rng.choice(each, min(len(each), KMEANS_ROWS), replace=False) for each in members]
            )
        places, used = _kmeans(lifted[sample], sampled, centres, rng)
        exponents[batch] = -_squared_distance(places) * _sharpness(places, used, width)[:, None]
        bases = np.exp(lifted[rows] @ exponents[batch]) * used[:, None]
        design = np.concatenate([bases, np.ones((*rows.shape, 1))], axis=2) * present[..., None]
        # Centred, so that with too few rows the least-norm answer still follows an offset.
        mean = Y[rows].mean(axis=1, where=present[..., None])
        solution[batch] = np.linalg.pinv(design, rtol=1e-12) @ (Y[rows] - mean[:, None])
        solution[batch, :-1] *= used[..., None]
        solution[batch, -1] += mean
    return Networks(exponents, solution[:, :-1], solution[:, -1])


def _lift(X: Array) -> Array:
    """(x, |x|², 1): in these coordinates squared distances are one matrix product."""
    lifted = np.empty((*X.shape[:-1], X.shape[-1] + 2))
    lifted[..., :-2], lifted[..., -2], lifted[..., -1] = X, np.vecdot(X, X), 1.0
    return lifted


def _squared_distance(places: Array) -> Array:
    """The matrices M for which lift(x) @ M holds the squared distances to `places`."""
    norms = np.vecdot(places, places)[..., None]
    return np.concatenate([-2 * places, np.ones_like(norms), norms], axis=2).mT


def _batches(sizes: list[int], columns: int) -> Iterator[list[int]]:
    """Groups of subsets of like size, each small enough to be padded into one array."""
    batch: list[int] = []
    for index in np.argsort(sizes, kind="stable").tolist():
        if batch and (len(batch) + 1) * sizes[index] * columns > BATCH_CELLS:
            yield batch
            batch = []
        batch.append(index)
    yield batch


def _padded(subsets: Sequence[Indices]) -> tuple[Indices, Mask]:
    sizes = np.array([len(each) for each in subsets])
    present = np.arange(sizes.max()) < sizes[:, None]
    rows = np.zeros(present.shape, dtype=np.intp)
    rows[present] = np.concatenate(subsets)
    return rows, present


def _kmeans(
    lifted: Array, present: Mask, count: int, rng: np.random.Generator
) -> tuple[Array, Mask]:
    """Lloyd's rounds from random distinct rows. With too few of those, some centres are unused."""
    points, sets = lifted[..., :-2], np.arange(len(lifted))
    places = np.empty((len(sets), count, points.shape[2]))
    used = np.empty((len(sets), count), dtype=bool)
    tickets = (1 + rng.random(present.shape)) * present
    # One number for each row, equal only for equal rows, is far quicker to compare.
    identity = (points * np.sqrt(np.pi + np.arange(points.shape[2]))).sum(axis=2)
    for centre in range(count):
        used[:, centre] = tickets.any(axis=1)
        chosen = tickets.argmax(axis=1)
        places[:, centre] = points[sets, chosen]
        tickets *= identity != identity[sets, chosen, None]
    barred = np.where(used, 0.0, np.inf)[:, None]
    labels, moving = np.full(present.shape, -1), sets
    for _ in range(KMEANS_ROUNDS):
        squared = lifted[moving] @ _squared_distance(places[moving]) + barred[moving]
        nearest = squared.argmin(axis=2)
        changed = (nearest != labels[moving]).any(axis=1)
        labels[moving], moving = nearest, moving[changed]  # a settled set needs no more rounds
        if not len(moving):
            break
        members = (labels[moving, None] == np.arange(count)[:, None]) & present[moving, None]
        sums = members.astype(float) @ lifted[moving]
        places[moving] = sums[..., :-2] / np.maximum(sums[..., -1:], 1)
        for at, centre in np.argwhere(used[moving] & (sums[..., -1] == 0)):
            each = moving[at]
            places[each, centre] = points[each, rng.integers(present[each].sum())]
    return places, used


def _sharpness(places: Array, used: Mask, width: Width) -> Array:
    """The factor of the squared distance in each basis. A lone centre spans the unit cube."""
    squared = _lift(places) @ _squared_distance(places)
    pairs = used[:, None] & used[..., None] & ~np.eye(used.shape[1], dtype=bool)
    if width == "largest":
        spread = squared.max(axis=(1, 2), where=pairs, initial=0.0)[:, None]
    else:
        spread = squared.min(axis=2, where=pairs, initial=np.inf)
    spread = np.where(pairs.any(axis=2), np.maximum(spread, 1e-12), places.shape[2])
    return (0.5 if width == "largest" else 1.0) / spread
