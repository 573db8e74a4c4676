"""A column of times as instants: with zones applied, and the doubled hour of autumn told apart."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.errors import InputError
from driftopt.data.times import as_dates, as_seconds, date_text
from driftopt.files.dates import falls, looks_like_dates, to_times
from driftopt.files.numbers import to_numbers
from driftopt.files.table import RawTable

_ZONE = (
    r"(?i):\d\d(?:[.,]\d+)?\s*(?:[ap]\.?m\.?)?\s*(?<name>[a-z]{1,4})?"
    r"(?:(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)?$"
)
# Hours ahead of UTC. Names with several meanings, such as CST and BST, are left out.
_NAMED = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2}
_NAMED |= {"EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_HOUR, _DAY = 3600, 86_400
NAME_THE_ZONE = "Name the zone of the times that have none, as in --timezone Europe/Berlin."


@dataclass(frozen=True)
class Stamps:
    times: Array
    """Seconds since 1970 if `dated`, in UTC if `zoned`; else the file's numbers. NaN for none."""
    dated: bool
    zoned: bool = False


def read_stamps(
    table: RawTable, column: str, warnings: list[str], *, dated: bool, tags: Indices | None = None
) -> tuple[Stamps, Array]:
    """The column's instants, and the clock as it is written.

    With `dated`, numbers stand for dates. `tags` tells apart series that share the column.
    """
    cells = table.cells[column][:]
    if not (dated or looks_like_dates(cells.drop_nulls())):
        numbers = to_numbers(table, column)
        if not (table.dialect.expects_dates and _are_dates(table, column, numbers, warnings)):
            return Stamps(numbers, dated=False), numbers
    clock = as_seconds(to_times(table, column))
    ahead = _offsets(cells)
    local = np.isnan(ahead) & ~np.isnan(clock)
    zoned = bool(table.dialect.timezone) or 2 * local.sum() < (~np.isnan(clock)).sum()
    times = clock - np.nan_to_num(ahead, copy=False)
    if table.dialect.timezone and local.any():
        series = np.zeros(len(table), np.intp) if tags is None else tags
        times[local] = _in_utc(table, clock[local], series[local], warnings)
    elif local.any() and (~local & ~np.isnan(clock)).any():
        place = table.place(int(local.argmax()), column)
        warnings.append(f"{place} has no time zone, but other rows have one. {NAME_THE_ZONE}")
    elif not zoned and (row := _clock_put_back(clock)):
        warnings.append(
            f"{table.place(row, column)}: the clock is put back, so the rows of two hours get "
            f"mixed. {NAME_THE_ZONE}"
        )
    return Stamps(times, True, bool(zoned)), clock


def _are_dates(table: RawTable, column: str, numbers: Array, warnings: list[str]) -> bool:
    """Whether the numbers have the size of dates. A count of seconds might too, so it is said."""
    times = as_seconds(to_times(table, column))
    if np.isfinite(times).sum() <= 0.9 * np.isfinite(numbers).sum():
        return False
    first, last = map(date_text, (np.nanmin(times), np.nanmax(times)))
    warnings.append(
        f"The numbers in {column} of {table.name} are read as dates: {first} to {last}."
    )
    return True


def check_zone(name: str) -> None:
    try:
        pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(name).dt.base_utc_offset()
    except pl.exceptions.PolarsError:
        raise InputError(
            f"--timezone {name!r} is no known zone. Write it like Europe/Berlin or UTC."
        ) from None


def _offsets(cells: pl.Series) -> Array:
    """How many seconds each cell says it is ahead of UTC; NaN if it does not say."""
    if cells.dtype != pl.String or not cells.str.contains(r":\d.*[-+A-Za-z]").any():
        return np.where(_are_unix(cells), 0.0, np.nan)
    # A log has few different endings, however many rows.
    endings = cells.str.replace(r"^.*?\d:\d\d(:\d\d)?([.,]\d+)?", ":00")
    distinct = endings.drop_nulls().unique()
    name, sign, hours, minutes = distinct.str.extract_groups(_ZONE).struct.unnest()
    written = _HOUR * hours.cast(pl.Float64) + 60 * minutes.cast(pl.Float64).fill_null(0)
    written *= 1 - 2 * (sign == "-").cast(pl.Float64)
    name = name.str.to_uppercase()
    if set(name.drop_nulls()) <= set(_NAMED):  # GMT beside BST would shift only the winter
        named = name.replace_strict(_NAMED, default=None, return_dtype=pl.Float64)
        written = written.fill_null(_HOUR * named)
    ahead = endings.replace_strict(distinct, written, default=None, return_dtype=pl.Float64)
    return ahead.to_numpy(writable=True)


def _are_unix(cells: pl.Series) -> Mask:
    """Unix time is in UTC. The other dates that are numbers are smaller."""
    return cells.cast(pl.Float64, strict=False).to_numpy() >= 3e8


def _in_utc(table: RawTable, clock: Array, tags: Indices, warnings: list[str]) -> Array:
    """NaN for a time that the clocks skipped in spring."""
    zone, dates = table.dialect.timezone, pl.Series(as_dates(clock))
    early, late = (
        as_seconds(dates.dt.replace_time_zone(zone, ambiguous=each, non_existent="null").to_numpy())
        for each in pl.Series(["earliest", "latest"])
    )
    doubled = np.flatnonzero(late > early)
    if len(doubled) and falls(clock):
        doubled = doubled[::-1]
    for day in np.unique(clock[doubled] // _DAY):
        rows = doubled[clock[doubled] // _DAY == day]
        # Rows that stand together are in the order of time, not sorted by tag.
        together = np.ptp(rows) < len(rows) and (np.diff(clock[rows]) < 0).sum() == 1
        parts = [rows] if together else [rows[tags[rows] == tag] for tag in np.unique(tags[rows])]
        unsure = False
        for part in parts:
            second, sure = _second_pass(clock[part])
            early[part[second]] = late[part[second]]
            unsure |= not sure
        if unsure:
            warnings.append(
                f"{table.name}: the hour around {date_text(clock[rows[0]])} came twice in {zone}, "
                "and the order of the rows does not tell which is meant. Some may be an hour off."
            )
    return early


def _second_pass(clock: Array) -> tuple[Mask, bool]:
    """Which times of a doubled hour come after the clock was put back, and whether that is sure."""
    back = np.flatnonzero(np.diff(clock) < 0)
    if len(back) == 1:
        return np.arange(len(clock)) > back[0], True
    again = ~pl.Series(clock).is_first_distinct().to_numpy()
    return again, len(clock) == 2 and bool(again[1])


def _clock_put_back(clock: Array) -> int:
    """The row at which an orderly log steps back on a Sunday night; 0 if there is none."""
    steps = np.diff(clock)
    is_hourly = 2 * np.count_nonzero(steps == _HOUR) > len(steps)  # then one time comes twice
    back = np.flatnonzero(steps <= 0 if is_hourly else steps < 0)
    if len(back) > 20:
        return 0
    night = (clock[back] - 3 * _DAY) % (7 * _DAY) < 4 * _HOUR  # day 0 was a Thursday
    found = back[night & (steps[back] > -_HOUR)]
    return int(found[0]) + 1 if len(found) else 0
