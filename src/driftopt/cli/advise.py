"""`driftopt advise`: the next settings, from log files."""

import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from driftopt.cli.common import Report, print_json, warn
from driftopt.cli.logs import asks, files_json, reads_logs, rows_text, warn_of
from driftopt.cli.outputs import check_report, check_writable
from driftopt.cli.reading import check_not_an_input


@reads_logs
@asks
def command(
    state: Annotated[
        Path | None, typer.Option(help="Keeps chunks and columns: next time, give only new files.")
    ] = None,
    report: Report = None,
    **options: Any,
) -> None:
    """Advise the next settings from logs of a drifting process."""
    from driftopt.advising.logs.logbook import Logbook
    from driftopt.advising.logs.question import Question
    from driftopt.core.locking import locked
    from driftopt.reports.advice_text import advice_text

    if report:
        check_writable(report)
    question = Question.of(options)
    with locked(state) if state else nullcontext():
        logbook = Logbook(options["files"] or [], options, question, state)
        check_not_an_input(
            report, [*logbook.paths, question.candidates, state, options["settings"]]
        )
        check_report(report)
        advisor, remarks = logbook.advisor, logbook.remarks
        warn_of(logbook, left_out=options["json"])
        advice = logbook.recommend()
        for warning in advice.warnings:
            warn(warning)
        advice = replace(
            advice, warnings=advice.warnings + remarks.warnings, notes=remarks.notes + advice.notes
        )
        if report:
            from driftopt.reports.advice import write_advice_page

            write_advice_page(
                report,
                advisor,
                advice,
                logbook.left_out,
                remarks.suspicious.entries,
                remarks.unread.entries,
            )
        if state:  # last, so that any refusal leaves it as it was
            advisor.save(state)

    if options["json"]:
        chunks = [
            {"label": chunk.label, "rows": chunk.rows, "weight": weight}
            for chunk, weight in zip(advisor.chunks, advice.weights, strict=True)
        ]
        space = advisor.space.to_json()
        print_json(advice.to_json() | {"space": space, "chunks": chunks} | files_json(logbook))
    else:
        print(advice_text(advisor, advice, shutil.get_terminal_size((200, 0)).columns))
        print(rows_text(logbook))
