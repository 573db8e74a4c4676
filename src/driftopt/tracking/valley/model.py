"""The model: the Pareto set as the floor of a valley.

A point is a place u along a spine through the members, and an offset z from it. Its height, the
mean of its scaled objectives, is regressed by one Gaussian process as

    a(position along the front) + b(u)·z + c(u)·|z|² + z'Hz.

The floor at u is a Newton step from the spine. After a change little more than the slope b has to
be learned anew: the spine comes from the forecast, and the walls' shape is carried over.
"""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import compiled
from driftopt.core.points import Points
from driftopt.core.variation import clip
from driftopt.models.kernels import solve_kernel, wendland_kernel
from driftopt.models.spine import Spine
from driftopt.tracking.valley.folds import Band, find_band
from driftopt.tracking.valley.geometry import positions, quantile

# Prior variances of the terms, with z in units of the data's usual offset. Of b and c, one part is
# shared by the whole front and one varies along it.
FRONT, SLOPE, LOCAL_SLOPE, BOWL, LOCAL_BOWL, BEND = 3e3, 0.15, 0.75, 25.0, 2.5, 0.1
FRONT_SUPPORT, WALL_SUPPORT = 1.5, 0.7  # of the kernels, in lengths of the front
STRIDE = 2.7  # the longest step, in usual offsets
CLEARANCE = 0.02  # of the floor from a constraint, in usual offsets
LEARNING_RATE = 0.12  # of the walls' shape
NOISE_RATIOS = np.geomspace(1e-4, 1e3, 15)[:, None]  # of a constraint's noise to its kernel
MAX_POSITIONS = 11  # dimensions in which the kernel is valid


class ValleyModel:
    """`walls` is the Hessian as known so far, up to scale; the attribute is its next version.

    `noise` has a deviation for each result. The floor keeps `margins` from the constraints.
    """

    def __init__(
        self,
        data: Points,
        heights: Array,
        spine: Spine,
        walls: Array,
        scale: Array,
        noise: Array,
        margins: Array,
    ) -> None:
        self.spine, self.scale = spine, scale
        self.margins, self.constraint_noise = margins, noise[len(scale) :]
        self.noise = float(np.linalg.norm(noise[: len(scale)] / scale) / len(scale))
        along = spine.axes @ spine.axes.T
        across = np.eye(len(along)) - along
        # `sphere` maps offsets to coordinates in which the walls are round; `scatter` maps back.
        sphere, self.scatter = _roots(across @ walls @ across + along)
        self.places = spine.place(data.X)
        z = (data.X - spine.at(self.places)) @ sphere
        self.radius = max(quantile((z * z).sum(axis=1), 0.6) ** 0.5, 1e-9)
        self.sphere, self.z = sphere / self.radius, z / self.radius
        self.sizes = (self.z * self.z).sum(axis=1)
        self.bands: list[Band] = []
        self._regress(data, heights)

        n, q = spine.axes.shape
        bend = BEND * n * (self.z.T * self.weights) @ self.z
        self.mean_bend = bend.trace() / max(n - q, 1)
        bowl = self._bowl(wendland_kernel(spine.knots[::4], self.places, WALL_SUPPORT)).mean()
        self.curvature = bowl + self.mean_bend
        self.newton, self.walls = np.eye(n), walls
        if self.curvature > 0:
            ratio, directions = np.linalg.eigh((bowl * across + bend) / self.curvature + along)
            ratio = np.clip(ratio, 0.6, 30)  # a direction that only seems flat gets no long step
            self.newton = (directions / ratio) @ directions.T
            self.walls = sphere @ ((directions * ratio**LEARNING_RATE) @ directions.T) @ sphere

    def floor(self, X: Array) -> Array:
        """For each row, the lowest feasible point at its place, within reach of the data."""
        places = self.spine.place(X)
        near = wendland_kernel(places, self.places, WALL_SUPPORT)
        mix = X.shape[1] * (SLOPE + LOCAL_SLOPE * near)
        slope = (mix * self.weights) @ self.z @ self.newton
        reach = STRIDE * np.sqrt(np.maximum(near @ self.sizes / (near.sum(axis=1) + 1e-9), 1))
        curvature = self._bowl(near) + self.mean_bend
        curvature = np.maximum(curvature, 0.2 * quantile(curvature, 0.5))
        curvature = np.maximum(curvature, np.linalg.norm(slope, axis=1) / (2 * reach) + 1e-300)
        spine, z = self.spine.at(places), -slope / (2 * curvature[:, None])
        if self.limits.size:
            z = self._make_feasible(places, spine, z, mix, reach)
        return clip(spine + self.radius * z @ self.scatter)

    def denoised(self, points: Points) -> Points:
        """The rows, each moved to the height that the model expects of it, as far as noise goes."""
        places, scaled = self.spine.place(points.X), points.F / self.scale - self.origin
        z = (points.X - self.spine.at(places)) @ self.sphere
        spots = positions(scaled)[:, :MAX_POSITIONS] / self.length
        expected = self._kernel(spots, self.spots, places, z) @ self.weights
        luck = np.clip(expected - scaled.mean(axis=1), -3 * self.noise, 3 * self.noise)
        return Points(points.X, points.F + luck[:, None] * self.scale, points.G, points.violation)

    def constraints_at(self, points: Points) -> Array:
        """What the model expects of the rows' constraints, as far as noise goes."""
        places = self.spine.place(points.X)
        z = (points.X - self.spine.at(places)) @ self.sphere
        expected = self.level + self._kernel(places, self.places, places, z) @ self.limits
        most = 4 * self.constraint_noise
        return points.G + np.clip(expected - points.G, -most, most)

    def least_scatter(self) -> float:
        """The offset at which the walls rise clear of the noise."""
        if self.curvature <= 0:
            return self.radius * (self.noise > 0)
        return self.radius * min(np.sqrt(self.noise / self.curvature), 2)

    def _regress(self, data: Points, heights: Array) -> None:
        # A quadratic fits worse the farther out a row lies, and not at all beyond a cliff.
        usual = quantile(heights, 0.6) + 1e-4
        nugget = _misfit(np.maximum(self.sizes, 1.2 * heights / usual))
        nugget += (self.noise / max(usual - self.noise, self.noise + 1e-9)) ** 2
        scaled = data.F / self.scale
        self.origin = scaled.mean(axis=0)
        scaled -= self.origin
        spots = positions(scaled)[:, :MAX_POSITIONS]
        self.length = 3.5 * np.sqrt((spots * spots).sum() / max(spots.size, 1)) + 1e-9
        self.spots = spots / self.length
        kernel = self._kernel(self.spots, self.spots, self.places, self.z)
        self.weights = solve_kernel(kernel, nugget, scaled.mean(axis=1))
        self.level = data.G.mean(axis=0)
        self.limits = data.G - self.level
        if self.limits.size:  # a constraint's own course depends on the place, not the position
            kernel = self._kernel(self.places, self.places, self.places, self.z)
            readings, noisy = self.limits, np.flatnonzero(self.constraint_noise)
            self.limits = solve_kernel(kernel.copy(), nugget, readings)
            if len(noisy):  # that nugget trusts the front's rows most, and they are the lucky ones
                self.limits[:, noisy] = _smoothed(
                    kernel + np.diag(_misfit(self.sizes)),
                    readings[:, noisy],
                    self.constraint_noise[noisy],
                )
            self._find_sides(data, kernel, nugget)

    def _find_sides(self, data: Points, kernel: Array, nugget: Array) -> None:
        """What the floor must keep within: each constraint, or both sides of an equality's band."""
        sides = []
        for i, g in enumerate(data.G.T):
            if band := find_band(g, self.constraint_noise[i], data.X, self.places):
                self.bands.append(band)
                level = band.h.mean()
                weights = solve_kernel(kernel.copy(), nugget, band.h - level)
                sides += [(sign * weights, sign * level, -band.width, 0.0) for sign in (1, -1)]
            else:
                sides.append((self.limits[:, i], self.level[i], self.margins[i], CLEARANCE))
        self.sides, self.side_levels, self.side_margins, self.clearances = (
            np.array(each).T for each in zip(*sides, strict=True)
        )

    def _bowl(self, near: Array) -> Array:
        return (BOWL + LOCAL_BOWL * near) @ (self.sizes * self.weights)

    def _kernel(self, spots: Array, known_spots: Array, places: Array, z: Array) -> Array:
        kernel = wendland_kernel(spots, known_spots, FRONT_SUPPORT)
        near = wendland_kernel(places, self.places, WALL_SUPPORT)
        _add_walls(kernel, near, z @ self.z.T.copy(), (z * z).sum(axis=1), self.sizes, z.shape[1])
        return kernel

    def _make_feasible(
        self, places: Array, spine: Array, z: Array, mix: Array, reach: Array
    ) -> Array:
        """The nearest offsets that meet the bounds and the linearized constraints (dual ascent)."""
        course = FRONT * wendland_kernel(places, self.places, FRONT_SUPPORT) @ self.sides
        terms = (self.sides[:, :, None] * self.z[:, None]).reshape(len(self.z), -1)
        normals = (mix @ terms).reshape(len(z), -1, z.shape[1])
        norms = np.linalg.norm(normals, axis=2) + 1e-100
        normals, room = (
            normals / norms[..., None],
            -(course + self.side_levels + self.side_margins) / norms - self.clearances,
        )
        wanted, push = z, np.zeros(room.shape)
        for _ in range(12):
            inside = (clip(spine + self.radius * z @ self.scatter) - spine) @ self.sphere
            excess = (normals @ inside[..., None])[..., 0] - room
            active = np.maximum(((excess > 0) | (push > 0)).sum(axis=1, keepdims=True), 1)
            push = np.clip(push + excess / np.sqrt(active), 0, 2 * reach[:, None])
            z = wanted - (push[:, None] @ normals)[:, 0]
        return z


def _misfit(sizes: Array) -> Array:
    return (0.45 * sizes) ** 2 + 0.05**2


def _smoothed(kernel: Array, readings: Array, noise: Array) -> Array:
    """The weights for each column of noisy readings, at the kernel's most probable scale."""
    strengths, shapes = np.linalg.eigh(kernel)
    variances, parts = np.maximum(strengths, 0) + NOISE_RATIOS, shapes.T @ readings
    shares = NOISE_RATIOS / variances  # of the noise in each shape
    surprise = shares @ (parts / noise) ** 2 - np.log(shares).sum(axis=1, keepdims=True)
    return shapes @ (parts / variances[surprise.argmin(axis=0)].T)


def _roots(hessian: Array) -> tuple[Array, Array]:
    """The square root and its inverse, scaled to determinant 1 and of bounded condition."""
    stiffness, directions = np.linalg.eigh(hessian)
    logs = np.log(np.maximum(stiffness, 1e-6))
    root = np.exp(np.clip(logs - logs.mean(), -4.6, 4.6) / 2)
    return (directions * root) @ directions.T, (directions / root) @ directions.T


@compiled
def _add_walls(
    kernel: Array, near: Array, inner: Array, sizes: Array, known: Array, n: int
) -> None:
    for i in range(len(sizes)):
        for k in range(len(known)):
            tilt = n * (SLOPE + LOCAL_SLOPE * near[i, k] + BEND * inner[i, k]) * inner[i, k]
            bowl = (BOWL + LOCAL_BOWL * near[i, k]) * sizes[i] * known[k]
            kernel[i, k] = FRONT * kernel[i, k] + tilt + bowl
