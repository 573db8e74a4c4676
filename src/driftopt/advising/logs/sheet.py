"""The sheet of trials that `suggest` writes, and that is read back as a log once filled in."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from driftopt.advising.advice import Trial
from driftopt.advising.logs.plan import LogPlan
from driftopt.core.files import csv_text
from driftopt.files.header import name_key

# The title of the last column says whether the rows join the latest chunk.
GOES_ON, OPENS = "purpose of the trial", "purpose of the trial (next chunk)"
_LARGEST = 2**24  # bytes; no sheet is larger


def sheet_kind(header: Sequence[str]) -> str | None:
    return next((each for each in (GOES_ON, OPENS) if each in header), None)


def sheet_text(plan: LogPlan, trials: Sequence[Trial], next_chunk: bool) -> str:
    """It has every column that reading it back needs. What is not planned is left blank."""
    tested = [column for each in plan.conditions for column in each.columns]
    names: dict[str, str] = {}
    for name in [*plan.inputs, *filter(None, [plan.time]), *plan.chunk_by, *tested]:
        names.setdefault(name_key(name), name)
    rows = [trial | trial.context for trial in trials]
    columns: dict[str, list[Any]] = {
        name: [row.get(name, "") for row in rows]
        for name in [*(each for each in names.values() if each not in plan.targets), *plan.targets]
    }
    return csv_text(columns | {OPENS if next_chunk else GOES_ON: [each.purpose for each in trials]})


def is_blank_sheet(plan: LogPlan, file: Path) -> bool:
    """Whether it is a sheet in which no result has been entered, and nothing added."""
    if file.stat().st_size > _LARGEST:
        return False
    try:
        text = file.read_text(encoding="utf-8-sig")
        header, *rows = csv.reader(io.StringIO(text))
    except (csv.Error, ValueError):
        return False
    results = slice(-1 - len(plan.targets), -1)
    titles = [name.removeprefix("'") for name in header[results]]
    is_ours = titles == plan.targets and bool(sheet_kind(header[-1:]))
    return is_ours and all(len(row) == len(header) and not any(row[results]) for row in rows)
