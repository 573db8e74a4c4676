"""A log cut into a bounded number of periods, within each of which the response is the same."""

import numpy as np

from driftopt.core.arrays import Indices

RECENT_CHUNKS = 32  # each is a block of its own
OLDER_BLOCKS = 8  # all older chunks share these, which grow longer with age
PERIODS, SHORTEST = 20, 32  # long chunks are cut into about so many periods, of so many rows
HALVINGS = 4  # of the last period, so that a late change shows


class Periods:
    """Of rows that lie in the rising `chunks`. Period k has `counts[k]` rows from `starts[k]` on.

    Periods group into blocks, which may each have an offset and a shape of their own. A block is
    a chunk, or several old ones. A period also starts at each of the rows `jumps`.
    """

    def __init__(self, chunks: Indices, jumps: Indices | None = None) -> None:
        total, sizes = len(chunks), np.bincount(chunks)
        edges = np.append(0, sizes.cumsum())
        firsts = _first_chunks(len(sizes))
        pieces = np.maximum(sizes // max(total / PERIODS, SHORTEST), 1).astype(int)
        pieces[: max(len(sizes) - RECENT_CHUNKS, 0) * (len(firsts) < len(sizes))] = 1
        blocks = np.unique(edges[firsts])
        fixed = blocks if jumps is None else np.union1d(blocks, jumps)
        cuts = np.concatenate(
            [edges[c] + np.arange(pieces[c]) * sizes[c] // pieces[c] for c in firsts]
        )
        last = total - max(cuts[-1], fixed[-1])
        tail = last >> np.arange(1, HALVINGS + 1)
        cuts = np.append(cuts, total - tail[tail >= SHORTEST])
        is_apart = np.abs(cuts[:, None] - fixed).min(axis=1) >= SHORTEST // 2
        self.starts = np.union1d(fixed, cuts[is_apart])
        self.counts = np.diff(self.starts, append=total)
        self.blocks = blocks.searchsorted(self.starts, side="right") - 1
        in_older = np.diff(firsts, append=len(sizes)) > 1
        self.merged = in_older[firsts.searchsorted(chunks[self.starts], side="right") - 1]
        """Marks the periods that join several chunks."""
        places = np.interp(np.append(self.starts, total), edges, np.append(0, pieces.cumsum()))
        self.times, self._lengths = (places[1:] + places[:-1]) / 2, np.diff(places)
        self.ahead = (self._lengths[-1] + pieces[-RECENT_CHUNKS:].mean()) / 2
        """From the last period's time to the middle of the next chunk."""

    def __len__(self) -> int:
        return len(self.starts)

    def of(self, rows: Indices) -> Indices:
        return self.starts.searchsorted(rows, side="right") - 1

    def sample(self, budget: int, rng: np.random.Generator) -> Indices:
        """Rows, more of recent periods: one at random from each of equal stretches of a period."""
        quotas = self.counts.copy()
        lengths = np.minimum(self._lengths, 1.0)
        claims = lengths**0.5 / (1 + lengths[::-1].cumsum()[::-1]) ** 0.7
        for period in np.argsort(self.counts / claims) if budget < quotas.sum() else ():
            share = max(1, round(budget * claims[period] / claims.sum()))
            quotas[period] = min(quotas[period], share)
            budget, claims[period] = budget - quotas[period], 0.0
        rows = []
        for start, count, quota in zip(self.starts, self.counts, quotas, strict=True):
            edges = np.arange(quota + 1) * count // quota
            rows.append(start + rng.integers(edges[:-1], edges[1:]))
        return np.concatenate(rows)


def thinned(count: int, most: int) -> Indices:
    """At most so many of `count` rows: the latest in a run, and the others evenly spaced."""
    if count <= most:
        return np.arange(count)
    run = most // 2
    earlier = np.linspace(0, count - run, most - run, endpoint=False).astype(int)
    return np.append(earlier, np.arange(count - run, count))


def _first_chunks(count: int) -> Indices:
    if count <= RECENT_CHUNKS + OLDER_BLOCKS:
        return np.arange(count)
    ages = np.geomspace(RECENT_CHUNKS, count, OLDER_BLOCKS + 1).round().astype(int)
    return np.union1d(count - ages, np.arange(count - RECENT_CHUNKS, count))
