"""What moves a generated plant: measured context, and causes that nobody measures."""

from functools import lru_cache

import numpy as np

from driftopt.core.errors import lookup
from driftopt.problems.motions import MOTIONS, Path

HIDDEN = 2  # unmeasured causes for each kind of motion
PACE = 10  # the motions take their usual step when t grows by 1 / PACE


class Causes:
    """Context columns and unmeasured causes, each in [-1, 1], and `size` effects of them all.

    `motion` joins names of motions with "+". `unmeasured` is their weight beside the context's.
    With `idle`, the last context column has no effect.
    """

    def __init__(
        self,
        seed: int,
        n_t: float,
        size: int,
        contexts: int,
        idle: bool,
        motion: str,
        unmeasured: float,
    ) -> None:
        rng = np.random.default_rng([seed, 0, 7])
        self._seed, self._n_t, self._motions = seed, n_t, motion.split("+")
        for name in self._motions:
            lookup("motion", name, MOTIONS)
        self._periods = rng.uniform([[6.0], [2.2]], [[14.0], [4.0]], (2, contexts))
        self._starts = rng.random((2, contexts))
        self._swing = 10 ** rng.uniform(-1, 2, contexts)
        self._middle = self._swing * rng.uniform(0, 8, contexts)

        acting, hidden = contexts - (idle and contexts > 0), HIDDEN * len(self._motions)
        weights = np.zeros(contexts + hidden + 1)
        weights[:acting] = 1 / np.sqrt(max(acting, 1))
        weights[contexts:-1] = unmeasured / np.sqrt(hidden)
        weights[-1] = 0.4 * (acting > 1)  # the product of the first two columns
        self._weights = weights[:, None] * rng.standard_normal((len(weights), size))
        self._rates = rng.uniform(0.6, 1.8, self._weights.shape)
        self._phases = rng.uniform(-1, 1, self._weights.shape)

    def context(self, t: float) -> dict[str, float]:
        """Return the measured columns, in their own units."""
        values = self._middle + self._swing * self._columns(t)
        return {f"c{i}": value for i, value in enumerate(values.tolist(), 1)}

    def effects(self, t: float) -> np.ndarray:
        """Return numbers of about ±0.5. Each bends with every cause, and some turn back."""
        columns = self._columns(t)
        hidden = [_path(name, self._seed, self._n_t)(t / PACE) for name in self._motions]
        causes = np.concatenate([columns, *hidden, [columns[:2].prod()]])[:, None]
        bent = (np.sin(self._rates * causes + self._phases) - np.sin(self._phases)) / self._rates
        return (self._weights * bent).sum(axis=0)

    def _columns(self, t: float) -> np.ndarray:
        """A slow swing and a quick one, whose periods do not fit each other."""
        slow, quick = np.sin(2 * np.pi * (t / self._periods + self._starts))
        return 0.8 * slow + 0.2 * quick


@lru_cache(maxsize=64)  # kept outside the problem, since pickle cannot take a closure
def _path(motion: str, seed: int, n_t: float) -> Path:
    own_seed = seed * len(MOTIONS) + list(MOTIONS).index(motion)
    return MOTIONS[motion](own_seed, HIDDEN, PACE * n_t)
