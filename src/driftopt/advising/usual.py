"""The settings that the plant usually runs at in a context other than the latest one."""

from collections.abc import Collection, Mapping

import numpy as np

from driftopt.advising.record import Record
from driftopt.core.arrays import Array
from driftopt.core.sampling import evenly_spaced

MATERIAL = 0.25  # deviations of a context column; nearer than that, the latest row stands
FOLLOWS = 0.2  # the share of a column's variance that the context must explain
SURE = 4.0  # standard errors of a correlation; high, since many are tried
STEPS = (1, 4, 16)  # rows over which changes are compared
NEAR = 0.3  # deviations of context that count as much as the log's whole age
FEWEST_ROWS, TESTED_ROWS, SEARCHED_ROWS = 8, 4_000, 100_000
MOST_LEVELS = 8  # the commonest of a column are compared


def usual_values(
    record: Record, given: Mapping[int, float], free: Collection[int]
) -> dict[int, Array]:
    """Values for those `free` inputs that follow the `given` context; both by column index.

    They come from some logged rows in a like context, the most typical first.
    """
    if not given or not free:
        return {}
    usable = np.flatnonzero(record.screening.usable)
    if len(usable) < FEWEST_ROWS:
        return {}
    rows = record.take(usable[evenly_spaced(len(usable), SEARCHED_ROWS)])[:, : len(record.inputs)]
    is_level = [name in record.levels for name in record.inputs]
    spreads = rows.std(axis=0)

    def distance(column: int, values: Array, to: float) -> Array:
        return 2.0 * (values != to) if is_level[column] else np.abs(values - to) / spreads[column]

    varying = [i for i in range(rows.shape[1]) if np.ptp(rows[:, i]) > 0]
    changed = [i for i in varying if i in given and distance(i, rows[-1, i], given[i]) > MATERIAL]
    if not changed:
        return {}
    tested = rows[evenly_spaced(len(rows), TESTED_ROWS)]
    features = {i: _features(tested[:, i], is_level[i]) for i in varying}

    def link(column: int, cause: int) -> float:
        return _link(features[column], _with_bend(features[cause], is_level[cause]))

    followers = [i for i in varying if i in free and sum(link(i, c) for c in changed) >= FOLLOWS]
    if not followers:
        return {}

    # Like rows are also alike in the context that stays, as far as the followers depend on it.
    cost = NEAR**2 * np.linspace(1, 0, len(rows))
    for cause in (i for i in varying if i >= len(record.space) and i not in followers):
        weight = max(link(i, cause) for i in followers)
        cost += weight * distance(cause, rows[:, cause], given.get(cause, rows[-1, cause])) ** 2
    like = rows[np.argsort(cost)[: int(np.clip(len(rows) // 30, 3, 15))]]
    apart = [sum(distance(i, like[:, i], row[i]).sum() for i in followers) for row in like]
    return {i: like[np.argsort(apart, kind="stable"), i] for i in followers}


def _features(values: Array, is_level: bool) -> Array:
    """Centred ranks, or a flag for each level."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if is_level:
        columns = (codes[:, None] == np.argsort(-counts)[:MOST_LEVELS]).astype(float)
    else:
        columns = (counts.cumsum() - counts / 2)[codes, None] / len(values)
    return columns - columns.mean(axis=0)


def _with_bend(features: Array, is_level: bool) -> Array:
    """A setting may be highest at a middling load."""
    return features if is_level else np.hstack([features, features**2 - np.mean(features**2)])


def _link(effect: Array, cause: Array) -> float:
    """The share of `effect`'s variance that `cause` explains, or 0 if that may be chance."""
    fitted = cause @ np.linalg.lstsq(cause, effect, rcond=1e-8)[0]
    shares = (fitted**2).sum(axis=0) / np.maximum((effect**2).sum(axis=0), 1e-12)
    y, x = effect[:, shares.argmax()], fitted[:, shares.argmax()]
    # Series that wander slowly are often alike by chance. Their changes are not.
    pairs = [(x, y), *((x[n:] - x[:-n], y[n:] - y[:-n]) for n in STEPS if 8 * n <= len(x))]
    return float(shares.max()) if any(_surely_correlated(*pair) for pair in pairs) else 0.0


def _surely_correlated(x: Array, y: Array) -> bool:
    if min(x.std(), y.std()) < 1e-9:
        return False
    # If both change only now and then, such as between chunks, only those rows count.
    together = float(np.count_nonzero(x * y))
    x, y = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
    r = min(float(np.mean(x * y)), 0.999)
    # Bartlett's formula, in the spectrum: so many rows are worth one independent row.
    powers = np.abs(np.fft.fft([x, y], 2 * len(x))) ** 2 / len(x)
    memory = np.mean(powers[0] * powers[1])
    # Likewise if a few large changes outweigh the others.
    bursts = np.mean((x * y) ** 2) / (1 + 2 * r**2)
    independent = min(len(x) / max(memory, 1) / max(bursts, 1), together)
    return bool(np.arctanh(max(r, 0)) * np.sqrt(max(independent - 3, 0)) > SURE)
