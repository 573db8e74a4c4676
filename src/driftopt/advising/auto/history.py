"""The usable rows of the log, with their times, and its inputs as the models see them."""

import numpy as np

from driftopt.advising.auto.periods import Periods
from driftopt.advising.record import Chunk, Record
from driftopt.core.arrays import Array, Indices

WIDE = 30  # a column whose last decile is so many times its first may be taken by its logarithm


class History:
    """`values` holds the rows, oldest first. `clock` counts typical steps between rows."""

    def __init__(self, record: Record) -> None:
        chunks, n, usable = record.chunks, len(record.inputs), record.screening.usable
        self.values = np.vstack([chunk.values for chunk in chunks])
        self.chunks = np.repeat(np.arange(len(chunks)), [chunk.rows for chunk in chunks])
        self.clock, self.step = np.arange(float(len(usable))), 1.0
        self._last = chunks[-1].times
        if record.time:
            self.clock, self.step = _clock(np.concatenate([chunk.times for chunk in chunks]))
        self._end = self.clock[-1]
        if not usable.all():
            self.values, self.chunks = self.values[usable], self.chunks[usable]
            self.clock = self.clock[usable]
        self.inputs = self.values[:, :n]
        self._periods = Periods(np.unique(self.chunks, return_inverse=True)[1])

        categories = np.array([name in record.levels for name in record.inputs])
        low, high = self.inputs.min(axis=0), self.inputs.max(axis=0)
        self.numbers = np.flatnonzero(~categories)
        # Rounding noise in a constant column must not be blown up into a signal.
        self.varies = high - low > 1e-12 * np.maximum(np.abs(low), np.abs(high))
        some = self.inputs[:: 1 + len(self.inputs) // 100_000]
        self._floors = {
            i: floor for i in self.numbers if low[i] >= 0 and (floor := _floor(some[:, i]))
        }
        self.logged = [record.inputs[i] for i in self._floors]
        """The columns that were found to span decades."""
        for i in np.flatnonzero(record.space.log):
            least = record.space.lower[i]
            self._floors[i] = min(low[i], least) / 1000 if low[i] > 0 else least / 10
        some = self._log_scaled(some)
        self._centre = some.mean(axis=0)
        fallback = np.maximum(np.abs(self._centre), 1.0)
        fallback[: len(record.space)] = record.space.upper - record.space.lower
        fallback = np.where(fallback > 0, fallback, 1.0) / 4
        ranges = np.ptp(self._log_scaled(np.array([low, high])), axis=0)
        spread = np.maximum(some.std(axis=0), ranges / 50)  # a sample may miss a rare move
        self._spread = np.where(self.varies, spread, fallback)
        self._shares = {
            i: np.bincount(self.inputs[:, i].astype(int)) / len(self.inputs)
            for i in np.flatnonzero(categories)
        }
        self.groups = np.concatenate(
            [self.numbers, *(np.full(len(each), i) for i, each in self._shares.items())]
        )
        self.controls = self.groups < len(record.space)
        self.curved = self.controls & (self.varies & ~categories)[self.groups]

    def _log_scaled(self, inputs: Array) -> Array:
        """With the columns that span decades as logarithms."""
        if self._floors:
            inputs = inputs.copy()
        for i, floor in self._floors.items():
            inputs[:, i] = np.log(np.maximum(inputs[:, i], 0.0) + floor)
        return inputs

    def standardize(self, inputs: Array) -> Array:
        """Numbers in deviations from their mean, then each category as centred flags."""
        numbers = (self._log_scaled(inputs) - self._centre) / self._spread
        flags = [
            (inputs[:, [i]] == np.arange(len(shares))) - shares
            for i, shares in self._shares.items()
        ]
        return np.hstack([numbers[:, self.numbers], *flags]) if flags else numbers

    def continued(self, later: Chunk) -> Array:
        """The clock of the next chunk's rows."""
        if later.times is None or self._last is None:
            return self._end + 1 + np.arange(later.rows)
        clock, step = _clock(later.times)
        pause = max(later.times[0] - self._last[-1], self.step)
        return self._end + (pause + clock * step) / self.step

    def sample(self, budget: int, rng: np.random.Generator) -> Array:
        """The inputs of some rows, more of them recent."""
        return self.inputs[self._periods.sample(budget, rng)]

    def readings(self, target: int) -> Indices:
        """The rows with a new reading. A value that is held until the next one is read once."""
        y = self.values[:, self.inputs.shape[1] + target]
        rows = np.flatnonzero(~np.isnan(y))
        repeats = np.abs(np.diff(y[rows])) <= 1e-12 * np.abs(y[rows[1:]])
        counts = np.unique(y[rows], return_counts=True)[1]
        by_chance = (counts @ (counts - 1)) / len(rows)
        if repeats.sum() > by_chance + 3 * by_chance**0.5:
            return rows[np.append(True, ~repeats)]
        return rows


def _clock(times: Array) -> tuple[Array, float]:
    """Rising times in typical steps, and that step. Rows that share a stamp share its step."""
    gaps = np.diff(times)
    firsts = np.flatnonzero(np.append(True, gaps != 0))
    sizes, gaps = np.diff(firsts, append=len(times)), gaps[firsts[1:] - 1]
    usual = float(np.median(np.abs(gaps))) if len(gaps) else 1.0
    gaps = np.append(np.where(gaps > 0, gaps, np.ptp(times)), usual)  # going back breaks the series
    within = (np.arange(len(times)) - np.repeat(firsts, sizes)) / np.repeat(sizes, sizes)
    clock = np.repeat(gaps.cumsum() - gaps, sizes) + within * np.repeat(gaps.clip(0, usual), sizes)
    step = usual / float(np.median(sizes))
    return clock / step, step


def _floor(column: Array) -> float:
    """What to add to a column before taking its logarithm; 0 if it is better left as it is."""
    positive = column[column > 0]
    if len(np.unique(positive)) < 3:
        return 0.0
    low, middle, high = np.quantile(positive, [0.1, 0.5, 0.9])
    # Spread evenly over decades, the middle lies near the low end, but not so in logarithms.
    is_skewed = middle - low < 0.2 * (high - low) and middle > 2 * low
    return float(low / 10) if is_skewed and high >= WIDE * low else 0.0
