"""Dates and times as loggers and spreadsheets write them. `to_times` takes the clock as written."""

from contextlib import suppress
from datetime import date
from re import findall, fullmatch

import numpy as np
import polars as pl

from driftopt.core.errors import InputError
from driftopt.files.numbers import to_numbers
from driftopt.files.table import Column, RawTable

ORDERS = ("day-first", "month-first", "year-first")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_CLOCK = (
    r"(?i)^(?<day>.*?)(?:[T\s,_:]+(?<h>\d{1,2}):(?<m>\d\d)(?::(?<s>\d\d(?:[.,]\d+)?))?"
    r"\s*(?<half>[ap]\.?m\.?)?\s*(?:[a-z]{1,4})?(?:[-+]\d\d:?\d{0,2})?)?$"
)
_ISO_ZONE = r"(Z|[-+]\d\d:\d\d)"
_ISO = rf"\d{{4}}-\d\d-\d\d([T ])\d\d:\d\d(:\d\d(?:\.\d+)?)?{_ISO_ZONE}?"
_NEVER = np.datetime64("NaT", "ms")


def to_times(table: RawTable, column: str) -> np.ndarray:
    """The column as datetime64, NaT where a cell is no date."""
    cells = table.cells[column][:]
    if cells.dtype == pl.Datetime:
        return cells.to_numpy().astype(_NEVER.dtype)
    if (plain := _iso_times(cells)) is not None:
        return plain
    numbers = to_numbers(table, column) if _mostly_numbers(cells) else None
    if numbers is not None:
        return _from_numbers(numbers)
    readings = times_by_order(cells)
    if table.dialect.dates:
        return readings[table.dialect.dates]
    valid = {order: ~np.isnat(times) for order, times in readings.items()}
    best = max(ORDERS, key=lambda order: valid[order].sum())
    for rival in ORDERS:
        # A rival is out if some dates are impossible under it, and none need it.
        differs = valid[rival] & (readings[rival] != readings[best])
        needed = valid[rival] & ~valid[best] if rival != "year-first" else differs & False
        if needed.any() or (differs.any() and valid[rival].sum() == valid[best].sum()):
            first = int(np.argmax(needed if needed.any() else differs))
            raise InputError(
                f"{table.place(first, column)}: the dates could be {best} or {rival}. "
                f"Say which: --dates {best} or --dates {rival}."
            )
    return readings[best]


def times_by_order(text: pl.Series) -> dict[str, np.ndarray]:
    """The times under each order of day, month and year."""
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = (
        parts[name].str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0).to_numpy()
        for name in "hms"
    )
    half = parts["half"].str.to_lowercase().str.starts_with("p")
    hour = np.where(half.is_null(), hour, hour % 12 + 12 * half.fill_null(False).to_numpy())
    clock = np.round(1000 * (3600 * hour + 60 * minute + second)).astype("timedelta64[ms]")
    days = parts["day"].fill_null("")
    distinct = days.unique().to_list()  # a log has far fewer days than rows
    codes = days.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return {
        order: np.array([_day(each, order) for each in distinct], dtype=_NEVER.dtype)[codes] + clock
        for order in ORDERS
    }


def looks_like_dates(cells: Column) -> bool:
    """Whether most cells are dates written as such. A number may be anything."""
    if cells.dtype != pl.String or not len(cells) or _mostly_numbers(cells):
        return cells.dtype == pl.Datetime
    readings = times_by_order(_spread(cells))
    return any(np.isnat(times).mean() < 0.5 for times in readings.values())


def last_time(lead: Column) -> str | None:
    """When the log ends, if its first column tells that beyond doubt."""
    if _mostly_numbers(lead):
        return None
    ends = times_by_order(pl.concat([lead[:1], lead[-3:]]))
    times = {str(each[~np.isnat(each)].max()) for each in ends.values() if not np.isnat(each).all()}
    return times.pop() if len(times) == 1 else None


def runs_backwards(lead: Column) -> bool:
    """Whether the file's first column is a time that falls from row to row: newest first."""
    if not looks_like_dates(lead):
        return False
    sample = _spread(lead)
    orders = [t[~np.isnat(t)] for t in times_by_order(sample).values() if np.isnat(t).mean() < 0.1]
    return any(map(falls, orders)) and not any(falls(each[::-1]) for each in orders)


def falls(times: np.ndarray) -> bool:
    """Whether the newest comes first."""
    steps = np.diff(times).astype(float)
    return bool((steps < 0).sum() > 9 * (steps > 0).sum())


def _spread(cells: Column) -> pl.Series:
    return cells[:: max(1, len(cells) // 200)]


def _iso_times(cells: pl.Series) -> np.ndarray | None:
    """The usual case, many times quicker: nothing but times like 2024-03-25 14:30:00."""
    first = cells.drop_nulls().first() if cells.dtype == pl.String else None
    found = fullmatch(_ISO, first) if isinstance(first, str) else None
    if not found:
        return None
    form = f"%Y-%m-%d{found[1]}%H:%M" + ":%S%.f" * bool(found[2])
    clock = cells.str.replace(f"{_ISO_ZONE}$", "") if found[3] else cells
    times = clock.str.to_datetime(form, time_unit="ms", strict=False, cache=False)
    # Polars also takes a year of two digits, which may be a day.
    whole = times.null_count() == cells.null_count() and (times.dt.year() > 999).all()
    return times.to_numpy() if whole else None


def _day(text: str, order: str) -> date | None:
    parts = findall(r"\d+|[a-z]{3,}", text.lower())
    months = [_MONTHS.index(part[:3]) + 1 for part in parts if part[:3] in _MONTHS]
    numbers = [part for part in parts if part.isdigit()]
    if len(months) == 1 and len(numbers) == 1 and len(numbers[0]) == 4:  # March 2017
        fields = [numbers[0], str(months[0]), "1"]
    elif len(months) == 1 and len(numbers) == 2:
        year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        fields = [year, str(months[0]), day]
    elif found := fullmatch(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?)\.?)?", text):
        fields = [found[1], found[2], found[3] or "1"]
    elif found := fullmatch(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d\d|\d{4})", text):
        first, mark, second, third = found.groups()
        if mark == "." or order == "day-first":  # no convention puts the month first with dots
            fields = [third, second, first]
        elif order == "month-first":
            fields = [third, first, second]
        else:  # 17-03-10; with slashes a short year stands last
            fields = [first, second, third] if mark == "-" and len(first) == 2 else []
    else:
        return None
    with suppress(ValueError, OverflowError):
        y, m, d = map(int, fields)
        return date(y if y > 99 else y + (2000 if y < 69 else 1900), m, d)
    return None


def _mostly_numbers(cells: Column) -> bool:
    if cells.dtype != pl.String:
        return True
    return bool(2 * cells[:1000].str.contains(r"^\d+([.,]\d+)?$").sum() > min(len(cells), 1000))


def _from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Spreadsheet serial days, 20170310, or Unix seconds or milliseconds: their sizes differ."""
    times = np.full(len(numbers), _NEVER)
    for low, high, unit, origin in [
        (2e4, 8e4, 86_400_000, "1899-12-30"),
        (3e8, 5e9, 1000, "1970-01-01"),
        (3e11, 5e12, 1, "1970-01-01"),
    ]:
        within = (low <= numbers) & (numbers < high)
        steps = np.round(numbers[within] * unit).astype("timedelta64[ms]")
        times[within] = np.datetime64(origin) + steps
    compact = (numbers >= 19_000_101) & (numbers <= 21_991_231)
    digits = pl.Series(numbers[compact].astype(int)).cast(pl.String)
    times[compact] = digits.str.to_date("%Y%m%d", strict=False).to_numpy()
    return times
