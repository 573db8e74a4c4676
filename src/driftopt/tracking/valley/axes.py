"""Finding the directions in the unit cube that move a point along the front."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.models.kernels import solve_kernel, wendland_kernel
from driftopt.models.spine import DEVIATIONS
from driftopt.tracking.valley.geometry import positions, quantile

# A variable is taken for an axis if it holds this share of it, or so many times any other's share.
# Among many variables, the others' small errors add up to a large share.
SNAP, SNAP_LEAD = 0.7, 6.0
USUAL_TILT = 0.03  # the prior's deviation for the error of known axes
LEAST_HEIGHT = 0.02  # rows count less from the median height plus this, in lengths of the front
MODEL_ERROR = 0.02  # of a position, if the plane explains nothing
KNOTS, SUPPORT = 6, 1.5  # of the spline: for each axis, and in lengths of the front
ITERATIONS, SETTLED = 3, 0.05  # at most; and the turn at which they stop


def refine_axes(axes: Array, X: Array, scaled: Array, heights: Array, known: bool) -> Array:
    """Better orthonormal axes: those on which the rows' positions along the front depend.

    Position is regressed on a spline along the axes plus a plane across them; the plane's slope
    says how to turn. If the axes are `known`, weak evidence turns them little.
    """
    (rows, n), q = X.shape, axes.shape[1]
    relative = (heights / (quantile(heights, 0.5) + LEAST_HEIGHT))[:, None]
    weight = 1 / np.sqrt(1 + relative * relative)
    X, target = X - X.mean(axis=0), positions(scaled) * weight
    for _ in range(ITERATIONS):
        along = X @ axes
        places = along / (DEVIATIONS * along.std(axis=0) + 1e-9)
        line = np.hstack([weight, along * weight])
        spline = wendland_kernel(places, places[:: max(rows // (KNOTS * q), 1)], SUPPORT) * weight
        smooth = np.hstack([line, line * relative, spline])
        across = (X - along.dot(axes.T)) * weight
        # Only what the spline cannot explain is evidence (Frisch-Waugh).
        both = np.hstack([across, target])
        both -= smooth @ _ridge(smooth, both, 1e-4)
        left, unexplained = both[:, :n], both[:, n:]
        gram, moments = left.T @ left, left.T @ unexplained
        misfit = ((unexplained - left @ solve_kernel(gram.copy(), 1e-7, moments)) ** 2).sum()
        freedom = max(rows - n - smooth.shape[1], 2)
        variance = misfit / (freedom * target.shape[1])
        if known:
            rest = min(misfit * (1 + n / freedom) / ((unexplained**2).sum() + 1e-300), 1)
            penalty = (variance + (MODEL_ERROR * rest) ** 2) / USUAL_TILT**2
            tilt = solve_kernel(gram, penalty + 1e-9, moments) * (1 - rest) ** 0.5
        else:
            tilt = solve_kernel(gram, 0.01, moments)
        slope = _ridge(line, target - across @ tilt, 1e-9)[1:]
        before, known = axes, True
        axes = np.linalg.svd(axes @ slope + tilt, full_matrices=False)[0][:, :q]
        if turn_between(before, axes) < SETTLED:
            break
    return axes


def snapped(axes: Array) -> Array:
    """Often single variables set the position. Taking them exactly keeps steep sets reachable."""
    n, q = axes.shape
    loads = (axes * axes).sum(axis=1)
    order = loads.argsort()
    is_clear = loads[order[-q]] > min(SNAP, SNAP_LEAD * loads[order[-q - 1]])
    return np.eye(n)[:, np.sort(order[-q:])] if is_clear else axes


def turn_between(axes: Array, others: Array) -> float:
    """The summed squared sines of the angles between two subspaces."""
    return float(axes.shape[1] - ((axes.T @ others) ** 2).sum())


def _ridge(features: Array, y: Array, penalty: float) -> Array:
    return solve_kernel(features.T @ features, penalty, features.T @ y)
