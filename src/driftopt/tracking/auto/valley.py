"""The model: the Pareto set as the floor of a valley.

A point is a place u along a spine through the members, and an offset z from it. Its height, the
mean of its scaled objectives, is regressed as

    a(position along the front) + b(u)·z + c(u)·|z|² + z'Hz

by one Gaussian process. The floor at u is a Newton step from the spine. Only the slope b has to be
learned anew after a change: the spine comes from the forecast, and the walls' shape is carried over.
"""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import compiled
from driftopt.core.points import Points
from driftopt.core.variation import clip
from driftopt.models.kernels import solve_kernel, wendland_kernel
from driftopt.models.spine import Spine
from driftopt.tracking.auto.geometry import positions, quantile
from driftopt.tracking.auto.knobs import K


class Valley:
    """`walls` is the Hessian as known so far, up to scale; the attribute is its improved version."""

    def __init__(
        self, data: Points, heights: Array, spine: Spine, walls: Array, scale: Array, noise: Array
    ) -> None:
        (n, q), m = spine.axes.shape, data.F.shape[1]
        self.spine, self.scale = spine, scale
        along = spine.axes @ spine.axes.T
        across = np.eye(n) - along
        stiffness, directions = np.linalg.eigh(across @ walls @ across + along)
        stiffness = np.maximum(stiffness, 1e-6)
        root = np.sqrt(np.clip(stiffness / np.exp(np.log(stiffness).mean()), 1e-2, 1e2))
        sphere = (directions * root) @ directions.T  # in these coordinates the walls are round
        self.scatter = (directions / root) @ directions.T

        self.places = spine.place(data.X)
        z = (data.X - spine.at(self.places)) @ sphere
        self.radius = max(quantile((z * z).sum(axis=1), K["qr"]) ** 0.5, 1e-9)
        self.sphere, self.z = sphere / self.radius, z / self.radius
        self.sizes = (self.z * self.z).sum(axis=1)

        # A quadratic fits worse the farther out a row lies, and not at all beyond a cliff.
        typical = quantile(heights, K["qr"]) + 1e-4
        nugget = (K["eta"] * np.maximum(self.sizes, K["rob"] * heights / typical)) ** 2 + K["eta0"] ** 2
        self.noise = float(np.linalg.norm(noise[:m] / scale) / m)
        nugget += (K.get("nz", 1.0) * self.noise / max(typical - self.noise, self.noise + 1e-9)) ** 2
        scaled = data.F / scale
        self.origin = scaled.mean(axis=0)
        scaled -= self.origin
        spots = positions(scaled)[:, :11]
        self.length = 3.5 * np.sqrt((spots * spots).sum() / max(spots.size, 1)) + 1e-9
        self.spots = spots / self.length
        self.weights = solve_kernel(self._kernel(self.spots, self.places, self.z), nugget, scaled.mean(axis=1))
        self.limits = None
        if data.G.shape[1]:  # a constraint's own course is told by the place, not the position
            self.level = data.G.mean(axis=0)
            kernel = self._kernel(self.places, self.places, self.z, self.places)
            self.limits = solve_kernel(kernel, nugget, data.G - self.level)

        bend = K["Q"] * n * (self.z.T * self.weights) @ self.z
        self.mean_bend = bend.trace() / max(n - q, 1)
        bowl = (K["C"] + K["Cu"] * wendland_kernel(spine.knots[::4], self.places, K["lb"])) @ (self.sizes * self.weights)
        self.curvature = bowl.mean() + self.mean_bend
        self.newton, self.walls = np.eye(n), walls
        if self.curvature > 0:
            ratio, directions = np.linalg.eigh((bowl.mean() * across + bend) / self.curvature + along)
            ratio = np.clip(ratio, 1 / K["hclip"], 30)
            self.newton = (directions / ratio) @ directions.T
            self.walls = sphere @ ((directions * ratio ** K["hess"]) @ directions.T) @ sphere

    def floor(self, X: Array) -> Array:
        """For each row, the lowest feasible point at its place, within reach of the data."""
        places, n = self.spine.place(X), X.shape[1]
        near = wendland_kernel(places, self.places, K["lb"])
        mix = n * (K["B"] * near + K["Bc"])
        slope = (mix * self.weights) @ self.z @ self.newton
        curvature = (K["C"] + K["Cu"] * near) @ (self.sizes * self.weights) + self.mean_bend
        reach = K["radius"] * np.sqrt(np.maximum(near @ self.sizes / (near.sum(axis=1) + 1e-9), 1))
        curvature = np.maximum(curvature, K["cf"] * quantile(curvature, 0.5))
        curvature = np.maximum(curvature, np.sqrt((slope * slope).sum(axis=1)) / (2 * reach) + 1e-300)
        spine, z = self.spine.at(places), -slope / (2 * curvature[:, None])
        if self.limits is not None:
            z = self._make_feasible(places, spine, z, mix, reach)
        return clip(spine + self.radius * z @ self.scatter)

    def denoised(self, points: Points) -> Points:
        """The rows, each moved to the height that the model expects of it, as far as noise goes."""
        places, scaled = self.spine.place(points.X), points.F / self.scale - self.origin
        z = (points.X - self.spine.at(places)) @ self.sphere
        expected = self._kernel(positions(scaled)[:, :11] / self.length, places, z) @ self.weights
        luck = np.clip(expected - scaled.mean(axis=1), -3 * self.noise, 3 * self.noise)
        return Points(points.X, points.F + luck[:, None] * self.scale, points.G, points.violation)

    def least_scatter(self) -> float:
        """The offset at which the walls rise clear of the noise."""
        return self.radius * min(np.sqrt(K.get("ns", 1.0) * self.noise / self.curvature), 2) if self.curvature > 0 else self.radius * (self.noise > 0)

    def _kernel(self, spots: Array, places: Array, z: Array, known: Array | None = None) -> Array:
        kernel = wendland_kernel(spots, self.spots if known is None else known, K["la"])
        near, n = wendland_kernel(places, self.places, K["lb"]), float(z.shape[1])
        _add_walls(kernel, near, z @ self.z.T.copy(), (z * z).sum(axis=1), self.sizes, float(K["A"]), K["B"] * n, K["Bc"] * n, float(K["C"]), float(K["Cu"]), K["Q"] * n)
        return kernel

    def _make_feasible(self, places: Array, spine: Array, z: Array, mix: Array, reach: Array) -> Array:
        """The nearest offsets that meet the linearized constraints and the bounds (dual ascent)."""
        assert self.limits is not None
        at_spine = K["A"] * wendland_kernel(places, self.places, K["la"]) @ self.limits + self.level
        normals = (mix @ (self.limits[:, :, None] * self.z[:, None]).reshape(len(self.z), -1)).reshape(len(z), -1, z.shape[1])
        norms = np.sqrt((normals * normals).sum(axis=2)) + 1e-300
        normals, room = normals / norms[..., None], -at_spine / norms - K.get("cm", 0.02)
        wanted, push = z, np.zeros(room.shape)
        for _ in range(12):
            inside = (clip(spine + self.radius * z @ self.scatter) - spine) @ self.sphere
            excess = (normals @ inside[..., None])[..., 0] - room
            active = np.maximum(((excess > 0) | (push > 0)).sum(axis=1, keepdims=True), 1)
            push = np.clip(push + excess / np.sqrt(active), 0, 2 * reach[:, None])
            z = wanted - (push[:, None] @ normals)[:, 0]
        return z


@compiled
def _add_walls(kernel: Array, near: Array, inner: Array, sizes: Array, known: Array, A: float, B: float, Bc: float, C: float, Cu: float, Q: float) -> None:
    for i in range(len(sizes)):
        for k in range(len(known)):
            kernel[i, k] = A * kernel[i, k] + (B * near[i, k] + Bc + Q * inner[i, k]) * inner[i, k] + (C + Cu * near[i, k]) * sizes[i] * known[k]
