"""Making new points from old ones, in the unit cube."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import compiled


def sbx(
    rng: np.random.Generator, a: Array, b: Array, eta: float = 20.0, probability: float = 1.0
) -> Array:
    """Simulated binary crossover (Deb and Agrawal 1995): all first children, then all second."""
    children = np.concatenate([a, b])
    sbx_in_place(children, rng.random((len(a), 2 * a.shape[1] + 1)), float(eta), float(probability))
    return children


def mutate(
    rng: np.random.Generator, X: Array, eta: float = 20.0, probability: float | None = None
) -> Array:
    """Polynomial mutation of each variable with `probability` (default 1/n). Clips first."""
    mutated = np.array(X, order="C")
    chance = 1 / X.shape[1] if probability is None else float(probability)
    mutate_in_place(mutated, rng.random(X.shape), float(eta), chance)
    return mutated


def clip(X: Array) -> Array:
    return np.minimum(np.maximum(X, 0.0), 1.0)


def midpoint_repair(X: Array, inside: Array) -> Array:
    """A coordinate that left the cube goes halfway from `inside` to the bound that it crossed."""
    clipped = clip(X)
    return np.where(clipped == X, X, (inside + clipped) / 2)


@compiled
def sbx_in_place(pairs: Array, draws: Array, eta: float, probability: float) -> None:
    """Cross the first half of the rows with the second, by 2n + 1 uniform draws for each pair."""
    half, n = len(draws), pairs.shape[1]
    for i in range(half):
        if draws[i, 2 * n] >= probability:
            continue
        for j in range(n):
            coin, u = draws[i, j], draws[i, n + j]
            if coin >= 0.5:
                continue
            spread = (2 * u if u <= 0.5 else 1 / (2 - 2 * u)) ** (1 / (eta + 1))
            middle = (pairs[i, j] + pairs[half + i, j]) / 2
            offset = spread * (pairs[i, j] - pairs[half + i, j]) / 2
            if coin < 0.25:  # half of the crossed variables swap children
                offset = -offset
            pairs[i, j] = min(max(middle + offset, 0.0), 1.0)
            pairs[half + i, j] = min(max(middle - offset, 0.0), 1.0)


@compiled
def mutate_in_place(X: Array, draws: Array, eta: float, probability: float) -> None:
    """`draws` has a uniform number for each entry of X."""
    e = eta + 1
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            x = min(max(X[i, j], 0.0), 1.0)
            if draws[i, j] < probability:
                u = draws[i, j] / probability  # uniform again, given that it was this small
                if u <= 0.5:
                    x += (2 * u + (1 - 2 * u) * (1 - x) ** e) ** (1 / e) - 1
                else:
                    x += 1 - (2 * (1 - u) + (2 * u - 1) * x**e) ** (1 / e)
            X[i, j] = min(max(x, 0.0), 1.0)
