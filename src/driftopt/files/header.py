"""Finding the header: it is the row that holds the names that the user asked for."""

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


def likeness(row: Sequence[Any], wanted: Sequence[str]) -> tuple[int, int]:
    """How much a row looks like the header: the names it holds, then its count of words."""
    keys = {name_key(cell) for cell in row}
    words = sum(key[:1].isalpha() or key[:1] == "%" for key in keys)
    return len(keys & {name_key(name) for name in wanted}), words


def find_header(rows: Sequence[Sequence[Any]], wanted: Sequence[str]) -> tuple[int, Any]:
    """The index of the row most like the header, and its likeness."""
    best, most = 0, (0, 0)
    for index, row in enumerate(rows):
        if (score := likeness(row, wanted)) > most:
            best, most = index, score
        elif most[0] == len(wanted) and sum(name_key(each)[-1:].isdigit() for each in row) > 1:
            break  # the data have begun; before them, a list of tags may hold the names too
    return best, most


def locate(
    file: str, header: Sequence[Any], wanted: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, int]:
    """Each name's position in the header. Optional names that it lacks are left out."""
    keys = [name_key(cell) for cell in header]
    positions = {}
    for name in [*wanted, *optional]:
        found = [i for i, key in enumerate(keys) if key == name_key(name)]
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
            raise _absent(file, name, [str(cell).strip() for cell in header if name_key(cell)])
    return positions


def _absent(file: str, name: str, header: list[str]) -> InputError:
    if not header:
        return InputError(f"{file} is empty.")
    known = {name_key(cell): cell for cell in header}
    key = name_key(name)
    nearest = get_close_matches(key, known, n=1) or [each for each in known if key in each]
    hint = f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(repr(cell[:80]) for cell in header[:40]) + ", ..." * (len(header) > 40)
    return InputError(f"{file} has no column {name!r}.{hint} Its columns: {listed}.")
