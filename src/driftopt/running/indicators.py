"""How good a front is.

`found` and `truth` hold minimized objective values, each of shape (points, objectives).

Example:
    >>> round(igd([[0.2, 1], [0.8, 0.4]], [[0, 1], [0.5, 0.5], [1, 0]]), 4)
    0.3211
"""

import moocore
import numpy as np
from numpy.typing import ArrayLike

from driftopt.core.errors import InputError


def igd(found: ArrayLike, truth: ArrayLike, *, squared: bool = False) -> float:
    """Return the mean distance from a true point to the nearest found one. Lower is better.

    `squared` averages squared distances, as eq. 9 of Wang et al. (2019) is printed.
    """
    A, R = _checked(found, truth)
    if squared:
        return float(np.mean([((A - r) ** 2).sum(axis=1).min() for r in R]))
    if R.shape[1] == 1:  # moocore wants two objectives or more
        return float(np.abs(R - A.T).min(axis=1).mean())
    return float(moocore.igd(A, ref=R))


def igd_plus(found: ArrayLike, truth: ArrayLike) -> float:
    """Return IGD+ (Ishibuchi et al. 2015): IGD, counting only where a found point is the worse.

    Unlike IGD, it never prefers a front to one that dominates it. Lower is better.
    """
    A, R = _checked(found, truth)
    if R.shape[1] == 1:
        return float((A.min() - R).clip(0).mean())
    return float(moocore.igd_plus(A, ref=R))


def gd(found: ArrayLike, truth: ArrayLike) -> float:
    """Return the mean distance from a found point to the nearest true one. Lower is better.

    This generational distance ignores how much of the true front is covered.
    """
    return igd(*reversed(_checked(found, truth)))


def spacing(found: ArrayLike) -> float:
    """Return Schott's spacing: 0 for evenly spaced points, and NaN for a single one.

    It is the standard deviation of the city-block distance from each point to its nearest.
    """
    from scipy.spatial import KDTree

    A, _ = _checked(found, found)
    if len(A) < 2:
        return float("nan")
    return float(KDTree(A).query(A, k=2, p=1)[0][:, 1].std(ddof=1))


def maximum_spread(found: ArrayLike, truth: ArrayLike, *, as_printed: bool = False) -> float:
    """Return how much of the true front's range the found points span, from 0 to 1.

    Goh and Tan's formula squares a gap between the two ranges into a reward; here a gap counts as
    no overlap, unless `as_printed`. Objectives that are constant on the true front are left out,
    and the result is NaN if all are.
    """
    A, R = (np.ascontiguousarray(points.T) for points in _checked(found, truth))
    low, high = R.min(axis=1), R.max(axis=1)
    varies = high - low >= 1e-12
    if not varies.any():
        return float("nan")
    overlap = np.minimum(high, A.max(axis=1)) - np.maximum(low, A.min(axis=1))
    if not as_printed:
        overlap = np.maximum(overlap, 0)
    return float(np.sqrt(np.mean((overlap[varies] / (high - low)[varies]) ** 2)))


def reference_point(truth: ArrayLike) -> np.ndarray:
    """Return the corner that bounds a benchmark's hypervolume: 0.5 beyond the true front."""
    return np.asarray(truth, dtype=float).max(axis=0) + 0.5


def hypervolume(found: ArrayLike, reference: ArrayLike) -> float:
    """Return the volume that the points dominate, up to `reference`. Higher is better."""
    A, corner = _checked(found, [reference])
    if A.shape[1] == 1:
        return max(0.0, float(corner[0, 0] - A.min()))
    return float(moocore.hypervolume(A, ref=corner[0]))


def hypervolume_difference(found: ArrayLike, truth: ArrayLike) -> float:
    """Return the true front's hypervolume less the found one's. It can be slightly negative."""
    A, R = _checked(found, truth)
    corner = reference_point(R)
    return hypervolume(R, corner) - hypervolume(A, corner)


def _checked(found: ArrayLike, truth: object) -> tuple[np.ndarray, np.ndarray]:
    A, R = np.asarray(found, dtype=float), np.asarray(truth, dtype=float)
    if A.size == 0 or R.size == 0:
        raise InputError("an empty front cannot be scored")
    if A.ndim != 2 or R.ndim != 2 or A.shape[1] != R.shape[1]:
        raise InputError(
            f"fronts must have shape (points, objectives) with the same objectives; "
            f"got {A.shape} and {R.shape}"
        )
    if not (np.isfinite(A).all() and np.isfinite(R).all()):  # moocore accepts NaN silently
        raise InputError("a front that holds NaN or infinity cannot be scored")
    return A, R
