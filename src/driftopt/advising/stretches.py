"""A log that is one chunk, cut into stretches so that the later ones can be foretold."""

import numpy as np

from driftopt.advising.advisor import Advisor
from driftopt.advising.record import Chunk
from driftopt.core.arrays import Array, Indices
from driftopt.data.times import date_text


def in_stretches(advisor: Advisor, shares: Array) -> Advisor:
    """A new advisor, whose chunks begin at these `shares` of the rarest result's readings."""
    record, other = advisor.record, advisor.rebuilt()
    usable, whole = record.screening.usable, record.chunks[0]
    read = min(
        (np.flatnonzero(usable & ~np.isnan(record.column(n))) for n in record.targets), key=len
    )
    starts = np.unique(read[(shares * len(read)).astype(int)]) if len(read) else read
    cut = other.record.until(0)
    for rows in filter(len, np.split(np.arange(whole.rows), starts)):
        stretch, label = part(whole, rows), f"rows {rows[0] + 1:,} to {rows[-1] + 1:,}"
        if record.dated and stretch.times is not None:
            label = f"from {date_text(stretch.times[0])}"
        cut = cut.with_table(cut.table(stretch), label)
    other.record = cut
    return other


def part(chunk: Chunk, rows: Indices) -> Chunk:
    times = None if chunk.times is None else chunk.times[rows]
    return Chunk(chunk.label, chunk.values[rows], times=times)
