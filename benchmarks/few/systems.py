"""The systems that contenders are run on."""

import re
import runpy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from driftopt import problems

EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass(frozen=True)
class System:
    """`source` is an example's file or a built-in problem's name.

    A length that is None comes from the problem's schedule. `scales` divide the regret and each
    violation; without them they are measured.
    """

    source: str
    changes: int | None = None
    first: int | None = None
    length: int | None = None
    scales: tuple[float, ...] | None = None

    def problem(self, seed=0):
        """`seed` chooses the noise, unless the source has a seed of its own."""
        if self.source.endswith(".py"):
            return _example(self.source)
        return problems.get(self.source, seed=seed)

    def budgets(self):
        """The evaluations that each environment allows."""
        schedule = self.problem().schedule
        changes, first, length = (
            getattr(self, key) or schedule[key] for key in ("changes", "first", "length")
        )
        return [first, *[length] * changes]


REACTOR_SCALES = (30.79, 0.0314, 0.0484)
STANDARD = {
    "reactor": System("reactor", scales=REACTOR_SCALES),
    "noisy_reactor": System("reactor:noisy=true", scales=REACTOR_SCALES),
    "wind_farm": System("wind_farm.py", scales=(1.436,)),
    "combustor": System("combustor.py"),
}
# Instances of the family below 100 are for tuning. These cover its traits, in short runs.
OTHERS = {
    "power_grid": System("power_grid.py"),
    "heat_pump": System("heat_pump.py"),
    "basins": System("contextual:seed=135", changes=7, first=16, length=6),
    "noisy": System("contextual:seed=132", changes=7, first=20, length=8),
    "constrained": System("contextual:seed=120", changes=6, first=20, length=6),
    "mixed": System("contextual:seed=104", changes=6, first=20, length=6),
    "wide": System(
        "contextual:seed=121,n_variables=12,walls=exponential,on_bounds=true,noise=0",
        changes=6,
        first=30,
        length=8,
    ),
    "trade_off": System("contextual:seed=140", changes=6, first=24, length=8),
}
CURVES = {
    "one_objective": System(
        "contextual:seed=157,n_variables=5,walls=lopsided,motion=drift,unmeasured=0.4,noise=0",
        changes=4,
    ),
    "two_objectives": System("contextual:seed=127,integers=0,basins=1,walls=lopsided", changes=4),
}
SYSTEMS = STANDARD | OTHERS


def named(name):
    """A system above or a built-in problem. "NAME@20" allows 20 evaluations an environment."""
    base, _, length = name.partition("@")
    system = (SYSTEMS | CURVES).get(base) or System(base)
    if not length:
        return system
    return replace(system, first=max(20, int(length)), length=int(length))


def file_name(name):
    return re.sub(r"[^\w@=,.]", "-", name)


def minimized(problem, returned):
    """F, with every objective minimized, and G, from what `evaluate` or `exact` returned."""
    F, G = returned if problem.n_constrained else (returned, np.zeros((len(returned), 0)))
    return F * problem.objectives.signs, G


@cache
def _example(file):
    return runpy.run_path(str(EXAMPLES / file))["problem"]
