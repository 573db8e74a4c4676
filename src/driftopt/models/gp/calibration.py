"""Checking a fitted process against the rows that it did not see."""

from dataclasses import replace

import numpy as np

from driftopt.core.arrays import Array
from driftopt.models.gp.kernel import TrainingSet
from driftopt.models.gp.posterior import Process

OUTLIER = 3.0  # deviations from what all the other rows predict
GROSS_OUTLIER = 4.5  # the same, in rows with hardly any noise
INTERVAL = np.array([[0.0], [-1.6449], [1.6449]])  # the middle and the ends of 90 % of a normal


def excess_variance(errors: Array, expected: Array) -> Array:
    """The noise to add to each row so that its left-out error is no outlier."""
    # Among few rows a surprise is more often a discovery than a fault.
    return np.maximum(errors**2 - (OUTLIER + 200 / len(errors)) ** 2 * expected, 0.0)


def discount_outliers(process: Process, ordinary: Array) -> TrainingSet:
    """The rows, with those that the others contradict given as much noise as explains them."""
    rows = process.rows
    unit = process.kernel.noise(process.parameters, rows) / rows.noise
    return replace(rows, noise=ordinary + excess_variance(*process.left_out(ordinary)) / unit)


def discount_outliers_in_turn(process: Process) -> TrainingSet:
    """The same for rows with hardly any noise, where one wrong value makes its neighbours seem so.

    Only the worst row is discounted at a time, and at most one in twenty.
    """
    for _ in range(1 + len(process.rows.y) // 20):
        rows = process.rows
        errors, variance = process.left_out(rows.noise)
        sizes = np.abs(errors) / np.sqrt(variance)
        worst = sizes.argmax()
        if sizes[worst] < GROSS_OUTLIER * max(
            np.median(sizes) / 0.6745, 1
        ):  # a normal law's median size
            break
        noise = rows.noise.copy()
        noise[worst] += errors[worst] ** 2 / process.noise
        process = Process(process.kernel, process.theta, replace(rows, noise=noise))
    return process.rows


def widening(left_out: tuple[Array, Array]) -> float:
    """The factor that makes the 90 % interval hold nine in ten of the left-out rows."""
    errors, variance = left_out
    rows, needed = len(errors), np.quantile(np.abs(errors) / variance**0.5, 0.9) / INTERVAL.max()
    return float((rows * np.clip(needed, 0.8, 2.0) + 30) / (rows + 30) * (1 + 3 / rows))
