"""A family of problems that stand in for simulators: nothing in them is separable or in unit sizes.

A rotation turns a point into a position p along the front and a deviation z from a bent Pareto set.
Objective j is offset_j + gain_j·(shape_j(p) + cost_j(z)), in its own unit. Each cost has its own
ill-conditioned axes and is zero only at z = 0. So every other point is dominated by the one with
the same p and z = 0, and the set and the front are known exactly.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from driftopt.core.errors import check_number, lookup
from driftopt.core.sampling import simplex_lattice
from driftopt.core.space import Space
from driftopt.problems.benchmark import Benchmark
from driftopt.problems.motions import MOTIONS
from driftopt.problems.shapes import HALF_PI, orthogonal, power, times

# What a deviation v along one axis costs. A uniform point is about three front widths too high.
LANDSCAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "smooth": lambda v: 30 * v * v,
    "kinked": lambda v: 15 * v * v + 3 * np.abs(v),
    "rippled": lambda v: 30 * v * v + 0.24 * np.sin(10 * math.pi * v) ** 2,
}
DIVISIONS = {2: 999, 3: 44, 4: 20, 5: 12}  # give 1,000, 1,035, 1,771 and 1,820 front points


class Scene(NamedTuple):
    """All that moves, at one time."""

    t: float
    centre: np.ndarray
    bends: np.ndarray
    exponent: float  # the front is concave at 1, flat at 2 and convex at 3
    offsets: np.ndarray
    gains: np.ndarray


class Moving(Benchmark):
    """`seed` picks the instance, and with it every trait that is left as None.

    Any twelve seeds in a row hold each pair of a motion (but "still") and a landscape. `condition`
    is the ratio of the steepest curvature to the flattest, and `bend` the height of the set's
    curves as a share of its length.
    """

    leading = ()
    shares_fronts = False

    def __init__(
        self,
        n_variables: int | None = None,
        seed: int = 0,
        n_t: float = 10,
        n_objectives: int | None = None,
        motion: str | None = None,
        landscape: str | None = None,
        condition: float | None = None,
        bend: float | None = None,
        rotated: bool = True,
        units: bool = True,
    ) -> None:
        rng = np.random.default_rng([check_number("seed", seed, 0, whole=True), 0, 5])

        def trait(given: Any, *choices: Any) -> Any:
            drawn = choices[rng.integers(len(choices))]  # always, so that the other draws stay
            return drawn if given is None else given

        m = check_number("n_objectives", trait(n_objectives, 2, 2, 3), 2, 5, whole=True)
        n = check_number("n_variables", trait(n_variables, 6, 10, 15, 20, 30), m, 300, whole=True)
        self.n_objectives = m
        self.condition = check_number("condition", trait(condition, 10, 100, 1000), 1, 1e8)
        self.bend = check_number("bend", trait(bend, 0.05, 0.15, 0.3), 0, 1)
        self.motion = list(MOTIONS)[seed % 4] if motion is None else motion
        self.landscape = list(LANDSCAPES)[seed % 3] if landscape is None else landscape
        self._cost = lookup("landscape", self.landscape, LANDSCAPES)

        width, lower = 10 ** rng.uniform(-2, 3, n), rng.uniform(-1, 3, n)
        scale, zero = 10 ** rng.uniform(-2, 4, m), rng.uniform(-2, 10, m)
        if not units:
            width[:], lower[:], scale[:], zero[:] = 1, 0, 1, 0
        self._lower, self._width, self.scale, self._zero = lower * width, width, scale, zero
        super().__init__(n, seed, n_t)
        traits = self.motion, self.landscape, self.condition, self.bend, rotated, units
        self._arguments = (n, seed, n_t, m, *traits)
        self._lay_out_set(rng, rotated)
        self._lay_out_costs(rng, rotated)
        size = n + 3 * (m - 1) + 1 + 2 * m
        self._path = lookup("motion", self.motion, MOTIONS)(self.seed, size, self.n_t)
        self._scene = self._scene_at(0.0)

    def __reduce__(self) -> tuple[Any, ...]:  # its path is a closure, which pickle cannot take
        return type(self), self._arguments, {"name": self.name, "options": self.options}

    def box(self) -> Space:
        return Space.box(self._lower, self._lower + self._width)

    def _lay_out_set(self, rng: np.random.Generator, rotated: bool) -> None:
        n, k = self.n_variables, self.n_objectives - 1
        frame = orthogonal(rng.standard_normal((n, n)))
        self._frame = frame if rotated else np.eye(n)
        # Along each position the set has a slope, an arch and a wave, each in its own direction.
        directions = rng.standard_normal((3 * k, n - k))
        heights = np.repeat([0.2, self.bend, self.bend / 2], k)[:, None]
        self._bends = heights * directions / np.linalg.norm(directions, axis=1, keepdims=True)
        self._tilt = rng.standard_normal((n - k, k)) / math.sqrt(n - k) * rotated
        # However it bends, the set stays within `reach` of its centre, and so inside the box.
        sideways = np.abs(self._bends @ self._frame[:, k:].T).sum(axis=0)
        reach = np.abs(self._frame[:, :k]).sum(axis=1) / 2 + sideways
        self._length = 0.33 / reach.max()
        self._room = 0.49 - self._length * reach

    def _lay_out_costs(self, rng: np.random.Generator, rotated: bool) -> None:
        n, m = self.n_variables, self.n_objectives
        shared = orthogonal(rng.standard_normal((n, n)))
        curvatures = rng.permutation(np.geomspace(1, self.condition, n))
        blocks = []
        for _ in range(m):  # the objectives are sensitive to similar directions, not the same ones
            turn = orthogonal(np.eye(n) + 0.5 * rng.standard_normal((n, n)) / math.sqrt(n))
            own = curvatures * rng.uniform(0.5, 1.5, n)
            blocks.append((shared @ turn if rotated else np.eye(n)) * np.sqrt(own / own.mean()))
        self._axes = np.hstack(blocks)
        self._skew = rng.uniform(-0.4, 0.4, m * n)

    def _scene_at(self, t: float) -> Scene:
        n, m = self.n_variables, self.n_objectives
        cuts = np.cumsum([n, 3 * (m - 1), 1, m])
        centre, bends, shape, offsets, gains = np.split(self._path(t), cuts)
        heights = np.concatenate([bends[: m - 1], 0.65 + 0.35 * bends[m - 1 :]])
        return Scene(
            t,
            0.5 + self._room * centre,
            self._length * heights[:, None] * self._bends,
            2 + float(shape[0]),
            self.scale * (self._zero + 0.25 * offsets),
            self.scale * (1 + 0.2 * gains),
        )

    def _at(self, t: float) -> Scene:
        scene = self._scene
        if scene.t != t:
            scene = self._scene = self._scene_at(t)
        return scene

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        scene, k = self._at(t), self.n_objectives - 1
        Z = times((X - self._lower) / self._width - scene.centre, self._frame)
        along = Z[:, :k] / self._length
        Z[:, k:] -= times(_curves(along), scene.bends)
        along += 0.1 * np.tanh(3 * times(Z[:, k:], self._tilt))  # straying also shifts the position
        position = along.clip(-0.5, 0.5)
        Z[:, :k] = (along - position) * self._length
        V = times(Z, self._axes)
        V *= 1 + self._skew * np.tanh(4 * V)  # one side of each valley is steeper
        costs = self._cost(V).reshape(len(X), k + 1, self.n_variables).mean(axis=2)
        shape = power(_on_sphere(HALF_PI * (position + 0.5)), scene.exponent)
        return scene.offsets + scene.gains * (shape + costs)

    def pareto_set(self, t: float) -> np.ndarray:
        scene, m = self._at(t), self.n_objectives
        rays = simplex_lattice(m, DIVISIONS[m]) ** (1 / scene.exponent)
        tails = np.sqrt(np.cumsum(rays[:, ::-1] ** 2, axis=1))[:, ::-1]
        along = np.arctan2(rays[:, :-1], tails[:, 1:]) / HALF_PI - 0.5
        Z = np.hstack([self._length * along, _curves(along) @ scene.bends])
        return self._lower + self._width * (scene.centre + Z @ self._frame.T)

    def reference(self, t: float) -> np.ndarray:
        scene, m = self._at(t), self.n_objectives
        rays, q = simplex_lattice(m, DIVISIONS[m]), scene.exponent
        shape = rays / (rays ** (2 / q)).sum(axis=1, keepdims=True) ** (q / 2)
        return scene.offsets + scene.gains * shape


def _curves(along: np.ndarray) -> np.ndarray:
    """A slope, an arch and a wave; each is within [-1, 1] while `along` is within [-0.5, 0.5]."""
    angle = math.pi * along
    return np.concatenate([2 * along, 2 * np.cos(angle) - 1, np.sin(2 * angle)], axis=1)


def _on_sphere(angles: np.ndarray) -> np.ndarray:
    points = np.ones((len(angles), angles.shape[1] + 1))
    points[:, :-1] = np.sin(angles)
    points[:, 1:] *= np.cumprod(np.cos(angles), axis=1)
    return points
