"""What the tracker asks of a method."""

from typing import ClassVar, NamedTuple

from driftopt.core.arrays import Array, Mask
from driftopt.core.dominance import non_dominated
from driftopt.core.parts import Part
from driftopt.core.points import Points, Steps
from driftopt.core.selection import thin
from driftopt.tracking.penalties import without_penalties
from driftopt.tracking.situation import Situation


class Changed(Exception):
    """Raised inside a method's steps when it finds that the problem has changed."""


class Prediction(NamedTuple):
    """Best points by a model. Their `violation` is 0 if they are feasible with confidence."""

    points: Points
    low: Array
    high: Array


class Method(Part):
    """The tracker runs `start`, then `step` again and again, and `respond` after each change."""

    one_objective: ClassVar[bool] = False  # whether it refuses several

    def start(self, known: Points) -> Steps[None]:
        """Make the first population. `known` holds any rows that are measured already."""
        raise NotImplementedError

    def step(self) -> Steps[bool | None]:
        """One generation, or a part of one if it returns False. Raises `Changed` on a change."""
        raise NotImplementedError

    def respond(self, announced: bool) -> Steps[None]:
        """Replace the population with one that is measured in the new environment."""
        raise NotImplementedError

    def members(self) -> Points:
        """The measured points from which the front is drawn."""
        raise NotImplementedError

    def absorb(self, points: Points) -> None:
        """Take in measurements of the current environment, between steps."""
        raise NotImplementedError

    def inherit(self, fronts: list[Points]) -> None:
        """For a lost state, take past fronts, oldest first. `respond` or `start` comes next."""
        raise NotImplementedError

    def count(self, evaluations: int) -> None:
        """Before each step: how many rows have been told so far, whoever asked for them."""

    def deliver(self, points: Points) -> Points:
        """The front to show, from the members and the rows told since."""
        return thin(non_dominated(points), self.task.population)


class Audited(Method):
    """A method whose front the tracker measures again. Published methods are left as they are."""

    @property
    def noise(self) -> Array:
        """The standard deviation of each objective and constraint, as far as repeats show it."""
        raise NotImplementedError

    def withdraw(self, X: Array) -> None:
        """Forget what was measured at these rows in the current environment, between steps."""
        raise NotImplementedError

    def note_change(self, before: Points, after: Points) -> None:
        """Two readings of a row show the size of the change that is announced next."""

    def deliver(self, points: Points) -> Points:
        return super().deliver(without_penalties(points))


class Proposer(Audited):
    """A method that works from the record, so its rows need not come back before it proposes more.

    If it leaves a turn to its steps, they get the proposed rows' values as added measurements.
    """

    def propose(self, situation: Situation) -> Array | None:
        """The next rows to evaluate, or None to run a step."""
        raise NotImplementedError

    def admits(self, U: Array, situation: Situation) -> Mask:
        """Which rows could be the next, where the user's steps, rules, pins or safety bind."""
        raise NotImplementedError

    def limit_at_risk(self) -> int | None:
        """The constraint from which the latest proposal retreats; after the last, failure."""
        raise NotImplementedError

    def notice(self, situation: Situation) -> int | None:
        """After proposed rows are told: the number of the first that is surely past a change."""
        raise NotImplementedError

    def judge(self, points: Points, situation: Situation) -> Points:
        """The rows, with a violation also where noise leaves too much doubt of a constraint."""
        raise NotImplementedError

    def predict(self, situation: Situation, context: Array, confidence: float) -> Prediction:
        """The best points in `context`. It changes no state."""
        raise NotImplementedError
