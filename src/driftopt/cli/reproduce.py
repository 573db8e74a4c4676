"""`driftopt reproduce`: run a paper's experiment from the study file that ships with driftopt."""

from pathlib import Path
from typing import Annotated

import typer

from driftopt.cli.common import Json, Report, Settings
from driftopt.cli.report import Form, Format, Outputs
from driftopt.cli.study import ResultsFile, Runs, Scheduler, Workers, run_and_show
from driftopt.core.errors import lookup

PAPERS = Path(__file__).parents[1] / "studies" / "papers"


def command(
    paper: Annotated[str, typer.Argument(help="rtlp, ktspi or cec2025.")],
    runs: Runs = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    results: ResultsFile = None,
    print_study: Annotated[
        bool, typer.Option("--print-study", help="Print the study file; run nothing.")
    ] = False,
    form: Form = Format.terminal,
    outputs: Outputs = None,
    report: Report = None,
    as_json: Json = False,
    settings: Settings = None,
) -> None:
    """Repeat a paper's experiment, 20 runs by default, and show its figures beside ours."""
    file = lookup("paper", paper, {each.stem: each for each in sorted(PAPERS.glob("*.toml"))})
    if print_study:
        print(file.read_text(encoding="utf-8"), end="")
        return
    from driftopt.studies import Study

    study = Study.load(file, **({"seeds": runs} if runs else {}))
    path = results or Path(f"{paper}.sqlite")
    run_and_show(study, path, workers, scheduler, form, outputs, report, as_json)
