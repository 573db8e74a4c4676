"""`auto`: forecast the front, learn the valley around it, and keep it evenly spread."""

from dataclasses import field

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.compiled import one_blas_thread
from driftopt.core.dominance import non_dominated
from driftopt.core.points import Points, Steps, join
from driftopt.core.sampling import latin_hypercube
from driftopt.core.variation import clip
from driftopt.models.spine import Spine
from driftopt.tracking.auto.axes import refine_axes, turn_between
from driftopt.tracking.auto.forecast import Forecast
from driftopt.tracking.auto.geometry import heights_above, quantile, span
from driftopt.tracking.auto.knobs import K
from driftopt.tracking.auto.offspring import FILL, JUMP, SHAKE, Breeder, Brood
from driftopt.tracking.auto.selection import choose_front, choose_scouts
from driftopt.tracking.auto.valley import Valley
from driftopt.tracking.detectors.sentinels import Sentinels
from driftopt.tracking.method import Method

MAX_AXES = 8


class Auto(Method):
    detector: Sentinels = field(default_factory=Sentinels)
    forecast: Forecast = field(default_factory=Forecast)
    breeder: Breeder = field(default_factory=Breeder)

    def reset(self) -> None:
        n = self.task.n
        self.axes, self.axes_known = np.eye(n)[:, : min(self.task.m - 1, MAX_AXES)], False
        self.walls = np.eye(n)
        self.lifetime = 12.0 * self.task.population  # evaluations that an environment tends to last
        self.overdraft = 0
        self._clear()

    def _clear(self) -> None:
        self.front = self.scouts = self.data = self.task.unmeasured()
        self.heights = np.zeros(0)  # of the data
        self.scale = np.ones(self.task.m)
        self.guide = np.zeros((0, self.task.n))  # forecast points that are not yet tried
        self.reach = K["reach0"]  # how far the floor tends to lie from the members
        self.spent = 0
        self.detector.forget()
        self.breeder.forget()

    def start(self, known: Points) -> Steps[None]:
        landmarks = self.forecast.landmarks
        missing = max(self.task.population - len(known) - len(landmarks), 0)
        X = np.vstack([landmarks, latin_hypercube(self.rng, missing, self.task.n)])
        points = yield from self._evaluate(X)
        self.forecast.sign(points[: len(landmarks)])
        self.absorb(join(known, points))

    def step(self) -> Steps[None]:
        """Batches of about `population` rows in all; smaller ones while there is much to learn."""
        size = self.task.population
        self.overdraft -= size
        while self.overdraft < 0:
            usual = max(self.lifetime / K["batch"], self.task.n, 6)
            count = int(min(usual, 0.3 * max(size, 100) + self.spent / K["grow"], size))
            self.overdraft += count
            yield from self._batch(count)

    def respond(self, announced: bool) -> Steps[None]:
        if len(self.front):
            if self.forecast.fronts:
                self.lifetime = float(np.sqrt(self.lifetime * (self.spent + 1)))
            self.forecast.remember(self.front)
        self._clear()
        self.overdraft, size, n = 0, self.task.population, self.task.n
        if not self.forecast.fronts:
            yield from self.start(self.front)
            return
        guide, probes = yield from self.forecast.predict(self._evaluate, self.axes)
        self.guide = np.resize(self.rng.permutation(guide), (max(len(guide), size // 2), n))
        # Rows scattered about the forecast show the model which way it is off.
        around = np.resize(self.guide[::-1], (int(min(K["first"] * n, size)), n))
        self.absorb(join(probes, (yield from self._evaluate(self.rng.normal(around, K["noise0"])))))

    def members(self) -> Points:
        return self.front

    def absorb(self, points: Points) -> None:
        with one_blas_thread():
            self._select(points, points.ok, None)

    def inherit(self, fronts: list[Points]) -> None:
        for front in fronts:
            self.forecast.remember(front)

    def deliver(self, points: Points) -> Points:
        if self.detector.variance[: self.task.m].any() and len(self.front):
            points = points[: len(self.front)]  # newer rows are not yet checked for luck
        points = non_dominated(points)
        return points[choose_front(points, self.task.population)[0]] if len(points) else points

    def _evaluate(self, X: Array) -> Steps[Points]:
        X, levels = clip(X), np.array(self.task.levels)
        if levels.any():  # the model must see the values that were really set
            whole, count = levels > 0, levels[levels > 0]
            X[:, whole] = (np.minimum(np.floor(X[:, whole] * count), count - 1) + 0.5) / count
        points = yield from self.detector.watch(X, self.front)
        self.spent += len(X)
        return points

    def _batch(self, count: int) -> Steps[None]:
        pool = join(self.front, self.scouts)
        if len(pool) < 2 or len(self.data) < 4:
            X = self.rng.random((count, self.task.n))
            if len(pool):
                X[::2] = self.rng.normal(pool.X[0], 0.05, X[::2].shape)
            self.absorb((yield from self._evaluate(X)))
            return
        with one_blas_thread():
            self._orient()
            valley = self._fit(pool)
            brood = self.breeder.breed(pool, len(self.front), self.scale, self.axes, count)
            origin = brood.parents.X.copy()
            origin[: len(self.guide)] = self.guide[:count]
            moved = self._descend(brood, valley)
        X = clip(brood.X)
        hasty = ((X == 0) | (X == 1)) & (np.abs(X - origin) > K["hasty"])
        points = yield from self._evaluate(np.where(hasty, (X + origin) / 2, X))
        with one_blas_thread():
            self.breeder.credit(brood, points, self.front, self.scale)
            kept = self._select(points, points.ok & (brood.kinds != JUMP), valley)
        filled = kept & (brood.kinds == FILL)
        least = max(K["minspread"] * valley.spine.width.sum(), valley.least_scatter(), 1e-8)
        lately = quantile(moved[filled], K["rq"]) if filled.any() else self.reach * (1 if self.task.m > 1 else 0.3)
        self.reach = float(np.sqrt(self.reach * max(lately, least)))

    def _orient(self) -> None:
        """Learn the axes while the rows still scatter widely enough to show them."""
        young = self.spent < K["ot"] * max(self.task.population, 100) / 100 or quantile(self.heights, 0.5) > K["oh"]
        if not young or self.axes.shape[1] in (0, self.task.n):
            return
        before, data = self.axes, self.data
        self.axes = refine_axes(before, data.X, data.F / self.scale, self.heights, self.axes_known)
        self.axes_known = True
        if turn_between(before, self.axes) > 0.4 and (data.X @ self.axes).std(axis=0).min() < 0.08:
            # Other variables now set the position, and nothing is spread along them yet.
            X = np.resize(np.vstack([self.guide, self.front.X]), (self.task.population, self.task.n))
            self.guide = clip(X + self.rng.uniform(-0.6, 0.6, (len(X), before.shape[1])) @ self.axes.T)

    def _fit(self, pool: Points) -> Valley:
        lag = self._heights(self.scouts) / K["hs"]
        doubt = np.concatenate([np.ones(len(self.front)), 2 + lag**2, np.full(len(self.guide), K["nguide"])])
        spine = Spine(np.vstack([pool.X, self.guide]), self.axes, doubt)
        valley = Valley(self.data, self.heights, spine, self.walls, self.scale, self.detector.noise)
        self.walls = valley.walls
        return valley

    def _descend(self, brood: Brood, valley: Valley) -> Array:
        """Move the model's share of the brood to the floor. Returns how far each row went."""
        (X, kinds, _), n = brood, self.task.n
        guided = min(len(self.guide), len(X))
        X[:guided], self.guide = self.guide[:guided], self.guide[guided:]
        kinds[:guided] = np.where(self.rng.random(guided) < K["explore"], SHAKE, FILL)
        rows, moved = (kinds <= SHAKE).nonzero()[0], np.zeros(len(X))
        if len(rows):
            starts = clip(X[rows])
            X[rows] = valley.floor(starts)
            moved[rows] = np.sqrt(((X[rows] - starts) ** 2).sum(axis=1))
            if self.task.m == 1:  # there is one floor, so rows must scatter or they would repeat
                kinds[rows[1:]] = SHAKE
            shaken = (kinds == SHAKE).nonzero()[0]
            size = K["shake"] * self.reach / np.sqrt(n) * self.rng.lognormal(0, K["shakevar"], (len(shaken), 1))
            X[shaken] += size * self.rng.standard_normal((len(shaken), n)) @ valley.scatter
            if any(self.task.unordered):  # levels have no order to average over
                unordered = np.flatnonzero(self.task.unordered)
                own = np.where(rows[:, None] < guided, starts, brood.parents.X[rows])
                X[np.ix_(rows, unordered)] = own[:, unordered]
        return moved

    def _select(self, points: Points, informative: Mask, valley: Valley | None) -> Mask:
        """Update the front, the scouts and the model's data. Returns which rows joined the front."""
        ok, kept = points.ok.nonzero()[0], np.zeros(len(points), dtype=bool)
        if not len(ok):
            return kept
        pool, size = join(self.front, self.scouts, points[ok]), self.task.population
        judged = valley.denoised(pool) if valley and valley.noise else pool
        best, rest = choose_front(judged, size)
        self.front, self.scouts = pool[best], pool[choose_scouts(judged, best, rest, self.axes, size)]
        newcomers = best - (len(pool) - len(ok))
        kept[ok[newcomers[newcomers >= 0]]] = True

        data = join(self.data, points[(kept | informative).nonzero()[0]])
        self.scale = span((self.front if len(best) > 5 else join(self.front, self.scouts, data[-5:])).F)
        heights, room = self._heights(data), min(int(K["T0"] + K["Tn"] * self.task.n), 600)
        if len(data) > room:  # keep the low and the recent
            staleness = np.log(heights + K["hfloor"]) - K["age"] * np.arange(len(data)) / room
            rows = np.sort(staleness.argsort()[:room])
            data, heights = data[rows], heights[rows]
        self.data, self.heights = data, heights
        return kept

    def _heights(self, points: Points) -> Array:
        """How far the rows are from the front, in objectives or beyond the constraints."""
        heights = heights_above(points.F / self.scale, self.front.F / self.scale)
        if self.task.constraints and len(points):
            excess = np.maximum(points.G - np.maximum(self.front.G[0], 0), 0)
            heights += (excess / span(np.vstack([points.G, self.front.G]))).max(axis=1)
        return heights
