"""Options that say how files are written, for every command that reads tables."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driftopt.core.errors import InputError

if TYPE_CHECKING:
    from driftopt.files.flagged import LeftOut


class DecimalMark(StrEnum):
    point = "point"
    comma = "comma"


class DateOrder(StrEnum):
    day = "day-first"
    month = "month-first"
    year = "year-first"


def several(name: str, metavar: str, text: str) -> Any:
    """An option that may be repeated."""
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


Texts = list[str] | None
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The workbooks' sheet to read.")]
Missing = Annotated[Texts, several("--missing", "VALUE", "Means no reading: --missing=-200.")]
Decimal = Annotated[DecimalMark | None, typer.Option(help="For numbers like 1,234 or 1.234.")]
Dates = Annotated[DateOrder | None, typer.Option(help="For dates like 01/02/2024.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Unless UTF-8, UTF-16 or Windows-1252.")
]
Minimize = Annotated[Texts, several("--minimize", "COLUMN", "A result to make small.")]
Maximize = Annotated[Texts, several("--maximize", "COLUMN", "A result to make large.")]
Targets = Annotated[Texts, several("--target", "COLUMN=VALUE", "A result to bring to this value.")]
Formulas = Annotated[
    Texts, several("--formula", "NAME=FORMULA", 'A result to compute: "cost=30*gas+2*caustic".')
]
Steps = Annotated[Texts, several("--step", "NAME=STEP", "Can only be set in such steps.")]
LogScale = Annotated[Texts, several("--log-scale", "NAME", "Is searched and modelled in decades.")]
Start = Annotated[Texts, several("--start", "NAME=VALUE", "A variable's setting now in use.")]
MaxMove = Annotated[Texts, several("--max-move", "NAME=STEP", "The longest step between rows.")]
Rules = Annotated[Texts, several("--rule", "RULE", 'On variables and context: "a + b = demand".')]
Safe = Annotated[
    bool, typer.Option("--safe", help="Every row runs the plant: keep the limits. Needs --start.")
]
Limits = Annotated[Texts, several("--limit", "RULE", 'A limit on a measured column: "CO<=3".')]


def flagged_lines(title: str, entries: "list[LeftOut]") -> list[str]:
    return [
        line
        for entry in entries
        for line in [f"{title} {entry}", *(f"  {example}" for example in entry.examples)]
    ]


def check_not_an_input(output: Path | None, inputs: Iterable[Path | None]) -> None:
    if output and any(each and each.resolve() == output.resolve() for each in inputs):
        raise InputError(f"Writing {output} would destroy a file that this command reads.")
