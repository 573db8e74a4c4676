"""The part of a result that a formula makes known. It is computed, and only the rest modelled."""

from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from driftopt.core.arrays import Array
from driftopt.data.formula import UNKNOWN
from driftopt.models.gp.posterior import Process
from driftopt.models.gp.scaling import Compressed, linear
from driftopt.tracking.bayes.window import Window

if TYPE_CHECKING:
    from driftopt.tracking.bayes.surrogate import KernelInputs

STEP = 1e-4  # of a range, for the known part's derivatives
UNDEFINED = 100.0  # spreads above the mean, where a formula has no value
NO_REST = 1e-6  # of the spread; the error of a result that is all known, as none may be 0


class KnownParts:
    """`results` are the objectives and constraints that have one. `rest` is what is left."""

    def __init__(self, window: Window, inputs: "KernelInputs") -> None:
        self.transform, self.inputs, ok = window.transform, inputs, window.points.ok
        self.rest = self._told = window.points.values[ok]
        self.results: list[int] = []
        if not self.transform.reader.computes:
            return
        names, formulas = self.transform.results, self.transform.reader.formulas
        self._names = [*names.objectives, *names.constraint_names]
        known, self._whole = self.at(window.points.X[ok], window.context[ok])
        self.rest = self._told.copy()
        for i, name in enumerate(self._names):
            rest = self._told[:, i] - known[:, i]
            # An objective may merely share a variable's name. Its values then tell.
            is_computed = name in formulas or np.allclose(self._told[:, i], known[:, i])
            if is_computed and (self._whole[i] or np.ptp(known[:, i])) and np.isfinite(rest).all():
                self.results.append(i)
                self.rest[:, i] = rest[0] if self._whole[i] else rest

    def at(self, U: Array, context: Array) -> tuple[Array, list[bool]]:
        """Each result's known part, signed as a method sees it, and whether it is all there is."""
        transform = self.transform
        columns = np.hstack([transform.space.unrounded(transform.with_fixed(U)), context]).T
        terms = transform.reader.outputs.known_parts(
            dict(zip(transform.roles.inputs, columns, strict=True))
        )
        values = np.empty((len(U), len(transform.results.names)))
        for i, name in enumerate(transform.results.names):
            values[:, i] = terms.get(name, UNKNOWN).value
        F = values[:, : transform.task.m] * transform.objectives.signs
        wholes = [terms.get(name, UNKNOWN).whole for name in self._names]
        return np.hstack([F, transform.results.slopes(values)]), wholes

    def variables(self, result: int, names: list[str]) -> list[int]:
        """The places of those `names` that the result comes from."""
        sources = self.transform.reader.outputs.sources([self._names[result]])
        return [i for i, name in enumerate(names) if name in sources]

    def added(self, result: int, process: Process, scale: Compressed) -> tuple[Any, Compressed]:
        """The model of the whole result and its scale, from those of the rest."""
        whole = linear(self._told[:, result])
        rest = float(self.rest[0, result]) if self._whole[result] else None
        return Sum(self, result, process, scale, whole, rest), whole


class Sum:
    """A `Process` of the rest, seen with the known part on the scale of the whole result.

    Variances pass from the rest's scale by its slope. `exact` is the rest if it cannot vary.
    """

    def __init__(
        self,
        parts: KnownParts,
        result: int,
        process: Process,
        scale: Compressed,
        whole: Compressed,
        exact: float | None,
    ) -> None:
        self._parts, self._result, self._process, self._scale = parts, result, process, scale
        self._exact, self.rows, self.left_out = exact, process.rows, process.left_out
        self._origin, self._unit = whole.restore(np.zeros(1))[0], whole.slopes(np.zeros(1))[0][0]
        # The readings that matter most are the latest.
        self.noise = process.noise * float(np.median(self._rest(process.rows.y[-5:])[1])) ** 2

    def mean(self, Z: Array, period: int) -> Array:
        return self._rest(self._process.mean(Z, period))[0] + self._known(Z)

    def predict(self, Z: Array, period: int) -> tuple[Array, Array]:
        mean, variance = self._process.predict(Z, period)
        rest, slope, _ = self._rest(mean)
        return rest + self._known(Z), variance * slope**2

    def joint(self, Z: Array, period: int) -> tuple[Array, Array]:
        mean, covariance = self._process.joint(Z, period)
        rest, slope, _ = self._rest(mean)
        return rest + self._known(Z), covariance * np.outer(slope, slope)

    def extended(self, Z: Array, y: Array, period: int) -> Self:
        """With rows that read as expected, which is all that `Surrogate.assume` asks."""
        longer = copy(self)
        longer._process = self._process.extended(Z, self._process.mean(Z, period), period)
        return longer

    def derivatives(
        self, Z: Array, period: int, deviations: float, leading: int
    ) -> tuple[Array, Array, Array]:
        value, gradient, hessian = self._process.derivatives(Z, period, deviations, leading)
        rest, first, second = self._rest(value)
        outer = gradient[:, None] * gradient[:, :, None]
        hessian = first[:, None, None] * hessian + second[:, None, None] * outer
        gradient = first[:, None] * gradient

        inputs, transform = self._parts.inputs, self._parts.transform
        names = [transform.space.names[i] for i in transform.free[inputs.ordered]]
        if used := self._parts.variables(self._result, names):
            step, edge = STEP * inputs.unit, (0.5 - 2 * STEP) * inputs.unit
            moves, centre = step * np.eye(Z.shape[1])[used], Z.copy()
            centre[:, used] = Z[:, used].clip(-edge, edge)  # a formula may end at a bound
            a, b = moves[:, None], moves[None]
            corners = centre[:, None, None] + np.array([a + b, -a - b, a - b, b - a])[:, None]
            up, down, *across = self._known(corners.reshape(-1, Z.shape[1])).reshape(
                corners.shape[:-1]
            )
            gradient[:, used] += (up - down).diagonal(axis1=1, axis2=2) / (4 * step)
            hessian[:, np.c_[used], used] += (up + down - sum(across)) / (4 * step**2)
        return rest + self._known(Z), gradient, hessian

    def _rest(self, values: Array) -> tuple[Array, Array, Array]:
        """On the whole result's scale, with the first and second derivative."""
        if self._exact is None:
            rest, (first, second) = self._scale.restore(values), self._scale.slopes(values)
            return rest / self._unit, first / self._unit, second / self._unit
        zeros = np.zeros(len(values))
        return self._exact / self._unit + NO_REST * values, zeros + NO_REST, zeros

    def _known(self, Z: Array) -> Array:
        known = self._parts.at(*self._parts.inputs.inverse(Z))[0][:, self._result]
        return np.nan_to_num((known - self._origin) / self._unit, nan=UNDEFINED)
