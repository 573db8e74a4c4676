"""A second forecast of the next chunk: what such inputs went with lately, whatever the cause.

The drifting model puts slow changes down to the disturbance unless quick ones confirm the cause.
That is right for advice, but a forecast gains from mere association too, such as a season's.
"""

import numpy as np

from driftopt.core.arrays import Array

HALF_LIFE = 0.15  # of the log's length
PENALTY = 10.0


def pooled_correction(features: Array, errors: Array, clock: Array, later: Array) -> Array:
    """Ridge regression of a model's `errors` on its features, with more weight on recent rows."""
    weights = 0.5 ** ((clock[-1] - clock) / (HALF_LIFE * np.ptp(clock) + 1e-9))
    weights /= weights.mean()
    centre, level = np.average(features, 0, weights), np.average(errors, 0, weights)
    weighted = (features - centre) * weights[:, None] ** 0.5
    products = weighted.T @ weighted
    products += np.eye(len(products)) * (PENALTY * products.trace() / len(clock) + 1e-9)
    slopes = np.linalg.solve(products, (errors - level) * weights**0.5 @ weighted)
    return level + (later - centre) @ slopes
