"""Distances and kernels between rows."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import compiled


def squared_distances(A: Array, B: Array) -> Array:
    squared = A @ (-2 * B.T)
    squared += np.einsum("ij,ij->i", A, A)[:, None]
    squared += np.einsum("ij,ij->i", B, B)
    return np.maximum(squared, 0.0, out=squared)


def gaussian_kernel(A: Array, B: Array, gamma: float) -> Array:
    kernel = squared_distances(A, B)
    kernel *= -gamma
    return np.exp(kernel, out=kernel)


def wendland_kernel(A: Array, B: Array, support: float) -> Array:
    """Twice differentiable like Matern 3/2, but a polynomial. Valid in up to 11 dimensions."""
    kernel = np.empty((len(A), len(B)))
    _wendland(np.ascontiguousarray(A), B.T.copy(), 1 / support, kernel)
    return kernel


def solve_kernel(kernel: Array, nugget: Array | float, y: Array) -> Array:
    """(kernel + diag(nugget))^-1 y, by Cholesky. Overwrites `kernel`."""
    from scipy.linalg import lapack

    diagonal = kernel.reshape(-1)[:: len(kernel) + 1]
    diagonal += nugget + 1e-11 * diagonal  # rounding must not make the matrix indefinite
    _, weights, failed = lapack.dposv(kernel.T, y, lower=True, overwrite_a=True)
    return np.zeros(y.shape) if failed else weights


@compiled
def _wendland(A: Array, columns: Array, reciprocal: float, kernel: Array) -> None:
    for i in range(len(A)):
        row = kernel[i]
        for k in range(len(row)):
            row[k] = 0.0
        for j in range(A.shape[1]):
            for k in range(len(row)):
                row[k] += (A[i, j] - columns[j, k]) ** 2
        for k in range(len(row)):
            r = np.sqrt(row[k]) * reciprocal
            rest = max(1 - r, 0.0) ** 2
            rest *= rest
            row[k] = rest * rest * (1 + 8 * r)
