"""Finding the header: it is the row that holds the names that the user asked for."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from driftopt.core.errors import InputError, unknown


def name_key(name: Any) -> str:
    """What two spellings of a name share, whatever their case and spaces."""
    if isinstance(name, float) and name.is_integer():  # a workbook's header cell 101
        name = int(name)
    text = unicodedata.normalize("NFKC", "" if name is None else str(name))
    # The apostrophe is the mark that keeps a spreadsheet from running a name as a formula.
    return " ".join(text.casefold().split()).lstrip("'\ufeff")


def match_name(kind: str, name: str, known: Iterable[str]) -> str:
    """The one of `known` that `name` spells."""
    known = list(known)
    matches = [each for each in known if name_key(each) == name_key(name)]
    if name not in known and len(matches) != 1:
        raise unknown(kind, name, known)
    return name if name in known else matches[0]


def _likeness(row: Sequence[Any], wanted: set[str]) -> tuple[int, int]:
    """How much a row looks like the header: the names it holds, then its count of words."""
    keys = {name_key(cell) for cell in row}
    words = sum(key[:1].isalpha() or key[:1] == "%" for key in keys)
    return len(keys & wanted), words


def find_header(rows: Sequence[Sequence[Any]], wanted: Sequence[str]) -> tuple[int, Any]:
    """The index of the row most like the header, and its likeness."""
    best, most, keys = 0, (0, 0), {name_key(name) for name in wanted}
    for index, row in enumerate(rows):
        if (score := _likeness(row, keys)) > most:
            best, most = index, score
        elif most[0] == len(wanted) and sum(name_key(each)[-1:].isdigit() for each in row) > 1:
            break  # the data have begun; before them, a list of tags may hold the names too
    return best, most


def own_time(name: str) -> str:
    """The name under which a tag's own time column is read. No header can spell it."""
    return f"{name}\ttime"


def locate(
    file: str,
    header: Sequence[Any],
    wanted: Sequence[str],
    optional: Sequence[str] = (),
    time: str | None = None,
) -> dict[str, int]:
    """Each name's position in the header. Optional names that it lacks are left out.

    If the header has the `time` several times over, each name's `own_time` is located too.
    """
    keys = [name_key(cell) for cell in header]
    tags = [name for name in [*wanted, *optional] if name_key(name) != name_key(time)]
    if time and len(clocks := _time_columns(keys, tags, time)) > 1:
        positions = locate(file, header, [n for n in wanted if n in tags], optional)
        own = {own_time(n): _clock_of(n, at, clocks, keys) for n, at in positions.items()}
        main = keys.index(name_key(time)) if name_key(time) in keys else min(clocks)
        shared = keys[main] == name_key(time) and set(own.values()) <= {main}
        return positions | {n: main for n in wanted if n not in tags} | ({} if shared else own)
    positions = {}
    for name in [*wanted, *optional]:
        spelt = name_key(name)
        found = [i for i, key in enumerate(keys) if key == spelt]
        if len(found) > 1:  # such as T and t
            found = [i for i in found if str(header[i]).strip() == name.strip()] or found
        if len(found) > 1:
            raise InputError(
                f"{file} has several columns named {name!r} (columns {found[0] + 1} and "
                f"{found[1] + 1}). Rename one of them."
            )
        if found:
            positions[name] = found[0]
        elif name in wanted:
            raise absent(file, name, header)
    return positions


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name_key(name))).removesuffix(" value")


def _time_columns(keys: list[str], tags: list[str], time: str) -> dict[int, str]:
    """The columns like "Time", "Time.1" and "NOX time": for each, the tag that it names or ""."""
    names = sorted(map(_words, tags), key=len, reverse=True)

    def parts(key: str) -> tuple[str, str]:
        text = f" {_words(key)} "
        tag = next((n for n in names if f" {n} " in text and f" {n} " != text), "")
        return tag, re.sub(r"( duplicated)? ?\d+$", "", text.replace(f" {tag} ", " ", 1).strip())

    stem, taken = parts(time)[1], {name_key(name) for name in tags}
    found = {at: parts(key) for at, key in enumerate(keys) if key and key not in taken}
    return {at: tag for at, (tag, rest) in found.items() if rest == stem}


def _clock_of(name: str, position: int, clocks: dict[int, str], keys: list[str]) -> int:
    """The time column that names the tag, or else the nearest on the side where times stand."""
    named = [at for at, tag in clocks.items() if tag == _words(name)]
    others = named or [at for at, tag in clocks.items() if not tag] or list(clocks)
    filled = [at for at, key in enumerate(keys) if key]
    follow = filled[-1] in others and filled[0] not in others
    return min(others, key=lambda at: ((at > position) != follow, abs(at - position)))


def absent(file: str, name: str, names: Sequence[Any], kind: str = "column") -> InputError:
    header = [str(cell).strip() for cell in names if name_key(cell)]
    if not header:
        return InputError(f"{file} is empty." if kind == "column" else f"{file} names no {kind}.")
    known = {name_key(cell): cell for cell in header}
    key = name_key(name)
    nearest = get_close_matches(key, known, n=1) or [each for each in known if key in each]
    hint = f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
    has_tags = any(each.startswith(("tag", "variable", "signal")) for each in known)
    if not nearest and kind == "column" and has_tags and "value" in known:
        hint = " If a column names the tag of each value, say so: --long TAG,VALUE."
    listed = ", ".join(repr(cell[:80]) for cell in header[:40]) + ", ..." * (len(header) > 40)
    return InputError(f"{file} has no {kind} {name!r}.{hint} Its {kind}s: {listed}.")
