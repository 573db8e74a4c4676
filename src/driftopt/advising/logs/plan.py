"""What the user said about the columns, in the options' own words."""

from __future__ import annotations

import csv
import io
from dataclasses import dataclass, field, fields, replace
from typing import Any

from driftopt.advising.advisor import Advisor
from driftopt.core.errors import InputError
from driftopt.core.space import Choice, Integer
from driftopt.files.conditions import Condition, Ranges, limit_ranges
from driftopt.files.header import match_name, name_key
from driftopt.files.labels import label
from driftopt.files.typed import assignments, typed_levels, typed_range


@dataclass(frozen=True, kw_only=True)
class Plan:
    control: list[str] = field(default_factory=list)
    context: list[str] = field(default_factory=list)
    minimize: list[str] = field(default_factory=list)
    maximize: list[str] = field(default_factory=list)
    limit: list[str] = field(default_factory=list)
    bounds: list[str] = field(default_factory=list)
    integer: list[str] = field(default_factory=list)
    real: list[str] = field(default_factory=list)
    choice: list[str] = field(default_factory=list)
    rule: list[str] = field(default_factory=list)
    where: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    chunk_by: list[str] = field(default_factory=list)
    period: str | None = None
    chunk_rows: int | None = None
    method: str = "auto"
    seed: int = 1
    confidence: float = 0.9

    @classmethod
    def of(cls, advisor: Advisor) -> Plan:
        """The plan of an advisor that was set up in Python."""
        record, variables = advisor.record, advisor.space.variables
        ranges = zip(
            variables, advisor.space.lower.tolist(), advisor.space.upper.tolist(), strict=True
        )
        directions = record.objectives.directions
        choices = {
            name: each.levels for name, each in variables.items() if isinstance(each, Choice)
        }
        return cls(
            control=list(variables),
            context=record.context,
            minimize=[name for name in directions if directions[name] == "min"],
            maximize=[name for name in directions if directions[name] == "max"],
            limit=[
                f"{name}{sign}{end}"
                for name, ends in record.limits.items()
                for sign, end in zip((">=", "<="), ends, strict=True)
                if end is not None
            ],
            bounds=[f"{name}={low}:{high}" for name, low, high in ranges if name not in choices],
            integer=[name for name, each in variables.items() if isinstance(each, Integer)],
            real=[name for name, each in variables.items() if isinstance(each, tuple)],
            choice=[f"{name}={_listed(levels)}" for name, levels in choices.items()]
            + [name for name in record.context if name in record.levels],
            rule=advisor.rules.texts,
            method=advisor.recipe.name,
            seed=advisor.seed,
            confidence=advisor.confidence,
        )

    def updated(self, options: dict[str, Any]) -> Plan:
        """With the options that were given. An empty text clears a list; bounds go by name."""
        given = {each.name: options.get(each.name) for each in fields(self)}
        changes: dict[str, Any] = {
            name: list(dict.fromkeys(filter(None, value))) if isinstance(value, list) else value
            for name, value in given.items()
            if value is not None and value != []
        }
        if "minimize" in changes or "maximize" in changes:
            changes = {"minimize": [], "maximize": []} | changes
        plan = replace(self, **changes)
        if changes.get("bounds") or "control" in changes and "bounds" not in changes:
            earlier = assignments("--bounds", self.bounds, self.control)
            ranges = {name: earlier[name] for name in plan.control if name in earlier}
            ranges |= assignments("--bounds", changes.get("bounds", []), plan.control, "control")
            plan = replace(plan, bounds=[f"{name}={text}" for name, text in ranges.items()])
        plan._check()
        return plan

    @property
    def inputs(self) -> list[str]:
        return self.control + self.context

    @property
    def objectives(self) -> dict[str, str]:
        return dict.fromkeys(self.minimize, "min") | dict.fromkeys(self.maximize, "max")

    @property
    def limits(self) -> Ranges:
        return limit_ranges(self.limit, [*self.inputs, *self.objectives])

    @property
    def columns(self) -> list[str]:
        """Those that the model uses."""
        return list(dict.fromkeys([*self.inputs, *self.objectives, *self.limits]))

    @property
    def conditions(self) -> list[Condition]:
        return [Condition(text) for text in self.where]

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
    def kinds(self) -> dict[str, str]:
        """ "integer", "real" or "choice", for the columns whose kind was declared."""
        kinds = dict.fromkeys(self.levels, "choice")
        for kind, names in {"integer": self.integer, "real": self.real}.items():
            for name in (match_name(f"column in --{kind}:", each, self.inputs) for each in names):
                if kinds.setdefault(name, kind) != kind:
                    raise InputError(f"{name} cannot be both --{kinds[name]} and --{kind}.")
        return kinds

    def _check(self) -> None:
        if not self.control:
            raise InputError("Name the columns that can be set, like --control TIT --control TAT.")
        if not self.objectives:
            raise InputError("Name the column to improve, with --minimize or --maximize.")
        names = [*self.inputs, *self.minimize, *self.maximize]
        names += [name for name in self.limits if name not in self.objectives]
        for name in names:
            if names.count(name) > 1:
                hint = " To limit a control, use --bounds." if name in self.limits else ""
                raise InputError(f"Column {name!r} has two roles; give it one.{hint}")
        if both := self.ranges.keys() & self.levels.keys():
            raise InputError(f"{min(both)} is a choice among levels, so it has no bounds.")
        if self.period and len(self.chunk_by) != 1:
            raise InputError("--period needs one date column, named with --chunk-by.")
        if self.chunk_rows and self.chunk_by:
            raise InputError("Split with --chunk-by or with --chunk-rows, not with both.")


def _listed(levels: tuple[Any, ...]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(map(label, levels))
    return text.getvalue()
