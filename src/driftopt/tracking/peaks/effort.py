"""Which searches get the next evaluations."""

import math

import numpy as np

from driftopt.core.arrays import Array, Indices
from driftopt.core.compiled import compiled, helper

PROBE = 3.0  # the first look at a peak after a change costs one row, not a generation
BEGUN = 1.5  # a scout under way comes before a new one
HOPE = 0.05  # the share of its expected gain that a scout is credited with; most find nothing new
OPTIMISM = 0.7  # the mean gain of a peak not yet seen, in its usual changes of height


@compiled
def find_leader(searches: np.ndarray) -> int:
    """The search with the best point of this environment, or -1."""
    leader, violation, value = -1, np.inf, -np.inf
    for k, s in enumerate(searches):
        if s.violation < violation or (s.violation == violation and s.value < value):
            leader, violation, value = k, s.violation, s.value
    return leader


@compiled
def priorities(
    searches: np.ndarray, leader: int, change: float, scouting: float, scouts: int
) -> Array:
    """The gain over the best value that each search promises; then that of each new scout."""
    best = np.inf if leader < 0 else searches[leader].value
    for s in searches:
        if leader < 0 and s.height < best:
            best = s.height
        scouts -= not s.is_peak
    promised = np.full(len(searches) + max(scouts, 0), scouting)
    for k, s in enumerate(searches):
        if s.is_peak and math.isnan(s.value):
            gain = PROBE * _expected_gain(s.height - best, OPTIMISM * change * math.sqrt(s.age))
        else:
            gain = _expected_gain(max(s.value - best, 0.0), s.headroom) / (1 + s.restarts) ** 2
        promised[k] = gain if s.is_peak or k == leader else max(HOPE * gain, BEGUN * scouting)
    return promised


@helper
def _expected_gain(lag: float, headroom: float) -> float:
    """Of a search that lags by so much, if its own gain is exponential with mean `headroom`."""
    if not headroom > 0 or math.isnan(lag):
        return 0.0
    return headroom * math.exp(-lag / headroom) if lag > 0 else headroom - lag


@compiled
def choose(
    searches: np.ndarray, promised: Array, leader: int, size: int, room: float, least: float
) -> tuple[Indices, Indices, int]:
    """The peaks to probe, the searches that get a generation of `size`, and the new scouts.

    They fill `room` rows, as long as they promise the `least` share of the first one's gain.
    """
    probed, sampled = np.empty(len(searches), np.intp), np.empty(len(searches), np.intp)
    probes = samples = scouts = 0
    least *= promised.max()
    while True:
        k = promised.argmax()
        if promised[k] < least:
            break
        promised[k] = -1.0
        if k >= len(searches):
            scouts += 1
        elif searches[k].is_peak and math.isnan(searches[k].value):
            probed[probes], probes = k, probes + 1
        else:
            sampled[samples], samples = k, samples + 1
        if probes + size * (samples + scouts) >= room:
            break
    if samples + scouts >= 3 and leader >= 0 and promised[leader] >= 0:
        sampled[samples], samples = leader, samples + 1  # so that it goes on to full precision
    return probed[:probes], sampled[:samples], scouts
