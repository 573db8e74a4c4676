"""A method's decision, put into the user's names and units."""

from collections.abc import Collection, Sequence

import numpy as np

from driftopt.advising import outcomes
from driftopt.advising.advice import Advice, Estimate, Option
from driftopt.advising.coverage import is_covered
from driftopt.advising.parts import Band, Decision, Surrogate
from driftopt.advising.request import Request


def write_advice(
    method: str, model: Surrogate, request: Request, decision: Decision, given: Collection[str]
) -> Advice:
    """`given` names the context columns that the user set."""
    record, controls = request.record, request.record.space.names
    options = () if decision.options is None else decision.options
    inputs = request.inputs(np.vstack([decision.settings, request.current, *options]))
    names, measured = record.outputs.names, outcomes.readings(model, record, inputs)
    gains = outcomes.gains(model, record, inputs[:1], inputs[1:2])
    context = record.decode(record.context, request.context)
    chances = {}
    if decision.limit_probability is not None:
        chances = dict(zip(names, decision.limit_probability.tolist(), strict=True))
    return Advice(
        settings=record.decode(controls, decision.settings),
        predicted=estimates(names, measured, 0),
        verdict=decision.verdict,
        reason=decision.reason,
        grounds=decision.grounds,
        options=[
            Option(record.decode(controls, x), estimates(names, measured, row))
            for row, x in enumerate(options, 2)
        ],
        context=context,
        covered=is_covered(record, request.context),
        current=record.decode(controls, request.current),
        predicted_current=estimates(names, measured, 1),
        gain=estimates(record.objectives.names, gains, 0),
        limit_probability={name: chances[name] for name in record.limits if name in chances},
        delays=dict(model.delays),
        weights=model.weights.tolist(),
        method=method,
        warnings=[*record.screening.warnings, *_warnings(request), *decision.warnings],
        notes=[*_assumed(request, given), *model.notes],
        reviews=list(decision.reviews),
    )


def estimates(names: Sequence[str], band: Band, row: int) -> dict[str, Estimate]:
    return {
        name: Estimate(*(float(part[row, i]) for part in band if part is not None))
        for i, name in enumerate(names)
    }


def _assumed(request: Request, given: Collection[str]) -> list[str]:
    notes = [
        f"{name} is taken at its usual value for the context given, which it follows in the log."
        if name in request.usual
        else f"{name} is taken at its latest value."
        for name in request.record.context
        if name not in given
    ]
    if controls := [name for name in request.usual if name in request.record.space.names]:
        notes.append(
            f"For {', '.join(controls)}, current means the usual recent setting in this context, "
            "not the latest row's: the log shows that it follows the context."
        )
    return notes


def _warnings(request: Request) -> list[str]:
    record, warnings = request.record, []
    seen = dict(zip(record.names, record.usable_extent().T.tolist(), strict=True))
    for name, value in zip(record.context, request.context, strict=True):
        low, high = seen[name]
        if name not in record.levels and not low <= value <= high:
            warnings.append(
                f"The context {name} = {value:g} lies outside the data ({low:g} to {high:g})."
            )
    for name in record.outputs.sources(record.objectives.names):
        if name in record.targets and seen[name][0] == seen[name][1]:
            warnings.append(
                f"{name} is constant in the data, so they cannot show what improves it."
            )
    rows = int(record.screening.usable.sum())
    if rows <= len(record.inputs) + 1:
        return [*warnings, f"Too few rows ({rows}) to tell the effects of the columns apart."]
    return warnings + [
        f"Too few readings of {name} ({count}) to tell the effects of the columns apart."
        for name, count in record.readings().items()
        if count <= len(record.inputs) + 1
    ]
