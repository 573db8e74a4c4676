"""Problems with several false valleys in every variable. `valley` was not tuned on them.

The first m - 1 variables set the position on the front. The others belong on a bent set that
drifts, and each direction of the deviation from it has its own ripples.
"""

import numpy as np

import driftopt

N = 10


def wells(rng, k):
    """Seven parabolas of random place, width and depth, with no trend towards the best."""
    centres = np.arange(-3, 4)[:, None] * 0.2 + rng.uniform(-0.05, 0.05, (7, k))
    floors, widths = rng.uniform(0.03, 0.15, (7, k)), rng.uniform(0.12, 0.25, (7, k))
    centres[3] = floors[3] = 0
    return lambda Z: (floors + ((Z[:, None] - centres) / widths) ** 2).min(axis=1).sum(axis=1)


def chirp(rng, k):
    """A cone, with ripples that grow longer away from its tip."""
    rates = rng.uniform(8, 14, k)
    return lambda Z: (0.5 * abs(Z) + 0.15 * np.sin(rates * np.log1p(3 * abs(Z))) ** 2).sum(axis=1)


def ackley(rng, k):
    """Ackley's funnel, in which the variables' costs do not add up."""
    periods = rng.uniform(0.12, 0.2, k)

    def cost(Z):
        funnel = 1 - np.exp(-2 * np.sqrt((Z * Z).mean(axis=1)))
        return funnel + 0.3 * (np.e - np.exp(np.cos(2 * np.pi * Z / periods).mean(axis=1)))

    return cost


def problem(landscape, rotated, m, seed):
    rng, k = np.random.default_rng(seed), N - m + 1
    cost, bend = landscape(rng, k), rng.normal(0, 0.06, k)
    rates, phases = rng.uniform(0.5, 2, k), rng.uniform(0, 2 * np.pi, k)
    turn = np.linalg.qr(rng.normal(size=(k, k)))[0] if rotated else np.eye(k)

    def shape(P):
        angles, F = np.pi / 2 * P, np.ones((len(P), m))
        F[:, :-1] = np.sin(angles)
        F[:, 1:] *= np.cos(angles).cumprod(axis=1)
        return F

    def evaluate(X, t):
        centre = 0.5 + 0.25 * np.sin(rates * t + phases) + bend * np.cos(np.pi * X[:, :1])
        return shape(X[:, : m - 1]) + cost((X[:, m - 1 :] - centre) @ turn)[:, None]

    grid = np.meshgrid(*[np.linspace(0, 1, 1000 if m == 2 else 32)] * (m - 1))
    front = shape(np.column_stack([each.ravel() for each in grid]))
    return driftopt.Problem(
        driftopt.Space.box([0] * N, [1] * N), m, evaluate, front=lambda t: front
    )


def problems():
    kinds = [(False, 2), (False, 3), (True, 2)]
    return {
        f"{landscape.__name__}, {m} objectives{', rotated' * rotated}": problem(
            landscape, rotated, m, [i, j]
        )
        for i, landscape in enumerate((wells, chirp, ackley))
        for j, (rotated, m) in enumerate(kinds)
    }
