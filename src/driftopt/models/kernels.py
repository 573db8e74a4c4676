"""Distances and kernels between rows."""

import numpy as np

from driftopt.core.arrays import Array


def squared_distances(A: Array, B: Array) -> Array:
    squared = A @ (-2 * B.T)
    squared += np.einsum("ij,ij->i", A, A)[:, None]
    squared += np.einsum("ij,ij->i", B, B)
    return np.maximum(squared, 0.0, out=squared)


def gaussian_kernel(A: Array, B: Array, gamma: float) -> Array:
    kernel = squared_distances(A, B)
    kernel *= -gamma
    return np.exp(kernel, out=kernel)
