"""How alike two periods of a drifting process are: slow drift, jumps, trends and returns."""

import numpy as np

from driftopt.core.arrays import Array, Mask

LONGEST_SEASON = 26


class Drift:
    """A covariance between the periods at `times`, and one more period after them."""

    prior_mean: Array
    prior_deviation: Array

    def covariance(self, parameters: Array) -> Array:
        raise NotImplementedError

    def gradient(self, parameters: Array, outer: Array) -> Array:
        """The gradient of sum(outer * covariance); `outer` is symmetric, less the last period."""
        raise NotImplementedError


class WalkDrift(Drift):
    """For long periods, each of which shows much by itself.

    It is a random walk that forgets, with its own step between each two periods (a long step is a
    jump), plus a straight trend, plus a cosine for each season that the times could show.
    Parameters, all logarithms: the usual step, each step's ratio to it, the other parts' variances.
    """

    def __init__(self, times: Array, merged: Mask | bool = False, ahead: float = 1.0) -> None:
        single = np.append(np.ones(len(times)) - merged, 1)  # merged periods have no season
        times = np.append(times, times[-1] + ahead)
        self._gaps = np.diff(times)
        span = times[-2] - times[0]
        damped = np.minimum(times, times[-2] + 1)  # a trend is not carried far
        centred = (damped - times[:-1].mean()) / max(span, 4.0)
        lengths = np.arange(2, min(span, LONGEST_SEASON) + 1)
        lengths = lengths[(lengths <= 13) | (lengths % 2 == 0)]
        lags = times[:, None] - times
        seasons = [np.cos(2 * np.pi * lags / each) * np.outer(single, single) for each in lengths]
        self._parts = np.array([np.outer(centred, centred), *seasons])
        steps = len(self._gaps) - 1
        self.prior_mean = np.array([-2.0, *[0.0] * steps, -0.5, *[-3.5] * len(seasons)])
        self.prior_deviation = np.array([1.5, *[1.5] * steps, 2.0, *[2.5] * len(seasons)])

    def covariance(self, parameters: Array) -> Array:
        _, apart, variances = self._unpack(parameters)
        return np.exp(-np.abs(apart)) + np.tensordot(variances, self._parts, 1)

    def gradient(self, parameters: Array, outer: Array) -> Array:
        steps, apart, variances = self._unpack(parameters)
        apart = apart[:-1, :-1]
        by_place = -2 * (outer * np.sign(apart) * np.exp(-np.abs(apart))).sum(axis=1)
        by_step = by_place[::-1].cumsum()[::-1][1:] * steps[:-1]
        by_variance = variances * np.tensordot(self._parts[:, :-1, :-1], outer, 2)
        return np.concatenate([[by_step.sum()], by_step, by_variance])

    def _unpack(self, parameters: Array) -> tuple[Array, Array, Array]:
        usual, ratios, variances = np.split(np.exp(parameters), [1, len(self._gaps)])
        coming = ratios.mean() if len(ratios) else 1.0
        steps = usual * np.append(ratios, coming) * self._gaps
        places = np.append(0.0, steps.cumsum())
        return steps, places[:, None] - places, variances


class TreeDrift(Drift):
    """For short periods, of which each continues an earlier one: the last, or one that returns.

    It is a smooth drift in time, plus a random walk along that tree, with the given `distances`.
    Parameters, all logarithms: the drift's speed, the walk's variance and its rate of forgetting.
    """

    prior_mean = np.array([-2.5, 0.0, 0.0])
    prior_deviation = np.array([1.0, 1.5, 0.7])

    def __init__(self, times: Array, distances: Array) -> None:
        times = np.append(times, times[-1] + 1)
        self._squared_lags = (times[:, None] - times) ** 2
        self._distances = np.pad(distances, (0, 1), mode="edge")

    def covariance(self, parameters: Array) -> Array:
        return self.parts(parameters).sum(axis=0)

    def parts(self, parameters: Array) -> Array:
        """The smooth drift and the walk."""
        speed, variance, rate = np.exp(parameters)
        exponents = [
            -(speed**2) / 2 * self._squared_lags,
            np.log(variance) - rate * self._distances,
        ]
        return np.exp(np.maximum(exponents, -60))

    def gradient(self, parameters: Array, outer: Array) -> Array:
        speed, _, rate = np.exp(parameters)
        smooth, walk = self.parts(parameters)[:, :-1, :-1] * outer
        by_speed = -(speed**2) * (smooth * self._squared_lags[:-1, :-1]).sum()
        return np.array([by_speed, walk.sum(), -rate * (walk * self._distances[:-1, :-1]).sum()])
