import numpy as np
import pytest

from driftopt.optimizers.local_pca import local_pca


def plain_local_pca(X, q, starts):
    means, bases = X[starts], [np.zeros((q, X.shape[1]))] * len(starts)
    for _ in range(50):
        residuals = [
            ((X - mean) ** 2).sum(axis=1) - (((X - mean) @ basis.T) ** 2).sum(axis=1)
            for mean, basis in zip(means, bases, strict=True)
        ]
        clusters = [X[np.argmin(residuals, axis=0) == k] for k in range(len(starts))]
        spectra = [np.linalg.eigh(np.cov(rows.T)) for rows in clusters]
        bases = [vectors[:, ::-1][:, :q].T for _, vectors in spectra]
        before, means = means, np.array([rows.mean(axis=0) for rows in clusters])
        if np.linalg.norm(means - before, axis=1).max() <= 1e-5:
            break
    return means, bases, [values[:-q].mean() for values, _ in spectra]


@pytest.mark.parametrize(("n", "q"), [(4, 1), (10, 2), (60, 1)])
def test_it_equals_the_plain_algorithm(n, q):
    rng = np.random.default_rng(n)
    X = np.sin(rng.random((100, q)) @ rng.normal(0, 2, (q, n))) + rng.normal(0, 0.02, (100, n))
    starts = np.arange(3)
    means, bases, _, _, noise, _ = local_pca(X, q, starts, rng.random((50, 3)))
    plain_means, plain_bases, plain_noise = plain_local_pca(X, q, starts)
    np.testing.assert_allclose(means, plain_means)
    np.testing.assert_allclose(np.abs((bases * plain_bases).sum(axis=2)), 1, atol=1e-6)
    np.testing.assert_allclose(noise, plain_noise, rtol=1e-4)
