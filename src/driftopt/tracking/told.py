"""From what the user tells to rows of the record, with the formulas worked out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, as_matrix
from driftopt.core.errors import InputError
from driftopt.data.columns import as_columns, has_names, is_table, read_numbers
from driftopt.data.outputs import Outputs
from driftopt.tracking.frame import Frame
from driftopt.tracking.record import Rows


class Told:
    """`measured` has the columns that the user gives. A variable can be an objective too."""

    def __init__(self, frame: Frame, formulas: Mapping[str, str] | None) -> None:
        space, self._results = frame.space, frame.results
        self._outputs = outputs = Outputs(frame.roles.inputs, frame.results.names, formulas)
        self.formulas, self.measured = outputs.texts, outputs.measured
        self.computes = self.measured != frame.results.names
        self._choices = np.compress(space.choice, space.names).tolist()
        if self.formulas:
            outputs.check_numbers(self._choices)
            outputs.check_measured()
        if unused := outputs.unused(frame.results.names):
            raise InputError(f"The formula for {unused[0]} is no objective, and has no limit.")

    def rows(self, X: Array, F: Any, G: Any, context: Array) -> Rows:
        if self.computes and (self.formulas or self._lacks_results(F, G)):
            if G is not None or not has_names(F, self.measured):
                raise InputError(f"With formulas, F is one table or dict of {self.measured}.")
            self._outputs.check_numbers(self._choices)
            values = as_matrix("F", read_numbers(F, self.measured), len(self.measured), len(X))
            names = [*self._outputs.inputs, *self.measured]
            columns = np.hstack([X, context, values]).T
            F = self._outputs.computed(dict(zip(names, columns, strict=True)))
        return X, *self._results.read(F, G, len(X))

    def _lacks_results(self, F: Any, G: Any) -> bool:
        """An objective may merely share a variable's name, and is then told like any other."""
        if G is not None or not self.measured or not is_table(F):
            return False
        given = as_columns(F)
        return not any(name in given for name in self._results.names if name not in self.measured)
