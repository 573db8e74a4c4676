"""The loss of recommended settings: the score of a run with few evaluations.

It is 0 at the optimum and about 1 at a random point, whatever the units. All objectives are
minimized, G <= 0 is feasible, and a failed evaluation is a row of NaN.
"""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.running.indicators import hypervolume

FAILED = 1.0  # the loss of a recommendation that fails, or of none: that of a typical random point
VIOLATION_WEIGHT = 3  # so that breaking a constraint costs more than it usually gains
REFERENCE = 1.1  # the hypervolume's bound, where the best front spans 0 to 1


def typical_scales(F: Array, G: Array, best: float) -> Array:
    """Of a sample of the space: its median regret, and then each constraint's deviation."""
    return np.append(np.nanmedian(abs(F - best)), np.nanstd(G, axis=0))


def point_losses(F: Array, G: Array, best: float, scales: Array) -> Array:
    """With one objective: each row's regret and violations, over the `typical_scales`.

    A row that beats `best` has a negative loss, but only if it is feasible.
    """
    regret = (F[:, 0] - best) / scales[0]
    violation = VIOLATION_WEIGHT * (G.clip(0) / scales[1:]).sum(axis=1)
    losses = np.where(violation == 0, regret, regret.clip(0) + violation)
    return np.where(np.isfinite(losses), losses, FAILED)


def front_loss(F: Array, G: Array, best: Array) -> float:
    """With several objectives: the share of the hypervolume of `best` that the rows miss."""
    low, width = best.min(axis=0), np.ptp(best, axis=0)
    width = np.where(width > 0, width, 1.0)
    usable = F[np.isfinite(F).all(axis=1) & (G <= 0).all(axis=1)]
    if not len(usable):
        return FAILED
    bound = np.full(len(low), REFERENCE)
    return 1 - hypervolume((usable - low) / width, bound) / hypervolume((best - low) / width, bound)
