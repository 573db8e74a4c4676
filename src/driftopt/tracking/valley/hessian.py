"""The valley's cross-section: a Hessian across the axes, known up to its scale."""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.tracking.valley.geometry import single

MAX_CONDITION = 1e4
LEARNING_RATE = 0.12  # the power of a fit's correction that is carried over
# Bounds on a fit's correction. A direction that only seems flat must get no long step.
FLATTEST, STEEPEST = 0.6, 30.0


def roots(hessian: Array, axes: Array) -> list[Array]:
    """The square root and its inverse, scaled to determinant 1. The axes count as curvature 1."""
    along = axes @ axes.T
    across = np.eye(len(along)) - along
    curvatures, directions = np.linalg.eigh(across @ hessian @ across + along)
    logs, most = np.log(np.maximum(curvatures, 1e-6)), np.log(MAX_CONDITION) / 2
    root = np.exp((logs - logs.sum() / len(logs)).clip(-most, most) / 2)
    directions, root = single(directions), single(root)
    return [(directions * root) @ directions.T, (directions / root) @ directions.T]


def corrected(root: Array, correction: Array) -> tuple[Array, Array]:
    """The next Hessian, and the inverse of `correction`: a fit's Hessian, whitened by `root`."""
    ratios, directions = np.linalg.eigh(correction)
    ratios, basis = ratios.clip(FLATTEST, STEEPEST), root @ directions
    return (basis * ratios**LEARNING_RATE) @ basis.T, (directions / ratios) @ directions.T
