"""Keeping clear of constraints whose readings are noisy."""

from statistics import NormalDist

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.parts import Task
from driftopt.core.points import Points

SELECTION = 0.5  # deviations; a front is made of the rows that seem nearest to the limit


def deviations_for(confidence: float, constraints: int) -> float:
    """How far within each of so many constraints a row must lie to meet them all."""
    return NormalDist().inv_cdf(confidence ** (1 / constraints)) + SELECTION


def tightened(points: Points, bounds: Array) -> Points:
    """The rows, with more violation where the upper `bounds` of their constraints exceed 0."""
    violation = points.violation + np.maximum(bounds, 0).sum(axis=1)
    return Points(points.X, points.F, points.G, np.where(points.ok, violation, np.inf))


def margins_for(task: Task, noise: Array) -> Array:
    """How far below 0 each constraint must lie, given the `noise` of all results."""
    noise = noise[task.m :]
    noisy = int(np.count_nonzero(noise))
    return noise * deviations_for(task.confidence, noisy) if noisy else noise


def with_margins(points: Points, task: Task, noise: Array) -> Points:
    """Without a model, a single reading has to keep the margin."""
    if task.constraints and (margins := margins_for(task, noise)).any():
        return tightened(points, points.G + margins)
    return points
