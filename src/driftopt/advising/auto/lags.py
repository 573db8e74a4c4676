"""Inputs as a result feels them: after a delay, and settling gradually."""

from typing import NamedTuple

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.compiled import compiled

MOST_PAIRED = 8  # with more columns, products of two are left out


class LagFilter(NamedTuple):
    """In steps of the clock. `settling` is the time constant of a first-order response."""

    delay: float = 0.0
    settling: float = 0.0
    of_context: bool = True
    """Whether the context is felt as late as the controls, or at once."""

    def lagged(self, clock: Array, Z: Array, controls: Mask, rows: Indices) -> tuple[Array, Array]:
        """The inputs `Z` as felt at these rows, and their covariances over the time felt.

        A curved response that settles is not the response to settled inputs. For a quadratic, the
        difference is linear in these covariances.
        """
        late = np.flatnonzero(controls | self.of_context)
        causes = clock.searchsorted(clock[rows] - self.delay + 0.25, side="right") - 1
        causes, lagged = np.clip(causes, 0, rows), Z[rows]
        if not self.settling:
            lagged[:, late] = Z[causes][:, late]
            return lagged, np.empty((len(rows), 0))
        first, second = pairs(len(late))
        means, products = np.empty((len(rows), len(late))), np.empty((len(rows), len(first)))
        _settle(clock, Z, late, first, second, causes, self.settling, means, products)
        lagged[:, late] = means
        return lagged, products - means[:, first] * means[:, second]


def pairs(count: int) -> tuple[Indices, Indices]:
    """The columns whose products make a quadratic."""
    first, second = np.triu_indices(count) if count <= MOST_PAIRED else np.diag_indices(count)
    return first, second


@compiled
def _settle(
    clock: Array,
    Z: Array,
    columns: Indices,
    first: Indices,
    second: Indices,
    rows: Indices,
    settling: float,
    means: Array,
    products: Array,
) -> None:
    """Exponentially weighted means of the columns and their products, up to each rising row."""
    mean, product, z = np.zeros(len(columns)), np.zeros(len(first)), np.zeros(len(columns))
    done = -1
    for k in range(len(rows)):
        start = rows[k]
        while start > done + 1 and clock[rows[k]] - clock[start] < 8 * settling:
            start -= 1
        for t in range(max(start, done + 1), rows[k] + 1):
            share = 1.0 if done < 0 else 1 - np.exp((clock[done] - clock[t]) / settling)
            for i in range(len(columns)):
                z[i] = Z[t, columns[i]]
                mean[i] += share * (z[i] - mean[i])
            for i in range(len(first)):
                product[i] += share * (z[first[i]] * z[second[i]] - product[i])
            done = t
        for i in range(len(columns)):
            means[k, i] = mean[i]
        for i in range(len(first)):
            products[k, i] = product[i]
