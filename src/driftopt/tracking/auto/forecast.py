"""Guessing the new front from past ones, and testing each guess with a few evaluations."""

from collections.abc import Callable

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.compiled import one_blas_thread
from driftopt.core.parts import Part
from driftopt.core.points import Points, Steps
from driftopt.core.variation import clip
from driftopt.models.kernels import squared_distances
from driftopt.models.spine import Spine
from driftopt.tracking.auto.geometry import span
from driftopt.tracking.auto.knobs import K

REMEMBERED = 60  # fronts
FRONT_ROWS = 200  # of each
LANDMARKS = 4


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
        self, evaluate: Callable[[Array], Steps[Points]], axes: Array
    ) -> Steps[tuple[Array, Points]]:
        """The guess whose probes came out lowest, and all the probes."""
        self.sign((yield from evaluate(self.landmarks)))
        last = self.fronts[-1]
        with one_blas_thread():
            spines = [Spine(front.X, axes, K["fn"]) for front in self.fronts[:-5:-1]]
            X = self._widened(last.X, spines)
            guesses = {"stay":X, **self._moved(X, spines), **self._recalled(axes)}
        count = K["probes"] if self.task.population >= 40 else 1
        rows = ((np.arange(count) + self.rng.uniform(0.2, 0.8)) / count * len(last)).astype(int)
        wanted = last.X[rows] - last.X.mean(axis=0)
        probes = [each[rows] if len(each) == len(X) and name not in ("recall", "blend") else each[squared_distances(wanted, each - each.mean(axis=0)).argmin(axis=1)] for name, each in guesses.items()]
        probed = yield from evaluate(clip(np.vstack(probes)))
        scale = span(last.F if len(last) > 5 or not probed.ok.any() else probed.F[probed.ok])
        heights = ((probed.F[:, None] - last.F) / scale).max(axis=2).min(axis=1)
        heights += K["summix"] * (probed.F / scale).mean(axis=1)
        if probed.G.shape[1] and probed.ok.any():
            heights += (np.maximum(probed.G, 0) / span(np.vstack([probed.G[probed.ok], last.G]))).sum(axis=1)
        heights[~probed.ok] = heights[probed.ok].max() if probed.ok.any() else 0.0
        self.chosen = list(guesses)[heights.reshape(len(guesses), count).sum(axis=1).argmin()]
        return clip(guesses[self.chosen]), probed

    def _widened(self, X: Array, spines: list[Spine]) -> Array:
        """The front, with points for the stretches that it had lost or that were dominated."""
        places = spines[0].place(np.vstack([front.X for front in self.fronts[-3:]]))
        a, b = self.rng.choice(places, (2, int(K["widen"] * self.task.population)))
        return np.vstack([X, spines[0].at(a + self.rng.random((len(a), 1)) * (b - a))]) if places.shape[1] == 1 else X

    def _moved(self, X: Array, spines: list[Spine]) -> dict[str, Array]:
        if not self.motion or len(spines) < 2:
            return {}
        # A point's past is found at the same coordinates, or at the same share of the front.
        fixed = np.array([spine.beside(X) for spine in spines])
        carried = np.array([spine.at(spines[0].place(X)) for spine in spines])
        moves = {"mean": (fixed[0] - fixed[1]).mean(axis=0)}
        for name, past in (("f", fixed), ("r", carried)):
            moves["v" + name] = past[0] - past[1]
            if len(past) > 2:
                moves["t" + name] = 2 * past[0] - 3 * past[1] + past[2]
        if len(spines) > 3:  # the median ignores a single leap
            moves["d"] = np.median((carried[:-1] - carried[1:]).mean(axis=1), axis=0)
        return {name: X + move * ~np.array(self.task.unordered) for name, move in moves.items()}

    def _recalled(self, axes: Array) -> dict[str, Array]:
        gaps = (self.signatures - self.signature)[::-1]  # latest first, so that it wins ties
        seen = ~np.isnan(gaps)
        usable = seen.any(axis=1).nonzero()[0]
        if len(usable) < 2:
            return {}
        gaps, seen = np.nan_to_num(gaps[usable]), seen[usable]
        gaps /= (np.sqrt((gaps**2).mean(axis=0)) + 1e-300) * np.sqrt(seen.mean(axis=1))[:, None]
        order = (gaps**2).sum(axis=1).round(12).argsort(kind="stable")[: K["nb"]]
        like = [self.fronts[-1 - age].X for age in usable[order]]
        guesses = {"recall": like[0]} if usable[order[0]] else {}
        gram = gaps[order] @ gaps[order].T
        if gram[0, 0] > 1e-9:  # blend the fronts as their signatures blend into the new one
            weights = np.linalg.solve(gram + K["breg"] * np.diag(gram.diagonal()), np.ones(len(gram)))
            past = np.array([Spine(X, axes, K["fn"]).beside(like[0]) for X in like])
            move = np.tensordot(weights / weights.sum(), past, 1) - past[0]
            guesses["blend"] = like[0] + move * ~np.array(self.task.unordered)
        return guesses
