"""Fitting the parameters of the drifting Gaussian process by their posterior probability."""

from contextlib import suppress

import numpy as np
from scipy.linalg import blas, lapack

from driftopt.core.arrays import Array
from driftopt.models.gp.kernel import NOISE_FLOOR, Kernel, Rows, factors_of


def tune(kernel: Kernel, theta: Array, rows: Rows, evaluations: int) -> tuple[Array, float]:
    """More probable parameters than `theta`, and their loss."""
    from scipy.optimize import minimize

    unit = np.minimum(kernel.prior_deviation, 2.0)  # steps of like effect speed the search up
    unit[kernel.sections[-1]] = np.minimum(unit[kernel.sections[-1]], kernel.drift.unit)

    def in_steps(steps: Array) -> tuple[float, Array]:
        if np.abs(steps).max() < 15:  # a wilder trial step could overflow
            with suppress(np.linalg.LinAlgError):
                value, gradient = loss(kernel, theta + steps * unit, rows)
                return value, gradient * unit
        return 1e12, np.zeros_like(steps)

    options = {"maxfun": evaluations, "maxiter": evaluations, "ftol": 1e-5, "maxcor": 30}
    found = minimize(in_steps, np.zeros_like(theta), jac=True, method="L-BFGS-B", options=options)
    return theta + found.x * unit, float(found.fun)


def loss(kernel: Kernel, theta: Array, rows: Rows) -> tuple[float, Array]:
    """Minus the log posterior of the parameters, and its gradient."""
    p, Z = kernel.unpack(theta), rows.Z
    T, strips = kernel.over_time(p), list(kernel.strips(p, rows))
    factor = kernel.factorize(p, rows, T, strips)
    alpha = lapack.dpotrs(factor, rows.y)[0]
    deviates = (theta - kernel.prior_mean) / kernel.prior_deviation
    penalty, by_penalty = kernel.drift.penalty(p.drift)
    value = (rows.y @ alpha + deviates @ deviates) / 2 + np.log(factor.diagonal()).sum() + penalty

    # d loss = sum(W * dK), where W is the lower triangle of inv(K) - alpha alpha', with half its
    # diagonal (Rasmussen and Williams 2006, Eq. 5.9). Each `by_x` is a derivative by log x.
    W = blas.dsyr(-1.0, alpha, a=lapack.dpotri(factor, overwrite_c=True)[0], overwrite_a=True).T
    W.flat[:: len(W) + 1] /= 2
    wide, bowl, squares = T[:, :, rows.period], kernel.bowl(p, Z), Z**2
    member = np.eye(len(p.scales))[rows.period]
    by_time = np.zeros((len(T), len(p.scales), len(p.scales)))
    by_relevance, by_sharpness = np.zeros((2, Z.shape[1]))
    by_bowl, smooth_sums = np.zeros((2, len(Z)))
    for block, terms, slope in strips:
        upto = slice(block.stop)
        w, factors = np.ascontiguousarray(W[block, upto]), factors_of(wide, rows, block)
        periods = slice(rows.period[block].min(), rows.period[block].max() + 1)
        adder = member[block, periods].T
        sums = np.array([adder @ w, *(adder @ (w * term) for term in terms)])
        by_time[:, periods] += sums @ member[upto]
        by_plane = w * (factors[1] + terms[0] * (2 * factors[2]))
        by_relevance += (by_plane @ Z[upto] * Z[block]).sum(axis=0)
        w_bowl = w * factors[3]
        by_bowl[block] += w_bowl @ bowl[upto]
        by_bowl[upto] += bowl[block] @ w_bowl
        w_smooth = w * slope * factors[4]
        by_sharpness += 2 * (w_smooth @ Z[upto] * Z[block]).sum(axis=0)
        smooth_sums[block] += w_smooth.sum(axis=1)
        smooth_sums[upto] += w_smooth.sum(axis=0)
    by_relevance = 2 * p.relevance**2 * (by_relevance + by_bowl @ squares * kernel.curved)
    by_sharpness = p.sharpness**2 * (by_sharpness - smooth_sums @ squares)

    by_time = (by_time + by_time.mT) / 2
    by_noise = (W.diagonal() * rows.noise) @ member * p.scales**2
    by_noises = np.array([by_noise, by_noise * kernel.merged]) * p.noises[:, None]
    by_scale = 2 * ((by_time[1:] * T[1:, :-1, :-1]).sum(axis=(0, 2)) + by_noises.sum(axis=0))
    by_time[1:] *= np.outer(p.scales, p.scales)
    drift = kernel.drift.covariance(p.drift)[:-1, :-1]
    parts = np.array([np.ones_like(drift), drift, np.eye(len(drift))])
    gradient = [
        (np.einsum("cst,kst->ck", by_time, parts) * p.variances).ravel(),
        np.bincount(kernel.groups, by_relevance),
        np.bincount(kernel.groups, by_sharpness),
        [by_sharpness.sum()],
        by_scale,
        by_noises.sum(axis=1) * (1 - NOISE_FLOOR / p.noises),
        kernel.drift.gradient(p.drift, np.tensordot(p.variances[:, 1], by_time, 1)) + by_penalty,
    ]
    return value, np.concatenate(gradient) + deviates / kernel.prior_deviation
