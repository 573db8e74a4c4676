"""Several searches side by side: a batch for those that promise most, and the books after it."""

import math
from dataclasses import field

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.parts import Part
from driftopt.core.points import Points, Steps
from driftopt.tracking.detectors.sentinels import Sentinels
from driftopt.tracking.margins import with_margins
from driftopt.tracking.peaks import effort, strategy, territory
from driftopt.tracking.peaks.dynamics import Dynamics
from driftopt.tracking.peaks.table import BEST, BLANK, MEAN, blank_vectors, records
from driftopt.tracking.peaks.watch import Watch
from driftopt.tracking.readings import among

MAX_SEARCHES = 200
MAX_SCOUTS, SCOUT_GAP = 10, 15  # at once; generations of an environment that allow one more
STARTS = 8  # random points, of which a scout takes one
FIRST_REACH, MAX_FIRST_STEP = 0.5, 0.15  # of the way to the nearest search; of a range
DISCOVERY = 0.01  # what a new peak is worth, in units of `scale`
HOPELESS = 0.4  # a peak that lags by so much of `scale`, and by three changes more, is forgotten
NOVELTY_RATE, LEAST_NOVELTY = 0.1, 0.02
# Small batches keep each choice informed. Later, when little is at stake, they only cost time. So
# a batch has up to a share of the rows spent, and takes in lesser searches as generations pass.
BATCH_SHARE, LEAST_PROMISE, PATIENCE = 0.3, 0.3, 20
_NONE = np.zeros(0, dtype=np.intp)


class Niches(Part):
    dynamics: Dynamics = field(default_factory=Dynamics)
    watch: Watch = field(default_factory=Watch)

    def reset(self) -> None:
        self.table, self.vectors = np.zeros((0, len(BLANK))), np.zeros((0, 6, self.task.n))
        self.front, self.leader = self.task.unmeasured(), -1
        self.scale = 0.0  # from the value of a typical random point to the best
        self.novelty, self.scouted = 1.0, 1  # the share of scouts that lately found a new peak

    @property
    def searches(self) -> np.ndarray:
        return records(self.table)

    @property
    def scouting(self) -> float:
        """What a new scout promises."""
        return DISCOVERY * max(self.novelty, LEAST_NOVELTY) * self.scale

    def rivalry(self) -> float:
        """What the best of the other peaks promises."""
        others = (self.searches["is_peak"] > 0) & (np.arange(len(self.table)) != self.leader)
        return float(self._priorities(0)[others].max(initial=0))

    def batch(self, detector: Sentinels) -> Steps[int]:
        """Evaluate the searches that promise most. Returns the number of rows."""
        task, s, vectors, noise = self.task, self.searches, self.vectors, detector.noise
        weights, widths, noisy = strategy.rank_weights(task.n), strategy.widths(task), noise[0] > 0
        means, rows, scouts = self._chosen(len(weights))
        probed = means
        if noisy:
            means = np.concatenate([probed, rows])
        elif self.leader in rows.tolist() and s[self.leader]["generations"]:
            means = np.concatenate([probed, [self.leader]])  # it tends to beat its samples
        Z = self.rng.standard_normal((len(rows), len(weights), task.n))
        X = strategy.sample(vectors, means, rows, Z, widths)
        first, last = len(means), len(X)
        if scouts:
            X = np.concatenate([X, self.rng.random((scouts * STARTS, task.n))])
        if any(task.levels):
            strategy.change_levels(X[first:last], task, self.rng)
            X = task.snap(X)
        points = yield from self.watch.evaluate(X, detector, self.front)
        points = with_margins(points, task, noise)

        F, violation = np.ascontiguousarray(points.F), points.violation
        strategy.note(s, vectors, means, rows, len(weights), X, F, violation, noisy)
        if len(probed):
            self._after_probes(probed)
        self._keep_best(points, means if noisy else None)
        if len(rows):
            merits = strategy.merits(points[first:last], len(weights))
            strategy.update(s, vectors, rows, Z, X[first:last], merits, weights, widths, noise[0])
            self._review(rows)
        if scouts:
            self._add_scouts(points[last:])
        self.leader = effort.find_leader(self.searches)
        return len(X)

    def absorb(self, points: Points) -> None:
        """Rows from elsewhere. A new best one moves the search that covers it, or begins one."""
        if not len(points) or not self._keep_best(points):
            return
        best = self.front
        distances = np.linalg.norm(self.vectors[:, MEAN] - best.X, axis=1)
        distances[distances > 2 * np.maximum(self.searches["radius"], self.dynamics.shift)] = np.inf
        if not np.isfinite(distances).any():
            self._add(best, np.array([MAX_FIRST_STEP / 2]))
            distances = np.append(distances, 0)
        self.leader = k = int(distances.argmin())
        search = self.searches[k]
        is_unseen = search["is_peak"] and np.isnan(search["value"])
        search["value"], search["violation"] = best.F[0, 0], best.violation[0]
        self.vectors[k, MEAN] = self.vectors[k, BEST] = best.X[0]
        if is_unseen:  # or it would keep the small headroom with which it ended before the change
            self._after_probes(np.array([k]))
        elif not search["headroom"] >= 0:
            search["headroom"] = self.dynamics.change(self.scale)

    def inherit(self, fronts: list[Points]) -> None:
        """The best points of past environments become peaks."""
        for front in fronts:
            self.absorb(front)
            self.end_environment(announced=False)

    def withdraw(self, X: Array) -> None:
        s, gone = self.searches, among(self.task.snap(self.vectors[:, BEST]), X)
        s["height"][gone] = np.fmax(s["height"], s["value"])[gone]
        s["value"][gone], s["violation"][gone], s["age"][gone] = np.nan, np.inf, 1
        self.front, self.leader = self.front[~among(self.front.X, X)], effort.find_leader(s)

    def end_environment(self, announced: bool, exact: bool = False) -> None:
        """With `exact`, the best point is known to be the top of its peak."""
        s = self.searches
        s["led"] = np.arange(len(s)) == self.leader
        if self.leader >= 0:
            s["is_peak"][self.leader] = 1
            s["restarts"][self.leader] += exact
        peaks = s["is_peak"] > 0
        table, vectors = self.table[peaks], self.vectors[peaks]
        self.dynamics.carry_over(records(table), vectors)
        self.table[peaks], self.vectors[peaks] = table, vectors
        s["value"] = s["first_value"] = np.nan
        s["violation"], s["generations"], s["restarts"] = np.inf, 0, 0
        lag = s["height"] - s["height"][self.leader] if self.leader >= 0 else 0 * s["height"]
        self._keep(~(lag > HOPELESS * self.scale + 3 * self.dynamics.change(self.scale)))
        self.watch.end_environment(announced)
        self.front, self.leader = self.front[:0], -1

    def _chosen(self, size: int) -> tuple[Indices, Indices, int]:
        """The peaks to probe, the searches that get a generation, and the number of new scouts."""
        if not len(self.table) or not self.scale:
            return _NONE, _NONE, 2
        spent, calm = self.watch.spent, self.watch.calm(2 * size)
        if calm < size and self.leader >= 0:
            return _NONE, np.array([self.leader], dtype=np.intp), 0
        scouts = min(1 + spent // (SCOUT_GAP * size), MAX_SCOUTS)
        room = min(max(BATCH_SHARE * spent, size), max(self.task.population, size), calm)
        least = LEAST_PROMISE / (1 + spent / (PATIENCE * size)) ** 2
        promised = self._priorities(scouts)
        return effort.choose(self.searches, promised, self.leader, size, float(room), least)

    def _priorities(self, scouts: int) -> Array:
        change = self.dynamics.change(self.scale)
        return effort.priorities(self.searches, self.leader, change, self.scouting, scouts)

    def _after_probes(self, rows: Indices) -> None:
        s = self.searches
        s["first_value"][rows] = value = s["value"][rows]
        s["headroom"][rows] = self.dynamics.slope(self.scale) * s["radius"][rows]
        s["value"][rows] = np.where(np.isnan(value), s["height"][rows], value)  # where it failed

    def _keep_best(self, points: Points, means: Indices | None = None) -> bool:
        """Whether the front is new. Under noise it is the leader's row among the `means`."""
        front, violation = self.front, points.violation
        is_feasible = len(front) and not front.violation.item()
        if means is not None:
            ours = (means == effort.find_leader(self.searches)) & (violation[: len(means)] == 0)
            if ours.any() or is_feasible:
                self.front = points[ours.nonzero()[0]] if ours.any() else front
                return bool(ours.any())
        F = points.F[:, 0]
        i = int(np.lexsort((F, violation))[0] if np.count_nonzero(violation) else F.argmin())
        old = (front.violation.item(), front.F.item()) if len(front) else (np.inf, -np.inf)
        if is_new := (violation.item(i), F.item(i)) < old:
            self.front = points[i : i + 1]
        return is_new

    def _review(self, rows: Indices) -> None:
        s, shift = self.searches, self.dynamics.shift
        kept, new, known = territory.review(s, self.vectors, rows, shift, self.rng.random())
        for found in [1] * new + [0] * known:
            self.scouted += 1
            self.novelty += max(1 / self.scouted, NOVELTY_RATE) * (found - self.novelty)
        if len(s) > MAX_SEARCHES:
            kept[np.where(s["is_peak"], self._priorities(0), np.inf).argmin()] = False
        self._keep(kept)

    def _keep(self, kept: Mask) -> None:
        if np.count_nonzero(kept) < len(kept):
            self.table, self.vectors = self.table[kept], self.vectors[kept]

    def _add_scouts(self, starts: Points) -> None:
        """Each takes the point whose value is best for its distance from all other searches."""
        values = np.sort(starts.F[starts.ok, 0])
        if not len(values):
            return
        best = float(self.front.F.min(initial=values[0]))
        if scale := float(values[len(values) // 2] - best or values[-1] - best):
            self.scale = self.scale**0.8 * scale**0.2 or scale
        distances = territory.nearest(self.vectors, starts.X) + 1e-12
        slopes = (starts.F[:, 0] - best) / distances
        shape = (-1, STARTS if len(self.table) else len(starts))
        rows = np.lexsort((slopes.reshape(shape), starts.violation.reshape(shape)))[:, 0]
        rows += shape[1] * np.arange(len(rows))
        rows = rows[starts.ok[rows]]
        steps = FIRST_REACH / math.sqrt(self.task.n) * distances[rows]
        self._add(starts[rows], np.minimum(steps, MAX_FIRST_STEP))

    def _add(self, points: Points, steps: Array) -> None:
        new = records(table := BLANK[None].repeat(len(points), axis=0))
        new["value"], new["violation"] = points.F[:, 0], points.violation
        new["radius"] = steps * math.sqrt(self.task.n)
        self.table = np.concatenate([self.table, table])
        self.vectors = np.concatenate([self.vectors, blank_vectors(points.X, steps)])
