"""The rows that have each result, for the methods that need complete tables."""

import numpy as np

from driftopt.advising.record import Record
from driftopt.core.arrays import Array


def complete_tables(record: Record) -> list[dict[int, Array]]:
    """For all targets together, or for each alone if some reading lacks: the rows that have them.

    Each dict goes from a chunk's index to its inputs and those targets; empty chunks are left out.
    """
    if not any(np.isnan(chunk.values).any() for chunk in record.chunks):
        return [{i: chunk.values for i, chunk in enumerate(record.chunks)}]
    inputs = len(record.inputs)
    return [
        {
            i: chunk.values[read][:, [*range(inputs), column]]
            for i, chunk in enumerate(record.chunks)
            if (read := ~np.isnan(chunk.values[:, column])).any()
        }
        for column in range(inputs, len(record.names))
    ]
