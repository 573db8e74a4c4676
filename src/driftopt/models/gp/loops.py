"""The kernel's loops over pairs of rows, compiled.

`columns` holds the known rows, transposed. `sizes` has each coordinate's squared relevance, then
its squared sharpness. `factors[term, period]` is a term's covariance over time between that period
and each known row. `scratch` has four rows for `_terms` to fill, and a spare one.
"""

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled, helper


@helper
def _decay(x: float) -> float:
    """exp(-x) to 13 digits, in operations that a processor can do on many numbers at once."""
    x = min(x, 60.0) * (-1 / 256)
    y = 1 / 362880 + x / 3628800
    y = 1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * y))
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * y)))))
    y = (y * y) * (y * y)
    y = (y * y) * (y * y)
    y = (y * y) * (y * y)
    return (y * y) * (y * y)


@helper
def _terms(z: Array, columns: Array, count: int, sizes: Array, rough: bool, scratch: Array) -> None:
    """The plane and smooth kernels, and two derivatives of the latter by -(distance²) / 2."""
    plane, smooth, slope, bend = scratch[0], scratch[1], scratch[2], scratch[3]
    for j in range(count):
        plane[j] = smooth[j] = 0.0
    for d in range(len(z)):
        column, at, weighted, sharpness = columns[d], z[d], z[d] * sizes[0, d], sizes[1, d]
        for j in range(count):
            plane[j] += weighted * column[j]
            smooth[j] += sharpness * (column[j] - at) * (column[j] - at)
    if rough:
        for j in range(count):
            distance = np.sqrt(5 * smooth[j])
            decay = _decay(distance)
            smooth[j] = (1 + distance + smooth[j] * (5 / 3)) * decay
            slope[j], bend[j] = (5 / 3) * (1 + distance) * decay, (25 / 3) * decay
    else:
        for j in range(count):
            smooth[j] = slope[j] = bend[j] = _decay(smooth[j] / 2)


@compiled
def fill_covariance(
    Z: Array,
    periods: Indices,
    own_bowls: Array,
    lower: bool,
    K: Array,
    columns: Array,
    bowls: Array,
    sizes: Array,
    factors: Array,
    rough: bool,
    scratch: Array,
) -> None:
    """K between the rows of Z and the known ones; of those themselves, the `lower` half."""
    plane, smooth = scratch[0], scratch[1]
    for i in range(len(Z)):
        count, k, row, bowl = i + 1 if lower else len(bowls), periods[i], K[i], own_bowls[i]
        f0, f1, f2, f3, f4 = (
            factors[0, k],
            factors[1, k],
            factors[2, k],
            factors[3, k],
            factors[4, k],
        )
        _terms(Z[i], columns, count, sizes, rough, scratch)
        for j in range(count):
            row[j] = f0[j] + plane[j] * (f1[j] + plane[j] * f2[j]) + bowl * bowls[j] * f3[j]
        for j in range(count):
            row[j] += smooth[j] * f4[j]


@compiled
def sum_sensitivities(
    Z: Array,
    periods: Indices,
    W: Array,
    by_time: Array,
    by_sizes: Array,
    by_bowl: Array,
    columns: Array,
    bowls: Array,
    sizes: Array,
    factors: Array,
    rough: bool,
    scratch: Array,
) -> None:
    """Derivatives of sum(W * K) over the lower triangle, by `factors`, `sizes` and `bowls`."""
    plane, smooth, slope, by_plane = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(len(Z)):
        count, k, w, bowl = i + 1, periods[i], W[i], bowls[i]
        f1, f2, f3, f4 = factors[1, k], factors[2, k], factors[3, k], factors[4, k]
        t0, t1, t2, t3, t4 = (
            by_time[0, k],
            by_time[1, k],
            by_time[2, k],
            by_time[3, k],
            by_time[4, k],
        )
        _terms(Z[i], columns, count, sizes, rough, scratch)
        for j in range(count):
            t0[j] += w[j]
            t4[j] += w[j] * smooth[j]
        for j in range(count):
            t1[j] += w[j] * plane[j]
            t2[j] += w[j] * plane[j] * plane[j]
        total = 0.0
        for j in range(count):
            t3[j] += w[j] * bowl * bowls[j]
            by_bowl[j] += w[j] * f3[j] * bowl
            total += w[j] * f3[j] * bowls[j]
        by_bowl[i] += total
        for j in range(count):
            by_plane[j] = w[j] * (f1[j] + 2 * plane[j] * f2[j])
            slope[j] *= w[j] * f4[j]
        for d in range(len(columns)):
            column, at, along, apart = columns[d], Z[i, d], 0.0, 0.0
            for j in range(count):
                along += by_plane[j] * column[j]
                apart += slope[j] * (column[j] - at) * (column[j] - at)
            by_sizes[0, d] += along * at
            by_sizes[1, d] -= apart / 2


@compiled
def add_derivatives(
    Z: Array,
    weights: Array,
    alpha: Array,
    gradient: Array,
    hessian: Array,
    columns: Array,
    bowls: Array,
    sizes: Array,
    factors: Array,
    rough: bool,
    scratch: Array,
) -> None:
    """By the leading coordinates of Z, in the one period of `factors`: the gradient of K @ weights
    without the bowl, and the Hessian of the smooth term's part in K @ alpha.
    """
    plane, by_plane, slope, bend, spare = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    f1, f2, f4, count = factors[1, 0], factors[2, 0], factors[4, 0], len(bowls)
    for i in range(len(Z)):
        _terms(Z[i], columns, count, sizes, rough, scratch)
        w, flattening = weights[i], 0.0
        for j in range(count):
            flattening += alpha[j] * f4[j] * slope[j]
        for j in range(count):
            by_plane[j] = w[j] * (f1[j] + 2 * plane[j] * f2[j])
        for j in range(count):
            slope[j] *= w[j] * f4[j]
            bend[j] *= alpha[j] * f4[j]
        for d in range(gradient.shape[1]):
            column, at, along, towards = columns[d], Z[i, d], 0.0, 0.0
            for j in range(count):
                along += by_plane[j] * column[j]
                towards += slope[j] * (column[j] - at)
                spare[j] = bend[j] * (column[j] - at)
            gradient[i, d] += along * sizes[0, d] + towards * sizes[1, d]
            hessian[i, d, d] -= flattening * sizes[1, d]
            for e in range(d + 1):
                other, other_at, total = columns[e], Z[i, e], 0.0
                for j in range(count):
                    total += spare[j] * (other[j] - other_at)
                hessian[i, d, e] += total * sizes[1, d] * sizes[1, e]
                hessian[i, e, d] = hessian[i, d, e]
