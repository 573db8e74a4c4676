"""dMOP1-3 (Goh and Tan 2009).

The paper moves the optimum by sin(πt/2), which leaves the box for 2 < t < 4. Like the published
programs, we use its absolute value.
"""

from functools import lru_cache

import numpy as np

from driftopt.core.errors import check_number
from driftopt.problems.benchmark import Benchmark, environment
from driftopt.problems.shapes import curve, sine, squares, steps


class DMOP1(Benchmark):
    """The front bends; the set stays."""

    rest = (0, 1)

    def weight(self) -> float:
        """Return the factor on the distance from the set."""
        return 9.0

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        return curve(X[:, 0], 1.0 + self.weight() * squares(X[:, 1:]), 1.25 + 0.75 * sine(t))

    def pareto_set(self, t: float) -> np.ndarray:
        return self.points(steps(), rest=0)


class DMOP1Scaled(DMOP1):
    """dMOP1 with the distance averaged over the variables."""

    def weight(self) -> float:
        return 9 / (self.n_variables - 1)


class DMOP2(Benchmark):
    """The front bends and the set moves. This is also DF1."""

    rest = (0, 1)

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        s = sine(t)
        return curve(X[:, 0], 1.0 + squares(X[:, 1:] - abs(s)), 1.25 + 0.75 * s)

    def pareto_set(self, t: float) -> np.ndarray:
        return self.points(steps(), rest=abs(sine(t)))


class Swapping(Benchmark):
    """The set moves, and the variable that runs along the front changes."""

    rest = (0, 1)

    def position(self, t: float) -> int:
        """Return the column of the variable that runs along the front."""
        raise NotImplementedError

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        r = self.position(t)
        D = X - abs(sine(t))
        D[:, r] = 0.0
        return curve(X[:, r], 1.0 + squares(D), 0.5)

    def pareto_set(self, t: float) -> np.ndarray:
        return np.roll(self.points(steps(), rest=abs(sine(t))), self.position(t), axis=1)


class DMOP3(Swapping):
    """Variable `r`, counted from 1, is drawn anew in each environment unless it is given."""

    def __init__(
        self, n_variables: int | None = None, seed: int = 0, n_t: float = 10, r: int | None = None
    ) -> None:
        super().__init__(n_variables, seed, n_t)
        self.r = None if r is None else check_number("r", r, 1, self.n_variables, whole=True)

    def position(self, t: float) -> int:
        if self.r is not None:
            return self.r - 1
        return _drawn_position(self.seed, environment(t, self.n_t), self.n_variables)


@lru_cache(maxsize=64)  # making a generator takes longer than an evaluation
def _drawn_position(seed: int, k: int, n: int) -> int:
    return int(np.random.default_rng([seed, k]).integers(n)) if k else 0
