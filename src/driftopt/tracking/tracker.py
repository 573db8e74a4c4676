"""The ask/tell interface: checks the user's calls and keeps the books."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from driftopt import __version__
from driftopt.core.arrays import Array, Indices
from driftopt.core.errors import InputError, check_number
from driftopt.core.files import PathLike
from driftopt.core.objectives import Objectives
from driftopt.core.points import Points
from driftopt.core.space import Space
from driftopt.core.state import read_state, write_state
from driftopt.data.columns import as_columns, is_table
from driftopt.data.context import context_rows
from driftopt.data.roles import Limits, Roles
from driftopt.tracking.driver import Driver
from driftopt.tracking.frame import Frame
from driftopt.tracking.front import Front, PredictedFront
from driftopt.tracking.log import append_to_log
from driftopt.tracking.method import Method
from driftopt.tracking.pending import Pending
from driftopt.tracking.prediction import predict
from driftopt.tracking.recipes import describe, rebuild, recipe
from driftopt.tracking.record import Record, Rows
from driftopt.tracking.situation import Situation

MAX_POPULATION = 20_000
MAX_CONSTRAINTS = 1_000
MAX_CONTEXT = 200
_SETTINGS = (
    *("constraints", "population", "seed", "patience", "log"),
    *("context", "budget", "limits", "start", "confidence"),
)


class Tracker:
    """Keeps a Pareto front current while the problem changes.

    `context` names measured inputs that cannot be set; `ask` takes their values. `budget` is about
    how many evaluations an environment allows. `limits` bounds named results, as in
    {"pressure": (None, 6)}. `start` has the settings in use, which are asked for first. Predicted
    points meet the constraints and limits with probability `confidence`.

    `patience` is how many times in a row `ask` comes back empty before the method goes on without
    the rows that are still out (ten times as many if none of the batch came back; None to wait for
    ever). They stay pending and can be told later. `log` is a CSV file for the full history.
    """

    def __init__(
        self,
        space: Space,
        objectives: int | Mapping[str, str] | Objectives,
        constraints: int = 0,
        method: str | Method = "auto",
        population: int = 100,
        seed: int | None = None,
        *,
        patience: int | None = 3,
        log: PathLike | None = None,
        context: Sequence[str] | None = None,
        budget: int | None = None,
        limits: Limits | None = None,
        start: Mapping[str, Any] | None = None,
        confidence: float = 0.9,
    ) -> None:
        self.objectives = Objectives.parse(objectives)
        self.constraints = check_number("constraints", constraints, 0, MAX_CONSTRAINTS, whole=True)
        self.population = check_number("population", population, 4, MAX_POPULATION, whole=True)
        seed = int(np.random.default_rng().integers(2**63)) if seed is None else seed
        self.seed = check_number("seed", seed, 0, whole=True)
        if patience is not None:
            patience = check_number("patience", patience, 1, whole=True)
        self.patience = patience
        self.log = None if log is None else str(Path(log).resolve())
        self.method = deepcopy(method) if isinstance(method, Method) else method
        self.extra: Any = None  # what the caller saved with the tracker
        roles = Roles(space, self.objectives, context, limits)
        self.context, self.limits = roles.context, roles.limits
        check_number("The number of context columns", len(self.context), high=MAX_CONTEXT)
        self.budget = None if budget is None else check_number("budget", budget, 1, whole=True)
        self.confidence = check_number("confidence", confidence, 0.5, 0.999)
        self._frame = frame = Frame(roles, self.constraints, self.population, self.budget)
        self.start = None if start is None else frame.checked_start(start)
        widths = len(space), len(self.objectives), frame.task.constraints, len(self.context)
        self._record = Record(widths)
        self._driver = self._new_driver(frame)
        self._none_pending = Pending.none(len(space), len(self.context))
        self._pending = self._none_pending
        self._originals = self._pending.X  # added rows that may be in the front
        self._idle_asks = 0
        self._first_awaited = 0  # earlier ids are of another stretch, or too late to wait for
        self._loaded: dict[int, Rows] = {}  # a loaded front, under the count of evaluations

    @property
    def space(self) -> Space:
        return self._frame.space

    @property
    def evaluations(self) -> int:
        """Rows told or added, failed and late ones included."""
        return self._record.evaluations

    @property
    def failures(self) -> int:
        return self._record.failures

    @property
    def changes(self) -> int:
        """Changes detected or announced."""
        return self._record.changes

    @property
    def generations(self) -> int:
        """Finished generations. The first population is one; a response is not."""
        return self._driver.generations

    @property
    def pending(self) -> Pending:
        """`.ids`, `.X` and `.context` of the rows asked for and not yet told, oldest first."""
        return deepcopy(self._pending)

    @property
    def present_context(self) -> dict[str, float] | None:
        """The context that was last given to `ask`; None before the first."""
        values = self._record.context
        return None if values is None else dict(zip(self.context, values.tolist(), strict=True))

    @property
    def front(self) -> Front:
        """The best points measured in the present context since the last known change."""
        return self._frame.as_front(*self._front_rows())

    @property
    def previous_front(self) -> Front:
        """The last front that a change or a new context ended. Its values are stale."""
        none = self._rows_of(self._frame.task.unmeasured())
        return self._frame.as_front(*deepcopy(self._record.past[-1] if self._record.past else none))

    @property
    def measurements(self) -> Rows:
        """X, F and G of the latest 2,000 rows of this environment and context, oldest first."""
        measured = self._record.measurements()
        X, F, G = measured.take(self._record.holds_now(measured)).take(slice(-2000, None)).rows
        return X, F, self._frame.results.as_measured(G)

    def predicted_front(self, context: Mapping[str, float] | None = None) -> PredictedFront:
        """The best points by a model of all measurements, in this `context` or the present one.

        It has one row for one objective, and at most `population` for several. It is empty only
        until an evaluation has worked. Asking for it changes nothing.
        """
        values = self._record.context if context is None else self._context_of(context)
        if values is None:
            values = self._context_of({})
        return predict(self._driver, self._situation(), values, self.confidence, self.seed)

    def ask(self, limit: int | None = None, context: Mapping[str, float] | None = None) -> Array:
        """Rows to evaluate next, at most `limit`. Empty only while pending rows are awaited.

        `context` holds until another is given.
        """
        if limit is not None:
            limit = check_number("limit", limit, 1, whole=True)
        record = self._record
        if context is not None or record.context is None:
            self._enter(self._context_of({} if context is None else context))
        X = self._start_row() if self.start and not record.asked else self._next_rows(limit)
        if len(X):
            self._pending = self._pending.extended(record.asked, X, record.context)
            record.asked += len(X)
            self._idle_asks = 0
        return X.copy()

    def prepare(self) -> None:
        """Work out the next batch now, so that the next `ask` is quick, also after loading."""
        driver = self._driver
        if self._record.context is None or driver.batch or len(driver.proposed):
            return
        if not len(self._awaited()) or not driver.proposing:
            self._plan()

    def tell(self, X: Any, F: Any, G: Any = None, ids: Any = None, context: Any = None) -> None:
        """Give the values of pending rows. With `ids`, X may be rounded, or None.

        G has the unnamed constraints, then the limited results. X, F and G may be tables, which
        are read by name; one table F may hold all results. `context` is that in which the rows
        were measured, if it differs from the one in which they were asked for.
        """
        places: Indices | slice
        results, record = self._frame.results, self._record
        if ids is None:
            X = self._frame.settings(X)
            if context is None and self._is_whole_batch(X):
                self._tell_whole_batch(X, *results.read(F, G, len(X)))
                return
            places = self._pending.find_rows(X)
        else:
            places = self._pending.find_ids(ids)
        ids, asked = self._pending.ids[places], self._pending.X[places]
        if not isinstance(places, slice) and X is not None:
            self._frame.check_same_rows(X, asked, ids)
        F, G = results.read(F, G, len(ids))
        if context is None:
            context = self._pending.context[places]
        else:
            context = context_rows(context, self.context, len(ids))
        if not len(ids):
            return
        batch, stale = self._driver.batch, ids < record.first_current_id
        if self.log:
            self._write_log(["" if old else self.changes for old in stale], (asked, F, G), context)
        self._pending = self._pending.without(places)
        self._idle_asks = 0
        in_batch = ids >= (batch.first_id if batch else record.asked)
        awaited = in_batch & record.is_present(context)
        other = ~awaited & ~stale
        if stale.any():
            record.evaluations += int(stale.sum())
            self._count_failures(Points.measured(asked[stale], F[stale], G[stale]))
        if other.any():
            self._offer((asked[other], F[other], G[other]), ids[other], context[other])
        if awaited.any():
            self._receive(ids[awaited], (asked[awaited], F[awaited], G[awaited]))
        if batch:
            self._give_up(ids[in_batch & ~awaited])
        elif other.any():
            self._after_proposed(int(other.sum()))

    def cancel(self, ids: Any) -> None:
        """Give pending rows up. They count as neither evaluations nor failures."""
        places = self._pending.find_ids(ids)
        ids, self._pending = self._pending.ids[places], self._pending.without(places)
        self._give_up(ids)

    def add(self, X: Any, F: Any, G: Any = None, context: Any = None) -> None:
        """Give measurements of the current environment that were not asked for.

        `context` has one value for all rows or one for each. By default it is read from a table X
        that has its columns, and is otherwise the present one.
        """
        if context is None and is_table(X):
            context = {name: each for name, each in as_columns(X).items() if name in self.context}
            context = context or None
        X = self.space.check(self._frame.settings(X))
        rows = (X, *self._frame.results.read(F, G, len(X)))
        given = (self.present_context or {}) if context is None else context
        context = context_rows(given, self.context, len(X))
        if not len(X):
            return
        if self.log:
            self._write_log([self.changes] * len(X), rows, context)
        if self._record.context is None:
            self._enter(context[-1])
        self._offer(rows, None, context)

    def notify_change(self, space: Space | None = None) -> None:
        """Say that the problem has changed in a way that the context does not explain.

        `space` may give the same variables other bounds.
        """
        if space is None or space == self.space:
            self._end_stretch(self._driver.measured())
            self._driver.announce()
            return
        roles = Roles(space, self.objectives, self.context, self.limits)
        frame = Frame(roles, self.constraints, self.population, self.budget)
        self._frame.check_successor(space)
        driver = self._new_driver(frame)  # may refuse, so it comes before any change
        self._end_stretch(self._driver.measured())
        driver.generations = self.generations
        self._frame, self._driver, self.start = frame, driver, None
        self._rebuild()

    def save(self, path: PathLike, extra: Any = None) -> None:
        """Write the whole run to one file, atomically. `extra` is any tree of JSON and arrays."""
        settings = {name: getattr(self, name) for name in _SETTINGS}
        tree = {
            "settings": settings,
            "space": self.space.to_json(),
            "objectives": self.objectives.to_json(),
            "method": describe(self.method),
            "record": self._record.to_tree(),
            "generations": self.generations,
            "front": self._front_rows(),
            "pending": [self._pending.ids, self._pending.X, self._pending.context],
            "extra": self.extra if extra is None else extra,
            "working": {
                "release": __version__,
                "method": describe(self._driver.method),
                "driver": self._driver.to_tree(),
                "originals": self._originals,
                "idle_asks": self._idle_asks,
                "first_awaited": self._first_awaited,
            },
        }
        write_state(path, "tracker", tree)

    @classmethod
    def load(cls, path: PathLike, method: str | Method | None = None) -> Tracker:
        """Carry on a saved run. Another `method`, or another release, starts from its record."""
        tree = read_state(path, "tracker")
        try:
            method = rebuild(tree["method"]) if method is None else method
            space = Space.from_json(tree["space"])
            tracker = cls(space, tree["objectives"], method=method, **tree["settings"])
            tracker._restore(tree)
        except InputError as error:
            raise InputError(f"Cannot load {path}. {error}") from error
        except (KeyError, TypeError, IndexError) as error:
            raise InputError(f"{path} is damaged: it lacks a valid {error}.") from error
        return tracker

    def _restore(self, tree: dict[str, Any]) -> None:
        self._record.restore(tree["record"])
        ids, X, context = [*tree["pending"], tree["pending"][1][:, :0]][:3]  # none in format 1
        self._pending, self.extra = Pending(ids, X, context), tree["extra"]
        working, method = tree["working"], describe(self._driver.method)
        same = (working["release"], working["method"]) == (__version__, method)
        if same and self._driver.method.fits(working["driver"]["method"]):
            self._driver.restore(working["driver"])
            self._loaded = {self.evaluations: tree["front"]}
            self._originals, self._idle_asks = working["originals"], working["idle_asks"]
            self._first_awaited = working["first_awaited"]
        else:
            self._driver = self._new_driver(self._frame)
            self._first_awaited = self._record.asked
            self._hand_over(tree["front"])
            self._rebuild()
        self._driver.generations = tree["generations"]

    def _new_driver(self, frame: Frame) -> Driver:
        method = deepcopy(self.method) if isinstance(self.method, Method) else recipe(self.method)
        method.attach(frame.task, np.random.SeedSequence([self.seed, self._record.asked]))
        return Driver(method, self._end_stretch)

    def _rebuild(self) -> None:
        """Give a new method the past fronts. Without rows of the present, it responds first."""
        if self._record.past:
            self._driver.method.inherit([self._frame.points(*rows) for rows in self._record.past])
            self._driver.phase = "start" if self._driver.offered else "announced"

    def _situation(self) -> Situation:
        return Situation(self._record, self._frame, self._awaited())

    def _awaited(self) -> Array:
        pending = self._pending
        return pending.X[pending.ids.searchsorted(self._first_awaited) :]

    def _context_of(self, given: Any) -> Array:
        return context_rows(given, self.context)[0]

    def _enter(self, context: Array) -> None:
        """Make `context` the present one. To a method with steps, that is an announced change."""
        record = self._record
        if record.context is None:
            record.context = context
        elif (record.context != context).any():
            self._end_stretch(self._driver.measured(), changed=False)
            self._driver.announce()
            record.context = context
            self._recall()

    def _recall(self) -> None:
        """Bring the rows that hold in a new stretch to the method and the front."""
        measured = self._record.measurements()
        self._hand_over(measured.take(self._record.holds_now(measured)).rows)

    def _start_row(self) -> Array:
        assert self.start is not None
        return self.space.encode(self.start)

    def _next_rows(self, limit: int | None) -> Array:
        driver, none = self._driver, self._none_pending.X
        if driver.batch is None:
            if not len(driver.proposed):
                most = min(self.population, self.budget or self.population)
                if len(self._awaited()) >= most and driver.proposing:
                    if self._waits(told=self.evaluations > self._record.stretch):
                        return none
                    self._first_awaited = self._record.asked
                self._plan()
        elif driver.batch.handed == len(driver.batch.U):
            if self._waits(told=bool(driver.batch.told)):
                return none
            driver.finish_batch(self._record.asked)
            self._plan()
        if batch := driver.batch:
            U = batch.U[batch.handed : limit and batch.handed + limit]
            batch.handed += len(U)
        else:
            U = driver.proposed[:limit]
            driver.proposed = driver.proposed[len(U) :]
        return self._frame.to_user(U)

    def _waits(self, told: bool) -> bool:
        self._idle_asks += 1
        return not self.patience or self._idle_asks <= self.patience * (1 if told else 10)

    def _plan(self) -> None:
        while self._driver.batch is None and not len(self._driver.proposed):
            self._driver.plan(self._situation(), self._record.asked)

    def _after_proposed(self, told: int) -> None:
        driver = self._driver
        if not driver.proposing:
            return
        size = self.population
        driver.generations += self.evaluations // size - (self.evaluations - told) // size
        since = driver.method.notice(self._situation())
        if since is not None:
            measured = self._record.measurements()
            old = measured.take(self._record.holds_now(measured) & (measured.number < since))
            self._end_stretch(self._frame.points(*old.rows), since=since)
            driver.announce()
            self._recall()

    def _front_rows(self) -> Rows:
        if self._driver.asleep and self.evaluations in self._loaded:
            return deepcopy(self._loaded[self.evaluations])
        return self._rows_of(self._driver.measured())

    def _rows_of(self, points: Points) -> Rows:
        return self._frame.rows(self._driver.method.deliver(points), self._originals)

    def _end_stretch(self, points: Points, changed: bool = True, since: int | None = None) -> None:
        self._record.end_stretch(self._rows_of(points), changed, since)
        self._originals, self._first_awaited = self._originals[:0], self._record.asked

    def _give_up(self, ids: Indices) -> None:
        """The method goes on without these rows."""
        batch = self._driver.batch
        if batch and (ids >= batch.first_id).any():
            rows = ids[ids >= batch.first_id] - batch.first_id
            points = self._frame.task.unmeasured(batch.U[rows])
            self._driver.receive(rows, points, self._record.asked)

    def _is_whole_batch(self, X: Array) -> bool:
        """The usual call: the batch comes back at once and in order, and nothing else is out."""
        batch, pending = self._driver.batch, self._pending
        return (
            batch is not None
            and len(X) == len(batch.U)
            and X.tobytes() == pending.X.tobytes()
            and pending.ids.item(0) == batch.first_id
        )

    def _tell_whole_batch(self, X: Array, F: Array, G: Array) -> None:
        assert self._driver.batch is not None
        if self.log:
            self._write_log([self.changes] * len(X), (X, F, G), self._pending.context)
        points = self._measure(self._driver.batch.U, (X, F, G), self._pending.ids)
        self._pending, self._idle_asks = self._none_pending, 0
        self._driver.advance(points, self._record.asked)

    def _receive(self, ids: Indices, rows: Rows) -> None:
        """Rows of the batch that the method waits for."""
        batch = self._driver.batch
        assert batch is not None
        places = ids - batch.first_id
        points = self._measure(batch.U.take(places, 0), rows, ids)
        self._driver.receive(places, points, self._record.asked)

    def _measure(self, U: Array, rows: Rows, ids: Indices) -> Points:
        points = Points.measured(U, self._frame.minimized(rows[1]), rows[2])
        self._count_failures(points)
        self._record.measure(rows, ids)
        return points

    def _offer(self, rows: Rows, ids: Indices | None, context: Array) -> None:
        """Rows of the current environment that the method does not wait for."""
        self._count_failures(Points.measured(*rows))
        self._record.measure(rows, ids, context)
        present = self._record.is_present(context)
        self._hand_over((rows[0][present], rows[1][present], rows[2][present]))

    def _hand_over(self, rows: Rows) -> None:
        points = self._frame.points(*rows)
        if not points.ok.any():
            return
        if len(self._originals) > 4 * self.population + 2_000:
            alive = np.isin(self._frame.to_cube(self._originals)[:, 0], self._driver.measured().X)
            self._originals = self._originals[alive]
        self._originals = np.vstack([self._originals, rows[0][points.ok]])
        self._driver.offer(points[points.ok])

    def _count_failures(self, points: Points) -> None:
        if len(points.X) and points.violation.item(points.violation.argmax()) == np.inf:
            self._record.failures += int(np.count_nonzero(~points.ok))

    def _write_log(self, environments: list[Any], rows: Rows, context: Array) -> None:
        assert self.log is not None
        append_to_log(self.log, self._frame, environments, rows, context)
