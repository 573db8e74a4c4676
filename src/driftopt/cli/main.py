"""The entry point: gathers the commands and turns a user's mistake into one message."""

import atexit
import gc
import io
import os
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from driftopt import __version__
from driftopt.cli.common import warn
from driftopt.core.errors import DriftoptError

COMMANDS = (
    "track",
    "live",
    "advise",
    "suggest",
    "backtest",
    "example",
    "study",
    "report",
    "reproduce",
)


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
        module = import_module(f"driftopt.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def main(arguments: list[str] | None = None) -> None:
    if arguments is None and sys.argv[1:2] == ["live"]:
        # A rig waits for this short process. A quarter of it went into searching the objects of
        # SciPy and Numba for garbage, during their import and again at exit.
        gc.disable()
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack a name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: warn(str(message))
                build_app()(arguments, prog_name="driftopt")
        finally:
            print(end="", flush=True)  # a failed write must show here, not while Python exits
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except MemoryError as error:
        _refuse(f"There is not enough memory for a job of this size. {error}".strip())
    except (DriftoptError, OSError) as error:
        _refuse(str(error))


def _refuse(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
