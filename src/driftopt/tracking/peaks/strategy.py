"""One generation of an evolution strategy, for several searches at once.

It is the (μ/μ_w, λ) strategy with cumulative step-size adaptation and a diagonal covariance.
Averaging the better half of a sample smooths the ripples on a peak, at which a climber would stop.
"""

import math
from functools import cache

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled, helper
from driftopt.core.parts import Task
from driftopt.core.points import Points
from driftopt.tracking.peaks.table import BEST, MAX_STEP, MEAN, PATH, STEP

HEADROOM = 0.9  # times √n times a sample's spread of values: what is left to gain on a cone
SHAPE_RATE = 0.15
LEVEL_CHANGES = 0.2  # the share of rows that try another value of one integer or choice
PRICE = 2.0  # of a violation, in units in which objective and constraint vary alike
# A sample whose values spread by less than CLEAR deviations of the noise is widened by GROWTH,
# moves its mean by only a share, and counts as part of a restart.
CLEAR, GROWTH, AVERAGING, FADING = 2.0, 0.05, 0.5, 0.02
SMOOTHING = 0.4  # the weight of the newest noisy reading of a mean


@cache
def rank_weights(n: int) -> Array:
    """One for each row of a generation, from the best to the worst."""
    count = max(4 + int(3 * math.log(n)), 6)
    weights = (np.log(count // 2 + 0.5) - np.log(np.arange(1, count + 1))).clip(0)
    return weights / weights.sum()


@cache
def widths(task: Task) -> Array:
    """Of each variable's levels: 0 if it is real, and infinite if its levels have no order."""
    levels, unordered = task.levels or [0] * task.n, task.unordered or [False] * task.n
    return np.where(unordered, np.inf, [count and 1 / count for count in levels])


@compiled
def sample(vectors: Array, means: Indices, rows: Indices, Z: Array, widths: Array) -> Array:
    """The `means` of some searches, then the samples of `rows`, from the normal draws Z."""
    _, count, n = Z.shape
    X = np.empty((len(means) + len(rows) * count, n))
    for j in range(n):
        for i, k in enumerate(means):
            X[i, j] = vectors[k, MEAN, j]
        for i, k in enumerate(rows):
            for q in range(count):
                Z[i, q, j] *= widths[j] < np.inf
                x = vectors[k, MEAN, j] + vectors[k, STEP, j] * Z[i, q, j]
                X[len(means) + i * count + q, j] = min(max(x, 0.0), 1.0)
    return X


def change_levels(X: Array, task: Task, rng: np.random.Generator) -> None:
    """Once the steps are small, nothing else would take a search off its level."""
    rows, counts = np.flatnonzero(rng.random(len(X)) < LEVEL_CHANGES), np.array(task.levels)
    j = rng.choice(np.flatnonzero(counts), len(rows))
    neighbours = (X[rows, j] + rng.choice([-1, 1], len(rows)) / counts[j]).clip(0, 1)
    X[rows, j] = np.where(widths(task)[j] < np.inf, neighbours, rng.random(len(rows)))


def merits(points: Points, count: int) -> Array:
    """For each sample of `count`, the objective plus penalties that outweigh it."""
    values = points.values.reshape(-1, count, points.values.shape[1])
    if not points.G.shape[1] or not points.violation.any():
        return np.ascontiguousarray(values[..., 0])
    lowest = np.fmin.reduce(values, axis=1, keepdims=True)
    ranges = np.fmax.reduce(values, axis=1, keepdims=True) - lowest
    excess = values[..., 1:].clip(0) - lowest[..., 1:].clip(0)
    prices = PRICE * (ranges[..., :1] + 1e-9 * np.abs(lowest[..., :1]) + 1e-100)
    return values[..., 0] + (prices * excess / (ranges[..., 1:] + 1e-100)).sum(axis=2)


@compiled
def update(
    searches: np.ndarray,
    vectors: Array,
    rows: Indices,
    Z: Array,
    X: Array,
    merits: Array,
    weights: Array,
    widths: Array,
    noise: float,
) -> None:
    """Move these searches, given the merits of their samples X. A failed row's is NaN."""
    _, count, n = Z.shape
    parents, free = 1 / (weights * weights).sum(), max(int((widths < np.inf).sum()), 1)
    rate = (parents + 2) / (n + parents + 5)
    for i, k in enumerate(rows):
        s, v, order = searches[k], vectors[k], _ranked(merits[i])
        spread = merits[i, order[count // 2]] - merits[i, order[0]]
        left = HEADROOM * math.sqrt(n) * spread if spread >= 0 else 0.0
        s.headroom = (s.headroom + left) / 2 if s.headroom >= 0 else left
        drowned = spread < CLEAR * noise
        s.generations += 1
        s.restarts += FADING * drowned
        length = stretch = 0.0
        for j in range(n):
            x = z = square = 0.0
            for q, weight in zip(order, weights):  # noqa: B905
                x += weight * X[i * count + q, j]
                z += weight * Z[i, q, j]
                square += weight * Z[i, q, j] ** 2
            if 2 * v[STEP, j] < widths[j]:  # a level is taken whole, or a rare one could never win
                v[MEAN, j] = X[i * count + order[0], j]
            else:
                v[MEAN, j] += (min(x, 1.0) - v[MEAN, j]) * (AVERAGING if drowned else 1.0)
            v[PATH, j] = (1 - rate) * v[PATH, j] + math.sqrt(rate * (2 - rate) * parents) * z
            length += v[PATH, j] ** 2
            shape = SHAPE_RATE * parents / (n + 2) ** 1.5 * (square - 1) * (widths[j] < np.inf)
            v[STEP, j] *= math.exp(shape)
            stretch += shape / n
        growth = rate / (1 + rate) * (math.sqrt(length / free) / (1 - 0.25 / free) - 1)
        factor, square = math.exp((GROWTH if drowned else growth) - stretch), 0.0
        for j in range(n):
            v[STEP, j] = min(max(v[STEP, j] * factor, 1e-15), MAX_STEP)
            square += v[STEP, j] ** 2
        s.radius = math.sqrt(square)


@compiled
def note(
    searches: np.ndarray,
    vectors: Array,
    means: Indices,
    rows: Indices,
    count: int,
    X: Array,
    F: Array,
    violation: Array,
    noisy: bool,
) -> None:
    """Keep each search's best point of a batch from `sample`.

    Under noise the best reading is a lucky one, so a search is judged by those of its mean.
    """
    for i in range(len(means) + len(rows) * count * (not noisy)):
        k = means[i] if i < len(means) else rows[(i - len(means)) // count]
        s = searches[k]
        if violation[i] == np.inf or violation[i] > s.violation:
            continue
        if noisy and violation[i] == s.violation:
            s.value += SMOOTHING * (F[i, 0] - s.value)
        elif violation[i] < s.violation or F[i, 0] < s.value:
            s.value, s.violation = F[i, 0], violation[i]
        else:
            continue
        for j in range(X.shape[1]):
            vectors[k, BEST, j] = X[i, j]


@helper
def _ranked(values: Array) -> Indices:
    """An insertion sort, with NaN last. NumPy's takes seconds to compile."""
    order = np.empty(len(values), np.intp)
    for i, value in enumerate(values):
        place = i
        while place and not math.isnan(value) and not values[order[place - 1]] <= value:
            order[place], place = order[place - 1], place - 1
        order[place] = i
    return order
