"""From the values that a user tells, or a function returns, to objectives and constraints."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, as_matrix
from driftopt.core.errors import InputError
from driftopt.data.columns import as_columns, is_table, read_numbers
from driftopt.data.distance import DISTANCE
from driftopt.data.outputs import Outputs
from driftopt.data.results import ResultColumns
from driftopt.data.roles import Roles


class ResultReader:
    """`measured` has the columns that the user gives. A variable can be an objective too."""

    def __init__(
        self, roles: Roles, results: ResultColumns, formulas: Mapping[str, str] | None
    ) -> None:
        space, self._results = roles.space, results
        self.outputs = outputs = Outputs(roles.inputs, results.names, formulas)
        self.formulas, self.measured = outputs.texts, outputs.measured
        self.computes = self.measured != results.names
        self._choices = np.compress(space.choice, space.names).tolist()
        if self.formulas:
            self._check_numbers()
            outputs.check_measured()
        if unused := outputs.unused(results.names):
            raise InputError(f"The formula for {unused[0]} is no objective, and has no limit.")

    def rows(self, X: Array, F: Any, G: Any, context: Array) -> tuple[Array, Array, Array]:
        """X, F and the constraints."""
        if DISTANCE in self.formulas and (F is None or (type(F) is np.ndarray and not F.size)):
            F, G = G if is_table(G) else self._by_name(G, len(X)), None
        if self.computes and self._needs_computing(F, G):
            F = self.computed(X, read_numbers(F, self.measured), context)
        return X, *self._results.read(F, G, len(X))

    def computed(self, X: Array, measured: Any, context: Array) -> dict[str, Array]:
        """Every column by name, from the values of the `measured` ones."""
        self._check_numbers()
        inputs = dict(zip(self.outputs.inputs, np.hstack([X, context]).T, strict=True))
        return self.outputs.computed(inputs | self._by_name(measured, len(X)))

    def _by_name(self, values: Any, rows: int) -> dict[str, Array]:
        if values is None:
            raise self._no_table()
        columns = as_matrix("F", values, len(self.measured), rows).T
        return dict(zip(self.measured, columns, strict=True))

    def _needs_computing(self, F: Any, G: Any) -> bool:
        given = as_columns(F).keys() if G is None and is_table(F) else set()
        computed = {name for name in self._results.names if name not in self.measured}
        if not self.formulas:  # an objective may merely share a variable's name
            return bool(given and self.measured and not given & computed)
        if not given:
            raise self._no_table()
        # A front or a log has the formulas' values in place of the columns behind them.
        return given >= set(self.measured) or not given >= set(self._results.names)

    def _check_numbers(self) -> None:
        self.outputs.check_numbers(self._choices, but=DISTANCE)

    def _no_table(self) -> InputError:
        return InputError(f"With formulas or no objective, F is one table of {self.measured}.")
