"""Comparisons as users type them: "TEY>100", "10<AT<=30", "mode==auto or mode==hand"."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from driftopt.core.errors import InputError
from driftopt.data.roles import Range
from driftopt.files.dates import to_times
from driftopt.files.header import name_key
from driftopt.files.labels import LONG_ID, label, to_labels
from driftopt.files.numbers import to_numbers
from driftopt.files.table import RawTable
from driftopt.files.typed import typed_number

_TESTS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_SPELLINGS = {"=": "==", "<>": "!=", "≤": "<=", "≥": ">=", "≠": "!=", "=<": "<=", "=>": ">="}
_SIGN = re.compile(r"(<=|>=|==|!=|<>|=<|=>|[<>=≤≥≠])")
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")


@dataclass(frozen=True)
class Predicate:
    column: str
    sign: str
    value: str

    def __str__(self) -> str:
        return f"{self.column}{self.sign}{self.value}"

    @property
    def number(self) -> float:
        return typed_number(self.value, repr(str(self)))

    def test(self, table: RawTable) -> tuple[np.ndarray, np.ndarray]:
        """Which rows meet it, and which have no value to compare."""
        compare = _TESTS[self.sign]
        if _ISO_DATE.fullmatch(self.value):
            try:
                moment = np.datetime64(self.value)
            except ValueError:
                raise InputError(f"{str(self)!r}: {self.value} is not a date.") from None
            times = to_times(table, self.column)
            if "D" in moment.dtype.str:  # "up to 31 March" includes that day's hours
                times = times.astype(moment.dtype)
            return compare(times, moment) & ~np.isnat(times), np.isnat(times)
        numbers = to_numbers(table, self.column)
        if self.sign not in ("==", "!="):
            return compare(numbers, self.number), np.isnan(numbers)
        labels = to_labels(table, self.column, numbers)
        blank = labels.is_null().to_numpy()
        if re.fullmatch(LONG_ID, self.value):
            equal = (labels == self.value).fill_null(False).to_numpy()
        elif _NUMBER.fullmatch(self.value):
            equal = np.isclose(numbers, self.number, rtol=1e-12, atol=0)  # 55.199999999999996
            if (~np.isnan(numbers)).mean() > 0.5:
                blank = np.isnan(numbers)
        else:
            matches = labels == label(self.value)
            if not matches.any():
                matches = labels.str.to_lowercase() == label(self.value).lower()
            equal = matches.fill_null(False).to_numpy()
            blank = blank & False  # a blank status is not "shutdown"
        return compare(equal, True) & ~blank, blank


def parse_predicates(text: str) -> list[Predicate]:
    """One comparison, or the two of a range such as 10<AT<30."""
    parts = [part.strip() for part in _SIGN.split(text, maxsplit=2)]
    signs = [_SPELLINGS.get(sign, sign) for sign in parts[1::2]]
    mirrored = signs[0].translate(str.maketrans("<>", "><")) if signs else ""
    is_value = _NUMBER.fullmatch(parts[0]) or _ISO_DATE.fullmatch(parts[0])
    if len(parts) == 5 and is_value and parts[2]:
        return [Predicate(parts[2], mirrored, parts[0]), Predicate(parts[2], signs[1], parts[4])]
    if len(parts) == 3 and is_value and parts[2] and not _NUMBER.fullmatch(parts[2]):
        return [Predicate(parts[2], mirrored, parts[0])]
    if not signs or not parts[0] or not parts[2] and len(parts) == 3:
        raise InputError(f'{text!r} is not a comparison. Write it like "TEY>100", in quotes.')
    value = _SIGN.split(text, maxsplit=1)[2].strip()  # a level may itself hold "="
    return [Predicate(parts[0].strip("`\"'"), signs[0], value.strip("\"'"))]


def limit_ranges(texts: Iterable[str], known: Iterable[str]) -> dict[str, Range]:
    """Each limited column's lowest and highest value, under its `known` spelling if it has one."""
    names = list(known)
    spellings = {name_key(name): name for name in names}
    ranges: dict[str, Range] = {}
    for each in (each for text in texts for each in parse_predicates(text)):
        if each.sign in ("==", "!="):
            raise InputError(f'--limit {str(each)!r} must be like "CO<=3" or "5<=pH<=7".')
        name = each.column
        name = name if name in names else spellings.setdefault(name_key(name), name)
        low, high = ranges.get(name, (None, None))
        if "<" in each.sign:
            high = each.number if high is None else min(high, each.number)
        else:
            low = each.number if low is None else max(low, each.number)
        if low is not None and high is not None and low > high:
            raise InputError(f"The limits on {name} exclude each other: {low:g} and {high:g}.")
        ranges[name] = low, high
    return ranges


class Condition:
    """Comparisons joined by "and" and "or"; "and" binds first."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.alternatives = [
            [each for part in _split(either, "and|&&?") for each in parse_predicates(part)]
            for either in _split(text, r"or|\|\|?")
        ]
        self.columns = [each.column for both in self.alternatives for each in both]

    def test(self, table: RawTable) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Which rows meet it, and by column the other rows that had no value to compare."""
        met = np.zeros(len(table), dtype=bool)
        blanks: dict[str, np.ndarray] = {}
        for predicates in self.alternatives:
            results = {each: each.test(table) for each in predicates}
            met |= np.all([passed for passed, _ in results.values()], axis=0)
            blanks |= {each.column: blank for each, (_, blank) in results.items()}
        return met, {column: blank & ~met for column, blank in blanks.items()}


def _split(text: str, word: str) -> list[str]:
    """At the word, unless it is part of a name, as in "Oil and grease<5"."""
    parts = [""]
    pieces = re.split(rf"(?i)(\s+(?:{word})\s+)", text)
    for index, piece in enumerate(pieces):
        if index % 2 and _SIGN.search(parts[-1]) and _SIGN.search("".join(pieces[index:])):
            parts.append("")
        else:
            parts[-1] += piece
    return parts
