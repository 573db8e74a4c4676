"""An operating map as a table for the terminal, and as CSV."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from driftopt.advising.advice import Advice
from driftopt.core.files import csv_lines
from driftopt.reports.advice_text import shown
from driftopt.reports.tables import Table, Text, terminal

_LAST_COLUMNS = "verdict", "covered by the log"


def map_text(points: Sequence[Advice], axes: Sequence[str], width: int | None = None) -> str:
    results = _results(points[0])
    rows = [
        [
            *(shown(each.context[name]) for name in axes),
            *(shown(value) for value in each.settings.values()),
            *(shown(each.predicted[name].value, 4) for name in results),
            each.verdict or "",
            "yes" if each.covered else "NO",
        ]
        for each in points
    ]
    header = [*axes, *points[0].settings, *results, "Verdict", "Covered"]
    table = Table("Operating map", header, len(axes), [[*map(Text, row)] for row in rows])
    if not all(each.covered for each in points):
        table.notes.append("NO: the log has no rows in such a context, so the row is a guess.")
    return terminal(table, width)


def map_csv(points: Sequence[Advice]) -> str:
    """The whole context, the settings, and each result with its 90 % interval."""
    first, results = points[0], _results(points[0])
    titles = [name + end for name in results for end in ("", " low", " high")]
    rows: list[list[Any]] = [[*first.context, *first.settings, *titles, *_LAST_COLUMNS]]
    for each in points:
        figures = [part for name in results for part in vars(each.predicted[name]).values()]
        marks = each.verdict, "yes" if each.covered else "no"
        rows.append([*each.context.values(), *each.settings.values(), *figures, *marks])
    return csv_lines(rows, ending="\n")


def is_map(file: Path) -> bool:
    """Whether `map_csv` wrote it."""
    with file.open("rb") as opened:
        return opened.readline(2**20).endswith(f",{','.join(_LAST_COLUMNS)}\n".encode())


def _results(advice: Advice) -> list[str]:
    return [name for name in advice.predicted if name not in advice.settings]
