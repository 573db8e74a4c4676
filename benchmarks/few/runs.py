"""One run of a contender on a system, scored and timed."""

import json
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from few.contenders import contender
from few.plant import Plant, clocks
from few.systems import file_name, named
from few.truth import loss, scales_of, truths

FOLDER = Path(tempfile.gettempdir(), "few")


@dataclass(frozen=True)
class Result:
    """`losses` has an entry for each environment but the first. `cpu` and `wall` are the method's
    own seconds, and `simulator_cpu` those of the evaluations that it asked for.
    """

    losses: list[float]
    cpu: float
    wall: float
    simulator_cpu: float

    @property
    def loss(self):
        return float(np.mean(self.losses))


def run(system, who, seed, folder=FOLDER):
    """Run afresh; only the true optima are kept in `folder`.

    `system` is a `System` or a name, and `who` a contender's name or a function of that form.
    """
    system = named(system) if isinstance(system, str) else system
    method = contender(who) if isinstance(who, str) else who
    with threadpool_limits(1):
        problem, best = system.problem(seed), truths(system, Path(folder))
        scales = scales_of(system, best)
        plant = Plant(problem, system.budgets(), best, scales)
        start = clocks()
        recommended = [np.array(X) for X in method(plant, seed)]
        own = clocks() - start - plant.simulator_seconds
        losses = [loss(problem, k, recommended[k], best[k], scales) for k in range(1, len(best))]
    return Result(losses, *own.tolist(), plant.simulator_seconds.item(0))


def path_of(folder, system, who, seed):
    return Path(folder, "runs", file_name(system), file_name(who), f"{seed}.json")


def load(path):
    return Result(**json.loads(path.read_text()))


def save(path, result):
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".part")
    partial.write_text(json.dumps(asdict(result)))
    partial.replace(path)
