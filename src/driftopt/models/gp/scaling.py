"""The scale on which a target is modelled."""

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.models.gp.kernel import TrainingSet
from driftopt.models.gp.priors import for_chunks

WILD = 8.0  # spreads from a period's median


class Scaled:
    """A target, or its logarithm, in units of its spread within the periods.

    Period k has the next `counts[k]` rows of `y`; `merged` marks those made of several chunks.
    """

    def __init__(self, y: Array, counts: Indices, merged: Mask, logged: bool) -> None:
        self.logged = logged
        y = np.log(y) if logged else y
        parts = np.split(y, counts.cumsum()[:-1])
        centres = np.array([np.median(part) for part in parts])
        spreads = np.array([spread(part) for part in parts])
        telling = (spreads > 1e-12 * np.abs(centres)) & (counts > 2)
        telling &= ~merged  # a merged period's spread includes chunk offsets
        log_scales, variation = np.zeros(len(parts)), 0.05**2
        if telling.any():
            logs, freedom = np.log(spreads[telling]), counts[telling] - 1
            typical = np.average(logs, weights=freedom)
            self.unit = float(np.exp(typical))
            # How much a log spread varies by the luck of the rows when the scale is the same.
            chance = 0.12 + 1 / (freedom * _independent_share(y - np.repeat(centres, counts)))
            variation = max(np.mean((logs - typical) ** 2 - chance), variation)
            log_scales[telling] = (logs - typical) * variation / (variation + chance)
        else:
            self.unit = max(spread(y), 1e-9 * np.abs(y).max()) or 1e-9
        # Offsets beyond this would only drown the arithmetic; the process sees them cut short.
        self._centres = np.clip((centres - centres[-1]) / self.unit, -100, 100)
        bases = centres - self._centres * self.unit
        self._base = bases[-1]
        self.y = (y - np.repeat(bases, counts)) / self.unit
        steps = np.diff(self._centres, prepend=self._centres[0])
        rows = float(np.median(counts))
        self.log_scales = log_scales
        self.priors = for_chunks(log_scales, variation**0.5, np.mean(steps**2) / 4 + 0.05, rows)

    def convert(self, values: Array) -> Array:
        """From the user's units to this scale, in the latest period."""
        if self.logged:
            values = np.log(values, out=np.full(len(values), -np.inf), where=values > 0)
        return (values - self._base) / self.unit

    def restore(self, values: Array) -> Array:
        """The inverse of `convert`."""
        values = values * self.unit + self._base
        return np.exp(np.minimum(values, 300.0)) if self.logged else values

    def rows(self, Z: Array, chosen: Indices, period: Indices) -> TrainingSet:
        """Training rows. Wild values start out discounted, or they would steer the first fit."""
        y = self.y[chosen]
        wildness = np.abs(y - self._centres[period]) / np.exp(self.log_scales[period])
        return TrainingSet(Z, y, period, np.where(wildness > WILD, 100 * wildness**2, 1.0))


def spread(y: Array) -> float:
    """The standard deviation, with wild values drawn in."""
    centre = np.median(y)
    reach = 4 * np.quantile(np.abs(y - centre), 0.8, method="lower")
    return float(np.std(np.clip(y, centre - reach, centre + reach) if reach else y))


def _independent_share(y: Array) -> float:
    """How many independent rows each row of a series is worth, by its correlation with the next."""
    correlation = np.clip(1 - (spread(np.diff(y)) / (spread(y) or 1.0)) ** 2 / 2, 0.0, 0.999)
    return float((1 - correlation) / (1 + correlation))


def may_be_logged(y: Array, period: Indices) -> bool:
    """Whether the logarithm fits "a level per period plus noise" clearly better than `y` does."""

    def variance(values: Array) -> float:
        means = np.bincount(period, values) / np.bincount(period)
        return float(np.var(values - means[period]))

    return variance(np.log(y)) * np.exp(2 * np.log(y).mean()) < 0.7 * variance(y)


class Compressed:
    """A scale that is linear within `width` of `origin` and logarithmic beyond, with unit spread.

    Steep walls far from the values that matter then take no more of the model than they deserve.
    """

    def __init__(self, y: Array, origin: float, width: float) -> None:
        self._origin, self._width = origin, width
        compressed = np.arcsinh((y - origin) / width)
        self._mean, self._unit = compressed.mean(), compressed.std() or 1.0

    def convert(self, y: Array | float) -> Array:
        return (np.arcsinh((y - self._origin) / self._width) - self._mean) / self._unit

    def restore(self, values: Array) -> Array:
        return self._origin + self._width * np.sinh(self._angle(values))

    def slopes(self, values: Array) -> tuple[Array, Array]:
        """The first and second derivative of `restore`."""
        angle, first = self._angle(values), self._width * self._unit
        return first * np.cosh(angle), first * self._unit * np.sinh(angle)

    def _angle(self, values: Array) -> Array:
        return np.clip(values * self._unit + self._mean, -40, 40)


def linear(y: Array) -> Compressed:
    """A scale of unit spread that compresses nothing."""
    centre, largest = y.mean(), np.abs(y).max()
    size = y.std() if y.std() > 1e-12 * largest else largest or 1.0
    return Compressed(centre + np.array([-size, size]), centre, 1e6 * size)
