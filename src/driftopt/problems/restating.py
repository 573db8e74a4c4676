"""Another question about a problem's results: other objectives, formulas, steps or scales."""

from collections.abc import Mapping
from typing import Any

from driftopt.core.errors import InputError, unknown
from driftopt.core.space import Space
from driftopt.data.distance import DISTANCE
from driftopt.data.outputs import Outputs
from driftopt.data.roles import Limits, checked_limits
from driftopt.problems.problem import Problem


def restated(
    problem: Problem,
    context: Any,
    limits: Limits | None,
    start: Mapping[str, Any] | None,
    space: Space | None = None,
    objectives: Mapping[str, str | float] | None = None,
    formulas: Mapping[str, str] | None = None,
) -> Problem:
    """The problem with those that are not None. Limits and formulas join its own."""
    if DISTANCE in problem.formulas and objectives is None and start is not None:
        objectives = {}  # the distance is from the new start
    if space is None and objectives is None and formulas is None:
        return problem.overridden(context, limits, start)
    problem = problem.overridden(context, None, start)
    if space is not None:
        problem.check_space(space)
    if not isinstance(objectives, Mapping | None) or not isinstance(formulas, Mapping | None):
        raise InputError("objectives and formulas are dicts, like {'cost': 'min'}.")
    objectives = problem.objectives.directions if objectives is None else objectives
    limits = problem.limits | checked_limits(limits)
    inputs, wanted = [*problem.space.names, *problem.context_names], [*objectives, *limits]
    texts = {**problem.formulas, **(formulas or {})}
    # Those of its own formulas that the new question does not use are dropped.
    while idle := set(Outputs(inputs, wanted, texts).unused(wanted)) - set(formulas or {}):
        texts = {name: text for name, text in texts.items() if name not in idle}
    asked = problem.asking(space or problem.space, objectives, limits, texts)
    for name in asked.measured:
        if name not in (given := problem.source.results.names):
            raise unknown(f"result of {problem.name}:", name, given)
    return asked
