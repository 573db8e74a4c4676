"""`peaks` and `valley` together, as `auto` runs them for one objective.

`valley` descends a smooth basin far sooner, but it stays there, and ripples stop it. So the
searches choose the peak, and `valley` refines it if it is smooth. Once the same smooth peak has led
for a while, `valley` goes first and the searches get what it leaves.
"""

from dataclasses import field

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.points import Points, Steps, join
from driftopt.tracking.peaks.niches import Niches
from driftopt.tracking.peaks.table import STEP
from driftopt.tracking.readings import among
from driftopt.tracking.valley.method import SHORT_ENOUGH, Valley

TRUSTED = 3  # environments in a row in which valley held the best point; then it goes first
LATE = 0.25  # of an environment, after which the leading peak is refined, settled or not
SMOOTH = 0.1  # the fourth difference along a line, over the second
ROUGH = 3  # failed tests of that; from then on there is one in so many environments
DECAY = 0.5  # of valley's best recent gain, with each batch
# The searches' share of the rows, once valley gains less than a scout promises. It falls while
# scouts find nothing new and valley holds on, and rises after IDLE batches without any gain.
SHARE, LEAST_SHARE, IDLE_SHARE, IDLE = 0.5, 0.03, 0.8, 4
CLEARLY = 3.0  # deviations of the noise


class Combined(Valley):
    niches: Niches = field(default_factory=Niches)

    def reset(self) -> None:
        super().reset()
        self.credit = TRUSTED - 1  # so that one such environment is enough at first
        self.rough = 0  # tests of smoothness that failed, less those that passed
        self.environments = 0
        self._begin_environment(descending=False)

    def _begin_environment(self, descending: bool) -> None:
        self.descending = descending  # whether valley is at work
        self.tested = descending or (self.rough == ROUGH and self.environments % ROUGH > 0)
        self.gain, self.idle = np.inf, 0  # of valley's latest batches
        self.searched = 0  # rows

    def count(self, evaluations: int) -> None:
        self.niches.watch.now = evaluations

    def start(self, known: Points) -> Steps[None]:
        if self.task.m > 1:
            yield from super().start(known)
        else:
            self.niches.absorb(known)
            yield from self._search()

    def step(self) -> Steps[bool]:
        if self.task.m > 1:
            return (yield from super().step())
        if not self.tested and self._is_time_to_refine():
            is_smooth = yield from self._is_smooth()
            self.rough = max(self.rough - 2, 0) if is_smooth else min(self.rough + 1, ROUGH)
            if not self.rough:
                yield from self._begin_descent()
            self.tested = True
            return False
        if not (self.descending and self._is_valleys_turn()):
            return (yield from self._search())
        before = self.archive.front
        finished = yield from super().step()
        gain = _lead(self.archive.front, before)
        self.gain = max(gain, DECAY * self.gain) if self.gain < np.inf else gain
        self.idle = 0 if gain > 0 or self.noise.any() else self.idle + 1
        self.niches.absorb(self.archive.front)
        return finished

    def respond(self, announced: bool) -> Steps[None]:
        if self.task.m == 1:
            niches, held = self.niches, self.members() is self.archive.front
            self.archive.front = self.members()  # for the forecast
            niches.end_environment(announced, exact=held)
            self.credit = self.credit + 1 if self.descending else 0
            self.environments += 1
            self._begin_environment(self.credit >= TRUSTED)
        yield from super().respond(announced)

    def members(self) -> Points:
        if self.task.m == 1 and (not self.descending or self._lead_of_searches() > 0):
            return self.niches.front
        return self.archive.front

    def absorb(self, points: Points) -> None:
        super().absorb(points)
        if self.task.m == 1:
            self.niches.absorb(self._wary(points))

    def withdraw(self, X: Array) -> None:
        super().withdraw(X)
        self.niches.withdraw(X)

    def inherit(self, fronts: list[Points]) -> None:
        super().inherit(fronts)
        if self.task.m == 1:
            self.niches.inherit(fronts)

    def deliver(self, points: Points) -> Points:
        ours = self.members()
        if ours is self.niches.front and self.noise.any() and among(ours.X, points.X).any():
            return ours
        return super().deliver(points)

    def _round_size(self) -> int:
        """Short rounds reach full precision sooner, which makes up for the searches' share."""
        size = super()._round_size()
        return size if self.task.m > 1 else min(size, max(SHORT_ENOUGH, 3 * self.task.n))

    def _search(self) -> Steps[bool]:
        rows = yield from self.niches.batch(self.detector)
        self.searched, self.spent = self.searched + rows, self.spent + rows
        if self.descending and self._lead_of_searches() > self.niches.scouting:
            self.descending, self.tested, self.credit = False, False, 0
        finished, self.begun = divmod(self.begun + rows, self.task.population)
        return bool(finished)

    def _lead_of_searches(self) -> float:
        return _lead(self.niches.front, self.archive.front) - CLEARLY * self.noise[0]

    def _is_valleys_turn(self) -> bool:
        niches, unclear = self.niches, CLEARLY * self.noise[0]
        rivalry = niches.rivalry()
        if max(self.gain - unclear, rivalry) > niches.scouting:
            return self.gain >= rivalry
        share = SHARE * niches.novelty / max(self.credit - TRUSTED + 2, 1)
        share = IDLE_SHARE if self.idle >= IDLE else max(share, LEAST_SHARE)
        return self.searched >= share * self.spent

    def _is_time_to_refine(self) -> bool:
        """Once the leading search has little more to gain, or time runs short."""
        niches = self.niches
        if not len(niches.front) or niches.leader < 0:
            return False
        leader = niches.searches[niches.leader]
        if not leader["generations"]:
            return False
        is_settled = leader["headroom"] < niches.scouting + CLEARLY * self.noise[0]
        return bool(is_settled or self.spent > LATE * self.lifetime)

    def _is_smooth(self) -> Steps[bool]:
        """Whether five values on a line through the best point have a small fourth difference."""
        best = self.niches.front
        move = self.niches.vectors[self.niches.leader, STEP] * self.rng.choice([-1, 1], self.task.n)
        is_inside = np.abs(best.X[0] - 0.5) + 2 * np.abs(move) <= 0.5
        move *= is_inside & np.equal(self.task.levels or 0, 0)
        line = yield from self._evaluate(best.X + np.outer([-2, -1, 1, 2], move))
        self.niches.absorb(self._wary(line))
        outer, inner = (line.F[:2, 0] + line.F[:1:-1, 0] - 2 * best.F[0, 0]).tolist()
        # The noise of that difference is √70 times a reading's. A failed row tells nothing.
        return not abs(outer - 4 * inner) > SMOOTH * abs(outer) + 2 * 70**0.5 * self.noise[0]

    def _begin_descent(self) -> Steps[None]:
        s, leader, best = self.niches.searches, self.niches.leader, self.niches.front
        if s["led"].any() and not s["led"][leader]:
            self.credit = 0
        steps, n = self.niches.vectors[leader, STEP], self.task.n
        points = yield from self._evaluate(self.rng.normal(best.X, steps, (2 * n + 2, n)))
        self.archive.reset()
        self.descent.follow(best.X)
        self.descent.step = float(s["radius"][leader])
        self._keep(join(best, points))
        self.niches.absorb(self.archive.front)
        self.descending, self.unexplored, self.gain, self.idle = True, False, np.inf, 0


def _lead(row: Points, other: Points) -> float:
    """By how much the first row beats the other's; without end if it has less violation."""
    if not len(row) or not len(other):
        return np.inf if len(row) else -np.inf
    if row.violation[0] != other.violation[0]:
        return np.inf if row.violation[0] < other.violation[0] else -np.inf
    return float(other.F[0, 0] - row.F[0, 0])
