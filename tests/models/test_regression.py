from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.signal import lfilter
from scipy.stats import multivariate_normal

from driftopt.models.disturbance import Disturbance
from driftopt.models.regression import Regression

ROWS = 30


@pytest.fixture
def fit():
    rng = np.random.default_rng(0)
    disturbance = Disturbance.guess(np.cumsum(rng.exponential(1, ROWS)), 1.0).with_cycle(5.0)
    sizes = rng.uniform(0.1, 1, len(disturbance.variances) + 1)
    disturbance = replace(disturbance, extra=rng.random(ROWS), ordinary=rng.uniform(1, 2, ROWS))
    return Regression(disturbance.sized(sizes), rng.normal(size=(ROWS, 3)), rng.normal(size=ROWS))


def dense(fit):
    each = fit.disturbance
    return each.between(each.clock) + np.diag(each.white * each.ordinary + each.extra)


def test_the_filter_equals_the_dense_formulas(fit):
    X, y, noise = fit.features, fit.y, dense(fit)
    total = noise + X @ X.T
    density = multivariate_normal(cov=total).logpdf(y)
    assert fit.evidence == pytest.approx(density + ROWS / 2 * np.log(2 * np.pi))
    assert np.allclose(fit.mean, X.T @ np.linalg.solve(total, y))
    assert np.allclose(fit.variance(np.eye(3)), 1 - np.diag(X.T @ np.linalg.solve(total, X)))
    precision, (errors, variances) = np.linalg.inv(total), fit.left_out()
    assert np.allclose(errors, precision @ y / precision.diagonal())
    assert np.allclose(variances, 1 / precision.diagonal() - fit.disturbance.extra)
    step = np.eye(ROWS)[9] - np.eye(ROWS)[4]
    apart = fit.disturbance.apart(np.array([4]), np.array([9]))[0]
    assert apart == pytest.approx(step @ noise @ step - fit.disturbance.extra[[4, 9]].sum())


def test_leaving_out_the_last_rows_equals_not_having_them(fit):
    total = (dense(fit) + fit.features @ fit.features.T)[:20, :20]
    density = multivariate_normal(cov=total).logpdf(fit.y[:20])
    assert fit.without(np.arange(20, ROWS)).evidence == pytest.approx(
        density + 10 * np.log(2 * np.pi)
    )


def test_what_lies_ahead_equals_conditioning(fit):
    each, later = fit.disturbance, fit.disturbance.clock[-1] + np.array([0.5, 4.0])
    joint = each.between(np.append(each.clock, later))
    gain = np.linalg.solve(dense(fit), joint[:ROWS, ROWS:]).T
    seen, variances = each.ahead(later, fit.filtered.covariance)
    assert np.allclose(seen @ fit.filtered.state[:, 0], gain @ fit.y)
    remaining = np.diag(joint[ROWS:, ROWS:] - gain @ joint[:ROWS, ROWS:])
    assert np.allclose(variances, remaining + each.white * each.ordinary[-1])


def test_the_gradient_equals_finite_differences(fit):
    def evidence(sizes):
        return Regression(fit.disturbance.sized(sizes), fit.features, fit.y).evidence

    sizes = np.append(fit.disturbance.variances, fit.disturbance.white)
    assert fit.gradient() == pytest.approx(approx_fprime(sizes, evidence, 1e-7), abs=1e-4)


def test_an_effect_is_found_although_its_cause_reacts_to_the_result():
    rng, count = np.random.default_rng(0), 6_000
    disturbance = lfilter([1], [1, -0.9], rng.normal(size=count))
    dither = rng.normal(0, 0.5, count)
    y = lfilter([1], [1, 0.35], disturbance - 0.5 * dither)  # with u = 0.7 * last y + dither
    u = 0.7 * np.append(0, y[:-1]) + dither
    assert np.polyfit(u, y, 1)[0] > 0.3
    fit = Regression(Disturbance.guess(np.arange(count, dtype=float), 1.0), u[:, None], y)
    assert fit.tuned(40).tuned(40).mean[0] == pytest.approx(-0.5, abs=0.1)
