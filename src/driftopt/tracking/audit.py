"""Measuring the front's rows again, so that no wrong value lasts.

The audit works beside the method: its rows go out ahead of a batch, and no step waits for them.
A new reading that differs replaces the old one. That does little harm if the new one is the wrong
one, so it needs no proof. Only the claim that the problem has changed does.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.parts import Part
from driftopt.core.points import Points, join
from driftopt.tracking.penalties import may_have_penalties, penalized
from driftopt.tracking.readings import among, reading_keys, rounding
from driftopt.tracking.situation import Situation
from driftopt.tracking.surprise import ahead_of_front, ahead_of_record

GENERATIONS, LEAST = 20, 500  # a delivered row is measured again within so many, or evaluations
LEEWAY = 0.15  # of that time, for the batch under way and the rows that are due together
SPOT_CHECK = 64  # evaluations between two, where evaluations are many
SPOT_CHECKS = 5  # from one copy of the front
DIFFERENT, CHANGED = 4.0, 10.0  # gaps between two readings, in deviations of the noise
MAX_UNKEYED = 50  # groups of readings
GOLDEN = 0.6180339887  # its multiples cover the front evenly, however few they are

# Why a row is measured again. A ROUTINE one that is far off is repeated as a CONTROL, with its
# NEIGHBOURs. A SUSPECT is surprisingly good, or was added with a wrong row. A RETRY has failed.
ROUTINE, SUSPECT, CONTROL, NEIGHBOUR, RETRY = range(5)


class Repeat(NamedTuple):
    old: Points  # one row
    reason: int
    id: int = -1  # once it is handed out
    new: Any = None  # once it is told


class Audit(Part):
    """Time is counted in ids, that is, in rows asked for. The state is that of one stretch."""

    def reset(self) -> None:
        none = self.task.unmeasured()
        self.keys, self.times = np.zeros(0, dtype=np.int64), np.zeros(0)  # of the latest readings
        self.unkeyed: list[list[Any]] = []  # later readings with their times; most need no key
        self.began = np.inf  # the time of the first reading
        self.planned: list[Repeat] = []
        self.out: list[Repeat] = []
        self.told: list[Repeat] = []
        self.fronts, self.latest = [none, none], none  # before the last two batches; the last rows
        self.cleared: list[float] = []  # ids that were looked at for surprises
        self.copies = [none, none]  # of the front, some spot checks ago; the older is checked
        self.spot_checks = self.next_spot_check = 0
        self.control_held = self.neighbour_moved = False
        self.control = [none, none]  # its old reading and its new one

    def snapshot(self) -> dict[str, Any]:
        self._make_keys()
        return super().snapshot()

    def restore(self, snapshot: dict[str, Any]) -> None:
        super().restore(snapshot)
        for repeats in (self.planned, self.out, self.told):
            repeats[:] = [Repeat(*each) for each in repeats]

    @property
    def interval(self) -> int:
        return max(GENERATIONS * self.task.population, LEAST)

    @property
    def proves_change(self) -> bool:
        """Two rows have moved, and the new reading of the first could be repeated."""
        return self.control_held and self.neighbour_moved

    def due_before(self, now: int) -> float:
        """A reading from before this time must be repeated."""
        return now - (1 - LEEWAY) * self.interval

    def note(self, points: Points, ids: Array | Indices) -> None:
        """Rows that were measured in this stretch."""
        if np.count_nonzero(points.violation):
            points, ids = points[points.ok], ids[points.ok]
        if len(ids):
            self._stamp(points, ids)
            self.began, self.latest = min(self.began, ids.item(ids.argmin())), points

    def plan(self, get_front: Callable[[], Points], situation: Situation, many: bool) -> None:
        """Choose rows for the next batch. Unless evaluations are `many`, only those that must."""
        now = situation.record.asked
        self.out = [each for each in self.out if each.id > now - LEEWAY * self.interval]  # or lost
        if not len(self.latest):
            return
        is_late = self.began < (due := self.due_before(now))
        front = get_front() if many or is_late else self.latest[:0]  # it may take a model's fit
        if many:
            self._plan(ahead_of_front(front, self.fronts[1], self.latest), SUSPECT)
            self.fronts = [self.fronts[1], front]
        else:
            suspect, judged = ahead_of_record(situation, self.cleared)
            self.cleared = [*self.cleared[-self.interval :], *judged]
            self._plan(suspect, SUSPECT)
        if is_late:
            self._make_keys()
            fresh = np.append(np.sort(self.keys[self.times >= due]), 0)
            keys = reading_keys(front)  # np.isin would take ten times as long
            self._plan(front[fresh[fresh[:-1].searchsorted(keys)] != keys], ROUTINE)
        if many and now >= self.next_spot_check and not self.planned:
            self.next_spot_check = now + SPOT_CHECK
            self._spot_check(front)

    def hand_out(self, first_id: int, limit: int | None) -> Array:
        going = self.planned[:limit]
        self.planned = self.planned[len(going) :]
        self.out += [Repeat(each.old, each.reason, i) for i, each in enumerate(going, first_id)]
        return np.concatenate([each.old.X for each in going])

    def receive(self, points: Points, ids: Indices) -> Mask:
        """Take the new readings among these rows. Returns which they are."""
        rows = {each: row for row, each in enumerate(ids.tolist())}
        taken, out, self.out = np.zeros(len(ids), dtype=bool), self.out, []
        for each in out:
            if (row := rows.get(each.id)) is None:
                self.out.append(each)
            else:
                self.told.append(Repeat(each.old, each.reason, each.id, points[row : row + 1]))
                taken[row] = True
        return taken

    def judge(self, noise: Array) -> list[Repeat]:
        """The told repeats whose old readings no longer hold."""
        told, self.told, wrong = sorted(self.told, key=lambda each: each.id), [], []
        for each in told:
            if each.old.values.tobytes() == each.new.values.tobytes():  # the usual case
                self.control_held |= each.reason == CONTROL
                continue
            failed = each.new.violation.item() == np.inf or self._is_penalty(each.new)
            if failed and each.reason != RETRY:
                self._plan(each.old, RETRY)
            elif failed or self._differ(each, noise):
                wrong.append(each)
            else:
                self.control_held |= each.reason == CONTROL
                self._stamp(each.old, np.array([each.id]))
        return wrong

    def follow_up(self, wrong: list[Repeat], front: Points, noise: Array) -> None:
        """Look at what may be wrong for the same reason. `front` is without the wrong readings."""
        self._make_keys()
        asked = []
        for each in wrong:
            self.copies = [copy[~among(copy.X, each.old.X)] for copy in self.copies]
            times = self.times[self.keys == reading_keys(each.old)]
            if len(added := times[times % 1 != 0]):
                fellows = np.isin(reading_keys(front), self.keys[self.times == added[-1]])
                self._plan(front[fellows], SUSPECT)
            elif self._differ(each, noise, CHANGED):
                asked.append(each)
        if any(each.reason == SUSPECT for each in wrong):  # it may have hidden another one
            self.fronts = [self.fronts[0]] * 2
        self.neighbour_moved |= any(each.reason == NEIGHBOUR for each in asked)
        first = next((each for each in asked if each.reason == ROUTINE), None)
        if first and not self.proves_change:
            self.control_held = self.neighbour_moved = False
            self.control = [first.old, first.new]
            self._plan(first.new, CONTROL)
            others = self.copies[0] if len(self.copies[0]) else front[~among(front.X, first.old.X)]
            nearest = np.linalg.norm(others.X - first.old.X, axis=1).argsort(kind="stable")
            self._plan(others[nearest[:2]], NEIGHBOUR)

    def _spot_check(self, front: Points) -> None:
        """A change in a part of the space can pass by the method's detector. Old rows show it."""
        if not self.spot_checks % SPOT_CHECKS:
            self.copies = [self.copies[1], front[front.F[:, 0].argsort(kind="stable")]]
        self.spot_checks += 1
        rows = self.copies[0] if len(self.copies[0]) else self.copies[1]
        place = int((self.spot_checks + self.began) * GOLDEN % 1 * len(rows))
        self._plan(rows[place : place + 1], ROUTINE)

    def _stamp(self, points: Points, times: Array | Indices) -> None:
        self.unkeyed.append([points, times])
        if len(self.unkeyed) > MAX_UNKEYED:
            self._make_keys()

    def _make_keys(self) -> None:
        if self.unkeyed:
            points, times = zip(*self.unkeyed, strict=True)
            self.keys = np.append(self.keys, reading_keys(join(*points)))[-2 * self.interval :]
            self.times = np.concatenate([self.times, *times])[-2 * self.interval :]
            self.unkeyed = []

    def _is_penalty(self, row: Points) -> bool:
        return may_have_penalties(row) and penalized(join(row, self.latest, self.fronts[1]))[0]

    def _differ(self, repeat: Repeat, noise: Array, deviations: float = DIFFERENT) -> bool:
        old, new = repeat.old.values, repeat.new.values
        slack = rounding(old, np.ptp(join(self.latest, self.fronts[1], repeat.old).values, axis=0))
        return bool((np.abs(new - old) > deviations * noise + slack).any())

    def _plan(self, rows: Points, reason: int) -> None:
        if not len(rows):
            return
        if busy := [each.old.X for each in self.planned + self.out]:
            rows = rows[~among(rows.X, np.concatenate(busy))]
        self.planned += [Repeat(rows[i : i + 1], reason) for i in range(len(rows))]
