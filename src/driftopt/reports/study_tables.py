"""A comparison laid out as a paper's table, with the notes that say how to read it."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from driftopt.reports.comparison import CellSummary, Comparison
from driftopt.reports.tables import Bold, Table, Text
from driftopt.studies.metrics import COSTS
from driftopt.studies.statistics import EXACT_UP_TO

PRINTED = "  as printed"
# Words, since a spreadsheet takes +, - and = for the start of a formula.
VERDICTS = {"+": "better", "-": "worse", "=": "same"}


def table_of(comparison: Comparison, seeds: int, with_settings: bool) -> Table:
    labels = ["Problem", "Setting"] if with_settings else ["Problem"]
    table = Table(comparison.title, [*labels, *comparison.methods], len(labels))
    costs = comparison.metric in COSTS

    def named(name: str, cells: list[Text]) -> list[Text]:
        return [Text(name), *[Text("")] * (len(labels) - 1), *cells]

    def add_footer(name: str, text: Callable[[str], str]) -> None:
        table.footer.append(named(name, [Text(text(method)) for method in comparison.methods]))

    def marks(method: str) -> str:
        counts = Counter(row[method].mark for row in comparison.rows.values())
        if method == comparison.control:
            return "control"
        return (
            " / ".join(str(counts[mark]) for mark in "+-=") if method in comparison.ranked else ""
        )

    def spent(method: str) -> str:
        means = [row[method].evaluations for row in comparison.rows.values() if row[method].runs]
        return f"{sum(means) / len(means):,.0f}" if means else ""

    for place, row in comparison.rows.items():
        cells = [_cell(each, seeds, comparison.metric) for each in row.values()]
        cells = [Text(cell.text) for cell in cells] if costs else cells
        table.body.append([*map(Text, place[: len(labels)]), *cells])
        if any(each.printed for each in row.values()):
            table.body.append(named(PRINTED, [Text(each.printed) for each in row.values()]))
    if costs:
        table.notes = [f"Mean per run, over {_runs(seeds)}."]
        return table
    if len(comparison.ranked) > 1:
        add_footer("Marks + / - / =", marks)
    if ranks := comparison.ranks:
        add_footer("Friedman rank", lambda name: f"{ranks[name]:.2f}" if name in ranks else "")
    add_footer("Evaluations", spent)
    table.notes = _notes(comparison, seeds)
    return table


def numbers_of(comparison: Comparison) -> Iterator[list[Any]]:
    """The table for a spreadsheet: each method's mean and, of a score, its deviation and mark."""
    if comparison.metric in COSTS:
        yield ["Problem", "Setting", *comparison.methods]
        yield from (
            [*place, *(s.mean for s in row.values())] for place, row in comparison.rows.items()
        )
        return
    titles = ([name, f"{name}: deviation", f"{name}: mark"] for name in comparison.methods)
    yield ["Problem", "Setting", *chain(*titles)]
    for place, row in comparison.rows.items():
        cells = (
            [Bold(s.mean) if s.best else s.mean, s.deviation, VERDICTS.get(s.mark)]
            for s in row.values()
        )
        yield [*place, *chain(*cells)]
    if comparison.ranks:
        ranks = ([comparison.ranks.get(name), None, None] for name in comparison.methods)
        yield ["Friedman rank", None, *chain(*ranks)]


def _cell(summary: CellSummary, seeds: int, metric: str) -> Text:
    if not summary.runs:
        return Text("none")
    mean, deviation = summary.mean, summary.deviation
    if metric == "evaluations":
        text = f"{mean:,.0f}"
    elif summary.runs == 1 or metric == "seconds":
        text = _number(mean, 4)
    else:
        # Enough digits to reach the deviation's first, or close means would look equal.
        needed = math.log10(abs(mean) / deviation) + 1.5 if mean and deviation else 0
        text = f"{_number(mean, min(max(4, int(needed)), 8))} ({_number(deviation, 2)})"
    if summary.runs < seeds:
        text += f" [n={summary.runs}]"
    return Text(text, summary.best, summary.mark)


def _number(value: float, digits: int) -> str:
    if not 1e-4 <= abs(value) < 10 ** (digits + 3):
        return f"{value:.{digits - 1}e}" if value else "0"
    return f"{value:.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def _runs(count: int) -> str:
    return f"{count:,} run{'s' * (count != 1)}"


def _notes(comparison: Comparison, seeds: int) -> list[str]:
    better = " or ".join("lower" if sign > 0 else "higher" for sign in comparison.signs)
    direction = f"{better} is better" + ", as the problem has it" * (len(comparison.signs) > 1)
    notes = [f"Mean (standard deviation) of {_runs(seeds)}; {direction}."]
    if any(each.runs < seeds for row in comparison.rows.values() for each in row.values()):
        notes.append("[n=...] and 'none' show where runs are missing, failed or have no score.")
    if len(comparison.ranked) > 1:
        paired = comparison.test == "signed-rank"
        exact = seeds * (1 if paired else 2) <= EXACT_UP_TO
        notes += [
            "The best mean of a row is highlighted.",
            f"Marks: better (+), worse (-) or not shown to differ (=) against "
            f"{comparison.control}, by the two-sided Wilcoxon {comparison.test} test "
            f"({'paired by seed, ' * paired}{'exact' if exact else 'normal approximation'}) "
            f"with Holm's correction within the row, at level {comparison.level:g}.",
        ]
    if comparison.underpowered:
        rows = f"In {comparison.underpowered:,} of {len(comparison.rows):,} rows"
        notes.append(f"{rows} the runs are too few for any difference to reach that level.")
    if comparison.ranked_rows > 1:
        notes.append(
            f"Friedman ranks are means over {comparison.ranked_rows:,} rows (1 is best); "
            f"chi-squared test of equal ranks: p = {comparison.friedman_p:.2g}."
        )
    if unranked := [each for each in comparison.methods if each not in comparison.ranked]:
        notes.append(f"Run under other settings, so not ranked or tested: {', '.join(unranked)}.")
    return [*notes, "Evaluations are the mean per run."]
