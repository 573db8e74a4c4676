"""The usable rows that have each result, for the methods that need complete tables."""

import numpy as np

from driftopt.advising.record import Record
from driftopt.core.arrays import Array


def complete_tables(record: Record) -> list[dict[int, Array]]:
    """For all targets together, or for each alone if some reading lacks: the rows that have them.

    Each dict goes from a chunk's index to its inputs and those targets; empty chunks are left out.
    """
    tables = {i: values for i, values in enumerate(record.usable_tables()) if len(values)}
    if not any(np.isnan(values).any() for values in tables.values()):
        return [tables]
    inputs = len(record.inputs)
    return [
        {
            i: values[read][:, [*range(inputs), column]]
            for i, values in tables.items()
            if (read := ~np.isnan(values[:, column])).any()
        }
        for column in range(inputs, len(record.names))
    ]
