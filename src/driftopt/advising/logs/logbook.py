"""The saved chunks and the new files, made into one advisor.

The advisor is set up afresh from all chunks, because default bounds and levels grow with the data.
That is why files added one run at a time give the same advice as files given together.
"""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from driftopt.advising.advice import Advice, Lag
from driftopt.advising.advisor import Advisor
from driftopt.advising.grid import contexts
from driftopt.advising.logs.chunk_store import SOURCE, Chunks, ChunkStore, labelled
from driftopt.advising.logs.intake import (
    ROW,
    Remarks,
    Source,
    find_categories,
    note_suspects,
)
from driftopt.advising.logs.joining import Join
from driftopt.advising.logs.plan import LogPlan
from driftopt.advising.logs.question import Arguments, Question, as_table
from driftopt.advising.logs.samples import Samples, zones_differ
from driftopt.advising.logs.sources import LogReader, matching
from driftopt.advising.logs.variables import level_values, settle_space
from driftopt.advising.record import ADDED_ROW
from driftopt.advising.screening import Faults, find_faults
from driftopt.core.errors import InputError
from driftopt.core.state import intact
from driftopt.files.flagged import LeftOut
from driftopt.files.header import match_name, name_key
from driftopt.files.read import read_table
from driftopt.files.table import Dialect
from driftopt.files.typed import assignments


class Logbook:
    """`options` has the fields of `LogPlan` and `Dialect`; None stands for "as before".

    Its entry `join` lists laboratory files, and `past` the values that new columns had.
    """

    def __init__(
        self,
        files: Sequence[Path],
        options: dict[str, Any],
        question: Question | None = None,
        state: Path | None = None,
    ) -> None:
        question = question or Question()
        self.remarks = Remarks()
        saved = Advisor.load(state) if state and state.exists() else None
        if not files and not saved:
            absent = f" {state} does not exist yet." if state else ""
            raise InputError(f"Name one or more log files, oldest first.{absent}")
        past = assignments("--past", options.get("past") or [])
        if past and not saved:
            raise InputError("--past is for adding a column to a saved --state.")
        with intact(state) if state and saved else nullcontext():
            kept = saved.metadata.get("logbook", {}) if saved else {}
            self.plan = plan = (
                self._resume(saved, options, past)
                if saved
                else LogPlan().updated(options).with_default_time()
            )
            samples = Samples.restored(kept["samples"], plan) if "samples" in kept else Samples()
            store = ChunkStore(plan, self.remarks)
            if saved:
                joined = [name for name in plan.targets if name in samples.readings]
                store.restore(saved, joined, past)
            endings, self._read_units = kept.get("endings", []), kept.get("units", {})

        written = {name: options.get(name) for name in ("sheet", "encoding", "decimal", "dates")}
        dialect = Dialect(
            **written,
            missing=tuple(plan.missing),
            timezone=plan.timezone,
            expects_dates=plan.expects_dates and not saved,
        )
        logs, labs = (
            [path for file in each for path in matching(Path(file))]
            for each in (files, options.get("join") or [])
        )
        self.paths = [*logs, *labs]
        if not plan.time and (labs or plan.long):
            option = "--join" if labs else "--long"
            raise InputError(f"{option} needs the column of times. Name it with --time.")
        by_period = bool(plan.period) and name_key(plan.time or "") == name_key(plan.chunk_by[0])
        dated = by_period or bool(saved and saved.record.dated)
        reader, earlier = LogReader(plan, dialect, self.remarks, dated=dated), set(samples.readings)
        for path in labs:
            source = reader.laboratory(path)
            samples.add(source, plan.join_time or plan.time or "", self.remarks)
            self._note_units([source])
        sources = reader.logs(logs, endings, [*samples.readings], samples.held, whole=not saved)
        self._note_units(sources)
        samples.settle_origins(earlier, sources, store.chunks, plan, self.remarks)
        self.units: dict[str, str] = {
            name: unit
            for name in [*plan.columns, *plan.formulas]
            if (unit := plan.units.get(name, self._read_units.get(name_key(name))))
        }
        candidates = None
        if question.candidates:
            table = read_table(question.candidates, plan.control, replace(dialect, sheet=None))
            candidates = Source(table, plan.control)
        frames = [frame for _, frame in store.chunks]
        categories = find_categories(
            plan, [*sources, candidates] if candidates else sources, frames
        )
        store.chunks = [(name, labelled(frame, categories)) for name, frame in store.chunks]
        usable = [store.take(source, i, categories) for i, source in enumerate(sources)]
        if not (any(usable) if usable else store.chunks):
            raise InputError(f"No row can be used. Left out: {self.remarks.dropped}.")
        chunks, self._joined_delays = self._joined(store, samples)

        log = pl.concat([frame for _, frame in chunks])
        faults = self._screen(log, sources, categories)
        sources.clear()  # their text takes more memory than all else
        latest = int(np.flatnonzero(faults.usable)[-1])
        arguments = Arguments(question, plan, log, latest, candidates)
        levels = level_values(plan, log, arguments.named(), self.remarks)
        self.arguments = arguments.for_recommend(levels)
        """The question, as `recommend` and `suggest` take it."""
        self.grid = arguments.grid(levels)
        if self.grid:  # a map that is too large is refused before any model is fitted
            contexts(self.grid, None, plan.context)
        logged = faults.usable & (log[ROW] != ADDED_ROW).to_numpy()  # a mean was never a setting
        self.advisor = Advisor(
            settle_space(plan, log, logged, levels, arguments.named(), self.remarks),
            context={name: "category" if name in levels else "number" for name in plan.context},
            method=plan.method,
            seed=plan.seed,
            confidence=plan.confidence,
            time=plan.time,
            delays=plan.delays | dict.fromkeys(self._joined_delays, 0),
            **plan.aims,
        )
        with warnings.catch_warnings(record=True) as repeats:
            warnings.simplefilter("always")
            for name, frame in chunks:
                columns = as_table(frame.select(plan.kept), levels)
                self.advisor.add(columns, name, row_numbers=frame[ROW].to_numpy())
        self.remarks.warnings += [str(each.message) for each in repeats]
        record = self.advisor.record
        record.trials = store.trials
        for name, count in record.readings().items():
            if not count and (unread := self.remarks.unread.entries):
                cells = [each.examples[0] for each in unread if repr(name) in each.examples[0]]
                raise InputError(f"The log has no reading of {name} ({'; '.join(cells)}).")
        self.remarks.warnings += [
            f"The delay of {name} has no unit, so it is {record.duration_text(delay)}."
            for name, delay in record.given_delays().items()
            if record.dated and not isinstance(delay, str) and delay
        ]
        kept = {"plan": asdict(plan), "files": store.files, "units": self._read_units}
        kept |= {"endings": endings, "samples": vars(samples)}
        self.advisor.metadata = (saved.metadata if saved else {}) | {"logbook": kept}

    @property
    def left_out(self) -> list[LeftOut]:
        """The rows of this run's files that could not be used, and all that were screened out."""
        return self.remarks.dropped.entries + self.advisor.record.screening.left_out

    def recommend(self) -> Advice:
        return self._with_delays(self.advisor.recommend(**self.arguments))

    def operating_map(self) -> list[Advice]:
        """Empty unless the question asks for one."""
        found = self.advisor.operating_map(self.grid, **self.arguments) if self.grid else []
        return [self._with_delays(each) for each in found]

    def _with_delays(self, advice: Advice) -> Advice:
        lags = dict(advice.delays)
        for name, delay in self._joined_delays.items():
            if delay:  # the model saw these results without it
                text = f"a delay of {self.advisor.record.duration_text(delay)}"
                lags[name] = Lag(delay, lags[name].settling if name in lags else 0.0, text)
        return replace(advice, delays=lags)

    def _note_units(self, sources: list[Source]) -> None:
        for source in sources:
            for name, unit in source.units.items():
                before = self._read_units.get(name_key(name), unit)
                if name_key(before) != name_key(unit):
                    self.remarks.warnings.append(
                        f"{name} is in {unit} in {source.table.name}, but in {before} before it. "
                        "Values are not converted."
                    )
                self._read_units[name_key(name)] = unit

    def _joined(self, store: ChunkStore, samples: Samples) -> tuple[Chunks, dict[str, float]]:
        """The chunks with the laboratory's results, and the delays that placed them."""
        clocks = store.clocks
        samples.check_clocks(clocks)
        zones = {zoned: file for file, (dated, zoned) in clocks.items() if dated}
        if len(zones) > 1:
            self.remarks.warnings.append(zones_differ(zones[True], zones[False]))
        results = [name for name in self.plan.targets if name in samples.readings]
        if not results:
            if self.plan.samples:
                self.remarks.warnings.append("--sample applies only to results from --join.")
            return store.chunks, {}
        join = Join(store.chunks, store.covered(), self.plan, self.remarks)
        for name in results:
            join.place(name, *samples.readings[name])
        return join.chunks(), join.delays

    def _screen(self, log: pl.DataFrame, sources: list[Source], categories: set[str]) -> Faults:
        """Find the faults before default bounds are set, and the suspects among running rows."""
        plan = self.plan
        inputs = [name for name in plan.inputs if name not in categories]
        directions = plan.outputs.directions(plan.objectives)
        faults = find_faults(
            lambda name: log[name].to_numpy(), inputs, plan.targets, directions, plan.ranges
        )
        running = log.select(SOURCE, ROW).filter(~faults.stopped & (log[SOURCE] >= 0).to_numpy())
        for (index,), rows in sorted(running.partition_by(SOURCE, as_dict=True).items()):
            source, found = sources[index], self.remarks.suspicious
            kept = np.isin(source.table.rows, rows[ROW].to_numpy())
            for name in [*inputs, *plan.targets]:
                note_suspects(source, name, kept, plan.ranges.get(name), found)
        return faults

    def _resume(self, saved: Advisor, options: dict[str, Any], past: dict[str, str]) -> LogPlan:
        """The saved plan, updated by the options."""
        kept = saved.metadata.get("logbook")
        before = LogPlan(**kept["plan"]) if kept else LogPlan.of(saved)
        for role in ("control", "context"):  # a list of only new columns adds to the saved one
            if options.get(role) and {*map(name_key, options[role])} <= {*map(name_key, past)}:
                held = {name_key(name): name for name in [*getattr(before, role), *options[role]]}
                options = options | {role: list(held.values())}
        plan = before.updated(options)
        added = {match_name("control or context in --past:", name, plan.inputs) for name in past}
        if {*plan.respelt(before.columns).values(), *added} != set(plan.columns):
            raise InputError(
                f"The state holds the columns {', '.join(before.columns)}, but this run uses "
                f"{', '.join(plan.columns)}. To add a control or context, give its value so far "
                "with --past NAME=VALUE. For other columns, start a new state from all files."
            )
        splits = [([*map(name_key, p.chunk_by)], p.period, p.chunk_rows) for p in (before, plan)]
        if kept and splits[0] != splits[1]:
            raise InputError(
                "The state's files were split into chunks in another way. Leave out --chunk-by, "
                "--period and --chunk-rows to go on as before, or start a new state."
            )
        if name_key(plan.time or "") != name_key(before.time or ""):
            has = f"has the time {before.time!r}" if before.time else "was saved without times"
            raise InputError(
                f"The state {has}. Leave out --time to go on as before, or start a new state "
                "from all files."
            )
        plan = replace(plan, time=before.time)
        for option in ("where", "missing", "timezone"):
            if getattr(plan, option) != getattr(before, option):
                self.remarks.warnings.append(
                    f"--{option} has changed. It applies to new files; the saved rows stay."
                )
        return plan
