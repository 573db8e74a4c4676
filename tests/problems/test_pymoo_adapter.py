import pickle
import threading

import numpy as np
import pytest
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Binary, Choice, Integer, Real
from pymoo.problems import get_problem
from pymoo.problems.dyn import DynamicProblem, DynamicTestProblem
from pymoo.problems.dynamic.df import DF1

import driftopt
from driftopt.problems import from_pymoo
from driftopt.running.packing import pack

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


def dynamic(base, reading, **members):
    """A problem whose one objective is `reading(problem)`."""

    def evaluate(self, X, out, *args, **kwargs):
        out["F"] = np.full((len(X), 1), reading(self))

    clock = {"nt": 10, "taut": 5} if base is DynamicTestProblem else {}
    kind = type("Mine", (base,), {"_evaluate": evaluate, **members})
    return kind(n_var=1, n_obj=1, xl=0, xu=1, **clock)


def readings(problem):
    return [problem.evaluate([[0]], t).item() for t in (0, 0.3, 0.1)]


def test_pymoos_own_clock_is_followed():
    assert readings(from_pymoo(dynamic(DynamicTestProblem, lambda p: p.tau))) == [1, 15, 5]
    read_only = property(lambda p: p.tau // p.taut)
    theirs = dynamic(DynamicTestProblem, lambda p: p.time, time=read_only)
    assert readings(from_pymoo(theirs)) == [0, 3, 1]

    theirs = dynamic(DynamicProblem, lambda p: len(p.ticks), tic=lambda p: p.ticks.append(1))
    theirs.ticks, theirs.lock, theirs.exclude_from_serialization = [], threading.Lock(), ["lock"]
    assert readings(from_pymoo(theirs)) == [0, 3, 1] and not theirs.ticks
    assert readings(from_pymoo(theirs, n_t=20)) == [0, 6, 2]


def test_what_pymoo_leaves_out_of_copies_is_kept():
    theirs = dynamic(DynamicTestProblem, lambda p: p.table[0] + p.time)
    theirs.table, theirs.exclude_from_serialization = [7], ["table"]
    problem = from_pymoo(theirs)
    assert readings(problem) == readings(pickle.loads(pack(problem))) == [7, 7.3, 7.1]


def test_a_clock_that_cannot_be_moved_is_refused():
    with pytest.raises(driftopt.InputError, match="no clock to move"):
        from_pymoo(dynamic(DynamicProblem, lambda p: p.time, time=property(lambda p: 0)))
