"""What `valley` keeps of the current environment's measurements."""

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.dominance import non_dominated
from driftopt.core.fronts import choose_front, heights_above, span
from driftopt.core.parts import Part, Task
from driftopt.core.points import Points, join
from driftopt.tracking.margins import tightened
from driftopt.tracking.penalties import as_failed, may_have_penalties, penalized
from driftopt.tracking.readings import among
from driftopt.tracking.valley.geometry import FEW
from driftopt.tracking.valley.model import ValleyModel
from driftopt.tracking.valley.scouts import choose_scouts

ROWS, ROWS_PER_VARIABLE, MOST_ROWS = 150, 10, 600  # of the data; a fit costs their cube
MOST_FOR_ONE = 100
# The data keep the rows that are low and recent.
AGEING = 1.1  # what the age of a whole set of data adds to the logarithm of a row's height
LOW = 0.03  # heights below this are alike, in lengths of the front


def breadth(task: Task) -> int:
    """The rows that stand for the front. A single optimum gains nothing from thousands."""
    return task.population if task.m > 1 else min(task.population, MOST_FOR_ONE)


class Archive(Part):
    """The front, its scouts, and the model's data."""

    scouting: bool = True

    def reset(self) -> None:
        self.front = self.scouts = self.data = self.task.unmeasured()
        self.scale = np.ones(self.task.m)  # of the objectives

    def update(
        self, points: Points, informative: Mask, axes: Array | None, model: ValleyModel | None
    ) -> Mask:
        """Returns which rows joined the front. Those and the `informative` ones join the data.

        Without `axes`, along which the scouts are spread, they stay as they are.
        """
        if may_have_penalties(points) or may_have_penalties(self.data):
            # Among the first few rows a penalty does not show, so the kept ones are judged anew.
            every = join(points, self.front, self.scouts, self.data)
            if (wrong := penalized(every)).any():
                self.withdraw(every.X[len(points) :][wrong[len(points) :]])
                points = as_failed(points, wrong[: len(points)])
        ok, kept = points.ok.nonzero()[0], np.zeros(len(points), dtype=bool)
        if not len(ok):
            return kept
        known = [self.front] if axes is None else [self.front, self.scouts]
        pool, size = join(*known, points[ok]), breadth(self.task)
        # Under noise the model judges the rows, or the lucky ones would take over the front.
        judged = model.denoised(pool) if model and model.noise else pool
        if model and model.margins.any():
            as_read = Points.measured(judged.X, judged.F, judged.G)
            judged = tightened(as_read, model.constraints_at(pool) + model.margins)
            pool = Points(pool.X, pool.F, pool.G, judged.violation)
        best, rest = choose_front(judged, size)
        self.front = pool[best]
        if self.scouting and axes is not None:
            self.scouts = pool[choose_scouts(judged, best, rest, axes, size)]
        newcomers = best - (len(pool) - len(ok))
        kept[ok[newcomers[newcomers >= 0]]] = True

        self.data = join(self.data, points[(kept | informative & points.ok).nonzero()[0]])
        spread = self.front if len(best) > FEW else join(self.front, self.scouts, self.data[-FEW:])
        self.scale = span(spread.F)
        if len(self.data) > 2 * MOST_ROWS:  # no fit has come for long
            self.trim()
        return kept

    def trim(self) -> Array:
        """Keep the data that a fit has room for, and return their heights."""
        heights = self.heights_of(self.data)
        room = min(ROWS + ROWS_PER_VARIABLE * self.task.n, MOST_ROWS)
        if len(heights) <= room:
            return heights
        staleness = np.log(heights + LOW) - AGEING * np.arange(len(heights)) / room
        rows = np.sort(staleness.argpartition(room)[:room])
        self.data = self.data[rows]
        return heights[rows]

    def withdraw(self, X: Array) -> None:
        self.data = self.data[~among(self.data.X, X)]
        self.front, self.scouts = (each[~among(each.X, X)] for each in (self.front, self.scouts))
        if not len(self.front):
            self.front, self.scouts = non_dominated(self.scouts), self.front

    def heights_of(self, points: Points) -> Array:
        """How far the rows are from the front, in the objectives or beyond the constraints."""
        heights = heights_above(points.F / self.scale, self.front.F / self.scale)
        if self.task.constraints:
            excess = np.maximum(points.G - np.maximum(self.front.G[0], 0), 0)
            heights += (excess / span(join(points, self.front).G)).max(axis=1)
        return heights
