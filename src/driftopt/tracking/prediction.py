"""The predicted front, whatever the method."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.fronts import choose_front
from driftopt.core.points import Points, join
from driftopt.tracking.bayes.method import Bayes, too_large
from driftopt.tracking.driver import Driver
from driftopt.tracking.front import PredictedFront
from driftopt.tracking.method import Audited, Method, Prediction, Proposer
from driftopt.tracking.situation import Situation


def predict(
    driver: Driver, situation: Situation, context: Array, confidence: float
) -> PredictedFront:
    transform, method = situation.transform, driver.method
    sure = transform.task.unmeasured()
    # After many evaluations the front can be more exact than a model of some hundred rows.
    has_steps = driver.phase == "step" and not driver.proposing
    is_noisy = isinstance(method, Audited) and method.noise.any()
    if has_steps and not is_noisy and situation.record.is_present(context[None])[0]:
        sure = method.deliver(driver.measured())
    found = Prediction(sure, sure.F, sure.F)
    if situation.points.ok.any() and not (len(sure) and too_large(transform.task)):
        modelled = _modelled(method, situation, context, confidence)
        found = _merged(modelled, sure, transform.task.population) if len(sure) else modelled

    order, signs = found.points.F[:, 0].argsort(kind="stable"), transform.objectives.signs
    points, ends = found.points[order], np.array([found.low, found.high])[:, order] * signs
    assured = not points.violation.any()
    X, allowed = transform.to_user(points.X), situation.allowed(context)
    front = transform.as_front(
        allowed.exact(X, X[:0]) if allowed else X, points.F * signs, points.G, assured
    )
    return PredictedFront(**vars(front), low=ends.min(axis=0), high=ends.max(axis=0))


def _modelled(
    method: Method, situation: Situation, context: Array, confidence: float
) -> Prediction:
    if not isinstance(method, Proposer):
        task, method = method.task, Bayes()
        method.attach(task, np.random.SeedSequence(0))
    return method.predict(situation, context, confidence)


def _merged(modelled: Prediction, sure: Points, size: int) -> Prediction:
    """A modelled point competes with the measured ones by the worse end of its interval."""
    points = join(sure, modelled.points)
    low, high = np.vstack([sure.F, modelled.low]), np.vstack([sure.F, modelled.high])
    rows = choose_front(Points(points.X, high, points.G, points.violation), size)[0]
    return Prediction(points[rows], low[rows], high[rows])
