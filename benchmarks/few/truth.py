"""What a system's best settings are, and the loss of any others."""

from dataclasses import dataclass
from functools import partial

import moocore
import numpy as np

from driftopt.core.sampling import latin_hypercube
from few.search import search, thinned
from few.systems import file_name, minimized

MOST_POINTS = 100  # of a recommended front
FAILED = 1.0  # the loss of a recommendation that fails, or of none: that of a typical random point


@dataclass(frozen=True)
class Truth:
    """One environment's optimal points and values.

    `scales` holds the median distance of random points from the optimal value, and then each
    constraint's deviation.
    """

    X: np.ndarray
    F: np.ndarray
    scales: np.ndarray


def truths(system, folder):
    """The truth of every environment. Each is worked out once and kept in `folder`."""
    problem, found = system.problem(), []
    home = folder / "truth" / file_name(system.source)
    home.mkdir(parents=True, exist_ok=True)
    for k in range(len(system.budgets())):
        path = home / f"{k}.npz"
        if not path.exists():
            partial_path = path.with_suffix(".part.npz")
            np.savez(partial_path, **vars(_work_out(problem, k, found)))
            partial_path.replace(path)
        with np.load(path) as arrays:
            found.append(Truth(**arrays))
    return found


def scales_of(system, found):
    return np.array(system.scales or np.mean([each.scales for each in found], axis=0))


def exact(problem, k, X):
    return minimized(problem, problem.exact(X, k))


def loss(problem, k, X, truth, scales):
    """The scaled regret and violations, or the share of the true hypervolume that is missed."""
    if not len(X):
        return FAILED
    assert len(X) <= (1 if len(problem.objectives) == 1 else MOST_POINTS)
    F, G = exact(problem, k, X)
    if F.shape[1] == 1:
        return row_losses(F, G, truth, scales).item()
    low, width = truth.F.min(axis=0), np.ptp(truth.F, axis=0)
    usable = F[np.isfinite(F).all(axis=1) & (G <= 0).all(axis=1)]
    found, best = (
        moocore.hypervolume((each - low) / width, ref=1.1) if len(each) else 0.0
        for each in (usable, truth.F)
    )
    return max(0.0, 1 - found / best)


def row_losses(F, G, truth, scales):
    """With one objective."""
    losses = (np.hstack([F - truth.F[0], 3 * G]).clip(0) / scales).sum(axis=1)
    return np.where(np.isfinite(losses), losses, FAILED)


def _work_out(problem, k, earlier):
    space, function, rng = problem.space, partial(exact, problem, k), np.random.default_rng(k)
    one = len(problem.objectives) == 1
    sample = space.from_unit(latin_hypercube(rng, 1000 if one else 100, len(space)))
    if hasattr(problem, "pareto_set"):
        X = problem.pareto_set(k)
    else:
        hints = [each.X[thinned(each.F, 60)] for each in earlier[-1:]]
        X = search(function, space, np.vstack([sample, *hints]), rng, 30, 80 if one else 40)
    best, (F, G) = function(X)[0], function(sample)
    regret = np.nanmedian(abs(F - best)) if one else np.nan
    return Truth(X, best, np.append(regret, np.nanstd(G, axis=0)))
