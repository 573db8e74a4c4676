"""Variables, context, objectives and limits, as every command's options declare them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from driftopt.core.errors import InputError
from driftopt.core.objectives import Objectives
from driftopt.core.space import Choice, Integer, Real, Space, Variable
from driftopt.data.outputs import Outputs
from driftopt.data.roles import Range, Roles
from driftopt.files.conditions import limit_ranges
from driftopt.files.header import match_name, name_key
from driftopt.files.labels import label, plain_levels
from driftopt.files.typed import (
    assignments,
    named_numbers,
    typed_levels,
    typed_number,
    typed_range,
)


@dataclass(frozen=True, kw_only=True)
class Declared:
    """Each field holds the texts of the option of its name. Data may settle what they leave out."""

    control: list[str] = field(default_factory=list)
    context: list[str] = field(default_factory=list)
    minimize: list[str] = field(default_factory=list)
    maximize: list[str] = field(default_factory=list)
    target: list[str] = field(default_factory=list)
    formula: list[str] = field(default_factory=list)
    limit: list[str] = field(default_factory=list)
    bounds: list[str] = field(default_factory=list)
    integer: list[str] = field(default_factory=list)
    real: list[str] = field(default_factory=list)
    choice: list[str] = field(default_factory=list)
    step: list[str] = field(default_factory=list)
    log_scale: list[str] = field(default_factory=list)

    @classmethod
    def in_full(
        cls, *, variable: Sequence[str], integer: Sequence[str], choice: Sequence[str], **rest: Any
    ) -> Self:
        """From options that each give a variable's name and values, like --integer stages=1:8."""
        real, whole = assignments("--variable", variable), assignments("--integer", integer)
        for name, text in [*real.items(), *whole.items()]:
            _typed_variable(name, text, whole=name in whole)
        control = [*real, *whole, *assignments("--choice", choice)]
        if not control:
            raise InputError("Name what may be set, like --variable feed=100:200.")
        bounds = [*variable, *integer]
        return cls(control=control, bounds=bounds, integer=[*whole], choice=[*choice], **rest)

    @property
    def inputs(self) -> list[str]:
        return self.control + self.context

    @property
    def objectives(self) -> dict[str, str | float]:
        return dict(self._aims)

    @property
    def formulas(self) -> dict[str, str]:
        return assignments("--formula", self.formula)

    @property
    def limits(self) -> dict[str, Range]:
        return limit_ranges(self.limit, [*self.inputs, *self.objectives, *self.formulas])

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.inputs, [*self.objectives, *self.limits], self.formulas)

    @property
    def columns(self) -> list[str]:
        """Those that a table holds: the inputs, then the measured ones."""
        return [*self.inputs, *self.outputs.measured]

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        texts = assignments("--bounds", self.bounds, self.control, "control")
        return {name: typed_range(text, f"--bounds {name}") for name, text in texts.items()}

    @property
    def levels(self) -> dict[str, list[str]]:
        """The levels listed for a choice; none if they are to be read off the data."""
        keys = {name_key(name) for name in self.inputs}
        texts = [f"{t}=" if name_key(t) in keys or "=" not in t else t for t in self.choice]
        listed = assignments("--choice", texts, self.inputs)
        return {name: [label(each) for each in typed_levels(listed[name])] for name in listed}

    @property
    def steps(self) -> dict[str, float]:
        return named_numbers("--step", self.step, self.control, "control")

    @property
    def logged(self) -> list[str]:
        """The controls on a log scale."""
        return [
            match_name("control in --log-scale:", each, self.control) for each in self.log_scale
        ]

    @property
    def kinds(self) -> dict[str, str]:
        """ "integer", "real" or "choice", for the columns whose kind was declared."""
        kinds = dict.fromkeys(self.levels, "choice")
        for kind, names in {"integer": self.integer, "real": self.real}.items():
            for name in (match_name(f"column in --{kind}:", each, self.inputs) for each in names):
                if kinds.setdefault(name, kind) != kind:
                    raise InputError(f"{name} cannot be both --{kinds[name]} and --{kind}.")
        for name in [*self.steps, *self.logged]:
            if kinds.setdefault(name, "real") != "real":
                raise InputError(
                    f"{name} is --{kinds[name]}, so it takes no --step or --log-scale."
                )
        return kinds

    def check(self) -> None:
        if not self.control:
            raise InputError("Name the columns that can be set, like --control TIT --control TAT.")
        if not self.objectives and not self.limits:
            raise InputError(
                "Name the column to improve, with --minimize or --maximize, or give a --target or "
                "a --limit."
            )
        # An objective may also be a control, or be limited, but not both.
        aims, objectives = [name for name, _ in self._aims], self.objectives
        names = [*self.inputs, *(n for n in aims if n not in self.control or n in self.limits)]
        names += [name for name in self.limits if name not in objectives]
        for name in names:
            if names.count(name) > 1 or aims.count(name) > 1:
                hint = " To limit a control, narrow its bounds." if name in self.limits else ""
                raise InputError(f"Column {name!r} has two roles; give it one.{hint}")
        if both := self.ranges.keys() & self.levels.keys():
            raise _no_bounds(min(both))

    @property
    def _aims(self) -> list[tuple[str, str | float]]:
        """Each objective with its direction. A formula's name is spelt as in --formula."""
        aims: list[tuple[str, str | float]] = [(name, "min") for name in self.minimize]
        aims += [(name, "max") for name in self.maximize]
        aims += named_numbers("--target", self.target).items()
        spelt = {name_key(name): name for name in self.formulas}
        return [(n if n in self.formulas else spelt.get(name_key(n), n), way) for n, way in aims]

    def variable(self, name: str, low: float, high: float, *, whole: bool) -> Variable:
        """A control from `low` to `high`, with its step and scale."""
        step, log = self.steps.get(name), name in self.logged
        if step is None and not log:
            return ranged(name, low, high, whole=whole)
        return Real(low, high, step=step, log=log)

    def rescaled(self, space: Space) -> Space | None:
        """The space with these steps and log scales; None without any."""
        variables = dict(space.variables)
        for name in (named := [*self.steps, *self.logged]):
            if space.discrete[i := space.names.index(name)]:
                raise InputError(f"{name} is no real number, so it takes no --step or --log-scale.")
            step, log = self.steps.get(name, space.steps[i] or None), space.log[i]
            bounds = space.lower[i], space.upper[i]
            variables[name] = Real(*bounds, step=step, log=bool(log) or name in self.logged)
        return Space(variables) if named else None

    def objectives_among(self, known: Sequence[str]) -> dict[str, str | float]:
        """The objectives, spelt as they are among the `known` names."""
        aims = {match_name("objective", name, dict.fromkeys(known)): w for name, w in self._aims}
        if len(aims) < len(self._aims):
            raise InputError("Give each result one of --minimize, --maximize and --target.")
        return aims

    def roles(self) -> Roles:
        """Of options that give every control's bounds or levels."""
        self.check()
        ranges, levels, kinds = self.ranges, self.levels, self.kinds
        variables = {
            name: Choice(plain_levels(levels[name]))
            if name in levels
            else self.variable(name, *ranges[name], whole=kinds.get(name) == "integer")
            for name in self.control
        }
        return Roles(Space(variables), Objectives(self.objectives, 0), self.context, self.limits)


def ranged(name: str, low: float, high: float, *, whole: bool) -> Variable:
    """The real numbers from `low` to `high`, or the whole ones among them."""
    if whole and math.ceil(low) > math.floor(high):
        raise InputError(f"{name} is an integer, but none lies from {low:g} to {high:g}.")
    return Integer(math.ceil(low), math.floor(high)) if whole else (low, high)


def with_bounds(space: Space, bounds: Sequence[str]) -> Space:
    variables = dict(space.variables)
    for name, text in assignments("--bounds", bounds, space.names, "variable").items():
        if isinstance(before := variables[name], Choice):
            raise _no_bounds(name)
        if isinstance(before, Real):
            variables[name] = Real(*typed_range(text, name), step=before.step, log=before.log)
        else:
            variables[name] = _typed_variable(name, text, whole=isinstance(before, Integer))
    return Space(variables)


def typed_start(
    space: Space, start: Sequence[str], option: str = "--start"
) -> dict[str, Any] | None:
    """The settings that options like --start feed=150 give; None without any."""
    settings: dict[str, Any] = {}
    for name, text in assignments(option, start, space.names, "variable").items():
        if isinstance(variable := space.variables[name], Choice):
            levels = {label(level): level for level in variable.levels}
            settings[name] = levels[match_name(f"level of {name}:", label(text), list(levels))]
        else:
            settings[name] = typed_number(text, f"{option} {name}")
    return settings or None


def typed_max_move(space: Space, max_move: Sequence[str]) -> dict[str, float]:
    """The longest moves that options like --max-move feed=5 give."""
    return named_numbers("--max-move", max_move, space.names, "variable")


def _typed_variable(name: str, text: str, *, whole: bool) -> Variable:
    low, high = typed_range(text, name)
    if whole and (low % 1 or high % 1):
        raise InputError(f"{name} is an integer, so its bounds must be whole, not {text}.")
    return ranged(name, low, high, whole=whole)


def _no_bounds(name: str) -> InputError:
    return InputError(f"{name} is a choice among levels, so it has no bounds.")
