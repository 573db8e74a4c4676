"""Choosing rows that lie far apart."""

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled
from driftopt.core.errors import InputError

MAX_PAIRED = 2_000


def check_pairs(method: str, population: int) -> None:
    """Refuse a population whose table of all pairs would be too slow or too large."""
    if population > MAX_PAIRED:
        raise InputError(
            f"{method} needs a population of at most {MAX_PAIRED:,}, not {population:,}: it "
            "compares all pairs of members."
        )


def distances(A: Array, B: Array) -> Array:
    """Between all rows of A and of B. Unlike a matrix product, this keeps ties exact."""
    table = np.zeros((len(A), len(B)))
    _distances(np.ascontiguousarray(A), np.ascontiguousarray(B.T), table)
    return table


def farthest_first(rows: Array, chosen: Array, count: int) -> Indices:
    """Up to `count` rows, each the farthest from `chosen` and those before it; never a repeat."""
    gap, picks = distances(rows, chosen).min(axis=1), []
    for _ in range(count):
        pick = gap.argmax()
        if gap[pick] == 0:
            break
        picks.append(pick)
        gap = np.minimum(gap, distances(rows[pick, None], rows)[0])
    return np.array(picks, dtype=np.intp)


def truncate(rows: Array, size: int) -> Indices:
    """The rows that SPEA2 keeps (Zitzler, Laumanns and Thiele 2001).

    One at a time, the row whose sorted distances to the rest are lexicographically least leaves.
    """
    table, kept = distances(rows, rows), np.zeros(len(rows))
    np.fill_diagonal(table, np.inf)
    _truncate(table, np.argsort(table), kept, len(rows) - size)
    return np.flatnonzero(kept >= 0)


@compiled
def _distances(A: Array, columns: Array, table: Array) -> None:
    for i in range(len(A)):
        for j in range(len(columns)):
            for k in range(columns.shape[1]):
                gap = A[i, j] - columns[j, k]
                table[i, k] += gap * gap
        for k in range(columns.shape[1]):
            table[i, k] = np.sqrt(table[i, k])


@compiled
def _truncate(table: Array, order: Indices, kept: Array, removals: int) -> None:
    """Sets `kept` to -1 for the rows that leave."""
    rows = len(table)
    for _ in range(removals):
        worst = -1
        for i in range(rows):
            if kept[i] < 0:
                continue
            if worst < 0:
                worst = i
                continue
            a = b = 0  # walk along both rows' neighbours until their distances differ
            while a < rows and b < rows:
                if kept[order[i, a]] < 0:
                    a += 1
                elif kept[order[worst, b]] < 0:
                    b += 1
                elif table[i, order[i, a]] == table[worst, order[worst, b]]:
                    a, b = a + 1, b + 1
                else:
                    if table[i, order[i, a]] < table[worst, order[worst, b]]:
                        worst = i
                    break
        kept[worst] = -1
