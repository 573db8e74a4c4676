"""`driftopt report`: tables, tests and figures from a study's results file."""

import shutil
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from driftopt.cli.common import Json, Report, Settings, print_json
from driftopt.cli.outputs import check_report
from driftopt.cli.reading import check_not_an_input

if TYPE_CHECKING:
    from driftopt.reports.study import StudyReport


class Format(StrEnum):
    terminal = "terminal"
    markdown = "markdown"
    latex = "latex"
    csv = "csv"


Form = Annotated[Format, typer.Option("--format", help="The form of the tables that are printed.")]
Outputs = Annotated[
    list[Path] | None,
    typer.Option(
        "--output",
        help="Also write this file: .md, .tex, .csv, .xlsx, .txt, .html, or .pdf for figures.",
    ),
]


def command(
    results: Annotated[Path, typer.Argument(help="A results file, or the study file beside it.")],
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric",
            help="migd, migd_plus, mgd, spacing, ms, mhv, mhvd, loss, offline_error, "
            "error_before_change, error, value, evaluations, seconds, or the label of your own.",
        ),
    ] = None,
    control: Annotated[
        str | None, typer.Option("--control", help="The method that the others are tested against.")
    ] = None,
    level: Annotated[
        float | None, typer.Option("--level", help="Of the tests. [default: the study's, 0.05]")
    ] = None,
    test: Annotated[
        str | None,
        typer.Option("--test", help="rank-sum, or signed-rank to pair the runs by seed."),
    ] = None,
    problems: Annotated[
        list[str] | None, typer.Option("--problem", help="Show only these problems.")
    ] = None,
    number: Annotated[
        int | None, typer.Option("--study", help="An earlier study in the file, counted from 1.")
    ] = None,
    failures: Annotated[
        bool, typer.Option("--failures", help="Print the failed runs' tracebacks instead.")
    ] = False,
    form: Form = Format.terminal,
    outputs: Outputs = None,
    report: Report = None,
    as_json: Json = False,
    settings: Settings = None,
) -> None:
    """Show a study's results: tables, significance tests and figures."""
    from driftopt.reports.study import StudyReport
    from driftopt.studies import Results

    if results.suffix == ".toml":
        from driftopt.studies import Study

        results = Study.load(results).results or results
    check_outputs(outputs, report, results)
    stored = Results(results, number)
    if failures:
        texts = (
            f"{each}\n\n{each.error.partition(chr(10))[2].strip()}" for each in stored.failures
        )
        print("\n\n".join(texts) or "No run has failed.")
        return
    if number is None and len(stored.studies) > 1:
        count = len(stored.studies)
        print(f"This is the last of the file's {count} studies; see --study.", file=sys.stderr)
    summary = StudyReport(
        stored,
        metrics=metrics or (),
        control=control,
        level=level,
        problems=problems or (),
        test=test,
    )
    show(summary, form, outputs, report, as_json)


def check_outputs(outputs: list[Path] | None, page: Path | None, results: Path | None) -> None:
    """Before the runs, not after them."""
    from driftopt.reports.study import form_of

    for path, form in [*((each, form_of(each)) for each in outputs or []), (page, "html")]:
        check_not_an_input(path, [results])
        check_report(path, form)


def show(
    report: "StudyReport",
    form: Format,
    outputs: list[Path] | None,
    page: Path | None,
    as_json: bool,
) -> None:
    if as_json:
        print_json(report.to_json())
    elif form == Format.terminal and sys.stdout.isatty():
        print(report.terminal(shutil.get_terminal_size().columns, color=True), end="")
    else:
        print(getattr(report, form)(), end="")
    for path in outputs or []:
        report.write(path)
    if page:
        report.write(page, "html")
