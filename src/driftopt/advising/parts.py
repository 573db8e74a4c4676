"""The three roles in an advising method: surrogate, search and final pick."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from driftopt.advising.advice import Grounds, Lag, Review, Verdict
from driftopt.advising.record import Chunk, Record
from driftopt.advising.request import Request
from driftopt.advising.skill import Skill
from driftopt.core.arrays import Array, Indices
from driftopt.core.errors import InputError


class Band(NamedTuple):
    """Values of shape (rows, targets), with their 90 % intervals if the model has any."""

    value: Array
    low: Array | None = None
    high: Array | None = None


class Surrogate:
    """A fitted model of `Record.targets` in the latest chunk. `predict` is all that it must add."""

    weights: Array
    """Each chunk's share in the model of the first target."""
    notes: tuple[str, ...] = ()
    delays: Mapping[str, Lag] = MappingProxyType({})
    """By target, for those that follow their causes late."""

    def predict(self, inputs: Array) -> Array:
        """The expected targets, of shape (rows, targets)."""
        raise NotImplementedError

    def measurements(self, inputs: Array) -> Band:
        """New measurements, with the process as it is now."""
        return Band(self.predict(inputs))

    def levels(self, inputs: Array) -> Band:
        """The means of such measurements."""
        return Band(self.predict(inputs))

    def forecast(self, later: Chunk, rows: Indices) -> Band:
        """The measurements in these rows of the next chunk, which holds only the inputs."""
        return self.measurements(later.values[rows])

    def skills(self) -> dict[str, Skill]:
        """By target, if the model has been tested on rows that it did not see."""
        return {}

    def change(self, inputs: Array, start: Array) -> Band:
        """The change of the mean targets on moving from the one row `start` to each input."""
        return Band(self.predict(inputs) - self.predict(start))


@dataclass(frozen=True)
class Decision:
    settings: Array
    reason: str
    verdict: Verdict | None = None
    options: Array | None = None
    limit_probability: Array | None = None
    """For each of `Record.outputs`."""
    warnings: tuple[str, ...] = ()
    reviews: tuple[Review, ...] = ()
    grounds: Grounds | None = None


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A method. With a candidate list the search is skipped and the pick gets that list."""

    name: str = "custom"
    surrogate: Callable[[Record, np.random.Generator], Surrogate]
    search: Callable[[Any, Request, Array | None, np.random.Generator], Array]
    """(surrogate, request, starting population or None, rng) -> population on the unit cube."""
    pick: Callable[[Any, Request, Array], Decision]
    """(surrogate, request, settings that obey the request) -> the decision."""
    carries_population: bool = False
    several_objectives: bool = False

    def __post_init__(self) -> None:
        if not callable(self.surrogate) or hasattr(self.surrogate, "get_params"):
            raise InputError(
                "A recipe's surrogate is a function (record, rng) -> Surrogate. To use a "
                "scikit-learn regressor, give it as the method: Advisor(..., method=Ridge())."
            )
