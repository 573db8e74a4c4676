"""What some settings might turn out to cost, in many worlds that the model finds equally likely."""

import numpy as np
from scipy.special import ndtr

from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request
from driftopt.advising.trials.scales import Scales
from driftopt.core.arrays import Array, Indices
from driftopt.models.gp.posterior import joint_samples
from driftopt.optimizers.trials import Belief

WORLDS = 256


class Prospects:
    """Of the settings `X`, now or in the next chunk, on the models' own scales.

    The worlds differ from the expected by `boldness` times what the model believes.
    """

    def __init__(
        self,
        model: DriftingProcess,
        request: Request,
        X: Array,
        next_chunk: bool,
        boldness: float,
        rng: np.random.Generator,
    ) -> None:
        self.X, self._boldness, record = X, boldness, request.record
        self._here = request.moves(X).argmin()
        self.beliefs: dict[str, Belief] = {}
        Z, readings, worlds = model.history.standardize(request.inputs(X)), [], []
        for name, target in model.named.items():
            mean, covariance = target.joint(Z, next_chunk)
            self.beliefs[name] = Belief(mean, covariance, target.noise)
            variance = np.maximum(covariance.diagonal(), 0) + target.noise
            readings.append((mean, target.trust.widening * np.sqrt(variance)))
            worlds.append(joint_samples(mean, boldness**2 * covariance, WORLDS, rng))
        scales, (means, scatters) = Scales(model, request, X), np.array(readings).transpose(1, 2, 0)
        noises = np.sqrt([target.noise for target in model.targets]) + 0 * means
        self.noises = scales.readings(means, noises)[1][:, : len(record.objectives)]
        self.readings, scatters = scales.readings(means, scatters)
        """New measurements, by row and output, in the user's units."""
        means, drawn = scales.outputs(means), scales.outputs(np.stack(worlds, axis=2))
        least, most = scales.least, scales.most
        self.chances = ndtr((most - means) / scatters) - ndtr((least - means) / scatters)
        """That they meet their limits."""
        self.safe = request.allows(X) & (self.chances >= request.confidence).all(axis=1)

        def excess(values: Array) -> Array:
            return np.fmin(np.maximum(least - values, values - most), 1e9).clip(-1e9).max(axis=-1)

        self.F, costs = scales.costs(means), scales.costs(drawn)
        self.errors = (costs - self.F) / boldness
        """Of the objectives `F`, by world, row and objective."""
        self.optimizes = bool(self.safe.any() and len(record.objectives))
        if self.optimizes:
            costs, expected = _weighed(costs, self.F, self.F[self.safe], rng)
        else:  # the first thing to find is settings that meet the limits
            costs, expected = excess(drawn), np.tile(excess(means), (WORLDS, 1))
        self.costs, self.expected = costs, expected
        """By world and row: what the settings cost there, and what is now expected of them."""
        self.allowed = self.safe if self.safe.any() else request.allows(X)

    def cautious_guesses(self) -> Indices:
        """The row that is best with a deviation held against it, by the taste of each world."""
        errors = (self.costs - self.expected) / self._boldness
        # Against the current settings, so that a wild extrapolation cannot vouch for itself.
        std = (errors - errors[:, [self._here]]).std(axis=0)
        return np.where(self.allowed, self.expected + std, np.inf).argmin(axis=1)

    def best_guess(self) -> int:
        return int(np.where(self.allowed, self.expected.mean(axis=0), np.inf).argmin())

    def chance_to_beat(self, row: int, rival: int) -> float:
        expected, drawn = (each[:, row] - each[:, rival] for each in (self.expected, self.costs))
        return float(np.mean(expected + (drawn - expected) / self._boldness < 0))


def _weighed(drawn: Array, F: Array, safe: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Objectives as one cost. Each world has its own taste, so trials spread along the front."""
    corners = safe[safe.argmin(axis=0)]
    spans = np.ptp(corners, axis=0) + drawn.std(axis=0).mean(axis=0) + 1e-9
    weights = rng.dirichlet(np.ones(F.shape[1]), (WORLDS, 1)) / spans

    def cost(values: Array) -> Array:
        losses = weights * (values - safe.min(axis=0))
        return losses.max(axis=2) + 0.05 * losses.sum(axis=2)

    return cost(drawn), cost(F)
