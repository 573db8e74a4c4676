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

from driftopt.advising.advice import Advice
from driftopt.advising.advisor import Advisor
from driftopt.advising.logs.intake import (
    ROW,
    Remarks,
    Source,
    find_categories,
    matching,
    note_suspects,
    read_logs,
    usable_rows,
)
from driftopt.advising.logs.late import with_late_results
from driftopt.advising.logs.plan import Plan
from driftopt.advising.logs.question import Arguments, Question, as_table
from driftopt.advising.logs.variables import level_values, settle_space
from driftopt.advising.screening import Faults, find_faults
from driftopt.core.errors import InputError
from driftopt.core.state import intact
from driftopt.files.account import LeftOut
from driftopt.files.dates import last_time
from driftopt.files.header import name_key
from driftopt.files.labels import label, number_labels
from driftopt.files.read import read_table
from driftopt.files.repeats import origins, repeated_rows, row_marks, share_in
from driftopt.files.table import Dialect

_SOURCE = "\tsource"  # a column of each row's place among this run's files; -1 if it was saved


class Logbook:
    """`options` has the fields of `Plan` and `Dialect`; None stands for "as before"."""

    def __init__(
        self,
        files: Sequence[Path],
        options: dict[str, Any],
        question: Question | None = None,
        state: Path | None = None,
    ) -> None:
        question = question or Question()
        self.remarks = Remarks()
        self._chunks: list[tuple[str, pl.DataFrame]] = []
        self._files: list[dict[str, Any]] = []  # each one's name, path, end and rows' marks
        saved = Advisor.load(state) if state and state.exists() else None
        if not files and not saved:
            absent = f" {state} does not exist yet." if state else ""
            raise InputError(f"Name one or more log files, oldest first.{absent}")
        with intact(state) if state and saved else nullcontext():
            self.plan = (
                self._resume(saved, options)
                if saved
                else Plan().updated(options).with_default_time()
            )
        plan = self.plan

        written = {name: options.get(name) for name in ("sheet", "encoding", "decimal", "dates")}
        dialect = Dialect(**written, missing=tuple(plan.missing))
        self.paths = [path for file in files for path in matching(file)]
        sources = read_logs(self.paths, plan, dialect, self.remarks, whole=not saved)
        candidates = None
        if question.candidates:
            table = read_table(question.candidates, plan.control, replace(dialect, sheet=None))
            candidates = Source(table, plan.control)
        frames = [frame for _, frame in self._chunks]
        categories = find_categories(
            plan, [*sources, candidates] if candidates else sources, frames
        )
        self._chunks = [(name, _labelled(frame, categories)) for name, frame in self._chunks]
        usable = [self._take(source, i, categories) for i, source in enumerate(sources)]
        if not (any(usable) if usable else self._chunks):
            raise InputError(f"No row can be used. Left out: {self.remarks.account}.")

        log = pl.concat([frame for _, frame in self._chunks])
        faults = self._screen(log, sources, categories)
        sources.clear()  # their text takes more memory than all else
        latest = int(np.flatnonzero(faults.usable)[-1])
        arguments = Arguments(question, plan, log, latest, candidates)
        levels = level_values(plan, log, arguments.named(), self.remarks)
        self._arguments = arguments.for_recommend(levels)
        self.advisor = Advisor(
            settle_space(plan, log, faults.usable, levels, arguments.named(), self.remarks),
            plan.objectives,
            {name: "category" if name in levels else "number" for name in plan.context},
            plan.limits,
            plan.method,
            plan.seed,
            rules=plan.rule,
            confidence=plan.confidence,
            time=plan.time,
            delays=plan.delays,
        )
        with warnings.catch_warnings(record=True) as repeats:
            warnings.simplefilter("always")
            for name, frame in self._chunks:
                columns = as_table(frame.select(plan.kept), levels)
                self.advisor.add(columns, name, row_numbers=frame[ROW].to_numpy())
        self.remarks.warnings += [str(each.message) for each in repeats]
        record = self.advisor.record
        for name, count in record.readings().items():
            if not count and (unread := self.remarks.unread.entries):
                cells = [each.examples[0] for each in unread if repr(name) in each.examples[0]]
                raise InputError(f"The log has no reading of {name} ({'; '.join(cells)}).")
        self.remarks.warnings += [
            f"The delay of {name} has no unit, so it is {record.duration_text(delay)}."
            for name, delay in record.given_delays().items()
            if record.dated and not isinstance(delay, str) and delay
        ]
        self.advisor.metadata = (saved.metadata if saved else {}) | {
            "logbook": {"plan": asdict(plan), "files": self._files}
        }

    @property
    def left_out(self) -> list[LeftOut]:
        """The rows of this run's files that could not be used, and all that were screened out."""
        return self.remarks.account.entries + self.advisor.record.screening.left_out

    def recommend(self) -> Advice:
        return self.advisor.recommend(**self._arguments)

    def _screen(self, log: pl.DataFrame, sources: list[Source], categories: set[str]) -> Faults:
        """Find the faults before default bounds are set, and the suspects among running rows."""
        plan = self.plan
        inputs = [name for name in plan.inputs if name not in categories]
        faults = find_faults(
            lambda name: log[name].to_numpy(), inputs, plan.targets, plan.objectives, plan.ranges
        )
        running = log.select(_SOURCE, ROW).filter(~faults.stopped & (log[_SOURCE] >= 0).to_numpy())
        for (index,), rows in sorted(running.partition_by(_SOURCE, as_dict=True).items()):
            source, found = sources[index], self.remarks.suspicious
            kept = np.isin(source.table.rows, rows[ROW].to_numpy())
            for name in [*inputs, *plan.targets]:
                note_suspects(source, name, kept, plan.ranges.get(name), found)
        return faults

    def _resume(self, saved: Advisor, options: dict[str, Any]) -> Plan:
        """Take over the saved chunks. Returns the saved plan, updated by the options."""
        kept = saved.metadata.get("logbook")
        before = Plan(**kept["plan"]) if kept else Plan.of(saved)
        plan = before.updated(options)
        spelt = {name_key(name): name for name in plan.columns}
        names = {n: n if n in plan.columns else spelt.get(name_key(n), n) for n in before.columns}
        if set(names.values()) != set(plan.columns):
            raise InputError(
                f"The state holds the columns {', '.join(before.columns)}, but this run uses "
                f"{', '.join(plan.columns)}. For other columns, start a new state from all files."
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
        for option in ("where", "missing"):
            if getattr(plan, option) != getattr(before, option):
                self.remarks.warnings.append(
                    f"--{option} has changed. It applies to new files; the saved rows stay."
                )
        for chunk, table in zip(saved.chunks, saved.tables(), strict=True):
            columns = {
                names.get(name, name): [label(each) for each in cells]
                if cells.dtype == object
                else cells
                for name, cells in table.items()
            }
            numbers = np.arange(chunk.rows) + 1 if chunk.row_numbers is None else chunk.row_numbers
            frame = pl.DataFrame(columns, nan_to_null=True)
            frame = frame.select(*plan.kept, pl.Series(ROW, numbers, pl.Int64))
            self._chunks.append((chunk.label, _from_source(frame, -1)))
        self._files = (
            [each | {"marks": each["marks"].ravel()} for each in kept["files"]] if kept else []
        )
        return plan

    def _take(self, source: Source, number: int, categories: set[str]) -> bool:
        """Add the file's new rows. False if it has no usable ones."""
        plan, table = self.plan, source.table
        earlier = self._chunks[0][1][plan.time].dtype if plan.time and self._chunks else None
        by_period = bool(plan.period) and name_key(plan.time or "") == name_key(plan.chunk_by[0])
        dated = by_period or earlier == pl.Datetime
        frame, splitter = usable_rows(source, plan, categories, self.remarks, dated=dated)
        if frame.is_empty():
            return False
        if plan.time and earlier is not None and frame[plan.time].dtype != earlier:
            raise InputError(f"{plan.time!r} holds dates in {table.name}, but numbers before it.")
        frame, marks = _from_source(frame, number), row_marks(frame.select(plan.kept))
        end, path = last_time(table.lead), str(Path(table.name).resolve())
        entry = {"name": Path(table.name).name, "path": path, "end": end, "marks": marks}
        self._fill_in(frame, table.name)
        repeated, index = self._repeated(frame, marks)
        later_files: list[dict[str, Any]] = []
        later_chunks: list[tuple[str, pl.DataFrame]] = []
        if selves := self._old_selves(entry | {"marks": marks[repeated:]}):
            name = self._files[selves[0]]["name"]
            self.remarks.warnings.append(f"{table.name} replaces the earlier version of {name}.")
            later_files, later_chunks = self._take_out(selves, entry)
            repeated, index = self._repeated(frame, marks)
        if repeated:
            reason = f"already added from {self._files[index]['name']}"
            rows = np.isin(np.arange(len(table)), splitter.order[:repeated])
            self.remarks.account.leave_out(table, rows.copy(), rows, reason)
            if repeated == len(frame):
                self.remarks.warnings.append(f"Skipped {table.name}: its rows were {reason}.")
        if repeated < len(frame):
            chunks = [(name, frame[places]) for name, places in splitter.split(repeated)]
            self._append(table.name, entry | {"marks": marks[repeated:]}, chunks)
        self._files += later_files
        self._join(later_chunks)
        return True

    def _fill_in(self, frame: pl.DataFrame, name: str) -> None:
        if not self._files:
            return
        log = pl.concat([each for _, each in self._chunks])
        found = with_late_results(log, [each["marks"] for each in self._files], frame, self.plan)
        if found and not found[0].equals(log):
            self.remarks.notes.append(f"{name} brings results that earlier rows lacked.")
            log, start = found[0], 0
            for i, (chunk, rows) in enumerate(self._chunks):
                self._chunks[i], start = (chunk, log.slice(start, len(rows))), start + len(rows)
            for file, marks in zip(self._files, found[1], strict=True):
                file["marks"] = marks

    def _repeated(self, frame: pl.DataFrame, marks: np.ndarray) -> tuple[int, int]:
        """How many leading rows came before, and from which file."""
        earlier = [each["marks"] for each in self._files]
        found = repeated_rows(marks, earlier)
        # States of 0.1.0 hold no row that lacks a result.
        complete = frame.select(self.plan.targets).with_row_index(ROW).drop_nulls()[ROW].to_numpy()
        if not found[0] and 0 < len(complete) < len(frame):
            count, index = repeated_rows(marks[complete], earlier)
            return (int(complete[count - 1]) + 1, index) if count else found
        return found

    def _old_selves(self, entry: dict[str, Any]) -> list[int]:
        """The files of which this one is a corrected version."""

        def is_version(old: dict[str, Any]) -> bool:
            if old["end"] and (old.get("path"), old["end"]) == (entry["path"], entry["end"]):
                return True
            share = share_in(old["marks"], entry["marks"])
            if old["name"] == entry["name"]:
                return share >= (0.5 if len(old["marks"]) >= 20 else 0.75)
            return share >= 0.9 and len(old["marks"]) >= 20

        return [i for i, old in enumerate(self._files) if len(entry["marks"]) and is_version(old)]

    def _take_out(
        self, selves: list[int], entry: dict[str, Any]
    ) -> tuple[list[dict[str, Any]], list[tuple[str, pl.DataFrame]]]:
        """Drop these files' rows. Returns the files and chunks after them, which are put back."""
        marks, first = [each["marks"] for each in self._files], self._files[selves[0]]
        # An export of the last so many days has lost its oldest rows, and those stay.
        lost = int(np.isin(first["marks"], entry["marks"]).argmax())
        lost -= int(np.isin(entry["marks"], first["marks"]).argmax())
        lost = max(lost, 0) if first["marks"][-1] != entry["marks"][-1] else 0
        files = np.repeat(np.arange(len(marks)), [len(each) for each in marks])
        frames = [frame for _, frame in self._chunks]
        places = origins(row_marks(pl.concat(frames).select(self.plan.kept)), marks)
        before = places < files.searchsorted(selves[0]) + lost
        after = ~before & ~np.isin(files[places], selves)

        def chunks(rows: np.ndarray) -> list[tuple[str, pl.DataFrame]]:
            parts = np.split(rows, np.cumsum([len(each) for each in frames])[:-1])
            pairs = zip(self._chunks, parts, strict=True)
            return [(name, frame.filter(part)) for (name, frame), part in pairs if part.any()]

        later = [each for i, each in enumerate(self._files) if i > selves[0] and i not in selves]
        self._files[selves[0] :] = [first | {"marks": first["marks"][:lost], "end": None}] * bool(
            lost
        )
        self._chunks, later_chunks = chunks(before), chunks(after)
        return later, later_chunks

    def _append(
        self, name: str, entry: dict[str, Any], chunks: list[tuple[str, pl.DataFrame]]
    ) -> None:
        end = entry["end"]
        before = self._files[-1] if self._files else {"end": None}
        if (
            end
            and before["end"]
            and end < before["end"]
            and not (self.plan.period or self.plan.time)
        ):
            self.remarks.warnings.append(
                f"{name} ends before {before['name']} does, yet counts as newer: files are "
                "taken in the order given. To order by date, name its column with --time."
            )
        self._files.append(entry)
        self._join(chunks)

    def _join(self, chunks: list[tuple[str, pl.DataFrame]]) -> None:
        """A week or batch that goes on in the next file is one chunk."""
        if self.plan.period:
            merged = dict(self._chunks)
            for name, frame in chunks:
                merged[name] = pl.concat([merged[name], frame]) if name in merged else frame
            self._chunks = sorted(merged.items())  # a period's label sorts as its date does
            return
        if self.plan.chunk_by and chunks and self._chunks and self._chunks[-1][0] == chunks[0][0]:
            chunks[0] = chunks[0][0], pl.concat([self._chunks.pop()[1], chunks[0][1]])
        self._chunks += chunks
        time = self.plan.time
        if time and chunks and chunks[0][1][time].dtype == pl.Datetime:  # as the record has them
            self._chunks.sort(key=lambda chunk: chunk[1][time].to_numpy().max())


def _from_source(frame: pl.DataFrame, number: int) -> pl.DataFrame:
    return frame.with_columns(pl.lit(number, pl.Int32).alias(_SOURCE))


def _labelled(frame: pl.DataFrame, categories: set[str]) -> pl.DataFrame:
    """Saved numbers as levels, in the columns that a new file showed to be choices."""
    numeric = [name for name in categories if frame[name].dtype != pl.String]
    return frame.with_columns(number_labels(frame[name].to_numpy()).alias(name) for name in numeric)
