import numpy as np
import pytest
from scipy.optimize import minimize

import driftopt
from driftopt.problems import dispatch
from driftopt.problems.dispatch import HIGHEST, LOWEST, RAMP


def test_cost_emission_and_loss():
    P = np.array([LOWEST, (LOWEST + HIGHEST) / 2, HIGHEST])
    assert dispatch.cost(P) == pytest.approx([44002.1356, 102073.5898, 175484.8315], abs=1e-4)
    assert dispatch.emission(P) == pytest.approx([2899.1835, 10121.8038, 41626.5253], abs=1e-4)
    assert dispatch.loss(P) == pytest.approx([7.995987, 42.691079, 105.010895], abs=1e-6)


def test_unit_one_balances_every_hour():
    problem = driftopt.problems.get("dispatch")
    X = problem.space.from_unit(np.random.default_rng(0).random((20, 9)))
    for hour, demand in enumerate(dispatch.DEMAND):
        P = problem.outputs(X, hour)
        np.testing.assert_allclose(P.sum(axis=1), demand + dispatch.loss(P))
        feasible = (problem.evaluate(X, hour)[1] <= 0).all(axis=1)
        assert np.array_equal(feasible, (P[:, 0] >= 150) & (P[:, 0] <= 470))


@pytest.mark.parametrize("t, least", [(0, 3738.78), (11, 26197.00)])
def test_the_least_emission_is_the_known_one(t, least):
    problem = driftopt.problems.get("dispatch")
    best = minimize(
        lambda x: problem.evaluate([x], t)[0][0, 1] / 100,
        problem.space.upper,
        method="SLSQP",
        bounds=list(zip(problem.space.lower, problem.space.upper, strict=True)),
        constraints={"type": "ineq", "fun": lambda x: -problem.evaluate([x], t)[1][0]},
        tol=1e-9,
    )
    assert 100 * best.fun == pytest.approx(least, abs=0.01)


def test_each_pick_limits_all_ten_units_in_the_next_hour():
    def cleanest(front):
        return front.pick({"emission": 1})

    problem = driftopt.problems.get("dispatch:ramps", pick=cleanest)
    day = driftopt.track(problem, "dnsga2-a", 1, 30, changes=5, first=600, length=600)
    for before, hour in zip(day.environments, day.environments[1:], strict=False):
        moves = problem.outputs(hour.front.X, hour.t) - problem.outputs(
            [cleanest(before.front).x], before.t
        )
        assert hour.feasible and (abs(moves) <= RAMP + 1e-9).all()
