"""One question to an advisor: the context, and the settings that may be advised."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from driftopt.advising.record import Record
from driftopt.advising.usual import usual_values
from driftopt.core.arrays import Array, Mask
from driftopt.core.errors import InputError, check_number, unknown
from driftopt.data.columns import LARGEST_VALUE, read_columns
from driftopt.data.reach import no_value, reach
from driftopt.data.roles import limit_ends
from driftopt.data.rules import Rules

Values = Mapping[str, Any] | None
SPAN_ROWS = 2_000


class Request:
    """Settings `X` are in the user's units; searches work on the unit cube `U` of their box."""

    def __init__(
        self,
        record: Record,
        rules: Rules,
        confidence: float,
        context: Values = None,
        current: Values = None,
        max_move: Values = None,
        pinned: Values = None,
        candidates: Any = None,
    ) -> None:
        self.record, self.confidence = record, confidence
        space, latest = record.space, record.latest()
        self.current = self._filled("control", space.names, current, latest)
        self.context = self._filled("context column", record.context, context, latest[len(space) :])
        self.usual, self.usual_settings = self._take_usual(context or {}, current or {})
        """The columns, not given, that follow the given context and took their usual values;
        and all the settings that the plant might be at, the current ones first.
        """
        # A logged setting scatters around the step that was dialled.
        dialled = ~space.discrete & np.array([name not in (current or {}) for name in space.names])
        self.current, self.usual_settings = (
            np.where(dialled, space.nearest(X), space.tidied(X))
            for X in (self.current, self.usual_settings)
        )
        for name in (name for name in rules.context if name in record.levels):
            raise InputError(f"A rule names {name}, which holds levels; rules are for numbers.")
        self._rule_context = {
            name: self.context[record.context.index(name)] for name in rules.context
        }
        self.rules = rules.at(self._rule_context)
        self.lower, self.upper = self._box(max_move, pinned)
        self._origin = space.log_scaled(self.lower)
        self._width = space.log_scaled(self.upper) - self._origin + space.even_steps
        self.least, self.most = limit_ends(record.limits, record.outputs.names)
        self.candidates = None if candidates is None else self._allowed_rows(candidates)

    def settings(self, U: Array) -> Array:
        """Points of the box, moved onto the rules if that is possible."""
        space, X = self.record.space, self._origin + U * self._width
        if len(logs := space.log_columns):
            X[:, logs] = np.maximum(np.exp(X[:, logs]), self.lower[logs])
        if space.steps.any():
            X = np.where(space.log, space.nearest(X), space.below(X))
        X = np.minimum(X, self.upper)
        return self.rules.repair(X, self.lower, self.upper) if self.rules else X

    def to_unit(self, X: Array) -> Array:
        space = self.record.space
        centred = space.log_scaled(X) - self._origin + 0.5 * space.even_steps
        return np.clip(centred / np.where(self._width > 0, self._width, 1.0), 0.0, 1.0)

    def inputs(self, X: Array) -> Array:
        """The settings with the context beside them: what a surrogate takes."""
        if not len(self.context):
            return X
        return np.hstack([X, np.broadcast_to(self.context, (len(X), len(self.context)))])

    def allows(self, X: Array) -> Mask:
        slack = 1e-12 * np.maximum(np.abs(self.lower), np.abs(self.upper))
        inside = (self.lower - slack <= X) & (self.upper + slack >= X)
        inside &= self.record.space.nearest(X) == X
        return inside.all(axis=1) & (self.rules.violation(X) == 0)

    def allowed(self, X: Array) -> Array:
        """Those rows that it allows, of which there must be some."""
        if not len(X := X[self.allows(X)]):
            at = "".join(f", at {name} = {value:g}" for name, value in self._rule_context.items())
            raise InputError(
                f"Found no settings that obey the rules ({'; '.join(self.rules.texts)}) "
                f"within the bounds, pins and largest moves{at}."
            )
        return X

    def is_routine(self) -> bool:
        """Whether this asks for the whole space at the latest context."""
        space, latest = self.record.space, self.record.latest()
        return (
            np.array_equal(self.context, latest[len(space) : len(self.record.inputs)])
            and np.array_equal(self.lower, space.lower)
            and np.array_equal(self.upper, space.upper)
        )

    @cached_property
    def spans(self) -> Array:
        """The range seen of each output: the unit in which a broken limit is measured."""
        record, n = self.record, len(self.record.inputs)
        values = record.usable_extent()[:, n:]
        if record.outputs.names != record.targets:
            usable = np.flatnonzero(record.screening.usable)
            rows = record.take(usable[:: 1 + len(usable) // SPAN_ROWS])
            targets = np.where(np.isnan(rows[:, n:]), values.mean(axis=0), rows[:, n:])
            values = record.values(self.inputs(rows[:, : len(record.space)]), targets)
        spans = np.fmax.reduce(values) - np.fmin.reduce(values)
        return np.where(spans > 0, spans, 1.0)

    def moves(self, X: Array) -> Array:
        """Distances from the current settings, in ranges. Without objectives, the least is best."""
        space = self.record.space
        shares = space.to_unit(X) - space.to_unit(self.current)
        return np.linalg.norm(np.where(space.choice, shares != 0, shares), axis=1)

    def with_rules(self, X: Array, violation: Array) -> Array:
        """`violation` of the limits, raised so that any broken rule is worse than any of it."""
        if not self.rules:
            return violation
        broken = self.rules.violation(X)
        return np.where(broken > 0, 1 + broken, violation / (1 + violation))

    def _filled(self, kind: str, names: Sequence[str], given: Values, defaults: Array) -> Array:
        row = defaults[: len(names)].copy()
        for name, value in _entries(kind, given, names).items():
            if name not in self.record.levels:
                value = check_number(name, value, -LARGEST_VALUE, LARGEST_VALUE)
            elif value in self.record.levels[name]:
                value = self.record.levels[name].index(value)
            else:
                raise unknown(f"level of {name}", value, map(str, self.record.levels[name]))
            row[names.index(name)] = value
        return row

    def _take_usual(
        self, context: Mapping[str, Any], current: Mapping[str, Any]
    ) -> tuple[list[str], Array]:
        names, inputs = self.record.inputs, np.append(self.current, self.context)
        given = {i: inputs[i] for i, name in enumerate(names) if name in context}
        free = [i for i, name in enumerate(names) if name not in context and name not in current]
        usual = usual_values(self.record, given, free)
        rows = np.tile(inputs, (max(map(len, usual.values()), default=1), 1))
        for i, values in usual.items():
            rows[:, i] = values
        self.current, self.context = np.split(rows[0], [len(self.current)])
        return [names[i] for i in usual], rows[:, : len(self.current)]

    def _box(self, max_move: Values, pinned: Values) -> tuple[Array, Array]:
        space = self.record.space
        max_move, pinned = (_entries("control", each, space.names) for each in (max_move, pinned))
        for name in [*max_move, *(name for name, value in pinned.items() if value is None)]:
            if np.isnan(self.current[space.names.index(name)]):
                raise InputError(
                    f"There is no row yet to show where {name} is now. State its current setting."
                )
        moves = {name: check_number(f"max_move of {name}", max_move[name], 0) for name in max_move}
        held = np.where([name in pinned for name in space.names], self.current, np.nan)
        valued = {name: value for name, value in pinned.items() if value is not None}
        pins = self._filled("control", space.names, valued, held)
        lower, upper = reach(space, np.nan_to_num(self.current)[None], moves, pins, strict=False)
        for i in np.flatnonzero(lower > upper).tolist():
            named = dict.fromkeys(pinned, f"{pins[i]:g}")
            raise no_value(space, i, named, self.current if space.names[i] in moves else None)
        return lower, upper

    def _allowed_rows(self, candidates: Any) -> Array:
        names = self.record.space.names
        X = self.record.space.tidied(self.record.encode(read_columns(candidates, names)))
        for row, column in np.argwhere(~np.isfinite(X))[:1]:
            raise InputError(f"Candidate {row + 1} has no usable value for {names[column]!r}.")
        allowed = self.allows(X)
        if not allowed.any():
            raise InputError(
                f"None of the {len(X)} candidates obeys the bounds, pins, rules and largest moves."
            )
        return X[allowed]


def _entries(kind: str, given: Values, names: Sequence[str]) -> Mapping[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"Expected a dict with a value per {kind}, not {given!r}.")
    for name in given:
        if name not in names:
            raise unknown(kind, name, names)
    return given
