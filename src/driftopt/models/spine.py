"""A smooth curve or surface through points, as a function of their place along given axes."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.models.kernels import solve_kernel, wendland_kernel

MAX_KNOTS = 150
DEVIATIONS = 3.5  # in the length of a line that is evenly covered
LEAST_WIDTH = 0.02
SUPPORT = 1.4  # of the kernel, in lengths of the spine
SMOOTHING = 0.16  # generous, because averaging the rows' errors gains more than following them


class Spine:
    """Kernel regression of X on `X @ axes`. A row of larger `variance` is followed less closely."""

    def __init__(self, X: Array, axes: Array, variance: Array | float = 1.0) -> None:
        every = -(-len(X) // MAX_KNOTS)
        X, nugget = X[::every], np.full(len(X), SMOOTHING * variance)[::every]
        self.axes, self.centre = axes, (1 / nugget) @ X / (1 / nugget).sum()
        along = (X - self.centre) @ axes
        self.width = np.maximum(
            DEVIATIONS * np.sqrt((along * along).sum(axis=0) / len(X)), LEAST_WIDTH
        )
        self.knots = knots = along / self.width
        kernel = wendland_kernel(knots, knots, SUPPORT) + knots @ knots.T
        self.weights = solve_kernel(kernel, nugget, X - self.centre - along @ axes.T)
        self.slope = self.width[:, None] * axes.T + knots.T @ self.weights

    def place(self, X: Array) -> Array:
        """Where along the spine each row lies; the spine is about 1 long."""
        return (X - self.centre) @ self.axes / self.width

    def at(self, places: Array) -> Array:
        bend = wendland_kernel(places, self.knots, SUPPORT) @ self.weights
        return self.centre + places @ self.slope + bend

    def beside(self, X: Array) -> Array:
        return self.at(self.place(X))
