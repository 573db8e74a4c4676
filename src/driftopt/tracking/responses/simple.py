"""Responses that learn nothing, among them both of D-NSGA-II (Deb, Rao and Karthik 2007)."""

from driftopt.core.arrays import Array
from driftopt.core.parts import option
from driftopt.core.variation import mutate
from driftopt.tracking.responses.base import Change, Response


class Keep(Response):
    """Evaluate the same population again."""

    def propose(self, change: Change) -> Array:
        return change.population.X


class Restart(Response):
    """Start again from uniform points."""

    def propose(self, change: Change) -> Array:
        return self.rng.random(change.population.X.shape)


class RandomImmigrants(Response):
    """Version A: uniform points replace a share of the members."""

    zeta: float = option(0.2, 0, 1)

    def propose(self, change: Change) -> Array:
        X = change.population.X.copy()
        chosen = self.rng.permutation(len(X))[: int(round(self.zeta * len(X), 9))]
        X[chosen] = self.replacements(X[chosen])
        return X

    def replacements(self, X: Array) -> Array:
        return self.rng.random(X.shape)


class MutatedImmigrants(RandomImmigrants):
    """Version B: mutated copies replace them. Every variable mutates, as in PlatEMO."""

    eta: float = option(10.0, 0)

    def replacements(self, X: Array) -> Array:
        return mutate(self.rng, X, self.eta, 1.0)
