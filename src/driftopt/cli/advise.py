"""`driftopt advise`: the next settings, from log files."""

import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from driftopt.cli.common import Report, print_json, warn
from driftopt.cli.logs import asks, files_json, reads_logs, rows_text, warn_of
from driftopt.cli.outputs import check_report, check_writable, foreign, is_filled, write_sheet
from driftopt.cli.reading import Texts, check_not_an_input, several
from driftopt.core.errors import InputError


@reads_logs
@asks
def command(
    state: Annotated[
        Path | None, typer.Option(help="Keeps chunks and columns: next time, give only new files.")
    ] = None,
    map: Annotated[
        Texts, several("--map", "NAME=FIRST:LAST:STEP", "Also advise over this range of context.")
    ] = None,
    map_out: Annotated[Path | None, typer.Option(help="Write that map here, as CSV.")] = None,
    report: Report = None,
    title: Annotated[str | None, typer.Option(help="The title of that page.")] = None,
    **options: Any,
) -> None:
    """Advise the next settings from logs of a drifting process."""
    from driftopt.advising.logs.logbook import Logbook
    from driftopt.advising.logs.question import Question
    from driftopt.core.locking import locked
    from driftopt.reports.advice_text import advice_text
    from driftopt.reports.operating_map import is_map, map_csv, map_table
    from driftopt.reports.rounding import Rounding
    from driftopt.reports.tables import terminal

    if report:
        check_writable(report)
    if map_out:
        if not map:
            raise InputError("--map-out needs a map, like --map ambient=0:30:10.")
        check_writable(map_out)
        if is_filled(map_out) and not is_map(map_out):
            raise foreign(map_out)
    question = Question.of(options | {"map": map})
    with locked(state) if state else nullcontext():
        logbook = Logbook(options["files"] or [], options, question, state)
        inputs = [*logbook.paths, question.candidates, state, options["settings"]]
        check_not_an_input(report, inputs)
        check_not_an_input(map_out, [*inputs, report])
        check_report(report)
        advisor, remarks = logbook.advisor, logbook.remarks
        warn_of(logbook, left_out=options["json"])
        advice = logbook.recommend()
        for warning in advice.warnings:
            warn(warning)
        points = logbook.operating_map()
        if map_out:
            write_sheet(map_csv(points), map_out)
        if report:
            from driftopt.reports.advice import write_advice_page

            write_advice_page(report, logbook, advice, points, title)
        if state:  # last, so that any refusal leaves it as it was
            advisor.save(state)

    advice = replace(
        advice, warnings=advice.warnings + remarks.warnings, notes=remarks.notes + advice.notes
    )
    if options["json"]:
        chunks = [
            {"label": chunk.label, "rows": chunk.rows, "weight": weight}
            for chunk, weight in zip(advisor.chunks, advice.weights, strict=True)
        ]
        more = {"space": advisor.space.to_json(), "chunks": chunks}
        more |= {"map": [each.to_json() for each in points]} if points else {}
        print_json(advice.to_json() | more | files_json(logbook))
    else:
        width = shutil.get_terminal_size((200, 0)).columns
        rounding = Rounding(advisor, advice, logbook.units, logbook.arguments["candidates"])
        print(advice_text(advisor, advice, rounding, width))
        if points:
            print(f"\n{terminal(map_table(points, list(logbook.grid), rounding), width)}\n")
        print(rows_text(logbook))
