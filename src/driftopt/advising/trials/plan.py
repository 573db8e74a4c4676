"""A batch of trials for one request, each with what it is for."""

import warnings
from collections.abc import Callable

import numpy as np

from driftopt.advising.advice import Trial
from driftopt.advising.answer import estimates
from driftopt.advising.auto.experiments import SHORT
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request
from driftopt.advising.trials import purposes
from driftopt.advising.trials.pool import promising, scattered
from driftopt.advising.trials.prospects import Prospects
from driftopt.core.arrays import Array, Mask
from driftopt.core.errors import check_number
from driftopt.optimizers.trials import challengers

MOST_TRIALS = 200
FEWEST_READINGS = 3
KNOWN_ROWS = 100


def plan_trials(
    request: Request,
    rows: int,
    next_chunk: bool,
    fitted: Callable[[], DriftingProcess],
    rng: np.random.Generator,
) -> list[Trial]:
    rows = check_number("The number of trials", rows, 1, MOST_TRIALS, whole=True)
    record = request.record
    if record.chunks and min(record.readings().values()) >= FEWEST_READINGS:
        return _from_model(fitted(), request, rows, next_chunk, rng)
    if record.limits:
        warnings.warn("There are too few readings to keep trials within the limits.", stacklevel=3)
    X = _spread_out(request, rows, _latest_rows(request, next_chunk)[:, : len(record.space)], rng)
    return [_trial(request, x, purposes.repeat(X, i) or purposes.COVERS) for i, x in enumerate(X)]


def _from_model(
    model: DriftingProcess, request: Request, rows: int, next_chunk: bool, rng: np.random.Generator
) -> list[Trial]:
    record, n = request.record, len(request.current)
    latest = _latest_rows(request, next_chunk)
    known = np.vstack([model.history.inputs[-KNOWN_ROWS:, :n], request.current])
    if request.candidates is not None:
        known = known[_among(known, request.candidates)]
    known = known[request.allows(known)]
    found = promising(request, known, lambda X: Prospects(model, request, X, next_chunk, rng), rng)
    if not found.safe.any():
        warnings.warn(
            f"No trial meets the limits with {request.confidence:.0%} probability. These look for "
            "settings that do, and may well break them.",
            stacklevel=4,
        )

    # The record to beat is what the best settings tried truly cost, not their lucky reading.
    tried = _among(found.X, latest[:, :n]) & found.allowed
    holders = np.where(tried, found.expected, np.inf).argmin(axis=1)
    best = found.costs[np.arange(len(holders)), holders] if tried.any() else found.costs.max(axis=1)
    # In a short table of experiments, a new setting is worth more than a repeat.
    done = latest[:, :n][(latest[:, n : len(record.inputs)] == request.context).all(axis=1)]
    fresh = found.allowed & ~(_among(found.X, done) & (len(latest) < SHORT))
    picks = challengers(found.costs, best, fresh if fresh.any() else found.allowed, rows)

    trials, X = [], found.X[picks]
    for i, pick in enumerate(picks):
        trial = _trial(request, X[i], purposes.repeat(X, i) or purposes.of(request, found, pick))
        trial.predicted = estimates(record.outputs.names, found.readings, pick)
        chances = dict(zip(record.outputs.names, found.chances[pick].tolist(), strict=True))
        trial.limit_probability = {name: chances[name] for name in record.limits}
        trials.append(trial)
    return trials


def _spread_out(request: Request, rows: int, tried: Array, rng: np.random.Generator) -> Array:
    """Each as unlike those before it as can be. A likeness in any one control counts."""
    X, choice = scattered(request, rng), request.record.space.choice
    U = request.to_unit(X)

    def crowding(x: Array) -> Array:
        apart = np.abs(U - request.to_unit(x))
        apart = np.where(choice, apart > 0, apart)
        return np.exp(-3 * apart).mean(axis=1) ** 2 + 1e3 * (x == X).all(axis=1)

    crowded, picks = sum(map(crowding, tried[-KNOWN_ROWS:]), np.zeros(len(X))), []
    for _ in range(rows):
        picks.append(crowded.argmin())
        crowded += crowding(X[picks[-1]])
    return X[picks]


def _latest_rows(request: Request, next_chunk: bool) -> Array:
    """Those of the chunk that the trials will join."""
    record = request.record
    if next_chunk or not record.chunks:
        return np.zeros((0, len(record.names)))
    return record.chunks[-1].values[-KNOWN_ROWS:]


def _among(X: Array, others: Array) -> Mask:
    rows = set(map(tuple, others.tolist()))
    return np.array([tuple(x) in rows for x in X.tolist()], dtype=bool)


def _trial(request: Request, x: Array, purpose: str) -> Trial:
    record, known = request.record, ~np.isnan(request.context)
    trial = Trial(record.decode(record.space.names, x))
    trial.purpose, trial.predicted, trial.limit_probability = purpose, {}, {}
    trial.context = record.decode(np.array(record.context)[known].tolist(), request.context[known])
    return trial
