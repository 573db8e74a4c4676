"""The CSV file of a run's full history."""

import csv
from pathlib import Path
from typing import Any

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.core.files import csv_lines
from driftopt.tracking.frame import Frame
from driftopt.tracking.record import Rows


def append_to_log(
    path: str, frame: Frame, environments: list[Any], rows: Rows, context: Array
) -> None:
    """Add rows under the file's own header, or start the file."""
    X, F, constraints = rows
    leading = [
        ("environment", environments),
        *((name, column.tolist()) for name, column in frame.space.decode(X).items()),
        *zip(frame.roles.context, context.T.tolist(), strict=True),
        *zip(frame.objectives.names, F.T.tolist(), strict=True),
    ]
    G = frame.results.as_measured(constraints)
    named = [*leading, *zip(frame.results.g_names, G.T.tolist(), strict=True)]
    # A log that release 0.1.0 began has each end of a limit as an unnamed constraint.
    unnamed = [*leading, *((f"g{i}", each) for i, each in enumerate(constraints.T.tolist(), 1))]
    try:
        with Path(path).open("a+", newline="", encoding="utf-8") as file:
            file.seek(0)
            header = next(csv.reader(file), None)
            is_unnamed = header is not None and csv_lines([header]) == _header(unnamed)
            columns = [cells for _, cells in (unnamed if is_unnamed else named)]
            lines = csv_lines(zip(*columns, strict=True))
            file.write(lines if header else _header(named) + lines)
    except OSError as error:
        raise InputError(f"Cannot write the log {path}: {error.strerror}.") from error


def _header(columns: list[tuple[str, Any]]) -> str:
    return csv_lines([[name for name, _ in columns]])
