"""mQSO (Blackwell and Branke 2006), as the EDOLAB platform runs it.

The swarms do not meet while they move, so they take each move in one batch. EDOLAB lets a quantum
point leave the box; here it is clipped.
"""

from dataclasses import field

import numpy as np

from driftopt.core.arrays import Indices
from driftopt.core.parts import option
from driftopt.core.points import Steps
from driftopt.tracking.detectors.base import Detector
from driftopt.tracking.detectors.reevaluation import Reevaluation
from driftopt.tracking.swarms.base import SIZE, Swarms, ranked


class MQSO(Swarms):
    """A fixed number of swarms that exclude each other, and sample a cube around their guides.

    The guides are further rows of `best`, after the particles'.
    """

    swarms: int = option(10, 2, 1000)
    quantum: int = option(5, 0, 1000)  # points around each guide in an iteration
    # An iteration is long and renews many best points, so one probe would often miss a change.
    detector: Detector = field(default_factory=Reevaluation)

    def reset(self) -> None:
        super().reset()
        self.stage = 0  # a step is one batch, so that a change undoes no more than that
        self.recorded = np.full((self.swarms, self.task.n), np.nan)  # the guides at the last change
        self.jumps = np.zeros((self.swarms, 2))  # the sum and the number of each one's

    @property
    def guides(self) -> Indices:
        return np.arange(len(self.x), len(self.best))

    def scatter(self) -> None:
        X = self.rng.random((self.swarms * (SIZE + 1), self.task.n))
        self.x = X[: self.swarms * SIZE].copy()
        self.v, self.best = np.zeros_like(self.x), self.task.unmeasured(X)

    def measure(self) -> Steps[None]:
        points = yield self.best.X[: len(self.x)]
        self.keep(np.arange(len(points)), points, always=True)
        self.keep(self.guides, points[::SIZE], always=True)
        self.keep(self.guides.repeat(SIZE), points)

    def step(self) -> Steps[bool]:
        guides = self.guides
        if self.stage == 0:
            yield from self.detect()
            rows, leaders = np.arange(len(self.x)), guides.repeat(SIZE)
            self.keep(rows, (yield self.fly(rows, leaders)))
            self.keep(leaders, self.best[: len(rows)])
        else:
            centres = self.best.X[guides]
            cloud = centres + self.rng.uniform(-self.estimate, self.estimate, centres.shape)
            self.keep(guides, (yield cloud.clip(0, 1)))
        self.stage = (self.stage + 1) % (self.quantum + 1)
        if self.stage == 0:
            yield from self._exclude()
            spans = np.ptp(self.x.reshape(self.swarms, SIZE, -1), axis=1)
            if spans.max() < self.radius(self.swarms):  # all have converged
                yield from self._restart(ranked(self.best[guides])[-1])
        return self.stage == 0

    def adapt(self) -> None:
        guides = self.best[self.guides]
        lengths = np.linalg.norm(guides.X - self.recorded, axis=1)
        known = ~np.isnan(lengths)
        self.jumps[known, 0] += lengths[known]
        self.jumps[known, 1] += 1
        total, count = self.jumps.sum(axis=0).tolist()
        self.estimate = total / count if count else self.estimate
        self.recorded, self.stage = np.where(guides.ok[:, None], guides.X, np.nan), 0

    def _exclude(self) -> Steps[None]:
        """Pair by pair, since a restarted swarm meets the later pairs with its new guide."""
        guides, done = self.guides, -1
        while True:
            X = self.best.X[guides]
            near = ((X[:, None] - X) ** 2).sum(axis=2) < self.radius(self.swarms) ** 2
            later = (each for each in np.flatnonzero(near).tolist() if each > done)
            done = next((each for each in later if each // len(X) < each % len(X)), -1)
            if done < 0:
                return
            pair = np.array(divmod(done, len(X)))
            yield from self._restart(pair[ranked(self.best[guides[pair]])[1]])

    def _restart(self, swarm: int) -> Steps[None]:
        points = yield from self.redraw(np.arange(swarm * SIZE, (swarm + 1) * SIZE))
        self.keep(self.guides[[swarm]], points[ranked(points)[:1]], always=True)
        self.recorded[swarm], self.jumps[swarm] = np.nan, 0
