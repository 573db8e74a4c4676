"""The front as users get it."""

from dataclasses import dataclass, field

from driftopt.core.arrays import Array, Mask
from driftopt.core.objectives import Objectives
from driftopt.core.space import Space


@dataclass(frozen=True, eq=False)
class Front:
    """Measured points in the user's units and signs, sorted by the first objective."""

    X: Array
    F: Array
    G: Array
    space: Space = field(repr=False)
    objectives: Objectives = field(repr=False)

    def __len__(self) -> int:
        return len(self.X)

    @property
    def feasible(self) -> Mask:
        """For each row, whether it meets every constraint. Either all rows do, or none."""
        return (self.G <= 0).all(axis=1)
