"""What is believed of the kernel's parameters before any data: normal laws of their logarithms."""

from typing import NamedTuple

import numpy as np

from driftopt.core.arrays import Array

# Prior means of the log variances, for a target of unit spread. Short periods cannot show how much
# of their response is their own, so their prior is firm and grants them a large part.
SHORT_PERIOD, LONG_PERIOD = 15, 25  # rows; between them the two priors are blended
VARIANCES = np.array(
    [  # lasting, drifting, own: for short periods, then for long ones
        [[1.0, np.nan, np.nan], [1.0, np.nan, np.nan]],  # offset, which the data suggest
        [[-1.0, -4.0, -2.0], [-1.0, -3.0, -5.0]],  # plane
        [[-2.0, -5.0, -4.0], [-2.0, -5.0, -6.0]],  # quadratic
        [[-1.5, -4.0, -5.0], [0.0, -4.0, -6.0]],  # bowl
        [[-1.5, -4.0, -2.0], [-1.5, -4.0, -5.0]],  # smooth rest
    ]
)


class Priors(NamedTuple):
    """A pair is a mean and a deviation."""

    variances: tuple[Array, Array]  # a row for each term: lasting, drifting, own
    column_deviation: float  # of each column's relevance and sharpness
    sharpness: tuple[float, float]
    noise: tuple[float, float]
    scale_deviation: float  # of each period's scale
    log_scales: Array | float = 0.0  # where the search for those starts
    disturbance: tuple[tuple[float, float], ...] = ()  # of its factor, if the rows have one


def for_chunks(
    log_scales: Array, scale_deviation: float, offset_variance: float, rows: float
) -> Priors:
    """For chunks of a log, from first guesses. `rows` are those of a typical period."""
    long = float(np.interp(rows, [SHORT_PERIOD, LONG_PERIOD], [0.0, 1.0]))
    means = (1 - long) * VARIANCES[:, 0] + long * VARIANCES[:, 1]
    deviations = np.full(means.shape, 1 + long)
    means[0, 1:], deviations[0] = np.log(offset_variance), 5.0
    noise = (-2.5 - long / 2, 1.5)
    return Priors((means, deviations), 0.5, (-0.3, 0.7), noise, scale_deviation, log_scales)
