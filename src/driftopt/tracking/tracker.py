"""The ask/tell interface: checks the user's calls and keeps the books."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from driftopt import __version__
from driftopt.core.arrays import Array, Indices, as_matrix
from driftopt.core.errors import InputError, check_number
from driftopt.core.files import PathLike
from driftopt.core.objectives import Objectives
from driftopt.core.points import Points
from driftopt.core.space import Space
from driftopt.core.state import read_state, write_state
from driftopt.tracking.driver import Driver
from driftopt.tracking.frame import Frame
from driftopt.tracking.front import Front
from driftopt.tracking.method import Method
from driftopt.tracking.pending import Pending
from driftopt.tracking.recipes import describe, rebuild, recipe
from driftopt.tracking.record import Record, Rows, append_to_log

MAX_POPULATION = 20_000
MAX_CONSTRAINTS = 1_000
_SETTINGS = ("constraints", "population", "seed", "patience", "log")


class Tracker:
    """Keeps a Pareto front current while the problem changes.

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
        self._record = Record()
        self._frame = Frame(space, self.objectives, self.constraints, self.population)
        self._driver = self._new_driver(self._frame)
        self._none_pending = Pending(np.zeros(0, dtype=np.intp), np.zeros((0, len(space))))
        self._pending = self._none_pending
        self._originals = self._pending.X  # added rows that may be in the front
        self._idle_asks = 0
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
        """`.ids` and `.X` of the rows asked for and not yet told, oldest first."""
        return Pending(self._pending.ids.copy(), self._pending.X.copy())

    @property
    def front(self) -> Front:
        """The best points measured since the last known change."""
        if self._driver.asleep and self.evaluations in self._loaded:
            return self._copied(self._loaded[self.evaluations])
        return self._front_of(self._driver.measured())

    @property
    def previous_front(self) -> Front:
        """The last front that was not empty when a change became known. Its values are stale."""
        if not self._record.past:
            return self._front_of(self._frame.task.unmeasured())
        return self._copied(self._record.past[-1])

    @property
    def measurements(self) -> Rows:
        """X, F and G of the current environment's latest 2,000 rows, oldest first."""
        empty = self._front_of(self._frame.task.unmeasured())
        return self._record.latest() or (empty.X, empty.F, empty.G)

    def ask(self, limit: int | None = None) -> Array:
        """Rows to evaluate next, at most `limit`. Empty only while pending rows are awaited."""
        if limit is not None:
            limit = check_number("limit", limit, 1, whole=True)
        record = self._record
        batch = self._driver.next_batch(record.asked)
        if batch.handed == len(batch.U):
            self._idle_asks += 1
            if not self.patience or self._idle_asks <= self.patience * (1 if batch.told else 10):
                return np.zeros((0, len(self.space)))
            self._driver.finish_batch(record.asked)
            batch = self._driver.next_batch(record.asked)
        X = self._frame.to_user(batch.U[batch.handed : limit and batch.handed + limit])
        self._pending = self._pending.extended(record.asked, X)
        batch.handed += len(X)
        record.asked += len(X)
        self._idle_asks = 0
        return X.copy()

    def prepare(self) -> None:
        """Work out the next batch now, so that the next `ask` is quick, also after loading."""
        self._driver.next_batch(self._record.asked)

    def tell(self, X: Any, F: Any, G: Any = None, ids: Any = None) -> None:
        """Give the values of pending rows. With `ids`, X may be rounded, or None."""
        places: Indices | slice
        if ids is None:
            X = as_matrix("X", X, self._pending.X.shape[1])
            if self._is_whole_batch(X):
                self._tell_whole_batch(X, *self._frame.checked_values(F, G, len(X)))
                return
            places = self._pending.find_rows(X)
        else:
            places = self._pending.find_ids(ids)
        ids, asked = self._pending.ids[places], self._pending.X[places]
        if not isinstance(places, slice) and X is not None:
            self._frame.check_same_rows(X, asked, ids)
        F, G = self._frame.checked_values(F, G, len(ids))
        if not len(ids):
            return
        batch = self._driver.batch
        if self.log:
            current = ids >= self._record.first_current_id
            self._write_log([self.changes if each else "" for each in current], (asked, F, G))
        self._pending = self._pending.without(places)
        self._idle_asks = 0
        awaited = ids >= (batch.first_id if batch else self._record.asked)
        stale = ids < self._record.first_current_id
        late = ~awaited & ~stale
        if stale.any():
            self._count(Points.measured(asked[stale], F[stale], G[stale]))
        if late.any():
            self._offer((asked[late], F[late], G[late]))
        if awaited.any():
            self._receive(ids[awaited], (asked[awaited], F[awaited], G[awaited]))

    def cancel(self, ids: Any) -> None:
        """Give pending rows up. They count as neither evaluations nor failures."""
        places = self._pending.find_ids(ids)
        ids, batch = self._pending.ids[places], self._driver.batch
        self._pending = self._pending.without(places)
        if batch and (ids >= batch.first_id).any():
            rows = ids[ids >= batch.first_id] - batch.first_id
            points = self._frame.task.unmeasured(batch.U[rows])
            self._driver.receive(rows, points, self._record.asked)

    def add(self, X: Any, F: Any, G: Any = None) -> None:
        """Give measurements of the current environment that were not asked for."""
        X = self.space.check(X)
        rows = (X, *self._frame.checked_values(F, G, len(X)))
        if self.log:
            self._write_log([self.changes] * len(X), rows)
        self._offer(rows)

    def notify_change(self, space: Space | None = None) -> None:
        """Say that the problem has changed. `space` may give the same variables other bounds."""
        if space is None or space == self.space:
            self._end_environment(self._driver.measured())
            self._driver.announce()
            return
        frame = Frame(space, self.objectives, self.constraints, self.population)
        self._frame.check_successor(space)
        driver = self._new_driver(frame)  # may refuse, so it comes before any change
        self._end_environment(self._driver.measured())
        driver.generations = self.generations
        self._frame, self._driver = frame, driver
        self._rebuild()

    def save(self, path: PathLike, extra: Any = None) -> None:
        """Write the whole run to one file, atomically. `extra` is any tree of JSON and arrays."""
        front = self.front
        settings = {name: getattr(self, name) for name in _SETTINGS}
        tree = {
            "settings": settings,
            "space": self.space.to_json(),
            "objectives": self.objectives.to_json(),
            "method": describe(self.method),
            "record": self._record.to_tree(),
            "generations": self.generations,
            "front": [front.X, front.F, front.G],
            "pending": [self._pending.ids, self._pending.X],
            "extra": self.extra if extra is None else extra,
            "working": {
                "release": __version__,
                "method": describe(self._driver.method),
                "driver": self._driver.to_tree(),
                "originals": self._originals,
                "idle_asks": self._idle_asks,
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
        self._pending, self.extra = Pending(*tree["pending"]), tree["extra"]
        working, method = tree["working"], describe(self._driver.method)
        same = (working["release"], working["method"]) == (__version__, method)
        if same and self._driver.method.fits(working["driver"]["method"]):
            self._driver.restore(working["driver"])
            self._loaded = {self.evaluations: tree["front"]}
            self._originals, self._idle_asks = working["originals"], working["idle_asks"]
        else:
            self._driver = self._new_driver(self._frame)
            self._hand_over(tree["front"])
            self._rebuild()
        self._driver.generations = tree["generations"]

    def _new_driver(self, frame: Frame) -> Driver:
        method = deepcopy(self.method) if isinstance(self.method, Method) else recipe(self.method)
        method.attach(frame.task, np.random.SeedSequence([self.seed, self._record.asked]))
        return Driver(method, self._end_environment)

    def _rebuild(self) -> None:
        """Give a new method the past fronts. Without rows of the present, it responds first."""
        if self._record.past:
            self._driver.method.inherit([self._frame.points(*rows) for rows in self._record.past])
            self._driver.phase = "start" if self._driver.offered else "announced"

    def _front_of(self, points: Points) -> Front:
        return self._frame.front(self._driver.method.deliver(points), self._originals)

    def _copied(self, rows: Rows) -> Front:
        X, F, G = (each.copy() for each in rows)
        return Front(X, F, G, self.space, self.objectives)

    def _end_environment(self, points: Points) -> None:
        self._record.end_environment(self._front_of(points))
        self._originals = self._originals[:0]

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
            self._write_log([self.changes] * len(X), (X, F, G))
        self._pending, self._idle_asks = self._none_pending, 0
        points = self._measure(self._driver.batch.U, (X, F, G))
        self._driver.advance(points, self._record.asked)

    def _receive(self, ids: Indices, rows: Rows) -> None:
        """Rows of the batch that the method waits for."""
        batch = self._driver.batch
        assert batch is not None
        places = ids - batch.first_id
        points = self._measure(batch.U.take(places, 0), rows)
        self._driver.receive(places, points, self._record.asked)

    def _measure(self, U: Array, rows: Rows) -> Points:
        points = Points.measured(U, self._frame.minimized(rows[1]), rows[2])
        self._count(points)
        self._record.measure(*rows)
        return points

    def _offer(self, rows: Rows) -> None:
        """Rows of the current environment that the method does not wait for."""
        self._count(Points.measured(*rows))
        self._record.measure(*rows)
        self._hand_over(rows)

    def _hand_over(self, rows: Rows) -> None:
        points = self._frame.points(*rows)
        if not points.ok.any():
            return
        if len(self._originals) > 4 * self.population and self._driver.phase == "step":
            alive = np.isin(self._frame.to_cube(self._originals)[:, 0], self._driver.measured().X)
            self._originals = self._originals[alive]
        self._originals = np.vstack([self._originals, rows[0][points.ok]])
        self._driver.offered.append(points[points.ok])

    def _count(self, points: Points) -> None:
        self._record.evaluations += len(points.X)
        if len(points.X) and points.violation.item(points.violation.argmax()) == np.inf:
            self._record.failures += int(np.count_nonzero(~points.ok))

    def _write_log(self, environments: list[Any], rows: Rows) -> None:
        assert self.log is not None
        append_to_log(self.log, self.space, self.objectives, environments, rows)
