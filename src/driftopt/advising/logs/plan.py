"""What the user said about the columns, in the options' own words."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from driftopt.advising.advisor import Advisor
from driftopt.advising.record import check_inputs
from driftopt.core.errors import InputError
from driftopt.core.space import Choice, Integer, Real
from driftopt.files.conditions import Condition
from driftopt.files.declared import Declared
from driftopt.files.header import name_key
from driftopt.files.labels import label
from driftopt.files.stamps import check_zone
from driftopt.files.typed import assignments, named_numbers, typed_levels


@dataclass(frozen=True, kw_only=True)
class LogPlan(Declared):
    rule: list[str] = field(default_factory=list)
    min_gain: list[str] = field(default_factory=list)
    where: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    chunk_by: list[str] = field(default_factory=list)
    period: str | None = None
    chunk_rows: int | None = None
    time: str | None = None
    delay: list[str] = field(default_factory=list)
    timezone: str | None = None
    long: str | None = None
    good: list[str] = field(default_factory=list)
    join_time: str | None = None
    sample: list[str] = field(default_factory=list)
    unit: list[str] = field(default_factory=list)
    method: str = "auto"
    seed: int = 1
    confidence: float = 0.9

    @classmethod
    def of(cls, advisor: Advisor) -> LogPlan:
        """The plan of an advisor that was set up in Python."""
        record, variables = advisor.record, advisor.space.variables
        ranges = zip(
            variables, advisor.space.lower.tolist(), advisor.space.upper.tolist(), strict=True
        )
        directions = record.objectives.directions
        choices = {
            name: each.levels for name, each in variables.items() if isinstance(each, Choice)
        }
        reals = {name: each for name, each in variables.items() if isinstance(each, Real)}
        return cls(
            control=list(variables),
            context=record.context,
            minimize=[name for name in directions if directions[name] == "min"],
            maximize=[name for name in directions if directions[name] == "max"],
            target=[f"{name}={value}" for name, value in record.objectives.values.items()],
            formula=[f"{name}={text}" for name, text in record.outputs.texts.items()],
            min_gain=[f"{name}={gain}" for name, gain in record.min_gain.items()],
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
            step=[f"{name}={each.step}" for name, each in reals.items() if each.step],
            log_scale=[name for name, each in reals.items() if each.log],
            rule=advisor.rules.texts,
            time=record.time,
            delay=[f"{name}={delay}" for name, delay in record.given_delays().items()],
            method=advisor.recipe.name,
            seed=advisor.seed,
            confidence=advisor.confidence,
        )

    def updated(self, options: dict[str, Any]) -> LogPlan:
        """With the options that were given. An empty text clears a list; bounds go by name."""
        given = {each.name: options.get(each.name) for each in fields(self)}
        changes: dict[str, Any] = {
            name: list(dict.fromkeys(filter(None, value))) if isinstance(value, list) else value
            for name, value in given.items()
            if value is not None and value != []
        }
        aims: dict[str, Any] = {"minimize": [], "maximize": [], "target": []}
        if aims.keys() & changes.keys():
            changes = aims | changes
        plan = replace(self, **changes)
        if changes.get("bounds") or "control" in changes and "bounds" not in changes:
            earlier = assignments("--bounds", self.bounds, self.control)
            ranges = {name: earlier[name] for name in plan.control if name in earlier}
            ranges |= assignments("--bounds", changes.get("bounds", []), plan.control, "control")
            plan = replace(plan, bounds=[f"{name}={text}" for name, text in ranges.items()])
        plan.check()
        return plan

    @property
    def conditions(self) -> list[Condition]:
        return [Condition(text) for text in self.where]

    @property
    def targets(self) -> list[str]:
        return self.columns[len(self.inputs) :]

    @property
    def delays(self) -> dict[str, str]:
        return assignments("--delay", self.delay, self.targets, "result")

    @property
    def aims(self) -> dict[str, Any]:
        """The `Advisor`'s arguments that say what is wanted."""
        return {
            "objectives": self.objectives,
            "limits": self.limits,
            "formulas": self.formulas,
            "min_gain": named_numbers("--min-gain", self.min_gain, self.objectives, "objective"),
            "rules": self.rule,
        }

    @property
    def long_columns(self) -> list[str]:
        return typed_levels(self.long or "")

    @property
    def samples(self) -> dict[str, tuple[str, bool]]:
        """The period of each result's samples, and whether it follows their time."""
        named = [text for text in self.sample if "=" in text]
        texts = {name: text for text in self.sample if text not in named for name in self.targets}
        texts |= assignments("--sample", named, self.targets, "result")
        texts = {name: text.strip().lower() for name, text in texts.items()}
        return {
            name: ("0" if text == "spot" else text.removeprefix("next"), text.startswith("next"))
            for name, text in texts.items()
        }

    @property
    def expects_dates(self) -> bool:
        """Whether an option makes sense only if the times are dates."""
        lengths = [*self.delays.values(), *(period for period, _ in self.samples.values())]
        return bool(self.timezone) or any(text.strip()[-1:].isalpha() for text in lengths)

    @property
    def units(self) -> dict[str, str]:
        return assignments("--unit", self.unit, [*self.columns, *self.formulas])

    @property
    def kept(self) -> list[str]:
        """The columns that the record holds."""
        return [*self.columns, self.time] if self.time else self.columns

    def respelt(self, names: Iterable[str]) -> dict[str, str]:
        """Saved names as this plan spells them."""
        columns = self.columns
        spelt = {name_key(name): name for name in columns}
        return {n: n if n in columns else spelt.get(name_key(n), n) for n in names}

    def with_default_time(self) -> LogPlan:
        """The date that splits the log into periods is its time, unless another is named."""
        if self.time is None and self.period and self.chunk_by[0] not in self.columns:
            return replace(self, time=self.chunk_by[0])
        return replace(self, time=self.time or None)

    def check(self) -> None:
        super().check()
        check_inputs(len(self.inputs))  # before any file is read
        self.outputs.check_measured()
        if self.time and name_key(self.time) in map(name_key, self.columns):
            raise InputError(f"Column {self.time!r} has two roles: the time can have no other.")
        if self.timezone:
            check_zone(self.timezone)
        names = self.long_columns
        if self.long and not (2 <= len(names) == len({*map(name_key, names)} - {""}) <= 3):
            raise InputError(f"--long takes TAG,VALUE or TAG,VALUE,QUALITY, not {self.long!r}.")
        if self.period and len(self.chunk_by) != 1:
            raise InputError("--period needs one date column, named with --chunk-by.")
        if self.chunk_rows and self.chunk_by:
            raise InputError("Split with --chunk-by or with --chunk-rows, not with both.")


def _listed(levels: tuple[Any, ...]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(map(label, levels))
    return text.getvalue()
