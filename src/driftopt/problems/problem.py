"""A problem that changes with time: a space, its objectives and a function of (X, t)."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftopt.core.arrays import as_floats
from driftopt.core.errors import InputError, check_number, unknown
from driftopt.core.objectives import Objectives
from driftopt.core.space import Space
from driftopt.data.columns import as_columns, is_table, read_numbers
from driftopt.data.context import context_rows
from driftopt.data.distance import objectives_or_distance
from driftopt.data.result_reader import ResultReader
from driftopt.data.results import ResultColumns
from driftopt.data.roles import Limits, Roles, checked_limits
from driftopt.data.rules import Rules

N_T = 10  # environments in a unit of time, unless the schedule or the run says otherwise


class ReturnError(InputError):
    """The function returned something of the wrong form: a mistake, not a failed evaluation."""


class Problem:
    """A simulator that changes with time: what `track` runs on.

    Args:
        space, objectives, constraints, formulas, rules: As in a `Tracker`.
        evaluate: A function of X, of shape (rows, variables), and the time t. It returns F of
            shape (rows, objectives), or (F, G) when there are constraints; G <= 0 is feasible. With
            formulas or no objective, it returns the `measured` columns, by name or in that order.
        vectorized: If False, `evaluate` takes one point and returns that point's values.
        name: For messages and reports; by default the function's.
        front: A function of t that returns the true Pareto front, of shape (points, objectives).
            Runs are then scored.
        bounds: A function of t and the front delivered in the environment before. It returns the
            `Space` of each environment after the first.
        context: What is measured and cannot be set: a function of t that returns a dict, or a
            table with a row for each environment.
        limits: Bounds on named results, as in {"pressure": (None, 6)}. Those that are no objectives
            are further columns of G, in their own units.
        start: The settings in use at first, by name.

    Raises:
        InputError: If an argument is wrong, or there is both a value to hit and a true front.

    Example:
        >>> space = driftopt.Space({"feed": (0, 10)})
        >>> problem = driftopt.Problem(space, {"cost": "min"}, lambda X, t: (X - 4 - t) ** 2)
        >>> problem.evaluate([[4.0], [6.0]], t=0.5).tolist()
        [[0.25], [2.25]]
    """

    #: What `track` uses for `n_t`, `changes`, `first`, `length` and `announce` by default.
    schedule: Mapping[str, Any] = {}
    #: What `problems.get` built it with, so that a checkpoint can tell instances apart.
    options: Mapping[str, Any] = {}
    #: The indicators divide each objective by this, so that its unit does not decide its weight.
    scale: np.ndarray | float = 1.0

    def __init__(
        self,
        space: Space,
        objectives: int | Mapping[str, str | float] | Objectives,
        evaluate: "Callable[[np.ndarray, float], Any] | Problem",
        constraints: int = 0,
        vectorized: bool = True,
        *,
        name: str | None = None,
        front: Callable[[float], ArrayLike] | None = None,
        bounds: Callable[[float, Any], Space] | None = None,
        context: Any = None,
        limits: Limits | None = None,
        start: Mapping[str, Any] | None = None,
        formulas: Mapping[str, str] | None = None,
        rules: Sequence[str] = (),
    ) -> None:
        if not isinstance(space, Space):
            raise InputError(f"space must be a driftopt.Space, not {type(space).__name__}")
        if not callable(evaluate) and not isinstance(evaluate, Problem):
            raise InputError(f"evaluate must be a function of (X, t), not {evaluate!r}")
        self.space = space
        self.objectives, formulas = objectives_or_distance(
            space, objectives, formulas, start, limits or constraints
        )
        self.constraints = check_number("constraints", constraints, 0, whole=True)
        self.vectorized = vectorized
        self.name = name or getattr(evaluate, "__name__", "problem").strip("<>")
        self._function, self._front, self._bounds = evaluate, front, bounds
        if self.objectives.values and self.has_front:  # a subclass may have its own
            raise InputError("A value to hit cannot be scored against a true front; give no front.")
        self._n_columns = len(space)
        self.start = start
        self._set_context(context)
        self._set_limits(limits, formulas)
        self.rules = Rules(rules, space, self.context_names).texts

    def _set_context(self, context: Any) -> None:
        named = context(0.0) if callable(context) else {} if context is None else context
        if not is_table(named):
            raise InputError(
                f"context must be a table, or a function of t that returns a dict, not {named!r}"
            )
        self.context_names = list(as_columns(named))
        self._context = context if callable(context) else None
        #: A row for each environment, if the context was given as a table.
        self.context_table = None
        if self.context_names and not callable(context):
            self.context_table = context_rows(context, self.context_names, None)
            self.schedule = {**self.schedule, "changes": len(self.context_table) - 1}

    def _set_limits(self, limits: Limits | None, formulas: Mapping[str, str] | None) -> None:
        roles = Roles(self.space, self.objectives, self.context_names, limits)
        self.limits, self.results = roles.limits, ResultColumns(roles, self.constraints)
        #: The number of columns of G.
        self.n_constrained = len(self.results.g_names)
        self._reader = ResultReader(roles, self.results, formulas)
        self.formulas, self.measured = self._reader.formulas, self._reader.measured
        self._source = self._function if isinstance(self._function, Problem) else None
        if self.formulas and self._source is None:
            returned = dict.fromkeys(self.measured, "min")
            self._source = Problem(
                self.space, returned, self._function, 0, self.vectorized, name=self.name
            )

    @property
    def source(self) -> "Problem":
        """The problem that returns what is measured: this one, unless its results are derived."""
        return self._source or self

    def __repr__(self) -> str:
        return f"<Problem {self.name}: {len(self.space)} variables -> {self.objectives.names}>"

    @property
    def has_front(self) -> bool:
        """Whether the true front is known."""
        return self._front is not None

    def given_code(self) -> tuple[Any, ...]:
        """The class and the functions that decide the values."""
        return type(self.source), self.source._function, self._bounds, self._context

    def context_of(self, k: int, t: float) -> dict[str, float]:
        """Return the context of environment `k`, which is at time `t`."""
        if not self.context_names:
            return {}
        if self._context is not None:
            row = context_rows(self._context(t), self.context_names)[0]
        else:
            self.check_changes(k)
            row = np.asarray(self.context_table)[k]
        return dict(zip(self.context_names, row.tolist(), strict=True))

    def check_changes(self, changes: int) -> None:
        """Refuse a run that is longer than the context's table."""
        if self.context_table is not None and changes >= len(self.context_table):
            raise InputError(
                f"the context of {self.name} has {len(self.context_table):,} rows, one for each "
                f"environment; that is too few for {changes:,} changes"
            )

    def overridden(
        self, context: Any, limits: Limits | None, start: Mapping[str, Any] | None
    ) -> "Problem":
        """Return the problem with those that are not None. Limits replace those of their names."""
        if context is None and limits is None and start is None:
            return self
        problem = copy.copy(self)
        problem.start = self.start if start is None else start
        if context is not None:
            problem._set_context(context)
        limits = self.limits | checked_limits(limits)
        known = [*self.objectives.names, *self.limits]
        known += [*self.formulas, *self.measured] if self.formulas else []
        # A new name is one more column of G. Where G's columns are settled, it is a slip.
        if self.has_front or self.n_constrained > self.constraints:
            for name in limits:
                if name not in known:
                    raise unknown("limited result", name, known)
        problem._set_limits(limits, self.formulas)
        if limits != self.limits:
            problem._front = None  # the true front is that of the problem's own limits
        return problem

    def asking(
        self, space: Space, objectives: Any, limits: Limits, formulas: Mapping[str, str]
    ) -> "Problem":
        """Return the problem of another question about the same results. It has no true front."""
        if type(self).following is not Problem.following:
            raise InputError(f"{self.name} moves with its own front, so it keeps its question.")
        table = self.context_table
        columns = None if table is None else dict(zip(self.context_names, table.T, strict=True))
        problem = Problem(
            space,
            objectives,
            self.source,
            self.constraints,
            name=self.name,
            bounds=self._bounds,
            context=self._context or columns,
            limits=limits,
            start=self.start,
            formulas=formulas,
            rules=self.rules,
        )
        problem.schedule, problem.options = self.schedule, self.options
        return problem

    def check_space(self, space: Space) -> None:
        """Refuse a space that cannot take the place of the problem's own."""
        if not isinstance(space, Space) or space.names != self.space.names:
            raise InputError(f"space must be a Space of {', '.join(self.space.names[:10])}.")
        if self._bounds is not None and space != self.space:
            raise InputError(f"The bounds of {self.name} move, so it keeps its own space.")

    def timed(self, n_t: float) -> "Problem":
        """Return the problem for a run of this `n_t`, by which formulas find their context."""
        if not self.formulas or self.context_table is None:
            return self
        problem = copy.copy(self)
        problem.schedule = {**self.schedule, "n_t": n_t}
        return problem

    def as_told(self, values: np.ndarray) -> tuple[Any, np.ndarray | None]:
        """The F and G that a tracker takes, from the source's side by side."""
        if self._source is not None:
            columns = dict(zip(self._source.results.names, values.T, strict=True))
            return {name: columns[name] for name in self.measured}, None
        m = len(self.objectives)
        return values[:, :m], values[:, m:] if self.n_constrained else None

    def without_noise(self) -> "Problem":
        """Return the problem whose `evaluate` is this one's `exact`."""
        if self._source is not None and (source := self._source.without_noise()) != self._source:
            problem = copy.copy(self)
            problem._source = source
            return problem
        if getattr(self.exact, "__func__", None) is Problem.exact:
            return self  # workers hold this one already
        problem = copy.copy(self)
        vars(problem)["evaluate"] = self.exact
        return problem

    def exact(self, X: ArrayLike, t: float) -> Any:
        """`evaluate` without noise, for scores. A problem that adds noise overrides this."""
        return (self if self._source is None else self.without_noise()).evaluate(X, t)

    def evaluate(self, X: ArrayLike, t: float) -> Any:
        """Return F of shape (rows, objectives) at time `t`, or (F, G) with constraints.

        Args:
            X: Of shape (rows, variables).

        Raises:
            InputError: If X, or what the function returns, has another shape.
        """
        points = self._points(X).copy()  # the function may write into its argument
        if self._source is not None:
            given = self._source.evaluate(points, t)
            values = self.derived(X, np.hstack(given) if self._source.n_constrained else given, t)
        elif self.vectorized:
            values = self._table(self._call(points, t), len(points))
        else:
            values = np.empty((len(points), len(self.objectives) + self.n_constrained))
            for row, x in enumerate(points):
                values[row] = self._table(self._call(x, t), 1)
        m = len(self.objectives)
        return (values[:, :m], values[:, m:]) if self.n_constrained else values

    def front(self, t: float) -> np.ndarray:
        """Return a sample of the true Pareto front at time `t`."""
        if self._front is None:
            raise InputError(f"the true front of {self.name} is not known")
        front = np.asarray(self._front(t), dtype=float)
        if front.ndim != 2 or front.shape[1] != len(self.objectives):
            raise InputError(
                f"front(t) returned shape {front.shape}; expected (points, {len(self.objectives)})"
            )
        return front

    def following(self, t: float, front: Any) -> "Problem":
        """Return the problem of the environment that starts at `t`, after `front` was delivered."""
        if self._bounds is None:
            return self
        problem = copy.copy(self)
        problem.space = self._bounds(t, front)
        if not isinstance(problem.space, Space):
            raise InputError(f"bounds(t, front) must return a Space, not {problem.space!r}")
        return problem

    def _points(self, X: ArrayLike) -> np.ndarray:
        points = np.asarray(X, dtype=float)
        if points.ndim != 2 or points.shape[1] != self._n_columns:
            raise InputError(f"X has shape {points.shape}; expected (rows, {self._n_columns})")
        return points

    def _call(self, X: np.ndarray, t: float) -> Any:
        """One table may hold all results, and may leave out an objective that is a variable."""
        assert callable(self._function)
        if not self.n_constrained:
            return self._function(X, t)
        settings = X.copy() if self._reader.computes else X
        returned = self._function(X, t)
        if isinstance(returned, tuple | list | np.ndarray) or not is_table(returned):
            return returned
        columns = as_columns(returned)
        if self._reader.computes:
            columns = {**self.space.decode(settings), **columns}
        for name in self.results.names:
            if name not in columns:
                raise ReturnError(f"{self.name} returned no {name!r}, only {list(columns)[:20]}")
        return columns, columns

    def derived(self, X: ArrayLike, values: np.ndarray, t: float) -> np.ndarray:
        """Return F and G side by side, from the source's."""
        if self._source is None:
            return values
        X = self._points(X)
        context = self.context_of(round(t * self.schedule.get("n_t", N_T)), t)
        measured = read_numbers(self.as_told(values)[0], self.measured)
        columns = self._reader.computed(X, measured, np.tile([*context.values()], (len(X), 1)))
        return np.column_stack([columns[name] for name in self.results.names])

    def _table(self, returned: Any, rows: int) -> np.ndarray:
        """Check what the function returned, and put F and G side by side."""
        m = len(self.objectives)
        if returned is None or (isinstance(returned, Real) and not math.isfinite(returned)):
            return np.full((rows, m + self.n_constrained), np.nan)  # short for "this one failed"
        if not self.n_constrained:
            return self._block(returned, rows, m, "objective")
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise ReturnError(
                f"{self.name} has constraints, so it must return the pair (F, G), where G has "
                f"{', '.join(self.results.g_names[:10])}"
            )
        F = self._block(returned[0], rows, m, "objective")
        return np.hstack([F, self._block(returned[1], rows, self.n_constrained, "constraint")])

    def _in_order(self, table: Any, kind: str) -> Any:
        """By name, if the table has the problem's names."""
        names = self.objectives.names if kind == "objective" else self.results.g_names
        if not as_columns(table).keys() >= set(names):
            return table
        numbers = read_numbers(table, names)
        return numbers if self.vectorized else numbers.ravel()

    def _block(self, returned: Any, rows: int, columns: int, kind: str) -> np.ndarray:
        expected = (rows, columns) if self.vectorized else (columns,)
        if self.vectorized and isinstance(returned, tuple):  # rows or columns? Either may fit
            raise ReturnError(
                f"{self.name} returned a tuple as its {kind} values. Join columns with "
                "np.column_stack; to return (F, G), say how many constraints there are."
            )
        try:
            if type(returned) is not np.ndarray and is_table(returned):
                returned = self._in_order(returned, kind)
            block = as_floats(returned)
        except (TypeError, ValueError) as error:
            raise ReturnError(
                f"{self.name} must return its {kind} values as numbers of shape {expected}: {error}"
            ) from None
        if block.shape == expected or (columns == 1 and block.shape == expected[:-1]):
            return block.reshape(rows, columns)
        hint = ""
        if self.vectorized:
            hint = (
                ". Join columns with np.column_stack, or pass vectorized=False if the function"
                " takes one point at a time"
            )
        raise ReturnError(
            f"{self.name} returned {kind} values of shape {block.shape}; expected {expected}{hint}"
        )
