import numpy as np
import pytest

from driftopt.optimizers.newton import descend


def expand(X):
    """A narrow valley with its floor at (0.9, 1.2, 0.5), and the disc of radius 0.8."""
    curvatures, offsets = np.array([20.0, 2.0, 0.2]), X - [0.9, 1.2, 0.5]
    values = np.column_stack([offsets**2 @ curvatures / 2, (X[:, :2] ** 2).sum(axis=1) - 0.64])
    gradients = np.stack([curvatures * offsets, 2 * X * [1, 1, 0]], axis=1)
    return (
        values,
        gradients,
        np.tile([np.diag(curvatures), np.diag([2.0, 2, 0])], (len(X), 1, 1, 1)),
    )


def solve(cap, free=(True, True, True)):
    starts = np.random.default_rng(0).random((8, 3))
    weights, caps = np.tile([0.3, 0], (8, 1)), np.tile([np.inf, cap], (8, 1))
    return starts, descend(expand, starts, weights, caps, np.full(2, 1e6), np.array(free), 30)


def test_it_stops_at_a_bound():
    assert solve(np.inf)[1] == pytest.approx(np.tile([0.9, 1, 0.5], (8, 1)), abs=1e-4)


def test_it_meets_a_curved_constraint_where_scipy_does():
    from scipy.optimize import minimize

    inside = {"type": "ineq", "fun": lambda x: -expand(x[None])[0][0, 1]}
    best = minimize(lambda x: expand(x[None])[0][0, 0], [0.5] * 3, constraints=inside, tol=1e-12).x
    assert solve(0.0)[1] == pytest.approx(np.tile(best, (8, 1)), abs=2e-3)


def test_other_variables_stay():
    starts, X = solve(np.inf, (True, False, True))
    assert (X[:, 1] == starts[:, 1]).all() and X[:, 0] == pytest.approx(0.9, abs=1e-4)
