"""The final pick of `auto`: the best settings found, if they are likely to beat the current."""

import numpy as np

from driftopt.advising.advice import Grounds, Verdict
from driftopt.advising.auto import reasons
from driftopt.advising.auto.assessment import Assessment
from driftopt.advising.auto.experiments import best_experiment
from driftopt.advising.auto.reasons import CANNOT_TELL
from driftopt.advising.auto.review import reviews
from driftopt.advising.auto.stalling import TRY, stalled
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.parts import Decision
from driftopt.advising.request import Request
from driftopt.core.arrays import Array, Indices
from driftopt.core.dominance import non_dominated
from driftopt.core.points import Points
from driftopt.core.selection import thin

MAX_OPTIONS = 12


def cautious_pick(model: DriftingProcess, request: Request, X: Array) -> Decision:
    assessment, now = (
        Assessment(model, request, X),
        Assessment(model, request, request.current[None]),
    )
    best, options = assessment.order()[0], None
    if len(request.record.objectives) > 1:
        front = _trade_offs(assessment)
        costs = assessment.worsens[front].any(axis=1)
        small = np.zeros(len(front), dtype=bool)
        if request.record.min_gain:
            small[:] = ~(assessment.improves & assessment.repays)[front].any(axis=1)
        best = front[np.lexsort((imbalance(assessment.cautious[front]), small, costs))[0]]
        options = X[_spread_out(assessment, front, best)]

    def decide(verdict: Verdict, x: Array, grounds: Grounds, reason: str) -> Decision:
        there = Assessment(model, request, x[None])
        warnings = reasons.warnings(model, request, there) + stalled(model, request)
        if grounds in ("cannot_tell", "limits_unexplained"):
            reason += f" {TRY}"
        reviewed = reviews(model, request)
        return Decision(x, reason, verdict, options, there.chances[0], warnings, reviewed, grounds)

    if now.shortfall[0] > 0:
        broken, sure = reasons.broken_limits(model, request, now), f"{request.confidence:.0%}"
        failing = np.flatnonzero(now.chances[0] < request.confidence)
        can_mend = now.criteria.steered(failing).all()
        if not can_mend and request.allows(now.X)[0]:
            reason = f"{CANNOT_TELL} which settings would: it shows no effect of the controls."
            return decide("infeasible", request.current, "limits_unexplained", f"{broken} {reason}")
        if assessment.shortfall[best] > 0:
            reason = f"No setting that the data support meets the limits with {sure} probability."
            return decide(
                "infeasible", X[best], "limits", f"{broken} {reason} This one comes closest."
            )
        return decide(
            "move", X[best], "limits", f"{broken} This move does.{reasons.price(assessment, best)}"
        )
    if obstacle := _obstacle(model, request, X[[best]]):
        if assessment.shortfall[best] == 0:
            reason = f"The current settings {obstacle}.{reasons.price(assessment, best)}"
            return decide("move", X[best], "not_allowed", reason)
        reason = f"The current settings {obstacle}, and no others are likely to meet the limits."
        return decide("infeasible", X[best], "not_allowed", f"{reason} This one comes closest.")
    if options is None and (tried := best_experiment(model, request, assessment)) is not None:
        best = tried
    likely, repays = assessment.improves[best], assessment.repays[best]
    gains = likely & repays
    if assessment.violation[best] <= now.violation[0] and assessment.shortfall[best] == 0:
        if gains.any() and not assessment.worsens[best].any():
            names = " and ".join(np.array(request.record.objectives.names)[gains])
            reason = f"This move is likely to improve {names}.{reasons.price(assessment, best)}"
            return decide("move", X[best], "gain", reason)
        if likely.any() and not gains.any():
            return decide(
                "keep", request.current, "small_gain", reasons.too_small(assessment, best, likely)
            )
        is_tried = options is None and tried is not None and repays.all()
        if is_tried and (X[best] != request.current).any():
            reason = "Another candidate measured better than the current settings in the latest"
            reason += " chunk. This is the most promising; its gain is unsure."
            return decide("move", X[best], "measured_better", reason)
    return decide("keep", request.current, *reasons.for_keeping(model, request, X))


def _obstacle(model: DriftingProcess, request: Request, advised: Array) -> str | None:
    """Why the current settings cannot be kept, if they cannot."""
    current, domain = request.current[None], model.domain
    if not request.allows(current)[0]:
        space = request.record.space
        off_grid = (space.nearest(current) != current)[:, ~space.discrete].any()
        return "lie between two steps" if off_grid else "break a bound, a pin or a rule"
    if request.candidates is not None and not (request.candidates == current).all(axis=1).any():
        return "are not among the candidates; this is the most promising one"
    # One logged row in ten is beyond reach too, so it takes twice that distance.
    here, there = (domain.excess(request.inputs(X))[0] for X in (current, advised))
    is_known = domain.is_collinear and domain.knows_context(request.inputs(current))
    is_usual = np.ptp(request.usual_settings, axis=0).any()
    if is_known and not is_usual and here > domain.reach + there:
        return "do not go with this context: the log has nothing like them there"
    return None


def _trade_offs(assessment: Assessment) -> Indices:
    """The rows that no other beats in every objective, with caution or as predicted."""
    rows = np.arange(len(assessment.violation))
    for F in (assessment.cautious, assessment.expected):
        rows = non_dominated(_numbered(assessment, F, rows)).X[:, 0].astype(np.intp)
    return rows


def _spread_out(assessment: Assessment, front: Indices, best: int) -> Indices:
    some = thin(_numbered(assessment, assessment.expected, front), MAX_OPTIONS - 1).X[:, 0]
    rows = np.union1d(some.astype(np.intp), [best])
    return rows[assessment.expected[rows, 0].argsort()]


def _numbered(assessment: Assessment, F: Array, rows: Indices) -> Points:
    none = np.empty((len(rows), 0))
    return Points(rows[:, None].astype(float), F[rows], none, assessment.violation[rows])


def imbalance(F: Array) -> Array:
    """The largest loss of any objective, as a share of its range along the front."""
    losses = (F - F.min(axis=0)) / np.maximum(np.ptp(F, axis=0), 1e-12)
    return losses.max(axis=1) + 0.01 * losses.sum(axis=1)
