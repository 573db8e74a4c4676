"""`driftopt backtest`: how well each chunk is predicted from the ones before it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from driftopt.cli.common import Report, print_json, progress
from driftopt.cli.logs import asks, files_json, reads_logs, rows_text, warn_of
from driftopt.cli.outputs import check_report, check_writable
from driftopt.cli.reading import Texts, check_not_an_input, several


@reads_logs
@asks
def command(
    state: Annotated[
        Path | None, typer.Option(help="Start from the chunks that `advise` saved; never written.")
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="Predict at most so many chunks.")] = 50,
    report: Report = None,
    title: Annotated[str | None, typer.Option(help="The title of that page.")] = None,
    map: Annotated[
        Texts, several("--map", "NAME=FIRST:LAST:STEP", "The page's range of context.")
    ] = None,
    # Accepted and unused, so that one settings file serves `advise` too.
    map_out: Annotated[Path | None, typer.Option(hidden=True)] = None,
    **options: Any,
) -> None:
    """Test on past logs how well the model predicts the next chunk."""
    from driftopt.advising.backtest import backtest
    from driftopt.advising.logs.logbook import Logbook
    from driftopt.advising.logs.question import Question
    from driftopt.reports.advice_text import backtest_text

    if report:
        check_writable(report)
    # Only the page gives advice, so only it reads the question.
    question = Question.of(options | {"map": map}) if report else Question()
    logbook = Logbook(options["files"] or [], options, question, state)
    check_not_an_input(report, [*logbook.paths, question.candidates, state, options["settings"]])
    check_report(report)
    warn_of(logbook, left_out=options["json"])
    with progress("Backtest") as on_step:
        result = backtest(logbook.advisor, max_steps=steps, on_step=on_step)
    if report:
        from driftopt.reports.advice import write_advice_page

        advice, points = logbook.recommend(), logbook.operating_map()
        write_advice_page(report, logbook, advice, points, title, result)
    if options["json"]:
        print_json(result.to_json() | files_json(logbook))
    else:
        print(backtest_text(result))
        print(rows_text(logbook))
