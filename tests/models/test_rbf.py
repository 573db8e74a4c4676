import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from driftopt.models.rbf import fit_networks


@pytest.mark.parametrize("width", ["largest", "nearest"])
def test_a_batch_equals_the_plain_steps(width):
    rng = np.random.default_rng(0)
    X, Y, new = rng.random((60, 3)), rng.random((60, 1)), rng.random((5, 3))
    subsets = [np.arange(60), np.arange(10, 35)]
    networks = fit_networks(X, Y, subsets, 4, rng, width)
    for i, rows in enumerate(subsets):
        centres = (networks.exponents[i, :3] / networks.exponents[i, 3]).T / -2
        labels = cdist(X[rows], centres).argmin(axis=1)
        assert np.allclose(centres, [X[rows][labels == k].mean(axis=0) for k in range(4)])
        nearest = np.sort(cdist(centres, centres))[:, 1]
        spread = 2 * pdist(centres).max() ** 2 if width == "largest" else nearest**2
        bases = np.exp(-cdist(np.vstack([new, X[rows]]), centres, "sqeuclidean") / spread)
        design = np.column_stack([bases, np.ones(len(bases))])
        plain = design[:5] @ np.linalg.lstsq(design[5:], Y[rows])[0]
        assert np.allclose(networks.predict(new)[i], plain)
    shares = np.array([[0.25], [0.75]])
    assert np.allclose(
        networks.blend(shares)(new), np.tensordot(shares[:, 0], networks.predict(new), 1)
    )


def test_few_distinct_rows_get_few_centres():
    X, Y = np.repeat([[0.0, 0], [1, 1]], 4, axis=0), np.repeat([[3.0], [5]], 4, axis=0)
    networks = fit_networks(X, Y, [np.arange(8)], 5, np.random.default_rng(0))
    assert np.count_nonzero(networks.weights) == 2 and np.allclose(networks.predict(X)[0], Y)
