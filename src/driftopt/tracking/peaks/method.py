"""`peaks`: an evolution strategy on each known peak, and scouts that look for more."""

from dataclasses import field

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.core.points import Points, Steps
from driftopt.tracking.detectors.sentinels import Sentinels
from driftopt.tracking.method import Audited
from driftopt.tracking.peaks.niches import Niches
from driftopt.tracking.readings import among


class Peaks(Audited):
    one_objective = True

    detector: Sentinels = field(default_factory=Sentinels)
    niches: Niches = field(default_factory=Niches)

    def reset(self) -> None:
        if self.task.m != 1:
            raise InputError(f"peaks needs one objective, not {self.task.m}. Use auto.")
        self.begun = 0  # rows of the running generation

    @property
    def noise(self) -> Array:
        return self.detector.noise

    def count(self, evaluations: int) -> None:
        self.niches.watch.now = evaluations

    def start(self, known: Points) -> Steps[None]:
        self.absorb(known)
        yield from self.niches.batch(self.detector)

    def step(self) -> Steps[bool]:
        rows = yield from self.niches.batch(self.detector)
        finished, self.begun = divmod(self.begun + rows, self.task.population)
        return bool(finished)

    def respond(self, announced: bool) -> Steps[None]:
        self.niches.end_environment(announced)
        self.detector.forget()
        yield from ()

    def members(self) -> Points:
        return self.niches.front

    def absorb(self, points: Points) -> None:
        self.niches.absorb(points)

    def withdraw(self, X: Array) -> None:
        self.niches.withdraw(X)
        self.detector.withdraw(X)

    def inherit(self, fronts: list[Points]) -> None:
        self.niches.inherit(fronts)

    def deliver(self, points: Points) -> Points:
        ours = points[among(points.X, self.niches.front.X)]
        return super().deliver(ours if self.noise[0] and len(ours) else points)
