"""The entry point: gathers the commands and turns a user's mistake into one message."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from driftopt import __version__
from driftopt.core.errors import DriftoptError

COMMANDS = ("track", "live", "advise", "backtest", "example", "study", "report", "reproduce")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"driftopt {__version__}")
        raise typer.Exit


def _driftopt(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Optimization when the problem keeps changing."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_driftopt,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in COMMANDS:
        if not find_spec(f"driftopt.cli.{name}"):
            continue
        module = import_module(f"driftopt.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def main(arguments: list[str] | None = None) -> None:
    try:
        build_app()(arguments, prog_name="driftopt")
    except (DriftoptError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
