import numpy as np
import pytest
from scipy.spatial.distance import cdist

from driftopt.core.spread import distances, farthest_first, truncate


def test_distances_equal_scipys():
    A, B = np.random.default_rng(0).random((2, 7, 3))
    np.testing.assert_allclose(distances(A[::2], B), cdist(A[::2], B))


def test_farthest_first_never_repeats_a_point():
    rows = np.array([[0.0], [1], [4], [10], [10]])
    assert farthest_first(rows, rows[:1], 9).tolist() == [3, 2, 1]


@pytest.mark.parametrize("seed", range(5))
def test_truncation_equals_the_plain_rule(seed):
    rows = np.random.default_rng(seed).integers(6, size=(25, 2)).astype(float)  # many ties
    kept, table = list(range(25)), cdist(rows, rows)
    while len(kept) > 8:
        kept.remove(min(kept, key=lambda i: sorted(table[i, kept])))
    assert truncate(rows, 8).tolist() == kept
