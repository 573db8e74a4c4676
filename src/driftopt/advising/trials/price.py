"""What trials may cost. In a search only the best row counts, but a running plant pays for all."""

import numpy as np

from driftopt.advising.auto.experiments import FEW, SHORT
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request
from driftopt.advising.trials.prospects import Prospects
from driftopt.advising.trials.scales import Scales
from driftopt.core.arrays import Array, Mask

NOISES = 4.0  # deviations of the noise that a trial may lose: a smaller effect is hard to measure
RECENT_ROWS = 40
BETTER = 0.1  # the share of them that did better than a trial has to


def is_running(request: Request, next_chunk: bool) -> bool:
    """Whether the log is a plant's: its latest chunks are longer than a round of experiments."""
    sizes = [0, *(chunk.rows for chunk in request.record.chunks), *[0] * next_chunk]
    return request.candidates is None and (sizes[-2] >= FEW or sizes[-1] >= SHORT)


def usual_costs(model: DriftingProcess, request: Request, next_chunk: bool) -> Array:
    """What the better settings of the latest rows would cost, by objective."""
    X = model.history.inputs[-RECENT_ROWS:, : len(request.current)]
    Z, scales = model.history.standardize(request.inputs(X)), Scales(model, request, X)
    means = np.column_stack([target.joint(Z, next_chunk)[0] for target in model.targets])
    return np.quantile(scales.costs(scales.outputs(means)), BETTER, axis=0)


def affordable(found: Prospects, usual: Array | float, fewest: int) -> Mask:
    """The rows that, even a deviation worse than expected, lose little against some good guess.

    What the plant loses anyway is always affordable, and so are the `fewest` cheapest rows.
    """
    beyond = np.full(len(found.X), np.inf)
    for guess in np.unique(found.cautious_guesses()):
        std = (found.errors - found.errors[:, [guess]]).std(axis=0)
        most = np.maximum(found.F[guess] + NOISES * found.noises[guess], usual)
        beyond = np.minimum(beyond, (found.F + std - most).max(axis=1))
    return found.allowed & (beyond <= max(np.sort(beyond[found.allowed])[:fewest][-1], 0))
