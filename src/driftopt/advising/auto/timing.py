"""How one result behaves in time: its lag, its disturbance and its jumps.

These are found with a plain quadratic in the inputs, which is quick enough to fit many times.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import fft

from driftopt.advising.auto.history import History
from driftopt.advising.auto.jumps import find_jumps
from driftopt.advising.auto.lags import LagFilter, pairs
from driftopt.advising.auto.periods import RECENT_CHUNKS, thinned
from driftopt.core.arrays import Array, Indices, Mask
from driftopt.models.disturbance import Disturbance
from driftopt.models.gp.calibration import excess_variance
from driftopt.models.gp.scaling import WILD, spread
from driftopt.models.regression import Regression

STUDIED = 6_000  # readings
FEWEST = 20  # readings, to look for a lag or a cycle
LAG_EVIDENCE = 6.0  # the log odds that outweigh having tried many lags


class Timing:
    """Of the readings `y` at these `rows` of the history. A given `delay` is not estimated."""

    def __init__(
        self, history: History, Z: Array, rows: Indices, y: Array, delay: float | None
    ) -> None:
        self._history, self._Z, self._rows, self._y = history, Z, rows, y
        self._chunks = np.unique(history.chunks[rows], return_inverse=True)[1]
        first = self._chunks.searchsorted(self._chunks[-1] - RECENT_CHUNKS + 1)
        self._studied = first + thinned(len(rows) - first, STUDIED)
        self.lag, self._is_free = LagFilter(delay or 0.0), delay is None
        self.jumps, self.jump_sizes = np.zeros(0, np.intp), np.zeros(0)
        """The readings at which the level jumps, and by about how much in `settled`."""
        self._fit = self._fitted(None)
        if len(self._studied) >= FEWEST:
            for _ in range(2):  # a wrong lag misleads about the disturbance, and so on back
                before, self.lag = self.lag, self._best_lag()
                if self.lag == before:
                    break
                self._fit = self._fitted(self._fit.disturbance)
            if length := _cycle(self._fit):
                self._fit = self._fitted(self._fit.disturbance.with_cycle(length))
        self._find_jumps()
        if len(self.jumps):
            # What is beyond doubt is taken out, since it would only drown the arithmetic.
            sizes, reach = self.jump_sizes, WILD / 2 * self.unit
            self.jump_sizes = np.clip(sizes, -reach, reach)
            to_come = np.append((sizes - self.jump_sizes)[::-1].cumsum()[::-1], 0.0)
            self._y = y + to_come[self.jumps.searchsorted(np.arange(len(y)), side="right")]
            self._fit = self._fitted(self._fit.disturbance)
        self.disturbance = self._fit.disturbance

    def settled(self, readings: Indices) -> tuple[Array, Array]:
        """The inputs that these readings felt, and what they would read at rest."""
        lagged, covariances = self._lagged(self.lag, readings)
        return lagged, self._y[readings] - self.unsettled(covariances)

    def unsettled(self, covariances: Array) -> Array:
        """What is added to a reading by the covariances that `LagFilter.lagged` gives."""
        return covariances @ self._fit.mean[: covariances.shape[1]] * self.unit / self._Z.shape[1]

    def _lagged(self, lag: LagFilter, readings: Indices) -> tuple[Array, Array]:
        history = self._history
        return lag.lagged(history.clock, self._Z, history.controls, self._rows[readings])

    def _quadratic(self, lag: LagFilter, readings: Indices, seen: Mask | bool = True) -> Array:
        """Features that together have about the variance of the result."""
        lagged, covariances = self._lagged(lag, readings)
        lagged *= seen
        numbers, count = lagged[:, : len(self._history.numbers)], lagged.shape[1]
        first, second = pairs(numbers.shape[1])
        products = numbers[:, first] * numbers[:, second] - (first == second)
        return np.hstack([covariances / count, lagged / count**0.5, products / count])

    def _trends(self, lag: LagFilter, readings: Indices) -> Array:
        """Features that let the slope of each control change steadily over these readings."""
        lagged = self._lagged(lag, readings)[0][:, self._history.controls]
        return lagged * np.linspace(-2, 2, len(readings))[:, None] / lagged.shape[1] ** 0.5

    def _fitted(self, start: Disturbance | None) -> Regression:
        studied = self._studied
        blocks = np.unique(self._chunks[studied], return_inverse=True)[1]
        parts = np.split(self._y[studied], np.flatnonzero(np.diff(blocks)) + 1)
        centre = np.median(self._y[studied])
        y = np.hstack([each - (np.median(each) if len(each) > 2 else centre) for each in parts])
        self.unit = spread(y) or 1.0
        y /= self.unit
        steps = (studied[:, None] < self.jumps) * self.jump_sizes / self.unit
        self._offsets = np.hstack([2 * np.eye(len(parts))[blocks], steps])
        features = np.hstack([self._quadratic(self.lag, studied), self._offsets])
        start = start or Disturbance.guess(self._history.clock[self._rows[studied]], 0.3)
        fit = Regression(replace(start, extra=100 * y**2 * (np.abs(y) > WILD)), features, y)
        for evaluations in (10, 12):
            fit = fit.tuned(evaluations)
            fit = fit.with_extra(excess_variance(*fit.left_out()))
        return fit

    def _best_lag(self) -> LagFilter:
        fit, clock = self._fit, self._history.clock
        longest = len(clock) / 8

        def fitness(features: Array) -> float:
            other = Regression(fit.disturbance, np.hstack([features, self._offsets]), fit.y)
            # The disturbance was sized for another lag, so its scale is left free.
            return other.evidence + other.misfit / 2 - len(fit.y) / 2 * np.log(other.misfit + 1e-9)

        @cache
        def evidence(lag: LagFilter) -> float:
            return fitness(self._quadratic(lag, self._studied))

        def price(lag: LagFilter) -> float:
            simple = LAG_EVIDENCE * (self._is_free * bool(lag.delay) + bool(lag.settling))
            return simple * len(fit.y) ** 0.5 / 30 + simple

        def score(lag: LagFilter) -> float:
            # Held readings can leave delays tied. The longest is when the setting was made.
            return evidence(lag) - price(lag) + 1e-7 * lag.delay

        def drifting(lag: LagFilter) -> float:
            features = [self._quadratic(lag, self._studied), self._trends(lag, self._studied)]
            return fitness(np.hstack(features)) - price(lag)

        def neighbours(lag: LagFilter) -> list[LagFilter]:
            delay, settling, _ = lag
            moves = {1, max(round(delay / 8), 1), max(round((delay + settling) / 3), 1)}
            found = [lag._replace(settling=settling * f or 1.0) for f in (0.5, 0.8, 1.25, 2)]
            found += [lag._replace(settling=0.0), lag._replace(of_context=not lag.of_context)]
            for move in [*moves, *(-each for each in moves)] * self._is_free:
                found.append(lag._replace(delay=delay + move))
                found.append(lag._replace(delay=delay + move, settling=max(settling - move, 0.0)))
            return [
                each
                for each in found
                if each.delay >= 0 and each.settling <= longest and not 0 < each.settling < 0.4
                if each.of_context or not self._history.controls.all()
            ]

        scales = 3.0 ** np.arange(int(np.log(longest) / np.log(3)) + 1)
        starts = [self.lag._replace(settling=each) for each in scales]
        if self._is_free:
            starts += [LagFilter(each) for each in self._correlation_peaks(longest)]
        if not self._history.controls.all():
            starts += [each._replace(of_context=False) for each in starts]
        best = max([each for each in [self.lag, *starts] if any(each[:2])], key=evidence)
        if evidence(best) > evidence(self.lag) + 2 or any(self.lag[:2]):
            while (better := max([best, *neighbours(best)], key=score)) != best:
                best = better
        best, none = (
            max(self.lag, best, key=score),
            LagFilter(0.0 if self._is_free else self.lag.delay),
        )
        # A very slow response is no response, and wins wherever the controls do nothing.
        null_fit = fitness(self._quadratic(none, self._studied, ~self._history.controls))
        if not any(best[:2]) or score(best) <= null_fit:
            return none
        # The extra terms of a settling time can also stand in for an optimum that moves.
        at_once = best._replace(settling=0.0)
        if best.settling and drifting(best) < drifting(at_once):
            return max(none, at_once, key=score)
        return best

    def _correlation_peaks(self, longest: float) -> list[float]:
        """The delays at which moves of the controls correlate most with surprises in the result."""
        history, fit = self._history, self._fit
        rows = self._rows[self._studied]
        first = max(0, rows[-1] - 100_000)
        Z = self._Z[first : rows[-1] + 1, history.controls][:, :20]
        null_fit = Regression(fit.disturbance, self._offsets, fit.y)
        surprises = np.zeros(len(Z))
        surprises[rows[rows >= first] - first] = null_fit.mean_gradient()[rows >= first]
        size, count = fft.next_fast_len(2 * len(Z)), int(min(longest, len(Z) - 1)) + 1
        spectra = fft.rfft(np.hstack([Z, Z**2 - np.mean(Z**2, axis=0)]), size, axis=0).conj()
        products = fft.irfft(spectra * fft.rfft(surprises, size)[:, None], size, axis=0)[:count]
        strength = (products**2 / (np.mean(products**2, axis=0) + 1e-300)).sum(axis=1)
        padded = np.pad(strength, 1)
        peaks = np.flatnonzero((strength >= padded[:-2]) & (strength >= padded[2:]))
        peaks = peaks[np.argsort(-strength[peaks])[:3]]
        spans = [history.clock[k:] - history.clock[:-k] for k in {1, *peaks.tolist()} - {0}]
        return sorted(float(np.median(each).round()) for each in spans)

    def _find_jumps(self) -> None:
        count, width = len(self._y), self._fit.features.shape[1] - self._offsets.shape[1]
        readings = np.arange(max(count - 200_000, self._studied[0]), count)
        features = self._quadratic(self.lag, readings)
        rest = self._y[readings] - self.unit * features @ self._fit.mean[:width]
        # A shift that comes with an unusual move of the inputs may well be its effect.
        moves = np.linalg.norm(np.diff(features, axis=0, prepend=features[:1]), axis=1)
        edges = np.flatnonzero(np.diff(self._chunks[readings])) + 1
        places, self.jump_sizes = find_jumps(rest, moves <= 4 * np.median(moves), edges)
        self.jumps = readings[places]


def _cycle(fit: Regression) -> float:
    """The length of a cycle that stands out in what the fit leaves, such as a day's; or 0."""
    clock = fit.disturbance.clock - fit.disturbance.clock[0]
    step = max(np.quantile(np.diff(clock), 0.2), clock[-1] / 2**18)
    series = np.bincount((clock / step).round().astype(int), fit.errors)
    size = fft.next_fast_len(4 * len(series))
    power = np.abs(fft.rfft(series, size)) ** 2 / (fit.errors @ fit.errors + 1e-300)
    peak = 16 + int(power[16:].argmax())  # four cycles at least
    return size * step / peak if power[peak] > np.log(len(series)) + 4 else 0.0
