"""The variables that may be set, and their map to and from the unit cube."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask, as_matrix
from driftopt.core.errors import InputError, check_number, unknown

MAX_VARIABLES = 2_000
MAX_STEPS = 1e9  # in one range
ON_GRID = 1e-6  # of a step; so near to a value of the grid is rounding


@dataclass(frozen=True)
class Real:
    """Numbers from `low` to `high`.

    Args:
        step: If given, only low, low + step, and so on can be set.
        log: Whether they are searched and modelled in decades. `low` must then be above 0.

    Example:
        >>> driftopt.Space({"dose": driftopt.Real(0.5, 8.2, step=0.5)}).upper
        array([8.])
    """

    low: float
    high: float
    _: KW_ONLY
    step: float | None = None
    log: bool = False


@dataclass(frozen=True)
class Integer:
    """Whole numbers from `low` to `high`, both included."""

    low: int
    high: int


@dataclass(frozen=True, init=False)
class Choice:
    """One of several unordered levels: texts or numbers. In an array it is the level's index.

    Example:
        >>> driftopt.Space({"metal": driftopt.Choice(["Pd", "Ni"])}).decode([1])
        {'metal': 'Ni'}
    """

    levels: tuple[Any, ...]

    def __init__(self, levels: Iterable[Any]) -> None:
        if isinstance(levels, str | set | frozenset) or not isinstance(levels, Iterable):
            raise InputError(f"Choice takes a list of levels, not {levels!r}.")
        plain = tuple(each.item() if isinstance(each, np.generic) else each for each in levels)
        if not all(each is None or isinstance(each, str | int | float) for each in plain):
            raise InputError(f"A Choice's levels must be text or numbers, not {plain!r}.")
        if not plain or len(set(plain)) < len(plain):
            raise InputError(f"A Choice needs one or more levels, all different, not {plain!r}.")
        object.__setattr__(self, "levels", plain)


Variable = tuple[float, float] | Real | Integer | Choice


class Space:
    """The variables that can be set. In every array X, they are the columns, in this order.

    Args:
        variables: By name, a pair (low, high) for a real range, or a `Real`, `Integer` or `Choice`.

    Attributes:
        names: The variables' names.
        lower, upper: Their bounds, of shape (variables,).

    Raises:
        InputError: If a name is no text, or bounds are swapped or not finite.

    Example:
        >>> space = driftopt.Space({"feed": (100, 200), "stages": driftopt.Integer(1, 8)})
        >>> space.names, space.upper.tolist()
        (['feed', 'stages'], [200.0, 8.0])
    """

    def __init__(self, variables: Mapping[str, Variable | Sequence[float]]) -> None:
        if not isinstance(variables, Mapping) or not variables:
            raise InputError("A Space takes a dict of one or more variables: {'feed': (100, 200)}.")
        check_number("The number of variables", len(variables), high=MAX_VARIABLES, whole=True)
        self.variables = {name: _checked(name, each) for name, each in variables.items()}
        self.names = list(self.variables)
        kinds = self.variables.values()
        self.lower, self.upper = np.array([_bounds(each) for each in kinds], dtype=float).T.copy()
        self.integer = np.array([isinstance(each, Integer) for each in kinds])
        self.choice = np.array([isinstance(each, Choice) for each in kinds])
        self.discrete = self.integer | self.choice
        self.steps = (
            np.array([getattr(each, "step", None) or 0.0 for each in kinds]) + self.discrete
        )
        """The distance between a variable's values: 1 if it is discrete, 0 if it takes any."""
        self.log = np.array([isinstance(each, Real) and each.log for each in kinds])
        self._grids = np.flatnonzero((self.steps > 0) & ~self.discrete).tolist()
        self._decimals = {i: _decimals(self.lower[i], self.steps[i]) for i in self._grids}
        self.lower, self.upper = self.tidied(self.lower), self.below(self.upper)
        self.log_columns = np.flatnonzero(self.log)
        """The variables whose side of the cube is logarithmic."""
        self.even_steps = even = self.steps * ~self.log
        """The `steps` whose values each own an equal share of that side, the two ends included."""
        self._origin = self.log_scaled(self.lower) - 0.5 * even
        self._width = self.log_scaled(self.upper) - self.log_scaled(self.lower) + even
        self._rounds = bool(self.discrete.any())
        self._has_grid_or_log = bool(self._grids or len(self.log_columns))

    @classmethod
    def box(cls, lower: Any, upper: Any) -> Space:
        """Real variables x1..xn between two equally long lists of bounds.

        Example:
            >>> driftopt.Space.box([0, -1], [1, 1]).names
            ['x1', 'x2']
        """
        lower, upper = np.atleast_1d(lower), np.atleast_1d(upper)
        if lower.ndim != 1 or lower.shape != upper.shape:
            raise InputError(
                f"lower and upper must be flat and equally long, not of shapes {lower.shape} "
                f"and {upper.shape}."
            )
        check_number("The number of variables", len(lower), high=MAX_VARIABLES, whole=True)
        pairs = zip(lower.tolist(), upper.tolist(), strict=True)
        return cls({f"x{i}": pair for i, pair in enumerate(pairs, 1)})

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        return f"Space({self.variables!r})"

    def from_unit(self, U: Array) -> Array:
        """Legal points in the user's units."""
        X = self.unrounded(U)
        if self._rounds:
            X[..., self.discrete] = np.floor(X[..., self.discrete] + 0.5)
        if self._has_grid_or_log:
            X = self.nearest(X)
        return np.minimum(np.maximum(X, self.lower, out=X), self.upper, out=X)

    def unrounded(self, U: Array) -> Array:
        """The smooth inverse of `to_unit`, also between steps and beyond the bounds."""
        X = U * self._width
        X += self._origin
        if len(self.log_columns):
            X[..., self.log_columns] = np.exp(X[..., self.log_columns])
        return X

    def to_unit(self, X: Array) -> Array:
        return (self.log_scaled(X) - self._origin) / np.where(self._width > 0, self._width, 1.0)

    def log_scaled(self, X: Array) -> Array:
        """With the logarithms of the `log_columns`. A value without one counts as the lower end."""
        if not len(self.log_columns):
            return X
        X, values = X.astype(float), X[..., self.log_columns]
        X[..., self.log_columns] = np.log(
            np.where(values <= 0, self.lower[self.log_columns], values)
        )
        return X

    def nearest(self, X: Array) -> Array:
        """On the variables' grids, which go on beyond the bounds."""
        return self._onto_grid(X, np.round, 0.0)

    def inward(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """The least and the greatest value of each grid within a box."""
        return self._onto_grid(lower, np.ceil, -ON_GRID), self.below(upper)

    def below(self, X: Array) -> Array:
        """Like `nearest`, but rounding down."""
        return self._onto_grid(X, np.floor, ON_GRID)

    def tidied(self, X: Array) -> Array:
        """Values that miss a step only by rounding, such as 3 * 0.1, put on it."""
        if not self._grids:
            return X
        nearest = self.nearest(X)
        return np.where(np.abs(nearest - X) <= ON_GRID * self.steps * ~self.discrete, nearest, X)

    def legal(self, X: Array) -> Mask:
        """For each value, whether it lies within its bounds and on its grid."""
        X = self.tidied(X)
        return (self.lower <= X) & (self.upper >= X) & (self.nearest(X) == X)

    def check(self, X: Any) -> Array:
        """`X` as a matrix, if every row is a legal point."""
        X = self.tidied(as_matrix("X", X, len(self)))
        for row, column in np.argwhere(~self.legal(X))[:1]:
            steps = f" in steps of {self.steps[column]:.12g}" * (column in self._grids)
            raise InputError(
                f"Row {row + 1} has {self.names[column]} = {X[row, column]:.12g}; expected a "
                f"{'whole ' if self.discrete[column] else ''}number from "
                f"{self.lower[column]:.12g} to {self.upper[column]:.12g}{steps}."
            )
        return X

    def decode(self, X: Any) -> dict[str, Any]:
        """Named columns, with integers as integers and levels by name.

        Args:
            X: Of shape (rows, variables), which gives arrays, or one point, which gives scalars.

        Raises:
            InputError: If the shape is wrong, or a choice's column holds no index of a level.

        Example:
            >>> space.decode([150, 3])
            {'feed': 150.0, 'stages': 3}
        """
        matrix = as_matrix("X", X, len(self))
        columns: dict[str, Any] = {}
        for (name, variable), column in zip(self.variables.items(), matrix.T, strict=True):
            if isinstance(variable, Choice):
                if not np.isin(column, range(len(variable.levels))).all():
                    raise InputError(f"{name} must hold indices of the levels {variable.levels}.")
                columns[name] = np.array(variable.levels, dtype=object)[column.astype(int)]
            else:
                whole = isinstance(variable, Integer)
                columns[name] = np.round(column).astype(int) if whole else column
        if np.ndim(X) == 1 and len(matrix) == 1:
            return {name: column.tolist()[0] for name, column in columns.items()}
        return columns

    def encode(self, columns: Mapping[str, Any]) -> Array:
        """The matrix of shape (rows, variables): the inverse of `decode`.

        Args:
            columns: For each variable, a column or one value. Other names are passed over.

        Raises:
            InputError: If a column is missing, or holds an unknown level.

        Example:
            >>> space.encode({"stages": [3, 4], "feed": [150, 160]}).tolist()
            [[150.0, 3.0], [160.0, 4.0]]
        """
        encoded: list[Any] = []
        for name, variable in self.variables.items():
            if name not in columns:
                raise unknown("column", name, columns)
            column = columns[name]
            if isinstance(variable, Choice):
                index = {level: i for i, level in enumerate(variable.levels)}
                try:
                    column = [index[each] for each in np.array(column, dtype=object, ndmin=1)]
                except KeyError as error:
                    raise unknown(f"level of {name}", error.args[0], map(str, index)) from None
            encoded.append(as_matrix(name, column, 1, len(encoded[0]) if encoded else None))
        return np.hstack(encoded)

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "levels": list(each.levels)}
            if isinstance(each, Choice)
            else {"name": name, "bounds": list(_bounds(each)), "integer": isinstance(each, Integer)}
            | ({"step": each.step, "log": each.log} if isinstance(each, Real) else {})
            for name, each in self.variables.items()
        ]

    @classmethod
    def from_json(cls, entries: list[dict[str, Any]]) -> Space:
        def variable(entry: dict[str, Any]) -> Variable:
            if "levels" in entry:
                return Choice(entry["levels"])
            if entry["integer"]:
                return Integer(*entry["bounds"])
            return Real(*entry["bounds"], step=entry.get("step"), log=entry.get("log", False))

        return cls({entry["name"]: variable(entry) for entry in entries})

    def _onto_grid(self, X: Array, rounding: Callable[[Array], Array], slack: float) -> Array:
        X = np.where(self.discrete, rounding(X), X)
        for i in self._grids:
            low, step = self.lower[i], self.steps[i]
            values = low + step * rounding((X[..., i] - low) / step + slack)
            decimals = self._decimals[i]
            X[..., i] = values if decimals is None else np.round(values, decimals) + 0.0
        return X


def snap(U: Array, levels: Sequence[int] | Indices) -> Array:
    """Rows of the unit cube, with each variable that has `levels` in the middle of its level."""
    counts = np.array(levels)
    if not counts.any():
        return U
    whole, U = counts > 0, U.copy()
    counts = counts[whole]
    U[:, whole] = (np.minimum(np.floor(U[:, whole] * counts), counts - 1) + 0.5) / counts
    return U


def _bounds(variable: Variable) -> tuple[float, float]:
    if isinstance(variable, Choice):
        return 0, len(variable.levels) - 1
    return (variable.low, variable.high) if isinstance(variable, Integer | Real) else variable


def _decimals(*numbers: float) -> int | None:
    """The places that write these numbers, so that a grid has 0.3 and not 0.30000000000000004."""
    places = max(-int(Decimal(f"{each:.15g}").as_tuple().exponent) for each in numbers)
    return max(places, 0) if places < 15 else None


def _checked(name: str, variable: Any) -> Variable:
    if not isinstance(name, str) or not name:
        raise InputError(f"A variable's name must be text, not {name!r}.")
    if isinstance(variable, Choice):
        return variable
    whole = isinstance(variable, Integer)
    pair = _bounds(variable) if isinstance(variable, Integer | Real) else variable
    if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
        raise InputError(
            f"{name} must be (low, high), a Real, an Integer or a Choice, not {variable!r}."
        )
    largest = 2**52 if whole else 1e300  # beyond these, floats skip integers or widths overflow
    low = check_number(f"The lower bound of {name}", pair[0], -largest, largest, whole=whole)
    high = check_number(f"The upper bound of {name}", pair[1], -largest, largest, whole=whole)
    if low > high:
        raise InputError(f"The bounds of {name} are swapped: lower {low} is above upper {high}.")
    if isinstance(variable, Real):
        return _checked_real(name, low, high, variable.step, variable.log)
    return Integer(low, high) if whole else (low, high)


def _checked_real(name: str, low: float, high: float, step: Any, log: Any) -> Variable:
    if not isinstance(log, bool):
        raise InputError(f"log of {name} must be true or false, not {log!r}.")
    if log and low <= 0:
        raise InputError(
            f"{name} is on a log scale, so its lower bound must be above 0, not {low:g}."
        )
    if step is not None:
        step = float(check_number(f"The step of {name}", step))
        if step <= 0 or max(abs(low), abs(high)) > MAX_STEPS * step:
            raise InputError(
                f"The step of {name} must be above 0 and 1e-9 of its bounds, not {step:g}."
            )
        if low < high and step * (1 - ON_GRID) > high - low:
            raise InputError(
                f"The step of {name}, {step:g}, is longer than its range, {low:g} to {high:g}."
            )
    return Real(low, high, step=step, log=log) if step or log else (low, high)
