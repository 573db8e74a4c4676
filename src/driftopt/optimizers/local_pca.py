"""Local PCA (Kambhatla and Leen 1997): k-means with planes in place of centres."""

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled, helper


def local_pca(X: Array, q: int, starts: Indices, spares: Array) -> tuple[Array, ...]:
    """Cluster the rows around q-dimensional planes, from the rows `starts` as means.

    `spares` has a uniform draw for each round and cluster, to restart empty clusters. Returns each
    cluster's mean, basis (a row per direction), lowest and highest coordinates along that basis,
    noise variance and size.
    """
    count = len(starts)
    means, bases = X[starts], np.zeros((count, q, X.shape[1]))
    extents, variances, sizes = np.zeros((count, 2, q)), np.zeros(count), np.zeros(count)
    _cluster(X, spares, means, bases, extents, variances, sizes)
    return means, bases, extents[:, 0], extents[:, 1], variances, sizes


@compiled
def _cluster(
    X: Array, spares: Array, means: Array, bases: Array, extents: Array, noise: Array, sizes: Array
) -> None:
    rows, count = len(X), len(means)
    residuals, cluster = np.zeros((count, rows)), np.zeros(rows) - 1
    settled = np.zeros(count)  # a cluster that kept its members keeps its fit and residuals
    for spare in spares:
        for k in range(count):
            if not settled[k]:
                _residuals(X, means[k], bases[k], residuals[k])
            settled[k], sizes[k] = 1, 0
        for i in range(rows):
            nearest = 0
            for k in range(count):
                if residuals[k, i] < residuals[nearest, i]:
                    nearest = k
            if nearest != cluster[i]:
                settled[nearest] = settled[int(cluster[i])] = 0
            cluster[i] = nearest
            sizes[nearest] += 1
        moved = 0.0
        for k in range(count):
            if settled[k] and sizes[k]:
                continue
            settled[k] = 0
            members, at = np.zeros((max(int(sizes[k]), 1), X.shape[1])), 0
            for i in range(rows):
                if cluster[i] == k or (sizes[k] == 0 and i == int(spare[k] * rows)):
                    for j in range(X.shape[1]):
                        members[at, j] = X[i, j]
                    at += 1
            moved = max(moved, _centre(members, means[k]))
            noise[k] = _fit_plane(members, bases[k], extents[k])
        if moved <= 1e-5:
            break


@helper
def _residuals(X: Array, mean: Array, basis: Array, out: Array) -> None:
    for i in range(len(X)):
        total = 0.0
        for j in range(len(mean)):
            total += (X[i, j] - mean[j]) ** 2
        for d in range(len(basis)):
            along = 0.0
            for j in range(len(mean)):
                along += (X[i, j] - mean[j]) * basis[d, j]
            total -= along * along
        out[i] = total


@helper
def _centre(D: Array, mean: Array) -> float:
    """Subtract the rows' mean from them and store it. Returns how far it moved."""
    moved = 0.0
    for j in range(len(mean)):
        total = 0.0
        for i in range(len(D)):
            total += D[i, j]
        moved += (total / len(D) - mean[j]) ** 2
        mean[j] = total / len(D)
        for i in range(len(D)):
            D[i, j] -= mean[j]
    return moved**0.5


@helper
def _fit_plane(D: Array, basis: Array, extent: Array) -> float:
    """Take the principal directions out of D. Returns the mean of the remaining eigenvalues."""
    size, n = D.shape
    for d in range(len(basis)):
        _leading_direction(D, basis[d])
        extent[0, d] = extent[1, d] = 0.0
        for i in range(size):
            along = 0.0
            for j in range(n):
                along += D[i, j] * basis[d, j]
            extent[0, d], extent[1, d] = min(extent[0, d], along), max(extent[1, d], along)
            for j in range(n):
                D[i, j] -= along * basis[d, j]
    left = 0.0
    for i in range(size):
        for j in range(n):
            left += D[i, j] ** 2
    return left / (max(size - 1, 1) * (n - len(basis)))


@helper
def _leading_direction(D: Array, v: Array) -> None:
    """Set v to the first principal direction of D, or to 0 if D has no spread.

    Squaring a matrix again and again leaves its leading eigenvector, several times faster than
    LAPACK finds them all. Of D'D and DD' we square the smaller.
    """
    size, n = D.shape
    S = np.dot(D.T, D) if size >= n else np.dot(D, D.T)
    square, top, trace = np.zeros(S.shape), 0, 0.0
    for squarings in range(40):
        trace = 0.0
        for i in range(len(S)):
            trace += S[i, i]
            if S[i, i] > S[top, top]:
                top = i
        if trace < 1e-28 or (squarings > 0 and trace > 1 - 1e-5):
            break
        for i in range(len(S)):
            for j in range(len(S)):
                S[i, j] *= 1 / trace
        S, square = np.dot(S, S, square), S
    length = 0.0
    for j in range(n):
        if size >= n:
            v[j] = S[top, j]
        else:
            v[j] = 0.0
            for i in range(size):
                v[j] += S[top, i] * D[i, j]
        length += v[j] ** 2
    for j in range(n):
        v[j] = v[j] / length**0.5 if trace >= 1e-28 else 0.0
