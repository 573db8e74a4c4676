"""Ways for a state in [-1, 1]^size to move. Each makes a function of t, repeatable in any order.

At n_t = 10 a step changes a coordinate by about 0.15, jumps and returns aside.
"""

from collections.abc import Callable

import numpy as np

from driftopt.problems.benchmark import Chain, environment

Path = Callable[[float], np.ndarray]


def still(seed: int, size: int, n_t: float) -> Path:
    """Nothing moves."""
    state = _anywhere(seed, 0, size)
    return lambda t: state


def drift(seed: int, size: int, n_t: float) -> Path:
    """A smooth curve that never repeats: a cubic B-spline round random points, 0.4 apart in t."""

    def path(t: float) -> np.ndarray:
        j, u = divmod(max(t, 0) / 0.4, 1)
        weights = [(1 - u) ** 3, 4 - 3 * u * u * (2 - u), 1 + 3 * u * (1 + u - u * u), u**3]
        return np.dot(weights, [_anywhere(seed, int(j) + i, size) for i in range(4)]) / 6

    return path


def walk(seed: int, size: int, n_t: float) -> Path:
    """Independent normal steps."""
    return _chain(seed, size, n_t, lambda state, rng: _nudged(state, 1.5 / n_t, rng))


def jumps(seed: int, size: int, n_t: float) -> Path:
    """Small steps, and at one change in four a jump to anywhere."""

    def step(state: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(-1, 1, size) if rng.random() < 0.25 else _nudged(state, 0.3 / n_t, rng)

    return _chain(seed, size, n_t, step)


def recurring(seed: int, size: int, n_t: float) -> Path:
    """Three to six states return, never quite the same: usually in turn, else at random."""
    count = int(np.random.default_rng([seed, 0, 1]).integers(3, 7))

    def following(index: int, k: int) -> int:
        rng = np.random.default_rng([seed, k, 1])
        return (index + (1 if rng.random() < 0.7 else int(rng.integers(1, count)))) % count

    visits = Chain(0, following)

    def path(t: float) -> np.ndarray:
        k = environment(t, n_t)
        return _nudged(_anywhere(seed, visits[k], size), 0.02, np.random.default_rng([seed, k, 2]))

    return path


MOTIONS = {"drift": drift, "walk": walk, "jumps": jumps, "recurring": recurring, "still": still}


def _anywhere(seed: int, index: int, size: int) -> np.ndarray:
    return np.random.default_rng([seed, index, 3]).uniform(-1, 1, size)


def _nudged(state: np.ndarray, step: float, rng: np.random.Generator) -> np.ndarray:
    """A normal step, mirrored at the walls."""
    return np.abs((state + step * rng.standard_normal(len(state)) - 1) % 4 - 2) - 1


def _chain(
    seed: int, size: int, n_t: float, step: Callable[[np.ndarray, np.random.Generator], np.ndarray]
) -> Path:
    states = Chain(
        _anywhere(seed, 0, size), lambda state, k: step(state, np.random.default_rng([seed, k, 4]))
    )
    return lambda t: states[environment(t, n_t)]
