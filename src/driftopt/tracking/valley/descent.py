"""Keeping the model up to date, and moving proposed points to its floor before paying for them."""

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.parts import Part
from driftopt.core.space import snap
from driftopt.core.variation import clip
from driftopt.models.spine import Spine
from driftopt.tracking.valley.archive import Archive
from driftopt.tracking.valley.axes import refine_axes, turn_between
from driftopt.tracking.valley.folds import onto
from driftopt.tracking.valley.geometry import quantile
from driftopt.tracking.valley.model import ValleyModel
from driftopt.tracking.valley.offspring import FILL, SHAKE, Brood

MAX_AXES = 8


class Descent(Part):
    """The axes and the walls' shape last across changes; the rest starts again."""

    model: bool = True
    learn_walls: bool = True

    def reset(self) -> None:
        self.walls = np.eye(self.task.n)
        self.axes, self.axes_known = np.eye(self.task.n)[:, : min(self.task.m - 1, MAX_AXES)], False
        self.follow(np.zeros((0, self.task.n)))

    def follow(self, forecast: Array) -> None:
        """Start an environment by working through a forecast of its front."""
        self.reach = 0.075  # how far the floor tends to lie from the members
        self.guide = self.rng.permutation(forecast)  # the rows not yet tried
        if len(forecast):
            shape = (max(self.task.population // 2 - len(forecast), 0), self.task.n)
            self.guide = np.vstack([self.guide, self._slid(np.resize(self.guide, shape), 0.02)])

    def orient(self, archive: Archive) -> None:
        before, data = self.axes, archive.data
        if before.shape[1] in (0, self.task.n):
            return
        scaled = data.F / archive.scale
        self.axes = refine_axes(before, data.X, scaled, archive.heights, self.axes_known)
        self.axes_known = True
        if turn_between(before, self.axes) > 0.4 and (data.X @ self.axes).std(axis=0).min() < 0.08:
            # Other variables now set the position, and nothing is spread along them yet.
            rows = np.vstack([self.guide, archive.front.X])
            self.guide = self._slid(np.resize(rows, (self.task.population, self.task.n)), 0.6)

    def fit(self, archive: Archive, noise: Array, margins: Array) -> ValleyModel:
        front, scouts = archive.front, archive.scouts
        lagging = 2 + (archive.heights_of(scouts) / 0.035) ** 2
        doubt = np.concatenate([np.ones(len(front)), lagging, np.full(len(self.guide), 2.5)])
        spine = Spine(np.vstack([front.X, scouts.X, self.guide]), self.axes, doubt)
        valley = ValleyModel(
            archive.data, archive.heights, spine, self.walls, archive.scale, noise, margins
        )
        if self.learn_walls:
            self.walls = valley.walls
        return valley

    def improve(self, brood: Brood, valley: ValleyModel) -> tuple[Array, Array]:
        """The rows to evaluate, and how far the model moved each. The guide's rows go first."""
        X, kinds, origins = brood.X, brood.kinds, brood.parents.X.copy()
        guided = min(len(self.guide), len(X))
        X[:guided] = origins[:guided] = self.guide[:guided]
        kinds[:guided] = np.where(self.rng.random(guided) < 0.25, SHAKE, FILL)
        self.guide = self.guide[guided:]
        rows, moved = (kinds <= SHAKE).nonzero()[0], np.zeros(len(X))
        if len(rows) and self.model:
            starts = clip(X[rows])
            X[rows] = valley.floor(starts)
            moved[rows] = np.linalg.norm(X[rows] - starts, axis=1)
        if self.task.m == 1:  # there is one lowest point, so the other rows must scatter about it
            kinds[rows[1:]] = SHAKE
        shaken = (kinds == SHAKE).nonzero()[0]
        sizes = 1.35 * self.reach * self.rng.lognormal(0, 0.3, (len(shaken), 1))
        X[shaken] += self.rng.normal(0, sizes / self.task.n**0.5, X[shaken].shape) @ valley.scatter
        if any(self.task.unordered):  # levels have no order to average over
            cells = np.ix_(rows, np.flatnonzero(self.task.unordered))
            X[cells] = origins[cells]
        # A bound is approached by halves, or the basins that touch it would win every search.
        X = clip(X)
        hasty = ((X == 0) | (X == 1)) & (np.abs(X - origins) > 0.05)
        X = np.where(hasty, (X + origins) / 2, X)
        if valley.bands and self.model:  # the scattered rows stay off them, to show their slopes
            aimed, levels = kinds != SHAKE, self.task.levels
            X[aimed] = onto(valley.bands, snap(X[aimed], levels), np.equal(levels, 0))
        return X, moved

    def adapt(self, moved: Array, paid_off: Mask, valley: ValleyModel) -> None:
        """Scatter about as far as the model's useful moves went."""
        if paid_off.any():
            lately = quantile(moved[paid_off], 0.35)
        else:
            lately = self.reach * (1 if self.task.m > 1 else 0.3)
        least = max(0.005 * valley.spine.width.sum(), valley.least_scatter(), 1e-8)
        self.reach = float(np.sqrt(self.reach * max(lately, least)))

    def _slid(self, X: Array, most: float) -> Array:
        return clip(X + self.rng.uniform(-most, most, (len(X), self.axes.shape[1])) @ self.axes.T)
