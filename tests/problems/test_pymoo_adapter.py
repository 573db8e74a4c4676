import numpy as np
import pytest
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Binary, Choice, Integer, Real
from pymoo.problems import get_problem
from pymoo.problems.dynamic.df import DF1

import driftopt
from driftopt.problems import from_pymoo

SHORT = {"method": "dnsga2-a", "seed": 1, "population": 20, "first": 400, "length": 200}


def test_a_dynamic_problem_is_tracked_like_our_own_and_left_untouched():
    theirs = DF1(n_var=10, nt=5)
    result = driftopt.track(theirs, changes=3, **SHORT)
    ours = driftopt.track("DF1", n_t=5, changes=3, **SHORT)
    np.testing.assert_allclose(result.fronts[-1].F, ours.fronts[-1].F)
    assert result.migd == pytest.approx(ours.migd, rel=0.05)
    assert theirs.time == 0


def test_constraints_hold():
    theirs = get_problem("bnh")
    result = driftopt.track(theirs, changes=0, **SHORT)
    assert (theirs.evaluate(result.fronts[0].X, return_values_of=["G"]) <= 0).all()
    assert result.fronts[0].G.shape == (20, 2) and np.isnan(result.igd).all()


def test_mixed_variables_equalities_and_a_time_that_is_no_clock():
    class Mixed(ElementwiseProblem):
        time = 7

        def __init__(self):
            kinds = {
                "a": Real(bounds=(0, 1)),
                "n": Integer(bounds=(1, 5)),
                "c": Choice(options=["x", "yy"]),
                "b": Binary(),
            }
            super().__init__(vars=kinds, n_obj=2, n_eq_constr=1)

        def _evaluate(self, x, out, *args, **kwargs):
            out["F"], out["H"] = [x["a"] + self.time, len(x["c"]) + x["b"]], [x["n"] - 3]

    F, G = from_pymoo(Mixed()).evaluate([[0.5, 3, 1, 1], [0, 1, 0, 0]], 0.2)
    assert F.tolist() == [[7.5, 3], [7, 1]] and (G[:, 0] <= 0).tolist() == [True, False]


def test_integer_problems_get_integers():
    class Counts(ElementwiseProblem):
        def _evaluate(self, x, out, *args, **kwargs):
            out["F"] = [[10, 20, 30][x[0]], x[1]]

    problem = from_pymoo(Counts(n_var=2, n_obj=2, xl=0, xu=2, vtype=int))
    assert problem.space.integer.all() and problem.evaluate([[2, 1]], 0).tolist() == [[30, 1]]
