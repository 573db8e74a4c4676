import numpy as np
import pytest
from scipy.optimize import approx_fprime

from driftopt.models.gp.fit import loss
from driftopt.models.gp.kernel import Guess, Kernel, Rows
from driftopt.models.gp.posterior import Process


@pytest.fixture
def process():
    rng, period = np.random.default_rng(0), np.repeat([0, 1, 2, 3], [5, 70, 1, 6])
    rows = Rows(rng.normal(size=(82, 4)), rng.normal(size=82), period, rng.uniform(1, 2, 82))
    groups, times = np.array([0, 1, 2, 2]), np.array([0.5, 2, 3, 4])
    kernel = Kernel(groups, groups == 0, times, times < 1, Guess(np.zeros(4), 0.3, 0.5, 20))
    return Process(kernel, kernel.start + rng.normal(0, 0.3, len(kernel.start)), rows)


def test_the_gradient_equals_finite_differences(process):
    kernel, theta, rows = process.kernel, process.theta, process.rows
    numeric = approx_fprime(theta, lambda each: loss(kernel, each, rows)[0], 1e-6)
    assert loss(kernel, theta, rows)[1] == pytest.approx(numeric, abs=2e-3)


def test_predictions_equal_the_textbook_formulas(process):
    kernel, p, rows = process.kernel, process.parameters, process.rows
    new = np.random.default_rng(1).normal(size=(2, 4))
    Z, period = np.vstack([rows.Z, new]), np.append(rows.period, [3, 3])
    terms = np.array([np.ones((84, 84)), *kernel.over_inputs(p, Z, Z)])
    K = (terms * kernel.over_time(p)[:, period][:, :, period]).sum(axis=0)
    known = K[:82, :82] + np.diag(kernel.noise(p, rows))
    gain = np.linalg.solve(known, K[:82, 82:]).T
    mean, covariance = gain @ rows.y, K[82:, 82:] - gain @ K[:82, 82:]
    assert np.allclose(process.predict(new, 3), [mean, covariance.diagonal()])
    step = np.array([-1, 1])
    change = [[step @ mean], [step @ covariance @ step]]
    assert np.allclose(process.predict(new[1:], 3, new[:1]), change)
    error = rows.y[0] - known[0, 1:] @ np.linalg.solve(known[1:, 1:], rows.y[1:])
    assert process.left_out(rows.noise)[0][0] == pytest.approx(error)
