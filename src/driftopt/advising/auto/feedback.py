"""Controls that react to a result, through an operator or a controller."""

import numpy as np

from driftopt.advising.auto.history import History
from driftopt.core.arrays import Array, Indices

LATEST = 20_000  # rows
MEMORIES = (1, 4, 16, 64)  # rows over which a reaction may average
SURE, NOTABLE = 3.5, 0.01  # a t statistic; the share of a control's moves that is explained


def reactions(history: History, Z: Array, rows: Indices, y: Array) -> Array:
    """For each control: 1 if it is raised after high readings, -1 if it is lowered, else 0.

    Past readings must foretell its moves, beyond what its own past and the context do (a Granger
    test). Only rows in which it moved count.
    """
    found = np.zeros(history.groups[history.controls].max() + 1)
    first = max(rows[0], len(Z) - LATEST)
    known = y[rows.searchsorted(np.arange(first, len(Z)), side="right") - 1]
    known, Z = np.clip(known, *np.quantile(known, [0.01, 0.99])), Z[first:]
    memories = [each for each in MEMORIES if 20 * each <= len(Z)]
    if not memories:
        return found

    def past(columns: Array) -> Array:
        sums = np.vstack([0 * columns[:1], columns.cumsum(axis=0)])
        ends = np.arange(memories[-1], len(Z))
        return np.hstack([(sums[ends] - sums[ends - each]) / each for each in memories])

    now, context = Z[memories[-1] :], Z[:, ~history.controls][:, :20]
    chunks = history.chunks[first + memories[-1] :]
    results = past(known[:, None] - known.mean())
    shared = np.hstack([past(context), context[memories[-1] :]])
    for i in np.flatnonzero(history.curved):
        moved = np.diff(Z[:, i])[memories[-1] - 1 :] != 0
        columns = np.hstack([past(Z[:, [i]]), shared, now[:, [i]], results])[moved]
        # Chunks may differ in their habits and their level alike.
        _, chunk, sizes = np.unique(chunks[moved], return_inverse=True, return_counts=True)
        if len(columns) - len(sizes) < 3 * columns.shape[1]:
            continue
        columns -= (np.add.reduceat(columns, sizes.cumsum() - sizes) / sizes[:, None])[chunk]
        given, asked = np.hsplit(columns, [-1 - len(memories)])
        asked = asked - given @ np.linalg.lstsq(given, asked, rcond=1e-8)[0]
        asked /= np.linalg.norm(asked, axis=0) + 1e-9
        products = asked[:, :1] * asked[:, 1:]
        correlations = products.sum(axis=0)
        sure = np.abs(correlations) > SURE * products.std(axis=0) * len(products) ** 0.5
        strongest = max(correlations * sure, key=abs)
        found[history.groups[i]] = np.sign(strongest) * (strongest**2 > NOTABLE)
    return found
