"""The settings that a row may have: a box, cut by the rules."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.data.rules import Rules
from driftopt.tracking.transform import Transform

ROUNDING = 1e-12  # of a variable's size
TRIES = 64  # starts from which a point on the rules is sought


@dataclass(eq=False)
class Region:
    """`lower`, `upper` and every X are in the user's units. Methods see only the unit cube U."""

    transform: Transform
    rules: Rules
    lower: Array
    upper: Array

    @cached_property
    def corners(self) -> Array:
        """The lowest and the highest U."""
        return self.transform.to_cube(np.array([self.lower, self.upper]))

    @cached_property
    def examples(self) -> Array:
        """Some points of it, in the cube. There are none if the rules cannot be met."""
        shares = np.random.default_rng(0).random(
            (TRIES if self.rules else 1, self.transform.task.n)
        )
        return self._repaired(self.spread(shares))

    def spread(self, shares: Array) -> Array:
        """The unit cube, laid over the box so that each level has an equal part."""
        (low, high), levels = self.corners, np.array(self.transform.task.levels)
        edge = 0.499 * (levels > 0) / levels.clip(1)
        return low - edge + shares * (high - low + 2 * edge)

    def holds(self, X: Array) -> Mask:
        inside = (self.lower - self._slack <= X) & (self.upper + self._slack >= X)
        return inside.all(axis=1) & (self.rules.violation(X) == 0)

    def allows(self, U: Array) -> Mask:
        in_cube = (np.abs(U - 0.5) <= 0.5 + ROUNDING).all(axis=1)  # bounds may have changed
        return in_cube & self.holds(self.transform.to_user(U))

    def nearest(self, U: Array) -> Array:
        """Each row moved into it, less those that could not be. Never empty."""
        found = self._repaired(U)
        return found if len(found) else self.examples

    def exact(self, X: Array, like: Array) -> Array:
        """Without the cube's rounding, which could overstep, or stir a setting that stays."""
        for x in like:
            X = np.where(np.abs(X - x) <= self._slack, x, X)
        return X.clip(self.lower, self.upper)

    def excess(self, U: Array) -> tuple[Array, Array]:
        """By how much the rows pass each end of each rule, and each row's slopes of that."""
        rules, free, (low, high) = self.rules, self.transform.free, self.corners
        A, ends = np.vstack([rules.A, -rules.A]), np.append(rules.high, -rules.low)
        A, ends = A[np.isfinite(ends)], ends[np.isfinite(ends)]
        slopes = A[:, free] * (self.upper - self.lower)[free] / np.maximum(high - low, ROUNDING)
        sizes = np.linalg.norm(slopes, axis=1) + ROUNDING
        excess = A @ self.lower - ends + (U - low) @ slopes.T
        space, gradients = self.transform.space, np.tile(slopes, (len(U), 1, 1))
        for j in np.flatnonzero(np.isin(free, space.log_columns)):  # there the rule is a curve
            i, straight = free[j], np.outer(U[:, j] - low[j], slopes[:, j])
            rate = np.log(space.upper[i] / space.lower[i])
            x = space.lower[i] * np.exp(rate * U[:, j])
            excess += np.outer(x - self.lower[i], A[:, i]) - straight
            gradients[:, :, j] = np.outer(rate * x, A[:, i])
        return excess / sizes, gradients / sizes[:, None]

    @cached_property
    def _slack(self) -> Array:
        space = self.transform.space
        return ROUNDING * np.maximum(np.abs(space.lower), np.abs(space.upper))

    def _repaired(self, U: Array) -> Array:
        X = self.transform.to_user(U).clip(self.lower, self.upper)
        if self.rules:
            X = self.rules.repair(X, self.lower, self.upper)
            X = X[self.rules.violation(X) == 0]
        return self.transform.to_cube(X)
