"""The covariance of a drifting response.

Five terms, each a kernel over the inputs times a covariance over the periods:
an offset, a plane, a full quadratic, a bowl (curvature that the controls share) and a smooth rest.
Each has a lasting part, a part that drifts, and a part that belongs to one period alone. A history
that does not fit the present thus loses its say.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.models.gp.drift import Drift
from driftopt.models.gp.loops import fill_covariance
from driftopt.models.gp.priors import Priors

NOISE_FLOOR = 1e-7


@dataclass(frozen=True)
class TrainingSet:
    """Training rows."""

    Z: Array
    y: Array
    period: Indices
    noise: Array
    """Each row's noise variance, as a multiple of that of an ordinary measurement."""
    disturbance: Array | None = None
    """The covariance of noise that rows share, up to a factor that is fitted."""


class Parameters(NamedTuple):
    variances: Array
    relevance: Array  # of each column in the polynomial terms
    sharpness: Array  # of each column in the smooth term: 1 / length
    scales: Array  # of each period's response
    noises: Array  # of every row, what periods that merge chunks add, the disturbance's factor
    drift: Array


class KernelRows(NamedTuple):
    """Rows as the compiled loops take them."""

    columns: Array
    bowls: Array
    sizes: Array
    factors: Array
    rough: bool
    scratch: Array


class Kernel:
    """`groups` maps each coordinate to its column; `curved` marks the numeric controls.

    The smooth term is Gaussian, or Matern 5/2 if `rough`. `merged` marks the periods that join
    several chunks, and so have more noise. If `blocks` numbers the periods, those with the same
    number share their own part and their scale. An unknown multiple of each column of
    `steps` is added to the periods' offsets.
    """

    def __init__(
        self,
        groups: Indices,
        curved: Mask,
        drift: Drift,
        merged: Mask,
        priors: Priors,
        rough: bool = False,
        blocks: Indices | None = None,
        steps: Array | None = None,
    ) -> None:
        self.groups, self.curved, self.merged = groups, curved, merged
        self.drift, self.rough = drift, rough
        self.blocks = np.arange(len(merged)) if blocks is None else blocks
        with_next = np.append(self.blocks, -1)
        self.together = with_next[:, None] == with_next
        self._steps = 0.0 if steps is None else np.pad(steps @ steps.T, (0, 1))
        noises = np.array([priors.noise, (-2.0, 2.5), *priors.disturbance])
        self._columns = int(groups.max()) + 1
        importance = 0.25 * np.log(np.bincount(groups))  # more levels tend to matter more
        normals: list[tuple[Array, Array | float]] = [  # in the order of `unpack`
            (priors.variances[0].ravel(), priors.variances[1].ravel()),
            (importance, priors.column_deviation),
            (importance, priors.column_deviation),
            (np.full(1, priors.sharpness[0]), priors.sharpness[1]),
            (np.zeros(self.blocks[-1] + 1), priors.scale_deviation),
            (noises[:, 0], noises[:, 1]),
            (drift.prior_mean, drift.prior_deviation),
        ]
        self.prior_mean = np.concatenate([mean for mean, _ in normals])
        self.prior_deviation = np.concatenate([d + np.zeros(len(m)) for m, d in normals])
        edges = np.cumsum([0, *(len(mean) for mean, _ in normals)]).tolist()
        self.sections = [slice(*pair) for pair in pairwise(edges)]
        self.start = self.prior_mean.copy()
        self.start[self.sections[4]] = priors.log_scales

    def unpack(self, theta: Array) -> Parameters:
        positive = np.exp(theta[: self.sections[-1].start])
        variances, relevance, sharpness, shared, scales, noises = (
            positive[each] for each in self.sections[:-1]
        )
        size = self._columns**-0.5
        return Parameters(
            variances.reshape(-1, 3),
            size * relevance[self.groups],
            size * shared * sharpness[self.groups],
            scales[self.blocks],
            noises + NOISE_FLOOR,
            theta[self.sections[-1]],
        )

    def over_time(self, p: Parameters) -> Array:
        """Each term's covariance between the periods and the next: (terms, periods + 1, same)."""
        lasting, drifting, own = p.variances.T
        T = lasting[:, None, None] + drifting[:, None, None] * self.drift.covariance(p.drift)
        T += own[:, None, None] * self.together
        T[0] += self._steps
        scales = np.append(p.scales, p.scales[-1])
        T[1:] *= scales[:, None] * scales
        return T

    def known(self, p: Parameters, Z: Array, factors: Array) -> KernelRows:
        sizes, scratch = np.array([p.relevance, p.sharpness]) ** 2, np.empty((5, len(Z)))
        factors = np.ascontiguousarray(factors)
        return KernelRows(Z.T.copy(), self.bowl(p, Z), sizes, factors, self.rough, scratch)

    def between(self, p: Parameters, Z: Array, period: Indices | int, known: KernelRows) -> Array:
        """The covariance between the rows of Z, in their periods, and the known ones."""
        K, periods = np.empty((len(Z), len(known.bowls))), np.full(len(Z), period)
        fill_covariance(np.ascontiguousarray(Z), periods, self.bowl(p, Z), False, K, *known)
        return K

    def at_inputs(self, p: Parameters, A: Array) -> Array:
        """The diagonals of all five kernels."""
        plane, one = A**2 @ p.relevance**2, np.ones(len(A))
        return np.array([one, plane, plane**2, self.bowl(p, A) ** 2, one])

    def noise(self, p: Parameters, rows: TrainingSet) -> Array:
        return (p.scales**2 * (p.noises[0] + p.noises[1] * self.merged))[rows.period] * rows.noise

    def disturbance(self, p: Parameters, rows: TrainingSet) -> Array:
        """The lower half of the covariance that the rows' disturbance adds."""
        assert rows.disturbance is not None
        sizes = p.scales[rows.period] * p.noises[2] ** 0.5
        return np.tril(rows.disturbance * sizes * sizes[:, None])

    def factorize(self, p: Parameters, rows: TrainingSet, known: KernelRows) -> Array:
        """The upper Cholesky factor of the rows' covariance."""
        K = np.zeros((len(rows.y),) * 2)
        fill_covariance(np.ascontiguousarray(rows.Z), rows.period, known.bowls, True, K, *known)
        if rows.disturbance is not None:
            K += self.disturbance(p, rows)
        diagonal = K.reshape(-1)[:: len(K) + 1]
        diagonal += self.noise(p, rows) + 1e-11 * diagonal
        factor, failed = lapack.dpotrf(K.T, overwrite_a=True, clean=False)
        if failed:
            raise np.linalg.LinAlgError("the covariance is not positive definite")
        return factor

    def bowl(self, p: Parameters, Z: Array) -> Array:
        return Z**2 @ (p.relevance**2 * self.curved)
