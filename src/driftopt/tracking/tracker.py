"""The ask/tell interface. It checks the user's calls; a `RunState` follows each row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from driftopt import __version__
from driftopt.core.arrays import Array
from driftopt.core.errors import InputError, check_number
from driftopt.core.files import PathLike
from driftopt.core.objectives import Objectives
from driftopt.core.space import Space
from driftopt.core.state import check_filled, intact, read_state, write_state
from driftopt.data.columns import as_columns, is_table
from driftopt.data.context import context_rows
from driftopt.data.distance import objectives_or_distance
from driftopt.data.roles import Limits, Roles
from driftopt.tracking.front import Front, PredictedFront
from driftopt.tracking.log import RETRACTED, Log, header
from driftopt.tracking.method import Method
from driftopt.tracking.operation import Operation
from driftopt.tracking.pending import Pending, as_ids
from driftopt.tracking.prediction import predict
from driftopt.tracking.recipes import describe, rebuild, recipe
from driftopt.tracking.record import LATEST_ROWS, Rows, some
from driftopt.tracking.run_state import RunState
from driftopt.tracking.transform import Transform

MAX_POPULATION = 20_000
MAX_CONSTRAINTS = 1_000
MAX_CONTEXT = 200
_SETTINGS = (
    *("constraints", "population", "seed", "patience", "log"),
    *("context", "budget", "limits", "start", "confidence", "rules", "max_move", "safe"),
)


class Tracker:
    """Keeps the best settings, or a Pareto front, current while the problem changes.

    `ask` for rows, evaluate them, `tell` their values, and read `front` at any time.

    Args:
        space: The variables that can be set.
        objectives: A count of minimized objectives f1, f2, ..., or a dict from each name to "min",
            "max" or a value to hit. With {} and limits, it seeks the settings nearest to `start`
            that meet them.
        constraints: The number of unnamed constraints, which are met at or below 0.
        method: A name in `driftopt.tracking.METHODS`, or a `Method`.
        population: The method's population, and the most rows in a front.
        seed: Of all random choices. By default one is drawn, and kept as `seed`.
        patience: How many times in a row `ask` comes back empty before the method goes on without
            the rows that are still out: ten times as many if none of the batch came back, and None
            to wait for ever. They stay pending and can be told later.
        log: A CSV file for the full history.
        context: The names of measured inputs that cannot be set. `ask` takes their values.
        budget: About how many evaluations an environment allows.
        limits: Bounds on named results, as in {"pressure": (None, 6)}.
        start: The settings in use, by name. They are asked for first.
        confidence: The probability with which a `feasible` point meets the constraints, if it is
            predicted or measured under noise.
        rules: Linear rules between variables and context, as in "a + b = demand".
        max_move: The longest step of some variables from one row to the next.
        safe: Whether every row is an operating point: it then meets the limits with probability
            `confidence`, and its own loss counts. This needs `start`.
        formulas: Objectives and limited results to compute, as in {"cost": "30*gas + 2*NOX"}.
            `tell` then takes the `measured` columns, by name.

    Raises:
        InputError: If an argument is wrong, or the method cannot serve such a problem.

    Example:
        >>> space = driftopt.Space({"feed": (0, 10)})
        >>> tracker = driftopt.Tracker(space, {"cost": "min"}, seed=1, budget=10)
        >>> while tracker.evaluations < 10:
        ...     X = tracker.ask()
        ...     tracker.tell(X, (X - 4) ** 2)
        >>> round(tracker.front.pick().settings["feed"])
        4
    """

    def __init__(
        self,
        space: Space,
        objectives: int | Mapping[str, str | float] | Objectives,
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
        rules: Sequence[str] = (),
        max_move: Mapping[str, float] | None = None,
        safe: bool = False,
        formulas: Mapping[str, str] | None = None,
    ) -> None:
        self.objectives, formulas = objectives_or_distance(
            space, objectives, formulas, start, limits or constraints
        )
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
        transform = self._transform(roles, formulas)
        self._reader = transform.reader
        self.formulas, self.measured = self._reader.formulas, self._reader.measured
        self.start = None if start is None else transform.checked_point(start, "start")
        operation = Operation(transform, rules, max_move, safe)
        self.rules, self.max_move, self.safe = operation.rules.texts, operation.max_move, safe
        if self.start:
            operation.move_to(self.start, -1, "start")
        elif safe:
            raise InputError("safe needs start: the settings in use, which meet the limits.")
        self._state = RunState(operation, partial(_fresh, self.method), self.seed)
        self._log = Log()
        if self.log:
            header(self.log, transform)  # another table is refused before anything is measured

    @property
    def space(self) -> Space:
        """The variables, with their present bounds."""
        return self._state.transform.space

    @property
    def evaluations(self) -> int:
        """Rows told or added, failed and late ones included."""
        return self._state.record.evaluations

    @property
    def failures(self) -> int:
        """Rows that were told or added with NaN or infinity among their values."""
        return self._state.record.failures

    @property
    def changes(self) -> int:
        """Changes detected or announced."""
        return self._state.record.changes

    @property
    def generations(self) -> int:
        """Finished generations. The first population is one; a response is not."""
        return self._state.driver.generations

    @property
    def pending(self) -> Pending:
        """`.ids`, `.X` and `.context` of the rows asked for and not yet told, oldest first."""
        return deepcopy(self._state.pending)

    @property
    def retracted(self) -> Pending:
        """Like `pending`, the rows that were retracted and not yet corrected."""
        return self._state.retracted()

    @property
    def present_context(self) -> dict[str, float] | None:
        """The context that was last given to `ask`; None before the first."""
        values = self._state.record.context
        return None if values is None else dict(zip(self.context, values.tolist(), strict=True))

    @property
    def pinned(self) -> dict[str, Any]:
        """The variables that `ask` holds still, with their values."""
        return dict(self._state.operation.pinned)

    @property
    def retreat(self) -> str | None:
        """With `safe`: why the row last asked for is a retreat; None if it is not."""
        return self._state.operation.retreats.get(self._state.record.asked - 1)

    @property
    def retreats(self) -> dict[int, str]:
        """The latest 1,000 retreats: their rows' ids, with the reasons."""
        return dict(self._state.operation.retreats)

    @property
    def front(self) -> Front:
        """The best points measured in the present context since the last known change."""
        rows, assured = self._state.front()
        return self._state.transform.as_front(*rows, assured)

    @property
    def previous_front(self) -> Front:
        """The last front that a change or a new context ended. Its values are stale."""
        state, past = self._state, self._state.record.past
        rows = deepcopy(past[-1]) if past else state.best_of(state.transform.task.unmeasured())[0]
        return state.transform.as_front(*rows, state.record.last_assured)

    @property
    def measurements(self) -> Rows:
        """X, F and G of the latest 2,000 rows of this environment and context, oldest first."""
        X, F, G = self._state.record.current().take(slice(-LATEST_ROWS, None)).rows
        return X, F, self._state.transform.results.as_measured(G)

    def predicted_front(self, context: Mapping[str, float] | None = None) -> PredictedFront:
        """The best points by a model of all measurements. Asking for it changes nothing.

        Args:
            context: A value for each context column; by default the present context.

        Returns:
            One row for one objective, and at most `population` for several. It is empty only until
            an evaluation has worked.

        Raises:
            InputError: If a context column is unknown or has no value.

        Example:
            >>> best = tracker.predicted_front()
            >>> best.X.shape, bool(best.low <= best.F <= best.high)
            ((1, 1), True)
        """
        values = self._state.record.context
        if context is not None or values is None:
            values = self._context_of(context)
        return predict(self._state.driver, self._state.situation(), values, self.confidence)

    def ask(
        self,
        limit: int | None = None,
        context: Mapping[str, float] | None = None,
        *,
        pinned: Mapping[str, Any] | None = None,
        current: Mapping[str, Any] | None = None,
    ) -> Array:
        """Give rows to evaluate next. They are `pending` until they are told or cancelled.

        Args:
            limit: The most rows to give; by default the rest of the method's batch.
            context: A value for each context column. It holds until another is given.
            pinned: Variables to hold still, with their values, or None to stay where they are. It
                holds until another is given, and {} releases all.
            current: The settings in use, if the plant was moved by hand. The next step is from
                there.

        Returns:
            X of shape (rows, variables), in the user's units, with each choice as its level's
            index. It is empty only while pending rows are awaited.

        Raises:
            InputError: If the context is missing, or no settings obey the rules, pins and steps.

        Example:
            >>> tracker.ask(1).shape, len(tracker.pending)
            ((1, 1), 1)
        """
        if limit is not None:
            limit = check_number("limit", limit, 1, whole=True)
        state = self._state
        values = state.record.context
        if context is not None or values is None:
            values = self._context_of(context)
        if state.operation.binds or pinned is not None or current is not None:
            state.direct(values, current, pinned)
        elif values is not state.record.context:
            state.enter(values)
        X = state.first_row() if self.start and not state.record.asked else None
        if X is None:
            X = state.next_rows(limit, self.patience)
        if len(X):
            state.note_asked(X)
        return X.copy()

    def prepare(self) -> None:
        """Work out the next batch now, so that the next `ask` is quick, also after loading."""
        self._state.prepare()

    def tell(self, X: Any, F: Any, G: Any = None, ids: Any = None, context: Any = None) -> None:
        """Give the values of pending or retracted rows, in any order and in any portions.

        X, F and G may be tables, which are read by name; one table F may hold all results. NaN
        marks a failed evaluation.

        Args:
            X: Rows as `ask` gave them, of shape (rows, variables). With `ids`, it may be rounded,
                or None.
            F: The objectives, of shape (rows, objectives), in their own signs.
            G: The unnamed constraints, then the limited results that are no objectives, a column
                each.
            ids: The rows' ids, from `pending.ids`.
            context: That in which the rows were measured, if not the one in which they were asked
                for.

        Raises:
            InputError: If a shape is wrong or a row is not pending. Nothing is told then.

        Example:
            >>> X = tracker.ask(1)
            >>> tracker.tell(X, {"cost": (X[:, 0] - 4) ** 2})
            >>> len(tracker.pending)
            0
        """
        state = self._state
        transform, pending = state.transform, state.pending
        if ids is None:
            X = transform.settings(X)
            if context is None and state.is_whole_batch(X):
                rows = self._reader.rows(X, F, G, pending.context)
                if self.log:
                    self._write_log([self.changes] * len(X), rows, pending.context)
                state.operation.ran(pending.ids, X, X)
                state.tell_whole_batch(rows)
                return
        try:
            places = pending.find_rows(X) if ids is None else pending.find_ids(ids)
        except InputError:
            pending = pending.merged(state.retracted())
            places = pending.find_rows(X) if ids is None else pending.find_ids(ids)
        ids, asked = pending.ids[places], pending.X[places]
        told = run = asked
        if not isinstance(places, slice) and X is not None:
            transform.check_same_rows(X, asked, ids)
            if state.operation.stepwise:
                told, run = state.operation.as_run(asked, transform.settings(X))
        if context is None:
            context = pending.context[places]
        else:
            context = context_rows(context, self.context, len(ids))
        rows = self._reader.rows(run, F, G, context)
        if not len(ids):
            return
        if self.log:
            self._write_log(state.record.environments_of(ids), rows, context)
        state.operation.ran(ids, asked, told)
        if pending is state.pending:
            state.tell(places, rows, context)
            return
        new = np.isin(ids, state.pending.ids)
        state.correct(ids[~new], some(rows, ~new), context[~new])
        if new.any():
            state.tell(state.pending.find_ids(ids[new]), some(rows, new), context[new])

    def retract(self, ids: Any = None, *, X: Any = None, F: Any = None, G: Any = None) -> int:
        """Withdraw wrong results from the record and the fronts.

        The method starts again from the record. The rows still count as evaluations. `tell` takes
        corrected values, and `add` those of added rows.

        Args:
            ids: The ids that the rows had while pending.
            X: Or the settings of added rows, which have no ids, of shape (rows, variables).
            F, G: Their values, to spare other readings at the same settings.

        Returns:
            How many rows were withdrawn.

        Raises:
            InputError: If the record has no such row, or both `ids` and `X` are given.

        Example:
            >>> tracker.retract([0])
            1
            >>> tracker.tell(None, [[2.5]], ids=[0])
        """
        record, transform = self._state.record, self._state.transform
        if (ids is None) == (X is None) or (X is None and not (F is None and G is None)):
            raise InputError("retract takes either ids, or the X (with F and G) of added rows.")
        if X is None:
            wrong = record.find(as_ids(ids))
        else:
            given, X, values = X, self.space.check(transform.settings(X)), None
            if F is not None:
                context = np.zeros((len(X), len(self.context)))
                if self.formulas:  # which may use it
                    context = context_rows(self._context_in(given), self.context, len(X))
                values = np.hstack(self._reader.rows(X, F, G, context)[1:])
            wrong = record.find_added(X, values)
        if not wrong.any():
            return 0
        if self.log:
            gone = record.measurements().take(wrong)
            self._write_log([RETRACTED] * len(gone.X), gone.rows, gone.context)
        self._state.retract(wrong)
        return int(wrong.sum())

    def cancel(self, ids: Any) -> None:
        """Give pending rows up. They count as neither evaluations nor failures.

        Args:
            ids: Some of `pending.ids`.

        Raises:
            InputError: If one of them is not pending.

        Example:
            >>> X = tracker.ask()
            >>> tracker.cancel(tracker.pending.ids)
        """
        self._state.cancel(self._state.pending.find_ids(ids))

    def add(self, X: Any, F: Any, G: Any = None, context: Any = None) -> None:
        """Give measurements of the current environment that were not asked for.

        Args:
            X, F, G: Arrays or tables, as `tell` takes them.
            context: For each context column, one value for all rows or one for each. By default it
                is read from a table X that has its columns, and is otherwise the present one.

        Raises:
            InputError: If a shape is wrong, or a row is no legal point of the space.

        Example:
            >>> tracker.add({"feed": [3.0, 5.0]}, {"cost": [1.0, 1.0]})
        """
        context = self._context_in(X) if context is None else context
        X = self.space.check(self._state.transform.settings(X))
        context = context_rows(context, self.context, len(X))
        rows = self._reader.rows(X, F, G, context)
        if not len(X):
            return
        if self.log:
            self._write_log([self.changes] * len(X), rows, context)
        if self._state.record.context is None:
            self._state.enter(context[-1])
        self._state.offer(rows, None, context)

    def notify_change(self, space: Space | None = None) -> None:
        """Say that the problem has changed in a way that the context does not explain.

        The front becomes the `previous_front`. Without this call, the method has to detect the
        change.

        Args:
            space: The same variables with other bounds, if those have changed.

        Raises:
            InputError: If that space differs in more than its bounds.

        Example:
            >>> tracker.notify_change(driftopt.Space({"feed": (0, 8)}))
            >>> tracker.changes, len(tracker.front)
            (1, 0)
        """
        if space is None or space == self.space:
            self._state.change(None)
            return
        roles = Roles(space, self.objectives, self.context, self.limits)
        self._state.transform.check_successor(space)
        self._state.change(self._transform(roles, self.formulas))
        if self.start and self.safe:  # it may lie outside the new bounds
            self.start = space.decode(space.encode(self.start)[0].clip(space.lower, space.upper))
        else:
            self.start = None

    def save(self, path: PathLike, extra: Any = None) -> None:
        """Write the whole run to one file, atomically.

        Args:
            path: The state file, which holds arrays and JSON and no pickle.
            extra: Any tree of JSON values and numeric arrays. The loaded tracker has it as `extra`.

        Raises:
            InputError: If the file cannot be written, or `extra` holds another kind of object.

        Example:
            >>> tracker.save("run.state", extra={"shift": 2})
            >>> driftopt.Tracker.load("run.state").extra
            {'shift': 2}
        """
        tree: dict[str, Any] = self._state.to_tree() | {
            "settings": {name: getattr(self, name) for name in _SETTINGS}
            | ({"formulas": self.formulas} if self.formulas else {}),
            "space": self.space.to_json(),
            "objectives": self.objectives.to_json(),
            "method": describe(self.method),
            "extra": self.extra if extra is None else extra,
        }
        tree["working"] |= {"release": __version__, "method": describe(self._state.driver.method)}
        write_state(path, "tracker", tree)
        if self.log:
            self._log.saved(self.log, path, self._state.record.entries)

    @classmethod
    def load(cls, path: PathLike, method: str | Method | None = None) -> Tracker:
        """Carry on a saved run. With the same method and release, it equals an unbroken one.

        Args:
            path: A file that `save` wrote.
            method: By default the saved one. Another method, or another release, starts from the
                saved measurements.

        Raises:
            InputError: If the file is damaged or foreign, or needs a method of your own.
        """
        return from_tree(read_state(path, "tracker"), path, method, cls)

    def _transform(self, roles: Roles, formulas: Mapping[str, str] | None) -> Transform:
        return Transform(
            roles, self.constraints, self.population, self.budget, self.confidence, formulas
        )

    def _context_in(self, X: Any) -> dict[str, Any]:
        """That of a table that has its columns, and otherwise the present one."""
        columns = as_columns(X) if is_table(X) else {}
        given = {name: each for name, each in columns.items() if name in self.context}
        return given or self.present_context or {}

    def _context_of(self, given: Any) -> Array:
        return context_rows({} if given is None else given, self.context)[0]

    def _write_log(self, environments: list[Any], rows: Rows, context: Array) -> None:
        assert self.log is not None
        self._log.append(self.log, self._state.transform, environments, rows, context)


def from_tree(
    tree: dict[str, Any],
    path: PathLike,
    method: str | Method | None = None,
    kind: type[Tracker] = Tracker,
) -> Tracker:
    """`Tracker.load`, from the tree that was read from `path`."""
    with intact(path):
        try:
            method = rebuild(tree["method"]) if method is None else method
            space, log = Space.from_json(tree["space"]), tree["settings"].pop("log")
            tracker = kind(space, tree["objectives"], method=method, **tree["settings"])
            saved_by = tree["working"]["release"], tree["working"]["method"]
            same = saved_by == (__version__, describe(tracker._state.driver.method))
            blank = tracker._state.to_tree() | {"settings": {"seed": tracker.seed}}
            check_filled(tree, blank if same else blank | {"working": {}})
            tracker._state.restore(tree, same)
        except InputError as error:
            raise InputError(f"Cannot load {path}. {error}") from error
        tracker.extra, tracker.log = tree["extra"], log and str(Path(log))
        tracker._log.loaded(path, tracker._state.record.entries)
        _ = tracker.front, tracker.previous_front, len(tracker.pending)  # damage shows here
    return tracker


def _fresh(method: str | Method) -> Method:
    return deepcopy(method) if isinstance(method, Method) else recipe(method)
