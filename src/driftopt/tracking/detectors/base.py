"""What every detector offers."""

from driftopt.core.parts import Part
from driftopt.core.points import Points, Steps


class Detector(Part):
    """`before` and `after` hold the old and new values of the rows that showed the last change."""

    def reset(self) -> None:
        self.before = self.after = self.task.unmeasured()

    def forget(self) -> None:
        """Drop what is known of the old environment. Called at every change."""

    def check(self, population: Points) -> Steps[None]:
        """Look for a change, and raise `Changed` if there is one."""
        raise NotImplementedError


class Announced(Detector):
    """Spends nothing: only `notify_change` starts a response."""

    def check(self, population: Points) -> Steps[None]:
        yield from ()
