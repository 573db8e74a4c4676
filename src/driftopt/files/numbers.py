"""Numbers as people and spreadsheets write them.

Most cells can be read in one way only: 1,5 and 1.5 and 1.234,5. Those like 1,234 are read by the
decimal mark that the rest of the column shows, or else the rest of the file.
"""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.files.table import Column, Deferred, RawTable, words_where

_MARKS = {"point": (".", ","), "comma": (",", ".")}  # decimal, thousands
# Numbers in which the mark {0} cannot be grouping thousands.
_TELL = (
    r"^\s*[-+]?(?:\d*[{0}](?:\d\d?|\d{{4,}}|\d+[eE][-+]?\d+)"
    r"|(?:0|\d{{4,}}|\d+(?:[{1}]\d{{3}})+)[{0}]\d+)\s*$"
)
_TELLS = {mark: _TELL.format(*marks) for mark, marks in _MARKS.items()}
DURATION = r"^(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$"
_TELLING = 5_000  # cells that are asked for the decimal mark first
FIRST_ROWS = 20
_UNIT = r"^[-+−]?[\d.,]+(\s*[%°]\S*|\s+[^\d\s]\S*)$"
_CURRENCY = r"(\p{Sc})"  # unlike other units, it may stand before the digits


def to_numbers(table: RawTable, column: str) -> Array:
    """The column as floats: NaN where a cell is blank, text, infinite or declared missing.

    The array may be the table's own, and read-only.
    """
    cells = table.cells[column]
    if isinstance(cells, Deferred) and cells.values is not None:
        values = cells.values
    else:
        values = _parse(table, column) if cells.dtype == pl.String else _floats(cells[:])
    absent = np.isinf(values) | declared_missing(table, cells, values)
    return np.where(absent, np.nan, values) if absent.any() else values


def declared_missing(table: RawTable, cells: Column, values: Array) -> np.ndarray:
    """Which cells are a sentinel, by their text or by their value (-200 is also -200.0)."""
    if not table.dialect.missing:
        return np.zeros(len(table), dtype=bool)
    sentinels = pl.Series([each.strip() for each in table.dialect.missing], dtype=pl.String)
    numbers = _floats(sentinels.str.replace(",", "."))
    # A logger of single precision stores -999.9 as -999.9000244.
    with np.errstate(over="ignore"):
        found = np.isin(values, [*numbers, *numbers.astype(np.float32)])
    if cells.dtype == pl.String:
        found |= words_where(cells, lambda text: text.is_in(sentinels.to_list()))
    return found


def _floats(cells: pl.Series) -> Array:
    chunks = cells.cast(pl.Float64, strict=False).get_chunks()
    return np.concatenate([each.to_numpy() for each in chunks])  # with one copy


def _parse(table: RawTable, column: str) -> Array:
    cells, declared = table.cells[column][:], table.dialect.decimal
    hint = declared or first_mark(cells.head(FIRST_ROWS).drop_nulls().to_list())
    if hint and (plain := plain_numbers(cells, hint)) is not None:
        return plain
    mark = declared or _shown_mark(cells.head(_TELLING))
    if mark and mark != hint and (plain := plain_numbers(cells, mark)) is not None:
        return plain

    if 2 * cells.head(_TELLING).str.contains(DURATION).sum() > cells.head(_TELLING).count():
        parts = cells.str.extract_groups(DURATION).struct.unnest().cast(pl.Float64).to_numpy()
        return parts @ np.array([3600.0, 60.0, 1.0])

    text = _tidy(cells)
    readings = {mark: _read(text, mark) for mark in _MARKS}
    point, comma = readings.values()
    doubtful = (point < comma) | (point > comma)
    if np.array_equal(point, comma, equal_nan=True):
        return point
    mark = mark or _shown_mark(text) or _shown_mark(table.sample) or _likelier(point, comma)
    if mark is None and doubtful.any():
        mark = _customary(table, text, doubtful)
        if mark is None:
            first = int(np.argmax(doubtful))
            raise InputError(
                f"{table.place(first, column)} could be {point[first]:g} or {comma[first]:g}. "
                "Name the decimal mark: --decimal point or --decimal comma."
            )
    values, other = (comma, point) if mark == "comma" else (point, comma)
    # A lone 1.5 among decimal commas is clear. 9,887,715 among them is damage, not millions.
    stray = np.isnan(values) & ~np.isnan(other)
    if stray.any():
        single = (text.str.count_matches("[.,]") == 1).fill_null(False).to_numpy()
        values[stray & single] = other[stray & single]
    return values


def first_mark(cells: Iterable[str]) -> str | None:
    """If all numbers of a column fit one mark, the first that shows it speaks for them."""
    return next((m for cell in cells for m in _TELLS if re.match(_TELLS[m], cell)), None)


def plain_numbers(cells: pl.Series, mark: str) -> Array | None:
    """The usual case: nothing but numbers with this mark, and words like "Bad"."""
    if mark == "comma" and cells.str.contains(".", literal=True).any():
        return None
    text = cells.str.replace(",", ".", literal=True) if mark == "comma" else cells
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        others = cells.filter(numbers.is_null())
        if others.str.contains(r"\p{N}").any():
            return None
    return _floats(numbers)


def _tidy(cells: pl.Series) -> pl.Series:
    """Without what does not change the value: a unit, digit groups, other minus signs."""
    if not cells.str.contains(r"[^-\d.,eE]|\d-|[^\x00-\x7f]").any():
        return cells
    units = cells.str.extract(_UNIT).drop_nulls()
    if 2 * len(units) > cells.count() and units.str.strip_chars().n_unique() == 1:
        cells = cells.str.strip_suffix(units[0].strip()).str.strip_chars()
    currencies = cells.str.extract(_CURRENCY).drop_nulls()
    if 2 * len(currencies) > cells.count() and currencies.n_unique() == 1:
        cells = cells.str.replace(rf"\s*{_CURRENCY}\s*", "")
    odd = cells.str.contains(r"[^-0-9.,eE]|-$").arg_true()
    tidied = (
        cells.gather(odd)
        .str.normalize("NFKC")
        .str.replace(r"^'", "")
        .str.replace_all("[−–]", "-")
        .str.replace(r"^\(([\d.,\s]+)\)$|^([\d.,\s]+)-$", "-${1}${2}")
        .str.replace(r"^([-+]?\d{1,3})[ '’](\d{3})(?:[ '’](\d{3}))?(?:[ '’](\d{3}))?\b", "$1$2$3$4")
        .str.replace(r"(\d)[dD]([-+]\d+)$", "${1}e$2")  # Fortran's exponent
    )
    return cells.clone().scatter(odd, tidied)


def _read(text: pl.Series, mark: str) -> Array:
    """The values under one convention, NaN where a cell breaks it."""
    decimal, group = _MARKS[mark]
    grouped = text.str.contains(group, literal=True).fill_null(False)
    if grouped.any():
        legal = rf"^[-+]?[1-9]\d{{0,2}}([{group}]\d{{3}})+([{decimal}]\d*)?$"
        text = text.set(grouped & ~text.str.contains(legal), None)
        text = text.str.replace_all(group, "", literal=True)
    return _floats(text.str.replace(decimal, ".", literal=True) if decimal != "." else text)


def _likelier(point: Array, comma: Array) -> str | None:
    """The convention under which more cells are numbers."""
    lead = int(np.isnan(comma).sum()) - int(np.isnan(point).sum())
    return None if lead == 0 else "point" if lead > 0 else "comma"


def _shown_mark(cells: pl.Series) -> str | None:
    """The mark that most of the telling cells have. 9,887,715 tells nothing: it may be damage."""
    point, comma = (cells.str.contains(each).sum() for each in _TELLS.values())
    return None if point == comma else "point" if point > comma else "comma"


def _customary(table: RawTable, text: pl.Series, doubtful: np.ndarray) -> str | None:
    """The mark that the separator implies, for a file in which no number shows it."""
    if text.filter(doubtful).str.contains(",").any():
        return "comma" if table.separator == ";" else None
    # 950 beside 1.200 may be thousands; a file with commas between cells is not written so.
    mixed = text.str.contains(r"^-?\d{3}$").any()
    return "point" if table.separator == "," or not (mixed or table.separator == ";") else None
