"""A column of times as numbers, and lengths of time as people write them."""

import math
import re
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError, check_number, unknown
from driftopt.data.columns import LARGEST_VALUE, as_columns, as_numbers

_EPOCH = datetime(1970, 1, 1)
_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86_400),
    **dict.fromkeys(["w", "week", "weeks"], 604_800),
}
_PART = r"(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*"


def read_times(table: Any, name: str) -> tuple[Array, bool]:
    """Each row's time, NaN if it has none, and whether these are dates: seconds since 1970.

    A date with a zone is counted in UTC. The column may be the index of a pandas frame.
    """
    columns = as_columns(table)
    if name in columns:
        cells = columns[name]
    elif hasattr(table, "iloc") and name in table.index.names:
        cells = table.index.get_level_values(name)
    else:
        raise unknown("time column", name, columns)
    if getattr(getattr(cells, "dtype", None), "tz", None):  # pandas would make an object of each
        cells = cells.to_numpy(dtype="datetime64[us]")
    column = np.asarray(cells, dtype=object if isinstance(cells, list | tuple) else None)
    if column.ndim != 1 or column.dtype.kind in "mc":
        raise InputError(f"The time column {name!r} must hold one date or number for each row.")
    if column.dtype.kind == "M":
        return as_seconds(column), True
    if column.dtype.kind not in "biuf":
        cells = column.tolist()
        seconds = np.array([_seconds(cell) for cell in cells], dtype=float)
        undated = [
            cell for cell, time in zip(cells, seconds.tolist(), strict=True) if math.isnan(time)
        ]
        if len(cells) - len(undated) > sum(map(_is_number, undated)):
            return seconds, True
        column = np.array([cell if _is_number(cell) else None for cell in cells], dtype=object)
    numbers = as_numbers(column)
    return np.where(np.abs(numbers) < LARGEST_VALUE, numbers, np.nan), False


def as_seconds(dates: np.ndarray) -> Array:
    return (dates.astype("datetime64[us]") - np.datetime64(_EPOCH)) / np.timedelta64(1, "s")


def as_dates(seconds: Array) -> np.ndarray:
    return np.round(seconds * 1e6).astype(np.int64).astype("datetime64[us]")


def date_text(seconds: float) -> str:
    text = str(np.datetime64(round(seconds), "s")).replace("T", " ")
    return text.removesuffix(":00").removesuffix(" 00:00")


def read_duration(what: str, given: Any) -> tuple[float, bool]:
    """A length of time, and whether it came with a unit: it is then in seconds."""
    if isinstance(given, timedelta | np.timedelta64):
        return check_number(what, float(given / np.timedelta64(1, "s")), 0), True
    if isinstance(given, str):
        text = given.strip().lower()
        parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text) else []
        if parts and all(unit in _UNITS for _, unit in parts):
            return sum(float(count) * _UNITS[unit] for count, unit in parts), True
        if not _is_number(text):
            raise InputError(
                f"{what} is a length of time such as 4h, 30min or 2d, or a number; not {given!r}."
            )
        given = float(text)
    return float(check_number(what, given, 0)), False


def seconds_text(seconds: float) -> str:
    """In the largest unit of which it is a whole number, or at least two."""
    for unit in ("d", "h", "min"):
        count = seconds / _UNITS[unit]
        if count >= 2 or count == 1:
            return f"{round(count, 1):g} {unit}"
    return f"{seconds:.3g} s"


def _is_number(cell: Any) -> bool:
    try:
        return not isinstance(cell, np.datetime64 | np.timedelta64) and math.isfinite(float(cell))
    except (TypeError, ValueError):
        return False


def _seconds(cell: Any) -> float:
    if isinstance(cell, str):
        try:  # without a dash it is a number, though 20240301 would pass for a date
            cell = datetime.fromisoformat(cell.strip()) if "-" in cell or "T" in cell else None
        except ValueError:
            return math.nan
    elif isinstance(cell, np.datetime64):
        return float(as_seconds(np.array(cell)))
    elif not isinstance(cell, date | Real):
        cell = getattr(cell, "start_time", None)  # a pandas period
    if not isinstance(cell, date) or cell != cell:
        return math.nan
    if not isinstance(cell, datetime):
        cell = datetime(cell.year, cell.month, cell.day)
    return (cell - (_EPOCH.replace(tzinfo=UTC) if cell.tzinfo else _EPOCH)).total_seconds()
