"""The options that the advisor's commands share: the files, and what their columns are for."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driftopt.cli import reading
from driftopt.cli.common import Json, Settings, warn
from driftopt.cli.reading import Texts, flagged_lines, several

if TYPE_CHECKING:
    from driftopt.advising.logs.logbook import Logbook


Command = Callable[..., None]


class Period(StrEnum):
    hour = "hour"
    day = "day"
    week = "week"
    month = "month"
    year = "year"


def _shared(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="CSV, TSV, Excel or Parquet logs, oldest first.", show_default=False),
    ] = None,
    control: Annotated[Texts, several("--control", "COLUMN", "A column that can be set.")] = None,
    context: Annotated[Texts, several("--context", "COLUMN", "Matters, but cannot be set.")] = None,
    minimize: reading.Minimize = None,
    maximize: reading.Maximize = None,
    target: reading.Targets = None,
    formula: reading.Formulas = None,
    min_gain: Annotated[
        Texts, several("--min-gain", "NAME=GAIN", "The least worth a move.")
    ] = None,
    limit: reading.Limits = None,
    bounds: Annotated[Texts, several("--bounds", "NAME=LOW:HIGH", "A control's range.")] = None,
    integer: Annotated[Texts, several("--integer", "NAME", "Takes whole numbers.")] = None,
    real: Annotated[
        Texts, several("--real", "NAME", "Takes fractions, whatever was logged.")
    ] = None,
    choice: Annotated[Texts, several("--choice", "NAME[=A,B]", "Holds unordered levels.")] = None,
    step: reading.Steps = None,
    log_scale: reading.LogScale = None,
    rule: reading.Rules = None,
    past: Annotated[
        Texts, several("--past", "NAME=VALUE", "Adds a column to --state, with its value so far.")
    ] = None,
    where: Annotated[Texts, several("--where", "TEST", 'Use only such rows: "TEY>100".')] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Each row's date, or a rising number.")
    ] = None,
    delay: Annotated[
        Texts, several("--delay", "RESULT=TIME", "How late a result follows: silica=4h.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of times without one: Europe/Berlin.")
    ] = None,
    long: Annotated[
        str | None,
        typer.Option(metavar="TAG,VALUE", help="The columns of a long export; a third is quality."),
    ] = None,
    good: Annotated[Texts, several("--good", "FLAG", "A quality flag of good values.")] = None,
    join: Annotated[
        list[Path] | None, several("--join", "FILE", "A laboratory's file, joined by time.")
    ] = None,
    join_time: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The time in those files (default: --time)."),
    ] = None,
    sample: Annotated[
        Texts, several("--sample", "[RESULT=]TIME", "The period of a composite sample: silica=8h.")
    ] = None,
    unit: Annotated[Texts, several("--unit", "NAME=UNIT", "A column's unit: NOX=mg/m3.")] = None,
    chunk_by: Annotated[Texts, several("--chunk-by", "COLUMN", "One chunk per value.")] = None,
    period: Annotated[Period | None, typer.Option(help="For a date in --chunk-by.")] = None,
    chunk_rows: Annotated[int | None, typer.Option(min=1, help="Rows per chunk.")] = None,
    missing: reading.Missing = None,
    sheet: reading.Sheet = None,
    decimal: reading.Decimal = None,
    dates: reading.Dates = None,
    encoding: reading.Encoding = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="auto (default), ktspi-tba, ktspi, kts, ss or ddea-se."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Of the random choices (default 1).")
    ] = None,
    confidence: Annotated[
        float | None, typer.Option(help="The chance with which limits must hold (default 0.9).")
    ] = None,
    json: Json = False,
    settings: Settings = None,
) -> None:
    pass


def _question(
    at: Annotated[Texts, several("--at", "NAME=VALUE", "The context (default: latest).")] = None,
    current: Annotated[
        Texts, several("--current", "NAME=VALUE", "A present setting (default: logged).")
    ] = None,
    max_move: Annotated[
        Texts, several("--max-move", "NAME=STEP", "The largest move from the present setting.")
    ] = None,
    pin: Annotated[Texts, several("--pin", "NAME[=VALUE]", "Hold a control still.")] = None,
    candidates: Annotated[
        Path | None, typer.Option(help="A table of settings: advise one of its rows.")
    ] = None,
) -> None:
    pass


def reads_logs(command: Command) -> Command:
    """Give a command the shared options. They reach it in its `**options`."""
    return _with_options(_shared, command)


def asks(command: Command) -> Command:
    """Likewise the options that make a `Question`."""
    return _with_options(_question, command)


def _with_options(source: Command, command: Command) -> Command:
    shared, own = (inspect.signature(each).parameters.values() for each in (source, command))
    named = [each for each in [*shared, *own] if each.kind != each.VAR_KEYWORD]
    command.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
    return command


def warn_of(logbook: "Logbook", left_out: bool) -> None:
    """With `left_out`, also of those rows: the usual output lists them itself."""
    from driftopt.reports.tables import one_line

    remarks = logbook.remarks
    for warning in remarks.warnings:
        warn(one_line(warning))
    for entry in remarks.dropped.entries if left_out else ():
        warn("\n".join(flagged_lines("left out", [entry])))
    for entry in remarks.unread.entries if left_out else ():
        warn("\n".join(flagged_lines("no reading in", [entry])))
    for entry in remarks.suspicious.entries:
        warn("\n".join(flagged_lines("suspicious in", [entry])))
    if remarks.suspicious.entries:
        warn(
            "Suspicious rows are still in use, unless named as typing errors. "
            "Leave them out with --missing or --where."
        )


def rows_text(logbook: "Logbook") -> str:
    """How many readings each result has, and which rows were left out."""
    record, lines = logbook.advisor.record, []
    rows, readings = int(record.screening.usable.sum()), record.readings()
    if min(readings.values()) < rows:
        counts = ", ".join(f"{name} {count:,}" for name, count in readings.items())
        lines.append(f"Readings in the {rows:,} rows in use: {counts}.")
    lines += flagged_lines("No reading in", logbook.remarks.unread.entries)
    lines += flagged_lines("Left out", logbook.left_out) or ["No row was left out."]
    return "\n".join(lines)


def files_json(logbook: "Logbook") -> dict[str, Any]:
    record = logbook.advisor.record
    return {
        "rows": int(record.screening.usable.sum()),
        "readings": record.readings(),
        "units": logbook.units,
        "left_out": [vars(entry) for entry in logbook.left_out],
        "unread": [vars(entry) for entry in logbook.remarks.unread.entries],
        "suspicious": [vars(entry) for entry in logbook.remarks.suspicious.entries],
    }
