"""The base of every optimizer, detector, response and method."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, dataclass_transform

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError, check_number
from driftopt.core.points import Points
from driftopt.core.space import snap


class LogGrid(NamedTuple):
    """A variable in even steps on a logarithmic side. Its lower bound is the unit."""

    variable: int
    step: float
    upper: float


_UNCHANGING = frozenset({int, float, bool, str, Points})


@dataclass(frozen=True)
class Task:
    """All that a part knows of the problem. It searches the unit cube and minimizes."""

    n: int  # variables
    m: int  # objectives
    population: int
    constraints: int = 0
    levels: tuple[int, ...] = ()  # for each variable, its number of values; 0 if it is real
    unordered: tuple[bool, ...] = ()  # for each variable, whether it is a Choice
    zeros: tuple[float, ...] = ()  # for each variable, where the user's 0 lies; often outside
    contexts: int = 0  # measured inputs that cannot be set
    budget: int | None = None  # about how many evaluations an environment allows
    confidence: float = 0.9  # with which a feasible row must be so under noise
    goals: tuple[tuple[int, float], ...] = ()  # objectives that are distances, and from what value
    log_grids: tuple[LogGrid, ...] = ()  # their values lie unevenly, so their `levels` are 0

    def snap(self, U: Array) -> Array:
        """The rows on the values that can be set."""
        U = snap(U.copy() if self.log_grids else U, self.levels)
        for i, step, upper in self.log_grids:
            values = 1 + step * np.round((upper ** U[:, i] - 1) / step)
            U[:, i] = np.log(values.clip(1, upper)) / np.log(upper)
        return U

    def gaps(self, U: Array) -> Array:
        """How far each value is from its variable's next; 0 if that takes any."""
        gaps = np.tile([1 / count if count else 0.0 for count in self.levels], (len(U), 1))
        for i, step, upper in self.log_grids:
            gaps[:, i] = np.log1p(step / upper ** U[:, i]) / np.log(upper)
        return gaps

    def unmeasured(self, X: Array | None = None) -> Points:
        """Points without values, which count as failed. By default, none."""
        X = np.empty((0, self.n)) if X is None else X
        F, G = np.full((len(X), self.m), np.nan), np.full((len(X), self.constraints), np.nan)
        return Points(X, F, G, np.full(len(X), np.inf))


def option(default: Any, low: float = -math.inf, high: float = math.inf) -> Any:
    """A numeric setting within [low, high]; whole if its default is."""
    return field(default=default, metadata={"range": (low, high)})


def check_options(part: Any) -> None:
    """Refuse a dataclass's settings that are not what their `option` or default allows."""
    for setting in fields(part):
        value = getattr(part, setting.name)
        if "range" in setting.metadata and not (value is None and setting.default is None):
            low, high = setting.metadata["range"]
            whole = isinstance(setting.default, int)
            number = check_number(setting.name, value, low, high, whole=whole)
            object.__setattr__(part, setting.name, number)  # the class may be frozen
        elif isinstance(setting.default, bool) and not isinstance(value, bool):
            raise InputError(f"{setting.name} must be true or false, not {value!r}.")


@dataclass_transform(kw_only_default=True, eq_default=False)
class Part:
    """Annotated class attributes are settings, given by keyword. What `reset` assigns is state.

    State is saved with the run, so it consists of numbers, text, arrays, `Points`, and lists and
    dicts (with text keys) of these. Draw random numbers from `self.rng` only.
    """

    task: Task
    rng: np.random.Generator

    def __init_subclass__(cls) -> None:
        dataclass(kw_only=True, eq=False)(cls)

    def __post_init__(self) -> None:
        check_options(self)

    def reset(self) -> None:
        """Set the state for a new run, or raise `InputError` if `self.task` cannot be served."""

    def settings(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]

    def attach(self, task: Task, seeds: np.random.SeedSequence) -> None:
        """Start a run. Every part gets its own random stream."""
        settings = self.settings()
        self._parts = {name: each for name, each in settings.items() if isinstance(each, Part)}
        self._fixed = {*settings, "task", "rng", "_parts", "_fixed"}
        self.task, self.rng = task, np.random.default_rng(seeds)
        for part, stream in zip(self._parts.values(), seeds.spawn(len(self._parts)), strict=True):
            part.attach(task, stream)
        self.reset()

    def snapshot(self) -> dict[str, Any]:
        """A copy of the state, with that of the parts within."""
        state = vars(self).copy()
        for name in self._fixed:
            del state[name]
        for name, each in state.items():
            if type(each) not in _UNCHANGING:  # this runs before every batch, so calls are spared
                state[name] = _copy(each)
        state["rng"] = self.rng.bit_generator.state
        for name, part in self._parts.items():
            state[name] = part.snapshot()
        return state

    def fits(self, snapshot: dict[str, Any]) -> bool:
        """Whether a saved snapshot has all the state that this part needs."""
        return self.snapshot().keys() <= snapshot.keys() and all(
            part.fits(snapshot[name]) for name, part in self._parts.items()
        )

    def restore(self, snapshot: dict[str, Any]) -> None:
        for name, value in snapshot.items():
            if name == "rng":
                self.rng.bit_generator.state = value
            elif name in self._parts:
                self._parts[name].restore(value)
            else:
                setattr(self, name, _copy(value))


def _copy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, list):
        return [each if type(each) in _UNCHANGING else _copy(each) for each in value]
    if isinstance(value, dict):
        return {key: _copy(each) for key, each in value.items()}
    return value
