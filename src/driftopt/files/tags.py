"""Exports in which each tag has its own times: long ones, and wide ones with a time for each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from driftopt.core.arrays import Array, Mask
from driftopt.core.errors import InputError
from driftopt.core.files import PathLike
from driftopt.files.dates import looks_like_dates
from driftopt.files.flagged import FlaggedRows
from driftopt.files.header import name_key, own_time
from driftopt.files.labels import are_one_word
from driftopt.files.numbers import to_numbers
from driftopt.files.read import SUMMARY, read_table
from driftopt.files.stamps import NAME_THE_ZONE, Stamps, read_stamps
from driftopt.files.table import Dialect, RawTable
from driftopt.files.units import as_unit, units_of

_QUALITY = ["quality", "qual", "quality flag", "quality_flag", "flag", "status", "qualität"]
_UNIT = ["unit", "units", "uom", "engunits", "eng units", "einheit"]
_GOOD = r"(?i)^(good.*|g|ok|valid|normal|gut|(19[2-9]|2[01]\d)([.,]0+)?)$"  # 192 to 219 in OPC
_BAD = r"(?i)^(bad|uncertain|questionable|suspect|invalid|err|fail|schlecht)"


@dataclass
class Tags:
    """For each tag its `time`, `clock` as written, `cell` and `row` in the file, oldest first.

    A cell of bad quality is null.
    """

    table: RawTable
    """Without rows: it tells how the cells are written."""
    names: list[str]
    """Of all tags in the file."""
    dated: bool = False
    zoned: bool = False
    series: dict[str, pl.DataFrame] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)

    @property
    def span(self) -> tuple[float, float]:
        times = [each["time"] for each in self.series.values()]
        return min(each[0] for each in times), max(each[-1] for each in times)


@dataclass
class TagReader:
    """Reads the `wanted` tags. With `dated`, numbers in a time column stand for dates."""

    wanted: Sequence[str]
    time: str
    dated: bool
    dropped: FlaggedRows
    warnings: list[str]
    notes: list[str]

    def long(self, table: RawTable, columns: Sequence[str], good: Sequence[str]) -> Tags:
        """From a table that `read_long` gave."""
        tag, value = columns[:2]
        spelt = _texts(table.cells[tag][:])
        names = sorted(spelt.drop_nulls().unique())
        owners = {each: i for i, n in enumerate(self.wanted) for each in self._spellings(n, names)}
        numbers = [owners.get(name, -1) for name in names]
        codes = spelt.replace_strict(names, numbers, default=-1, return_dtype=pl.Int16).to_numpy()
        kept = codes >= 0
        tags = Tags(_emptied(table), names)
        stamps, clock = self._stamps(table, self.time, kept, codes)
        quality = next((n for n in [*columns[2:], *_QUALITY] if n in table.cells), None)
        cells = table.cells[value][:]
        if quality and quality not in (tag, value):
            bad = kept & _bad_quality(table, quality, kept, good)
            if bad.any():
                cells = cells.set(pl.Series(bad), None)
                first = table.place(int(bad.argmax()), quality)
                self.notes.append(f"Values of bad quality are missing: {bad.sum():,} ({first}).")
        unit = next((n for n in _UNIT if n in table.cells and n not in columns), None)
        for code, name in enumerate(self.wanted):
            rows = np.flatnonzero(kept & (codes == code))
            self._add(tags, name, table, rows, cells, stamps, clock)
            if unit and len(rows):
                written = _texts(table.cells[unit][rows].unique(maintain_order=True))
                units = [each for cell in written if (each := as_unit(table, cell))]
                tags.units |= {name: units[-1]} if units else {}
                if len(units) > 1:
                    self.warnings.append(
                        f"{table.name} has {name} in {' and in '.join(units[:3])}. "
                        "Values are not converted."
                    )
        return tags

    def paired(self, table: RawTable) -> Tags:
        """From a table for which `has_own_times` holds."""
        tags = Tags(_emptied(table), table.header)
        names = [name for name in self.wanted if name in table.cells]
        tags.units, heading = units_of(table, {name: to_numbers(table, name) for name in names})
        for name in names:
            column = own_time(name)
            kept = ~table.blank(column) & ~heading  # columns end unevenly
            stamps, clock = self._stamps(table, column, kept, None)
            if tags.series and stamps.zoned != tags.zoned and kept.any():
                raise InputError(
                    f"{table.name}: only some of its time columns have a zone. {NAME_THE_ZONE}"
                )
            self._add(tags, name, table, np.flatnonzero(kept), table.cells[name][:], stamps, clock)
        return tags

    def _spellings(self, tag: str, names: list[str]) -> list[str]:
        """Those of `names` that mean the tag. Flow and flow are one tag, but T and t are two."""
        alike = [name for name in names if name_key(name) == name_key(tag)]
        others = [name for name in alike if name != tag and name not in self.wanted]
        if tag not in alike or are_one_word(alike):
            return [name for name in alike if name == tag or name in others]
        self.warnings += [f"The tag {name!r} is not taken for {tag!r}." for name in others]
        return [tag]

    def _stamps(
        self, table: RawTable, column: str, kept: Mask, codes: np.ndarray | None
    ) -> tuple[Stamps, Array]:
        """Also clears in `kept` the rows that are broken or have no time."""
        for reason, rows in table.faults.items():
            if reason != SUMMARY:  # a tag may be called "Total flow"
                self.dropped.leave_out(table, kept, rows, reason)
        stamps, clock = read_stamps(table, column, self.warnings, dated=self.dated, tags=codes)
        reason = f"no date in {' '.join(column.split())}"
        self.dropped.leave_out(table, kept, np.isnan(stamps.times), reason, column)
        return stamps, clock

    def _add(
        self,
        tags: Tags,
        name: str,
        table: RawTable,
        rows: np.ndarray,
        cells: pl.Series,
        stamps: Stamps,
        clock: Array,
    ) -> None:
        if not len(rows):
            return
        rows = rows[np.argsort(stamps.times[rows], kind="stable")]
        columns = {"time": stamps.times[rows], "clock": clock[rows], "cell": cells[rows]}
        series = pl.DataFrame(columns | {"row": table.rows[rows].astype(np.int32)})
        twice = pl.col("time") == pl.col("time").shift(-1)
        differing = series.filter(twice & (pl.col("cell") != pl.col("cell").shift(-1)))
        if len(differing):
            hint = f" Was the clock put back? {NAME_THE_ZONE}" * (stamps.dated and not stamps.zoned)
            self.warnings.append(
                f"{table.name} has two values of {name} for one time, first in row "
                f"{differing['row'][0]} ({len(differing):,} in all). The later row counts.{hint}"
            )
        tags.series[name] = series.filter(~twice.fill_null(False))
        tags.dated, tags.zoned = stamps.dated, stamps.zoned


def read_long(file: PathLike, columns: Sequence[str], time: str, dialect: Dialect) -> RawTable:
    """`columns` name the tag, the value and perhaps the quality."""
    taken = {name_key(name) for name in [*columns, time]}
    optional = [name for name in [*_QUALITY, *_UNIT] if name not in taken]
    return read_table(file, [*columns, time], replace(dialect, time=None), optional, as_text=True)


def has_own_times(table: RawTable, time: str) -> bool:
    """A column like "mixing time" may be a duration, beside the one date of each row."""
    own = [each[:].drop_nulls() for n, each in table.cells.items() if n.endswith(own_time(""))]
    dated = looks_like_dates(table.cells[time][:].drop_nulls())
    return bool(own) and all(looks_like_dates(each) == dated for each in own if len(each))


def pooled(files: list[Tags]) -> list[Tags]:
    """Files with different tags for the same period are one export."""
    pools: list[Tags] = []
    for tags in files:
        start, end = tags.span
        for pool in pools:
            overlap = start <= pool.span[1] and pool.span[0] <= end
            alike = (pool.dated, pool.zoned) == (tags.dated, tags.zoned)
            if overlap and alike and not pool.series.keys() & tags.series.keys():
                pool.series |= tags.series
                pool.units |= tags.units
                pool.names = [*pool.names, *tags.names]
                pool.table.tag_files.update(dict.fromkeys(tags.series, tags.table.name))
                break
        else:
            pools.append(tags)
    return pools


def _emptied(table: RawTable) -> RawTable:
    rows, lead = np.zeros(0, int), table.lead[:0]
    return replace(table, cells={}, rows=rows, lead=lead, faults={}, tag_files={})


def _texts(cells: pl.Series) -> pl.Series:
    """A workbook's tag 101 is a number."""
    return cells if cells.dtype == pl.String else cells.cast(pl.String).str.strip_suffix(".0")


def _bad_quality(table: RawTable, column: str, kept: Mask, good: Sequence[str]) -> Mask:
    """A blank flag is good. Systems differ on whether 0 or 1 is, so that must be said."""
    flags = _texts(table.cells[column][:])
    seen = flags.filter(kept).drop_nulls().unique().sort()
    if good:
        fine = seen.str.to_lowercase().is_in([each.strip().lower() for each in good])
    else:
        fine = seen.str.normalize("NFKC").str.contains(_GOOD)
    if not fine.any() and not seen.str.contains(_BAD).all():
        if good or len(seen) > 1 or flags.filter(kept).has_nulls():
            raise InputError(
                f"{table.name}: the quality column {column!r} holds {', '.join(seen[:8])}. "
                "Say which of these mark good values, as in --good 0."
            )
        fine = ~fine  # one flag throughout tells nothing
    return flags.is_in(seen.filter(~fine).to_list()).fill_null(False).to_numpy()
