"""Columns of levels, and how to tell them from columns of numbers."""

import re
import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from driftopt.core.arrays import Array
from driftopt.files.header import name_key
from driftopt.files.numbers import DURATION, declared_missing
from driftopt.files.table import Deferred, RawTable

_ERRORS = r"^#(N/A|NV|VALUE!|WERT!|DIV/0!|REF!|NAME\?|NUM!|NULL!)$"
_NO_READING = re.compile(r"(?i)[-+]?(nan|inf(inity)?)|n[/.]?a\.?|null|bad.*|err.*|no data|\W+")
_BARE_NUMBER = r"^[-+]?(0|[1-9]\d*)?([.,]\d+)*([eE][-+]?\d+)?$"
LONG_ID = r"^-?\d{13,}$"  # compared by its digits, since a float may lose the last ones
_SETTINGS = {"none", "auto", "off", "default"}  # words that stand among a setting's numbers
_FEW = 12


def label(value: object) -> str:
    """A level's one spelling: 2, 2.0 and "2" are the same level."""
    if isinstance(value, float):
        return repr(float(value) + 0.0).removesuffix(".0")
    return unicodedata.normalize("NFC", str(value).strip())


def means_no_reading(text: str) -> bool:
    return bool(_NO_READING.fullmatch(text) or re.match(_ERRORS, text))


def to_labels(table: RawTable, column: str, numbers: Array) -> pl.Series:
    """Each cell's level, given the column as numbers; null where there is none."""
    cells = table.cells[column][:]
    words = cells.cast(pl.String).str.normalize("NFC")
    absent = declared_missing(table, cells, cells.cast(pl.Float64, strict=False).to_numpy())
    absent |= words.str.contains(_ERRORS).fill_null(True).to_numpy()
    if cells.dtype != pl.String:
        absent |= np.isnan(numbers)
    # Only a bare number is respelt: the level "5 mm" keeps its unit, and the code 007 its zeros.
    bare = (words.str.contains(_BARE_NUMBER) & ~words.str.contains(LONG_ID)).fill_null(False)
    numeric = bare & pl.Series(~np.isnan(numbers))
    if numeric.any():
        words = number_labels(numbers).zip_with(numeric, words)
    return words.set(pl.Series(absent), None)


def number_labels(numbers: Array) -> pl.Series:
    distinct, codes = np.unique(numbers, return_inverse=True)
    return pl.Series([label(each) for each in distinct.tolist()], dtype=pl.String).gather(codes)


def word_counts(table: RawTable, column: str, numbers: Array) -> Counter[str]:
    """How often each text stands in the column, apart from the ways to say "no reading"."""
    cells = table.cells[column]
    if cells.dtype != pl.String:
        return Counter()
    unread = np.isnan(numbers)
    if not isinstance(cells, Deferred):  # a few times of day name shifts; many are durations
        shifts = cells.str.contains(DURATION).fill_null(False) & (cells.n_unique() <= _FEW)
        unread |= shifts.to_numpy()
    words = cells[np.flatnonzero(unread)].drop_nulls().rename("word")
    counts = words.filter(~words.str.contains(_ERRORS)).value_counts().rows()
    return Counter(
        {
            word: count
            for word, count in counts
            if not _NO_READING.fullmatch(word) and word not in table.dialect.missing
        }
    )


def holds_levels(numbers: Array, words: Counter[str]) -> bool:
    """Whether a column is a choice among levels, not numbers with some cells of text."""
    if not words:
        return False
    numbers = numbers[~np.isnan(numbers)]
    distinct = np.unique(numbers)
    if len(distinct) > max(_FEW, len(words)):
        return False
    if words.total() > len(numbers) or all(re.match(DURATION, word) for word in words):
        return True
    return bool((distinct % 1 == 0).all()) and any(word.lower() in _SETTINGS for word in words)


def look_alikes(levels: list[str]) -> list[list[str]]:
    """Groups of levels that differ only in case, width or a final stop."""
    groups: dict[str, list[str]] = {}
    for level in levels:
        groups.setdefault(name_key(level).rstrip("."), []).append(level)
    return [group for group in groups.values() if len(group) > 1]


def are_one_word(spellings: list[str]) -> bool:
    """Whether look-alikes are one word typed in several ways. CO and Co are not."""
    words = [each.rstrip(".") for each in spellings]
    return all(
        word.replace(" ", "").isalpha()
        and word in (word.lower(), word.upper(), word.title(), word.capitalize())
        and (len(word) > 2 or word.lower() == "on")
        for word in words
    )


def plain_levels(labels: list[str]) -> list[Any]:
    """Levels as numbers if all of them are numbers, and else as text."""
    numbers = pl.Series(labels, dtype=pl.String).cast(pl.Float64, strict=False).to_list()
    for text, number in zip(labels, numbers, strict=True):
        if number is None or not re.fullmatch(_BARE_NUMBER, text):
            return labels
    return [
        int(text) if re.fullmatch(LONG_ID, text) else int(each) if each.is_integer() else each
        for text, each in zip(labels, numbers, strict=True)
    ]
