import numpy as np
import pytest

from driftopt.optimizers.trials import Questions


def test_gains_equal_those_of_the_conditioned_covariance():
    root = np.random.default_rng(0).normal(size=(6, 6))
    covariance, weights = root @ root.T, np.array([1.0, 2.0])
    differences = np.eye(6)[[1, 2]] - np.eye(6)[[0, 0]]

    def cost(trials):
        known = covariance[np.ix_(trials, trials)] + 0.1 * np.eye(len(trials))
        left = covariance - covariance[:, trials] @ np.linalg.solve(known, covariance[trials])
        return weights @ np.sqrt((differences @ left @ differences.T).diagonal())

    questions = Questions(covariance, 0.1, weights, np.array([1, 2]), np.array([0, 0]))
    for trial in (4, 1):
        questions.assume(trial)
    assert questions.gains() == pytest.approx([cost([4, 1]) - cost([4, 1, i]) for i in range(6)])
