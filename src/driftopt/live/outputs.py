"""Which files `--out` may write over."""

import csv
import io
from pathlib import Path

from driftopt.core.errors import InputError
from driftopt.core.files import csv_text
from driftopt.live.rig import ID, Rig

_LARGEST = 2**30  # bytes; no output is larger


def is_own_output(rig: Rig, file: Path) -> bool:
    """Whether it is a front or a sheet of this rig. A sheet with untold results is an error."""
    if file.stat().st_size > _LARGEST:
        return False
    if _is_untouched(rig, file.read_text(encoding="utf-8-sig", errors="replace")):
        return True
    from driftopt.live.results import holds_untold  # loads the readers, which takes a while

    try:
        untold = holds_untold(rig, file)
    except InputError:
        return False
    if untold:
        raise InputError(f"{file} holds results that were not told yet. Tell it, or name another.")
    return True


def _is_untouched(rig: Rig, text: str) -> bool:
    """Whether it is as `ask`, `front`, `pick` or `predict` wrote it."""
    names, results = rig.tracker.space.names, len(rig.results)

    def header(*columns: str) -> str:
        return csv_text({name: [] for name in columns})

    try:
        first, *rows = csv.reader(io.StringIO(text))
        measured = [cell for row in rows for cell in row[len(first) - results :]]
        if text.startswith(header(ID, *names, *rig.tracker.context, *rig.results)):
            return not any(measured)
        if text.startswith(header(*names, *rig.shown)):  # the user's own logs have these too
            return all(cell == repr(float(cell)) for row in rows for cell in row[len(names) :])
    except (csv.Error, ValueError):
        return False
    return (
        first[0].rstrip("_") == "basis" and all(row[:1] == ["predicted"] for row in rows)
        if first
        else False
    )
