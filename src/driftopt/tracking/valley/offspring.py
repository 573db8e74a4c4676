"""The ways to propose points, each used as much as it has lately pushed the front."""

import math
from dataclasses import field
from typing import NamedTuple

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.fronts import heights_above, neighbours
from driftopt.core.parts import Part, Task
from driftopt.core.points import Points
from driftopt.core.variation import mutate, sbx
from driftopt.tracking.valley.geometry import quantile
from driftopt.tracking.valley.scan import Scan

# The model moves the first three kinds to the valley's floor: FILL from between two neighbours,
# SLIDE from further along the front, and SHAKE with scatter added, which the model learns from.
# The other kinds are explained where they are made.
FILL, SLIDE, SHAKE, DIFFERENCE, CROSS, JUMP, BETWEEN, BEYOND, CARRY = range(9)
# A kind's share of a batch is USUAL + EARNED * its success. The WIDE kinds look for other basins;
# they start low in a new environment, and take half of a batch once nothing else gains.
USUAL = np.array([15, 5, 7.5, 4, 12.5, 22.5, 4, 4, 1])
EARNED = np.array([28, 10, 20, 10, 25, 10, 7, 8, 25])
WIDE = np.isin(range(9), [DIFFERENCE, CROSS, JUMP])
SWEEP = 0.2  # the share of a batch that works through the discrete moves, while any are due


class Brood(NamedTuple):
    X: Array
    kinds: Indices
    parents: Points
    sweeping: Indices  # the rows that make the next discrete moves


class Breeder(Part):
    adaptive: bool = True
    scan: Scan = field(default_factory=Scan)

    def reset(self) -> None:
        self.success = np.zeros(len(USUAL))
        self.moves = _discrete_moves(self.task)
        self.rng.shuffle(self.moves)
        self.forget()

    def forget(self) -> None:
        self.donor = np.zeros((0, self.task.n))  # the point that gained most lately
        self.leap = np.full(self.task.n, np.nan)  # values of the jumps that gained, else NaN
        # Random jumps can miss the one better level for a whole environment. So after a change,
        # and after a gain by one of them, every discrete move is tried once, in turn.
        self.due = len(self.moves)
        self.scan.forget()

    def breed(
        self, pool: Points, front: int, scale: Array, axes: Array, count: int, age: float
    ) -> Brood:
        """`pool` holds the `front` rows and then the scouts; it has two rows or more.

        `age` is the environment's, in generations.
        """
        rng, m = self.rng, self.task.m
        usual = USUAL * np.where(WIDE, min(0.1 + age / 8, 1), 1)
        kinds = self._draw(usual + EARNED * (self.success if self.adaptive else 0.5), count)
        # From the batch's end, since the forecast's rows take its start.
        sweeping = count - 1 - np.arange(min(self.due, math.ceil(SWEEP * count)))
        kinds[sweeping] = JUMP
        scaled = pool.F / scale if m > 1 else pool.X
        near, gaps = neighbours(scaled, min(2 * m, len(pool) - 1))
        lonely = np.minimum(gaps[:, :m].mean(axis=1), 3 * quantile(gaps, 0.5)) ** 2 + 1e-30
        lonely[front:] = 1.2 * lonely[:front].mean()
        parents = self._draw(lonely, count)
        parents[kinds == JUMP] %= front  # a jump is judged against its parent, so no scout
        X = pool.X[parents]
        mates = pool.X[near[parents, rng.integers(near.shape[1], size=count)]]
        children = X + rng.uniform(-0.5, 0.7, (count, 1)) * (mates - X)
        rows = [(kinds == kind).nonzero()[0] for kind in range(len(USUAL))]
        children[rows[DIFFERENCE]] = self._difference(X[rows[DIFFERENCE]], pool.X)
        children[rows[CROSS]] = self._cross(X[rows[CROSS]], pool.X)
        children[rows[JUMP]] = self._jump(X[rows[JUMP]])
        children[sweeping] = self._sweep(X[sweeping])
        children[rows[CARRY]] = self._carry(children[rows[CARRY]], axes)
        if front > 2:
            X, scaled = pool.X[:front], scaled[:front]
            children[rows[BETWEEN]] = self._between(X, scaled, len(rows[BETWEEN]))
            children[rows[BEYOND]] = self._beyond(X, scaled, len(rows[BEYOND]))
            at_ends = rows[SLIDE][rng.random(len(rows[SLIDE])) < 0.3]
            children[at_ends] = X[self._rim(scaled, len(at_ends))]
        steps = rng.standard_normal((len(rows[SLIDE]), axes.shape[1])) @ axes.T
        children[rows[SLIDE]] += steps * 10 ** rng.uniform(-2.3, -0.5, (len(steps), 1))
        return Brood(children, kinds, pool[parents], sweeping)

    def credit(self, brood: Brood, points: Points, front: Points, scale: Array) -> None:
        """Reward each kind by how far its children got below, or beyond, the front."""
        violation = front.violation[0]
        if violation > 0:
            gain = np.maximum(1 - points.violation / violation, 0)
        else:
            gain = heights_above(-points.F / scale, -front.F / scale)
            gain += np.maximum((front.F.min(axis=0) - points.F) / scale, 0).max(axis=1).clip(0, 0.1)
            gain[points.violation > 0] = 0
        tried = np.bincount(brood.kinds, minlength=len(USUAL))
        relative = gain / (gain.mean() + 4e-4)  # once all gains are slight, none counts as success
        earned = np.bincount(brood.kinds, relative, len(USUAL)) / np.maximum(tried, 1)
        self.success += (1 - 0.94**tried) * (earned - self.success)
        if gain.any():
            self.donor = points.X[[gain.argmax()]]
        better = (points.F <= brood.parents.F).all(axis=1) | (violation > 0)
        wins = ((brood.kinds == JUMP) & (gain > 1e-3) & better).nonzero()[0]
        swept = int((brood.kinds[brood.sweeping] == JUMP).sum())
        self.moves, self.due = np.roll(self.moves, -swept, axis=0), self.due - swept
        if len(wins):
            self.leap = np.full(self.task.n, np.nan)
            for row in wins[gain[wins].argsort()]:
                jumped = points.X[row] != brood.parents.X[row]
                self.leap[jumped] = points.X[row, jumped]
            self.success[CARRY] = max(self.success[CARRY], 2)
            if np.array(self.task.levels)[~np.isnan(self.leap)].any():
                self.due = len(self.moves)

    def _draw(self, weights: Array, count: int) -> Indices:
        total = weights.cumsum()
        return total[:-1].searchsorted(self.rng.random(count) * total[-1], side="right")

    def _any(self, X: Array, count: int) -> Array:
        return X[self.rng.integers(len(X), size=count)]

    def _difference(self, X: Array, pool: Array) -> Array:
        """Differential evolution, in all variables or in a few."""
        step = self._any(pool, len(X)) - self._any(pool, len(X))
        full, whole = self.rng.random((2, len(X), 1)) < 0.5
        return X + (0.5 + 0.5 * full) * step * (whole | (self.rng.random(X.shape) < 0.2))

    def _cross(self, X: Array, pool: Array) -> Array:
        return mutate(self.rng, sbx(self.rng, X, self._any(pool, len(X)))[: len(X)])

    def _jump(self, X: Array) -> Array:
        """One variable hops or takes any value: this finds other basins, integers and levels."""
        levels = np.array(self.task.levels)
        rows, columns = np.arange(len(X)), self._draw(1.0 + 2 * (levels > 0), len(X))
        cell = 1 / np.where(levels, levels, np.inf)[columns]
        shift = cell / 2 + self.rng.random(len(X)) * (1 - cell)  # never the same level again
        near, size, side = self.rng.random((3, len(X)))
        hop = np.maximum(cell, 10 ** (1.2 * size - 1.8)) * np.where(side < 0.5, -1, 1)
        X[rows, columns] = (X[rows, columns] + np.where(near < 0.5, hop, shift)) % 1
        return X

    def _sweep(self, X: Array) -> Array:
        """Each row makes one of the next discrete moves."""
        rows, (columns, moves) = np.arange(len(X)), self.moves[: len(X)].T
        levels, unordered = np.array([self.task.levels, self.task.unordered])[:, columns]
        origin = np.where(unordered, 0.5 / levels, X[rows, columns])
        X[rows, columns] = (origin + moves / levels) % 1
        return X

    def _carry(self, X: Array, axes: Array) -> Array:
        """Take a gain made at one place to other places along the front."""
        if len(self.donor):
            X[::2] = self.donor + (X[::2] - self.donor) @ axes @ axes.T
        return np.where(np.isnan(self.leap) | (self.rng.random(X.shape) < 0.2), X, self.leap)

    def _between(self, X: Array, scaled: Array, count: int) -> Array:
        """Into the wider gaps; now and then very near one end, as a gap may be that lopsided."""
        if self.task.m == 2:
            order = scaled[:, 0].argsort()
            a, b = np.concatenate([order[:-1], order[1:]]), np.concatenate([order[1:], order[:-1]])
        else:
            near = neighbours(scaled, min(3 * self.task.m - 2, len(X) - 1))[0]
            a, b = np.arange(len(X)).repeat(near.shape[1]), near.ravel()
        squared = ((scaled[a] - scaled[b]) ** 2).sum(axis=1)
        gaps = self._draw(np.minimum(squared, 9 * quantile(squared, 0.5)) ** 2 + 1e-60, count)
        even, u = self.rng.random((2, count, 1))
        share = np.where(even < 0.7, 0.2 + 0.3 * u, 10 ** (2.5 * u - 3))
        return X[a[gaps]] + share * (X[b[gaps]] - X[a[gaps]])

    def _beyond(self, X: Array, scaled: Array, count: int) -> Array:
        """Past the front's rim, in line with a point further in."""
        rim = self._rim(scaled, count)
        order = ((scaled[rim, None] - scaled) ** 2).sum(axis=2).argsort(axis=1)
        inner = order[np.arange(count), self.rng.integers(1, max(len(X) // 5, 2), count)]
        return X[rim] + self.rng.random((count, 1)) * (X[rim] - X[inner])

    def _rim(self, scaled: Array, count: int) -> Indices:
        directions = self.rng.standard_normal((count, scaled.shape[1]))
        return ((directions - directions.mean(axis=1)[:, None]) @ scaled.T).argmax(axis=1)


def _discrete_moves(task: Task) -> Indices:
    """Rows (variable, move): to each level of a choice, and one down or up for an integer."""
    moves = [
        (variable, move)
        for variable, levels in enumerate(task.levels)
        if levels > 1
        for move in (range(levels) if task.unordered[variable] else (-1, 1))
    ]
    return np.array(moves, dtype=np.intp).reshape(-1, 2)
