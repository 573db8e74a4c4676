"""What the model of one measured column predicts."""

from functools import cached_property

import numpy as np

from driftopt.advising.auto.feedback import reactions
from driftopt.advising.auto.history import History
from driftopt.advising.auto.pooled import pooled_correction
from driftopt.advising.auto.response import ResponseFit
from driftopt.advising.auto.trust import AHEAD, Trust
from driftopt.core.arrays import Array
from driftopt.models.gp.calibration import INTERVAL
from driftopt.models.gp.scaling import spread

BATCH_ROWS, POOLED_ROWS = 2_000, 6_000
ABSURD = 30  # spreads from the median


class ResultModel:
    """Settings `Z` are standardized, and taken to have been held until the result has settled."""

    def __init__(
        self,
        history: History,
        Z: Array,
        index: int,
        sign: float,
        delay: float | None,
        rng: np.random.Generator,
    ) -> None:
        rows, column = history.readings(index), history.values[:, history.inputs.shape[1] + index]
        self.readings, self.held = len(rows), len(rows) < 0.9 * np.isfinite(column).sum()
        self.response = response = ResponseFit(history, Z, rows, column[rows], delay, rng)
        self.scaled, self.lag = response.scaled, response.timing.lag
        self.trust = Trust(response, sign)
        self.reactions = reactions(history, Z, rows, self.scaled.convert(column[rows]))
        self._features, self._fit = response.features, response.fit
        self._latest = response.features.latest
        seen, variances = self._ahead(history.clock[-1] + 1 + np.linspace(0, AHEAD * len(Z), 64))
        self._seen = seen.mean(axis=0, keepdims=True)
        self.noise = float(variances.mean() + np.var(seen @ np.append(1.0, -self._fit.mean)))
        """The variance of the readings ahead around their mean."""

    def belief(self, Z: Array) -> tuple[Array, Array]:
        """On the model's scale: the mean and its deviation, if the model is right."""
        mean, variance, _ = self._level(Z, self._latest, self._seen)
        return mean, variance**0.5

    def reading(self, Z: Array) -> tuple[Array, Array]:
        """On the model's scale: the mean of a new measurement, and its deviation."""
        mean, variance, features = self._level(Z, self._latest, self._seen)
        error, variance = self.trust.corrected(features, variance, is_change=False)
        return mean + error, self.trust.widening * np.sqrt(variance + self.noise)

    def joint(self, Z: Array, next_chunk: bool) -> tuple[Array, Array]:
        """On the model's scale: the means, now or in the next chunk, and their covariance."""
        period = self._latest + next_chunk
        own = self._features(Z, period)
        rest = self._features.prior(Z, Z, period) - own @ own.T
        mean, _, features = self._level(Z, period, self._seen * (not next_chunk))
        spread = self._fit.spread(features)
        return mean, spread @ spread.T + rest

    def shift(self, Z: Array, start: Array) -> tuple[Array, Array]:
        """On the model's scale: the mean's change on moving from `start`, and its deviation."""
        features, rest = self._features.of(Z, self._latest, start)
        variance = self._fit.variance(features) + rest
        error, variance = self.trust.corrected(features, variance, is_change=True)
        is_move = (start != Z).any(axis=1)
        return (features @ self._fit.mean + error) * is_move, variance**0.5 * is_move

    def expected(self, Z: Array) -> Array:
        batches = np.array_split(Z, 1 + len(Z) // BATCH_ROWS)
        means = [self._features(each, self._latest) @ self._fit.mean for each in batches]
        lingering = self._seen @ np.append(1.0, -self._fit.mean)
        return self.scaled.restore(np.concatenate(means) + lingering)

    def measurements(self, Z: Array) -> Array:
        """Rows: the value, and the low and high end of the interval of a new measurement."""
        return self._band(*self.reading(Z), self.belief(Z)[1])

    def level(self, Z: Array) -> Array:
        """The same three rows for the mean of such measurements."""
        return self.scaled.restore(self.reading(Z)[0] + INTERVAL * self.belief(Z)[1])

    def change(self, Z: Array, start: Array) -> Array:
        """The same three rows for the change of the mean on moving from `start`."""
        base, (mean, deviation) = self.reading(start)[0], self.shift(Z, start)
        return self.scaled.restore(base + mean + INTERVAL * deviation) - self.scaled.restore(base)

    def forecast(self, Z: Array, covariances: Array, clock: Array) -> Array:
        """The same for readings in the next chunk, given what `Lag.lagged` gives for them."""
        response, (seen, noise) = self.response, self._ahead(clock)
        mean, variance, _ = self._level(Z, self._latest + 1, seen)
        variance = np.maximum(variance, self._level_variance)
        band = self._band(mean, self.trust.widening * np.sqrt(variance + noise), variance**0.5)
        # The mean of two unlike forecasts is seldom far behind the better, and often ahead.
        band[0] = np.clip((band[0] + self._pooled(Z)) / 2, band[1], band[2])
        added = response.timing.unsettled(covariances)
        return band * np.exp(added) if response.is_skewed else band + added

    def _level(self, Z: Array, period: int, seen: Array) -> tuple[Array, Array, Array]:
        """The mean, its variance and its features, with what lingers of the disturbance."""
        features, rest = self._features.of(Z, period)
        features -= seen[:, 1:]
        return features @ self._fit.mean + seen[:, 0], self._fit.variance(features) + rest, features

    def _ahead(self, clock: Array) -> tuple[Array, Array]:
        """What lingers at these times of the filtered [y, features], and the new variance."""
        found = self._fit.filtered
        seen, variances = self._fit.disturbance.ahead(clock, found.covariance)
        return seen @ found.state, variances

    def _band(self, mean: Array, scatter: Array, std: Array) -> Array:
        value, low, high = mean + INTERVAL * scatter
        # Far from the data a polynomial runs wild. Once its error exceeds the target's whole
        # spread, the value falls back towards the latest median, which is 0 on this scale.
        value /= np.maximum(std / np.exp(self.scaled.log_scales[-1]), 1.0) ** 2
        return self.scaled.restore(np.array([value, np.fmin(low, value), np.fmax(high, value)]))

    def _pooled(self, Z: Array) -> Array:
        response, y = self.response, self.scaled.y
        rows = np.flatnonzero(np.abs(y - np.median(y)) <= ABSURD * spread(y))
        rows = rows[:: 1 + len(rows) // POOLED_ROWS]
        past, y = response.Z[rows], self.scaled.restore(y[rows])
        fitted, plain = (np.clip(self.expected(each), y.min(), y.max()) for each in (past, Z))
        known, later = (self._features(each, self._latest) for each in (past, Z))
        correction = pooled_correction(known, y - fitted, response.clock[rows], later)
        return np.clip(plain + correction, y.min(), y.max())

    @cached_property
    def _level_variance(self) -> float:
        """The least variance of the next chunk's level: fitted seasons can seem to foretell it."""
        middles = np.tile(self.response.Z.mean(axis=0), (self._latest + 1, 1))
        levels = self._features(middles, np.arange(len(middles))) @ self._fit.mean
        return float(np.sum(np.diff(levels) ** 2) / max(2 * self._latest, 1))
