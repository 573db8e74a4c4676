"""Global search along one variable, by Brent's bound on the second derivative.

A line is an array of two rows: sorted settings of the variable, and the values there.
"""

import numpy as np

from driftopt.core.arrays import Array

CAUTION = 1.3  # the samples miss the sharpest bend, so the bound is this much above theirs
FINEST = 2e-4  # gaps that are not split further


def through(settings: Array, values: Array) -> Array:
    settings, rows = np.unique(settings.round(9), return_index=True)
    return np.array([settings, values[rows]])


def curvature(line: Array, noise: float) -> float:
    """The largest coefficient of x² in a parabola through three neighbours, beyond the noise."""
    gaps, rises = np.diff(line)
    bends = np.diff(rises / gaps) / (gaps[1:] + gaps[:-1]) - 3 * noise / (gaps[1:] * gaps[:-1])
    return float(bends.max(initial=1e-12))


def promising(line: Array, noise: float, tolerance: float) -> Array:
    """Where the function could undercut the best sample by `tolerance`, most promising first."""
    bound, (gaps, rises) = CAUTION * curvature(line, noise), np.diff(line)
    steps = np.clip(gaps / 2 - rises / (2 * bound * gaps), 0, gaps)
    lowest = line[1, :-1] + steps * (rises / gaps - bound * (gaps - steps))
    order = lowest.argsort()
    order = order[(lowest[order] < line[1].min() - tolerance) & (gaps[order] > FINEST)]
    return (line[0, :-1] + steps)[order]


def is_wavy(line: Array, noise: float) -> bool:
    """Whether it turns between convex and concave more often than one bell-shaped basin does."""
    gaps, rises = np.diff(line)
    sags = np.diff(rises / gaps) * gaps[1:] * gaps[:-1] / (gaps[1:] + gaps[:-1])
    return bool(np.count_nonzero(np.diff(np.sign(sags[np.abs(sags) > 3 * noise]))) > 2)
