"""The end of a log beside what the model foretold of it, at the cost of at most three fits."""

from dataclasses import dataclass, replace

import numpy as np

from driftopt.advising.advisor import Advisor
from driftopt.advising.stretches import in_stretches, part
from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import one_blas_thread

STEPS = 3
LARGE = 5_000  # rows, from which one step has to do
SHOWN_ROWS = 1_000  # of each result in each step
FEWEST = 10  # readings to learn from, and to judge by
HELD_OUT = 0.3  # of a log that is one chunk


@dataclass(frozen=True)
class HeldOutForecast:
    """One measured column. Each array has an entry for each reading that was held out."""

    rows: Indices
    """Counted over all chunks."""
    measured: Array
    value: Array
    low: Array
    high: Array
    """Both NaN if the method gives no interval."""
    average: Array
    """The forecast without a model: the mean of as many readings just before the step."""

    @property
    def mae(self) -> float:
        return float(np.abs(self.value - self.measured).mean())

    @property
    def baseline_mae(self) -> float:
        return float(np.abs(self.average - self.measured).mean())

    @property
    def coverage(self) -> float | None:
        inside = (self.low <= self.measured) & (self.measured <= self.high)
        return None if np.isnan(self.low).all() else float(inside.mean())


def hindsight(advisor: Advisor) -> dict[str, HeldOutForecast]:
    """By measured column; those with too few readings are absent."""
    record = advisor.record
    usable, n = record.screening.usable, len(record.inputs)
    readings = [np.where(usable, record.column(name), np.nan) for name in record.targets]
    read = [np.flatnonzero(~np.isnan(each)) for each in readings]
    steps = STEPS if len(usable) < LARGE else 1
    # The advisor itself keeps the model of the whole log.
    shares = np.linspace(1 - HELD_OUT, 1, steps, endpoint=False)
    other = in_stretches(advisor, shares) if len(record.chunks) == 1 else advisor.rebuilt()
    starts = np.cumsum([0, *(chunk.rows for chunk in other.chunks)])
    testable = [
        index
        for index, (start, end) in enumerate(zip(starts, starts[1:], strict=False))
        if all(each.searchsorted(start) >= FEWEST for each in read)
        and any(np.ptp(each.searchsorted([start, end])) for each in read)
    ]
    found: dict[str, list[list[np.ndarray]]] = {}
    for index in testable[-steps:]:
        start, end = starts[index : index + 2]
        running = start + np.flatnonzero(usable[start:end])
        later = part(other.chunks[index], running - start)
        held = [each[(start <= each) & (each < end)] for each in read]
        some = [each[:: 1 + len(each) // SHOWN_ROWS] for each in held]
        asked = np.unique(np.concatenate(some))
        with one_blas_thread():
            causes = replace(later, values=later.values[:, :n])
            band = other.surrogate(index).forecast(causes, running.searchsorted(asked))
        ends = [np.full_like(band.value, np.nan) if each is None else each for each in band]
        for i, (name, rows) in enumerate(zip(record.targets, some, strict=True)):
            before = readings[i][read[i][read[i] < start][-max(len(held[i]), FEWEST) :]]
            foretold = (each[asked.searchsorted(rows), i] for each in ends)
            parts = [rows, readings[i][rows], *foretold, np.full(len(rows), before.mean())]
            found.setdefault(name, []).append(parts)
    joined = {
        name: HeldOutForecast(*map(np.concatenate, zip(*found[name], strict=True)))
        for name in found
    }
    return {name: each for name, each in joined.items() if len(each.rows) >= FEWEST}
