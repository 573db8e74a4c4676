"""The pieces that benchmark formulas are made of.

Time enters through Python floats and rows never mix, so a call is cheap and a point's value does
not depend on its batch.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

HALF_PI = math.pi / 2


def sine(t: float) -> float:
    """Return sin(πt/2), which moves most of the problems."""
    return math.sin(HALF_PI * t)


def cosine(t: float) -> float:
    """Return cos(πt/2)."""
    return math.cos(HALF_PI * t)


def floor(value: float) -> int:
    """Round down a function of time. Unrounded, sin(2π) = -2e-16 would change the problem."""
    return math.floor(round(value, 12))


def squares(D: np.ndarray) -> np.ndarray:
    """Return each row's sum of squares."""
    return np.add.reduce(np.square(D, order="C"), axis=1)


def times(X: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return X @ matrix row by row: one product of the whole batch rounds by the batch's size."""
    return (np.ascontiguousarray(X)[:, None, :] @ matrix)[:, 0, :]


def orthogonal(matrix: np.ndarray) -> np.ndarray:
    """Return the columns made orthonormal, in order. A normal matrix gives a random rotation."""
    Q, R = np.linalg.qr(matrix)
    return Q * np.sign(np.diag(R))


def columns(*objectives: ArrayLike) -> np.ndarray:
    """Put objectives side by side, in a third of the time of np.column_stack."""
    return np.array(objectives).T.copy()


def power(base: np.ndarray, exponent: ArrayLike) -> np.ndarray:
    """Raise to a fractional power a base that rounding may have pushed below zero."""
    return np.maximum(base, 0.0) ** exponent


def curve(u: np.ndarray, g: np.ndarray, p: ArrayLike) -> np.ndarray:
    """Return (u, g·(1 − (u/g)^p)), the form of the ZDT problems."""
    return columns(u, g * (1.0 - power(u / g, p)))


def sphere(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Map the unit square onto the positive eighth of the unit sphere."""
    a, b = HALF_PI * a, HALF_PI * b
    ring = np.cos(a)
    return columns(ring * np.cos(b), ring * np.sin(b), np.sin(a))


def steps(low: float = 0.0, high: float = 1.0) -> np.ndarray:
    """Return the 1,000 positions at which a two-objective front is sampled."""
    return np.linspace(low, high, 1000)


def grid() -> tuple[np.ndarray, np.ndarray]:
    """Return the 50 × 50 positions at which a three-objective DF front is sampled."""
    side = np.linspace(0, 1, 50)
    return np.repeat(side, 50), np.tile(side, 50)
