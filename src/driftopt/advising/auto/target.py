"""One measured column's model, and how far to trust it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from driftopt.advising.auto.history import History
from driftopt.advising.auto.summary import summarize
from driftopt.core.arrays import Array, Mask
from driftopt.models.gp.calibration import INTERVAL, discount_outliers, widening
from driftopt.models.gp.drift import Walk
from driftopt.models.gp.fit import tune
from driftopt.models.gp.kernel import Kernel
from driftopt.models.gp.posterior import Process
from driftopt.models.gp.scaling import Scaled, may_be_logged

TUNING_ROWS = 600
TUNING_STEPS = (10, 8, 10)  # outliers are judged anew between these rounds

# A search ends where the model errs in its favour, and the fitted scales are taken as certain. So
# the model's own deviation is multiplied by these factors, which were set on simulated plants.
LEVEL_DOUBT = 2.0
GAIN_DOUBT = 1.5
FAINT_GAIN_DOUBT = 2.5  # while it is unclear that the controls do anything at all
CLEAR_EFFECT = 10.0  # of `Target.effect`
SLIGHT = 0.05  # a gain below this share of the noise is not worth a move


class Target:
    def __init__(self, history: History, y: Array, rng: np.random.Generator) -> None:
        chosen, period = history.sample(TUNING_ROWS, rng)
        Z, merged = history.standardize(history.inputs[chosen]), history.chunk_counts > 1

        def attempt(logged: bool) -> tuple[float, Scaled, Process]:
            scaled = Scaled(y, history.counts, merged, logged)
            kernel = Kernel(
                history.groups, history.curved, Walk(history.times), merged, scaled.priors
            )
            rows = scaled.rows(Z, chosen, period)
            theta, loss = tune(kernel, kernel.start, rows, TUNING_STEPS[0])
            # With the Jacobian, both scales are judged as densities of the user's values.
            loss += len(chosen) * np.log(scaled.unit) + (np.log(y[chosen]).sum() if logged else 0)
            return loss, scaled, Process(kernel, theta, rows)

        attempts = [attempt(False)]
        if y.min() > 0 and may_be_logged(y[chosen], period):
            attempts.append(attempt(True))
        _, self.scaled, process = min(attempts, key=lambda each: each[0])
        kernel, ordinary = process.kernel, np.ones(len(chosen))
        for steps in TUNING_STEPS[1:]:
            rows = discount_outliers(process, ordinary)
            process = Process(kernel, tune(kernel, process.theta, rows, steps)[0], rows)
        self._pilot, self._controls = process, history.controls
        self._widening = widening(process.left_out(ordinary))
        self.outlier_share = float(np.mean(process.rows.noise > 10))
        if len(chosen) < len(y):
            cells = summarize(history, self.scaled.y, process, rng)
            cleaned = discount_outliers(Process(kernel, process.theta, cells), cells.noise)
            process = Process(kernel, process.theta, cleaned)
        self.process = process

    @cached_property
    def effect(self) -> float:
        """How much better left-out rows are predicted with the controls than without them.

        It is a log likelihood ratio: near 0 on pure noise, and growing with the rows otherwise.
        """
        full, rows = self._pilot, self._pilot.rows
        blind = Process(full.kernel, full.theta, replace(rows, Z=rows.Z * ~self._controls))
        noise = full.kernel.noise(full.parameters, rows)
        without, with_controls = (
            np.sum(each.left_out(rows.noise)[0] ** 2 / noise) + 1e-12 for each in (blind, full)
        )
        return float(len(noise) / 2 * np.log(without / with_controls))

    @cached_property
    def _level_variance(self) -> float:
        """The least doubt about the next chunk's level: fitted seasons can seem to foretell it."""
        process = self.process
        middle = process.rows.Z.mean(axis=0, keepdims=True)
        levels = [process.mean(middle, period)[0] for period in range(process.latest + 1)]
        return float(np.sum(np.diff(levels) ** 2) / max(2 * process.latest, 1))

    def belief(self, Z: Array, ahead: int = 0) -> tuple[Array, Array, Array]:
        """On the model's scale: the mean, its deviation, and that of a new measurement."""
        mean, variance = self.process.predict(Z, self.process.latest)
        doubt, unforeseen = np.sqrt(variance), (LEVEL_DOUBT**2 - 1) * variance + self.process.noise
        if ahead:
            mean, variance = self.process.predict(Z, self.process.latest + 1)
            variance = np.maximum(variance, doubt**2 + self._level_variance)
        return mean, doubt, self._widening * np.sqrt(variance + unforeseen)

    def expected(self, Z: Array) -> Array:
        return self.scaled.restore(self.process.mean(Z, self.process.latest))

    def measurements(self, Z: Array, ahead: int) -> Array:
        """Rows: the value, and the low and high end of the interval of a new measurement."""
        mean, doubt, scatter = self.belief(Z, ahead)
        value, low, high = mean + INTERVAL * scatter
        # Far from the data a polynomial runs wild. Once its doubt exceeds the target's whole
        # spread, the value falls back towards the latest median, which is 0 on this scale.
        value /= np.maximum(doubt / np.exp(self.scaled.log_scales[-1]), 1.0) ** 2
        return self.scaled.restore(np.array([value, np.fmin(low, value), np.fmax(high, value)]))

    def change(self, Z: Array, start: Array) -> Array:
        """The same three rows for the change of the mean on moving from `start`."""
        base = self.process.mean(start, self.process.latest)
        return self.scaled.restore(base + self._change(Z, start)) - self.scaled.restore(base)

    def improves(self, Z: Array, start: Array, sign: float) -> Mask:
        """Whether a move from `start` likely lowers `sign` times the target by enough to matter."""
        least_gain = (-sign * self._change(Z, start)).min(axis=0)
        return least_gain > SLIGHT * self.process.noise**0.5

    def _change(self, Z: Array, start: Array) -> Array:
        mean, variance = self.process.predict(Z, self.process.latest, start)
        doubt = GAIN_DOUBT if self.effect > CLEAR_EFFECT else FAINT_GAIN_DOUBT
        deviation = doubt * max(self._widening, 1.0) * np.sqrt(variance)
        return (mean + INTERVAL * deviation) * (start != Z).any(axis=1)
