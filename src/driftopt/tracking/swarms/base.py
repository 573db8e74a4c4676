"""What the particle swarms share: particles, their step, and noticing changes.

The papers' lengths are for a box of side 100. Here they are shares of each variable's range.
"""

from dataclasses import field

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.errors import InputError
from driftopt.core.parts import option
from driftopt.core.points import Points, Steps, join
from driftopt.tracking.detectors.base import Detector
from driftopt.tracking.detectors.reevaluation import Reevaluation
from driftopt.tracking.method import Method
from driftopt.tracking.swarms import loops

SIZE = 5  # particles in a swarm or a species


class Swarms(Method):
    """Particle i is at `x[i]` with velocity `v[i]`, and its best point is row i of `best`.

    The papers are told of every change. So the detector, which probes before each iteration, stops
    at the first announcement, unless `always_detect`.
    """

    one_objective = True

    shift: float = option(0.01, 1e-9, 1)  # the first guess at how far a peak moves
    detector: Detector = field(default_factory=lambda: Reevaluation(share=0.01))
    always_detect: bool = False

    def reset(self) -> None:
        if not isinstance(self.detector, Detector):
            raise InputError(f"detector must be an instance of Detector, not {self.detector!r}.")
        if self.task.m > 1:
            raise InputError(
                f"{type(self).__name__} needs one objective, not {self.task.m}. "
                "For several, use the method 'auto'."
            )
        self.x = self.v = np.zeros((0, self.task.n))
        self.best = self.task.unmeasured()
        self.estimate = self.shift  # ŝ
        self.detecting, self.just_responded = True, False

    def scatter(self) -> None:
        """Make the first particles, uniform and not yet measured."""
        raise NotImplementedError

    def measure(self) -> Steps[None]:
        """Measure every particle, and forget the values from before."""
        raise NotImplementedError

    def adapt(self) -> None:
        """Learn from a change, and place the particles for `measure`."""
        raise NotImplementedError

    def start(self, known: Points) -> Steps[None]:
        self.scatter()
        yield from self.measure()
        self.absorb(known)

    def respond(self, announced: bool) -> Steps[None]:
        self.detector.forget()
        self.detecting &= self.always_detect or not announced
        self.just_responded = True
        self.adapt()
        yield from self.measure()

    def members(self) -> Points:
        return self.best

    def absorb(self, points: Points) -> None:
        """The papers take no outside points. A new record goes to the nearest best point."""
        top = ranked(join(self.best, points))[0] - len(self.best)
        if top >= 0:
            nearest = np.linalg.norm(self.best.X - points.X[top], axis=1).argmin(keepdims=True)
            self.keep(nearest, points[[top]])

    def inherit(self, fronts: list[Points]) -> None:
        self.scatter()
        last = fronts[-1][ranked(fronts[-1])[: len(self.x)]]
        self.x[: len(last)] = last.X
        self.keep(np.arange(len(last)), last, always=True)

    def detect(self) -> Steps[None]:
        if self.detecting and not self.just_responded:
            yield from self.detector.check(self.best)
        self.just_responded = False

    def fly(self, rows: Indices, guides: Indices) -> Array:
        """Take the swarm step, each row towards that row of `best`. Returns the new positions."""
        draws = self.rng.random((len(rows), 2, self.task.n))
        return loops.fly(self.x, self.v, self.best.X, rows, guides, draws)

    def keep(self, rows: Indices, points: Points, always: bool = False) -> None:
        """Let each point replace that row of `best`, if it is strictly better or `always`."""
        old = self.best
        new = map(np.ascontiguousarray, (points.X, points.F, points.G, points.violation))
        self.best = Points(*loops.kept(rows, always, old.X, old.F, old.G, old.violation, *new))

    def redraw(self, rows: Indices) -> Steps[Points]:
        """Put these particles at rest at uniform points, and measure them."""
        self.x[rows], self.v[rows] = self.rng.random((len(rows), self.task.n)), 0
        points = yield self.x[rows]
        self.keep(rows, points, always=True)
        return points

    def radius(self, swarms: int) -> float:
        """ρ: half the side of the cube that each of so many swarms would have to itself."""
        return 0.5 / swarms ** (1 / self.task.n)


def ranked(points: Points) -> Indices:
    """The rows from best to worst: by violation, then by value. Failed ones come last."""
    return np.lexsort((points.F[:, 0], points.violation))
