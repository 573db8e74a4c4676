"""How far a running plant's trials may go from where it has run.

Far from the log, the model can price neither a trial's loss nor what it upsets in the plant.
"""

import numpy as np

from driftopt.advising.auto.domain import Domain
from driftopt.advising.request import Request
from driftopt.core.arrays import Array, Mask

STEP = 0.1  # of the ranges; or a log that never moved could never be left


def near_operation(domain: Domain, request: Request, X: Array) -> Mask:
    """Within twice the reach of advice from a logged row, or a step from the current settings."""
    space = request.record.space
    # Where the user gave a largest move, that is the step.
    free = (request.lower == space.lower) & (request.upper == space.upper) & ~space.choice
    shares = np.abs(space.to_unit(X) - space.to_unit(request.current))
    # The next value of a coarse dial is a small step too.
    is_next = np.abs(X - request.current) < 1.5 * space.steps
    shares = np.where(is_next, np.minimum(shares, STEP / 2), shares)
    is_step = np.linalg.norm(shares[:, free], axis=1) <= STEP
    return is_step | (domain.excess(request.inputs(X)) <= domain.reach)
