"""The report on a study, from its results alone, in every form."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

from driftopt.core.errors import InputError, check_number, lookup, unknown
from driftopt.core.files import PathLike, csv_lines, replacing
from driftopt.reports import latex, tables
from driftopt.reports.comparison import TESTS, CellSummary, Comparison
from driftopt.reports.study_tables import PRINTED, VERDICTS, numbers_of, table_of
from driftopt.studies.metrics import COSTS
from driftopt.studies.results import Results

FORMS = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".txt": "terminal"}
FORMS |= {".html": "html", ".pdf": "pdf", ".xlsx": "excel"}
# On the page, since a panel takes a tenth of a second to draw. A PDF file gets every row.
MAX_DRAWN_ROWS, MAX_PANELS = 16, 80
MAX_RANKED = 50  # methods in a critical-difference diagram
_NAMED_FAILURES = 5


def form_of(path: PathLike) -> str:
    return lookup("kind of output file", Path(path).suffix.lower(), FORMS)


class StudyReport:
    """Tables, significance tests and figures. By default, those that the study itself names.

    Args:
        results: What `Study.run` returned, or the path of its results file.
        metrics: A table for each of these, such as "migd" or the label of your own metric.
        control: The label of the method that the others are tested against.
        level: The significance level of the tests.
        test: "rank-sum", or "signed-rank" to compare the runs seed by seed.
        problems: The labels of the problems to show.

    Raises:
        InputError: If a name is unknown, or no run has a metric that was asked for.

    Example:
        >>> report = StudyReport("study.sqlite", metrics=["migd_plus"], test="signed-rank")
        >>> print(report.latex())
        >>> report.write("tables.xlsx")
    """

    def __init__(
        self,
        results: Results | PathLike,
        *,
        metrics: Sequence[str] = (),
        control: str | None = None,
        level: float | None = None,
        problems: Sequence[str] = (),
        test: str | None = None,
    ) -> None:
        self.results = results = results if isinstance(results, Results) else Results(results)
        ranked = [each for each in results.methods if each not in results.plan["unranked"]]
        if control is not None and control not in ranked:
            raise unknown("control", control, ranked)
        self._control = control or results.plan["control"] or results.methods[0]
        level = results.plan["level"] if level is None else level
        self._level = check_number("level", level, 1e-12, 0.5)
        self._test = results.plan["test"] if test is None else test
        if self._test not in TESTS:
            raise unknown("test", test, TESTS)
        if strange := set(problems) - set(results.problems):
            raise unknown("problem", min(strange), results.problems)
        self._problems = [each for each in results.problems if each in problems or not problems]
        self.comparisons: list[Comparison] = []
        for metric in [metrics] if isinstance(metrics, str) else metrics:
            lookup("metric", metric, results.metrics)
            if not self._add({"metric": metric, "figures": True}) and results.finished:
                raise InputError(f"No run of this study has the metric {metric}.")
        if not metrics:
            self._add_usual()

    def _add_usual(self) -> None:
        if specs := self.results.plan["tables"]:
            for spec in specs:
                self._add(spec)
        else:
            tracking = self.results.plan["job"] == "track"
            self._add({"metric": "loss", "figures": True})
            scored = self._add({"metric": "migd" if tracking else "error", "figures": True})
            self._add({"metric": "ms"})
            self._add({"metric": "offline_error", "figures": True})
            if unscored := [each for each in self._problems if each not in scored]:  # no truth
                self._add(
                    {
                        "metric": "mhv" if tracking else "value",
                        "figures": True,
                        "problems": unscored,
                    }
                )
            usual = {each.metric for each in self.comparisons}
            for metric in self.results.plan["metrics"]:
                if metric not in usual:
                    self._add({"metric": metric})
        if all(each.metric != "evaluations" for each in self.comparisons):
            self._add({"metric": "evaluations"})

    def _add(self, spec: dict[str, Any]) -> set[str]:
        """Add the table unless it is empty, and return the problems in it."""
        shown = set(self._problems)
        problems = [each for each in spec.get("problems") or self._problems if each in shown]
        if not problems:
            return set()
        table = Comparison(
            self.results, spec | {"problems": problems}, self._control, self._level, self._test
        )
        self.comparisons += [table] * bool(table.rows)
        return {problem for problem, _ in table.rows}

    @cached_property
    def tables(self) -> list[tables.Table]:
        seeds, with_settings = len(self.results.seeds), len(self.results.settings) > 1
        return [table_of(each, seeds, with_settings) for each in self.comparisons]

    @property
    def introduction(self) -> list[str]:
        results = self.results
        made = f" Made with driftopt {', '.join(results.versions)}." * bool(results.versions)
        setting = f" Setting: {results.settings[0]}." * (len(results.settings) == 1)
        counts = f"{results.finished:,} of {results.planned:,} runs finished.{setting}{made}"
        return [each for each in (results.plan["description"], counts) if each]

    @property
    def warnings(self) -> list[str]:
        failures = self.results.failures
        lines = [f"Failed: {each}" for each in failures[:_NAMED_FAILURES]]
        if len(failures) > _NAMED_FAILURES:
            lines.append(f"{len(failures) - _NAMED_FAILURES:,} more runs failed.")
        return lines

    def terminal(self, width: int | None = None, color: bool = False) -> str:
        """The tables as plain text, in blocks of at most `width` letters; with `color`, in bold."""
        head = map(tables.one_line, [self.results.title, *self.introduction, *self.warnings])
        body = (tables.terminal(each, width, color) for each in self.tables)
        return "\n\n".join(["\n".join(head), *body]) + "\n"

    def markdown(self) -> str:
        """The tables as Markdown."""
        title, *head = map(
            tables.markdown_text, [self.results.title, *self.introduction, *self.warnings]
        )
        return "\n\n".join([f"## {title}", *head, *map(tables.markdown, self.tables)]) + "\n"

    def latex(self) -> str:
        """The tables as LaTeX floats, which need no package."""
        lines = [self.results.title, *self.introduction, *self.warnings]
        head = "\n".join(f"% {latex.text(line)}" for line in lines)
        return "\n\n".join([head, *map(latex.floats, self.tables)]) + "\n"

    def csv(self) -> str:
        """A line for each cell of each table, with all its numbers in full."""
        return csv_lines([_COLUMNS, *(each.values() for each in self._records())], ending="\n")

    def excel(self) -> bytes:
        """An .xlsx file: a sheet for each table, "Cells" with the lines of `csv`, and "Runs"."""
        from driftopt.reports.excel import Sheet, workbook

        head = [*self.introduction, *self.warnings]
        sheets = [
            Sheet(table.title, numbers_of(each), [table.title, *table.notes, *head])
            for each, table in zip(self.comparisons, self.tables, strict=True)
        ]
        runs = [each for each in self.results.rows() if each["problem"] in self._problems]
        names = list(dict.fromkeys(name for run in runs for name in run))
        cells = [_COLUMNS, *([*each.values()] for each in self._records())]
        sheets += [
            Sheet("Cells", cells),
            Sheet("Runs", [names, *([*map(run.get, names)] for run in runs)]),
        ]
        return workbook(sheets)

    def to_json(self) -> dict[str, Any]:
        """The counts of runs, the `failures`, and as `cells` the lines of `csv`."""
        results = self.results
        return {
            "title": results.title,
            "results": str(results.path),
            "planned": results.planned,
            "finished": results.finished,
            "failures": [
                each.cell._asdict() | {"seed": each.seed, "error": each.error}
                for each in results.failures
            ],
            "cells": list(self._records()),
        }

    def _records(self) -> Iterator[dict[str, Any]]:
        test = f"Wilcoxon {self._test}, Holm"
        for table in self.comparisons:
            for place, row in table.rows.items():
                for method, summary in row.items():
                    values = vars(summary) | {"mark": VERDICTS.get(summary.mark)}
                    cells = [table.title, table.metric, *place, method, *values.values()]
                    cells += [table.ranks.get(method), table.control, test, table.level]
                    blanked = (None if each != each else each for each in cells)  # NaN
                    yield dict(zip(_COLUMNS, blanked, strict=True))

    def figures(self, rows: int | None = None) -> Iterator[tuple[Any, str]]:
        """Matplotlib figures with their captions: of so many `rows`, then the `rank_diagrams`."""
        from driftopt.reports.study_figures import figures

        for table, problem, setting in self._drawn_rows()[:rows]:
            yield from figures(self.results, table, problem, setting)
        yield from self.rank_diagrams()

    def rank_diagrams(self) -> Iterator[tuple[Any, str]]:
        """A critical-difference diagram and its caption, for each table that ranks several rows.

        Example:
            >>> figure, caption = next(report.rank_diagrams())
            >>> figure.savefig("ranks.png", dpi=200)
        """
        from driftopt.reports.rank_diagram import rank_diagram

        for each in self.comparisons:
            if each.ranked_rows > 1 and len(each.ranks) <= MAX_RANKED and each.metric not in COSTS:
                yield rank_diagram(each)

    def _drawn_rows(self) -> list[tuple[Comparison, str, str]]:
        return [
            (table, problem, setting)
            for table in self.comparisons
            if (wanted := table.spec.get("figures"))
            for problem, setting in table.rows
            if wanted is True or problem in wanted
        ]

    def html(self) -> str:
        """One page with the tables and the figures, which needs no other file."""
        from driftopt.reports.page import data_url, figure_bytes, render

        drawn = self._drawn_rows()
        methods = max((len(table.methods) for table, _, _ in drawn), default=1)
        rows = min(MAX_DRAWN_ROWS, max(1, MAX_PANELS // methods))
        return render(
            "study.html",
            title=self.results.title,
            introduction=self.introduction,
            warnings=self.warnings,
            tables=self.tables,
            printed=PRINTED,
            figures=(
                (figure, caption, data_url(figure_bytes(figure, "pdf"), "application/pdf"))
                for figure, caption in self.figures(rows)
            ),
            left_out=max(0, len(drawn) - rows),
        )

    def pdf(self) -> bytes:
        """Every figure, one to a page."""
        from matplotlib.backends.backend_pdf import PdfPages

        from driftopt.reports.page import drawing

        content = io.BytesIO()
        with drawing(), PdfPages(content, metadata={"Creator": "driftopt"}) as pages:
            for figure, _ in self.figures():
                pages.savefig(figure)
            if not pages.get_pagecount():
                raise InputError("This report has no figures. Choose some with --metric.")
        return content.getvalue()

    def write(self, path: PathLike, form: str | None = None) -> None:
        """Write one form of the report.

        Args:
            path: A file that ends in .md, .tex, .csv, .txt, .html, .pdf or .xlsx.
            form: For another ending, the name of the method whose output is written, as in "latex".
        """
        if Path(path).exists() and Path(path).samefile(self.results.path):
            raise InputError(f"{path} is the results file itself; write the report elsewhere.")
        form = lookup("form", form or form_of(path), {each: each for each in FORMS.values()})
        content = getattr(self, form)()
        with replacing(path) as file:
            file.write(content if isinstance(content, bytes) else content.encode())


_COLUMNS = [
    "table",
    "metric",
    "problem",
    "setting",
    "method",
    *(f.name for f in fields(CellSummary)),
]
_COLUMNS += ["friedman_rank", "control", "test", "level"]
