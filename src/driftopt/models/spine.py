"""A smooth curve or surface through points, as a function of their place along given axes."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.models.kernels import solve_kernel, wendland_kernel

KNOTS, MAX_KNOTS = 18, 150  # times the squared number of axes; and in all
DEVIATIONS = 3.5  # in the length of a line that is evenly covered
LEAST_WIDTH = 0.02
SUPPORT = 1.4  # of the kernel, in lengths of the spine
SMOOTHING = 0.16  # generous, because averaging the rows' errors gains more than following them


class Spine:
    """Kernel regression of X on `X @ axes`, with some of the rows as knots (subset of regressors).

    A row of larger `variance` is followed less closely.
    """

    def __init__(self, X: Array, axes: Array, variance: Array | float = 1.0) -> None:
        precision = np.full(len(X), 1 / (SMOOTHING * variance))
        self.axes, self.centre = axes, precision.dot(X) / precision.sum()
        X = X - self.centre
        along = X.dot(axes)
        self.width = np.maximum(
            DEVIATIONS * np.sqrt((along * along).sum(axis=0) / len(X)), LEAST_WIDTH
        )
        places = along / self.width
        every = -(-len(X) // min(KNOTS * max(axes.shape[1], 1) ** 2, MAX_KNOTS))
        self.knots = places[::every].copy()
        basis = wendland_kernel(places, self.knots, SUPPORT) + places.dot(self.knots.T)
        weighted = basis.T * precision
        self.weights = solve_kernel(
            weighted.dot(basis) + basis[::every], 1e-8, weighted.dot(X - along.dot(axes.T))
        )
        self.slope = self.width[:, None] * axes.T + self.knots.T.dot(self.weights)

    def place(self, X: Array) -> Array:
        """Where along the spine each row lies; the spine is about 1 long."""
        return (X.dot(self.axes) - self.centre.dot(self.axes)) / self.width

    def at(self, places: Array) -> Array:
        X = wendland_kernel(places, self.knots, SUPPORT).dot(self.weights)
        X += places.dot(self.slope)
        X += self.centre
        return np.asarray(X)

    def beside(self, X: Array) -> Array:
        return self.at(self.place(X))
