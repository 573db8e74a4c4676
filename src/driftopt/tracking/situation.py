"""The record as a method may read it: in the unit cube, minimized, and with no names."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.points import Points
from driftopt.tracking.operation import Operation
from driftopt.tracking.penalties import as_failed, penalized
from driftopt.tracking.pending import Pending
from driftopt.tracking.record import Measurements, RunRecord
from driftopt.tracking.region import Region
from driftopt.tracking.transform import Transform


@dataclass(eq=False)
class Situation:
    """One moment of a run. Its arrays are made when they are first read."""

    record: RunRecord
    transform: Transform
    operation: Operation
    out: Pending
    awaited: Array  # those of the rows out that belong to this stretch, in the user's units
    limit: int | None = None  # how many rows the user would take now
    folded: bool = True  # whether a value to hit is read as the distance from it, or as measured

    @property
    def spent(self) -> int:
        """Evaluations since the last change or new context."""
        return self.record.evaluations - self.record.stretch

    @cached_property
    def measured(self) -> Measurements:
        return self.record.measurements()

    @cached_property
    def points(self) -> Points:
        """The rows of `measured`. Those from before the bounds changed may lie outside the cube."""
        X, F, G = self.measured.rows
        F = self.transform.minimized(F) if self.folded else F * self.transform.objectives.signs
        return Points.measured(self.transform.to_unit(X), F, G)

    @cached_property
    def plausible(self) -> Points:
        """`points`, with penalties as failed rows."""
        return as_failed(self.points, penalized(self.points, self.measured.stretch))

    @cached_property
    def current(self) -> Mask:
        """Which rows hold now, as far as is known."""
        return self.record.holds_now(self.measured)

    def asked_since(self, number: float) -> int:
        """How many rows from that evaluation on were asked for, not added, or are still out."""
        measured = self.measured
        return int(((measured.number >= number) & ~measured.added).sum()) + len(self.awaited)

    @property
    def pending(self) -> Array:
        return self.transform.to_unit(self.awaited)

    def allowed(self, context: Array | None = None) -> Region | None:
        """What the rules and pins allow in a context, or the present one. None if anything goes."""
        context = self.record.context if context is None else context
        if not self.operation.binds or context is None:
            return None
        return self.operation.region(context)

    @cached_property
    def reach(self) -> Region | None:
        """What the next row may be: allowed now, and within a step."""
        operation, context = self.operation, self.record.context
        if not operation.binds or context is None:
            return None
        return operation.region(context, operation.anchors(self.out))

    @property
    def here(self) -> Array:
        """The row before the next, if there is one."""
        return self.transform.to_cube(self.operation.anchors(self.out)[-1:])

    @cached_property
    def lengths(self) -> Array:
        """How many evaluations each earlier stretch lasted."""
        starts = np.unique(np.append(self.measured.stretch, self.record.stretch))
        return np.diff(starts)
