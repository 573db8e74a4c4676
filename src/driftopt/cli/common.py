"""Options and output that the commands share."""

import inspect
import json
import math
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from driftopt.core.errors import InputError, lookup


def _read_settings(context: typer.Context, path: Path | None) -> None:
    """Make the file's entries the options' defaults. Its paths are relative to the file."""
    if path is None:
        return
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}") from error
    options: dict[str, Any] = {
        spelling.lstrip("-").replace("_", "-").lower(): option
        for option in context.command.params
        for spelling in option.opts
    }
    parameters = inspect.signature(context.command.callback or print).parameters
    context.default_map = {}
    for key, value in entries.items():
        option = lookup(f"setting in {path}:", key.replace("_", "-").lower(), options)
        several = option.multiple or option.nargs == -1
        if several and isinstance(value, dict):
            value = [_assignment(key, name, each) for name, each in value.items()]
        values = value if isinstance(value, list) else [value]
        if any(isinstance(each, dict | list) for each in values) or not (
            several or len(values) == 1
        ):
            expected = "a value or a list of values" if several else "one value"
            raise InputError(f"{key} in {path} must be {expected}, not {value!r}.")
        is_path = _names_a_path(parameters[option.name].annotation)
        texts = [str(path.parent / str(each) if is_path else each) for each in values]
        context.default_map[option.name] = texts if several else texts[0]


def _assignment(option: str, name: str, value: Any) -> str:
    """A table's entry as it is typed: AT=12, TIT=1050:1100, or levels between commas."""
    if isinstance(value, list) and option == "choice":
        value = ",".join('"{}"'.format(str(each).replace('"', '""')) for each in value)
    return f"{name}={':'.join(map(str, value)) if isinstance(value, list) else value}"


def _names_a_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_names_a_path, get_args(annotation)))


Settings = Annotated[
    Path | None,
    typer.Option(
        "--settings",
        callback=_read_settings,
        is_eager=True,
        help="TOML file that holds any of these options; the command line wins.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="Seed of the random choices.")]
Budget = Annotated[
    int | None, typer.Option(min=1, help="About how many evaluations an environment allows.")
]
Confidence = Annotated[
    float, typer.Option(help="The probability with which predicted points meet the limits.")
]
Report = Annotated[Path | None, typer.Option("--report", help="Write one HTML page here.")]


def print_json(result: dict[str, Any]) -> None:
    """Strict JSON: arrays become lists, and NaN and infinity become null."""

    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):
            return plain(value.tolist())
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [plain(each) for each in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(plain(result)))


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """A bar with the time left, on standard error. Yields `update(done, total)`."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
