"""The trials that most improve the recommendation.

Joint samples of the surrogate each name a rival: the candidate that would beat a recommended point
if that sample were the truth. A trial is worth as much as it narrows the gaps to these rivals, and
the constraints at them. So it need not be a good point itself, if another teaches more.
"""

import numpy as np
from scipy.special import ndtr

from driftopt.core.arrays import Array, Indices
from driftopt.core.points import Points
from driftopt.core.space import snap
from driftopt.models.gp.posterior import joint_samples
from driftopt.optimizers.trials import Questions
from driftopt.tracking.bayes.search import SLANT, Search

CANDIDATES = 200
SAMPLES = 64
PRICE = 3.0  # of a broken constraint, where it and the objectives vary by 1
CONSTRAINT_WEIGHT = 0.5
FAILURE_WEIGHT = 0.1
DELIVERED = 0.5
FAR = 5
NEAREST = -2.0
FARTHEST = -0.3
MIX = 0.2
EXPL = 1.0


def next_trials(search: Search, best: Points, measured: Points, count: int) -> Array:
    """`best` is what the search found, and `measured` the rows that hold now."""
    surrogate, m = search.surrogate, search.task.m
    U = _candidates(search, best.X, max(CANDIDATES, 2 * count))
    Z = surrogate.inputs(U)
    means, covariances = zip(
        *(p.joint(Z, surrogate.period) for p in surrogate.processes), strict=True
    )
    draws = np.stack(
        [
            joint_samples(*each, SAMPLES, search.rng)
            for each in zip(means, covariances, strict=True)
        ],
        axis=2,
    )
    held = np.arange(SAMPLES) // 2 % len(best) if m > 1 else np.zeros(SAMPLES, dtype=np.intp)
    rivals, regret = _rivals(search, best, draws, held)

    questions, works = [], np.ones(len(U))
    for i, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        noise = surrogate.noises[i]
        if i < m:
            weights = surrogate.scales[i].slopes(mean[held])[0] / (search.span[i] * m * SAMPLES)
            questions.append(Questions(covariance, noise, weights, rivals, held))
            continue
        subjects = np.append(rivals, held)
        z = (mean - surrogate.zeros[i]) / np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
        weights = CONSTRAINT_WEIGHT * np.exp(-(z[subjects] ** 2) / 8) / SAMPLES
        if i == m + search.task.constraints:
            weights, works = weights * FAILURE_WEIGHT, ndtr(-z)
        questions.append(Questions(covariance, noise, weights, subjects))

    lacking = _lacking(search, best, measured)
    trials: list[int] = []
    for _ in range(count):
        due = len(trials) < DELIVERED * count and lacking.max() > EXPL * regret
        if due:  # the measured front falls shorter of the predicted one than that may of the truth
            trial = int(lacking.argmax())
            ahead = (best.F[trial] - best.F[: len(lacking)]) / search.span
            lacking = np.minimum(lacking, ahead.max(axis=1))
        else:
            gains = [each.gains() for each in questions]
            results = m + search.task.constraints
            worth = sum(gains[:results]) * works + sum(gains[results:])
            worth += 1e-9 * np.sqrt(np.abs(covariances[0].diagonal()))  # if nothing is in doubt
            worth[trials] = -np.inf
            trial = int(np.argmax(worth))
        trials.append(trial)
        for each in questions:
            each.assume(trial)
    return U[trials]


def _candidates(search: Search, best: Array, count: int) -> Array:
    """The best points, others at all distances from them, and some anywhere."""
    rng, task = search.rng, search.task
    near = count - count // FAR
    parents = rng.integers(len(best), size=near)
    if task.m == 1:
        parents[::3] = parents[1::3] = 0
    sizes = 10 ** rng.uniform(NEAREST, FARTHEST, (near, 1))
    moves = rng.standard_normal((near, task.n))
    moves *= rng.random(moves.shape) < rng.choice([2.5 / task.n, 1], (near, 1))
    moves /= np.linalg.norm(moves, axis=1, keepdims=True) + 1e-9
    moved = best[parents] + sizes * moves * task.n**0.25
    levels = np.array(task.levels)
    hops = (levels > 0) & (rng.random(moves.shape) < 0.4 / max(sum(levels > 0), 1))
    stepped = moved + rng.choice([-1, 1], moves.shape) / levels.clip(1)
    moved = np.where(hops, np.where(task.unordered, rng.random(moves.shape), stepped), moved)
    U = snap(np.vstack([moved, rng.uniform(-0.1, 1.1, (count - near, task.n))]).clip(0, 1), levels)
    U = np.vstack([best, U])
    return U[np.sort(np.unique(U, axis=0, return_index=True)[1])]


def _rivals(search: Search, best: Points, draws: Array, held: Indices) -> tuple[Indices, float]:
    """For each sample, the candidate that beats the held point by most; and the mean margin."""
    surrogate, m, samples = search.surrogate, search.task.m, np.arange(len(draws))
    F = surrogate.restore(draws[:, :, :m]) / search.span
    ahead = F - F[samples, held][:, None]
    scores = ahead.max(axis=2) + MIX * (ahead.mean(axis=2) - ahead.max(axis=2))
    for i in range(m if m > 1 else 0):  # a front can also be outdone at its ends
        at_end = held == best.F[:, i].argmin()
        scores[at_end] = ahead[at_end] @ (np.eye(m)[i] + SLANT)
    scores += PRICE * np.maximum(draws[:, :, m:] - surrogate.zeros[m:], 0).sum(axis=2)
    return scores.argmin(axis=1), float(np.mean(scores[samples, held] - scores.min(axis=1)))


def _lacking(search: Search, best: Points, measured: Points) -> Array:
    """For each recommended point, how far the measured ones are from being as good."""
    best = best[: len(best) if search.task.m > 1 else 1]
    feasible = measured.X[measured.violation == 0]
    if not len(feasible):
        return np.full(len(best), np.inf)
    F = search.judged(feasible[-200:]).F
    return ((F[:, None] - best.F) / search.span).max(axis=2).min(axis=0)
