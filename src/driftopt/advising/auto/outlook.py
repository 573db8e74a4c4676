"""How `auto` judges settings: by a cautious prediction, within the limits and the evidence."""

import numpy as np
from scipy.special import ndtr, ndtri

from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request
from driftopt.core.arrays import Array

CAUTION = 1.0  # deviations of the model's own error that are held against a setting


class Outlook:
    """The prospects of the settings `X`, a row each."""

    def __init__(self, model: DriftingProcess, request: Request, X: Array) -> None:
        inputs = request.inputs(X)
        Z = model.history.standardize(inputs)
        signs = request.record.objectives.signs
        self.cautious = np.empty((len(X), len(signs)))
        """The objectives, to be minimized, on the models' own scales."""
        self.expected = np.empty(self.cautious.shape)
        """The same without the caution."""
        self.chances = np.ones((len(X), len(model.targets)))
        self.shortfall = np.zeros(len(X))
        """How far the limits are from holding with the required confidence; 0 if they do."""
        for i, target in enumerate(model.targets):
            mean, doubt, scatter = target.belief(Z)
            if i < len(signs):
                self.expected[:, i] = signs[i] * mean
                self.cautious[:, i] = self.expected[:, i] + CAUTION * doubt
            if request.record.targets[i] in request.record.limits:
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
        self.violation = request.with_rules(X, np.where(self.excess > 0, 1 + self.excess, within))

    def order(self) -> np.ndarray:
        """The rows, best first in the first objective."""
        return np.lexsort((self.cautious[:, 0], self.violation))
