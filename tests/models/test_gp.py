from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from driftopt.models.disturbance import Disturbance
from driftopt.models.gp.drift import TreeDrift, WalkDrift
from driftopt.models.gp.fit import loss
from driftopt.models.gp.kernel import Kernel, TrainingSet
from driftopt.models.gp.labels import as_readings
from driftopt.models.gp.posterior import Process, joint_samples
from driftopt.models.gp.priors import for_chunks
from driftopt.models.gp.sparse import Features
from driftopt.models.regression import Regression


@pytest.fixture(
    params=[
        (WalkDrift, False),
        (lambda times: TreeDrift(times, np.abs(times[:, None] - times) / 3), True),
    ],
    ids=["chunks", "tracking"],
)
def process(request):
    drift, rough = request.param
    rng, period = np.random.default_rng(0), np.repeat([0, 1, 2, 3], [5, 70, 1, 6])
    rows = TrainingSet(rng.normal(size=(82, 4)), rng.normal(size=82), period, rng.uniform(1, 2, 82))
    groups, times = np.array([0, 1, 2, 2]), np.array([0.5, 2, 3, 4])
    kernel = Kernel(
        groups, groups == 0, drift(times), times < 1, for_chunks(np.zeros(4), 0.3, 0.5, 20), rough
    )
    return Process(kernel, kernel.start + rng.normal(0, 0.3, len(kernel.start)), rows)


@pytest.fixture
def disturbed():
    """Periods in two blocks, with a step, and a disturbance that the rows share."""
    rng, period = np.random.default_rng(0), np.repeat([0, 1, 2, 3], 10)
    disturbance = Disturbance.guess(np.cumsum(rng.uniform(0.5, 2, 40)), 5.0).with_cycle(7.0)
    shared = disturbance.between(disturbance.clock)
    rows = TrainingSet(rng.normal(size=(40, 2)), rng.normal(size=40), period, np.ones(40), shared)
    priors = for_chunks(np.zeros(2), 0.3, 0.5, 20)._replace(disturbance=((0.0, 1.0),))
    layout = {"blocks": np.array([0, 0, 0, 1]), "steps": np.array([[2.0], [0], [0], [0]])}
    drift, merged = WalkDrift(np.arange(4.0)), np.zeros(4, bool)
    kernel = Kernel(np.arange(2), np.ones(2, bool), drift, merged, priors, **layout)
    theta = kernel.start + rng.normal(0, 0.3, len(kernel.start))
    return Process(kernel, theta, rows), disturbance


def test_the_gradient_holds_with_blocks_and_a_disturbance(disturbed):
    test_the_gradient_equals_finite_differences(disturbed[0])


def test_features_of_all_rows_give_the_exact_posterior(disturbed):
    process, disturbance = disturbed
    p, rows, new = process.parameters, process.rows, np.array([[0.3, -1.0], [2.0, 0.5]])
    features = Features(process.kernel, process.theta, rows.Z, rows.period, 40, 0.0)
    scales = p.scales[rows.period]
    disturbance = replace(disturbance, ordinary=scales**2, amplitudes=scales)
    sized = disturbance.sized(np.append(disturbance.variances * p.noises[2], p.noises[0]))
    fit = Regression(sized, features(rows.Z, rows.period), rows.y)
    known, rest = features.of(new, 3)
    assert np.allclose([known @ fit.mean, fit.variance(known) + rest], process.predict(new, 3))


def test_the_gradient_equals_finite_differences(process):
    kernel, theta, rows = process.kernel, process.theta, process.rows
    numeric = approx_fprime(theta, lambda each: loss(kernel, each, rows)[0], 1e-6)
    assert loss(kernel, theta, rows)[1] == pytest.approx(numeric, abs=2e-3)


def test_predictions_equal_the_textbook_formulas(process):
    kernel, p, rows = process.kernel, process.parameters, process.rows
    new = np.random.default_rng(1).normal(size=(2, 4))
    Z, period = np.vstack([rows.Z, new]), np.append(rows.period, [3, 3])
    plane, bowl = Z * p.relevance**2 @ Z.T, (Z[:, 0] * p.relevance[0]) ** 2
    r = cdist(Z * p.sharpness, Z * p.sharpness)
    matern = (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r)
    smooth = matern if kernel.rough else np.exp(-(r**2) / 2)
    terms = np.array([np.ones((84, 84)), plane, plane**2, np.outer(bowl, bowl), smooth])
    K = (terms * kernel.over_time(p)[:, period][:, :, period]).sum(axis=0)
    known = K[:82, :82] + np.diag(kernel.noise(p, rows))
    gain = np.linalg.solve(known, K[:82, 82:]).T
    mean, covariance = gain @ rows.y, K[82:, 82:] - gain @ K[:82, 82:]
    assert np.allclose(process.predict(new, 3), [mean, covariance.diagonal()])
    assert np.allclose(process.joint(new, 3)[1], covariance)
    draws = joint_samples(*process.joint(new, 3), 40_000, np.random.default_rng(2))
    assert np.allclose(draws.mean(axis=0), mean)
    assert np.allclose(np.cov(draws.T), covariance, atol=0.06 * covariance.max())
    step = np.array([-1, 1])
    change = [[step @ mean], [step @ covariance @ step]]
    assert np.allclose(process.predict(new[1:], 3, new[:1]), change)
    error = rows.y[0] - known[0, 1:] @ np.linalg.solve(known[1:, 1:], rows.y[1:])
    assert process.left_out(rows.noise)[0][0] == pytest.approx(error)


def test_adding_rows_equals_starting_over(process):
    rng = np.random.default_rng(1)
    Z, y, probes = rng.normal(size=(3, 4)), rng.normal(size=3), rng.normal(size=(5, 4))
    longer = process.extended(Z, y, 3)
    assert len(longer.rows.y) == len(process.rows.y) + 3
    anew = Process(process.kernel, process.theta, longer.rows)
    assert np.allclose(longer.predict(probes, 3), anew.predict(probes, 3))


def test_derivatives_equal_finite_differences(process):
    z = np.random.default_rng(1).normal(size=4)

    def bound(z):
        mean, variance = process.predict(z[None], 3)
        return (mean + 1.5 * variance**0.5)[0]

    value, gradient, hessian = (each[0] for each in process.derivatives(z[None], 3, 1.5, 4))
    assert value == pytest.approx(bound(z))
    assert gradient == pytest.approx(approx_fprime(z, bound, 1e-6), abs=1e-4)
    numeric = approx_fprime(z, lambda each: process.derivatives(each[None], 3, 0, 4)[1][0], 1e-6)
    assert hessian == pytest.approx(numeric, abs=1e-4)


def test_other_ties_give_the_likelihood_of_that_covariance():
    rng, period = np.random.default_rng(0), np.repeat([0, 1, 2], [9, 9, 4])
    rows = TrainingSet(rng.normal(size=(22, 2)), rng.normal(size=22), period, np.ones(22))

    def process(last):  # the last period's distances from the other two
        distances = np.array([[0, 1, last[0]], [1, 0, last[1]], [*last, 0]])
        drift, priors = TreeDrift(np.arange(3.0), distances), for_chunks(np.zeros(3), 0.3, 0.5, 9)
        kernel = Kernel(np.arange(2), np.ones(2, bool), drift, np.zeros(3, bool), priors)
        return Process(kernel, kernel.start, rows)

    present = process([1.5, 0.5])
    walk = present.kernel.drift.parts(present.parameters.drift)[1]
    scores = present.log_likelihoods(walk[2], walk[:2], np.exp([-0.1]))[:, 0]
    losses = [loss(p.kernel, p.theta, rows)[0] for p in (process([0.1, 1.1]), process([1.1, 0.1]))]
    assert scores[0] - scores[1] == pytest.approx(losses[1] - losses[0])


def test_one_label_gives_the_exact_posterior():
    priors = for_chunks(np.zeros(1), 0.3, 0.5, 9)._replace(noise=(0.0, 1.0))
    kernel = Kernel(
        np.arange(1), np.ones(1, bool), WalkDrift(np.zeros(1)), np.zeros(1, bool), priors
    )
    Z, one = np.zeros((1, 1)), np.ones(1)
    unknown = TrainingSet(Z, one, np.zeros(1, int), 1e12 * one)
    prior = Process(kernel, kernel.start, unknown).predict(Z, 0)[1]
    readings = as_readings(kernel, kernel.start, replace(unknown, noise=one))
    mean, variance = Process(kernel, kernel.start, readings).predict(Z, 0)
    exact = prior / np.sqrt(1 + prior) * np.sqrt(2 / np.pi)  # of a skew normal law
    assert [*mean, *variance] == pytest.approx([*exact, *(prior - exact**2)], rel=0.01)
