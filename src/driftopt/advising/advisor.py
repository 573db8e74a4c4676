"""The advisor: add chunks of a log, ask for the next settings."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from driftopt import __version__
from driftopt.advising import outcomes
from driftopt.advising.advice import Advice, Trial
from driftopt.advising.answer import write_advice
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.explanation import Explanation, explain
from driftopt.advising.grid import contexts
from driftopt.advising.parts import Recipe, Surrogate
from driftopt.advising.recipes import METHODS, as_recipe, check_model, gives_verdicts
from driftopt.advising.record import Chunk, Record
from driftopt.advising.request import Request, Values
from driftopt.advising.trials.plan import plan_trials
from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import one_blas_thread
from driftopt.core.errors import InputError, check_number, unknown
from driftopt.core.files import PathLike
from driftopt.core.objectives import Objectives
from driftopt.core.space import Space
from driftopt.core.state import intact, read_state, write_state
from driftopt.data.columns import as_columns
from driftopt.data.roles import Limits
from driftopt.data.rules import Rules

_FIT, _SEARCH, _TRIALS = range(3)  # each part has its own random stream


class Advisor:
    """Recommends settings of the controls in `space` from logged chunks, oldest first.

    `context` names the columns that matter and cannot be set. Text columns are categories; to
    decide yourself, give {"line": "category", "load": "number"}. `limits` bounds measured columns,
    which `auto` meets with probability `confidence`. `rules` are texts like "A + B = 100".

    An objective is "min", "max" or a value to hit. It may be a control, or one of the `formulas`,
    as in {"cost": "30*gas + 2*caustic"}; a formula may be limited too. With no objective, it
    advises the smallest move that meets the limits. `min_gain` has the smallest gains worth a move.
    `method` is a name, a `Recipe` or a scikit-learn regressor.

    `time` names a column of dates or numbers; without it, rows are in time order. `delays` says
    how late results follow their causes, as in {"silica": "4h"}. A plain number is in seconds for
    dates, in the unit of a numeric time, and in rows without a time.
    """

    def __init__(
        self,
        space: Space,
        objectives: int | Mapping[str, str | float] | Objectives | None = None,
        context: Sequence[str] | Mapping[str, str] | None = None,
        limits: Limits | None = None,
        method: str | Recipe | Any = "auto",
        seed: int = 1,
        *,
        rules: Sequence[str] = (),
        confidence: float = 0.9,
        time: str | None = None,
        delays: Mapping[str, Any] | None = None,
        formulas: Mapping[str, str] | None = None,
        min_gain: Mapping[str, float] | None = None,
    ) -> None:
        context = () if context is None else context
        objectives = Objectives.parse({} if objectives is None else objectives, fewest=0)
        self.record = Record(
            space, objectives, context, limits or {}, time, delays, formulas, min_gain
        )
        self.recipe = as_recipe(method)
        if min_gain and not gives_verdicts(self.recipe):
            raise InputError(
                f"A smallest gain needs 'auto': {self.recipe.name!r} gives no verdict."
            )
        if len(self.record.objectives) > 1 and not self.recipe.several_objectives:
            raise InputError(
                f"Method {self.recipe.name!r} takes one objective, not "
                f"{len(self.record.objectives)}. Use 'auto', or turn the others into limits."
            )
        self.seed = check_number("seed", seed, 0, whole=True)
        self.rules = Rules(rules, space, self.record.context)
        self.confidence = check_number("confidence", confidence, 0.5, 0.999)
        self.metadata: dict[str, Any] = {}
        """The caller's own notes, as JSON values. They are saved with the advisor."""
        # Both are caches by number of chunks: they follow from the record and the seed.
        self._models: dict[int, Surrogate] = {}
        self._populations: dict[int, Array] = {}

    @property
    def space(self) -> Space:
        return self.record.space

    @property
    def chunks(self) -> tuple[Chunk, ...]:
        """Each has a `label`, its number of `rows`, and those `dropped` for lack of an input."""
        return self.record.chunks

    def tables(self) -> list[dict[str, np.ndarray]]:
        """The chunks as dicts of columns."""
        return [self.record.table(chunk) for chunk in self.chunks]

    def find(self, table: Any) -> Chunk | None:
        """The chunk that holds the same rows as `table`, if one was added."""
        return self._twin(self._added(self.record.with_table(table, None)))

    def add(
        self, table: Any, label: str | None = None, *, row_numbers: Indices | None = None
    ) -> None:
        """Take the next chunk. A refusal changes nothing; a repeat is skipped, with a warning.

        Warnings name a row by its place in `table`, from 1, or else by its entry in `row_numbers`.
        """
        longer = self.record.with_table(table, label, row_numbers=row_numbers)
        chunk = self._added(longer)
        if twin := self._twin(chunk):
            warnings.warn(f"Skipped {chunk.label}: it repeats {twin.label}.", stacklevel=2)
            return
        _warn_of_gaps(chunk, table, longer.targets)
        if chunk is not longer.chunks[-1]:  # the first so many chunks are now others
            self._models, self._populations = {}, {}
        self.record = longer

    def extend(self, table: Any) -> None:
        """Take more rows for the latest chunk, such as the results of trials; else like `add`."""
        if not self.chunks:
            self.add(table)
            return
        latest = self.chunks[-1]
        longer = self.record.with_table(table, f"the extension of {latest.label}")
        chunk = self._added(longer)
        tail = slice(-chunk.rows, None)
        times = None if latest.times is None else latest.times[tail]
        if chunk.repeats(Chunk(latest.label, latest.values[tail], times=times)):
            warnings.warn(f"Skipped {chunk.label}: it repeats the last rows.", stacklevel=2)
            return
        _warn_of_gaps(chunk, table, longer.targets)
        self._models, self._populations = {}, {}
        self.record = longer.joined(chunk, latest)

    def recommend(
        self,
        context: Values = None,
        current: Values = None,
        max_move: Values = None,
        candidates: Any = None,
        *,
        pinned: Values = None,
    ) -> Advice:
        """The next settings.

        `context` and `current` default to the latest usable row, name by name; what follows a
        given context takes its usual value there. A control `pinned` to None stays at `current`.
        """
        count = len(self.chunks)
        if not count:
            raise InputError("There is nothing to advise from: add a chunk first.")
        self.record.check_readings()
        request = Request(
            self.record, self.rules, self.confidence, context, current, max_move, pinned, candidates
        )
        with one_blas_thread():
            outcomes.check_defined(self.surrogate(), request)
            X = request.candidates
            if X is None:
                X = request.allowed(request.settings(self._search(request)))
            model = self.surrogate()
            decision = self.recipe.pick(model, request, X)
            return write_advice(self.recipe.name, model, request, decision, context or {})

    def operating_map(
        self,
        grid: Mapping[str, Iterable[Any]],
        context: Values = None,
        current: Values = None,
        max_move: Values = None,
        candidates: Any = None,
        *,
        pinned: Values = None,
    ) -> list[Advice]:
        """What `recommend` gives for each combination of the values of one or two context columns.

        The second column changes fastest. `Advice.covered` marks where the log has rows.
        """
        return [
            self.recommend(each, current, max_move, candidates, pinned=pinned)
            for each in contexts(grid, context, self.record.context)
        ]

    def suggest(
        self,
        rows: int,
        context: Values = None,
        current: Values = None,
        max_move: Values = None,
        candidates: Any = None,
        next_chunk: bool = False,
        *,
        pinned: Values = None,
    ) -> list[Trial]:
        """Settings worth trying, as dicts that also have a `purpose`. It needs no chunks.

        The arguments are those of `recommend`. With `next_chunk`, the trials are for a period or
        task that has no rows yet, whose context may have a new level.
        """
        record, count = self.record, len(self.chunks)
        if isinstance(context, Mapping) and (next_chunk or not count):
            record = record.with_context(context)
        request = Request(
            record, self.rules, self.confidence, context, current, max_move, pinned, candidates
        )
        rng = np.random.default_rng([self.seed, count, _TRIALS, len(record.screening.usable)])
        with one_blas_thread():
            return plan_trials(request, rows, next_chunk, self._drifting_process, rng)

    def surrogate(self, count: int | None = None) -> Surrogate:
        """The model fitted to the first `count` chunks; by default to all."""
        count = len(self.chunks) if count is None else count
        if count not in self._models:
            record = self.record.until(count)
            record.check_readings()
            with one_blas_thread():
                rng = np.random.default_rng([self.seed, count, _FIT])
                model = self.recipe.surrogate(record, rng)
            check_model(self.recipe, model)
            self._models = {count: model}
        return self._models[count]

    def explain(self, advice: Advice) -> Explanation:
        """The effect curves and the drift behind `advice`, for a report."""
        request = Request(self.record, self.rules, self.confidence, advice.context, advice.settings)
        with one_blas_thread():
            return explain(self.surrogate(), request)

    def rebuilt(self, *, past: Values = None, **changes: Any) -> Advisor:
        """A new advisor with the same chunks and other arguments, such as a wider `space`.

        `past` has the value that each new control or context column had in those chunks.
        """
        other = Advisor(**{**self._arguments(), **changes})
        past = self._checked_past(other.record, {} if past is None else past)
        other.metadata = dict(self.metadata)
        for chunk in self.chunks:
            table = self.record.table(chunk)
            table |= {name: np.full(chunk.rows, each, dtype=object) for name, each in past.items()}
            other.record = other.record.with_table(
                table, chunk.label, chunk.dropped, chunk.row_numbers
            )
        other.record.trials = self.record.trials
        return other

    def save(self, path: PathLike) -> None:
        arguments = self._arguments()
        name = self.recipe.name if METHODS.get(self.recipe.name) is self.recipe else None
        arguments |= {"space": self.space.to_json(), "method": name}
        # What is not in use is not written, so that a plain record keeps the form of 0.1.0.
        added = "time", "delays", "formulas", "min_gain"
        arguments = {k: v for k, v in arguments.items() if v or k not in added}
        chunks = [
            {"label": chunk.label, "dropped": chunk.dropped, "values": chunk.values}
            | ({} if chunk.times is None else {"times": chunk.times})
            for chunk in self.chunks
        ]
        record = {
            "arguments": arguments,
            "levels": self.record.levels,
            "chunks": chunks,
            "dated": self.record.dated,
            "trials": self.record.trials,
            "row_numbers": [chunk.row_numbers for chunk in self.chunks],
        }
        working = {"release": __version__, "populations": list(self._populations.items())}
        write_state(
            path, "advisor", {"record": record, "metadata": self.metadata, "working": working}
        )

    @classmethod
    def load(cls, path: PathLike, method: str | Recipe | Any = None) -> Advisor:
        """A saved advisor. A method of your own is not stored: give it again as `method`."""
        saved = read_state(path, "advisor")
        with intact(path):
            record, working = saved["record"], saved["working"]
            arguments = record["arguments"]
            arguments["space"] = Space.from_json(arguments["space"])
            if method is not None:
                arguments["method"] = method
            elif not arguments["method"]:
                raise InputError(f"{path} was saved with a recipe of your own: pass it as method.")
            advisor = cls(**arguments)
            advisor.metadata = saved["metadata"]
            advisor.record.levels = record["levels"]
            advisor.record.dated = record.get("dated", False)
            numbers = record.get("row_numbers", [None] * len(record["chunks"]))
            for each, rows in zip(record["chunks"], numbers, strict=True):
                table, label = advisor.record.table(Chunk(**each)), each["label"]
                advisor.record = advisor.record.with_table(table, label, each["dropped"], rows)
            advisor.record.trials = record.get("trials", 0)
            if working["release"] == __version__ and method is None:
                advisor._populations = dict(working["populations"])
        return advisor

    def _arguments(self) -> dict[str, Any]:
        return {
            "space": self.space,
            "objectives": self.record.objectives.to_json(),
            "context": self.record.context_kinds(),
            "limits": self.record.limits,
            "method": self.recipe,
            "seed": self.seed,
            "rules": self.rules.texts,
            "confidence": self.confidence,
            "time": self.record.time,
            "delays": self.record.given_delays(),
            "formulas": self.record.outputs.texts,
            "min_gain": self.record.min_gain,
        }

    def _checked_past(self, record: Record, past: Any) -> Mapping[str, Any]:
        if not isinstance(past, Mapping) or any(map(np.ndim, past.values())):
            raise InputError(f"past is a dict with one value for each new column, not {past!r}.")
        new = [name for name in record.inputs if name not in self.record.names]
        for name in past:
            if name not in new:
                raise unknown("new control or context column", name, new)
        for name in new if self.chunks else ():
            if name not in past:
                raise InputError(
                    f"The chunks have no column {name!r}. Give its value in them, as in "
                    f"past={{{name!r}: 0}}."
                )
        return past

    def _added(self, longer: Record) -> Chunk:
        """The new chunk of a longer record. With a time, it need not be the last."""
        pairs = zip(longer.chunks, (*self.chunks, None), strict=True)
        return next(new for new, old in pairs if new is not old)

    def _twin(self, chunk: Chunk) -> Chunk | None:
        return next((each for each in self.chunks if each.repeats(chunk)), None)

    def _drifting_process(self) -> DriftingProcess:
        """The model of `auto`, whatever the method: no other knows what it does not know."""
        is_auto = self.recipe.surrogate is DriftingProcess
        model = (self if is_auto else self.rebuilt(method="auto")).surrogate()
        assert isinstance(model, DriftingProcess)
        return model

    def _search(self, request: Request) -> Array:
        count = len(request.record.chunks)
        if not self.recipe.carries_population:
            return self._evolved(request, None)
        if request.is_routine() and (population := self._carried(count)) is not None:
            return population
        return self._evolved(request, self._carried(count - 1) if count > 1 else None)

    def _carried(self, count: int) -> Array | None:
        """The population after `count` chunks: it advances once per chunk, at its last context."""
        known = max((each for each in self._populations if each <= count), default=0)
        for step in range(known + 1, count + 1):
            record = self.record.until(step)
            try:
                record.check_readings()
            except InputError:  # it starts once every target has been read
                continue
            routine = Request(record, self.rules, self.confidence)
            before = self._populations.get(step - 1)
            self._populations = {step: self._evolved(routine, before)}
            if before is not None:
                self._populations[step - 1] = before
        return self._populations.get(count)

    def _evolved(self, request: Request, start: Array | None) -> Array:
        count = len(request.record.chunks)
        rng = np.random.default_rng([self.seed, count, _SEARCH])
        return self.recipe.search(self.surrogate(count), request, start, rng)


def _warn_of_gaps(chunk: Chunk, table: Any, targets: Sequence[str]) -> None:
    if chunk.dropped:
        warnings.warn(
            f"Left out {chunk.dropped:,} of {chunk.dropped + chunk.rows:,} rows of "
            f"{chunk.label}: a control, the context or the time is blank or unreadable.",
            stacklevel=3,
        )
    if absent := [name for name in targets if name not in as_columns(table)]:
        warnings.warn(
            f"{chunk.label} has no column {', '.join(map(repr, absent))}, so no such readings.",
            stacklevel=3,
        )
