"""The covariance of the model's terms, a(position) + b(place)·z + c(place)·|z|² + z'Hz."""

from typing import NamedTuple

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import compiled, helper

# Prior variances of a, b, c and H, with z in units of the data's usual offset. Of b and c, one part
# is shared by the whole front and one varies along it.
FRONT, SLOPE, LOCAL_SLOPE, BOWL, LOCAL_BOWL, CROSS_TERMS = 3e3, 0.15, 0.75, 25.0, 2.5, 0.1
FRONT_SUPPORT, LOCAL_SUPPORT = 1.5, 0.7  # of Wendland's kernel, in lengths of the front


class Inputs(NamedTuple):
    positions: Array  # along the front, in the objectives
    places: Array  # along the spine, in the variables
    z: Array  # offsets from the spine
    sizes: Array  # |z|²


def covariance(rows: Inputs, known: Inputs) -> Array:
    return _from_products(rows.z @ known.z.T, rows, known, upper=False)


def upper_covariance(known: Inputs) -> Array:
    """Only the upper triangle is valid. That is all that `solve_kernel` reads, at half the cost."""
    from scipy.linalg.blas import ssyrk

    return _from_products(ssyrk(1.0, known.z.T, trans=1, lower=1).T, known, known, upper=True)


def _from_products(products: Array, rows: Inputs, known: Inputs, upper: bool) -> Array:
    kernel = np.empty(products.shape)
    _fill(
        kernel,
        products,
        rows.positions / FRONT_SUPPORT,
        (known.positions / FRONT_SUPPORT).T.copy(),
        rows.places / LOCAL_SUPPORT,
        (known.places / LOCAL_SUPPORT).T.copy(),
        rows.sizes,
        known.sizes,
        np.empty((2, len(known.z))),
        rows.z.shape[1],
        upper,
    )
    return kernel


@compiled
def _fill(
    kernel: Array,
    products: Array,
    positions: Array,
    known_positions: Array,
    places: Array,
    known_places: Array,
    sizes: Array,
    known_sizes: Array,
    scratch: Array,
    n: int,
    upper: bool,
) -> None:
    """Turn the offsets' inner products into covariances."""
    for i in range(len(kernel)):
        first = i if upper else 0
        row, dots, others = kernel[i, first:], products[i, first:], known_sizes[first:]
        front, near = scratch[0, first:], scratch[1, first:]
        _wendland(positions[i], known_positions, first, front)
        _wendland(places[i], known_places, first, near)
        for k in range(len(row)):
            slope = n * (SLOPE + LOCAL_SLOPE * near[k] + CROSS_TERMS * dots[k]) * dots[k]
            row[k] = FRONT * front[k] + slope + (BOWL + LOCAL_BOWL * near[k]) * sizes[i] * others[k]


@helper
def _wendland(point: Array, columns: Array, first: int, out: Array) -> None:
    """One row of `models.kernels.wendland_kernel`, with support 1."""
    for k in range(len(out)):
        out[k] = 0.0
    for j in range(len(point)):
        column = columns[j, first:]
        for k in range(len(out)):
            out[k] += (point[j] - column[k]) ** 2
    for k in range(len(out)):
        r = np.sqrt(out[k])
        rest = max(1 - r, 0.0) ** 2
        rest *= rest
        out[k] = rest * rest * (1 + 8 * r)
