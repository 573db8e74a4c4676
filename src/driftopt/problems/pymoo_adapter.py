"""pymoo's problems, tracked as they are. Nothing here imports pymoo."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from driftopt.core.errors import InputError
from driftopt.core.space import Choice, Integer, Space
from driftopt.problems.benchmark import Chain, environment
from driftopt.problems.problem import Problem

EQUALITY_TOLERANCE = 1e-4  # pymoo's own default


def is_pymoo(thing: Any, kind: str = "Problem") -> bool:
    return any(
        base.__name__ == kind and base.__module__.startswith("pymoo.")
        for base in type(thing).__mro__
    )


def from_pymoo(theirs: Any, scored: bool | None = None, n_t: float | None = None) -> Problem:
    """Wrap a pymoo problem, which is left untouched. A dynamic one's clock follows t.

    Args:
        theirs: An instance of pymoo's `Problem`.
        scored: Whether runs are scored against its `pareto_front()`. By default only those of
            pymoo's dynamic test problems are, because some others download their fronts.
        n_t: The environments in a unit of t. A problem with its own `tic()` moves on once in each.

    Raises:
        InputError: If it has no bounds, or is dynamic and has no clock that can be moved.

    Example:
        >>> from pymoo.problems.dynamic.df import DF2
        >>> driftopt.problems.from_pymoo(DF2(n_var=5)).has_front
        True
    """
    if not is_pymoo(theirs):
        raise InputError(f"Expected an instance of pymoo's Problem, not {theirs!r}.")
    space = _space(theirs)
    dynamic = is_pymoo(theirs, "DynamicTestProblem")
    constraints = theirs.n_ieq_constr + theirs.n_eq_constr
    n_t = n_t or (theirs.nt if dynamic else None)
    at, named = _clock(theirs, n_t or 10), _has_named_variables(theirs)
    whole = theirs.vtype if space.integer.all() else float

    def evaluate(X: np.ndarray, t: float) -> Any:
        points = np.array([space.decode(x) for x in X]) if named else X.astype(whole)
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
    if n_t:
        problem.schedule = {"n_t": n_t}
    return problem


def _clock(theirs: Any, n_t: float) -> Callable[[float], Any]:
    """A function that gives a twin of the problem at time t."""
    # Twins come from the attributes: a copy or a pickle loses `exclude_from_serialization`.
    kind, state = type(theirs), vars(theirs)
    tic, time = getattr(kind, "tic", None), getattr(kind, "time", None)
    if tic and tic.__module__ != "pymoo.problems.dyn":
        chain = Chain(state, lambda before, k: _ticked(kind, before))
        chain[1]  # a refusal should come before the run
        return lambda t: _twin(kind, chain[environment(t, n_t)])
    dynamic = is_pymoo(theirs, "DynamicProblem")
    settable = time.fset is not None if isinstance(time, property) else not callable(time)
    if dynamic and not settable and not (tic and isinstance(time, property)):
        raise InputError(
            f"{theirs.name()} has no clock to move: it needs a method tic(), or a `time` that can "
            "be set. Or wrap it: driftopt.Problem(space, objectives, function of X and t)."
        )

    def at(t: float) -> Any:
        twin = _twin(kind, state)
        if tic and twin.nt and twin.taut:  # the first `tau` at which pymoo has reached t
            twin.tau = twin.taut * math.floor(t * twin.nt + 1e-9) or 1
        if dynamic and settable:
            twin.time = t
        return twin

    return at


def _twin(kind: type, state: dict[str, Any]) -> Any:
    twin: Any = object.__new__(kind)
    vars(twin).update(state)
    return twin


def _ticked(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    """The attributes one environment later. pymoo calls `tic` `taut` times in each."""
    shared = [state.get(name) for name in state.get("exclude_from_serialization") or ()]
    try:
        twin = _twin(kind, copy.deepcopy(state, {id(each): each for each in shared}))
    except Exception as error:
        raise InputError(
            f"{kind.__name__} cannot be copied to move its clock ({error}). List that attribute "
            "in exclude_from_serialization."
        ) from error
    for _ in range(getattr(twin, "taut", None) or 1):
        twin.tic()
    return vars(twin)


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
