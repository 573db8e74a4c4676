"""How `auto` judges settings: by a cautious prediction, within the limits and the evidence."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request
from driftopt.core.arrays import Array, Mask
from driftopt.models.gp.calibration import INTERVAL

CAUTION = 1.0  # deviations of the model's own error that are held against a setting
SLIGHT = 0.1  # a change below this share of the noise does not matter


class Outlook:
    """The prospects of the settings `X`, a row each."""

    def __init__(self, model: DriftingProcess, request: Request, X: Array) -> None:
        self.model, self.request, self.X = model, request, X
        inputs = request.inputs(X)
        self._Z = Z = model.history.standardize(inputs)
        signs = request.record.objectives.signs
        self.cautious = np.empty((len(X), len(signs)))
        """The objectives, to be minimized, on the models' own scales."""
        self.expected = np.empty(self.cautious.shape)
        """The same without the caution."""
        self.chances = np.ones((len(X), len(model.targets)))
        self.shortfall = np.zeros(len(X))
        """How far the limits are from holding with the required confidence; 0 if they do."""
        for i, target in enumerate(model.targets):
            if i < len(signs):
                mean, doubt = target.belief(Z)
                self.expected[:, i] = signs[i] * mean
                self.cautious[:, i] = self.expected[:, i] + CAUTION * doubt
            if request.record.targets[i] in request.record.limits:
                mean, scatter = target.reading(Z)
                least, most = target.scaled.convert(np.array([request.least[i], request.most[i]]))
                above, below = (mean - least) / scatter, (most - mean) / scatter
                self.chances[:, i] = np.maximum(ndtr(above) - ndtr(-below), 0.0)
                # In the target's units: in deviations, ignorance would look like progress.
                margin = np.where(
                    self.chances[:, i] > 1e-6, ndtri(self.chances[:, i]), np.minimum(above, below)
                )
                missing = np.clip(ndtri(request.confidence) - margin, 1e-9, 1e9) * scatter
                self.shortfall += np.where(self.chances[:, i] < request.confidence, missing, 0.0)
        self.excess = model.evidence.excess(inputs)
        """How far outside the evidence; 0 within it."""
        within = self.shortfall / (1 + self.shortfall)
        trusted = request.to_unit(np.clip(X, *model.trusted(request)))
        beyond = self.excess + np.abs(trusted - request.to_unit(X)).sum(axis=1)
        self.violation = request.with_rules(X, np.where(beyond > 1e-9, 1 + beyond, within))
        self._objectives = model.targets[: len(signs)]
        self.slight = SLIGHT * np.array([target.noise for target in self._objectives]) ** 0.5

    @cached_property
    def gains(self) -> Array:
        """Over the current settings: the value, the low and the high end, by row and objective."""
        return self._gains(self.request.current)

    def _gains(self, settings: Array) -> Array:
        request = self.request
        start = self.model.history.standardize(request.inputs(settings[None]))
        shifts = np.stack([target.shift(self._Z, start) for target in self._objectives], axis=2)
        return -request.record.objectives.signs * shifts[0] + INTERVAL[:, :, None] * shifts[1]

    @cached_property
    def improves(self) -> Mask:
        """Where a gain is likely, and the model has shown skill on rows that it did not see.

        If the current settings are a guess, it must be likely over nine in ten of the usual ones.
        """
        shown = np.array([target.trust.skill.shown for target in self._objectives])
        likely = [self._gains(each)[1] > self.slight for each in self.request.habits]
        return likely[0] & (np.mean(likely, axis=0) >= 0.9) & shown

    @cached_property
    def worsens(self) -> Mask:
        return self.gains[2] < 0

    def order(self) -> np.ndarray:
        """The rows, best first in the first objective."""
        return np.lexsort((self.cautious[:, 0], self.violation))
