"""A Gaussian process for each objective and constraint, and one for where evaluations fail."""

from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.parts import Task
from driftopt.models.gp.drift import STATES, USUAL_STEP, HiddenState
from driftopt.models.gp.fit import tune
from driftopt.models.gp.kernel import Kernel, Rows
from driftopt.models.gp.posterior import Process
from driftopt.models.gp.priors import Priors
from driftopt.models.gp.scaling import Compressed, spread
from driftopt.tracking.bayes.window import Window

Fit = dict[str, Any]  # what one fit leaves for the next to start from

VARIANCES = np.array(
    [  # logarithms, for a result of unit spread: lasting, drifting, own
        [1.0, -1.0, -4.0],  # offset
        [-0.5, -2.0, -5.0],  # plane
        [-1.5, -4.0, -7.0],  # quadratic
        [-0.5, -4.0, -7.0],  # bowl
        [-0.5, -2.5, -6.0],  # smooth rest
    ]
)
PRIORS = Priors(
    variances=(VARIANCES, np.tile([1.5, 2.5, 3.0], (5, 1))),
    column_deviation=0.7,
    sharpness=(-0.3, 0.7),
    noise=(-8.0, 3.0),
    scale_deviation=1e-6,
)
WIDTHS = 2.0 ** np.arange(-3, 4)  # of the compression, in spreads of the result
FIRST_STEPS, LATER_STEPS = 25, 10
LOW = 0.1


class Inputs:
    """Settings and context as the kernel's coordinates: numbers of unit spread, levels as flags."""

    def __init__(self, task: Task, window: Window, context: Array) -> None:
        self._window, self._context = window, context
        self.ordered = np.flatnonzero(~np.array(task.unordered))
        self._choices = [(i, task.levels[i]) for i in np.flatnonzero(task.unordered)]
        flags = [np.full(count, i) for i, count in self._choices]
        self.groups = np.concatenate([self.ordered, *flags, task.n + np.arange(task.contexts)])
        self.curved = np.arange(len(self.groups)) < len(self.ordered)
        self.unit = 12**0.5

    def __call__(self, U: Array, context: Array | None = None) -> Array:
        window = self._window
        context = self._context if context is None else context
        Z = np.empty((len(U), len(self.groups)))
        at = len(self.ordered)
        Z[:, :at] = (U[:, self.ordered] - 0.5) * self.unit
        for i, count in self._choices:
            Z[:, at : at + count] = (U[:, [i]] * count // 1 == np.arange(count)) - 1 / count
            at += count
        Z[:, at:] = (context - window.centre) / window.spread
        return Z


class Surrogate:
    """Outputs run: objectives, constraints and, once a row has failed, the failures.

    Each is modelled on its own compressed scale. `fits` are those of the surrogate before.
    """

    def __init__(self, task: Task, window: Window, context: Array, fits: list[Fit]) -> None:
        self.task, self.window = task, window
        self.inputs = Inputs(task, window, context)
        self.period = len(window.times) - 1
        self.kernel = Kernel(
            self.inputs.groups,
            self.inputs.curved,
            HiddenState(window.times),
            np.zeros(len(window.times), dtype=bool),
            PRIORS,
            rough=True,
        )
        points, ok = window.points, window.points.ok
        self._Z = self.inputs(points.X, window.context)
        columns = [(ok, y) for y in points.values[ok].T]
        if not ok.all():
            columns.append((np.ones(len(ok), dtype=bool), np.where(ok, -1.0, 1.0)))
        self.processes: list[Process] = []
        self.scales: list[Compressed] = []
        self.fits: list[Fit] = []
        for i, (rows, y) in enumerate(columns):
            self._fit(rows, y, i < task.m, fits[i] if i < len(fits) else None)
        self.zeros = np.array([scale.convert(0.0) for scale in self.scales])
        self.units = np.array([scale.slopes(np.zeros(1))[0][0] for scale in self.scales])
        self.noises = np.array([process.noise for process in self.processes])

    def belief(self, U: Array) -> tuple[Array, Array]:
        """The outputs' means and deviations on their own scales, a column each."""
        Z = self.inputs(U)
        means, variances = zip(*(p.predict(Z, self.period) for p in self.processes), strict=True)
        return np.array(means).T, np.sqrt(variances).T

    def restore(self, values: Array) -> Array:
        """From those scales to the results' units. The last axis has the first outputs."""
        columns = [
            scale.restore(values[..., i]) for i, scale in enumerate(self.scales[: values.shape[-1]])
        ]
        return np.stack(columns, axis=-1)

    def assume(self, U: Array) -> None:
        """Count rows that are still out as measured, with the values that are expected."""
        Z = self.inputs(U)
        self.processes = [
            each.extended(Z, each.mean(Z, self.period), self.period) for each in self.processes
        ]

    def _fit(self, rows: Mask, y: Array, is_objective: bool, before: Fit | None) -> None:
        kernel, starts = self.kernel, self.window.starts
        period = self.window.period[rows]
        size = spread(y) or max(np.abs(y).max(), 1.0) * 1e-6
        # What matters is where an objective is low, and where a constraint is near 0.
        origin = float(np.quantile(y, LOW)) if is_objective else 0.0
        scales = [Compressed(y, origin, width * size) for width in WIDTHS]
        theta, choice = kernel.start.copy(), len(WIDTHS) - 3
        fixed, states = kernel.sections[4].start, kernel.sections[-1].start + 2
        if before:
            choice, theta[:fixed] = before["width"], before["theta"][:fixed]
            theta[states - 4 : states] = before["theta"][fixed:]
            known = (before["starts"].searchsorted(starts, side="right") - 1).clip(0)
            fresh = ~np.isin(starts, before["starts"])
            # A state's second coordinate has no gradient while all periods agree in it.
            nudge = 0.2 * USUAL_STEP * np.cos(np.outer(starts, [1.0, 2.0])) * fresh[:, None]
            theta[states:] = (before["states"][known] + nudge).ravel()
        data = Rows(self._Z[rows], scales[choice].convert(y), period, np.ones(len(y)))
        theta = tune(kernel, theta, data, LATER_STEPS if before else FIRST_STEPS)[0]
        process = Process(kernel, theta, data)
        self.processes.append(process)
        self.scales.append(scales[choice])

        # The next fit compresses one step more or less if that explains these rows better.
        converted = np.array([scale.convert(y) for scale in scales])
        misfit = len(y) / 2 * np.log((process.whitened(converted) ** 2).sum(axis=1) + 1e-300)
        misfit += [np.log(s.slopes(v)[0]).sum() for s, v in zip(scales, converted, strict=True)]
        self.fits.append(
            {
                "theta": np.append(theta[:fixed], theta[states - 4 : states]),
                "starts": starts,
                "states": theta[states:].reshape(-1, STATES),
                "width": choice + int(np.sign(misfit.argmin() - choice)),
            }
        )
