"""What changes do to peaks, learnt from those that were followed."""

from math import isfinite
from statistics import median_low

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.parts import Part
from driftopt.tracking.peaks.table import ANCHOR, BEST, MAX_STEP, MEAN, PATH, STEP, VELOCITY

MEMORY, LEAST_WEIGHT = 15, 0.25  # of each running mean: its readings, and the newest ones' share
FIRST_SHIFT, LEAST_SHIFT = 0.03, 1e-4  # in the unit cube
FIRST_CHANGE = 0.025  # of a height, in units of `scale`
TEACHERS = 4  # the best peaks; lesser ones are often ripples on a slope
PRECISE = 0.5  # a move is known if the radius before and after it was below this share of it
WIDENING = 0.5  # of the radius after a change, in shifts
KEPT_SHAPE = 0.9  # the power to which unequal steps are raised at a change
CHANCE = 0.4  # a lesser persistence may be chance


class Dynamics(Part):
    def reset(self) -> None:
        self.means: dict[str, float] = {}
        self.counts: dict[str, int] = {}

    @property
    def shift(self) -> float:
        """How far a peak ends up from where it was expected."""
        return max(self.means.get("shift", FIRST_SHIFT), LEAST_SHIFT)

    @property
    def persistence(self) -> float:
        """The share of its last move that a peak repeats."""
        share = self.means.get("agreement", 0) / (self.means.get("speed", 1) + 1e-300)
        return min(share, 1.0) if share > CHANCE else 0.0

    def change(self, scale: float) -> float:
        """By how much one change alters a height."""
        return 1.48 * self.means.get("change", FIRST_CHANGE * scale) + 1e-6 * scale  # a deviation

    def slope(self, scale: float) -> float:
        """How far from its top a peak is first measured, for each unit of its radius."""
        return self.means.get("depth", self.change(scale)) / self.shift

    def carry_over(self, s: np.ndarray, vectors: Array) -> None:
        """Learn from the peaks `s` of an environment, and set them where they are expected next."""
        seen, velocity = s["violation"] < np.inf, vectors[:, VELOCITY]
        if (finished := seen & (s["restarts"] > 0)).any():  # their best is as good as it gets
            vectors[finished, MEAN] = vectors[finished, BEST]
            s["headroom"][finished], s["radius"][finished] = 0, 0.1 * self.shift
        heights = s["value"] - np.fmax(s["headroom"], 0) / 2
        radius = np.where(finished | seen & (s["generations"] > 0), s["radius"], np.inf)
        moves = vectors[:, MEAN] - vectors[:, ANCHOR]
        lengths = np.maximum(_lengths(moves), self.shift)
        known = np.maximum(radius, s["anchor_radius"]) < PRECISE * lengths
        best = s["height"].argsort()[:TEACHERS]
        self._learn("change", (np.abs(heights - s["height"]) / np.sqrt(s["age"] + 1e-9))[best])
        if len(best := best[known[best]]):
            depths = (s["first_value"] - heights)[best] / (s["first_radius"][best] + 1e-100)
            moved, before = moves[best], velocity[best]
            self._learn("depth", np.maximum(depths, 0) * self.shift)
            self._learn("shift", _lengths(moved - self._ahead(before)))
            self._learn("agreement", (moved * before).sum(axis=1))
            self._learn("speed", (before * before).sum(axis=1))

        velocity[:] = np.where(known[:, None], moves, np.nan)
        vectors[:, ANCHOR], s["anchor_radius"] = vectors[:, MEAN], radius
        vectors[:, MEAN] = (vectors[:, MEAN] + self._ahead(velocity)).clip(0, 1)
        s["height"], s["age"] = np.where(seen, heights, s["height"]), s["age"] * ~seen + 1
        shape = vectors[:, STEP] ** KEPT_SHAPE
        shape *= (np.hypot(s["radius"], WIDENING * self.shift) / _lengths(shape))[:, None]
        vectors[:, STEP], vectors[:, PATH] = np.minimum(shape, MAX_STEP), 0
        s["radius"] = s["first_radius"] = _lengths(vectors[:, STEP])

    def _ahead(self, velocity: Array) -> Array | float:
        return self.persistence and self.persistence * np.nan_to_num(velocity)

    def _learn(self, name: str, readings: Array) -> None:
        """Medians are averaged, since a search that slid to another peak reads far off."""
        if count := len(finite := [each for each in readings.tolist() if isfinite(each)]):
            mean, before = self.means.get(name, 0.0), self.counts.get(name, 0)
            share = max(count / (before + count), LEAST_WEIGHT)
            self.means[name] = mean + share * (median_low(finite) - mean)
            self.counts[name] = min(before + count, MEMORY)


def _lengths(rows: Array) -> Array:
    return np.sqrt((rows * rows).sum(axis=1))
