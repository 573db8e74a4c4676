"""Equalities that are told as |h| - ε or h² - ε.

No smooth model fits such a fold, and its slope says nothing of where the narrow band lies. But h is
smooth. So each row is given the sign with which the readings fit best, and h is modelled instead.
"""

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.variation import clip
from driftopt.models.kernels import solve_kernel, squared_distances
from driftopt.tracking.valley.geometry import quantile

NARROW = 0.1  # the deepest reading of a band, as a share of the highest
CLEARLY = 0.5  # signs must leave less than this share of the misfit without them
POWERS = 1.0, 0.5  # which undo |h| and h²
ROUNDS = 12
LENGTH = 1.0  # of the kernel, in the unit cube


class EqualityModel:
    """A smooth model of h, exact enough near h = 0 to hit a band of that half-`width`."""

    def __init__(self, X: Array, h: Array, width: float, noise: float) -> None:
        self.X, self.width, size = X, width, np.abs(h).max()
        nugget = (0.01 * h / size) ** 2 + (noise / size) ** 2 + 1e-11
        inverse = solve_kernel(self._kernel(X), nugget, np.eye(len(X)))
        for _ in range(4):  # near the band, only the other rows can tell a row's side
            h = np.copysign(h, h - inverse @ h / (inverse.diagonal() + 1e-300))
        self.h, self._weights = h, inverse @ h

    def at(self, X: Array) -> tuple[Array, Array]:
        """h and its gradient."""
        terms = self._kernel(X) * self._weights
        h = terms.sum(axis=1)
        return h, (terms @ self.X - h[:, None] * X) / LENGTH**2

    def _kernel(self, X: Array) -> Array:
        return np.exp(squared_distances(X, self.X) / (-2 * LENGTH**2))


def onto(bands: list[EqualityModel], X: Array, movable: Mask) -> Array:
    """The nearest rows in the middle of all bands, by Newton's method."""
    free = np.tile(movable, (len(X), 1))
    for _ in range(4):
        h, slopes = (np.stack(each, axis=1) for each in zip(*(b.at(X) for b in bands), strict=True))
        slopes = slopes * free[:, None]
        norms = np.linalg.norm(slopes, axis=2, keepdims=True) + 1e-100
        slopes /= norms
        gram = slopes @ slopes.transpose(0, 2, 1) + 1e-6 * np.eye(len(bands))
        steps = np.linalg.solve(gram, (h[..., None] / norms).clip(-0.2, 0.2))
        X = X - (steps * slopes).sum(axis=1)
        free &= (X >= 0) & (X <= 1)
        X = clip(X)
    return X


def find_band(g: Array, noise: float, X: Array, places: Array) -> EqualityModel | None:
    """None unless the readings `g` at the rows X show a fold.

    `places` are the rows' coordinates along the front, where h may bend most.
    """
    depth = max(-g.min(), 0.0)  # ε, as far as the rows show it
    if depth >= NARROW * g.max():
        return None
    terms = np.column_stack([np.ones(len(X)), X, places**2, places**3])
    if len(X) < 2 * terms.shape[1]:
        return None
    if len(X) > 4 * (terms.shape[1] + X.shape[1]):
        terms = np.column_stack([terms, X**2])
    fits = [(*_signed((g + depth) ** power, X, terms), depth**power) for power in POWERS]
    share, h, width = min(fits, key=lambda fit: fit[0])
    return EqualityModel(X, h, width, noise) if share < CLEARLY else None


def _signed(sizes: Array, X: Array, terms: Array) -> tuple[float, Array]:
    """The share of the misfit that the best signs leave, and the `sizes` with those signs."""
    weights = 1 / (sizes + quantile(sizes, 0.8) + 1e-3 * sizes.max())  # far rows fit worse
    basis, strengths, _ = np.linalg.svd(terms * weights[:, None], full_matrices=False)
    basis, y = basis[:, strengths > 1e-9 * strengths[0]], (sizes * weights)[:, None]
    # Signs and fit improve each other, but only locally. So they start from many cuts: through the
    # lowest row, across each variable and across the direction to each of the highest rows.
    order = sizes.argsort()
    offsets = X - X[order[0]]
    cuts = [np.ones(len(X)), offsets, offsets @ offsets[order[-10:]].T]
    fitted = np.column_stack([*cuts, basis @ _steepest(basis, y)])
    for _ in range(ROUNDS):
        fitted = basis @ (basis.T @ np.copysign(y, fitted))
    misfits = np.linalg.norm(np.abs(fitted) - y, axis=0)
    plain = np.linalg.norm(basis @ (basis.T @ y) - y) + 1e-9
    h = np.copysign(sizes, fitted[:, misfits.argmin()])
    return (misfits.min() / plain if h.min() < 0 < h.max() else 1.0), h


def _steepest(basis: Array, y: Array) -> Array:
    """Combinations of the basis that are large where y is, whatever their sign."""
    leverage = (basis**2).sum(axis=1, keepdims=True)
    return np.linalg.eigh(basis.T @ (basis * y**2 / leverage))[1][:, -4:]
