"""What one run asks, as opposed to what is kept: the context, the present state, the candidates."""

from collections import defaultdict
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from driftopt.advising.grid import MAX_CONTEXTS
from driftopt.advising.logs.intake import Source
from driftopt.advising.logs.plan import LogPlan
from driftopt.core.errors import InputError
from driftopt.files.header import match_name, name_key
from driftopt.files.labels import label
from driftopt.files.typed import (
    assignments,
    named_numbers,
    split_pins,
    typed_levels,
    typed_number,
    typed_series,
)


@dataclass(frozen=True, kw_only=True)
class Question:
    at: list[str] = field(default_factory=list)
    current: list[str] = field(default_factory=list)
    max_move: list[str] = field(default_factory=list)
    pin: list[str] = field(default_factory=list)
    candidates: Path | None = None
    map: list[str] = field(default_factory=list)
    next_chunk: bool = False
    """If so, the context may have a new level."""

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        return cls(
            **{each.name: options[each.name] for each in fields(cls) if options.get(each.name)}
        )


class Arguments:
    """A question's texts as values, for `Advisor.recommend`."""

    def __init__(
        self,
        question: Question,
        plan: LogPlan,
        log: pl.DataFrame,
        latest: int | None,
        candidates: Source | None,
    ) -> None:
        """`latest` is the index of the log's latest usable row, if it has any."""
        self._log, self._listed = log, plan.levels
        self._open = plan.context if question.next_chunk or latest is None else []
        self._categories = {name for name in plan.inputs if log[name].dtype == pl.String}
        self.candidates = None if candidates is None else self._whole_rows(candidates)
        self.context = self._values("--at", question.at, plan.context, "context column")
        self.current = self._values("--current", question.current, plan.control)
        self._axes = assignments("--map", question.map, plan.context, "context column")
        self.max_move = named_numbers("--max-move", question.max_move, plan.control, "control")
        # A pin without a value holds its control where it is.
        names, valued = split_pins(question.pin, plan.control, "control")
        self.pinned = self._values("--pin", valued, plan.control)
        now = ({} if latest is None else log.row(latest, named=True)) | self.current
        self._held = {name: now.get(name) for name in names}

    def named(self) -> dict[str, list[Any]]:
        """The values of controls that the user put forward."""
        named: dict[str, list[Any]] = defaultdict(list)
        for name, value in [*self.current.items(), *self.pinned.items(), *self._held.items()]:
            named[name] += [] if value is None else [value]
        for column in () if self.candidates is None else self.candidates:
            named[column.name] += column.unique().to_list()
        return named

    def for_recommend(self, levels: dict[str, dict[str, Any]]) -> dict[str, Any]:
        def plain(values: dict[str, Any]) -> dict[str, Any]:
            return {name: levels.get(name, {}).get(each, each) for name, each in values.items()}

        return {
            "context": plain(self.context),
            "current": plain(self.current),
            "pinned": plain(self.pinned) | dict.fromkeys(self._held),
            "max_move": self.max_move,
            "candidates": None if self.candidates is None else as_table(self.candidates, levels),
        }

    def grid(self, levels: dict[str, dict[str, Any]]) -> dict[str, list[Any]]:
        """The values of the map's columns."""
        return {
            name: [levels[name][self._level(name, each)] for each in typed_levels(text)]
            if name in self._categories
            else typed_series(text, f"--map {name}", MAX_CONTEXTS)
            for name, text in self._axes.items()
        }

    def _values(
        self, option: str, texts: list[str], names: list[str], kind: str = "control"
    ) -> dict[str, Any]:
        return {
            name: self._level(name, text)
            if name in self._categories
            else typed_number(text, f"{option} {name}")
            for name, text in assignments(option, texts, names, kind).items()
        }

    def _level(self, name: str, text: str) -> str:
        known = self._listed.get(name) or self._log[name].unique().sort().to_list()
        if self.candidates is not None and name in self.candidates.columns:
            known = sorted({*known, *self.candidates[name]})
        if name in self._open and name_key(label(text)) not in map(name_key, known):
            return label(text)
        return match_name(f"level of {name}", label(text), known)

    def _whole_rows(self, source: Source) -> pl.DataFrame:
        table, frame = source.table, source.frame(self._categories)
        kept = ~np.any([np.zeros(len(table), dtype=bool), *table.faults.values()], axis=0)
        for column in frame:
            for row in np.flatnonzero(kept & column.is_null().to_numpy())[:1]:
                raise InputError(f"{table.place(row, column.name)} is no value for a candidate.")
            if self._listed.get(column.name):
                kept &= column.is_in(self._listed[column.name]).fill_null(False).to_numpy()
        return frame.filter(kept)


def as_table(frame: pl.DataFrame, levels: dict[str, dict[str, Any]]) -> dict[str, np.ndarray]:
    """Plain columns, with each label as its level."""
    table = {}
    for column in frame:
        if column.name in levels:
            codes = column.cast(pl.Enum(list(levels[column.name]))).to_physical().to_numpy()
            table[column.name] = np.array(list(levels[column.name].values()), dtype=object)[codes]
        else:
            table[column.name] = column.to_numpy()
    return table
