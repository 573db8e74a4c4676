"""How `auto` judges settings: by a cautious prediction, within the limits and the log's domain."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from driftopt.advising import outcomes
from driftopt.advising.auto.criteria import Criteria
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request
from driftopt.core.arrays import Array, Mask
from driftopt.data.columns import LARGEST_VALUE

CAUTION = 1.0  # deviations of the model's own error that are held against a setting
SLIGHT = 0.1  # a change below this share of the noise does not matter


class Assessment:
    """The prospects of the settings `X`, a row each."""

    def __init__(self, model: DriftingProcess, request: Request, X: Array) -> None:
        self.model, self.request, self.X = model, request, X
        self.criteria = criteria = Criteria(model, request, X)
        record = request.record
        self.cautious = np.empty((len(X), len(record.objectives)))
        """The objectives, to be minimized, on their own scales. Without any, the move's length."""
        self.expected = np.empty(self.cautious.shape)
        """The same without the caution."""
        self.chances = np.ones((len(X), len(record.outputs.names)))
        self.shortfall = np.zeros(len(X))
        """How far the limits are from holding with the required confidence; 0 if they do."""
        for i, name in enumerate(record.outputs.names):
            if i < len(record.objectives):
                self.expected[:, i], mean, std = criteria.cost(i)
                self.cautious[:, i] = mean + CAUTION * std
            if name in record.limits:
                above, below, scatter = criteria.margins(i)
                self.chances[:, i] = np.maximum(ndtr(above) - ndtr(-below), 0.0)
                # In the target's units: in deviations, ignorance would look like progress.
                margin = np.where(
                    self.chances[:, i] > 1e-6, ndtri(self.chances[:, i]), np.minimum(above, below)
                )
                missing = np.clip(ndtri(request.confidence) - margin, 1e-9, 1e9) * scatter
                self.shortfall += np.where(self.chances[:, i] < request.confidence, missing, 0.0)
        if not len(record.objectives):
            self.cautious = self.expected = request.moves(X)[:, None]
        undefined = np.isnan(self.cautious).any(axis=1) | np.isnan(self.chances).any(axis=1)
        self.cautious[undefined] = self.expected[undefined] = LARGEST_VALUE
        self.excess = model.domain.excess(request.inputs(X))
        """How far outside the log's domain; 0 within it."""
        self.excess[undefined] = self.shortfall[undefined] = 1e6  # such as a division by zero
        within = self.shortfall / (1 + self.shortfall)
        trusted = request.to_unit(np.clip(X, *model.trusted(request)))
        beyond = self.excess + np.abs(trusted - request.to_unit(X)).sum(axis=1)
        self.violation = request.with_rules(X, np.where(beyond > 1e-9, 1 + beyond, within))

    @property
    def slight(self) -> Array:
        return SLIGHT * self.criteria.noises

    @cached_property
    def gains(self) -> Array:
        """Over the current settings: the value, the low and the high end, by row and objective."""
        return self.criteria.gains(self.request.current)

    @cached_property
    def improves(self) -> Mask:
        """Where a gain is likely, and is computed or comes from a model that has shown skill.

        If the current settings are a guess, it must be likely over nine in ten of the usual ones.
        """
        shown = self.criteria.steered(range(len(self.slight)))
        likely = [
            self.criteria.gains(x, proven=True)[1] > self.slight
            for x in self.request.usual_settings
        ]
        return likely[0] & (np.mean(likely, axis=0) >= 0.9) & shown

    @cached_property
    def worth(self) -> Array:
        """The expected gains in the user's units."""
        request = self.request
        inputs, start = request.inputs(self.X), request.inputs(request.current[None])
        return outcomes.gains(self.model, request.record, inputs, start).value

    @cached_property
    def repays(self) -> Mask:
        """Where the gain is at least the smallest that is worth a move, if the user named one."""
        record = self.request.record
        least = np.array([record.min_gain.get(name, -np.inf) for name in record.objectives.names])
        return self.worth >= least if record.min_gain else np.ones(self.cautious.shape, dtype=bool)

    @cached_property
    def worsens(self) -> Mask:
        return self.gains[2] < 0

    def order(self) -> np.ndarray:
        """The rows, best first in the first objective."""
        return np.lexsort((self.cautious[:, 0], self.violation))
