"""The predicted front, whatever the method."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.tracking.bayes.method import Bayes
from driftopt.tracking.driver import Driver
from driftopt.tracking.front import PredictedFront
from driftopt.tracking.method import Prediction
from driftopt.tracking.situation import Situation

MANY = 100  # evaluations


def predict(
    driver: Driver, situation: Situation, context: Array, confidence: float, seed: int
) -> PredictedFront:
    frame, task = situation.frame, situation.frame.task
    found = None
    if not situation.points.ok.any():
        none = task.unmeasured()
        found = Prediction(none, none.F, none.F)
    elif _has_converged(driver, situation, context):
        points = driver.method.deliver(driver.measured())
        found = Prediction(points, points.F, points.F) if len(points) else None
    found = found or driver.method.predict(situation, context, confidence)
    if found is None:
        model = Bayes()
        model.attach(task, np.random.SeedSequence(seed))
        found = model.predict(situation, context, confidence)
    order, signs = found.points.F[:, 0].argsort(kind="stable"), frame.objectives.signs
    points, ends = found.points[order], np.array([found.low, found.high])[:, order] * signs
    front = frame.as_front(frame.to_user(points.X), points.F * signs, points.G)
    assured = not points.violation.any()
    return PredictedFront(
        **vars(front), low=ends.min(axis=0), high=ends.max(axis=0), assured=assured
    )


def _has_converged(driver: Driver, situation: Situation, context: Array) -> bool:
    """After many evaluations without noise, no model foretells better than the front itself."""
    stepping = driver.phase == "step" and not driver.proposing and not driver.method.noisy
    return stepping and situation.spent >= MANY and situation.record.is_present(context[None])[0]
