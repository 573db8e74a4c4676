"""Keeping the model up to date, and moving proposed points to its floor before paying for them."""

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.parts import Part
from driftopt.core.space import snap
from driftopt.core.variation import clip
from driftopt.models.spine import Spine
from driftopt.tracking.valley.archive import Archive, breadth
from driftopt.tracking.valley.axes import refine_axes, snapped, turn_between
from driftopt.tracking.valley.folds import onto
from driftopt.tracking.valley.geometry import quantile
from driftopt.tracking.valley.hessian import roots
from driftopt.tracking.valley.model import ValleyModel
from driftopt.tracking.valley.offspring import Offspring
from driftopt.tracking.valley.operators import INTERPOLATE, PERTURB, USES_MODEL

MAX_AXES = 8
# Lengths are in the unit cube.
FORECAST_ERROR = 0.03  # in each variable, as assumed until the model knows better
FIRST_STEP = 0.8  # in lengths of such an error, which has ten variables or more
SHARP_TURN = 0.4  # of the axes, after which other variables set the position
ROWS_TO_TURN, NEW_ROWS = 1.3, 2  # for each variable: of the data, and since the last turn
NO_TURN, REST = 1e-3, 160  # after so small a turn, so many rows pass before the next
NARROW = 0.08  # a deviation along an axis that shows no spread along it
# The spine follows a row less closely the larger its variance, which is 1 for the front's rows.
SCOUT_VARIANCE, FORECAST_VARIANCE = 2.0, 2.5
SCOUT_HEIGHT = 0.035  # adds 1 to a scout's variance, and grows with the square
PERTURBED = 0.25  # the share of a forecast's rows that are scattered
SCATTER_SPREAD = 0.3  # rows scatter by about a step; the deviation of that length's logarithm
USUAL_MOVE = 0.35  # the quantile of the useful moves that sets the step
SHRINKAGE = 0.3  # of that step when no move was useful
LEAST_STEP = 0.005  # in lengths of the spine
NEAR_BOUND = 0.05  # from farther away, a row goes only halfway to a bound
ENTRIES_PER_ROW = 20  # of the Hessian: it is updated after n² over this many rows


class Descent(Part):
    """The axes and the Hessian last across changes; the rest starts again.

    `learn_walls` learns the Hessian. `snap_axes` takes a single variable for an axis near it.
    """

    model: bool = True
    learn_walls: bool = True
    snap_axes: bool = True

    def reset(self) -> None:
        self.hessian = np.eye(self.task.n)
        self.roots: list[Array] = []  # of the Hessian across the axes, unless they are out of date
        self.rows_since_update = 0
        self.axes, self.axes_known = np.eye(self.task.n)[:, : min(self.task.m - 1, MAX_AXES)], False
        self.least_step = 0.0
        self.follow(np.zeros((0, self.task.n)))

    def follow(self, forecast: Array, error: float = FORECAST_ERROR) -> None:
        """Work through a forecast of the front, which may be off by `error` in each variable."""
        # How far the floor tends to lie from the members.
        self.step = FIRST_STEP * error * max(self.task.n, 10) ** 0.5
        self.untried = self.rng.permutation(forecast)
        self.rows_to_wait = 0
        if len(forecast):  # a sparse one is filled up with its rows' near neighbours
            shape = (max(breadth(self.task) // 2 - len(forecast), 0), self.task.n)
            self.untried = np.vstack(
                [self.untried, self._slid(np.resize(self.untried, shape), 0.02)]
            )

    def orient(self, archive: Archive, heights: Array) -> None:
        before, data = self.axes, archive.data
        if before.shape[1] in (0, self.task.n):
            return
        if self.axes_known and (len(data) < ROWS_TO_TURN * self.task.n or self.rows_to_wait > 0):
            return
        axes = refine_axes(before, data.X, data.F / archive.scale, heights, self.axes_known)
        self.axes, self.axes_known = snapped(axes) if self.snap_axes else axes, True
        turn = turn_between(before, self.axes)
        self.rows_to_wait = max(NEW_ROWS * self.task.n, REST if turn < NO_TURN else 0)
        if turn > SHARP_TURN:
            self.roots = []
            if (data.X @ self.axes).std(axis=0).min() < NARROW:  # so spread rows across the box
                rows = np.vstack([self.untried, archive.front.X])
                self.untried = self._slid(np.resize(rows, (self.task.population, self.task.n)), 0.6)

    def fit(self, archive: Archive, heights: Array, noise: Array, margins: Array) -> ValleyModel:
        front, scouts = archive.front, archive.scouts
        variances = [
            np.ones(len(front)),
            SCOUT_VARIANCE + (archive.heights_of(scouts) / SCOUT_HEIGHT) ** 2,
            np.full(len(self.untried), FORECAST_VARIANCE),
        ]
        rows = np.concatenate([front.X, scouts.X, self.untried])
        spine = Spine(rows, self.axes, np.concatenate(variances))
        self.roots = self.roots or roots(self.hessian, self.axes)
        model = ValleyModel(archive.data, heights, spine, self.roots, archive.scale, noise, margins)
        # An update costs n³, and few rows say little about so many entries.
        if ENTRIES_PER_ROW * self.rows_since_update >= self.task.n**2:
            hessian, self.rows_since_update = model.refine_hessian(), 0
            if self.learn_walls and hessian is not None:
                self.hessian, self.roots = hessian, []
        self.least_step = max(LEAST_STEP * spine.width.sum(), model.least_scatter(), 1e-8)
        return model

    def improve(self, offspring: Offspring, model: ValleyModel) -> Offspring:
        """The rows to evaluate. Those of the forecast go first."""
        X, kinds, origins = offspring.X, offspring.kinds, offspring.parents.X.copy()
        self.rows_since_update += len(X)
        self.rows_to_wait -= len(X)
        if count := min(len(self.untried), len(X)):
            X[:count] = origins[:count] = self.untried[:count]
            kinds[:count] = np.where(self.rng.random(count) < PERTURBED, PERTURB, INTERPOLATE)
            self.untried = self.untried[count:]
        rows = USES_MODEL[kinds].nonzero()[0]
        if len(rows) and self.model:
            starts = clip(X[rows])
            X[rows] = ends = model.floor(starts)
            offspring.moved[rows] = np.sqrt(((ends - starts) ** 2).sum(axis=1))
        if self.task.m == 1:  # there is one lowest point, so the other rows must scatter about it
            kinds[rows[1:]] = PERTURB
        perturbed, n = (kinds == PERTURB).nonzero()[0], self.task.n
        sizes = self.step * self.rng.lognormal(0, SCATTER_SPREAD, (len(perturbed), 1))
        z = self.rng.standard_normal((len(sizes), n))
        X[perturbed] += sizes / n**0.5 * model.moves(z)
        if any(self.task.unordered):  # levels have no order to average over
            cells = np.ix_(rows, np.flatnonzero(self.task.unordered))
            X[cells] = origins[cells]
        # A bound is approached by halves, or the basins that touch it would win every search.
        X = clip(X)
        too_soon = ((X == 0) | (X == 1)) & (np.abs(X - origins) > NEAR_BOUND)
        X = np.where(too_soon, (X + origins) / 2, X)
        if model.bands and self.model:  # the scattered rows stay off them, to show their slopes
            aimed, levels = kinds != PERTURB, self.task.levels
            X[aimed] = onto(model.bands, snap(X[aimed], levels), np.equal(levels, 0))
        return offspring._replace(X=X)

    def adapt(self, moved: Array, useful: Mask) -> None:
        """Scatter about as far as the model's useful moves went."""
        lately = quantile(moved[useful], USUAL_MOVE) if useful.any() else SHRINKAGE * self.step
        self.step = float((self.step * max(lately, self.least_step)) ** 0.5)

    def _slid(self, X: Array, most: float) -> Array:
        return clip(X + self.rng.uniform(-most, most, (len(X), self.axes.shape[1])) @ self.axes.T)
