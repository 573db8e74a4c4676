"""The trials that most improve the recommendation.

Joint samples of the surrogate each name a rival: the candidate that would beat a recommended point
if that sample were the truth. A trial is worth as much as it narrows the gaps to these rivals, and
the constraints at them. So it need not be a good point itself, if another teaches more.
"""

import numpy as np
from scipy.special import ndtr

from driftopt.core.arrays import Array, Indices
from driftopt.core.points import Points
from driftopt.models.gp.posterior import joint_samples
from driftopt.optimizers.trials import Contrasts
from driftopt.tracking.bayes.search import AUGMENTATION, Search

CANDIDATES, SAMPLES = 200, 64
ANYWHERE = 0.2  # the share of the candidates that lie anywhere
NEAREST, FARTHEST = 0.02, 0.28  # of the others, from the best points
# A fitted model is too sure of places that it has not seen. So the samples' deviations are widened
# by factors up to WIDEST, with weights that fall as their power -TAIL.
WIDEST, TAIL = 4.0, 2.0
COVERED = 4  # variables; few trials cannot cover more, so the two ways to look afar then fade
PRICE = 3.0  # of a broken constraint, where it and the objectives vary by 1
CONSTRAINT_WEIGHT, FAILURE_WEIGHT = 0.4, 0.03  # of their deviations, beside the objectives'
SUMMED = 0.2  # the part that all objectives have in a rival's lead, beside the worst one


def next_trials(search: Search, best: Points, count: int, taken: Array | None, bold: bool) -> Array:
    """`best` is what the search found. Unless `bold`, the model is taken at its word.

    Given the feasible rows `taken` so far, recommended points are tried themselves as long as those
    rows fall shorter of them than they may of the truth.
    """
    surrogate, m = search.surrogate, search.task.m
    reach = min(COVERED / search.task.n, 1)
    U = _candidates(search, best.X, max(CANDIDATES, 2 * count), ANYWHERE * reach**2)
    beliefs = [each.joint(surrogate.inputs(U), surrogate.period) for each in surrogate.processes]
    widths = np.tile(np.geomspace(1, WIDEST ** (reach * bold), SAMPLES // 2), 2)
    draws = [
        mean + widths[:, None] * joint_samples(0 * mean, covariance, SAMPLES, search.rng)
        for mean, covariance in beliefs
    ]
    held = search.rng.permutation(SAMPLES) % (len(best) if m > 1 else 1)
    rivals, leads = _rivals(search, best, np.stack(draws, axis=2), held)
    trust = widths**-TAIL / (widths**-TAIL).sum()

    questions, works = [], np.ones(len(U))
    for i, (mean, covariance) in enumerate(beliefs):
        if i in dict(search.task.goals):  # the value itself matters, and not only a rival's lead
            weights = trust * surrogate.units[i] / (search.span[i] * m)
            questions.append(Contrasts(covariance, surrogate.noises[i], weights, held))
            continue
        if i < m:
            weights = trust * surrogate.scales[i].slopes(mean[held])[0] / (search.span[i] * m)
            questions.append(Contrasts(covariance, surrogate.noises[i], weights, rivals, held))
            continue
        z = (mean - surrogate.zeros[i]) / np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
        subjects, is_failure = np.append(rivals, held), i == surrogate.results
        weights = np.tile(trust, 2) * np.exp(-(z[subjects] ** 2) / 8)  # only near its limit
        weights *= FAILURE_WEIGHT if is_failure else CONSTRAINT_WEIGHT
        questions.append(Contrasts(covariance, surrogate.noises[i], weights, subjects))
        works = ndtr(-z) if is_failure else works

    trials = [] if taken is None else _to_deliver(search, best, taken, leads @ trust, count)
    is_out = (np.abs(U[:, None] - surrogate.assumed).max(axis=2) < 1e-9).any(axis=1)
    for place in range(count):
        if place == len(trials):
            gains = np.array([each.gains() for each in questions])
            worth = works * gains[: surrogate.results].sum(axis=0)
            worth += gains[surrogate.results :].sum(axis=0)
            worth += 1e-9 * np.sqrt(np.abs(beliefs[0][1].diagonal()))  # if nothing is in doubt
            worth[trials] = worth[is_out] = -np.inf
            trials.append(int(worth.argmax()))
        for each in questions:
            each.assume(trials[place])
    return U[trials[: len(U)]]


def _candidates(search: Search, best: Array, count: int, scattered: float) -> Array:
    """The best points first, then others at all distances from them, and some anywhere."""
    rng, task = search.rng, search.task
    near = round(count * (1 - scattered))
    parents = rng.integers(len(best), size=near)
    if task.m == 1:  # the other local optima matter less
        parents[: 2 * near // 3] = 0
    moves = rng.standard_normal((near, task.n))
    moves *= rng.random(moves.shape) < rng.choice([2.5 / task.n, 1], (near, 1))  # few or all
    lengths = task.n**0.25 * NEAREST * (FARTHEST / NEAREST) ** rng.random(near)
    moved = best[parents] + moves * (lengths / (np.linalg.norm(moves, axis=1) + 1e-9))[:, None]
    # Optima often lie on a bound, so a part of the random values does.
    anywhere = rng.uniform(-0.1, 1.1, (count - near, task.n))
    others = np.vstack([search.other_levels(moved.clip(0, 1), 0.4), anywhere.clip(0, 1)])
    U = np.vstack([best, search.legal(others)])
    return U[np.union1d(np.arange(len(best)), np.unique(U, axis=0, return_index=True)[1])]


def _rivals(search: Search, best: Points, draws: Array, held: Indices) -> tuple[Indices, Array]:
    """For each sample, the candidate that leads its `held` point by most, and by how much."""
    surrogate, m, samples = search.surrogate, search.task.m, np.arange(len(draws))
    F = surrogate.restore(draws[:, :, :m]) / search.span
    behind = F - F[samples, held][:, None]
    scores = (1 - SUMMED) * behind.max(axis=2) + SUMMED * behind.mean(axis=2)
    for i in range(m if m > 1 else 0):  # a front can also be outdone at its ends
        at_end = held == best.F[:, i].argmin()
        scores[at_end] = behind[at_end] @ (np.eye(m)[i] + AUGMENTATION)
    scores += PRICE * np.maximum(draws[:, :, m:] - surrogate.zeros[m:], 0).sum(axis=2)
    return scores.argmin(axis=1), scores[samples, held] - scores.min(axis=1)


def _to_deliver(search: Search, best: Points, taken: Array, regret: float, count: int) -> list[int]:
    """The recommended points that those `taken` miss by more than `regret`, worst first."""
    F = best.F[: len(best) if search.task.m > 1 else 1] / search.span
    missed, chosen = np.full(len(F), np.inf), list[int]()
    if len(taken):
        missed = (search.judged(taken).F[:, None] / search.span - F).max(axis=2).min(axis=0)
    while len(chosen) < count and missed.max() > regret:
        chosen.append(int(missed.argmax()))
        missed = np.minimum(missed, (F[chosen[-1]] - F).max(axis=1))
    return chosen
