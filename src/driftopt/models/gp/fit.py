"""Fitting the parameters of the drifting Gaussian process by their posterior probability."""

from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, lapack

from driftopt.core.arrays import Array
from driftopt.models.gp.kernel import NOISE_FLOOR, Kernel, TrainingSet
from driftopt.models.gp.loops import sum_sensitivities


def tune(kernel: Kernel, theta: Array, rows: TrainingSet, evaluations: int) -> tuple[Array, float]:
    """More probable parameters than `theta`, and their loss."""
    from scipy.optimize import minimize

    unit = np.minimum(kernel.prior_deviation, 2.0)  # steps of like effect speed the search up

    def in_steps(steps: Array) -> tuple[float, Array]:
        if np.abs(steps).max() < 15:  # a wilder trial step could overflow
            with suppress(np.linalg.LinAlgError):
                value, gradient = loss(kernel, theta + steps * unit, rows)
                return value, gradient * unit
        return 1e12, np.zeros_like(steps)

    options = {"maxfun": evaluations, "maxiter": evaluations, "ftol": 1e-5, "maxcor": 30}
    found = minimize(in_steps, np.zeros_like(theta), jac=True, method="L-BFGS-B", options=options)
    return theta + found.x * unit, float(found.fun)


def loss(kernel: Kernel, theta: Array, rows: TrainingSet) -> tuple[float, Array]:
    """Minus the log posterior of the parameters, and its gradient."""
    p, Z = kernel.unpack(theta), np.ascontiguousarray(rows.Z)
    T = kernel.over_time(p)
    known = kernel.known(p, Z, T[:, :-1].take(rows.period, axis=2))
    factor = kernel.factorize(p, rows, known)
    alpha = lapack.dpotrs(factor, rows.y)[0]
    deviates = (theta - kernel.prior_mean) / kernel.prior_deviation
    value = (rows.y @ alpha + deviates @ deviates) / 2 + np.log(factor.diagonal()).sum()

    # d loss = sum(W * dK), where W is the lower triangle of inv(K) - alpha alpha', with half its
    # diagonal (Rasmussen and Williams 2006, Eq. 5.9). Each `by_x` is a derivative by log x.
    W = blas.dsyr(-1.0, alpha, a=lapack.dpotri(factor, overwrite_c=True)[0], overwrite_a=True).T
    W.flat[:: len(W) + 1] /= 2
    by_time, by_sizes = np.zeros(known.factors.shape), np.zeros(known.sizes.shape)
    by_bowl = np.zeros(len(Z))
    sum_sensitivities(Z, rows.period, W, by_time, by_sizes, by_bowl, *known)
    by_sizes[0] += by_bowl @ Z**2 * kernel.curved
    by_relevance, by_sharpness = 2 * known.sizes * by_sizes

    member = np.eye(len(p.scales))[rows.period]
    by_time = by_time @ member
    by_time = (by_time + by_time.mT) / 2
    by_noise = (W.diagonal() * rows.noise) @ member * p.scales**2
    by_noises = np.array([by_noise, by_noise * kernel.merged]) * p.noises[:2, None]
    by_scale = 2 * ((by_time[1:] * T[1:, :-1, :-1]).sum(axis=(0, 2)) + by_noises.sum(axis=0))
    by_sizes_of_noise = by_noises.sum(axis=1)
    if rows.disturbance is not None:
        by_pairs = W * kernel.disturbance(p, rows)
        by_scale += (by_pairs.sum(axis=0) + by_pairs.sum(axis=1)) @ member
        by_sizes_of_noise = np.append(by_sizes_of_noise, by_pairs.sum())
    by_time[1:] *= p.scales[:, None] * p.scales
    drift, by_pair = kernel.drift.covariance(p.drift)[:-1, :-1], by_time.reshape(len(T), -1)
    together = kernel.together[:-1, :-1].ravel()
    by_part = [by_pair.sum(axis=1), by_pair @ drift.ravel(), by_pair @ together]
    by_drift = (p.variances[:, 1] @ by_pair).reshape(drift.shape)
    gradient: list[ArrayLike] = [
        (np.array(by_part).T * p.variances).ravel(),
        np.bincount(kernel.groups, by_relevance),
        np.bincount(kernel.groups, by_sharpness),
        [by_sharpness.sum()],
        np.bincount(kernel.blocks, by_scale),
        by_sizes_of_noise * (1 - NOISE_FLOOR / p.noises),
        kernel.drift.gradient(p.drift, by_drift),
    ]
    return value, np.concatenate(gradient) + deviates / kernel.prior_deviation
