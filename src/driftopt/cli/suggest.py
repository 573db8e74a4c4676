"""`driftopt suggest`: the trials that would teach most, as a sheet to fill in."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from driftopt.cli.common import print_json
from driftopt.cli.logs import asks, reads_logs, warn_of
from driftopt.cli.outputs import check_writable, is_filled, write_sheet
from driftopt.cli.reading import check_not_an_input
from driftopt.core.errors import InputError


@reads_logs
@asks
def command(
    rows: Annotated[int, typer.Option(min=1, help="How many trials.")] = 6,
    next_chunk: Annotated[
        bool, typer.Option("--next-chunk", help="Plan for a period or task that has no rows yet.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="Write the sheet here, as CSV.")] = None,
    state: Annotated[
        Path | None, typer.Option(help="Start from the chunks that `advise` saved; never written.")
    ] = None,
    # Accepted and unused, so that one settings file serves `advise` too.
    map: Annotated[list[str] | None, typer.Option(hidden=True)] = None,
    map_out: Annotated[Path | None, typer.Option(hidden=True)] = None,
    report: Annotated[Path | None, typer.Option(hidden=True)] = None,
    title: Annotated[str | None, typer.Option(hidden=True)] = None,
    **options: Any,
) -> None:
    """Suggest trials, from logs or from no data at all."""
    from driftopt.advising.logs.empty import EmptyLogbook
    from driftopt.advising.logs.logbook import Logbook
    from driftopt.advising.logs.question import Question
    from driftopt.advising.logs.sheet import is_blank_sheet, sheet_text

    question, files = Question.of(options | {"next_chunk": next_chunk}), options["files"] or []
    book = (
        Logbook(files, options, question, state)
        if files or state
        else EmptyLogbook(options, question)
    )
    if isinstance(book, Logbook):
        check_not_an_input(out, book.paths)
        warn_of(book, left_out=True)
    if out:
        check_not_an_input(out, [question.candidates, state, options["settings"]])
        check_writable(out)
        if is_filled(out) and not is_blank_sheet(book.plan, out):
            raise InputError(f"{out} exists, and is no blank sheet of trials. Name another file.")
    trials = book.advisor.suggest(rows, next_chunk=next_chunk, **book.arguments)
    if out or not options["json"]:
        write_sheet(sheet_text(book.plan, trials, next_chunk or not book.advisor.chunks), out)
    if options["json"]:
        entries = [
            {"settings": each, **vars(each)}
            | {"predicted": {name: asdict(value) for name, value in each.predicted.items()}}
            for each in trials
        ]
        print_json({"trials": entries})
    elif out:
        print(
            f"Wrote {len(trials)} trials to {out}. Fill in the blanks, and give it to `advise` or "
            "`suggest` as the last file."
        )
