"""The final pick of `auto`: the best settings found, if they are likely to beat the current."""

from collections import defaultdict

import numpy as np

from driftopt.advising.advice import Verdict
from driftopt.advising.auto.outlook import Outlook
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.parts import Decision
from driftopt.advising.request import Request
from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.dominance import non_dominated
from driftopt.core.points import Points
from driftopt.core.selection import thin

MAX_OPTIONS = 12
SHORT_TABLE = 50  # rows
SOME_EFFECT = 5.0  # of `Target.effect`


def weigh(model: DriftingProcess, request: Request, X: Array) -> Decision:
    outlook, current = Outlook(model, request, X), request.current[None]
    best, options = outlook.order()[0], None
    if len(request.record.objectives) > 1:
        front = _trade_offs(outlook)
        best, options = front[_imbalance(outlook.cautious[front]).argmin()], X[front]

    def decide(verdict: Verdict, x: Array, reason: str) -> Decision:
        there = Outlook(model, request, x[None])
        warnings = _warnings(model, request, there)
        return Decision(x, reason, verdict, options, there.chances[0], warnings)

    obstacle = _obstacle(model, request)
    sure = f"{request.confidence:.0%}"
    if outlook.shortfall[best] > 0 and obstacle:
        reason = f"No setting that the data support meets the limits with {sure} probability."
        return decide("infeasible", X[best], f"{reason} This one comes closest.")
    if not obstacle and outlook.shortfall[best] == 0 and _off_the_sheet(model, request, X[[best]]):
        obstacle = "do not go with this context: the log has nothing like them there"
    if obstacle:
        return decide("move", X[best], f"The current settings {obstacle}.")
    gains = _likely_gains(model, request, X[[best]])[0]
    if outlook.shortfall[best] == 0 and gains.any():
        names = " and ".join(np.array(request.record.objectives.names)[gains])
        balanced = "" if options is None else " It is the most balanced of the trade-offs."
        return decide("move", X[best], f"This move is likely to improve {names}.{balanced}")
    if options is None and _outdone(model, request, X, outlook):
        reason = "Another candidate measured better than the current settings in the latest chunk"
        return decide(
            "move", X[best], f"{reason}. This is the most promising one; its gain is unsure."
        )
    return decide("keep", current[0], "No move is likely to beat the current settings.")


def _obstacle(model: DriftingProcess, request: Request) -> str | None:
    """Why the current settings cannot be kept, if they cannot."""
    current = request.current[None]
    if not request.allows(current)[0]:
        return "break a bound, a pin or a rule"
    if Outlook(model, request, current).shortfall[0] > 0:
        return f"do not meet the limits with {request.confidence:.0%} probability"
    if request.candidates is not None and not (request.candidates == current).all(axis=1).any():
        return "are not among the candidates; this is the most promising one"
    return None


def _off_the_sheet(model: DriftingProcess, request: Request, advised: Array) -> bool:
    """Whether the settings must follow the context, as a turbine's do its load, and have not."""
    evidence, current = model.evidence, request.inputs(request.current[None])
    if not (evidence.is_sheet and evidence.knows_context(current)):
        return False
    # One logged row in ten is beyond reach too, so it takes twice that distance.
    return (
        evidence.excess(current)[0] > evidence.reach + evidence.excess(request.inputs(advised))[0]
    )


def _likely_gains(model: DriftingProcess, request: Request, X: Array) -> Mask:
    """For each row and objective, whether the gain's interval lies clear of zero."""
    Z = model.history.standardize(request.inputs(X))
    origin = model.history.standardize(request.inputs(request.current[None]))
    pairs = zip(model.targets, request.record.objectives.signs, strict=False)
    return np.column_stack([target.improves(Z, origin, sign) for target, sign in pairs])


def _outdone(model: DriftingProcess, request: Request, X: Array, outlook: Outlook) -> bool:
    """Whether a candidate beat the current settings in the latest chunk, and the model agrees.

    In a short table of experiments nothing is proven, yet the last row tried is no setting to
    defend against a better one. A longer table in which the controls explain nothing is noise.
    """
    record, n = request.record, len(request.current)
    is_noise = len(model.history.values) >= SHORT_TABLE and model.targets[0].effect < SOME_EFFECT
    if request.candidates is None or is_noise:
        return False
    places = {tuple(x): place for place, x in enumerate(X.tolist())}
    measured = defaultdict(list)
    for row in record.chunks[-1].values.tolist():
        if (place := places.get(tuple(row[:n]))) is not None:
            measured[place].append(row[len(record.inputs)] * record.objectives.signs[0])
    now = places[tuple(request.current.tolist())]
    return now in measured and any(
        np.mean(values) < np.mean(measured[now])
        and outlook.cautious[place, 0] < outlook.cautious[now, 0]
        and outlook.violation[place] == 0
        for place, values in measured.items()
    )


def _trade_offs(outlook: Outlook) -> Indices:
    """Well-spread rows that no other beats in every objective, with caution or as predicted."""
    rows = np.arange(len(outlook.violation))
    for F in (outlook.cautious, outlook.expected):
        none = np.empty((len(rows), 0))
        front = non_dominated(
            Points(rows[:, None].astype(float), F[rows], none, outlook.violation[rows])
        )
        rows = front.X[:, 0].astype(np.intp)
    front = thin(front, MAX_OPTIONS)
    return front.X[front.F[:, 0].argsort(), 0].astype(np.intp)


def _imbalance(F: Array) -> Array:
    """The largest loss of any objective, as a share of its range along the front."""
    losses = (F - F.min(axis=0)) / np.maximum(np.ptp(F, axis=0), 1e-12)
    return losses.max(axis=1) + 0.01 * losses.sum(axis=1)


def _warnings(model: DriftingProcess, request: Request, there: Outlook) -> tuple[str, ...]:
    record, warnings = request.record, []
    if not model.evidence.knows_context(request.inputs(request.current[None])):
        warnings.append("No logged row has a context like this one: it lies outside the data.")
    if there.excess[0] > 0:
        warnings.append("These settings are far from every logged row of a similar context.")
    for name, varies, free in zip(
        record.space.names, model.history.varies, request.upper > request.lower, strict=False
    ):
        if free and not varies:
            warnings.append(f"{name} never varies in the log, so its effect is unknown.")
    return tuple(warnings)
