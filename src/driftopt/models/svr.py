"""Weighted epsilon-SVR on a given kernel matrix.

The dual is solved by sequential minimal optimization with the second-order choice of pairs (Fan,
Chen and Lin 2005) to libsvm's tolerance. Boosting needs hundreds of small fits on one kernel, and
scikit-learn's `SVR` spends longer checking its input than this takes to solve it.
"""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import compiled


@compiled
def fit_svr(kernel: Array, y: Array, box: Array, epsilon: float) -> tuple[Array, float]:
    """Coefficients c, each within +-box, and the offset b of the prediction `kernel @ c + b`."""
    rows = len(y)
    c, residual = np.zeros(rows), np.zeros(rows)
    rise, fall = np.zeros(rows), np.zeros(rows)

    def set_slopes(i: int) -> None:
        """Added to the residual, these give the dual's slope if c[i] rises, or if it falls."""
        rise[i] = -np.inf if c[i] >= box[i] else (epsilon if c[i] < 0 else -epsilon)
        fall[i] = np.inf if c[i] <= -box[i] else (-epsilon if c[i] > 0 else epsilon)

    for i in range(rows):
        residual[i] = y[i]
        set_slopes(i)
    highest = lowest = 0.0
    for _ in range(1000 * rows):
        up, highest, lowest = 0, -np.inf, np.inf
        for i in range(rows):
            if residual[i] + rise[i] > highest:
                up, highest = i, residual[i] + rise[i]
            lowest = min(lowest, residual[i] + fall[i])
        if highest - lowest < 1e-3:
            break
        down, best, step = 0, 0.0, 0.0
        for i in range(rows):
            slope = max(highest - residual[i] - fall[i], 0.0)
            curvature = max(kernel[up, up] + kernel[i, i] - 2 * kernel[up, i], 1e-12)
            if slope * slope > best * curvature:
                down, best, step = i, slope * slope / curvature, slope / curvature
        # The slope changes where a coefficient passes 0, so a step ends there at the latest.
        ceiling, floor = (0.0 if c[up] < 0 else box[up]), (0.0 if c[down] > 0 else -box[down])
        step = min(step, min(ceiling - c[up], c[down] - floor))
        c[up] = ceiling if step == ceiling - c[up] else c[up] + step
        c[down] = floor if step == c[down] - floor else c[down] - step
        set_slopes(up)
        set_slopes(down)
        for i in range(rows):
            residual[i] -= step * (kernel[up, i] - kernel[down, i])
    return c, (highest + lowest) / 2
