"""Differential evolution, rand/1/bin (Storn and Price 1997), on the unit cube."""

from collections.abc import Callable

import numpy as np

from driftopt.core.arrays import Array, Indices

Scoring = Callable[[Array], tuple[Array, Array]]
"""Points to their values, which are minimized, and their violations, which are 0 if feasible."""


def evolve(
    score: Scoring,
    start: Array,
    rng: np.random.Generator,
    generations: int,
    scale: float = 0.5,
    crossover: float = 0.9,
    pull: float = 0.0,
) -> Array:
    """The last population. A smaller violation wins, then a smaller value (Deb 2000).

    `pull` moves each base vector that share of the way to the best member (rand-to-best/1).
    """
    population = start.copy()
    size, variables = population.shape
    values, violations = score(population)
    # All draws are made at once: a generation is so short that each call would count.
    donors = _three_others(rng, generations, size)
    kept = rng.random((generations, size, variables)) >= crossover
    np.put_along_axis(kept, rng.integers(variables, size=(generations, size, 1)), False, axis=2)
    redrawn = rng.random(kept.shape)
    for generation in range(generations):
        base, plus, minus = population.take(donors[generation], axis=0)
        if pull:
            base += pull * (population[np.lexsort((values, violations))[0]] - base)
        trials = base + scale * (plus - minus)
        np.copyto(trials, redrawn[generation], where=np.abs(trials - 0.5) > 0.5)
        np.copyto(trials, population, where=kept[generation])
        new_values, new_violations = score(trials)
        wins = np.where(
            new_violations == violations, new_values <= values, new_violations < violations
        )
        np.copyto(population, trials, where=wins[:, None])
        values = np.where(wins, new_values, values)
        violations = np.minimum(new_violations, violations)
    return population


def _three_others(rng: np.random.Generator, generations: int, size: int) -> Indices:
    """For each generation and member, three different other members: (generations, 3, size)."""
    first, second, third = (rng.integers(1, size - k, (generations, size)) for k in range(3))
    second += second >= first
    third += third >= np.minimum(first, second)
    third += third >= np.maximum(first, second)
    return (np.stack([first, second, third], axis=1) + np.arange(size)) % size
