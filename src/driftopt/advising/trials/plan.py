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
from driftopt.advising.trials.nearness import near_operation
from driftopt.advising.trials.pool import promising, scattered
from driftopt.advising.trials.price import affordable, is_running, usual_costs
from driftopt.advising.trials.prospects import Prospects
from driftopt.core.arrays import Array, Mask
from driftopt.core.errors import check_number
from driftopt.optimizers.trials import Contrasts, challengers, most_informative

MOST_TRIALS = 200
FEWEST_READINGS = 3
KNOWN_ROWS = 100
BOLD = 3.0  # where their price bounds the trials, they go as far as it allows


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
    record, running = request.record, is_running(request, next_chunk)
    usual = usual_costs(model, request, next_chunk) if running else None

    def judge(X: Array) -> Prospects:
        found = Prospects(model, request, X, next_chunk, BOLD if running else 1.0, rng)
        if usual is not None:
            near = found.allowed & near_operation(model.domain, request, X)
            found.allowed = near if near.any() else found.allowed
            if found.optimizes:
                found.allowed = affordable(found, usual, rows)
        return found

    known = np.vstack([model.history.inputs[-KNOWN_ROWS:, : len(record.space)], request.current])
    if request.candidates is not None:
        known = known[_among(known, request.candidates)]
    found = promising(request, known[request.allows(known)], judge, rng)
    if not found.safe.any():
        warnings.warn(
            f"No trial meets the limits with {request.confidence:.0%} probability. These look for "
            "settings that do, and may well break them.",
            stacklevel=4,
        )
    # A plant moves only on a proven gain, so half of its trials are there to measure.
    measuring = rows // 2 if running and found.optimizes else 0
    picks = _challengers(found, request, _latest_rows(request, next_chunk), rows - measuring)
    if measuring:
        # These go as far as they may, however little is left to learn, so they get less room.
        cheap = affordable(found, -np.inf, rows)
        picks += most_informative(_contrasts(found, request), picks, cheap, measuring)

    trials, X = [], found.X[picks]
    for i, pick in enumerate(picks):
        purpose = purposes.of(request, found, pick, measures=i >= rows - measuring)
        trial = _trial(request, X[i], purposes.repeat(X, i) or purpose)
        trial.predicted = estimates(record.outputs.names, found.readings, pick)
        chances = dict(zip(record.outputs.names, found.chances[pick].tolist(), strict=True))
        trial.limit_probability = {name: chances[name] for name in record.limits}
        trials.append(trial)
    return trials


def _challengers(found: Prospects, request: Request, latest: Array, count: int) -> list[int]:
    n, contexts = len(request.current), len(request.context)
    done = latest[(latest[:, n : n + contexts] == request.context).all(axis=1), :n]
    # The record to beat is what the best settings tried truly cost, not their lucky reading.
    tried = _among(found.X, done) & found.allowed
    holders = np.where(tried, found.expected, np.inf).argmin(axis=1)
    best = found.costs[np.arange(len(holders)), holders] if tried.any() else found.costs.max(axis=1)
    # In a short table of experiments, a new setting is worth more than a repeat.
    return challengers(found.costs, best, found.allowed, tried & (len(latest) < SHORT), count)


def _contrasts(found: Prospects, request: Request) -> list[Contrasts]:
    """How each allowed row differs from the best guess, in what the objectives depend on."""
    rows, record = np.flatnonzero(found.allowed), request.record
    guess = np.full(len(rows), found.best_guess())
    return [
        Contrasts(belief.covariance, belief.noise, np.ones(len(rows)), rows, guess)
        for name, belief in found.beliefs.items()
        if name in record.outputs.sources(record.objectives.names)
    ]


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
