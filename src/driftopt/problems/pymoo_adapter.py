"""pymoo's problems, tracked as they are. Nothing here imports pymoo."""

import copy
from typing import Any

import numpy as np

from driftopt.core.errors import InputError
from driftopt.core.space import Choice, Integer, Space
from driftopt.problems.problem import Problem

EQUALITY_TOLERANCE = 1e-4  # pymoo's own default


def is_pymoo(thing: Any, kind: str = "Problem") -> bool:
    return any(
        base.__name__ == kind and base.__module__.startswith("pymoo.")
        for base in type(thing).__mro__
    )


def from_pymoo(theirs: Any, scored: bool | None = None) -> Problem:
    """Wrap a pymoo problem, which is left untouched. A dynamic one's `time` follows t.

    With `scored`, runs are scored against its `pareto_front()`. By default only those of pymoo's
    dynamic test problems are, because some others download their fronts.
    """
    if not is_pymoo(theirs):
        raise InputError(f"Expected an instance of pymoo's Problem, not {theirs!r}.")
    space = _space(theirs)
    dynamic = is_pymoo(theirs, "DynamicTestProblem")
    follows_time = is_pymoo(theirs, "DynamicProblem") or hasattr(theirs, "tic")
    constraints = theirs.n_ieq_constr + theirs.n_eq_constr

    def at(t: float) -> Any:
        if not follows_time:
            return theirs
        twin = copy.copy(theirs)
        twin.time = t
        return twin

    def evaluate(X: np.ndarray, t: float) -> Any:
        if _has_named_variables(theirs):
            points = np.array([space.decode(x) for x in X])
        else:
            points = X.astype(theirs.vtype) if space.integer.all() else X
        F, G, H = at(t).evaluate(points, return_values_of=["F", "G", "H"])
        return (F, np.hstack([G, np.abs(H) - EQUALITY_TOLERANCE])) if constraints else F

    def front(t: float) -> Any:
        return at(t)._calc_pareto_front()  # `pareto_front` would answer from its cache

    scored = (dynamic and front(0.0) is not None) if scored is None else scored
    problem = Problem(
        space,
        theirs.n_obj,
        evaluate,
        constraints,
        name=theirs.name(),
        front=front if scored else None,
    )
    if dynamic and theirs.nt:
        problem.schedule = {"n_t": theirs.nt}
    return problem


def _has_named_variables(theirs: Any) -> bool:
    return getattr(theirs, "vars", None) is not None


def _space(theirs: Any) -> Space:
    if _has_named_variables(theirs):
        return Space({name: _variable(each) for name, each in theirs.vars.items()})
    if theirs.xl is None or theirs.xu is None:
        raise InputError(f"{theirs.name()} needs the bounds xl and xu.")
    box = Space.box(theirs.xl, theirs.xu)
    if theirs.vtype is None or np.dtype(theirs.vtype).kind not in "biu":
        return box
    ends = zip(box.names, np.ceil(box.lower), np.floor(box.upper), strict=True)
    return Space({name: Integer(int(low), int(high)) for name, low, high in ends})


def _variable(theirs: Any) -> Any:
    if is_pymoo(theirs, "Choice"):
        return Choice(theirs.options)
    if is_pymoo(theirs, "Binary"):
        return Choice([False, True])
    return Integer(*theirs.bounds) if is_pymoo(theirs, "Integer") else theirs.bounds
