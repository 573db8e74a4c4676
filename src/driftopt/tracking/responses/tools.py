"""What several responses need."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.dominance import non_dominated
from driftopt.core.points import Points


def half_restart(rng: np.random.Generator, X: Array) -> Array:
    """Uniform points replace a random half of the rows."""
    X, half = X.copy(), len(X) // 2
    X[rng.permutation(len(X))[:half]] = rng.random((half, X.shape[1]))
    return X


def best_of(population: Points) -> Points:
    """The non-dominated members, or everyone if all have failed."""
    return non_dominated(population) if population.ok.any() else population


def scatter(rng: np.random.Generator, X: Array, step: float) -> Array:
    """Add noise whose expected length is about half of `step`: variance step² / 4n."""
    return rng.normal(X, step / (2 * X.shape[1] ** 0.5))
