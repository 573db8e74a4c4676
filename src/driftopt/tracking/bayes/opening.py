"""The first rows on a live plant, before anything tells how steep it is."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.tracking.situation import Situation

ROWS = 4  # that must have worked before a model steers
MOVE, USUAL_STEP = 0.3, 0.1  # of a step; of a range
TRIES = 16


def is_opening(situation: Situation) -> bool:
    return bool(situation.plausible.ok.sum() < ROWS)


def opening_move(situation: Situation, rng: np.random.Generator) -> Array:
    """A short move from the first row that met the limits, or else the one that came nearest."""
    points, reach = situation.plausible, situation.reach
    assert reach
    home = points.X[points.violation.argmin()] if points.ok.any() else situation.here[0]
    step = np.minimum(np.ptp(reach.corners, axis=0) / 2, USUAL_STEP)
    U = reach.nearest(home + MOVE * step * rng.choice([-1, 1], (TRIES, len(home))))
    # The least tried direction teaches most, and leads away from any row that broke a limit.
    known = np.vstack([points.X, situation.pending, home])
    return U[[np.linalg.norm(U[:, None] - known, axis=2).min(axis=1).argmax()]]
