"""Newton's method with a growing penalty, from many starts at once, in the unit cube."""

from collections.abc import Callable

import numpy as np

from driftopt.core.arrays import Array, Mask

Expansion = Callable[[Array], tuple[Array, Array, Array]]
"""Points to values (points, outputs), gradients (.., variables) and Hessians (.., variables)."""

FIRST_PENALTY = 30.0
FIRST_RADIUS = 0.3
ACTIVE_SET_ROUNDS = 4


def descend(
    expand: Expansion,
    starts: Array,
    weights: Array,
    caps: Array,
    penalties: Array,
    free: Mask,
    iterations: int,
) -> Array:
    """For each start, a local minimum of weights·y + penalties·max(y - caps, 0)² / 2.

    `weights` and `caps` have a row for each start. Outputs should vary by about 1. Only the `free`
    variables move. The penalties begin low, as a stiff one allows only short steps along its edge.
    """
    X, radius = starts.copy(), np.full(len(starts), FIRST_RADIUS)
    values, gradients, hessians = expand(X)
    for stiffness in np.geomspace(FIRST_PENALTY, penalties, iterations - 2)[
        np.minimum(np.arange(iterations), iterations - 3)
    ]:
        excess = values - caps
        multipliers = weights + np.minimum(stiffness * np.maximum(excess, 0), 3.0)
        lagrangian = np.einsum("ko,koij->kij", multipliers, hessians)[:, free][:, :, free]
        slopes = gradients[:, :, free]
        step = _step(X[:, free], slopes, lagrangian, weights, excess, stiffness, radius)
        length, trial = np.linalg.norm(step, axis=1), X.copy()
        trial[:, free] += step * np.minimum(radius / (length + 1e-300), 1)[:, None]
        trial = trial.clip(0, 1)
        tried = expand(trial)
        before, after = (
            (weights * y + stiffness * np.maximum(y - caps, 0) ** 2 / 2).sum(axis=1)
            for y in (values, tried[0])
        )
        better = after <= before
        for kept, new in zip((X, values, gradients, hessians), (trial, *tried), strict=True):
            kept[better] = new[better]
        radius = np.where(
            better, np.minimum(2 * radius, 0.5), np.minimum(radius, length) / 3 + 1e-9
        )
        if length.max() < 1e-5 and (values - caps).max() < 1e-6:
            break
    return X


def _step(
    X: Array,
    slopes: Array,
    hessian: Array,
    weights: Array,
    excess: Array,
    stiffness: Array,
    radius: Array,
) -> Array:
    """The minimum of the quadratic model, with the caps and bounds that it meets held active."""
    gradient, eye = (weights[:, None] @ slopes)[:, 0], np.eye(X.shape[1])
    curvatures, axes = np.linalg.eigh(hessian)
    # Along a flat or concave axis the model has no minimum, so the radius sets the step.
    least = np.abs(gradient[:, None] @ axes)[:, 0] / (4 * radius[:, None]) + 1e-4
    hessian = (axes * np.maximum(curvatures, least)[:, None]) @ axes.mT
    step, excess = np.zeros(X.shape), np.maximum(excess, -1e6)
    wall = 1e3 * (stiffness.max() + curvatures.max(axis=1, keepdims=True).clip(1))
    for _ in range(ACTIVE_SET_ROUNDS):
        pressed = stiffness * (excess + (slopes @ step[:, :, None])[:, :, 0] > 0)
        held = wall * (np.abs(X + step - 0.5) >= 0.5)
        matrix = hessian + (slopes.mT * pressed[:, None]) @ slopes + held[:, None] * eye
        matrix += 1e-13 * matrix.trace(axis1=1, axis2=2)[:, None, None] * eye  # never singular
        pull = gradient + ((pressed * excess)[:, None] @ slopes)[:, 0]
        pull += held * (X - (X + step > 0.5))
        previous, step = step, -np.linalg.solve(matrix, pull[:, :, None])[:, :, 0]
        if (step == previous).all():
            break
    return (X + step).clip(0, 1) - X
