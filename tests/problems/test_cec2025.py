import csv

import moocore
import numpy as np
import pytest

import driftopt
from driftopt import problems

NAMES = [f"{family}{i}" for family in ("DP", "DC") for i in range(1, 11)]


def test_every_value_of_the_competitions_program_matches(shared):
    with open(shared / "reference" / "cec2025-values.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 240
    for row in rows:
        X = [[float(row[f"x{i}"]) for i in range(1, 11)]]
        found = np.hstack(problems.get(row["problem"]).evaluate(X, float(row["t"]))).ravel()
        expected = [float(row[name]) for name in ("f1", "f2", "g1", "g2") if row[name]]
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12, err_msg=str(row))


@pytest.mark.parametrize("name", [each for each in NAMES if each != "DP8"])
def test_a_grid_over_the_rays_neither_beats_the_front_nor_finds_a_piece_that_it_lacks(name):
    problem, t = problems.get(name), 2.3  # where the competition's set for DC4 lacks a piece
    x, offset = (each.ravel() for each in np.meshgrid(np.linspace(0, 1, 157), np.arange(40) / 70))
    X = problem.points(x, rest=0)
    X[:, 1:] = problem.target(X, t) + offset[:, None]
    F = problem.evaluate(X.clip(problem.space.lower, problem.space.upper), t)
    if problem.constraints:
        F = F[0][(F[1] <= 0).all(axis=1)]
    front = problem.front(t)
    assert moocore.is_nondominated(front).all()
    leads = front[:, None] - moocore.filter_dominated(F)
    assert leads.min(axis=2).max() < 1e-4
    assert leads.max(axis=2).min(axis=0).max() < 0.02


def test_the_competitions_sets_are_not_the_true_fronts():
    shares = [
        moocore.is_nondominated(problems.get("DP3:cec").front(k / 10)).mean() for k in range(31)
    ]
    assert min(shares) == pytest.approx(0.49, abs=0.01)
    true, theirs = (problems.get(name).front(1) for name in ("DP9", "DP9:cec"))
    assert theirs.max() < 1.1 and true.max() > 30 and true.min() < 30 * theirs.min() < 0
    assert moocore.epsilon_additive(true, ref=theirs) < 1e-3  # no piece is too short to be kept


@pytest.mark.parametrize("n_variables", [2, 50])
def test_a_constrained_front_does_not_depend_on_the_number_of_variables(n_variables):
    usual, other = (problems.get("DC10", n_variables=n).front(0.7) for n in (10, n_variables))
    assert moocore.igd(usual, ref=other) < 1e-5


def test_a_run_meets_the_constraints_even_where_dc4s_divisor_vanishes():
    result = driftopt.track("DC4", "dnsga2-a", 1, 20, n_t=1 / 1.5, changes=1, first=200, length=200)
    assert all(each.feasible for each in result.environments) and np.isfinite(result.migd)
