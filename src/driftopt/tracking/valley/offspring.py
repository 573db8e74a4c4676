"""Breeding: each operator is used as much as it has lately pushed the front."""

import math
from dataclasses import field
from typing import Any, NamedTuple

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.fronts import heights_above, neighbours
from driftopt.core.parts import Part, Task
from driftopt.core.points import Points
from driftopt.tracking.valley.geometry import quantile
from driftopt.tracking.valley.operators import (
    COPY_GAIN,
    JUMP,
    OPERATORS,
    PERTURB,
    WIDEST_GAP,
    Pool,
    draw,
)
from driftopt.tracking.valley.scan import Scan

SHARES, BONUSES = np.array([(each.share, each.bonus) for each in OPERATORS]).T
IS_GLOBAL = np.array([each.role == "global" for each in OPERATORS])
# After a change the model gains most, so the global operators start low and then grow.
GLOBAL_AT_FIRST, GLOBAL_GROWTH = 0.1, 1 / 8  # of their share; the growth is a generation's
SCOUT_WEIGHT = 1.2  # as a parent, beside the front's average row
FORGETTING = 0.94  # of an operator's success, with each of its rows
# Gains are in lengths of the front.
SLIGHT_GAIN = 4e-4  # once the mean is this small, no operator counts as a success
CLEAR_GAIN = 1e-3  # of a jump that is worth copying
MOST_EXTENSION = 0.1  # that counts as a gain, since a far outlier may be no trade-off
# Only perturbed rows show the slope, and the more variables it has, the more of them it takes.
FEW_VARIABLES, PERTURBED_PER_VARIABLE, MOST_PERTURBED = 10, 3, 150  # added to that share
SWEEP = 0.2  # the share of a batch that works through the discrete moves, while any are due


class Offspring(NamedTuple):
    X: Array
    kinds: Indices  # rows of OPERATORS
    parents: Points
    sweeping: Mask  # the rows that make the next discrete moves
    moved: Array  # how far the model has moved each row

    def part(self, rows: slice) -> list[Any]:
        """Those rows' fields, in a form that a state file can hold."""
        return [each[rows] for each in self]


class Breeder(Part):
    adaptive: bool = True
    scan: Scan = field(default_factory=Scan)

    def reset(self) -> None:
        self.success = np.zeros(len(OPERATORS))
        self.moves = _discrete_moves(self.task)
        self.rng.shuffle(self.moves)
        self.forget()

    def forget(self) -> None:
        self.best, self.jumped = np.zeros((0, self.task.n)), np.full(self.task.n, np.nan)
        # Random jumps can miss the one better level for a whole environment. So after a change,
        # and after a gain by one of them, every discrete move is tried once, in turn.
        self.due = len(self.moves)
        self.scan.forget()

    def breed(
        self, points: Points, front: int, scale: Array, axes: Array, count: int, age: float
    ) -> Offspring:
        """`points` holds the `front` rows and then the scouts; it has two rows or more.

        `age` is the environment's, in generations.
        """
        rng, m = self.rng, self.task.m
        shares = SHARES * np.where(IS_GLOBAL, min(GLOBAL_AT_FIRST + GLOBAL_GROWTH * age, 1), 1)
        further = max(self.task.n - FEW_VARIABLES, 0)
        shares[PERTURB] += min(PERTURBED_PER_VARIABLE * further, MOST_PERTURBED)
        kinds = draw(rng, shares + BONUSES * (self.success if self.adaptive else 0.5), count)
        # At the batch's end, since the forecast's rows take its start.
        sweeping = np.arange(count) >= count - min(self.due, math.ceil(SWEEP * count))
        kinds[sweeping] = JUMP
        scaled = points.F / scale if m > 1 else points.X
        near, gaps = neighbours(scaled, min(2 * m, len(points) - 1))
        widest = WIDEST_GAP * quantile(gaps, 0.5)
        sparsity = np.minimum(gaps[:, :m].mean(axis=1), widest) ** 2 + 1e-30
        sparsity[front:] = SCOUT_WEIGHT * sparsity[:front].sum() / front
        parents = draw(rng, sparsity, count)
        parents[kinds == JUMP] %= front  # a jump is judged against its parent, so no scout
        levels = np.array(self.task.levels)
        pool = Pool(rng, points.X, scaled, front, near, axes, levels, self.best, self.jumped)
        X, order = np.empty((count, self.task.n)), kinds.astype(np.int8).argsort(kind="stable")
        ends, grouped = np.bincount(kinds).cumsum().tolist(), parents[order]
        X[order] = np.concatenate(
            [
                operator.function(pool, grouped[start:end])
                for operator, start, end in zip(OPERATORS, [0, *ends], ends, strict=False)
                if start < end
            ]
        )
        if self.due > 0:
            X[sweeping] = self._sweep(points.X[parents[sweeping]])
        return Offspring(X, kinds, points[parents], sweeping, np.zeros(count))

    def credit(self, offspring: Offspring, points: Points, front: Points, scale: Array) -> Array:
        """Reward each operator by how far its rows got below, or beyond, the front: their gains."""
        kinds, violation = offspring.kinds, front.violation[0]
        if violation > 0:
            gain = np.maximum(1 - points.violation / violation, 0)
        else:
            gain = heights_above(-points.F / scale, -front.F / scale)
            extension = ((front.F.min(axis=0) - points.F) / scale).max(axis=1)
            gain += np.minimum(np.maximum(extension, 0), MOST_EXTENSION)
            gain[points.violation > 0] = 0
        tried, total = np.bincount(kinds, minlength=len(OPERATORS)), gain.sum()
        relative = gain / (total / len(gain) + SLIGHT_GAIN)
        earned = np.bincount(kinds, relative, len(OPERATORS)) / np.maximum(tried, 1)
        self.success += (1 - FORGETTING**tried) * (earned - self.success)
        if total:
            self.best = points.X[[gain.argmax()]]
        if swept := int(np.count_nonzero(kinds[offspring.sweeping] == JUMP)):
            self.moves, self.due = np.roll(self.moves, -swept, axis=0), self.due - swept
        wins = ((kinds == JUMP) & (gain > CLEAR_GAIN)).nonzero()[0]
        if len(wins) and not violation:
            wins = wins[(points.F[wins] <= offspring.parents.F[wins]).all(axis=1)]
        if len(wins):
            wins = wins[gain[wins].argsort()]
            self._note_jumps(points.X[wins], offspring.parents.X[wins])
        return gain

    def _note_jumps(self, X: Array, parents: Array) -> None:
        """These jumps gained, the last one most. Other rows should copy them."""
        self.jumped = np.full(self.task.n, np.nan)
        for row, changed in zip(X, parents != X, strict=True):
            self.jumped[changed] = row[changed]
        self.success[COPY_GAIN] = max(self.success[COPY_GAIN], 2)
        if np.array(self.task.levels)[~np.isnan(self.jumped)].any():
            self.due = len(self.moves)

    def _sweep(self, X: Array) -> Array:
        """Each row makes one of the next discrete moves."""
        rows, (columns, moves) = np.arange(len(X)), self.moves[: len(X)].T
        levels, unordered = np.array([self.task.levels, self.task.unordered])[:, columns]
        origin = np.where(unordered, 0.5 / levels, X[rows, columns])
        X[rows, columns] = (origin + moves / levels) % 1
        return X


def _discrete_moves(task: Task) -> Indices:
    """Rows (variable, move): to each level of a choice, and one down or up for an integer."""
    moves = [
        (variable, move)
        for variable, levels in enumerate(task.levels)
        if levels > 1
        for move in (range(levels) if task.unordered[variable] else (-1, 1))
    ]
    return np.array(moves, dtype=np.intp).reshape(-1, 2)
