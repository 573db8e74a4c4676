"""Whether the controls help to foretell a result. The verdict and the backtest both go by this."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Skill:
    """Each stretch of the log is predicted from the others, with the controls and without."""

    shown: bool
    """Whether the controls help by more than the scatter between stretches."""
    reduction: float
    """The share by which they lower the error in a reading, given the readings before it."""
    better: int
    """In so many of the `stretches`."""
    stretches: int

    def __str__(self) -> str:
        tally = f"{self.better} of {self.stretches} held-out stretches"
        if self.shown:
            return f"the controls lower the error by {self.reduction:.1%}, and help in {tally}"
        return f"the controls do not clearly lower the error (they help in {tally})"
