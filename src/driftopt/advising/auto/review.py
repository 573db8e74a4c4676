"""Whether the latest trials, or the latest move, gained what the rows before them predict."""

import numpy as np

from driftopt.advising.advice import Estimate, Review
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request
from driftopt.core.arrays import Array
from driftopt.models.gp.calibration import INTERVAL

HELD_ROWS, LOOK_BACK = 3, 30
SAME = 0.1  # of each control's deviation in the log
FEWEST_BEFORE = 5  # readings


def reviews(model: DriftingProcess, request: Request) -> tuple[Review, ...]:
    start = _first_new_row(model, request)
    names = filter(request.record.is_direct, request.record.objectives.names)
    found = (_review(model, request, name, start) for name in names)
    return tuple(filter(None, found)) if start else ()


def _first_new_row(model: DriftingProcess, request: Request) -> int:
    """Of the trials or of the settings now held, whichever is earlier; 0 if there are neither."""
    X = model.history.inputs[:, : len(request.current)]
    differs = np.zeros(len(X), dtype=bool)
    for column in X.T:
        differs |= np.abs(column - column[-1]) > SAME * column.std()
    held = int(differs[::-1].argmax())
    return max(len(X) - max(held * (held >= HELD_ROWS), request.record.trials), 0) % len(X)


def _held_before(X: Array) -> Array:
    """The settings last held, since trials may lie between them and a move; else the last row."""
    rows, same = X[-LOOK_BACK:][::-1], SAME * X.std(axis=0)
    for i in range(len(rows) - HELD_ROWS + 1):
        if (np.abs(rows[i : i + HELD_ROWS] - rows[i]) <= same).all():
            return rows[i]
    return rows[0]


def _review(model: DriftingProcess, request: Request, name: str, start: int) -> Review | None:
    record, history, target = request.record, model.history, model.named[name]
    response, n = target.response, len(request.current)
    sign = record.objectives.signs[record.objectives.names.index(name)]
    new = np.flatnonzero(response.rows >= start)
    if not len(new) or len(response.rows) - len(new) < FEWEST_BEFORE:
        return None
    tried, before = (
        history.inputs[response.rows[new[-200:]]],
        _held_before(history.inputs[:start, :n]),
    )
    Z = history.standardize(tried)
    origins = history.standardize(np.hstack([np.tile(before, (len(Z), 1)), tried[:, n:]]))
    features, latest = response.features, response.features.latest
    gains = sign * (features(origins, latest) - features(Z, latest))
    # Chosen by its promise, not by its result: the luckiest reading would always come true.
    earlier = response.fit.without(new)
    best = int(np.argmax(gains @ earlier.mean))
    (promise, prior), (now, left) = (
        (float(gains[best] @ fit.mean), float(fit.variance(gains[[best]])[0]))
        for fit in (earlier, response.fit)
    )
    if promise <= 0.1 * target.noise**0.5:
        return None

    def estimate(gain: float, variance: float) -> Estimate:
        base = target.belief(origins[[best]])[0]
        ends: Array = target.scaled.restore(base - sign * (gain + INTERVAL[:, 0] * variance**0.5))
        return Estimate(*(sign * (target.scaled.restore(base) - ends)).tolist())

    measured, came_true = None, None
    if left < 0.99 * prior:  # the posterior over the prior is what the new rows alone say
        variance = prior * left / (prior - left)
        measured = estimate(variance * (now / left - promise / prior), variance)
    elif promise < 0.5 * target.noise**0.5:  # neither large nor testable
        return None
    predicted = estimate(promise, prior)
    if measured and measured.low is not None and measured.high is not None:
        if measured.low > 0 and measured.high >= predicted.value / 2:
            came_true = True
        elif measured.high < predicted.value:
            came_true = False
    is_trial = (np.ptp(tried[:, :n], axis=0) > 2 * SAME * history.inputs[:, :n].std(axis=0)).any()
    subject = "the most promising trial" if is_trial else "the latest move"
    outcome = {True: "came true", False: "did not come true", None: "is not yet confirmed"}
    shown = f"show {_text(measured)}" if measured else "cannot tell it from drift"
    text = (
        f"The predicted gain in {name} from {subject} {outcome[came_true]}: the rows before it "
        f"predict {_text(predicted)}, and the new rows {shown}."
    )
    settings, old = (record.decode(record.space.names, x) for x in (tried[best, :n], before))
    return Review(name, settings, old, predicted, measured, came_true, text)


def _text(gain: Estimate) -> str:
    return f"{gain.value:.3g} ({gain.low:.3g} to {gain.high:.3g})"
