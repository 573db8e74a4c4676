"""The chunks of the log and the files that they came from. No row is added twice."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from driftopt.advising.advisor import Advisor
from driftopt.advising.logs.intake import ROW, Remarks, Source, as_times, usable_rows
from driftopt.advising.logs.late import with_late_results, without_known
from driftopt.advising.logs.plan import LogPlan
from driftopt.advising.logs.sheet import GOES_ON, sheet_kind
from driftopt.advising.record import ADDED_ROW
from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.files.dates import last_time
from driftopt.files.labels import label, number_labels
from driftopt.files.periods import covered, united
from driftopt.files.repeats import origins, repeated_rows, row_marks, share_in
from driftopt.files.typed import typed_number

SOURCE = "\tsource"  # a column of each row's place among this run's files; -1 if it was saved

Chunks = list[tuple[str, pl.DataFrame]]


class ChunkStore:
    def __init__(self, plan: LogPlan, remarks: Remarks) -> None:
        self.plan, self.remarks = plan, remarks
        self.chunks: Chunks = []
        self.files: list[dict[str, Any]] = []
        """Each one's name, path, end and rows' marks; with a time, its clock and what it covers."""

    @property
    def clocks(self) -> dict[str, list[bool]]:
        """By file: whether its times are dates, and whether they have a zone."""
        return {each["name"]: each["clock"] for each in self.files if "clock" in each}

    @property
    def trials(self) -> int:
        """How many rows the last file gave, if it is a sheet of trials."""
        return len(self.files[-1]["marks"]) if self.files and "sheet" in self.files[-1] else 0

    def restore(self, saved: Advisor, joined: list[str], past: dict[str, str]) -> None:
        """Take over the saved rows as the process files gave them: without the `joined` results.

        `past` has the value in them of each column that they lack.
        """
        names, spelt = self.plan.respelt(saved.record.names), self.plan.respelt(past)
        added = {
            spelt[name]: pl.lit(self._past_value(spelt[name], text))
            for name, text in past.items()
            if spelt[name] not in names.values()
        }
        blanks = [pl.lit(None, pl.Float64).alias(n) for n in joined]
        for chunk, table in zip(saved.chunks, saved.tables(), strict=True):
            columns = {
                names.get(name, name): [label(each) for each in cells]
                if cells.dtype == object
                else cells
                for name, cells in table.items()
            }
            numbers = np.arange(chunk.rows) + 1 if chunk.row_numbers is None else chunk.row_numbers
            frame = pl.DataFrame(columns, nan_to_null=True).with_columns(**added)
            frame = frame.select(*self.plan.kept, pl.Series(ROW, numbers, pl.Int64))
            if blanks:
                frame = frame.filter(numbers != ADDED_ROW).with_columns(blanks)
            self.chunks.append((chunk.label, from_source(frame, -1)))
        files = saved.metadata.get("logbook", {}).get("files", [])
        self.files = [each | {"marks": each["marks"].ravel()} for each in files]
        if added and self.files:
            self._mark_anew(list(added))

    def log(self) -> pl.DataFrame:
        return pl.concat([frame for _, frame in self.chunks])

    def covered(self) -> Array:
        """The stretches of time in which the settings are known."""
        stretches = [each["covered"] for each in self.files if "covered" in each]
        log = self.log()
        if sum(len(each["marks"]) for each in self.files if "covered" in each) < len(log):
            # Some rows were saved from Python, or by an earlier release.
            times = as_times(log[self.plan.time or ""])
            stretches.append(covered(times, np.ones(len(log), dtype=bool), on_change=False))
        return united(np.hstack(stretches))

    def take(self, source: Source, number: int, categories: set[str]) -> bool:
        """Add the file's new rows. False if it has no usable ones."""
        plan, table = self.plan, source.table
        earlier = self.chunks[0][1][plan.time].dtype if plan.time and self.chunks else None
        frame, splitter = usable_rows(source, plan, categories, self.remarks)
        if frame.is_empty():
            return False
        if plan.time and earlier is not None and frame[plan.time].dtype != earlier:
            raise InputError(f"{plan.time!r} holds dates in {table.name}, but numbers before it.")
        frame, marks = from_source(frame, number), row_marks(frame.select(plan.kept))
        end, path = last_time(table.lead), str(Path(table.name).resolve())
        entry: dict[str, Any]
        entry = {"name": Path(table.name).name, "path": path, "end": end, "marks": marks}
        if sheet := sheet_kind(table.header):
            entry["sheet"] = sheet
        if stamps := source.stamps:
            clock = [stamps.dated, stamps.zoned]
            entry |= {"clock": clock, "covered": source.covered(splitter.order)}
        self._fill_in(frame, table.name)
        repeated, index = self._repeated(frame, marks)
        later_files: list[dict[str, Any]] = []
        later_chunks: Chunks = []
        if versions := self._earlier_versions(entry | {"marks": marks[repeated:]}):
            name = self.files[versions[0]]["name"]
            self.remarks.warnings.append(f"{table.name} replaces the earlier version of {name}.")
            later_files, later_chunks = self._take_out(versions, entry)
            repeated, index = self._repeated(frame, marks)
        if source.of_tags and self.files and not repeated:
            # Its rows need not be those of an earlier export of the same time.
            frame, known = without_known(frame, self.log(), self.covered(), plan)
            order = np.argsort(~known, kind="stable")
            frame, splitter.order = frame[order], splitter.order[order]
            marks = row_marks(frame.select(plan.kept))
            repeated, index = int(known.sum()), len(self.files) - 1
        if repeated:
            reason = f"already added from {self.files[index]['name']}"
            rows = np.isin(np.arange(len(table)), splitter.order[:repeated])
            self.remarks.dropped.leave_out(table, rows.copy(), rows, reason)
            if repeated == len(frame):
                self.remarks.warnings.append(f"Skipped {table.name}: its rows were {reason}.")
        if repeated < len(frame):
            chunks = [(name, frame[places]) for name, places in splitter.split(repeated)]
            self._append(table.name, entry | {"marks": marks[repeated:]}, chunks)
        self.files += later_files
        self._join(later_chunks)
        return True

    def _past_value(self, name: str, text: str) -> float | str:
        kind = self.plan.kinds.get(name, "real" if name in self.plan.ranges else None)
        if kind == "choice" or (kind is None and text[:1].isalpha()):
            return label(text)
        return typed_number(text, f"--past {name}")

    def _mark_anew(self, added: list[str]) -> None:
        """So that the saved rows are still known in an export that has the added columns."""
        log, marks = self.log().select(self.plan.kept), [each["marks"] for each in self.files]
        places, new = origins(row_marks(log.drop(added)), marks), np.concatenate(marks)
        new[places[places >= 0]] = row_marks(log)[places >= 0]
        for file, part in zip(
            self.files, np.split(new, np.cumsum([*map(len, marks)])), strict=False
        ):
            file["marks"] = part

    def _fill_in(self, frame: pl.DataFrame, name: str) -> None:
        if not self.files:
            return
        log = self.log()
        found = with_late_results(log, [each["marks"] for each in self.files], frame, self.plan)
        if found and not found[0].equals(log):
            self.remarks.notes.append(f"{name} brings results that earlier rows lacked.")
            log, start = found[0], 0
            for i, (chunk, rows) in enumerate(self.chunks):
                self.chunks[i], start = (chunk, log.slice(start, len(rows))), start + len(rows)
            for file, marks in zip(self.files, found[1], strict=True):
                file["marks"] = marks

    def _repeated(self, frame: pl.DataFrame, marks: np.ndarray) -> tuple[int, int]:
        """How many leading rows came before, and from which file."""
        earlier = [each["marks"] for each in self.files]
        found = repeated_rows(marks, earlier)
        # States of 0.1.0 hold no row that lacks a result.
        complete = frame.select(self.plan.targets).with_row_index(ROW).drop_nulls()[ROW].to_numpy()
        if not found[0] and 0 < len(complete) < len(frame):
            count, index = repeated_rows(marks[complete], earlier)
            return (int(complete[count - 1]) + 1, index) if count else found
        return found

    def _earlier_versions(self, entry: dict[str, Any]) -> list[int]:
        """The files of which this one is a corrected version."""

        def is_version(old: dict[str, Any]) -> bool:
            if old["end"] and (old.get("path"), old["end"]) == (entry["path"], entry["end"]):
                return True
            share = share_in(old["marks"], entry["marks"])
            if old["name"] == entry["name"]:
                return share >= (0.5 if len(old["marks"]) >= 20 else 0.75)
            return share >= 0.9 and len(old["marks"]) >= 20

        return [i for i, old in enumerate(self.files) if len(entry["marks"]) and is_version(old)]

    def _take_out(
        self, versions: list[int], entry: dict[str, Any]
    ) -> tuple[list[dict[str, Any]], Chunks]:
        """Drop these files' rows. Returns the files and chunks after them, which are put back."""
        marks, first = [each["marks"] for each in self.files], self.files[versions[0]]
        # An export of the last so many days has lost its oldest rows, and those stay.
        lost = int(np.isin(first["marks"], entry["marks"]).argmax())
        lost -= int(np.isin(entry["marks"], first["marks"]).argmax())
        lost = max(lost, 0) if first["marks"][-1] != entry["marks"][-1] else 0
        files = np.repeat(np.arange(len(marks)), [len(each) for each in marks])
        frames = [frame for _, frame in self.chunks]
        places = origins(row_marks(pl.concat(frames).select(self.plan.kept)), marks)
        before = places < files.searchsorted(versions[0]) + lost
        after = ~before & ~np.isin(files[places], versions)

        def chunks(rows: np.ndarray) -> Chunks:
            parts = np.split(rows, np.cumsum([len(each) for each in frames])[:-1])
            pairs = zip(self.chunks, parts, strict=True)
            return [(name, frame.filter(part)) for (name, frame), part in pairs if part.any()]

        later = [each for i, each in enumerate(self.files) if i > versions[0] and i not in versions]
        self.files[versions[0] :] = [first | {"marks": first["marks"][:lost], "end": None}] * bool(
            lost
        )
        self.chunks, later_chunks = chunks(before), chunks(after)
        return later, later_chunks

    def _append(self, name: str, entry: dict[str, Any], chunks: Chunks) -> None:
        end = entry["end"]
        before = self.files[-1] if self.files else {"end": None}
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
        self.files.append(entry)
        if entry.get("sheet") == GOES_ON and self.chunks and not self.plan.chunk_by:
            latest, frame = self.chunks.pop()
            chunks = [(latest, pl.concat([frame, *(rows for _, rows in chunks)]))]
        self._join(chunks)

    def _join(self, chunks: Chunks) -> None:
        """A week or batch that goes on in the next file is one chunk."""
        if self.plan.period:
            merged = dict(self.chunks)
            for name, frame in chunks:
                merged[name] = pl.concat([merged[name], frame]) if name in merged else frame
            self.chunks = sorted(merged.items())  # a period's label sorts as its date does
            return
        if self.plan.chunk_by and chunks and self.chunks and self.chunks[-1][0] == chunks[0][0]:
            chunks[0] = chunks[0][0], pl.concat([self.chunks.pop()[1], chunks[0][1]])
        self.chunks += chunks
        time = self.plan.time
        if time and chunks and chunks[0][1][time].dtype == pl.Datetime:  # as the record has them
            self.chunks.sort(key=lambda chunk: chunk[1][time].to_numpy().max())


def from_source(frame: pl.DataFrame, number: int) -> pl.DataFrame:
    return frame.with_columns(pl.lit(number, pl.Int32).alias(SOURCE))


def labelled(frame: pl.DataFrame, categories: set[str]) -> pl.DataFrame:
    """Saved numbers as levels, in the columns that a new file showed to be choices."""
    numeric = [name for name in categories if frame[name].dtype != pl.String]
    return frame.with_columns(number_labels(frame[name].to_numpy()).alias(name) for name in numeric)
