"""A long log as a bounded number of cells, to which every row contributes."""

import numpy as np

from driftopt.advising.auto.history import History
from driftopt.core.arrays import Array
from driftopt.models.gp.kernel import Rows
from driftopt.models.gp.posterior import Process
from driftopt.models.gp.scaling import spread
from driftopt.models.kernels import squared_distances

MAX_CELLS = 1_200
CELL_FLOOR = 0.1  # neighbouring rows share errors, so a cell's mean keeps this much of the noise


def summarize(history: History, target: Array, pilot: Process, rng: np.random.Generator) -> Rows:
    """Each row joins the nearest of some sampled rows of its period.

    The mean of a curved response is not its value at the mean input. So a cell takes the value of
    the `pilot` model at its centre, plus the mean of its rows' residuals.
    """
    anchors, periods = history.sample(MAX_CELLS, rng)
    cells = []
    for period, (start, count) in enumerate(zip(history.starts, history.counts, strict=True)):
        Z = history.standardize(history.inputs[start : start + count])
        y, sites = target[start : start + count], Z[anchors[periods == period] - start]
        if len(sites) == count:
            cells.append((Z, y, np.full(count, period), np.ones(count)))
            continue
        weights = pilot.parameters.sharpness
        pieces = np.array_split(Z * weights, 1 + count // 2_000)
        nearest = [squared_distances(each, sites * weights).argmin(axis=1) for each in pieces]
        _, cell, sizes = np.unique(np.concatenate(nearest), return_inverse=True, return_counts=True)
        residuals = y - pilot.mean(Z, period)
        centre, reach = np.median(residuals), 4 * spread(residuals)
        columns = [*Z.T, np.clip(residuals, centre - reach, centre + reach)]
        means = np.column_stack([np.bincount(cell, column) / sizes for column in columns])
        values = pilot.mean(means[:, :-1], period) + means[:, -1]
        noise = CELL_FLOOR + (1 - CELL_FLOOR) / sizes
        cells.append((means[:, :-1], values, np.full(len(sizes), period), noise))
    return Rows(*map(np.concatenate, zip(*cells, strict=True)))
