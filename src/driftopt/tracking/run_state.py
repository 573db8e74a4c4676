"""The state of a run: which rows are out, what came back, and what the method is given."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from copy import copy, deepcopy
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.dominance import dominates, non_dominated
from driftopt.core.errors import InputError
from driftopt.core.points import Points, join
from driftopt.tracking.audit import Audit, Repeat
from driftopt.tracking.bayes.method import check_size
from driftopt.tracking.bayes.opening import is_opening
from driftopt.tracking.driver import Driver
from driftopt.tracking.method import Audited, Method, Proposer
from driftopt.tracking.operation import Operation
from driftopt.tracking.pending import Pending
from driftopt.tracking.readings import among
from driftopt.tracking.record import LATEST_ROWS, Rows, RunRecord, some, without
from driftopt.tracking.situation import Situation
from driftopt.tracking.transform import Transform


class RunState:
    """Takes arrays that are already checked. `make_method` gives a method for a new start."""

    def __init__(self, operation: Operation, make_method: Callable[[], Method], seed: int) -> None:
        self.operation, transform = operation, operation.transform
        self.transform, self._make_method, self._seed = transform, make_method, seed
        task, variables = transform.task, len(transform.space)
        self.record = RunRecord((variables, task.m, task.constraints, task.contexts))
        self.driver = self._new_driver(transform)
        self._check_method(operation)
        self.audit = _new_audit(transform)
        self.pending = self._none_pending = Pending.none(variables, task.contexts)
        self._originals = self.pending.X  # added rows that may be in the front
        self._idle_asks = 0
        self._first_awaited = 0  # earlier ids are of another stretch, or too late to wait for
        self._loaded: dict[int, tuple[Rows, bool]] = {}  # a front, under its count of evaluations

    def situation(self, limit: int | None = None) -> Situation:
        return Situation(
            self.record, self.transform, self.operation, self.pending, self._awaited(), limit
        )

    def front(self) -> tuple[Rows, bool]:
        # While the saved front holds, neither a replay nor a model, with its imports, is needed.
        is_costly = self.driver.awaits_replay or self.driver.proposing
        if is_costly and self.record.evaluations in self._loaded:
            return deepcopy(self._loaded[self.record.evaluations])
        return self.best_of(self.driver.measured())

    def best_of(self, points: Points) -> tuple[Rows, bool]:
        """The rows to deliver, and whether they are feasible in spite of any noise."""
        best = self.driver.deliver(points, self.situation())
        rows = self.transform.rows(best, self._originals)
        if self.transform.task.goals:
            rows = self.transform.unfolded(rows, self.record.measurements().rows)
        return rows, not best.violation.any()

    def first_row(self) -> Array | None:
        """The settings in use, unless they are ruled out, or known and so open to judgement."""
        operation, situation = self.operation, self.situation()
        if operation.safe and not is_opening(situation):
            return None
        X, reach = operation.places[-1:], situation.reach
        return X if not reach or reach.holds(X)[0] else None

    def next_rows(self, limit: int | None, patience: int | None) -> Array:
        """Empty if the method waits for rows that are out."""
        driver, record, most = self.driver, self.record, self.transform.task.population
        if driver.batch and driver.batch.handed == len(driver.batch.U):
            if self._waits(patience, told=bool(driver.batch.told)):
                return self._none_pending.X
            driver.finish_batch(record.asked)
        elif driver.proposing and not len(driver.proposed) and len(self._awaited()) >= most:
            if self._waits(patience, told=record.evaluations > record.stretch):
                return self._none_pending.X
            self._first_awaited = record.asked
        self._plan(limit)
        if self.operation.binds:
            return self._bound_rows(limit)
        if not self.audit.planned:
            return self.transform.to_user(driver.hand_out(limit))
        X = self.transform.as_given(self.audit.hand_out(record.asked, limit), self._originals)
        if len(X) == limit:
            return X
        return np.concatenate(
            [X, self.transform.to_user(driver.hand_out(limit and limit - len(X)))]
        )

    def note_asked(self, X: Array) -> None:
        self.pending = self.pending.extended(self.record.asked, X, self.record.context)
        self.record.asked += len(X)
        self._idle_asks = 0

    def prepare(self) -> None:
        """Proposals wait for the rows that are out, since they will know more then."""
        if self.record.context is not None and not (self.driver.proposing and len(self._awaited())):
            with suppress(InputError) if self.operation.binds else nullcontext():  # `ask` will say
                self._plan(None)

    def direct(self, context: Array, current: Any, pinned: Any) -> None:
        """Take what an `ask` states. If that leaves no room for a row, nothing changes."""
        before, operation = self.operation, copy(self.operation)
        if current is not None:
            operation.move_to(current, self.record.asked - 1, "current")
        if pinned is not None:
            operation.pin(pinned, self.pending)
            self._check_method(operation)
        if operation.binds:
            operation.region(context, operation.anchors(self.pending))
        self.enter(context)
        self.operation = operation
        if current is not None:
            self._reconsider()
        if operation.pinned != before.pinned:
            self._repin()

    def is_whole_batch(self, X: Array) -> bool:
        """The usual call: the batch comes back at once and in order, after the audit's rows."""
        batch, pending, repeats = self.driver.batch, self.pending, self.audit.out
        return (
            batch is not None
            and len(X) == len(repeats) + len(batch.U)
            and X.tobytes() == pending.X.tobytes()
            and pending.ids.item(len(repeats)) == batch.first_id
            and all(each.id == pending.ids.item(i) for i, each in enumerate(repeats))
        )

    def tell_whole_batch(self, rows: Rows) -> None:
        assert self.driver.batch is not None
        U, ids, repeats = self.driver.batch.U, self.pending.ids, len(self.audit.out)
        if repeats:
            U = np.concatenate([*(each.old.X for each in self.audit.out), U])
        points = self._measure(U, rows, ids)
        if repeats:
            self.audit.receive(points, ids[:repeats])
            points = points[repeats:]
        self.pending, self._idle_asks = self._none_pending, 0
        self.driver.advance(points, self.record.asked)
        self._review()

    def tell(self, places: Indices | slice, rows: Rows, context: Array) -> None:
        """The results of the pending rows at `places`."""
        record, batch, ids = self.record, self.driver.batch, self.pending.ids[places]
        self.pending, self._idle_asks = self.pending.without(places), 0
        self._reconsider()
        stale = ids < record.first_current_id
        in_batch = ids >= (batch.first_id if batch else np.inf)
        awaited = in_batch & record.is_present(context)
        other = ~awaited & ~stale
        if stale.any():
            record.evaluations += int(stale.sum())
            self._count_failures(Points.measured(*some(rows, stale)))
        if other.any():
            self.offer(some(rows, other), ids[other], context[other])
        if batch is None:
            self._review()
            if other.any() and self.driver.proposing:
                self._after_proposed(int(other.sum()))
            return
        if awaited.any():
            within = ids[awaited] - batch.first_id
            points = self._measure(batch.U.take(within, 0), some(rows, awaited), ids[awaited])
            self.driver.receive(within, points, record.asked)
        self._give_up(ids[in_batch & ~awaited])
        self._review()

    def cancel(self, places: Indices) -> None:
        ids, self.pending = self.pending.ids[places], self.pending.without(places)
        self._give_up(ids)
        self._reconsider()

    def offer(self, rows: Rows, ids: Indices | None, context: Array) -> None:
        """Rows of the current environment that no step waits for."""
        self._count_failures(Points.measured(*rows))
        self._reconsider()
        times = self.record.measure(rows, ids, context)
        present = self.record.is_present(context)
        rows, times = some(rows, present), times[present]
        self._note(points := self.transform.points(*rows), times)
        self._hand_over(some(rows, ~self.audit.receive(points, times)))

    def retracted(self) -> Pending:
        rows = self.record.retracted.take(self.record.retracted.ids.argsort())
        return Pending(rows.ids.astype(np.intp), rows.X, rows.context)

    def retract(self, wrong: Mask) -> None:
        """Take these of the record's measurements out."""
        front = without(self.front()[0], self.record.measurements().take(wrong).rows)
        self.record.retract(wrong)
        self._restart(front)

    def correct(self, ids: Indices, rows: Rows, context: Array) -> None:
        front = self.front()[0]
        self.record.correct(ids, rows, context)
        self._restart(front)

    def enter(self, context: Array) -> None:
        """Make `context` the present one. To a method with steps, that is an announced change."""
        if self.record.context is None:
            self.record.context = context
        elif (self.record.context != context).any():
            self._end_stretch(changed=False)
            self.record.context = context
            self._begin_stretch()

    def change(self, transform: Transform | None) -> None:
        """An announced change. Another `transform` starts the method again, from the record."""
        driver = transform and self._new_driver(transform)  # these may refuse, so they come first
        operation = self.operation.within(transform) if transform else self.operation
        self._end_stretch()
        if transform and driver:
            driver.generations = self.driver.generations
            self.transform, self.driver, self.audit = transform, driver, _new_audit(transform)
            self.operation = operation
            self._rebuild()
        else:
            self.driver.announce()

    def to_tree(self) -> dict[str, Any]:
        front, assured = self.front()
        return {
            "record": self.record.to_tree(),
            "generations": self.driver.generations,
            "front": front,
            "assured": assured,
            "pending": [self.pending.ids, self.pending.X],
            "pending_context": self.pending.context,
            "operation": self.operation.to_tree(),
            "working": {
                "driver": self.driver.to_tree(),
                "audit": self.audit.snapshot(),
                "originals": self._originals,
                "idle_asks": self._idle_asks,
                "first_awaited": self._first_awaited,
            },
        }

    def restore(self, tree: dict[str, Any], same_method: bool) -> None:
        """Without the same method of the same release, its working state is of no use."""
        self.record.restore(tree["record"])
        if "operation" in tree:
            self.operation.restore(tree["operation"])
            self._check_method(self.operation)
        (ids, X), working = tree["pending"], tree["working"]
        self.pending = Pending(ids, X, tree.get("pending_context", X[:, :0]))
        if same_method and self.driver.method.fits(working["driver"]["method"]):
            self.driver.restore(working["driver"])
            self._loaded = {self.record.evaluations: (tree["front"], tree.get("assured", True))}
            self._originals, self._idle_asks = working["originals"], working["idle_asks"]
            self._first_awaited = working["first_awaited"]
        else:
            self.driver, self._first_awaited = self._new_driver(self.transform), self.record.asked
            self._hand_over(tree["front"])
            self._rebuild()
        self.driver.generations = tree["generations"]
        if self._loaded and "audit" in working:
            self.audit.restore(working["audit"])
        else:
            self._note_current()

    def _new_driver(self, transform: Transform) -> Driver:
        method = self._make_method()
        # Without the key, a problem that draws its optimum from the same seed would give it away.
        seeds = np.random.SeedSequence([self._seed, self.record.asked], spawn_key=[1, 0])
        method.attach(transform.task, seeds)
        return Driver(method, self._end_stretch)

    def _check_method(self, operation: Operation) -> None:
        method = self.driver.method
        operation.check_method(type(method).__name__, isinstance(method, Proposer))
        if operation.binds:
            check_size(self.transform.task, "With safe, max_move, rules or pins, the tracker")

    def _bound_rows(self, limit: int | None) -> Array:
        """Repeats go one at a time, since each must be within reach of the one before it."""
        operation, driver, situation = self.operation, self.driver, self.situation()
        assert situation.reach and isinstance(driver.method, Proposer)
        if self.audit.planned:
            X = self.transform.as_given(self.audit.hand_out(self.record.asked, 1), self._originals)
        else:
            X = self.transform.to_user(driver.hand_out(limit))
            if (limit_at_risk := driver.method.limit_at_risk()) is not None:
                operation.note_retreat(self.record.asked, limit_at_risk)
        return situation.reach.exact(X, operation.anchors(self.pending))

    def _reconsider(self) -> None:
        """A row that was worked out ahead may no longer be within a step, or safe."""
        if self.operation.stepwise:
            self.driver.proposed = self.driver.proposed[:0]

    def _repin(self) -> None:
        """The front is now drawn from other rows. A method that ran steps starts again."""
        if not self.driver.proposing:
            self._restart(self.front()[0])
            return
        self._loaded = {}
        self.driver.offered, self.driver.proposed = [], self.driver.proposed[:0]
        self._hand_over(self.record.current().rows)

    def _drop_barred_repeats(self, situation: Situation) -> None:
        """A row that is in doubt, and may not be measured again, leaves the front."""
        planned, method = self.audit.planned, self.driver.method
        if planned and self.operation.binds:
            assert isinstance(method, Proposer)
            U = np.concatenate([each.old.X for each in planned])
            admitted = method.admits(U, situation)
            self.audit.planned = list(compress(planned, admitted))
            if not admitted.all():
                self.driver.withdraw(U[~admitted])

    def _obeying(self, rows: Rows) -> Rows:
        """Those that the rules and pins allow in the present context."""
        operation, context = self.operation, self.record.context
        if context is None or not (operation.rules or operation.pinned):
            return rows
        return some(rows, operation.obeyed(rows[0], context))

    def _restart(self, front: Rows) -> None:
        """After the record was revised. Only a new method is sure to keep no trace of the old."""
        generations, self.driver = self.driver.generations, self._new_driver(self.transform)
        self.driver.generations, self._first_awaited = generations, self.record.asked
        self._loaded = {}
        self.audit.reset()
        current = self._note_current()
        self._hand_over(without(front, current))  # rows that are older than the record
        self._hand_over(current)
        self._rebuild()

    def _rebuild(self) -> None:
        """Give a new method the past fronts. Without rows of the present, it responds first."""
        if self.record.past:
            self.driver.method.inherit([self.transform.points(*rows) for rows in self.record.past])
            self.driver.phase = "start" if self.driver.offered else "announced"

    def _awaited(self) -> Array:
        pending = self.pending
        return pending.X[pending.ids.searchsorted(self._first_awaited) :]

    def _waits(self, patience: int | None, told: bool) -> bool:
        self._idle_asks += 1
        return not patience or self._idle_asks <= patience * (1 if told else 10)

    def _plan(self, limit: int | None) -> None:
        driver, audit = self.driver, self.audit
        if driver.batch or len(driver.proposed):
            return
        self._loaded = {}
        self._review()
        situation = self.situation(limit)
        if isinstance(driver.method, Audited) and (driver.proposing or driver.phase == "step"):
            audit.plan(partial(driver.front, situation), situation, many=not driver.proposing)
        self._drop_barred_repeats(situation)
        if audit.planned and driver.proposing:  # a wrong row would mislead the next proposals
            return
        while driver.batch is None and not len(driver.proposed):
            driver.plan(situation, self.record.asked + len(audit.planned))

    def _review(self) -> None:
        """Act on the audit's new readings, once the running step has had its say."""
        audit, driver = self.audit, self.driver
        if not audit.told or driver.batch:
            return
        assert isinstance(driver.method, Audited)
        if wrong := audit.judge(driver.method.noise):
            self._withdraw(wrong)
            audit.follow_up(wrong, driver.front(self.situation()), driver.method.noise)
        if audit.proves_change:
            driver.method.note_change(*audit.control)
            self.change(None)

    def _withdraw(self, wrong: list[Repeat]) -> None:
        """The new readings take the place of the old, and the rows that those beat come back."""
        situation, old = self.situation(), join(*(each.old for each in wrong))
        points, measured = situation.points, situation.measured
        same = situation.current & among(points.X, old.X)
        outdated = same & (measured.ids < wrong[0].id)
        recent = measured.ids >= self.audit.due_before(self.record.asked)
        rest = situation.current & recent & ~outdated
        best = non_dominated(points[rest])
        beaten = among(points.X, best.X[dominates(old, best).any(axis=0)])
        self.record.rewrite(measured.take(~outdated))
        self.driver.withdraw(old.X)
        self._hand_over(measured.take(rest & (same | beaten)).rows)

    def _after_proposed(self, told: int) -> None:
        record, size = self.record, self.transform.task.population
        self.driver.generations += record.evaluations // size - (record.evaluations - told) // size
        assert isinstance(self.driver.method, Proposer)
        since = self.driver.method.notice(self.situation())
        if since is not None:
            current = record.current()
            old = current.take(current.number < since)
            self._end_stretch(self.transform.points(*self._obeying(old.rows)), since=since)
            self._begin_stretch()

    def _end_stretch(
        self, points: Points | None = None, changed: bool = True, since: int | None = None
    ) -> None:
        """Its last front is drawn from `points`, or is the present one."""
        if points is None and not self.driver.proposing:
            points = self.driver.measured()  # a saved step must be replayed before it is given up
        front = self.front() if points is None else self.best_of(points)
        self.record.end_stretch(*front, changed, since)
        self._loaded = {}
        self._originals, self._first_awaited = self._originals[:0], self.record.asked
        self.audit.reset()

    def _begin_stretch(self) -> None:
        """Rows that already hold in it go to the method and the front."""
        self.driver.announce()
        self._hand_over(self._note_current())

    def _note_current(self) -> Rows:
        """Show the audit the rows that hold now, and return them."""
        measured = self.record.current()
        self._note(self.transform.points(*measured.rows), measured.ids)
        return measured.rows

    def _note(self, points: Points, ids: Array | Indices) -> None:
        if isinstance(self.driver.method, Audited):
            self.audit.note(points, ids)

    def _give_up(self, ids: Indices) -> None:
        """The step goes on without these rows."""
        batch = self.driver.batch
        if batch and len(rows := ids[ids >= batch.first_id] - batch.first_id):
            self.driver.receive(
                rows, self.transform.task.unmeasured(batch.U[rows]), self.record.asked
            )

    def _measure(self, U: Array, rows: Rows, ids: Indices) -> Points:
        points = Points.measured(U, self.transform.minimized(rows[1]), rows[2])
        self._count_failures(points)
        self.record.measure(rows, ids)
        self._note(points, ids)
        return points

    def _hand_over(self, rows: Rows) -> None:
        rows = self._obeying(rows)
        points = self.transform.points(*rows)
        if not points.ok.any():
            return
        if len(self._originals) > 4 * self.transform.task.population + LATEST_ROWS:
            alive = np.isin(self.transform.to_cube(self._originals)[:, 0], self.driver.measured().X)
            self._originals = self._originals[alive]
        self._originals = np.vstack([self._originals, rows[0][points.ok]])
        self.driver.offer(points[points.ok])

    def _count_failures(self, points: Points) -> None:
        if len(points.X) and points.violation.item(points.violation.argmax()) == np.inf:
            self.record.failures += int(np.count_nonzero(~points.ok))


def _new_audit(transform: Transform) -> Audit:
    audit = Audit()
    audit.attach(transform.task, np.random.SeedSequence(0))
    return audit
