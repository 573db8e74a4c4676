"""Runs a method's generators against results that arrive in pieces.

A generator cannot be saved. So the driver keeps the method's state from before the running
`start`, `step` or `respond`, with the batches sent to it since, and replays them after loading.
The replay waits until the method is needed, so that handing out saved rows costs nothing.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.errors import InputError
from driftopt.core.points import Points, Steps, join
from driftopt.tracking.method import Audited, Changed, Method, Proposer
from driftopt.tracking.readings import among
from driftopt.tracking.situation import Situation

MAX_OFFERED = 200  # groups of rows


class Batch:
    """Points that the method waits for. Row i has the id `first_id + i`."""

    def __init__(self, U: Array, first_id: int, handed: int = 0, told: Any = ()) -> None:
        self.U, self.first_id, self.handed = U, first_id, handed
        self.told: list[tuple[Indices, Points]] = list(told)
        self.missing = len(U)
        for rows, _ in told:
            self.missing -= len(rows)


class Driver:
    def __init__(self, method: Method, on_change: Callable[[Points], None]) -> None:
        self.method, self.on_change = method, on_change
        self.phase = "start"  # then "step", and "detected" or "announced" for a response
        self.generations = 0
        self.batch: Batch | None = None
        self.offered: list[Points] = []  # unasked measurements, held until the next step
        self.proposed = np.zeros((0, method.task.n))  # rows that wait to be handed out
        self.proposing = False  # whether the latest rows were proposed, not those of a step
        self._steps: Steps[Any] | None = None
        self._before: dict[str, Any] = {}
        self._known: list[Points] = []  # what `start` was given
        self._sent: list[Points] = []

    @property
    def awaits_replay(self) -> bool:
        """Whether a saved step has yet to be replayed."""
        return self.batch is not None and self._steps is None

    def plan(self, situation: Situation, first_id: int) -> None:
        """Have the method propose rows, or run its next step up to its first batch."""
        proposed = self.method.propose(situation) if isinstance(self.method, Proposer) else None
        self.proposing = proposed is not None
        if proposed is None:
            self.method.count(situation.record.evaluations)
            self._begin()
            self.advance(None, first_id)
        else:
            self.proposed = proposed

    def hand_out(self, limit: int | None) -> Array:
        if batch := self.batch:
            U = batch.U[batch.handed : limit and batch.handed + limit]
            batch.handed += len(U)
        else:
            U = self.proposed[:limit]
            self.proposed = self.proposed[len(U) :]
        return U

    def receive(self, rows: Indices, points: Points, next_id: int) -> None:
        """Take values for rows of the batch; the last of them move the method on."""
        assert self.batch is not None
        self.batch.told.append((rows, points))
        self.batch.missing -= len(rows)
        if not self.batch.missing:
            self.finish_batch(next_id)

    def finish_batch(self, next_id: int) -> None:
        """Move the method on. Rows that are still missing reach it as failed."""
        assert self.batch is not None
        U, told = self.batch.U, self.batch.told
        source = np.arange(len(U))
        if told:
            rows = np.concatenate([rows for rows, _ in told])
            source[rows] = len(U) + np.arange(len(rows))
        points = join(self.method.task.unmeasured(U), *(part for _, part in told))[source]
        self.advance(points, next_id)

    def advance(self, points: Points | None, next_id: int) -> None:
        """Move the method on, with the values of the whole batch."""
        if points is not None:
            if self.awaits_replay:
                assert self.batch is not None
                self.batch.told = [(np.arange(len(points)), points)]
                self._replay()
                if not self.batch:
                    return
            self._sent.append(points)
            self.batch = None
        try:
            U = self._resume(points)
        except StopIteration as end:
            self.generations += self.phase in ("start", "step") and end.value is not False
            self._end("step")
        except Changed:
            # The rows told in this step may lie on either side of the change. Only the last batch
            # of an audited method, which confirmed it, is surely past it.
            old = self._members()
            self._end("detected")
            self.offered = []
            self.on_change(old)
            if isinstance(self.method, Audited) and points is not None and points.ok.any():
                self.offered = [points[points.ok]]
        except BaseException:
            self._start_over()  # after an interrupt, or a fault in a user's part
            raise
        else:
            self.batch = Batch(U, next_id)

    def measured(self) -> Points:
        """The population, if it belongs to the current environment, and the rows told since."""
        self._replay()
        return join(self._members(), *self._told_since())

    def deliver(self, points: Points, situation: Situation) -> Points:
        if self.proposing and isinstance(self.method, Proposer):
            points = self.method.judge(points, situation)
        return self.method.deliver(points)

    def front(self, situation: Situation) -> Points:
        """Between steps, the rows from which the front is drawn; cheaply, if nothing is offered."""
        return self.deliver(self.measured(), situation) if self.offered else self._members()

    def withdraw(self, X: Array) -> None:
        """Between steps, drop what was measured at these rows."""
        self.offered = [each[~among(each.X, X)] for each in self.offered]
        assert isinstance(self.method, Audited)
        self.method.withdraw(X)

    def announce(self) -> None:
        """Give up the running step, keeping what it measured, and respond next."""
        told = self._told_since()
        if self.batch:
            self.method.restore(self._before)
        points = join(self.method.task.unmeasured(), *told)
        points = points[points.ok]
        if self.phase == "step" and len(points):
            self.method.absorb(points)
        elif self.phase == "start" and len(points):
            self.method.inherit([points])
        self._end("start" if self.phase == "start" and not len(points) else "announced")
        self.offered, self.proposed = [], self.proposed[:0]

    def to_tree(self) -> dict[str, Any]:
        batch = self.batch
        return {
            "phase": self.phase,
            "method": self._before if batch else self.method.snapshot(),
            "known": self._known,
            "sent": self._sent,
            "offered": self.offered,
            "proposed": self.proposed,
            "proposing": self.proposing,
            "batch": batch and [batch.U, batch.first_id, batch.handed, batch.told],
        }

    def restore(self, tree: dict[str, Any]) -> None:
        self.phase, self.offered = tree["phase"], tree["offered"]
        self._before, self._known, self._sent = tree["method"], tree["known"], tree["sent"]
        self.proposed, self.proposing = tree["proposed"], tree["proposing"]
        self.batch = tree["batch"] and Batch(*tree["batch"])
        self.method.restore(self._before)

    def offer(self, points: Points) -> None:
        """Hold measurements for the next step. If none comes for long, only the best are held."""
        self.offered.append(points)
        if len(self.offered) > MAX_OFFERED:
            self.offered = [self.method.deliver(join(*self.offered))]

    def _replay(self) -> None:
        if not self.awaits_replay:
            return
        assert self.batch is not None
        self._steps = self._generator()
        sizes = []
        with suppress(StopIteration, Changed, IndexError, ValueError):
            sizes = [len(self._resume(points)) for points in [None, *self._sent]]
        # On another processor, rounding can send the method another way.
        if sizes != [*map(len, self._sent), len(self.batch.U)]:
            self._start_over()

    def _start_over(self) -> None:
        """Undo the running step. What it measured is offered to the next one."""
        self.offered = [told[told.ok] for told in self._told_since()]
        self.method.restore(self._before)
        self._end(self.phase)

    def _members(self) -> Points:
        return self.method.members() if self.phase == "step" else self.method.task.unmeasured()

    def _told_since(self) -> list[Points]:
        partial = [points for _, points in self.batch.told] if self.batch else []
        return [*self._known, *self._sent, *partial, *self.offered]

    def _begin(self) -> None:
        if self.phase == "step" and self.offered:
            self.method.absorb(join(*self.offered))
            self.offered = []
        elif self.phase == "start":
            self._known, self.offered = self.offered, []
        self._before, self._steps = self.method.snapshot(), self._generator()

    def _generator(self) -> Steps[Any]:
        if self.phase == "step":
            return self.method.step()
        if self.phase == "start":
            return self.method.start(join(self.method.task.unmeasured(), *self._known))
        return self.method.respond(self.phase == "announced")

    def _resume(self, points: Any) -> Array:
        """Run the method up to its next batch that has rows."""
        assert self._steps is not None
        U = self._steps.send(points)
        while not len(U):
            U = self._steps.send(self.method.task.unmeasured())
        n = self.method.task.n
        # On small arrays argmin is several times faster than min, and it finds NaN too.
        if U.shape[1:] != (n,) or not (U.item(U.argmin()) >= 0 and U.item(U.argmax()) <= 1):
            raise InputError(f"A method must ask for rows of {n} numbers from 0 to 1, not {U}.")
        return self.method.task.snap(U) if self.method.task.log_grids else U

    def _end(self, phase: str) -> None:
        self.phase, self._steps, self.batch = phase, None, None
        self._known, self._sent = [], []
