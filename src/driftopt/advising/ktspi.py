"""The parts of SS, KTS, KTSPI and KTSPI-TBA.

Yang, Ding, Jin and Chai, "Incremental data-driven optimization of complex systems in
nonstationary environments". The letter does not describe its RBF network or its DE settings;
docs/advisor.md lists what fills each gap.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from driftopt.advising.parts import Decision, Surrogate
from driftopt.advising.readings import complete_tables
from driftopt.advising.record import Record
from driftopt.advising.request import Request
from driftopt.advising.scaling import UnitCube
from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.parts import check_options, option
from driftopt.core.sampling import latin_hypercube
from driftopt.models.kernels import squared_distances
from driftopt.models.rbf import fit_networks
from driftopt.optimizers.de import evolve

SAME_POINT = 1e-3  # a distance on the unit cube
MISSED = "No setting is predicted to meet the limits; this one comes closest."


def transfer(old: Array, newest: Array) -> Array:
    """Eq. 1, whose print is garbled: each column of `old` stretched onto the range of `newest`."""
    least, most, low, high = (
        old.min(axis=0),
        old.max(axis=0),
        newest.min(axis=0),
        newest.max(axis=0),
    )
    varies = most > least
    stretched = (old - least) / np.where(varies, most - least, 1.0) * (high - low) + low
    return stretched if varies.all() else np.where(varies, stretched, newest.mean(axis=0))


def ensemble_weights(errors: Array) -> Array:
    """Eq. 2, from each chunk's RMSE, the newest last."""
    weights = 1 / (errors + errors[-1])
    weights[-1] = 1 / errors[-1]
    return weights / weights.sum(axis=0)


class TransferEnsemble(Surrogate):
    """A network per chunk, each trained on its transferred rows together with the newest."""

    def __init__(self, record: Record, rng: np.random.Generator, history: bool = True) -> None:
        self._cube = UnitCube(record)
        self._blends: list[Callable[[Array], Array]] = []
        self.weights = np.zeros(len(record.chunks))
        for tables in complete_tables(record):
            used = list(tables)[0 if history else -1 :]
            shares = self._fit(record, [tables[i] for i in used], rng)
            if len(self._blends) == 1:
                self.weights[used] = shares[:, 0]

    def predict(self, inputs: Array) -> Array:
        X = self._cube(inputs)
        return np.hstack([blend(X) for blend in self._blends])

    def _fit(self, record: Record, tables: list[Array], rng: np.random.Generator) -> Array:
        """Add the blend for these tables' targets. Returns each table's share in it."""
        inputs, sizes = len(record.inputs), np.array([len(table) for table in tables])
        X = self._cube(np.vstack([table[:, :inputs] for table in tables]))
        *past, newest = (table[:, inputs:] for table in tables)
        Y = np.vstack([*(transfer(old, newest) for old in past), newest])
        own = np.split(np.arange(len(X)), sizes.cumsum()[:-1])
        subsets = [*(np.concatenate([rows, own[-1]]) for rows in own[:-1]), own[-1]]
        networks = fit_networks(X, Y, subsets, _centres(record, len(newest)), rng)
        # The letter prints the raw targets here, but the networks predict the transferred ones.
        fitted = np.vstack([networks[i : i + 1].predict(X[rows])[0] for i, rows in enumerate(own)])
        sums = np.add.reduceat((fitted - Y) ** 2, [rows[0] for rows in own])
        errors = np.sqrt(sums / sizes[:, None])
        span = np.ptp(newest, axis=0)
        shares = ensemble_weights(np.maximum(errors, 1e-12 * np.where(span > 0, span, 1.0)))
        self._blends.append(networks.blend(shares))
        return shares


def _centres(record: Record, rows: int) -> int:
    """One per input, as in the letter, which has ten inputs and no context.

    Fewer than ten cannot show which way a context moves the optimum, so there ten is the least.
    """
    least = min(10, rows // 3) if record.context else 0
    return max(len(record.inputs), least)


def newest_only(record: Record, rng: np.random.Generator) -> TransferEnsemble:
    return TransferEnsemble(record, rng, history=False)


def score(request: Request, X: Array, predicted: Array) -> tuple[Array, Array]:
    """The objective to minimize, and by how much the rules and the limits are broken."""
    record, violation = request.record, np.zeros(len(X))
    values, m = record.values(request.inputs(X), predicted), len(record.objectives)
    if record.limits:
        excess = np.abs(values - np.clip(values, request.least, request.most))
        violation = np.nansum(excess / request.spans, axis=1)
    violation[np.isnan(values[:, : m + len(record.limited)]).any(axis=1)] = 1e6  # a formula fails
    costs = record.objectives.costs(values[:, :m])[:, 0] if m else request.moves(X)
    return np.nan_to_num(costs), request.with_rules(X, violation)


def ranking(request: Request, X: Array, predicted: Array) -> Indices:
    return np.lexsort(score(request, X, predicted))


@dataclass(frozen=True, kw_only=True)
class Evolution:
    """DE rand/1/bin on the surrogate's prediction."""

    population: int = option(50, 4, 10_000)
    generations: int = option(100, 0, 10_000)
    scale: float = option(0.5, 0, 2)
    crossover: float = option(0.9, 0, 1)

    def __post_init__(self) -> None:
        check_options(self)

    def __call__(
        self, model: Surrogate, request: Request, start: Array | None, rng: np.random.Generator
    ) -> Array:
        def scored(U: Array) -> tuple[Array, Array]:
            X = request.settings(U)
            return score(request, X, model.predict(request.inputs(X)))

        fresh = latin_hypercube(rng, self.population, len(request.current))
        # Not in the letter: with few controls the population shrinks to a point, which DE can never
        # leave, and the advice would ignore every later chunk. So copies are drawn afresh.
        start = fresh if start is None else np.where(_copies(request, start)[:, None], fresh, start)
        return evolve(scored, start, rng, self.generations, self.scale, self.crossover)


def _copies(request: Request, U: Array) -> Mask:
    """The rows whose settings coincide with those of an earlier one."""
    U = request.to_unit(request.settings(U))
    return np.tril(squared_distances(U, U) < SAME_POINT**2, -1).sum(axis=1) > 0


@dataclass(frozen=True, kw_only=True)
class TopAverage:
    """The mean of the best `share` of the population; with 0, the best member.

    An average can break a limit that its members meet, and then fewer are averaged. A candidate
    list is no converged population, so there the best one is taken.
    """

    share: float = option(0.1, 0, 1)

    def __post_init__(self) -> None:
        check_options(self)

    def __call__(self, model: Surrogate, request: Request, X: Array) -> Decision:
        X = X[ranking(request, X, model.predict(request.inputs(X)))]
        most = 1 if request.candidates is not None else max(1, math.ceil(self.share * len(X)))
        for count in range(most, 0, -1):
            x = X[:1] if count == 1 else _average(request, X[:count])
            if score(request, x, model.predict(request.inputs(x)))[1][0] == 0:
                which = "The best setting" if count == 1 else f"The mean of the {count} best"
                return Decision(x[0], f"{which} found on the model. This method gives no verdict.")
        return Decision(X[0], MISSED, warnings=(MISSED,))


def _average(request: Request, X: Array) -> Array:
    """The mean, on the grids, with each choice at its commonest level."""
    space = request.record.space
    mean = space.nearest(np.clip(X.mean(axis=0), request.lower, request.upper))
    for column in np.flatnonzero(space.choice):
        mean[column] = np.bincount(X[:, column].astype(int)).argmax()
    return mean[None]
