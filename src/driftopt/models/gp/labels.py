"""Yes-or-no results as rows for the process, by expectation propagation with a probit link."""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr

from driftopt.core.arrays import Array
from driftopt.models.gp.kernel import Kernel, TrainingSet
from driftopt.models.gp.posterior import Process

SWEEPS = 4
DAMPING = 0.7


def as_readings(kernel: Kernel, theta: Array, rows: TrainingSet) -> TrainingSet:
    """Values and noises that stand for the labels `rows.y`, which are 1 or -1.

    The kernel's noise must be 1. A label is 1 where the response plus such noise is positive.
    Equations are those of Rasmussen and Williams (2006), with all sites updated at once.
    """
    labels, precision = rows.y, np.full(len(rows.y), 0.2)
    pull = 1.5 * labels * precision
    for _ in range(SWEEPS):
        sites = replace(rows, y=pull / precision, noise=1 / precision)
        errors, variance = Process(kernel, theta, sites).left_out(np.ones(len(labels)))
        mean, deviation = sites.y - errors, np.sqrt(variance)  # of the cavity, with the noise
        z = labels * mean / deviation
        ratio = np.exp(-z * z / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        narrowing = ratio * (z + ratio) / variance  # Eq. 3.58
        new = np.maximum(narrowing / (1 - (variance - 1) * narrowing), 1e-4)  # Eq. 3.59
        pull += DAMPING * (new * (mean + labels * deviation / (z + ratio)) - pull)
        precision += DAMPING * (new - precision)
    return replace(rows, y=pull / precision, noise=1 / precision)
