"""SGEA (Jiang and Yang 2017), which looks for a change between one child and the next."""

from dataclasses import field

from driftopt.core.points import Steps
from driftopt.optimizers import Optimizer, SteadyState
from driftopt.tracking.composed import Recipe
from driftopt.tracking.detectors.reevaluation import Reevaluation
from driftopt.tracking.responses.base import Response
from driftopt.tracking.responses.sgea import GuidedStep


class SGEA(Recipe):
    optimizer: Optimizer = field(default_factory=SteadyState)
    response: Response = field(default_factory=GuidedStep)

    def step(self) -> Steps[None]:
        search, detector = self.optimizer, self.detector
        if not (isinstance(search, SteadyState) and isinstance(detector, Reevaluation)):
            yield from super().step()  # other parts cannot take turns
        elif self.just_responded:  # no more probes in this generation, and no elite
            self.just_responded = False
            yield from search.breed()
            search.adopt(search.population)
        else:
            elite = search.population
            yield from search.breed(lambda: detector.probe(search.population, 1), detector.count)
            search.absorb(elite)
