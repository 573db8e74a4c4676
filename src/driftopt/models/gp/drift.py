"""How alike two periods of a drifting process are: slow drift, jumps, trends and returns."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.models.kernels import squared_distances

LONGEST_SEASON = 26
STATES = 2  # coordinates of a hidden state
USUAL_STEP, TAILS = 0.1, 2.0  # the scale and the degrees of freedom of Student's law for its steps


class Drift:
    """A covariance between the periods at `times`, and one more period after them."""

    prior_mean: Array
    prior_deviation: Array
    unit: Array | float = 2.0  # the longest first step of a search for the parameters

    def covariance(self, parameters: Array) -> Array:
        raise NotImplementedError

    def gradient(self, parameters: Array, outer: Array) -> Array:
        """The gradient of sum(outer * covariance); `outer` is symmetric, less the last period."""
        raise NotImplementedError

    def penalty(self, parameters: Array) -> tuple[float, Array | float]:
        """Minus the log of any prior besides the normal one, and its gradient."""
        return 0.0, 0.0


class Walk(Drift):
    """For long periods, each of which shows much by itself.

    It is a random walk that forgets, with its own step between each two periods (a long step is a
    jump), plus a straight trend, plus a cosine for each season that the times could show.
    Parameters, all logarithms: the usual step, each step's ratio to it, the other parts' variances.
    """

    def __init__(self, times: Array) -> None:
        times = np.append(times, times[-1] + 1)
        self._gaps = np.diff(times)
        span = times[-2] - times[0]
        centred = (times - times[:-1].mean()) / max(span, 4.0)
        single = np.append(self._gaps == 1, True)  # merged periods have no season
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


class HiddenState(Drift):
    """For short periods: a few unmeasured causes act like context, and their values are fitted.

    The state moves at a steady speed, plus steps that are mostly small and now and then long. So a
    few rows can place a new period, also near one long past. What it does not explain fades.
    Parameters: the logarithms of the speed and the fading, then each period's departure.
    """

    def __init__(self, times: Array) -> None:
        self._times = np.append(times, times[-1] + 1) - times[-1]
        self._lags = np.abs(self._times[:, None] - self._times)
        self._gaps = np.diff(times)[:, None]
        count = STATES * len(times)
        self.prior_mean = np.append([-2.5, -5.0], np.zeros(count))
        self.prior_deviation = np.append([1.0, 2.0], np.full(count, 5.0))
        self.unit = np.append([1.0, 2.0], np.full(count, USUAL_STEP))

    def covariance(self, parameters: Array) -> Array:
        states = self._states(parameters)
        return np.exp(-squared_distances(states, states) / 2 - np.exp(parameters[1]) * self._lags)

    def gradient(self, parameters: Array, outer: Array) -> Array:
        speed, fading = np.exp(parameters[:2])
        states, weights = self._states(parameters)[:-1], self.covariance(parameters)[:-1, :-1]
        weights *= outer
        by_state = 2 * (weights @ states - weights.sum(axis=1)[:, None] * states)
        by_speed = speed * (self._times[:-1] @ by_state[:, 0])
        by_fading = -fading * (weights * self._lags[:-1, :-1]).sum()
        return np.concatenate([[by_speed, by_fading], by_state.ravel()])

    def penalty(self, parameters: Array) -> tuple[float, Array]:
        departures = parameters[2:].reshape(-1, STATES)
        steps, widths = departures[1:] - departures[:-1], TAILS * USUAL_STEP**2 * self._gaps
        sizes = widths + (steps * steps).sum(axis=1, keepdims=True)
        by_step, gradient = (TAILS + STATES) * steps / sizes, np.zeros(len(parameters))
        gradient[2 + STATES :] = by_step.ravel()
        gradient[2:-STATES] -= by_step.ravel()
        return (TAILS + STATES) / 2 * np.log(sizes / widths).sum(), gradient

    def _states(self, parameters: Array) -> Array:
        states = np.append(parameters[2:], parameters[-STATES:]).reshape(-1, STATES)
        states[:, 0] += np.exp(parameters[0]) * self._times
        return states
