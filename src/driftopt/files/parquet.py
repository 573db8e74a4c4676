"""Parquet files, with the types that pandas adds."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from driftopt.core.errors import InputError
from driftopt.files.header import locate
from driftopt.files.table import Dialect, RawTable, check_size, first_of, trimmed

_PERIOD = "pandas.period"
# The periods of pandas that are counted from 1970: NumPy's unit for each.
_PERIODS = {"Y-DEC": "Y", "Q-DEC": "3M", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}


def read_parquet(
    path: Path, wanted: Sequence[str], optional: Sequence[str], dialect: Dialect
) -> RawTable:
    # Otherwise one column in a zone like +05:30 makes polars refuse the whole file.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    if pl.get_extension_type(_PERIOD) is None:  # polars 1 would give a bare count
        pl.register_extension_type(_PERIOD, pl.Extension)
    name = str(path)
    try:
        scan = pl.scan_parquet(path.resolve(), glob=False)
        schema = scan.collect_schema()
        header = schema.names()
        positions = locate(name, header, wanted, optional, dialect.time)
        count = scan.select(pl.len()).collect().item()  # from the footer: nothing is unpacked yet
        check_size(name, "rows", count)
        check_size(name, "cells in use", count * len(positions))
        # pandas shows its index first, but stores it last.
        leading = [each for each in [*_index(path), header[0]] if _can_lead(schema.get(each))][:1]
        stored = scan.select(pl.nth(sorted({*map(header.index, leading), *positions.values()})))
        plain = {each.name: _plain(name, each) for each in stored.collect()}
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is not a readable Parquet table ({cause}).") from error
    first = plain[leading[0]] if leading else pl.repeat(None, count, dtype=pl.String, eager=True)
    return RawTable(
        name=name,
        dialect=dialect,
        cells={key: plain[header[at]] for key, at in positions.items()},
        header=header,
        rows=np.arange(1, count + 1),
        lead=first_of([first]),
        faults={},
        sample=pl.Series(dtype=pl.String),
    )


def _index(path: Path) -> list[str]:
    with path.open("rb") as file:
        notes = json.loads(pl.read_parquet_metadata(file).get("pandas", "{}"))
    return [each for each in notes.get("index_columns", []) if isinstance(each, str)]


def _can_lead(kind: pl.DataType | None) -> bool:
    return isinstance(kind, pl.String | pl.Date | pl.Datetime) or bool(_period_unit(kind))


def _period_unit(kind: pl.DataType | None) -> str | None:
    if isinstance(kind, pl.BaseExtension) and kind.ext_name() == _PERIOD:
        return _PERIODS.get(json.loads(kind.ext_metadata() or "{}").get("freq"))
    return None


def _plain(file: str, column: pl.Series) -> pl.Series:
    """As numbers or as text, like the columns of the other formats."""
    kind = column.dtype
    if unit := _period_unit(kind):
        counts = column.ext.storage()
        starts = counts.fill_null(0).to_numpy().astype(f"datetime64[{unit}]")
        column = pl.Series(starts.astype("datetime64[ms]")).set(counts.is_null(), None)
    elif kind.is_nested() or isinstance(kind, pl.BaseExtension):
        raise InputError(
            f"{file}, column {column.name!r} is of the type {kind}. Store it as numbers, text or "
            "dates."
        )
    elif isinstance(kind, pl.Duration):
        return column.dt.total_microseconds() / 1e6
    elif isinstance(kind, pl.Datetime) and (
        zone := re.fullmatch(r"([-+])(\d\d):?(\d\d)", kind.time_zone or "")
    ):
        minutes = int(f"{zone[1]}1") * (60 * int(zone[2]) + int(zone[3]))
        utc = column.to_physical().cast(pl.Datetime(kind.time_unit))
        column = utc.dt.offset_by(f"{minutes}m").cast(pl.String) + zone[0]
    elif kind == pl.Float32:  # through its digits, so that 0.1 stays 0.1
        return column.cast(pl.String).cast(pl.Float64)
    elif kind.is_numeric():
        numbers = column.cast(pl.Float64)
        if kind.is_float() or not (numbers.abs() >= 1e15).any():  # a long id keeps its digits
            return numbers
    return trimmed(column.cast(pl.String))
