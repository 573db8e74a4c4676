"""A Gaussian process for each objective and constraint, and one for where evaluations fail."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.parts import Task
from driftopt.models.gp.calibration import discount_outliers_in_turn, widening
from driftopt.models.gp.drift import TreeDrift
from driftopt.models.gp.fit import tune
from driftopt.models.gp.kernel import Kernel, TrainingSet
from driftopt.models.gp.labels import as_readings
from driftopt.models.gp.posterior import Process
from driftopt.models.gp.priors import Priors
from driftopt.models.gp.scaling import Compressed, linear, spread
from driftopt.tracking.bayes.known import KnownParts
from driftopt.tracking.bayes.tree import Tree
from driftopt.tracking.bayes.window import Window

Fit = dict[str, Any]  # what one fit leaves for the next to start from

VARIANCES = np.array(
    [  # logarithms, for a result of unit spread: lasting, drifting, own
        [1.0, -1.0, -4.0],  # offset
        [-1.3, -2.5, -5.5],  # plane
        [-2.0, -4.5, -7.0],  # quadratic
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
FAILURE_VARIANCES = np.array(  # beside a noise of 1, so that the edge is sharp
    [[5.5, 0.5, -2.5], [5.5, 1.5, -1.5], [2.5, -3.0, -5.5], [2.5, -4.0, -7.0], [4.5, -0.5, -4.0]]
)
FAILURE_PRIORS = Priors(
    variances=(FAILURE_VARIANCES, np.full((5, 3), 2.0)),
    column_deviation=0.5,
    sharpness=(-0.3, 0.5),
    noise=(0.0, 1e-6),
    scale_deviation=1e-6,
)
WIDTHS = 2.0 ** np.arange(-3, 4)  # of the compression, in spreads of the result
RESTART_GAPS = 5, 50  # evaluations
SELECTION = 1.5  # widens the model's own error, as a search ends where that is in its favour
FIRST_WIDTH = 4  # the index among them
FIRST_STEPS, LATER_STEPS, FAILURE_STEPS = 25, 10, 4  # evaluations of the likelihood in a fit
PLANT_STEPS = 4  # in place of the later ones, as a plant's model is fitted after every row


class KernelInputs:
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

    def inverse(self, Z: Array) -> tuple[Array, Array]:
        """The rows of the cube and their context. Context that never varied is the present one."""
        window, at = self._window, len(self.ordered)
        U = np.empty((len(Z), at + len(self._choices)))
        U[:, self.ordered] = Z[:, :at] / self.unit + 0.5
        for i, count in self._choices:
            U[:, i] = (Z[:, at : at + count].argmax(axis=1) + 0.5) / count
            at += count
        varied = np.isfinite(window.spread)
        context = window.centre + Z[:, at:] * np.where(varied, window.spread, 0)
        return U, np.where(varied, context, self._context)


class GPSurrogate:
    """Outputs run: objectives, constraints and, once a row has failed, the failures.

    Each is modelled on its own compressed scale. It starts with the parameters of the fit `before`,
    which is enough for `surprises`; all else needs `refit` first. What a formula makes known is
    left out of the fit, and added after it.
    """

    def __init__(self, task: Task, window: Window, context: Array, before: Fit) -> None:
        self.task, self.window, self.results = task, window, task.m + task.constraints
        self.inputs, self.period = KernelInputs(task, window, context), len(window.kept) - 1
        self.assumed = np.zeros((0, task.n))
        self._before, self._tree = before, Tree(before["links"], window.starts)
        self._Z, ok = self.inputs(window.points.X, window.context), window.points.ok
        self._known = known = KnownParts(window, self.inputs)
        self._values = known.rest.T
        # A constraint that reads 0 wherever it is met would seem to be at its limit everywhere.
        # So its values are moved apart, which puts the limit between those rows and the others.
        self._gaps = np.zeros(self.results)
        for i, y in enumerate(self._values):
            if i >= task.m and y.min() == 0 and i not in known.results:
                self._gaps[i] = np.median(y[y > 0]) if y.any() else 1.0
                y += np.where(y > 0, 1, -1) * self._gaps[i]
        self._widths = before["widths"] or [FIRST_WIDTH] * self.results
        self._options = [
            _scales(y, i < task.m, window.is_plant) for i, y in enumerate(self._values)
        ]
        for i in known.results:
            if i >= task.m:  # the limit lies at no one value of the rest, so nothing is compressed
                self._options[i] = [linear(self._values[i])] * len(WIDTHS)
        self.scales = [each[width] for each, width in zip(self._options, self._widths, strict=True)]
        kernel, self.processes = self._kernel(PRIORS), []
        for i, (scale, y) in enumerate(zip(self.scales, self._values, strict=True)):
            rows = TrainingSet(self._Z[ok], scale.convert(y), window.period[ok], np.ones(len(y)))
            self.processes.append(Process(kernel, self._resumed(kernel, i), rows))

    def refit(self) -> Fit:
        """Place the present period, tune the parameters, and model the failures."""
        window, before, is_first = self.window, self._before, not self._before["thetas"]
        period = self.processes[0].rows.period
        if not is_first and period[0] < period[-1] == self.period:
            with suppress(np.linalg.LinAlgError):  # the usual step then stands
                self._tree.place_last(window.kept, self.processes)
        kernel, newest = self._kernel(PRIORS), int(window.numbers[-1])
        # Few rows can settle on a wrong account, such as drift for what the context does. So the
        # parameters also start afresh now and then, and the more probable ones are kept.
        afresh = is_first or newest - before["afresh"] >= np.clip(newest / 4, *RESTART_GAPS)
        steps = PLANT_STEPS if window.is_plant else LATER_STEPS
        for i, each in enumerate(self.processes):
            rows = (
                each.rows
                if is_first
                else discount_outliers_in_turn(Process(kernel, each.theta, each.rows))
            )
            if window.is_plant and i >= self.task.m:  # an alarm stands until a later row belies it
                rows = replace(rows, noise=np.append(rows.noise[:-1], 1.0))
            fits = [tune(kernel, kernel.start, rows, FIRST_STEPS)] if afresh else []
            fits += [] if is_first else [tune(kernel, each.theta, rows, steps)]
            self.processes[i] = Process(kernel, min(fits, key=lambda fit: fit[1])[0], rows)
        widths = [*map(_next_width, self.processes, self._values, self._options, self._widths)]
        if not window.points.ok.all():
            kernel, labels = self._kernel(FAILURE_PRIORS), np.where(window.points.ok, -1.0, 1.0)
            theta = self._resumed(kernel, self.results)
            rows = as_readings(
                kernel, theta, TrainingSet(self._Z, labels, window.period, labels**2)
            )
            self.processes.append(
                Process(kernel, tune(kernel, theta, rows, FAILURE_STEPS)[0], rows)
            )
            self.scales.append(Compressed(np.array([-1.0, 1.0]), 0.0, 1e3))
        thetas = [each.theta[_lasting(kernel)] for each in self.processes]
        for i in self._known.results:
            self.processes[i], self.scales[i] = self._known.added(
                i, self.processes[i], self.scales[i]
            )
        self.zeros = np.array([scale.convert(0.0) for scale in self.scales])
        self.units = np.array([scale.slopes(np.zeros(1))[0][0] for scale in self.scales])
        self.noises = np.array([process.noise for process in self.processes])
        return {
            "thetas": thetas,
            "widths": widths,
            "links": self._tree.links,
            "afresh": newest if afresh else before["afresh"],
        }

    def steady_since(self, U: Array, tolerance: float) -> int:
        """The evaluation since which no result has moved at U by more than that many spreads."""
        Z, results = self.inputs(U), self.processes[: self.results]
        now, period = np.array([each.mean(Z, self.period) for each in results]), self.period
        while (
            period
            and np.abs([each.mean(Z, period - 1) for each in results] - now).mean(axis=1).max()
            < tolerance
        ):
            period -= 1
        return int(self.window.starts[self.window.kept[period]])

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

    def scatter(self, deviation: Array) -> Array:
        """The deviation of a new measurement, widened as far as left-out rows ask for."""
        factors = [widening(each.left_out(each.rows.noise)) for each in self.processes]
        return np.sqrt((SELECTION * deviation) ** 2 + self.noises) * np.maximum(factors, 1)

    def as_measured(self, values: Array) -> Array:
        """The objectives and constraints alone, as `tell` would give them."""
        results = self.restore(values[..., : self.results]) - self._gaps
        return results.clip(np.where(self._gaps, 0, -np.inf))

    def surprises(self) -> tuple[Indices, Array]:
        """The present period's rows, and by how many deviations earlier ones miss each."""
        numbers = self.window.numbers[self.window.points.ok]
        errors = [each.whitened(each.rows.y) for each in self.processes[: self.results]]
        present = numbers >= self.window.starts[-1]
        return numbers[present], np.abs(errors).max(axis=0)[present]

    def noise_at(self, u: Array) -> Array:
        """The variance of each result's noise at one row, in its own units."""
        return self.noise_around(self.belief(u)[0][0])

    def noise_around(self, outputs: Array) -> Array:
        """The same, where the outputs have these values on their own scales."""
        slopes = [scale.slopes(each)[0] for scale, each in zip(self.scales, outputs, strict=True)]
        return (self.noises * np.square(slopes))[: self.results]

    def assume(self, U: Array) -> None:
        """Count rows that are still out as measured, with the values that are expected."""
        Z, self.assumed = self.inputs(U), U
        self.processes = [
            each.extended(Z, each.mean(Z, self.period), self.period) for each in self.processes
        ]

    def _resumed(self, kernel: Kernel, output: int) -> Array:
        theta = kernel.start.copy()
        if output < len(self._before["thetas"]):
            theta[_lasting(kernel)] = self._before["thetas"][output]
        return theta

    def _kernel(self, priors: Priors) -> Kernel:
        kept, inputs = self.window.kept, self.inputs
        drift = TreeDrift(kept.astype(float), self._tree.distances(kept))
        return Kernel(
            inputs.groups, inputs.curved, drift, np.zeros(len(kept), dtype=bool), priors, rough=True
        )


def _scales(y: Array, is_objective: bool, is_plant: bool) -> list[Compressed]:
    largest = np.abs(y).max() or 1.0
    size = largest * (spread(y / largest) or 1.0)
    # A plant that holds still repeats one value, around which the narrowest scale would fit best.
    least = largest * np.std(np.unique(y) / largest) if is_plant else 0.0
    # What matters is where an objective is low, and where a constraint is near 0.
    origin = float(np.partition(y, len(y) // 10)[len(y) // 10]) if is_objective else 0.0
    return [Compressed(y, origin, max(width * size, 2 * least)) for width in WIDTHS]


def _lasting(kernel: Kernel) -> Indices:
    """The parameters that belong to no period."""
    return np.delete(np.arange(len(kernel.start)), kernel.sections[4])


def _next_width(process: Process, y: Array, scales: list[Compressed], choice: int) -> int:
    """One step more or less compressed, if that explains these rows better."""
    converted = np.array([scale.convert(y) for scale in scales])
    misfit = len(y) / 2 * np.log((process.whitened(converted) ** 2).sum(axis=1) + 1e-300)
    misfit += [np.log(s.slopes(v)[0]).sum() for s, v in zip(scales, converted, strict=True)]
    return choice + int(np.sign(misfit.argmin() - choice))
