"""Results as a data frame of the library that the user works with."""

from typing import Any, Literal

from driftopt.core.errors import InputError, unknown

Library = Literal["polars", "pandas"]


def as_frame(table: dict[str, list[Any]] | list[dict[str, Any]], library: Library) -> Any:
    """`table` is a dict of columns, or a list of rows that need not all have every column."""
    if library == "polars":
        import polars

        return polars.DataFrame(table, strict=False, infer_schema_length=None)
    if library != "pandas":
        raise unknown("library", library, ["polars", "pandas"])
    try:
        import pandas
    except ImportError:
        raise InputError("A pandas frame needs pandas: pip install pandas") from None
    return pandas.DataFrame(table)
