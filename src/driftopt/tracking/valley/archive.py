"""What `valley` keeps of the current environment's measurements."""

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.dominance import non_dominated
from driftopt.core.fronts import choose_front, heights_above, span
from driftopt.core.parts import Part
from driftopt.core.points import Points, join
from driftopt.tracking.margins import doubted
from driftopt.tracking.penalties import as_failed, may_have_penalties, penalized
from driftopt.tracking.readings import among
from driftopt.tracking.valley.geometry import FEW
from driftopt.tracking.valley.model import ValleyModel
from driftopt.tracking.valley.scouts import choose_scouts

ROWS, ROWS_PER_VARIABLE, MOST_ROWS = 150, 10, 600  # of the data; a fit costs their cube
# The data keep the rows that are low and recent.
AGEING = 1.1  # what the age of a whole set of data adds to the logarithm of a row's height
LOW = 0.03  # heights below this are alike, in lengths of the front


class Archive(Part):
    """The front, its scouts, and the model's data."""

    scouting: bool = True

    def reset(self) -> None:
        self.front = self.scouts = self.data = self.task.unmeasured()
        self.heights = np.zeros(0)  # of the data
        self.scale = np.ones(self.task.m)  # of the objectives

    def update(
        self, points: Points, informative: Mask, axes: Array, model: ValleyModel | None
    ) -> Mask:
        """Returns which rows joined the front. Those and the `informative` ones join the data."""
        if may_have_penalties(points) or may_have_penalties(self.data):
            # Among the first few rows a penalty does not show, so the kept ones are judged anew.
            known = join(points, self.front, self.scouts, self.data)
            if (wrong := penalized(known)).any():
                self.withdraw(known.X[len(points) :][wrong[len(points) :]])
                points = as_failed(points, wrong[: len(points)])
        ok, kept = points.ok.nonzero()[0], np.zeros(len(points), dtype=bool)
        if not len(ok):
            return kept
        pool, size = join(self.front, self.scouts, points[ok]), self.task.population
        # Under noise the model judges the rows, or the lucky ones would take over the front.
        judged = model.denoised(pool) if model and model.noise else pool
        if model and model.margins.any():
            as_read = Points.measured(judged.X, judged.F, judged.G)
            judged = doubted(as_read, model.constraints_at(pool) + model.margins)
            pool = Points(pool.X, pool.F, pool.G, judged.violation)
        best, rest = choose_front(judged, size)
        self.front = pool[best]
        if self.scouting:
            self.scouts = pool[choose_scouts(judged, best, rest, axes, size)]
        newcomers = best - (len(pool) - len(ok))
        kept[ok[newcomers[newcomers >= 0]]] = True

        data = join(self.data, points[(kept | informative & points.ok).nonzero()[0]])
        spread = self.front if len(best) > FEW else join(self.front, self.scouts, data[-FEW:])
        self.scale = span(spread.F)
        heights, room = (
            self.heights_of(data),
            min(ROWS + ROWS_PER_VARIABLE * self.task.n, MOST_ROWS),
        )
        if len(data) > room:
            staleness = np.log(heights + LOW) - AGEING * np.arange(len(data)) / room
            rows = np.sort(staleness.argsort()[:room])
            data, heights = data[rows], heights[rows]
        self.data, self.heights = data, heights
        return kept

    def withdraw(self, X: Array) -> None:
        kept = ~among(self.data.X, X)
        self.data, self.heights = self.data[kept], self.heights[kept]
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
