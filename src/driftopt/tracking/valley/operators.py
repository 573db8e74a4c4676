"""The ways to propose points. Each takes the mating pool and the indices of its parents."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.fronts import neighbours
from driftopt.core.variation import mutate, sbx
from driftopt.tracking.valley.geometry import quantile

WIDEST_GAP = 3  # in usual gaps; a wider one is likely a hole in the true front, and counts no more
TOWARDS_MATE = -0.5, 0.7  # where a child lies, from its parent (0) to a neighbour (1)
SLIDE_LENGTHS = 0.005, 0.3  # in the unit cube
SLIDES_FROM_RIM = 0.3
HOP_LENGTHS = 0.016, 0.25
CROSSOVER_RATE = 0.2  # of the differences that change only some variables
LOPSIDED = 0.3  # the share of gaps that are probed very near one end
COPY_RATE = 0.8  # at which a variable takes the value of a jump that gained


class Pool(NamedTuple):
    """The rows to breed from. The first `front` of them are the front, and the rest are scouts."""

    rng: np.random.Generator
    X: Array
    scaled: Array  # coordinates in which the rows should be evenly spread
    front: int
    near: Indices  # each row's neighbours
    axes: Array
    levels: Indices
    best: Array  # the row that gained most lately, if any
    jumped: Array  # the values of the latest jumps that gained, and NaN elsewhere


def interpolate(pool: Pool, parents: Indices) -> Array:
    """On the line through a parent and one of its neighbours."""
    picks, shares = pool.rng.random((2, len(parents)))
    mates = pool.near[parents, (picks * pool.near.shape[1]).astype(np.intp)]
    X, (low, high) = pool.X[parents], TOWARDS_MATE
    return X + (low + (high - low) * shares[:, None]) * (pool.X[mates] - X)


def slide(pool: Pool, parents: Indices) -> Array:
    """Further along the axes, often from the rim of the front."""
    X, rng = interpolate(pool, parents), pool.rng
    if pool.front > 2:
        count = rng.binomial(len(X), SLIDES_FROM_RIM)
        X[len(X) - count :] = pool.X[_rim(pool, count)]
    steps = rng.standard_normal((len(X), pool.axes.shape[1])) @ pool.axes.T
    return X + steps * _log_uniform(rng.random((len(X), 1)), *SLIDE_LENGTHS)


def difference(pool: Pool, parents: Indices) -> Array:
    """Differential evolution, with a half or a whole step, in all variables or in a few."""
    X, rng = pool.X[parents], pool.rng
    a, b = pool.X[rng.integers(len(pool.X), size=(2, len(X)))]
    is_whole, in_all = rng.random((2, len(X), 1)) < 0.5
    return X + (1 + is_whole) / 2 * (a - b) * (in_all | (rng.random(X.shape) < CROSSOVER_RATE))


def cross(pool: Pool, parents: Indices) -> Array:
    """NSGA-II's simulated binary crossover and polynomial mutation."""
    mates = pool.X[pool.rng.integers(len(pool.X), size=len(parents))]
    return mutate(pool.rng, sbx(pool.rng, pool.X[parents], mates)[: len(parents)])


def jump(pool: Pool, parents: Indices) -> Array:
    """One variable hops or takes any value: this finds other basins, integers and levels."""
    X, rng, levels = pool.X[parents], pool.rng, pool.levels
    rows, columns = np.arange(len(X)), draw(rng, np.where(levels, 3.0, 1.0), len(X))
    cell = 1 / np.where(levels, levels, np.inf)[columns]
    kind, size, side = rng.random((3, len(X)))
    anywhere = cell / 2 + size * (1 - cell)  # never the same level again
    hop = np.copysign(np.maximum(cell, _log_uniform(size, *HOP_LENGTHS)), side - 0.5)
    X[rows, columns] = (X[rows, columns] + np.where(kind < 0.5, hop, anywhere)) % 1
    return X


def bridge(pool: Pool, parents: Indices) -> Array:
    """Into the front's wider gaps. Its middle may lie very near one end of a gap."""
    if pool.front <= 2:
        return interpolate(pool, parents)
    scaled, m = pool.scaled[: pool.front], pool.scaled.shape[1]
    if m == 2:
        order = scaled[:, 0].argsort()
        a, b = np.concatenate([order[:-1], order[1:]]), np.concatenate([order[1:], order[:-1]])
    else:
        near = neighbours(scaled, min(3 * m - 2, pool.front - 1))[0]
        a, b = np.arange(pool.front).repeat(near.shape[1]), near.ravel()
    squared = ((scaled[a] - scaled[b]) ** 2).sum(axis=1)
    weights = np.minimum(squared, WIDEST_GAP**2 * quantile(squared, 0.5)) ** 2 + 1e-60
    gaps, (kind, u) = draw(pool.rng, weights, len(parents)), pool.rng.random((2, len(parents), 1))
    share = np.where(kind < LOPSIDED, _log_uniform(u, 0.001, 0.3), 0.2 + 0.3 * u)
    start = pool.X[a[gaps]]
    return start + share * (pool.X[b[gaps]] - start)


def extend(pool: Pool, parents: Indices) -> Array:
    """Past the front's rim, in line with a point in the nearest fifth of the front."""
    if pool.front <= 2:
        return interpolate(pool, parents)
    count, scaled, rng = len(parents), pool.scaled[: pool.front], pool.rng
    rim = _rim(pool, count)
    order = ((scaled * scaled).sum(axis=1) - 2 * scaled[rim] @ scaled.T).argsort(axis=1)
    inner = order[np.arange(count), rng.integers(1, max(pool.front // 5, 2), count)]
    return pool.X[rim] + rng.random((count, 1)) * (pool.X[rim] - pool.X[inner])


def copy_gain(pool: Pool, parents: Indices) -> Array:
    """Take a gain made at one place to other places along the front."""
    X = interpolate(pool, parents)
    if len(pool.best):
        X[::2] = pool.best + (X[::2] - pool.best) @ pool.axes @ pool.axes.T
    return np.where(np.isnan(pool.jumped) | (pool.rng.random(X.shape) > COPY_RATE), X, pool.jumped)


class Operator(NamedTuple):
    name: str
    function: Callable[[Pool, Indices], Array]
    share: float  # its weight in a batch, before any success
    bonus: float  # the further weight at average success
    role: str  # "model": the model moves its rows to the floor; "global": they seek other basins


OPERATORS = (
    Operator("interpolate", interpolate, 15, 28, "model"),
    Operator("slide", slide, 5, 10, "model"),
    Operator("perturb", interpolate, 7.5, 20, "model"),  # scattered again, for the model to learn
    Operator("difference", difference, 4, 10, "global"),
    Operator("cross", cross, 12.5, 25, "global"),
    Operator("jump", jump, 22.5, 10, "global"),
    Operator("bridge", bridge, 4, 7, "spread"),
    Operator("extend", extend, 4, 8, "spread"),
    Operator("copy_gain", copy_gain, 1, 25, "spread"),
)
NAMES = [each.name for each in OPERATORS]
INTERPOLATE, PERTURB, JUMP, COPY_GAIN = map(
    NAMES.index, ("interpolate", "perturb", "jump", "copy_gain")
)
USES_MODEL = np.array([each.role == "model" for each in OPERATORS])


def draw(rng: np.random.Generator, weights: Array, count: int) -> Indices:
    """Indices in proportion to `weights`, several times as fast as `rng.choice`."""
    total = weights.cumsum()
    return total[:-1].searchsorted(rng.random(count) * total[-1], side="right")


def _rim(pool: Pool, count: int) -> Indices:
    """The rows that lie farthest out in random directions along the front."""
    scaled = pool.scaled[: pool.front]
    directions = pool.rng.standard_normal((count, scaled.shape[1]))
    directions -= directions.sum(axis=1, keepdims=True) / scaled.shape[1]
    return (directions @ scaled.T).argmax(axis=1)


def _log_uniform(uniform: Array, low: float, high: float) -> Array:
    return low * (high / low) ** uniform
