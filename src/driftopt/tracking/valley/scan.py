"""Escaping local optima: search globally from one point of the front, then move the whole front.

A front whose points each look for a better basin ends up in many basins, and no model fits that.
So one point, the base, looks on behalf of all. The stages, each of one batch or more:

    trend    (some scans) wide samples move the base to the bottom of a bowl fitted to them
    lines    a global search along each variable, with the others held at the base
    combine  all variables take their best settings at once; if they interact, lines again, nearby
    probes   a few rows test whether the whole front gains from the same move
"""

from typing import NamedTuple

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.parts import Part
from driftopt.core.points import Points, join
from driftopt.core.variation import clip
from driftopt.tracking.valley import line

FIRST_WAIT = 100  # evaluations a variable, so that the axes are known by the first scan
CENTRAL = 0.8  # the share of the front from which the base is drawn; the ends may be degenerate
SHARE = 0.35  # of an environment's evaluations, at most, for the lines
GRID, PER_ROUND, MOST = 10, 4, 36  # samples of a line: at first, in each later round, and in all
TOLERANCE = 0.002  # gains that are not worth a search, in lengths of the front
RUGGED = 0.3  # the share of wavy lines that makes a landscape rugged
ADDITIVE = 0.9  # variables are separable if together they gain this share of their single gains
PASSES = 3  # over the lines, if the variables interact
TREND_PAIRS, TREND_WIDTH = 6, 0.5  # mirrored samples for each variable, and their reach
PROBES = 4  # for each guess of the front
PATIENCE, LONGEST = 4, 128  # waits, in multiples of a scan's evaluations
RISE = 0.05  # of the height, at the scatter that suits the new basin


class Escape(NamedTuple):
    guess: Array  # of the front
    scatter: float  # for each variable


class Scan(Part):
    """`queue` holds the rows to evaluate next. It is empty between scans."""

    scanning: bool = True

    def reset(self) -> None:
        self.wait, self.patience = float(FIRST_WAIT * self.task.n), PATIENCE
        self.rugged, self.separable, self.with_trend = False, True, False
        self.stage, self.queue = "", np.zeros((0, self.task.n))
        self.told: Points = self.task.unmeasured()  # in this stage

    def forget(self) -> None:
        """Where single variables can leave their basins, each environment begins with a scan."""
        self.abandon()
        if self.rugged and self.separable:
            self.wait, self.with_trend = 0.0, False

    def abandon(self) -> None:
        self.queue = self.queue[:0]

    @property
    def is_due(self) -> bool:
        return self.scanning and self.wait <= 0 and not len(self.queue)

    def begin(self, front: Array, axes: Array, scale: Array, lifetime: float) -> None:
        """`front` is known or forecast. `lifetime` counts an environment's evaluations."""
        free = np.flatnonzero(((axes**2).sum(axis=1) < 0.5) & np.equal(self.task.levels, 0))
        self.budget, self.wait = min(SHARE * lifetime, MOST * len(free)), lifetime
        self.variables = self.rng.permutation(free)[: int(self.budget / (GRID + PER_ROUND / 2))]
        if not len(self.variables):
            return
        self.front, self.axes, self.weights = front, axes, 1 / (scale * len(scale))
        places = (front - front.mean(axis=0)) @ axes
        central = (places**2).sum(axis=1).argsort()[: 1 + int(CENTRAL * len(front))]
        self.origin = self.base = front[self.rng.choice(central)]
        self.spent = self.passes = 0
        if self.with_trend:
            self._ask("trend", self._wide_samples())
        else:
            self._ask_lines(self._grids())

    def tell(self, points: Points, noise: Array) -> Escape | None:
        """Take the first rows of the queue. The last rows of a scan may show a better front."""
        self.queue, self.told = self.queue[len(points) :], join(self.told, points)
        self.spent += len(points)
        if len(self.queue):
            return None
        told = self.told
        values, barred = told.F @ self.weights, ~told.ok | (told.violation > told.violation[0])
        if barred[0]:  # there is nothing to compare with
            return None
        values[barred] = values[~barred].max()
        deviation = float(np.linalg.norm(noise[: self.task.m] * self.weights))
        if self.stage == "probes":
            return self._after_probes(values, deviation)
        after = {"trend": self._after_trend, "lines": self._after_lines}
        after.get(self.stage, self._after_combining)(values, deviation)
        return None

    def _after_trend(self, values: Array, noise: float) -> None:
        offsets = (self.told.X - self.base)[1:, self.variables]
        terms = np.column_stack([offsets, np.ones(len(offsets)), (offsets**2).sum(axis=1)])
        *slope, _, curvature = np.linalg.lstsq(terms, values[1:], rcond=None)[0]
        if curvature > 0:
            self.base = self._with(self.base[self.variables] - np.array(slope) / (2 * curvature))
        self._ask_lines(self._grids())

    def _after_lines(self, values: Array, noise: float) -> None:
        X, tolerance = self.told.X, TOLERANCE / len(self.variables) + noise
        moved = self.base != X
        moved[0] = True  # the base lies on every line
        lines = [line.through(X[moved[:, j], j], values[moved[:, j]]) for j in self.variables]
        if len(X) < (self.budget if not self.passes else 3 * len(lines)):
            most = 1 if self.passes else PER_ROUND
            settings = [line.promising(each, noise, tolerance)[:most] for each in lines]
            self.queue = self._rows(settings)
            if len(self.queue):
                return
        if not self.passes:
            wavy = [line.is_wavy(each, noise + tolerance / 4) for each in lines]
            self.rugged = bool(np.mean(wavy) > RUGGED)
            self.scatter = (RISE / sum(line.curvature(each, noise) for each in lines)) ** 0.5
        self.expected = float(sum(values[0] - each[1].min() for each in lines))
        self.fallback, self.level = X[values.argmin()], float(values[0])
        self.gained = float(values[0] - values.min())
        if not self.rugged:
            self._rest(paid=False)
            return
        self._ask("combine", self._with(np.array([e[0, e[1].argmin()] for e in lines]))[None])

    def _after_combining(self, values: Array, noise: float) -> None:
        gain, before = self.level - values[0], self.base
        self.base = self.told.X[0] if gain >= self.gained else self.fallback
        interacting = gain < ADDITIVE * self.expected - 3 * noise
        if not self.passes and self.expected > TOLERANCE + 3 * noise:
            self.separable = not interacting
        self.passes += 1
        if interacting and self.passes < PASSES:
            step = min(np.abs(self.base - before).max(), self.scatter)
            self._ask_lines([clip(x + np.array([-step, step])) for x in self.base[self.variables]])
            return
        front, base = self.front, self.base
        # A front that lies in several basins has false bends, so one guess is straight.
        straight = base + (front - base) @ self.axes @ self.axes.T
        self.guesses = [front, clip(front + base - self.origin), clip(straight)]
        order = (front @ self.axes.sum(axis=1)).argsort()
        rows = order[((np.arange(PROBES) + 0.5) / PROBES * len(front)).astype(int)]
        way = [self.origin, (self.origin + base) / 2, base]
        self._ask("probes", np.vstack([*way, *(each[rows] for each in self.guesses)]))

    def _after_probes(self, values: Array, noise: float) -> Escape | None:
        origin, halfway, base = values[:3]
        scores = values[3:].reshape(-1, PROBES).mean(axis=1)
        scores[0] -= TOLERANCE + 2 * noise
        best = int(scores.argmin())
        # Within one convex basin, the value halfway is at most the mean of the ends.
        is_new_basin = min(2 * halfway - origin, origin) > base + TOLERANCE + 3 * noise
        self._rest(paid=bool(best and is_new_basin))
        worthwhile = best and (is_new_basin or self.separable)
        return Escape(self.guesses[best], self.scatter) if worthwhile else None

    def _rest(self, paid: bool) -> None:
        """After a scan that found no better basin, the next is later and of the other kind."""
        longer = min(self.patience * (2 if self.rugged else 8), LONGEST)
        self.patience = PATIENCE if paid else longer
        self.wait = max(self.wait, self.patience * self.spent)
        self.with_trend = self.rugged and (not self.separable or self.with_trend == paid)

    def _wide_samples(self) -> Array:
        centre, count = self.base[self.variables], TREND_PAIRS * len(self.variables)
        reach = np.clip(np.minimum(centre, 1 - centre), TREND_WIDTH / 2, TREND_WIDTH)
        sizes = self.rng.uniform(0.5, 1, (count, 1))  # they differ, to show the bowl's curvature
        offsets = reach * sizes * self.rng.choice([-1, 1], (count, len(centre)))
        return np.vstack([self.base, *map(self._with, centre + np.vstack([offsets, -offsets]))])

    def _grids(self) -> list[Array]:
        """From bound to bound, but denser near the base: a better basin is most often the next."""
        grids, power = [], 1.4
        for centre in self.base[self.variables]:
            even = np.linspace(-(centre ** (1 / power)), (1 - centre) ** (1 / power), GRID)
            even[1:-1] += self.rng.uniform(-0.3, 0.3, GRID - 2) * (even[1] - even[0])
            grids.append(clip(centre + np.sign(even) * np.abs(even) ** power))
        return grids

    def _ask(self, stage: str, X: Array) -> None:
        self.stage, self.queue = stage, X
        self.told = self.task.unmeasured()

    def _ask_lines(self, settings: list[Array]) -> None:
        self._ask("lines", np.vstack([self.base, self._rows(settings)]))

    def _rows(self, settings: list[Array]) -> Array:
        """The base, with one variable at a time at each of its `settings`."""
        columns = self.variables.repeat([len(each) for each in settings])
        X = np.tile(self.base, (len(columns), 1))
        X[np.arange(len(X)), columns] = np.concatenate(settings)
        return X

    def _with(self, settings: Array) -> Array:
        """The base, with all scanned variables at `settings`."""
        x = self.base.copy()
        x[self.variables] = settings
        return clip(x)
