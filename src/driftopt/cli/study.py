"""`driftopt study`: run what a study file asks for and its results file still lacks."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from driftopt.cli.common import Json, Report, Settings, progress
from driftopt.cli.report import Form, Format, Outputs, check_outputs, show

if TYPE_CHECKING:
    from driftopt.studies import Study

Workers = Annotated[
    int | None, typer.Option("--workers", min=1, help="Local processes. [default: one per core]")
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler instead."),
]
ResultsFile = Annotated[
    Path | None, typer.Option("--results", help="The SQLite file that holds the results.")
]
Runs = Annotated[int | None, typer.Option("--runs", min=1, help="Use the seeds 1 to this number.")]


def command(
    file: Annotated[Path, typer.Argument(help="The study, a TOML file.")],
    workers: Workers = None,
    scheduler: Scheduler = None,
    results: ResultsFile = None,
    runs: Runs = None,
    check: Annotated[bool, typer.Option("--check", help="Check the file; run nothing.")] = False,
    form: Form = Format.terminal,
    outputs: Outputs = None,
    report: Report = None,
    as_json: Json = False,
    settings: Settings = None,
) -> None:
    """Compare methods on problems. Running it again does only what is missing."""
    from driftopt.studies import Study

    study = Study.load(file, **({"seeds": runs} if runs else {}))
    if check:
        from driftopt.studies.plan import StudyPlan

        print(f"{file} is valid: {len(StudyPlan(study).cases) * len(study.seeds):,} runs.")
        return
    run_and_show(study, results, workers, scheduler, form, outputs, report, as_json)


def run_and_show(
    study: "Study",
    path: Path | None,
    workers: int | None,
    scheduler: str | None,
    form: Format,
    outputs: list[Path] | None,
    page: Path | None,
    as_json: bool,
) -> None:
    """The exit status is 1 if a run has failed."""
    from driftopt.reports.study import StudyReport

    def notify(message: str) -> None:
        print(message, file=sys.stderr)

    check_outputs(outputs, page, path or study.results)
    try:
        with progress("Runs") as update:
            results = study.run(
                path, workers=workers, scheduler=scheduler, progress=update, notify=notify
            )
    except KeyboardInterrupt:
        notify("Stopped. Finished runs are stored; the same command does the rest.")
        raise typer.Exit(130) from None
    if results.unused:
        notify(f"The file also keeps {results.unused:,} runs that are no part of this study.")
    show(StudyReport(results), form, outputs, page, as_json)
    if results.failures:
        notify(f"Failed runs: {len(results.failures):,}. `driftopt report --failures` says why.")
        raise typer.Exit(1)
