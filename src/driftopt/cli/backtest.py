"""`driftopt backtest`: how well each chunk is predicted from the ones before it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from driftopt.cli.common import print_json, progress, warn
from driftopt.cli.logs import files_json, reads_logs, rows_text, warn_of
from driftopt.cli.reading import Texts

# Accepted and unused, so that one settings file serves the other commands too.
_UNUSED = typer.Option(hidden=True)


@reads_logs
def command(
    state: Annotated[
        Path | None, typer.Option(help="Start from the chunks that `advise` saved; never written.")
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="Predict at most so many chunks.")] = 50,
    at: Annotated[Texts, _UNUSED] = None,
    current: Annotated[Texts, _UNUSED] = None,
    max_move: Annotated[Texts, _UNUSED] = None,
    pin: Annotated[Texts, _UNUSED] = None,
    candidates: Annotated[Path | None, _UNUSED] = None,
    map: Annotated[Texts, _UNUSED] = None,
    map_out: Annotated[Path | None, _UNUSED] = None,
    report: Annotated[Path | None, _UNUSED] = None,
    **options: Any,
) -> None:
    """Test on past logs how well the model predicts the next chunk."""
    from driftopt.advising.backtest import backtest
    from driftopt.advising.logs.logbook import Logbook
    from driftopt.reports.advice_text import backtest_text

    logbook = Logbook(options["files"] or [], options, state=state)
    warn_of(logbook, left_out=options["json"])
    if report:
        warn(f"backtest writes no page; {report} is left to `driftopt advise`.")
    with progress("Backtest") as on_step:
        result = backtest(logbook.advisor, max_steps=steps, on_step=on_step)
    if options["json"]:
        print_json(result.to_json() | files_json(logbook))
    else:
        print(backtest_text(result))
        print(rows_text(logbook))
