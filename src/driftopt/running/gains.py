"""What following the recommendations gained over never changing."""

import re
from dataclasses import dataclass

import numpy as np

from driftopt.core.objectives import Objectives
from driftopt.running.environment import Environment

_LOGARITHM = re.compile(r"(?i)(?<![a-z])(log|ln|db|ph)(?![a-z])")


@dataclass(frozen=True)
class Gain:
    """Means over the `environments` in which both settings were feasible. Above 0 is better.

    For a value to hit, the gain is how much nearer to it the results come.
    """

    gain: float
    percent: float | None  # of `held`
    followed: float
    held: float
    environments: int


def gains(environments: list[Environment], objectives: Objectives) -> dict[str, Gain]:
    """For each objective. A setting that breaks a constraint has no value to compare."""
    pairs = [
        (each.followed.F, each.held.F)
        for each in environments
        if each.followed and each.held and each.followed.feasible and each.held.feasible
    ]
    if not pairs:
        return {}
    found = {}
    costs = objectives.costs(np.array(pairs)).T
    for name, cost, values in zip(objectives.names, costs, np.array(pairs).T, strict=True):
        followed, held = values.mean(axis=1).tolist()
        gain = float(np.diff(cost.mean(axis=1))[0]) + 0.0  # never -0
        # A share means nothing for values on both sides of zero, or for a logarithm.
        has_share = (values.min() > 0 or values.max() < 0) and not _LOGARITHM.search(name)
        percent = 100 * gain / abs(held) if has_share and name not in objectives.values else None
        found[name] = Gain(gain, percent, followed, held, len(pairs))
    return found
