"""The usual shape of a published method: an optimizer, a detector and a response."""

from dataclasses import field

from driftopt.core.dominance import non_dominated
from driftopt.core.errors import InputError
from driftopt.core.points import Points, Steps, join
from driftopt.core.selection import thin
from driftopt.optimizers import RMMEDA, Optimizer
from driftopt.tracking.detectors.base import Detector
from driftopt.tracking.detectors.reevaluation import Reevaluation
from driftopt.tracking.method import Method
from driftopt.tracking.responses.base import Change, Response
from driftopt.tracking.responses.simple import Keep


class Recipe(Method):
    optimizer: Optimizer = field(default_factory=RMMEDA)
    detector: Detector = field(default_factory=Reevaluation)
    response: Response = field(default_factory=Keep)

    def __post_init__(self) -> None:
        for name, role in (
            ("optimizer", Optimizer),
            ("detector", Detector),
            ("response", Response),
        ):
            if not isinstance(part := getattr(self, name), role):
                raise InputError(f"{name} must be an instance of {role.__name__}, not {part!r}.")
        self.response.check_optimizer(self.optimizer)

    def reset(self) -> None:
        self.just_responded = False

    def start(self, known: Points) -> Steps[None]:
        missing = max(self.optimizer.size - len(known), 0)
        fresh = yield self.rng.random((missing, self.task.n))
        self.optimizer.adopt(join(known, fresh))
        self.response.begin(self.optimizer.population)

    def step(self) -> Steps[None]:
        if not self.just_responded:
            yield from self.detector.check(self.optimizer.population)
        self.just_responded = False
        yield from self.optimizer.generation()

    def respond(self, announced: bool) -> Steps[None]:
        none = self.task.unmeasured()
        before, after = (none, none) if announced else (self.detector.before, self.detector.after)
        self.detector.forget()
        change = Change(self.optimizer.population, before, after, self.detector)
        points = yield from self.response.respond(change)
        if len(points) < self.optimizer.size:
            raise InputError(
                f"{type(self.response).__name__} gave {len(points)} points; the optimizer needs "
                f"{self.optimizer.size}."
            )
        self.optimizer.adopt(points)
        self.just_responded = True

    def members(self) -> Points:
        return self.optimizer.population

    def absorb(self, points: Points) -> None:
        self.optimizer.absorb(points)

    def inherit(self, fronts: list[Points]) -> None:
        filler = self.rng.random((max(self.optimizer.size - len(fronts[-1]), 0), self.task.n))
        self.optimizer.adopt(join(fronts[-1], self.task.unmeasured(filler)))

    def deliver(self, points: Points) -> Points:
        return thin(non_dominated(points), self.optimizer.size)
