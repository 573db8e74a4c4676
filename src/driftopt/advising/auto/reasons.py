"""The sentences that go with a verdict."""

from itertools import compress

import numpy as np

from driftopt.advising import outcomes
from driftopt.advising.advice import Grounds
from driftopt.advising.auto.assessment import Assessment
from driftopt.advising.auto.criteria import Criteria
from driftopt.advising.auto.search import starts
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request
from driftopt.core.arrays import Array, Mask

# Settings are near the best if no others could gain half the noise, or a twentieth of the effect.
NEAR_NOISE, NEAR_EFFECT = 0.5, 0.05
CANNOT_TELL = "The log cannot tell"


def for_keeping(model: DriftingProcess, request: Request, X: Array) -> tuple[Grounds, str]:
    """Whether the current settings are near the best, or the log cannot tell."""
    names = request.record.objectives.names
    if not names:
        sure = f"{request.confidence:.0%}"
        return "within_limits", f"The current settings meet the limits with {sure} probability."
    if not Criteria(model, request, X).steered(range(len(names))).any():
        return "cannot_tell", (
            f"{CANNOT_TELL}: the controls do not help to predict {' or '.join(names)} on "
            "held-out stretches of it."
        )
    if request.candidates is None:
        X = np.vstack([X, request.settings(starts(model, request, np.random.default_rng(0)))])
    assessment = Assessment(model, request, np.vstack([request.current, X]))
    supported = assessment.expected[assessment.excess <= assessment.excess[0]]
    near = np.maximum(
        NEAR_NOISE * assessment.criteria.noises, NEAR_EFFECT * np.ptp(supported, axis=0)
    )
    hopeful = (assessment.gains[2] > near).any(axis=1) & ~assessment.worsens.any(axis=1)
    if len(request.usual_settings) > 1 and (assessment.gains[1] > near).any():
        return "cannot_tell", (
            f"{CANNOT_TELL}: the gain depends on which of the usual settings for this "
            "context are in use. State the current settings."
        )
    if (hopeful & (assessment.shortfall == 0) & request.allows(assessment.X)).any():
        std = "other settings may be better, but none is likely to be"
        return "cannot_tell", f"{CANNOT_TELL}: {std}."
    why = ": a gain in one objective costs another" if len(names) > 1 else ""
    return "near_best", f"The current settings are already near the best{why}."


def too_small(assessment: Assessment, row: int, likely: Mask) -> str:
    record = assessment.request.record
    gains = [
        f"{gain:.3g} in {name}, less than the {record.min_gain[name]:g} that is worth a move"
        for name, gain in compress(
            zip(record.objectives.names, assessment.worth[row], strict=True), likely
        )
    ]
    return f"The best move is expected to gain {', and '.join(gains)}."


def broken_limits(model: DriftingProcess, request: Request, now: Assessment) -> str:
    record, found = request.record, []
    values = outcomes.readings(model, record, request.inputs(now.X)).value[0]
    for i in np.flatnonzero(now.chances[0] < min(request.confidence, 0.5)):
        limit = np.clip(values[i], request.least[i], request.most[i])
        if limit != values[i]:
            level = f"it is about {values[i]:.4g}, against {limit:g}"
            found.append(f"{record.outputs.names[i]} breaks its limit now: {level}.")
    sure = f"{request.confidence:.0%}"
    found.append(f"The current settings do not meet the limits with {sure} probability.")
    return " ".join(found)


def price(assessment: Assessment, row: int) -> str:
    """What a move is expected to cost in any objective, as a sentence to append."""
    request, costly = (
        assessment.request,
        np.flatnonzero(assessment.gains[0, row] < -assessment.slight),
    )
    record, inputs = request.record, request.inputs(np.array([assessment.X[row], request.current]))
    there, here = record.costs(inputs, assessment.model.predict(inputs))
    costs = [f"{record.objectives.names[i]} by {abs(there[i] - here[i]):.3g}" for i in costly]
    return f" It is expected to worsen {' and '.join(costs)}." if costs else ""


def warnings(model: DriftingProcess, request: Request, there: Assessment) -> tuple[str, ...]:
    record, found = request.record, []
    if not model.domain.knows_context(request.inputs(request.current[None])):
        found.append("No logged row has a context like this one: it lies outside the data.")
    if there.excess[0] > 0:
        found.append("These settings are far from every logged row of a similar context.")
    for name, varies, free in zip(
        record.space.names, model.history.varies, request.upper > request.lower, strict=False
    ):
        if free and not varies:
            found.append(f"{name} never varies in the log, so its effect is unknown.")
    for result, target in zip(record.targets, model.targets, strict=True):
        for i in np.flatnonzero(target.reactions):
            name, way = record.space.names[i], "raised" if target.reactions[i] > 0 else "lowered"
            found.append(
                f"{name} reacts to {result}: it is {way} after high readings, by an operator or a "
                "controller. It is not moved in the direction that this alone would make look good."
            )
    return tuple(found)
