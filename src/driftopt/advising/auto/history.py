"""The log as the Gaussian process sees it: standardized, in a bounded number of periods."""

import numpy as np

from driftopt.advising.record import Record
from driftopt.core.arrays import Array, Indices

RECENT_CHUNKS = 32  # each is a period of its own
OLDER_PERIODS = 8  # all older chunks share these, which grow longer with age


class History:
    """`values` holds all rows, oldest first; period k has those from `starts[k]` on."""

    def __init__(self, record: Record) -> None:
        chunks, n = record.chunks, len(record.inputs)
        self.values = np.vstack([chunk.values for chunk in chunks])
        self.inputs = self.values[:, :n]
        self.sizes = np.array([chunk.rows for chunk in chunks])
        self.first_chunks = firsts = _first_chunks(len(chunks))
        self.chunk_counts = np.diff(firsts, append=len(chunks))
        self.times = firsts + (self.chunk_counts - 1) / 2
        self.counts = np.add.reduceat(self.sizes, firsts)
        self.starts = self.counts.cumsum() - self.counts

        categories = np.array([name in record.levels for name in record.inputs])
        low, high = record.extent()[:, :n]
        self.numbers = np.flatnonzero(~categories)
        self._centre = self.inputs.mean(axis=0)
        # Rounding noise in a constant column must not be blown up into a signal.
        self.varies = high - low > 1e-12 * np.maximum(np.abs(low), np.abs(high))
        fallback = np.maximum(np.abs(self._centre), 1.0)
        fallback[: len(record.space)] = record.space.upper - record.space.lower
        fallback = np.where(fallback > 0, fallback, 1.0) / 4
        self._spread = np.where(self.varies, self.inputs.std(axis=0), fallback)
        self._shares = {
            i: np.bincount(self.inputs[:, i].astype(int)) / len(self.inputs)
            for i in np.flatnonzero(categories)
        }
        self.groups = np.concatenate(
            [self.numbers, *(np.full(len(each), i) for i, each in self._shares.items())]
        )
        self.controls = self.groups < len(record.space)
        self.curved = self.controls & (self.varies & ~categories)[self.groups]

    def standardize(self, inputs: Array) -> Array:
        """Numbers in deviations from their mean, then each category as centred flags."""
        numbers = ((inputs - self._centre) / self._spread)[:, self.numbers]
        flags = [
            (inputs[:, [i]] == np.arange(len(shares))) - shares
            for i, shares in self._shares.items()
        ]
        return np.hstack([numbers, *flags])

    def quotas(self, budget: int) -> Indices:
        """How many of `budget` rows each period gets: more if recent, never more than it has."""
        claims = 1 / (2 + np.arange(len(self.counts))[::-1]) ** 0.7
        quotas = self.counts.copy()
        for period in np.argsort(self.counts / claims):
            share = max(1, round(budget * claims[period] / claims.sum()))
            quotas[period] = min(quotas[period], share)
            budget, claims[period] = budget - quotas[period], 0.0
        return quotas

    def sample(self, budget: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """Rows and their periods: one at random from each of equal stretches of a period."""
        quotas = self.quotas(budget) if budget < len(self.values) else self.counts
        rows = []
        for start, count, quota in zip(self.starts, self.counts, quotas, strict=True):
            edges = np.arange(quota + 1) * count // quota
            rows.append(start + rng.integers(edges[:-1], edges[1:]))
        return np.concatenate(rows), np.repeat(np.arange(len(quotas)), quotas)


def _first_chunks(count: int) -> Indices:
    if count <= RECENT_CHUNKS + OLDER_PERIODS:
        return np.arange(count)
    ages = np.geomspace(RECENT_CHUNKS, count, OLDER_PERIODS + 1).round().astype(int)
    return np.union1d(count - ages, np.arange(count - RECENT_CHUNKS, count))
