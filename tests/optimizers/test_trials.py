import numpy as np
import pytest

from driftopt.optimizers.trials import Belief, Contrasts, savings


def test_gains_equal_those_of_the_conditioned_covariance():
    root = np.random.default_rng(0).normal(size=(6, 6))
    covariance, weights = root @ root.T, np.array([1.0, 2.0])
    differences = np.eye(6)[[1, 2]] - np.eye(6)[[0, 0]]

    def cost(trials):
        known = covariance[np.ix_(trials, trials)] + 0.1 * np.eye(len(trials))
        left = covariance - covariance[:, trials] @ np.linalg.solve(known, covariance[trials])
        return weights @ np.sqrt((differences @ left @ differences.T).diagonal())

    contrasts = Contrasts(covariance, 0.1, weights, np.array([1, 2]), np.array([0, 0]))
    for trial in (4, 1):
        contrasts.assume(trial)
    assert contrasts.gains() == pytest.approx([cost([4, 1]) - cost([4, 1, i]) for i in range(6)])


def test_a_trial_saves_by_finding_a_better_point_or_by_narrowing_a_margin():
    # Of three equal points only the second is in doubt: it is better by 0.4 deviations on average.
    cost = Belief(np.zeros(3), np.diag([0.0, 1.0, 0.0]), 0.0)
    assert np.allclose(savings(cost, [], 0.0, 0.0), [0, 0.4, 0], atol=0.02)
    # The third is better by 1 and well within its limit, but not surely so until it is measured.
    cost = Belief(np.array([0.0, 0.0, -1.0]), np.zeros((3, 3)), 0.0)
    limit = Belief(np.full(3, -2.5), np.diag([0.0, 0.0, 1.0]), 0.0)
    assert np.allclose(savings(cost, [limit], 3.0, 10.0), [0, 0, 1])
