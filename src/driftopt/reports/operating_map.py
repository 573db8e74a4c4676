"""An operating map as a table, and as CSV."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from driftopt.advising.advice import Advice
from driftopt.core.files import csv_lines
from driftopt.reports.rounding import Rounding
from driftopt.reports.tables import Table, Text

_LAST_COLUMNS = "verdict", "covered by the log"


def map_table(points: Sequence[Advice], axes: Sequence[str], rounding: Rounding) -> Table:
    results = _results(points[0])
    rows = [
        [
            *(rounding.setting(name, each.context[name]) for name in axes),
            *(rounding.setting(name, value) for name, value in each.settings.items()),
            *(rounding.result(name, each.predicted[name].value) for name in results),
            each.verdict or "",
            "yes" if each.covered else "NO",
        ]
        for each in points
    ]
    header = [*map(rounding.label, [*axes, *points[0].settings, *results]), "Verdict", "Covered"]
    table = Table("Operating map", header, len(axes), [[*map(Text, row)] for row in rows])
    if not all(each.covered for each in points):
        table.notes.append("NO: the log has no rows in such a context, so the row is a guess.")
    return table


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
