"""The user's own metrics: functions that score one environment or chunk of a run."""

import inspect
import math
import pickle
from collections.abc import Mapping, Sequence
from typing import Any

from driftopt.core.errors import InputError, unknown


class UserMetric:
    """The function gets its options, and those of the job's `offered` values that it names."""

    def __init__(self, pickled: bytes, offered: Sequence[str]) -> None:
        self._function, self._options = pickle.loads(pickled)
        if not callable(self._function):
            raise InputError(f"A metric must be a function, not {self._function!r}.")
        signature = inspect.signature(self._function)
        self._wanted = [name for name in signature.parameters if name in offered]
        for name, each in signature.parameters.items():
            optional = each.default is not each.empty or each.kind is each.VAR_KEYWORD
            if not (optional or name in offered or name in self._options):
                raise unknown("parameter of a metric:", name, offered)
        signature.bind(**dict.fromkeys(self._wanted) | self._options)

    def __call__(self, values: Mapping[str, Any] | None) -> float:
        """`values` is None where the run delivered nothing to score."""
        if values is None:
            return math.nan
        # Copies, so that a function that writes into an array spoils no other score.
        given = {name: _copied(values[name]) for name in self._wanted}
        score = self._function(**given | self._options)
        try:
            return float(score)
        except (TypeError, ValueError):
            raise InputError(f"A metric must return one number, not {score!r}.") from None


def _copied(value: Any) -> Any:
    return value.copy() if hasattr(value, "copy") else value
