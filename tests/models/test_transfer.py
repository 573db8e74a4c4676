import numpy as np
import pytest
from sklearn.svm import SVR

from driftopt.models.kernels import gaussian_kernel
from driftopt.models.svr import fit_svr
from driftopt.models.tradaboost import boost, reweight, weighted_median


@pytest.mark.parametrize("seed", range(4))
def test_the_svr_equals_libsvm(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.random((150, 10)), rng.lognormal(0, seed / 2, 150)
    y = np.sin(4 * X[:, 0]) + X[:, 1:].sum(axis=1) ** 2 / 20
    kernel = gaussian_kernel(X, X, 0.1)
    coefficients, offset = fit_svr(kernel, y, weights, 0.1)
    theirs = SVR(gamma=0.1, tol=1e-7).fit(X, y, sample_weight=weights).predict(X)
    np.testing.assert_allclose(kernel @ coefficients + offset, theirs, atol=5e-3)


def test_one_round_equals_a_hand_calculation():
    # Two source rows and two target rows, K = 10. The adjusted errors are 1, 0, 0.5 and 0.25.
    # Eq. 6: (0.5 + 0.25) / 4 = 3/16, so beta_i = 3/13.
    # beta = 1 / (1 + sqrt(2 ln 2 / 10)) = 0.72869.
    # Eq. 7: the factors are 0.72869, 1, (13/3)^0.5 = 2.08167 and (13/3)^0.25 = 1.44280.
    weights, beta = reweight(np.full(4, 0.25), np.array([4.0, 0.0, 2.0, 1.0]), 2, 10)
    assert beta == pytest.approx(3 / 13)
    np.testing.assert_allclose(weights, np.array([0.72869, 1, 2.08167, 1.44280]) / 5.25316, 1e-4)


@pytest.mark.parametrize(("errors", "loss"), [([0, 1, 1, 1], 0.499), ([1, 0, 0, 0], 1e-10)])
def test_a_target_error_above_a_half_or_of_zero_keeps_the_vote_positive_and_finite(errors, loss):
    weights, beta = reweight(np.full(4, 0.25), np.array(errors, dtype=float), 1, 10)
    assert beta == pytest.approx(loss / (1 - loss))
    assert weights.sum() == pytest.approx(1)


def test_a_perfect_learner_ends_the_boosting():
    calls, y = [], np.array([1.0, 2.0, 3.0])

    def learn(weights):
        calls.append(weights.tolist())
        return y, np.array([7.0])

    assert boost(learn, y, 1, 10).tolist() == [7.0]
    assert calls == [[1, 1, 1]]  # weights reach the learner with mean 1


def test_only_the_last_half_of_the_rounds_vote():
    rounds = iter([100.0, 100.0, 1.0, 2.0, 3.0])
    y = np.zeros(4)
    assert boost(lambda weights: (y + 1, np.array([next(rounds)])), y, 1, 5).tolist() == [2.0]


def test_the_weighted_median():
    predictions = np.array([[1.0, 9.0], [2.0, 5.0], [3.0, 1.0]])
    assert weighted_median(predictions, np.array([1.0, 1.0, 3.0])).tolist() == [3.0, 1.0]
    assert weighted_median(predictions, np.ones(3)).tolist() == [2.0, 5.0]
