"""Log files of any form as tables with one row for each time."""

import glob
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from driftopt.advising.logs.intake import Remarks, Source
from driftopt.advising.logs.plan import LogPlan
from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.data.times import date_text
from driftopt.files.header import absent, name_key
from driftopt.files.pivot import Ending, carry, pivot
from driftopt.files.read import read_table
from driftopt.files.stamps import read_stamps
from driftopt.files.table import Dialect, RawTable, check_size
from driftopt.files.tags import TagReader, Tags, has_own_times, pooled, read_long


class LogReader:
    """With `dated`, numbers in the time column stand for dates."""

    def __init__(self, plan: LogPlan, dialect: Dialect, remarks: Remarks, *, dated: bool) -> None:
        self.plan, self.dialect, self.remarks, self.dated = plan, dialect, remarks, dated

    def logs(
        self,
        files: Sequence[Path],
        endings: list[Ending],
        joined: Sequence[str],
        held: Callable[[str, Array], Array],
        *,
        whole: bool,
    ) -> list[Source]:
        """A file may lack some of the results, but the files of a `whole` log not all the same one.

        The `joined` columns come from other files; `held` gives such an input at given times.
        """
        plan, time = self.plan, self.plan.time or ""
        needed = [column for each in plan.conditions for column in each.columns] + plan.chunk_by
        wanted = list(dict.fromkeys([*plan.kept, *needed]))
        optional = [name for name in wanted if name in [*plan.targets, *joined]]
        optional = [name for name in optional if name not in needed]
        read, rows = [], 0
        for path in files:
            read.append(each := self._read(path, wanted, optional, time))
            rows += (
                sum(map(len, each.series.values())) if isinstance(each, Tags) else len(each.table)
            )
            check_size("The log", "rows", rows)
        exports = sorted(pooled([each for each in read if isinstance(each, Tags)]), key=_start)
        pivoted = {id(tags): self._pivoted(tags, wanted, time, endings) for tags in exports}
        sources = [each if isinstance(each, Source) else pivoted.get(id(each)) for each in read]
        found = [each for each in sources if each]
        check_size("The log", "cells in use", sum(len(each.table) for each in found) * len(wanted))
        lacking = Counter(n for each in found for n in wanted if n not in each.table.cells)
        for source in found:
            table = source.table
            names = [name for name in wanted if name not in table.cells]
            no_result = not joined and set(plan.targets) <= set(names)
            for name in names:
                if name in joined and name in optional:
                    fill = held(name, source.times) if name in plan.inputs else None
                    source.fill(name, fill)
                    source.joined.add(name)
                elif name not in optional or no_result or (whole and lacking[name] == len(found)):
                    raise absent(table.name, name, table.header, source.kind)
                else:
                    self.remarks.warnings.append(
                        f"{table.name} has no {source.kind} {name!r}, so no such readings."
                    )
                    source.fill(name, None)
        for first, second in combinations(plan.columns if found else (), 2):
            cells = found[0].table.cells
            if name_key(first) == name_key(second) and cells[first][:].equals(cells[second][:]):
                raise InputError(f"{first!r} and {second!r} are one column; give it one role.")
        return found

    def laboratory(self, path: Path) -> Source:
        """A file with some of the results or of the context."""
        plan = self.plan
        names, time = [*plan.targets, *plan.context], plan.join_time or plan.time or ""
        try:
            source = self._read(path, [time, *names], names, time)
        except InputError as error:
            if f"no column {time!r}" not in str(error):
                raise
            raise InputError(f"{error} Name its time with --join-time.") from None
        if isinstance(source, Tags):
            source = self._source(source, time, names, {})
        if not source.numbers:
            raise absent(source.table.name, names[0], source.table.header, source.kind)
        return source

    def _read(self, path: Path, wanted: list[str], optional: list[str], time: str) -> Source | Tags:
        plan, remarks = self.plan, self.remarks
        names = [name for name in wanted if name_key(name) != name_key(time)]
        reader = TagReader(
            names, time, self.dated, remarks.dropped, remarks.warnings, remarks.notes
        )
        refusal = None
        if plan.long:
            try:
                table = read_long(path, plan.long_columns, time, self.dialect)
            except InputError as error:  # a laboratory's file may be wide beside a long log
                refusal = error
            else:
                return self._checked(reader.long(table, plan.long_columns, plan.good), names)
        try:
            table = self._wide(path, wanted, optional, time)
        except InputError as error:
            raise (refusal if refusal and set(names) - set(optional) else error) from None
        if time and has_own_times(table, time):
            return self._checked(reader.paired(table), names)
        stamps = read_stamps(table, time, remarks.warnings, dated=self.dated)[0] if time else None
        self.dated |= bool(stamps and stamps.dated)
        return Source(table, [n for n in plan.columns if n in table.cells], stamps)

    def _wide(self, path: Path, wanted: list[str], optional: list[str], time: str) -> RawTable:
        dialect = replace(self.dialect, time=time or None)
        try:  # all names at once find the right sheet, and its header, most surely
            return read_table(path, wanted, dialect)
        except InputError:
            return read_table(path, [n for n in wanted if n not in optional], dialect, optional)

    def _checked(self, tags: Tags, names: list[str]) -> Tags:
        if not tags.series:
            if {*map(name_key, names)} & {*map(name_key, tags.names)}:
                raise InputError(f"No row can be used. Left out: {self.remarks.dropped}.")
            raise absent(tags.table.name, names[0], tags.names, "tag")
        self.dated |= tags.dated
        return tags

    def _pivoted(self, tags: Tags, wanted: list[str], time: str, endings: list[Ending]) -> Source:
        results, (start, end) = self.plan.targets, tags.span
        before = carry(tags, results, endings)
        held = {
            name: before["last"][name_key(name)][1]
            for name in wanted
            if name_key(name) in before["last"] and name not in results
            if name not in tags.series or tags.series[name]["time"][0] > start
        }
        source = self._source(tags, time, results, held)
        gap = start - before["end"]
        if held and gap > (max(end - start, before["end"] - before["start"])) / 4:
            ends = [date_text(t) if tags.dated else f"{t:g}" for t in (before["end"], start)]
            self.remarks.warnings.append(
                f"Nothing is logged from {ends[0]} to {ends[1]}, where {tags.table.name} begins. "
                f"The last values of {', '.join(held)} are taken to hold; is a file missing?"
            )
        elif held:
            source.since = before["end"]
        # The time under another spelling, as --chunk-by or --where may have it.
        spellings = [name for name in wanted if name_key(name) == name_key(time)]
        cells = {**source.table.cells, **dict.fromkeys(spellings, source.table.cells[time])}
        source.table = replace(source.table, cells=cells)
        tags.series.clear()  # to free the memory
        return source

    def _source(self, tags: Tags, time: str, results: list[str], held: dict[str, object]) -> Source:
        table, stamps = pivot(tags, time, results, held)
        source = Source(table, [n for n in self.plan.columns if n in table.cells], stamps)
        source.units = tags.units
        return source


def _start(tags: Tags) -> float:
    return tags.span[0]


def matching(file: Path) -> list[Path]:
    """A pattern's files, with log_2 before log_10. Settings files and Windows pass patterns on."""
    if file.exists() or not re.search(r"[*?]", str(file)):
        return [file]

    def natural(name: str) -> list[int | str]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]

    if not (names := glob.glob(str(file).replace("[", "[[]"))):
        raise InputError(f"No file matches {file}.")
    return [Path(name) for name in sorted(names, key=natural)]
