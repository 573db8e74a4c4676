"""Guessing the new front from past ones, and testing each guess with a few evaluations."""

from collections.abc import Callable

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import one_blas_thread
from driftopt.core.fronts import span
from driftopt.core.parts import Part
from driftopt.core.points import Points, Steps, join
from driftopt.core.variation import clip
from driftopt.models.kernels import squared_distances
from driftopt.models.spine import Spine
from driftopt.tracking.valley.geometry import FEW

REMEMBERED = 60  # fronts
FRONT_ROWS = 200  # of each
LANDMARKS = 4
VARIANCE = 0.3  # for the spine: a finished front is followed more closely than one under way
OVERHANG = 0.08  # how far a guess reaches past the ends of a curve, in its lengths
BLENDED, BLEND_RIDGE = 4, 3e-4  # fronts; and what keeps their weights moderate
MEAN_WEIGHT = 0.25  # of a probe's mean objective, beside its height above the old front


class Forecast(Part):
    """`motion` extends the latest moves. `memory` recalls like environments.

    An environment is recognized by its signature: its values at a few fixed landmarks.
    """

    motion: bool = True
    memory: bool = True

    def reset(self) -> None:
        count = self.memory * (LANDMARKS if self.task.population >= 40 else 2)
        self.landmarks = self.rng.uniform(0.1, 0.9, (count, self.task.n))
        self.signature = np.full(count * (self.task.m + self.task.constraints), np.nan)
        self.signatures = np.zeros((0, len(self.signature)))
        self.fronts: list[Points] = []

    def sign(self, landmarks: Points) -> None:
        self.signature = landmarks.values.ravel()

    def remember(self, front: Points) -> None:
        """Keep the front of the environment that has ended."""
        rows = front.F[:, 0].argsort()[:: -(-len(front) // FRONT_ROWS)]
        self.fronts = [*self.fronts, front[rows]][-REMEMBERED:]
        self.signatures = np.vstack([self.signatures, self.signature])[-REMEMBERED:]
        self.signature = np.full(len(self.signature), np.nan)

    def predict(
        self, evaluate: Callable[[Array], Steps[Points]], axes: Array, count: int
    ) -> Steps[tuple[Array, Points]]:
        """The guess whose `count` probes came out lowest, and all the probes."""
        self.sign((yield from evaluate(self.landmarks)))
        last = self.fronts[-1]
        with one_blas_thread():
            spines = [Spine(front.X, axes, VARIANCE) for front in self.fronts[:-5:-1]]
            X = self._widened(last.X, spines[0])
            guesses = [X, *self._moved(X, spines), *self._recalled(axes)]
        # Every guess is probed at the same places, which are spread along the front.
        rows = ((np.arange(count) + self.rng.uniform(0.2, 0.8)) / count * len(last)).astype(int)
        places = last.X[rows] - last.X.mean(axis=0)
        probes = [G[squared_distances(places, G - G.mean(axis=0)).argmin(axis=1)] for G in guesses]
        probed = yield from evaluate(np.vstack(probes))
        best = _signed_heights(probed, last).reshape(len(guesses), count).sum(axis=1).argmin()
        return clip(guesses[best]), probed

    def _widened(self, X: Array, spine: Spine) -> Array:
        """A curve's points, with more for stretches that were lost of late, and past its ends."""
        if spine.axes.shape[1] != 1:
            return X
        places = spine.place(np.vstack([front.X for front in self.fronts[-3:]]))
        a, b = self.rng.choice(places, (2, self.task.population // 5))
        within = a + self.rng.random(a.shape) * (b - a)
        beyond = [places.min() - OVERHANG, places.min(), places.max(), places.max() + OVERHANG]
        return np.vstack([X, spine.at(np.vstack([within, *beyond]))])

    def _moved(self, X: Array, spines: list[Spine]) -> list[Array]:
        if not self.motion or len(spines) < 2:
            return []
        # A point's past is found at the same coordinates, or at the same share of the front.
        fixed = np.array([spine.beside(X) for spine in spines])
        carried = np.array([spine.at(spines[0].place(X)) for spine in spines])
        moves = [(fixed[0] - fixed[1]).mean(axis=0)]
        for past in (fixed, carried):
            moves.append(past[0] - past[1])
            if len(past) > 2:
                moves.append(2 * past[0] - 3 * past[1] + past[2])  # with its acceleration
        if len(spines) > 3:  # the median ignores a single leap
            moves.append(np.median((carried[:-1] - carried[1:]).mean(axis=1), axis=0))
        return [self._shifted(X, move) for move in moves]

    def _recalled(self, axes: Array) -> list[Array]:
        gaps = (self.signatures - self.signature)[::-1]  # latest first, so that it wins ties
        seen = ~np.isnan(gaps)
        ages = seen.any(axis=1).nonzero()[0]
        if len(ages) < 2:
            return []
        gaps, seen = np.nan_to_num(gaps[ages]), seen[ages]
        gaps /= (np.sqrt((gaps**2).mean(axis=0)) + 1e-300) * np.sqrt(seen.mean(axis=1))[:, None]
        nearest = (gaps**2).sum(axis=1).round(12).argsort(kind="stable")[:BLENDED]
        like = [self.fronts[-1 - age].X for age in ages[nearest]]
        guesses = like[:1] if ages[nearest[0]] else []
        gram = gaps[nearest] @ gaps[nearest].T
        if gram[0, 0] > 1e-9:  # blend the fronts as their signatures blend into the new one
            weights = np.linalg.solve(
                gram + BLEND_RIDGE * np.diag(gram.diagonal()), np.ones(len(gram))
            )
            past = np.array([Spine(X, axes, VARIANCE).beside(like[0]) for X in like])
            blend = np.tensordot(weights / weights.sum(), past, 1)
            guesses.append(self._shifted(like[0], blend - past[0]))
        return guesses

    def _shifted(self, X: Array, move: Array) -> Array:
        return X + move * ~np.array(self.task.unordered)  # a Choice has no direction to go on in


def _signed_heights(probes: Points, front: Points) -> Array:
    """How far above an old front the probes lie, or below it. A failed one counts as the worst."""
    measured, heights = probes[probes.ok], np.zeros(len(probes))
    if len(measured):
        scaled = (measured.F[:, None] - front.F) / span((front if len(front) > FEW else measured).F)
        # The mean also tells apart probes on a flat stretch, where the front itself cannot.
        known = scaled.max(axis=2).min(axis=1) + MEAN_WEIGHT * scaled[:, 0].mean(axis=1)
        known += (np.maximum(measured.G, 0) / span(join(measured, front).G)).sum(axis=1)
        heights += known.max()
        heights[probes.ok] = known
    return heights
