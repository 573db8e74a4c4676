"""What every response offers."""

from dataclasses import dataclass

from driftopt.core.arrays import Array
from driftopt.core.parts import Part
from driftopt.core.points import Points, Steps
from driftopt.optimizers import Optimizer
from driftopt.tracking.detectors.base import Detector


@dataclass(frozen=True)
class Change:
    """What is known when a response starts."""

    population: Points  # as the old environment left it; it may hold failed rows
    before: Points  # the detector's probes with their old values; empty if announced
    after: Points  # the same rows with their new values
    detector: Detector  # for a response so long that the problem may change again


class Response(Part):
    """Override `propose`, or `respond` if the response needs evaluations of its own."""

    def check_optimizer(self, optimizer: Optimizer) -> None:
        """Raise `InputError` if the response cannot work over this optimizer."""

    def begin(self, population: Points) -> None:
        """See the first population of the run."""

    def propose(self, change: Change) -> Array:
        """As many points of the unit cube as the population has rows."""
        raise NotImplementedError

    def respond(self, change: Change) -> Steps[Points]:
        """The new population, evaluated. The optimizer selects from it if it is too large."""
        return (yield self.propose(change))
