"""The Williams-Otto reactor, the standard test of real-time optimization.

The model is that of Williams and Otto (1960), with the limits of del Rio Chanona et al. (2021).
A stirred tank runs A + B -> C, B + C -> P + E and C + P -> G, and sells P and E. The feed of A
swings and is measured. The second reaction slowly weakens, and that is not measured.
"""

import math

import numpy as np

from driftopt.core.errors import InputError, check_number
from driftopt.core.space import Space
from driftopt.problems.noise import Noise
from driftopt.problems.shapes import columns
from driftopt.problems.simulated import Simulated

HOLDUP = 2105  # kg
MOST_A, MOST_G = 0.12, 0.08  # mass fractions in the outflow
DEVIATIONS = np.array([1.285, 0.000628, 0.000968])  # of the noisy cost and constraints
CATALYST_LIFE = 100  # it is then renewed, or a long run would end with no reaction at all


def feed(t: float) -> float:
    """Return the feed of A in kg/s."""
    return 1.8275 + 0.4 * math.sin(2 * math.pi * t / 9) + 0.1 * math.sin(2.3 * t)


class Reactor(Simulated):
    """`seed` only chooses the noise."""

    def __init__(self, seed: int = 0, n_t: float = 1, noisy: bool = False) -> None:
        if not isinstance(noisy, bool):
            raise InputError(f"noisy must be true or false, not {noisy!r}.")
        self.schedule = {"n_t": n_t, "changes": 23, "first": 30, "length": 10 if noisy else 5}
        noise = Noise(DEVIATIONS * noisy, check_number("seed", seed, 0, whole=True))
        space = Space({"feed_b": (3, 7), "temperature": (70, 100)})
        super().__init__(space, ["cost"], 2, noise, _context)

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        feed_a, feed_b, kelvin = feed(t), X[:, 0], X[:, 1] + 273.15
        flow = feed_a + feed_b
        k1 = HOLDUP * 1.6599e6 * np.exp(-6666.7 / kelvin)
        k2 = HOLDUP * 7.2117e8 * np.exp(-8333.3 / kelvin) * (1 - 0.005 * (t % CATALYST_LIFE))
        k3 = HOLDUP * 2.6745e12 * np.exp(-11111 / kelvin)

        def balanced(b: np.ndarray) -> tuple[np.ndarray, ...]:
            """The fractions of A and C that go with that of B, and the excess in B's balance."""
            a = feed_a / (flow + k1 * b)
            made, drain = 2 * k1 * a * b, flow + 2 * k2 * b
            # With P eliminated, the balance of C is a quadratic.
            square, linear = k3 * (drain / 2 + k2 * b), drain * flow - made * k3 / 2
            c = 2 * made * flow / (linear + np.sqrt(linear**2 + 4 * square * made * flow))
            return a, c, (flow + k1 * a + k2 * c) * b - feed_b

        b = 0.5 * feed_b / flow
        for _ in range(6):  # Newton's method; a fixed count keeps a row independent of its batch
            excess = balanced(b)[2]
            b = b - 1e-7 * excess / (balanced(b + 1e-7)[2] - excess)
        a, c, _ = balanced(b)
        r2 = k2 * b * c
        p = r2 / (flow + k3 * c / 2)
        cost = 79.23 * feed_a + 118.34 * feed_b - 1043.38 * flow * p - 20.92 * 2 * r2
        return columns(cost, a - MOST_A, 1.5 * k3 * c * p / flow - MOST_G)

    def pareto_set(self, t: float) -> np.ndarray:
        from scipy.optimize import minimize

        def scaled(u: np.ndarray) -> np.ndarray:
            return self.values(self.space.from_unit(u[None]), t)[0] / (50 * DEVIATIONS)

        # The margin keeps the answer feasible in spite of the solver's tolerance.
        inside = {"type": "ineq", "fun": lambda u: -scaled(u)[1:] - 1e-9}
        best = minimize(
            lambda u: scaled(u)[0],
            [0.5, 0.5],
            method="SLSQP",
            bounds=[(0, 1)] * 2,
            constraints=inside,
            tol=1e-11,
        )
        return self.space.from_unit(best.x[None])


def _context(t: float) -> dict[str, float]:
    return {"feed_a": feed(t)}
