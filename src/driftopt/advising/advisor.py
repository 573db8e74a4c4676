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
    """Recommends settings from logs of a process that drifts.

    `add` the chunks of a log, oldest first, and then ask it to `recommend` settings or to `suggest`
    trials.

    Args:
        space: The controls: the columns that can be set.
        objectives: A dict from each name to "min", "max" or a value to hit. An objective is a
            measured column, a control or one of the `formulas`. With none, it advises the smallest
            move that meets the limits.
        context: The columns that matter and cannot be set. Text columns are categories; to decide
            yourself, give {"line": "category", "load": "number"}.
        limits: Bounds on measured columns or formulas, as in {"CO": (None, 3)}.
        method: A name in `driftopt.advising.METHODS`, a `Recipe` or a scikit-learn regressor.
        seed: Of all random choices.
        rules: Linear rules between controls and context, as in "A + B = 100".
        confidence: The probability with which `auto` meets the limits.
        time: A column of dates or numbers. Without it, rows are in time order.
        delays: How late results follow their causes, as in {"silica": "4h"}. A plain number is in
            seconds for dates, in the unit of a numeric time, and in rows without a time.
        formulas: Results to compute, as in {"cost": "30*gas + 2*caustic"}.
        min_gain: For some objectives, the smallest gain that is worth a move.

    Raises:
        InputError: If an argument is wrong, or the method cannot serve such a question.

    Example:
        >>> rng = np.random.default_rng(1)
        >>> feed, ambient, noise = rng.random((3, 40))
        >>> log = {"feed": feed, "ambient": ambient, "cost": (feed - 0.7) ** 2 + 0.01 * noise}
        >>> space = driftopt.Space({"feed": (0, 1)})
        >>> advisor = driftopt.Advisor(space, {"cost": "min"}, context=["ambient"])
        >>> advisor.add(log, "May")
        >>> round(advisor.recommend(current={"feed": 0.2}).settings["feed"], 1)
        0.7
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
        """The controls."""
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
        """Take the next chunk. One that repeats an earlier one is skipped, with a warning.

        Args:
            table: A pandas or polars frame, a dict of columns or a list of dicts. Rows that lack a
                control, the context or the time are left out, with a warning. Results may be blank.
            label: The chunk's name in messages and reports.
            row_numbers: How warnings name each row; by default by its place in `table`, from 1.

        Raises:
            InputError: If a column is missing, or no row can be used. Nothing changes then.

        Example:
            >>> june = {"feed": [0.6, 0.8], "ambient": [0.5, 0.4], "cost": [0.02, None]}
            >>> advisor.add(june, "June")
            >>> [(chunk.label, chunk.rows) for chunk in advisor.chunks]
            [('May', 40), ('June', 2)]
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
        """Take more rows for the latest chunk, such as the results of trials; else like `add`.

        Example:
            >>> advisor.extend([{"feed": 0.7, "ambient": 0.5, "cost": 0.004}])
            >>> advisor.chunks[-1].rows
            41
        """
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
        """Advise the next settings. It changes no state.

        `context` and `current` default to the latest usable row, name by name; what follows a given
        context takes its usual value there.

        Args:
            context: The values of some context columns.
            current: The settings in use, from which gains and moves are counted.
            max_move: For some controls, the largest move from `current`.
            candidates: A table of settings, one of whose rows is to be advised.
            pinned: Controls to hold still, with their values, or None to stay at `current`.

        Returns:
            The `settings`, a `verdict` on moving there, and the `predicted` results and `gain`.

        Raises:
            InputError: If there is no chunk yet, a name is unknown, or no settings are allowed.

        Example:
            >>> advice = advisor.recommend({"ambient": 0.5}, {"feed": 0.2}, max_move={"feed": 0.1})
            >>> advice.verdict, round(advice.settings["feed"], 2)
            ('move', 0.3)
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
        """What `recommend`, whose other arguments it takes, gives for each context of a grid.

        Args:
            grid: The values of one or two context columns.

        Returns:
            An `Advice` for each combination, the second column changing fastest. Its `covered` says
            whether the log has rows there.

        Raises:
            InputError: As `recommend` does, or if the grid has over 1,000 contexts.

        Example:
            >>> [each.covered for each in advisor.operating_map({"ambient": [0.5, 3]})]
            [True, False]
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
        """Plan the trials that would teach most. It needs no chunks, and changes no state.

        Args:
            rows: How many trials.
            context, current, max_move, candidates, pinned: As in `recommend`.
            next_chunk: Whether the trials are for a period or task that has no rows yet, whose
                context may have a new level.

        Returns:
            Each trial's settings, as a dict that also has a `purpose` and `predicted` results.

        Raises:
            InputError: If a name is unknown, or no settings are allowed.

        Example:
            >>> [list(trial) for trial in advisor.suggest(2)]
            [['feed'], ['feed']]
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
        """The effect curves and the drift behind `advice`, for a report.

        Returns:
            The `effects`, one for each control and result, and a summary of each of the `chunks`.

        Example:
            >>> (effect,) = advisor.explain(advisor.recommend()).effects
            >>> effect.control, effect.target, effect.value.shape
            ('feed', 'cost', (41,))
        """
        request = Request(self.record, self.rules, self.confidence, advice.context, advice.settings)
        with one_blas_thread():
            return explain(self.surrogate(), request)

    def rebuilt(self, *, past: Values = None, **changes: Any) -> Advisor:
        """A new advisor with the same chunks and other arguments.

        Args:
            past: The value that each new control or context column had in those chunks.
            changes: Any of `Advisor`'s arguments, such as a wider `space`.

        Raises:
            InputError: If a new column has no value in `past`.

        Example:
            >>> other = advisor.rebuilt(context=["ambient", "line"], past={"line": "A"})
            >>> other.tables()[0]["line"][0]
            'A'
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
        """Write the arguments, the chunks and `metadata` to one file, atomically.

        Raises:
            InputError: If the file cannot be written.

        Example:
            >>> advisor.save("plant.state")
            >>> driftopt.Advisor.load("plant.state").chunks[0].label
            'May'
        """
        arguments = self._arguments()
        name = self.recipe.name if METHODS.get(self.recipe.name) == self.recipe else None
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
        """Read an advisor that `save` wrote, in this release or an earlier one.

        Args:
            method: By default the saved one. A method of your own is not stored: give it again.

        Raises:
            InputError: If the file is damaged or foreign, or needs a method of your own.
        """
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
