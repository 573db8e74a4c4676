"""What a system's best settings are, and the loss of any others."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from driftopt.core.sampling import latin_hypercube
from driftopt.running.loss import FAILED, front_loss, point_losses, typical_scales
from few.search import search, thinned
from few.systems import file_name, minimized

MOST_POINTS = 100  # of a recommended front


@dataclass(frozen=True)
class Truth:
    """One environment's optimal points and values.

    `scales` holds the median distance of random points from the optimal value, and then each
    constraint's deviation. Only a problem with one objective uses them.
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
    return max(0.0, front_loss(F, G, truth.F))


def row_losses(F, G, truth, scales):
    """With one objective."""
    return point_losses(F, G, truth.F.item(0), scales).clip(0)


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
    return Truth(X, best, typical_scales(F, G, best.item(0)))
