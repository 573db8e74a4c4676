"""Values as users type them in options: AT=12, TIT=1050:1100, catalyst=Pd,Ni."""

import csv
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

from driftopt.core.errors import InputError
from driftopt.files.header import match_name, name_key


def typed_number(text: str, where: str) -> float:
    try:
        if math.isfinite(value := float(text.replace("−", "-"))):
            return value
    except ValueError:
        pass
    hint = " Write decimals with a point." if "," in text else ""
    raise InputError(f"{where}: {text.strip()!r} is not a number.{hint}")


def typed_range(text: str, where: str) -> tuple[float, float]:
    if text.count(":") != 1:
        raise InputError(f"{where}: write the range as LOW:HIGH, not {text!r}.")
    low, high = (typed_number(each, where) for each in text.split(":"))
    if low > high:
        raise InputError(f"{where}: the bounds are swapped; {low:g} is above {high:g}.")
    return low, high


def typed_series(text: str, where: str, most: int) -> list[float]:
    """FIRST:LAST:STEP with both ends included, or numbers between commas."""
    if ":" not in text:
        return [typed_number(each, where) for each in text.split(",")]
    if text.count(":") != 2:
        raise InputError(f"{where}: write FIRST:LAST:STEP, like 0:30:10, not {text!r}.")
    ends, _, size = text.rpartition(":")
    (first, last), step = typed_range(ends, where), typed_number(size, where)
    if step <= 0 or last - first > most * step:
        raise InputError(f"{where}: the step must be above 0, and give at most {most:,} values.")
    count = math.ceil((last - first) / step - 1e-9)
    return [*(float(Decimal(repr(first)) + i * Decimal(repr(step))) for i in range(count)), last]


def typed_levels(text: str) -> list[str]:
    """Separated by commas; a level that holds one stands in double quotes."""
    return [each.strip() for each in next(csv.reader([text], skipinitialspace=True), [])]


def assignments(
    option: str, texts: Iterable[str], known: Iterable[str] | None = None, kind: str = "column"
) -> dict[str, str]:
    """The values of options like NAME=VALUE, under the `known` names' own spelling."""
    names = None if known is None else list(known)
    keys = {name_key(name) for name in names or ()}
    values: dict[str, str] = {}
    for text in texts:
        signs = [i for i, character in enumerate(text) if character == "="]
        if not signs or not text[: signs[0]].strip():
            raise InputError(f"{option} takes NAME=VALUE, not {text!r}.")
        # Names and levels may both hold "=".
        at = next((i for i in signs if name_key(text[:i]) in keys), signs[0])
        name, value = text[:at].strip(), text[at + 1 :].strip()
        if names is not None:
            name = match_name(f"{kind} in {option}:", name, names)
        if values.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name!r} twice: {values[name]} and {value}.")
    return values


def named_numbers(
    option: str, texts: Iterable[str], known: Iterable[str] | None = None, kind: str = "column"
) -> dict[str, float]:
    """Like `assignments`, where every value is a number."""
    values = assignments(option, texts, known, kind)
    return {name: typed_number(text, f"{option} {name}") for name, text in values.items()}


def split_pins(pins: Sequence[str], known: Sequence[str], kind: str) -> tuple[list[str], list[str]]:
    """Of options like --pin feed and --pin feed=150: the names without a value, and the rest."""
    keys = {name_key(name) for name in known}
    bare = [text for text in pins if name_key(text) in keys or "=" not in text]
    names = [match_name(f"{kind} in --pin:", text, known) for text in bare]
    return names, [text for text in pins if text not in bare]
