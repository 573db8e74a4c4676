"""Choosing one point from a front."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Mask, as_matrix
from driftopt.core.errors import InputError, check_number, lookup
from driftopt.core.objectives import Objectives
from driftopt.core.space import Space
from driftopt.data.columns import is_table, read_columns
from driftopt.data.roles import Limits, Range, checked_limits, limit_ends


@dataclass(frozen=True, eq=False)
class Pick:
    """Row `index` of a front: its variables and objectives by name, and the variables as `x`."""

    settings: dict[str, Any]
    values: dict[str, float]
    feasible: bool
    index: int
    x: Array = field(repr=False)


def choose(
    X: Array,
    F: Array,
    space: Space,
    objectives: Objectives,
    weights: Mapping[str, float] | Sequence[float] | None,
    limits: Limits | None,
    near: Any,
    slack: float,
) -> int:
    """The row that `Front.pick` describes."""
    if not len(F):
        raise InputError("The front is empty, so there is nothing to pick.")
    slack = check_number("slack", slack, 0)
    minimized = objectives.costs(F)
    ranges = np.ptp(minimized, axis=0)
    scaled = (minimized - minimized.min(axis=0)) / np.where(ranges > 0, ranges, 1)
    scores = _knee_scores(scaled) if weights is None else scaled @ _shares(weights, objectives)
    scores[~_within(F, checked_limits(limits), objectives)] = np.inf
    if near is None:
        return int(scores.argmin())
    good = np.flatnonzero(scores <= scores.min() + slack)
    return int(good[_moves(X[good], near, space).argmin()])


def _knee_scores(scaled: Array) -> Array:
    """The knee bulges furthest towards the ideal point. A front without a bulge has its middle."""
    scores = scaled.mean(axis=1)
    ends = scores[scaled.argmin(axis=0)]
    return scores if scores.min() < ends.min() - 0.02 else scaled.max(axis=1)


def _shares(weights: Mapping[str, float] | Sequence[float], objectives: Objectives) -> Array:
    if isinstance(weights, Mapping):
        for name in weights:
            lookup("objective", name, objectives.directions)
        weights = [weights.get(name, 0) for name in objectives.names]
    shares = as_matrix("weights", weights, len(objectives), 1)[0]
    if not (np.isfinite(shares).all() and shares.min() >= 0 and shares.max() > 0):
        raise InputError(f"weights must be at least 0, and not all 0; got {shares.tolist()}.")
    return shares / shares.sum()


def _within(F: Array, limits: Mapping[str, Range], objectives: Objectives) -> Mask:
    columns = dict(zip(objectives.names, F.T, strict=True))
    for name in limits:
        lookup("objective", name, columns)
    least, most = limit_ends(limits, objectives.names)
    within: Mask = np.all((least <= F) & (most >= F), axis=1)
    if not within.any():
        spans = (
            f"{name} {columns[name].min():.6g} to {columns[name].max():.6g}" for name in limits
        )
        raise InputError(f"No point meets the limits {limits}. The front spans {', '.join(spans)}.")
    return within


def _moves(X: Array, near: Any, space: Space) -> Array:
    """Squared distances in shares of each range. Another level of a choice is a full move."""
    if isinstance(near, Pick):
        near = near.x
    elif is_table(near):
        near = space.encode(read_columns(near, space.names, single=True))
    steps = space.to_unit(X) - space.to_unit(as_matrix("near", near, len(space), 1))
    return (np.where(space.choice, steps != 0, steps) ** 2).sum(axis=1)
