"""How far a fitted response can be trusted, judged on readings that are held out."""

from functools import cached_property

import numpy as np

from driftopt.advising.auto.response import ResponseFit
from driftopt.advising.skill import Skill
from driftopt.core.arrays import Array
from driftopt.models.gp.calibration import widening
from driftopt.models.regression import Weights

STRETCHES = 12
AHEAD = 0.05  # of the log's length: the time for which advice is given
LEAST_ODDS = 3.0  # logarithmic; a few readings can favour the controls so much by chance
BEST_SHARE = 0.1
# Both factors were set on simulated plants.
FLEXIBLE = 3.0  # the kernel's parameters are taken as certain, which flatters a flexible fit most
BEYOND = 1.5  # advice lies beyond the best readings, so it errs by more than they do


class Trust:
    """`sign` is 1 for an objective to minimize, -1 to maximize, and 0 for a mere limit."""

    def __init__(self, response: ResponseFit, sign: float) -> None:
        self._response, self._sign = response, sign
        count = len(response.rows)
        self._stretches = np.array_split(np.arange(count), min(STRETCHES, count))

    @cached_property
    def skill(self) -> Skill:
        """Whether held-out stretches of the log are foretold better with the controls."""
        fit, null_fit = self._response.fit, self._response.null_fit()
        without = [null_fit.evidence - null_fit.without(rows).evidence for rows in self._stretches]
        better = fit.evidence - self._held_out[0] - without
        error = better.std() * len(better) / max(len(better) - 1, 1) ** 0.5
        odds = min(better.sum(), fit.evidence - null_fit.evidence)
        shown = len(better) > 2 and better.sum() > error and odds > LEAST_ODDS
        reduction = -np.expm1(-better.sum() / len(fit.y))
        return Skill(bool(shown), float(reduction), int((better > 0).sum()), len(better))

    @cached_property
    def widening(self) -> float:
        """The factor that makes intervals hold, for a reading left out and for one far ahead."""
        response, fit = self._response, self._response.fit
        residuals = fit.y - fit.features @ fit.mean
        later = np.arange(1, len(residuals))
        earlier = np.maximum(later - 1 - later * 7 % max(int(AHEAD * len(later)), 1), 0)
        changes = residuals[later] - residuals[earlier], fit.disturbance.apart(earlier, later)
        return max(widening(each) for each in (response.left_out, changes) if len(each[0]))

    def corrected(self, features: Array, variance: Array, is_change: bool) -> tuple[Array, Array]:
        """The error to expect in `features` times the weights, and its true `variance`."""
        fit = self._response.fit
        widened = variance * (1 + FLEXIBLE * fit.freedom / len(fit.y))
        if is_change:  # if the disturbance is misjudged, the stretches disagree too much
            moves = np.square(features @ self._held_out[1].T)
            # Fresh trials may be most of what is known. Then they rightly move the fit far.
            unaided = self._without_latest.variance(features)
            moves[:, -1] *= np.minimum(2 * fit.variance(features) / (unaided + 1e-300), 1.0)
            widened = np.maximum(widened, moves.sum(axis=1) - variance)
        if not self._sign:
            return np.zeros(len(features)), widened
        # If the shape is wrong, as at the tip of a cone, the best readings move it too much.
        moved = features @ (fit.mean - self._without_best.mean)
        expected = self._without_best.variance(features) - fit.variance(features)
        error = BEYOND * np.sign(moved) * np.sqrt(np.maximum(moved**2 - expected / 2, 0.0))
        return error, widened + error**2

    @cached_property
    def _held_out(self) -> tuple[Array, Array]:
        """Without each stretch: the evidence, and how far the weights move."""
        fit = self._response.fit
        found = [(each.evidence, each.mean) for each in map(fit.without, self._stretches)]
        evidences, means = map(np.array, zip(*found, strict=True))
        return evidences, means - fit.mean

    @cached_property
    def _without_latest(self) -> Weights:
        return self._response.fit.without(self._stretches[-1])

    @cached_property
    def _without_best(self) -> Weights:
        response = self._response
        order = np.argsort(self._sign * response.effects())
        is_latest = response.period[order] == response.period[-1]
        count = round(BEST_SHARE * len(order))
        # Without most of the latest period, the fit would differ by the drift, whatever the shape.
        if 2 * is_latest[:count].sum() > is_latest.sum():
            order = order[~is_latest]
        return response.fit.without(order[:count])
