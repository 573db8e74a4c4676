"""The sentences that go with a verdict."""

from itertools import compress

import numpy as np

from driftopt.advising import outcomes
from driftopt.advising.advice import Grounds
from driftopt.advising.auto.aims import Aims
from driftopt.advising.auto.outlook import Outlook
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
    if not Aims(model, request, X).steered(range(len(names))).any():
        return "cannot_tell", (
            f"{CANNOT_TELL}: the controls do not help to predict {' or '.join(names)} on "
            "held-out stretches of it."
        )
    if request.candidates is None:
        X = np.vstack([X, request.settings(starts(model, request, np.random.default_rng(0)))])
    outlook = Outlook(model, request, np.vstack([request.current, X]))
    supported = outlook.expected[outlook.excess <= outlook.excess[0]]
    near = np.maximum(NEAR_NOISE * outlook.aims.noises, NEAR_EFFECT * np.ptp(supported, axis=0))
    hopeful = (outlook.gains[2] > near).any(axis=1) & ~outlook.worsens.any(axis=1)
    if len(request.habits) > 1 and (outlook.gains[1] > near).any():
        return "cannot_tell", (
            f"{CANNOT_TELL}: the gain depends on which of the usual settings for this "
            "context are in use. State the current settings."
        )
    if (hopeful & (outlook.shortfall == 0) & request.allows(outlook.X)).any():
        doubt = "other settings may be better, but none is likely to be"
        return "cannot_tell", f"{CANNOT_TELL}: {doubt}."
    why = ": a gain in one objective costs another" if len(names) > 1 else ""
    return "near_best", f"The current settings are already near the best{why}."


def too_small(outlook: Outlook, row: int, likely: Mask) -> str:
    record = outlook.request.record
    gains = [
        f"{gain:.3g} in {name}, less than the {record.min_gain[name]:g} that is worth a move"
        for name, gain in compress(
            zip(record.objectives.names, outlook.worth[row], strict=True), likely
        )
    ]
    return f"The best move is expected to gain {', and '.join(gains)}."


def broken_limits(model: DriftingProcess, request: Request, now: Outlook) -> str:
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


def price(outlook: Outlook, row: int) -> str:
    """What a move is expected to cost in any objective, as a sentence to append."""
    request, costly = outlook.request, np.flatnonzero(outlook.gains[0, row] < -outlook.slight)
    record, inputs = request.record, request.inputs(np.array([outlook.X[row], request.current]))
    there, here = record.costs(inputs, outlook.model.predict(inputs))
    costs = [f"{record.objectives.names[i]} by {abs(there[i] - here[i]):.3g}" for i in costly]
    return f" It is expected to worsen {' and '.join(costs)}." if costs else ""


def warnings(model: DriftingProcess, request: Request, there: Outlook) -> tuple[str, ...]:
    record, found = request.record, []
    if not model.evidence.knows_context(request.inputs(request.current[None])):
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
