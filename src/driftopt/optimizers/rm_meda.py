"""RM-MEDA (Zhang, Zhou and Jin 2008): sample from flat patches fitted to the Pareto set.

Clusters are drawn in proportion to their volume, as in PlatEMO; the repair is that of Zhou's code.
"""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import one_blas_thread
from driftopt.core.errors import InputError
from driftopt.core.parts import option
from driftopt.core.points import Points, Steps
from driftopt.core.selection import thin
from driftopt.core.variation import midpoint_repair
from driftopt.optimizers.base import Optimizer
from driftopt.optimizers.local_pca import local_pca


class RMMEDA(Optimizer):
    clusters: int = option(5, 1, 1000)
    extension: float = option(0.25, 0)
    clustering_rounds: int = option(50, 1, 10_000)

    def reset(self) -> None:
        super().reset()
        n, m = self.task.n, self.task.m
        if n < m:
            raise InputError(
                f"RM-MEDA needs at least as many free variables as objectives ({m}), not {n}: it "
                "models the Pareto set as a surface with noise across it. Use auto or dnsga2-a."
            )
        if self.size <= self.clusters:
            raise InputError(f"RM-MEDA needs a population above its {self.clusters} clusters.")

    def adopt(self, points: Points) -> None:
        self.population = thin(points, self.size)

    def generation(self) -> Steps[None]:
        self.absorb((yield midpoint_repair(self._sample(), self.population.X)))

    def _sample(self) -> Array:
        X, rng, q = self.population.X, self.rng, self.task.m - 1
        starts = rng.permutation(len(X))[: self.clusters]
        spares = rng.random((self.clustering_rounds, self.clusters))
        with one_blas_thread():
            means, bases, low, high, variance, sizes = local_pca(X, q, starts, spares)
        volume = (high - low).prod(axis=1) * (sizes > 1)
        # The sources are silent on all volumes being 0; we then draw evenly among the clusters.
        share = (volume if volume.any() else sizes > 1).cumsum()
        k = share.searchsorted(rng.random(len(X)) * share[-1], side="right")
        stretched = rng.uniform(-self.extension, 1 + self.extension, (len(X), 1, q))
        along = low[k, None] + stretched * (high - low)[k, None]
        noise = rng.standard_normal(X.shape) * np.sqrt(variance)[k, None]
        return means[k] + (along @ bases[k])[:, 0] + noise
