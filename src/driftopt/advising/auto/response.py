"""Fitting the drifting Gaussian process to the readings of one result."""

from dataclasses import replace

import numpy as np

from driftopt.advising.auto.history import History
from driftopt.advising.auto.periods import Periods, thinned
from driftopt.advising.auto.timing import Timing
from driftopt.core.arrays import Array, Indices
from driftopt.models.disturbance import Disturbance
from driftopt.models.gp.calibration import discount_outliers, excess_variance
from driftopt.models.gp.drift import WalkDrift
from driftopt.models.gp.fit import tune
from driftopt.models.gp.kernel import Kernel
from driftopt.models.gp.posterior import Process
from driftopt.models.gp.scaling import Scaled, may_be_logged
from driftopt.models.gp.sparse import Features
from driftopt.models.regression import Regression

TUNING_ROWS = 600
TUNING_STEPS = (10, 8, 10)  # outliers are judged anew between these rounds
MOST_READINGS = 30_000  # fewer with many results, to bound the memory
INDUCING_ROWS, WORK = 1_200, 8e9  # readings times the square of the features is kept below WORK


class ResponseFit:
    """A pilot finds the kernel's parameters on some readings; then all of them give the weights."""

    def __init__(
        self,
        history: History,
        Z: Array,
        rows: Indices,
        y: Array,
        delay: float | None,
        rng: np.random.Generator,
    ) -> None:
        self._history, self._rng = history, rng.spawn(1)[0]  # `null_fit` may draw at any time
        chunks = np.unique(history.chunks[rows], return_inverse=True)[1]
        self.is_skewed = is_skewed = bool(y.min() > 0) and may_be_logged(y, chunks)
        self.timing = timing = Timing(history, Z, rows, np.log(y) if is_skewed else y, delay)
        self.periods = periods = Periods(chunks, timing.jumps)
        sampled = periods.sample(TUNING_ROWS, rng)
        inducing = periods.sample(INDUCING_ROWS, rng)
        results = history.values.shape[1] - history.inputs.shape[1]
        most = int(MOST_READINGS / np.clip(results / 2, 1, 4))
        used = np.union1d(thinned(len(y), most), np.append(sampled, inducing))
        self.Z, y = timing.settled(used)
        self.rows, self.period, self.clock = rows[used], periods.of(used), history.clock[rows[used]]
        self._sampled, self._inducing = used.searchsorted(sampled), used.searchsorted(inducing)

        y = np.exp(y) if is_skewed else y
        attempts = [self._attempt(y, logged) for logged in sorted({False, is_skewed})]
        _, self.scaled, pilot = min(attempts, key=lambda each: each[0])
        kernel, ordinary = pilot.kernel, np.ones(len(sampled))
        for steps in TUNING_STEPS[1:]:
            cleaned = discount_outliers(pilot, ordinary)
            pilot = Process(kernel, tune(kernel, pilot.theta, cleaned, steps)[0], cleaned)
        self.pilot = pilot

        self.features = self._features(self.Z)
        known, disturbance = self.features(self.Z, self.period), self._disturbance()
        left_out = pilot.left_out(ordinary)
        if len(sampled) < len(used):
            # A sample cannot tell an effect from a reaction, which the timing's disturbance can.
            found, ratio = timing.disturbance, (timing.unit / self.scaled.unit) ** 2
            starts = [disturbance]
            if self.scaled.logged == is_skewed:
                starts.append(disturbance.sized(np.append(found.variances, found.white) * ratio))
            disturbance, left_out = self._refitted(starts, known, judge=True)
        self.fit, self.left_out = Regression(disturbance, known, self.scaled.y), left_out
        self.outlier_share = float(np.mean(left_out[0] ** 2 > 19 * left_out[1]))

    def null_fit(self) -> Regression:
        """The same model without the controls, and with the disturbance that it then needs."""
        Z = self.Z * ~self._history.controls
        known, disturbance = self._features(Z)(Z, self.period), self.fit.disturbance
        disturbance = self._refitted([disturbance], known, judge=False)[0]
        return Regression(disturbance, known, self.scaled.y)

    def effects(self) -> Array:
        """What the controls add to each reading, at an average context."""
        Z, every = self.Z * self._history.controls, np.arange(len(self.periods))
        levels = self.features(np.zeros((len(every), Z.shape[1])), every) @ self.fit.mean
        return self.features(Z, self.period) @ self.fit.mean - levels[self.period]

    def _attempt(self, y: Array, logged: bool) -> tuple[float, Scaled, Process]:
        history, periods, sampled = self._history, self.periods, self._sampled
        blocks = periods.blocks[self.period]
        merged = np.bincount(periods.blocks, periods.merged) > 0
        scaled = Scaled(y, np.bincount(blocks), merged, logged)
        priors = scaled.priors._replace(disturbance=((0.0, 2.0),))
        sizes = self.timing.jump_sizes * (np.median(y) if self.is_skewed and not logged else 1)
        steps = (periods.starts[:, None] < self.timing.jumps) * sizes / scaled.unit
        drift = WalkDrift(periods.times, periods.merged, periods.ahead)
        kernel = Kernel(
            history.groups,
            history.curved,
            drift,
            periods.merged,
            priors,
            blocks=periods.blocks,
            steps=steps,
        )
        rows = replace(
            scaled.rows(self.Z[sampled], sampled, blocks[sampled]),
            period=self.period[sampled],
            disturbance=self.timing.disturbance.between(self.clock[sampled]),
        )
        theta, loss = tune(kernel, kernel.start, rows, TUNING_STEPS[0])
        # With the Jacobian, both scales are judged as densities of the user's values.
        loss += len(sampled) * np.log(scaled.unit) + (np.log(y[sampled]).sum() if logged else 0)
        return loss, scaled, Process(kernel, theta, rows)

    def _features(self, Z: Array) -> Features:
        pilot, rows = self.pilot, self._inducing
        most = int((WORK / len(Z)) ** 0.5)
        least = pilot.parameters.noises[0] * pilot.parameters.scales.min() ** 2
        return Features(pilot.kernel, pilot.theta, Z[rows], self.period[rows], most, least / 100)

    def _disturbance(self) -> Disturbance:
        """As the pilot has it, for all readings."""
        pilot, found = self.pilot, self.timing.disturbance
        p, every = pilot.parameters, np.arange(len(self.Z))
        rows = self.scaled.rows(self.Z, every, self.periods.blocks[self.period])
        rows.noise[self._sampled] = pilot.rows.noise
        white = pilot.kernel.noise(p, replace(rows, period=self.period))
        ordinary = white / rows.noise
        return Disturbance(
            self.clock,
            found.states,
            found.variances * p.noises[2],
            p.noises[0],
            ordinary / p.noises[0],
            white - ordinary,
            p.scales[self.period],
        )

    def _refitted(
        self, starts: list[Disturbance], known: Array, judge: bool
    ) -> tuple[Disturbance, tuple[Array, Array]]:
        """The likeliest of `starts`, fitted to what a draw from its posterior leaves (one step of
        stochastic EM), and the left-out errors. With `judge`, outliers are judged anew.
        """
        y = self.scaled.y
        fit = max((Regression(each, known, y) for each in starts), key=lambda each: each.evidence)
        fit = Regression(fit.disturbance, known[:, :0], y - known @ fit.draw(self._rng))
        for _ in range(2):
            if judge:
                fit = fit.with_extra(excess_variance(*fit.left_out()))
            fit = fit.tuned(10)
        return fit.disturbance, fit.left_out()
