"""Writing files safely."""

import csv
import io
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from driftopt.core.errors import InputError

PathLike = str | os.PathLike[str]
MARKED_TEXT = r"^'([-=+@])"  # how a cell begins that `csv_lines` marked as text


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once it is whole and on disk."""
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    with writing_to(path):
        try:
            with partial.open("xb") as file:
                if target.is_file():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            if partial.exists():
                partial.unlink()


@contextmanager
def writing_to(path: PathLike) -> Iterator[None]:
    """A failed write says which file it was: the system's error for a full disk does not."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def csv_lines(rows: Iterable[Iterable[Any]], ending: str = "\r\n") -> str:
    """The rows as CSV, in which a spreadsheet takes no text for a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator=ending).writerows(
        [_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def csv_text(columns: dict[str, list[Any]]) -> str:
    return csv_lines([columns, *zip(*columns.values(), strict=True)], ending="\n")


def _as_text(text: str) -> str:
    """`text` for a CSV cell, marked so that a spreadsheet does not run it as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
