"""When a problem changes: after so many evaluations, or after so many generations."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import median_high
from typing import Any

from driftopt.core.errors import InputError, check_number, lookup
from driftopt.problems.problem import N_T

MAX_CHANGES = 1_000_000
# The first and the later environments. pymoo's D-NSGA-II spends 5,490 and 1,200 evaluations in 50
# and 10 generations.
LENGTHS = {"evaluations": (5490, 1200), "generations": (50, 10)}


@dataclass(frozen=True)
class Clock:
    """Environment k is at time k / n_t. The first lasts `first` units, the later ones `length`."""

    unit: str
    n_t: float
    changes: int
    first: int
    length: int | tuple[int, ...]

    @classmethod
    def of(cls, unit: str, schedule: Mapping[str, Any], **given: Any) -> "Clock":
        """A setting that is None comes from the problem's schedule, or is the standard one."""
        first, length = lookup("clock", unit, LENGTHS)
        standard = {"n_t": N_T, "changes": 30, "first": first, "length": length}
        if unit != "evaluations":  # a problem states its lengths in evaluations
            schedule = {key: schedule[key] for key in ("n_t", "changes") if key in schedule}
        given = {key: value for key, value in given.items() if value is not None}
        chosen = standard | dict(schedule) | given
        if isinstance(chosen["length"], Iterable) and not isinstance(chosen["length"], str):
            lengths = tuple(_count("length", each) for each in chosen["length"])
            chosen |= {"length": lengths, "changes": len(lengths)}
            if given.get("changes", chosen["changes"]) != chosen["changes"]:
                raise InputError(
                    f"length lists {chosen['changes']} environments, but changes is "
                    f"{given['changes']}. List one length for each environment after the first."
                )
        else:
            chosen["length"] = _count("length", chosen["length"])
        return cls(
            unit,
            check_number("n_t", chosen["n_t"], 1e-6),
            check_number("changes", chosen["changes"], 0, MAX_CHANGES, whole=True),
            _count("first", chosen["first"]),
            chosen["length"],
        )

    @property
    def total(self) -> int:
        """The length of the whole run."""
        if isinstance(self.length, tuple):
            return self.first + sum(self.length)
        return self.first + self.changes * self.length

    def budget(self, population: int) -> int:
        """About how many evaluations an environment after the first allows."""
        lengths = self.length if isinstance(self.length, tuple) else (self.length,)
        usual = median_high(lengths) if self.changes else self.first
        return (
            usual
            if self.unit == "evaluations"
            else usual * check_number("population", population, 4, whole=True)
        )

    def time(self, k: int) -> float:
        return k / self.n_t

    def length_of(self, k: int) -> int:
        if k == 0:
            return self.first
        return self.length[k - 1] if isinstance(self.length, tuple) else self.length


def _count(name: str, value: Any) -> int:
    return check_number(name, value, 1, whole=True)
