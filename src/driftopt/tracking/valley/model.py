"""The model: the Pareto set as the floor of a valley.

A point is a place u along a spine through the members, and an offset z from it. Its height, the
mean of its scaled objectives, is regressed by one Gaussian process as

    a(position along the front) + b(u)·z + c(u)·|z|² + z'Hz.

The floor at u is a Newton step from the spine. After a change little more than the slope b has to
be learned anew: the spine comes from the forecast, and the Hessian is carried over.
"""

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.points import Points
from driftopt.core.variation import clip
from driftopt.models.kernels import solve_kernel, wendland_kernel
from driftopt.models.spine import DEVIATIONS, Spine
from driftopt.tracking.valley.folds import EqualityModel, find_band
from driftopt.tracking.valley.geometry import positions, quantile, single
from driftopt.tracking.valley.hessian import corrected
from driftopt.tracking.valley.kernel import (
    BOWL,
    CROSS_TERMS,
    FRONT,
    FRONT_SUPPORT,
    LOCAL_BOWL,
    LOCAL_SLOPE,
    LOCAL_SUPPORT,
    SLOPE,
    Inputs,
    covariance,
    upper_covariance,
)

USUAL = 0.6  # the quantile of the offsets and heights that counts as usual
MISFIT, LEAST_MISFIT = 0.45, 0.05  # of a quadratic, in usual heights: at the usual offset, and at 0
CLIFF = 1.2  # a row counts as far out as this times its height suggests, if that is farther
LONGEST_STEP = 2.7  # in usual offsets
LEAST_CURVATURE = 0.2  # at any place, as a share of the median
CLEARANCE = 0.02  # of the floor from a constraint, in usual offsets
DUAL_STEPS = 12
NOISE_RATIOS = np.geomspace(1e-4, 1e3, 15)[:, None]  # of a constraint's noise to its kernel
MAX_POSITIONS = 11  # dimensions in which the kernel is valid


class ValleyModel:
    """`roots` are those of the Hessian as known so far.

    `noise` has a deviation for each result. The floor keeps `margins` from the constraints.
    """

    def __init__(
        self,
        data: Points,
        heights: Array,
        spine: Spine,
        roots: list[Array],
        scale: Array,
        noise: Array,
        margins: Array,
    ) -> None:
        self.spine, self.scale = spine, scale
        self.margins, self.constraint_noise = margins, noise[len(scale) :]
        self.noise = float(np.linalg.norm(noise[: len(scale)] / scale) / len(scale))
        # `root` maps offsets to coordinates in which the valley is round; `colouring` back.
        self.root, self.colouring = roots
        self.places = spine.place(data.X)
        z = self._offsets(data.X, self.places)
        sizes = np.einsum("ij,ij->i", z, z).astype(float)
        self.radius = max(quantile(sizes, USUAL) ** 0.5, 1e-9)
        self.z = z / self.radius
        self.sizes = sizes / self.radius**2
        self.bands: list[EqualityModel] = []
        self._regress(data, heights)

        n, q = spine.axes.shape
        self.mean_cross = CROSS_TERMS * n * (self.sizes @ self.weights) / max(n - q, 1)
        near = wendland_kernel(spine.knots, self.places, LOCAL_SUPPORT)
        self.mean_bowl = self._bowl(near.sum(axis=0) / len(near))
        self.curvature = self.mean_bowl + self.mean_cross
        self.newton: Array | None = None  # until `refine_hessian`, the valley counts as round

    def refine_hessian(self) -> Array | None:
        """Make the floor heed the fitted H. Returns the next Hessian, unless the fit is concave."""
        if self.curvature <= 0:
            return None
        n, along = len(self.root), self.spine.axes @ self.spine.axes.T
        fitted = CROSS_TERMS * n * (self.z.T * self.weights) @ self.z
        fitted += self.mean_bowl * (np.eye(n) - along)
        hessian, self.newton = corrected(self.root, fitted / self.curvature + along)
        return hessian

    def floor(self, X: Array) -> Array:
        """For each row, the lowest feasible point at its place, within reach of the data."""
        places = self.spine.place(X)
        near = wendland_kernel(places, self.places, LOCAL_SUPPORT)
        mix = X.shape[1] * (SLOPE + LOCAL_SLOPE * single(near))
        size = np.abs(self.weights).max() + 1e-300  # which may be beyond single precision's range
        slope = size * (mix * single(self.weights / size)).dot(self.z).astype(float)
        if self.newton is not None:
            slope = slope.dot(self.newton)
        reach = LONGEST_STEP * np.sqrt(np.maximum(near @ self.sizes / (near.sum(axis=1) + 1e-9), 1))
        curvature = self._bowl(near) + self.mean_cross
        curvature = np.maximum(curvature, LEAST_CURVATURE * quantile(curvature, 0.5))
        curvature = np.maximum(curvature, np.linalg.norm(slope, axis=1) / (2 * reach) + 1e-300)
        spine, z = self.spine.at(places), slope / (-2 * curvature[:, None])
        if self.constraint_weights.size:
            z = self._make_feasible(places, spine, z, mix, reach)
        return clip(spine + self.moves(self.radius * z))

    def moves(self, z: Array) -> Array:
        """Offsets in which the valley is round, as moves in the unit cube."""
        return single(z).dot(single(self.colouring))

    def denoised(self, points: Points) -> Points:
        """The rows, each moved to the height that the model expects of it, as far as noise goes."""
        scaled = points.F / self.scale - self.origin
        along = positions(scaled)[:, :MAX_POSITIONS] / self.length
        expected = covariance(self._inputs(points.X, along), self.inputs) @ self.weights
        luck = np.clip(expected - scaled.mean(axis=1), -3 * self.noise, 3 * self.noise)
        return Points(points.X, points.F + luck[:, None] * self.scale, points.G, points.violation)

    def constraints_at(self, points: Points) -> Array:
        """What the model expects of the rows' constraints, as far as noise goes."""
        known = self.inputs._replace(positions=self.places)
        expected = self.level + covariance(self._inputs(points.X), known) @ self.constraint_weights
        most = 4 * self.constraint_noise
        return points.G + np.clip(expected - points.G, -most, most)

    def least_scatter(self) -> float:
        """The offset at which the height rises clear of the noise."""
        if self.curvature <= 0:
            return self.radius * (self.noise > 0)
        return self.radius * min(np.sqrt(self.noise / self.curvature), 2)

    def _regress(self, data: Points, heights: Array) -> None:
        # A quadratic fits worse the farther out a row lies, and not at all beyond a cliff.
        usual = quantile(heights, USUAL) + 1e-4
        nugget = _misfit(np.maximum(self.sizes, CLIFF * heights / usual))
        nugget += (self.noise / max(usual - self.noise, self.noise + 1e-9)) ** 2
        scaled = data.F / self.scale
        self.origin = scaled.mean(axis=0)
        scaled -= self.origin
        along = positions(scaled)[:, :MAX_POSITIONS]
        self.length = DEVIATIONS * np.sqrt((along * along).sum() / max(along.size, 1)) + 1e-9
        self.inputs = Inputs(along / self.length, self.places, self.z, self.sizes)
        self.weights = solve_kernel(upper_covariance(self.inputs), nugget, scaled.mean(axis=1))
        self.level = data.G.mean(axis=0)
        self.constraint_weights = data.G - self.level
        if self.constraint_weights.size:
            # A constraint's own course depends on the place, not the position.
            known = self.inputs._replace(positions=self.places)
            kernel = covariance(known, known)
            readings, noisy = self.constraint_weights, np.flatnonzero(self.constraint_noise)
            self.constraint_weights = solve_kernel(kernel.copy(), nugget, readings)
            if len(noisy):  # that nugget trusts the front's rows most, and they are the lucky ones
                self.constraint_weights[:, noisy] = _smoothed(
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
                sides.append(
                    (self.constraint_weights[:, i], self.level[i], self.margins[i], CLEARANCE)
                )
        self.sides, self.side_levels, self.side_margins, self.clearances = (
            np.array(each).T for each in zip(*sides, strict=True)
        )

    def _bowl(self, near: Array) -> Array:
        terms = self.sizes * self.weights
        return BOWL * terms.sum() + LOCAL_BOWL * near.dot(terms)

    def _inputs(self, X: Array, along: Array | None = None) -> Inputs:
        """Without positions `along` the front, the places stand in for them."""
        places = self.spine.place(X)
        z = self._offsets(X, places) / self.radius
        sizes = (z * z).sum(axis=1, dtype=float)
        return Inputs(places if along is None else along, places, z, sizes)

    def _offsets(self, X: Array, places: Array) -> Array:
        return single(X - self.spine.at(places)).dot(single(self.root))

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
        wanted, push, whitening = z, np.zeros(room.shape), self.root / self.radius
        for _ in range(DUAL_STEPS):
            inside = (clip(spine + self.radius * z @ self.colouring) - spine) @ whitening
            excess = (normals @ inside[..., None])[..., 0] - room
            active = np.maximum(((excess > 0) | (push > 0)).sum(axis=1, keepdims=True), 1)
            push = np.clip(push + excess / np.sqrt(active), 0, 2 * reach[:, None])
            z = wanted - (push[:, None] @ normals)[:, 0]
        return z


def _misfit(sizes: Array) -> Array:
    return (MISFIT * sizes) ** 2 + LEAST_MISFIT**2


def _smoothed(kernel: Array, readings: Array, noise: Array) -> Array:
    """The weights for each column of noisy readings, at the kernel's most probable scale."""
    strengths, shapes = np.linalg.eigh(kernel)
    variances, parts = np.maximum(strengths, 0) + NOISE_RATIOS, shapes.T @ readings
    shares = NOISE_RATIOS / variances  # of the noise in each shape
    surprise = shares @ (parts / noise) ** 2 - np.log(shares).sum(axis=1, keepdims=True)
    return shapes @ (parts / variances[surprise.argmin(axis=0)].T)
