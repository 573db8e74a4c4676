"""Advice from a short table of experiments, whose last row is no setting to defend."""

import numpy as np

from driftopt.advising.auto.assessment import Assessment
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request

FEW, SHORT = 20, 50  # readings


def best_experiment(model: DriftingProcess, request: Request, assessment: Assessment) -> int | None:
    """The candidate that measured best in the latest chunk, or one that is likely to beat that.

    None if the log is no such table. A longer one in which the controls explain nothing is noise.
    """
    if not any(map(request.record.is_direct, request.record.objectives.names)):
        return None
    history, target, n = model.history, model.targets[0], len(request.current)
    latest = history.values[history.chunks.searchsorted(history.chunks[-1]) :]
    latest = latest[~np.isnan(latest[:, history.inputs.shape[1]])]
    if request.candidates is None or len(latest) >= SHORT:
        return None
    if len(latest) >= FEW and target.readings >= SHORT and not target.trust.skill.shown:
        return None
    X, sign = assessment.X, request.record.objectives.signs[0]
    is_at = (X[:, None] == latest[:, :n]).all(axis=2)
    counts, allowed = is_at.sum(axis=1), assessment.violation == 0
    if not counts[(request.current == X).all(axis=1)].any() or not counts[allowed].any():
        return None
    # Each reading is carried to the context asked about.
    met, results = np.hsplit(latest, [history.inputs.shape[1]])
    there, here = (history.standardize(each) for each in (request.inputs(met[:, :n]), met))
    y = target.scaled.convert(results[:, 0]) + target.belief(there)[0] - target.belief(here)[0]
    measured = np.where(allowed & (counts > 0), is_at @ (sign * y) / np.maximum(counts, 1), np.inf)
    promised = np.where(allowed, assessment.cautious[:, 0], np.inf)
    if target.trust.skill.shown and promised[counts == 0].min(initial=np.inf) < measured.min():
        return int(np.where(counts == 0, promised, np.inf).argmin())
    return int(np.lexsort((promised, measured))[0])
