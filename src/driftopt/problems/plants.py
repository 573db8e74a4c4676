"""Simulated plants: drifting processes with a known optimum, and the logs that they leave.

The cost is a rotated, lopsided valley around an optimum that moves with the context and from chunk
to chunk. On top come the context's own effect, an offset per chunk, noise and outliers.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import check_number, lookup
from driftopt.core.sampling import latin_hypercube
from driftopt.core.space import Space

CONTROLS = {
    "temperature": (150.0, 250.0),
    "pressure": (2.0, 10.0),
    "feed_rate": (40.0, 120.0),
    "air_flow": (200.0, 600.0),
    "stirring": (100.0, 900.0),
    "reflux": (0.5, 4.5),
    "dosing": (0.0, 20.0),
    "level": (30.0, 80.0),
    "recycle": (0.0, 50.0),
    "residence": (10.0, 70.0),
}
CONTEXT = {"ambient": (-5.0, 35.0), "moisture": (4.0, 16.0)}
DRIFTS = {
    "slow": {"slow"},
    "trend": {"trend"},
    "jumps": {"jumps"},
    "seasons": {"seasons"},
    "mixed": {"slow", "trend", "jumps", "seasons"},
    "none": set(),
}
LOGS = ("spread", "habit")
SHAPES = {  # from the valley's depth to the cost; each rises from 0 and passes through (1, 1)
    "bowl": lambda depth: depth,
    "cone": lambda depth: (np.sqrt(1 + 8 * depth) - 1) / 2,
    "well": lambda depth: np.expm1(-0.7 * depth) / np.expm1(-0.7),
    "steep": lambda depth: 0.7 * depth + 0.3 * depth**2,
}
BASE_COST, TYPICAL_REGRET = 100.0, 20.0


class Plant:
    """One plant of the family. What is not given is drawn from the seed.

    Time `t` is the index of a chunk. A log has the controls, the context, "cost" (to minimize) and
    "emission" (to limit, or a second objective). `noise` is the deviation of a measurement, as a
    share of the regret of a typical random setting; `effect` scales what the controls do.
    """

    def __init__(
        self,
        seed: int = 1,
        *,
        controls: int | None = None,
        context: int | None = None,
        rows: int | None = None,
        drift: str | None = None,
        logs: str | None = None,
        shape: str | None = None,
        noise: float | None = None,
        outliers: float | None = None,
        effect: float = 1.0,
    ) -> None:
        self.seed = check_number("seed", seed, 0, whole=True)
        rng = np.random.default_rng([self.seed, 0])

        def count(name: str, given: int | None, usual: tuple[int, int], *allowed: int) -> int:
            drawn = int(rng.integers(*usual, endpoint=True))
            return check_number(name, drawn if given is None else given, *allowed, whole=True)

        def kind(name: str, given: str | None, known: Any, usual: int) -> str:
            drawn = list(known)[rng.integers(usual)]
            return lookup(name, given or drawn, {each: each for each in known})

        def share(name: str, given: float | None, drawn: float) -> float:
            return check_number(name, drawn if given is None else given, 0, 1)

        n = count("controls", controls, (4, 10), 1, len(CONTROLS))
        self.space = Space(dict(list(CONTROLS.items())[:n]))
        self.context = list(CONTEXT)[: count("context", context, (0, 2), 0, len(CONTEXT))]
        self.objectives = {"cost": "min"}
        self.rows = count("rows", rows, (25, 60), 1, 10_000_000)
        self.drift = kind("drift", drift, DRIFTS, 5)
        self.logs = kind("kind of logs", logs, LOGS, 2)
        self.shape = kind("shape", shape, SHAPES, 4)
        self.deviation = TYPICAL_REGRET * share("noise", noise, rng.uniform(0.02, 0.1))
        self.outliers = share("outliers", outliers, float(rng.choice([0.0, 0.03])))
        self.effect = check_number("effect", effect, 0)

        self._rotation = np.linalg.qr(rng.normal(size=(n, n)))[0]
        steepness = np.exp(rng.uniform(-1, 1, n))
        self._steepness = steepness / steepness.sum() / 0.11  # a random setting has depth near 1
        self._skew = rng.choice([-1, 1], n) * rng.uniform(0.5, 2.0, n)
        self._bend = rng.uniform(-0.6, 0.6)
        self._home = rng.uniform(0.3, 0.7, n)
        self._context_pull = rng.normal(0, 0.15, (len(self.context), n))
        self._context_cost = rng.normal(0, 0.4 * TYPICAL_REGRET, len(self.context))
        self._trend = rng.normal(0, 0.015, n)
        self._period = int(rng.choice([4, 6, 12]))
        self._season = rng.normal(0, 0.09, (2, n))
        self._habit = np.clip(self._home + rng.normal(0, 0.15, n), 0.15, 0.85)
        self._habit_spread = rng.uniform(0.06, 0.15)
        self._offset = rng.uniform(0, 0.5 * TYPICAL_REGRET)
        self._emission = rng.normal(size=n) / np.sqrt(n)
        self._walk = [np.zeros((2, n))]  # the slow drift and the last jump, by chunk

    def chunk(self, t: int) -> dict[str, Array]:
        """The log of chunk `t`, as named columns."""
        rng = self._stream(t, 1)
        shape = self.rows, len(self.space)
        if self.logs == "spread":
            U = latin_hypercube(rng, *shape)
        else:
            habit = self._habit + rng.normal(0, 0.03, shape[1])
            U = np.clip(rng.normal(habit, self._habit_spread, shape), 0, 1)
        weather = rng.uniform(0.3, 0.7, len(self.context))
        C = np.clip(rng.normal(weather, 0.18, (self.rows, len(self.context))), 0, 1)
        log = self.space.decode(self.space.from_unit(U))
        for name, column in zip(self.context, C.T, strict=True):
            log[name] = CONTEXT[name][0] + column * np.ptp(CONTEXT[name])
        return log | self.measure(log, log, t, rng)

    def truth(self, settings: Mapping[str, Any], context: Mapping[str, Any], t: int) -> dict:
        """The noise-free "cost" and "emission" of one setting, or of columns of them."""
        level = BASE_COST + self._stream(t, 2).normal(0, self._offset)
        U = self._unit(settings)
        return {
            "cost": level
            + self._centred(context) @ self._context_cost
            + self.regret(settings, context, t),
            "emission": 3.0 * np.exp((U - self._home) @ self._emission),
        }

    def measure(
        self,
        settings: Mapping[str, Any],
        context: Mapping[str, Any],
        t: int,
        rng: np.random.Generator,
    ) -> dict:
        """Fresh measurements, with noise and outliers."""
        true = self.truth(settings, context, t)
        shape = np.shape(true["cost"])
        spread = np.where(rng.random(shape) < self.outliers, 10.0, 1.0) * self.deviation
        return {
            "cost": true["cost"] + rng.normal(0, spread),
            "emission": true["emission"] + rng.normal(0, 0.05, shape),
        }

    def regret(self, settings: Mapping[str, Any], context: Mapping[str, Any], t: int) -> Any:
        """How far the true cost lies above that of the optimum."""
        Z = (self._unit(settings) - self._best(context, t)) @ self._rotation
        if len(self.space) > 1:
            Z[..., 0] += self._bend * Z[..., 1] ** 2
        lopsided = 2 * (np.expm1(self._skew * Z) - self._skew * Z) / self._skew**2
        return self.effect * TYPICAL_REGRET * SHAPES[self.shape](lopsided @ self._steepness)

    def optimum(self, context: Mapping[str, Any], t: int) -> dict[str, float]:
        return self.space.decode(self.space.from_unit(self._best(context, t)))

    def _best(self, context: Mapping[str, Any], t: int) -> Array:
        while len(self._walk) <= t:
            rng = self._stream(len(self._walk), 3)
            slow, jump = self._walk[-1]
            slow = 0.95 * slow + rng.normal(0, 0.03, len(slow))
            jump = rng.normal(0, 0.13, len(jump)) if rng.random() < 0.2 else jump
            self._walk.append(np.array([slow, jump]))
        angle = 2 * np.pi * t / self._period
        moves = {
            "slow": self._walk[t][0],
            "jumps": self._walk[t][1],
            "trend": self._trend * (t - 6),
            "seasons": np.array([np.sin(angle), np.cos(angle)]) @ self._season,
        }
        shift = sum(move for name, move in moves.items() if name in DRIFTS[self.drift])
        shift = shift * (0.6 if self.drift == "mixed" else 1.0)
        return np.clip(self._home + shift + self._centred(context) @ self._context_pull, 0.05, 0.95)

    def _unit(self, settings: Mapping[str, Any]) -> Array:
        columns = np.broadcast_arrays(*(settings[name] for name in self.space.names))
        return self.space.to_unit(np.stack(columns, axis=-1))

    def _centred(self, context: Mapping[str, Any]) -> Array:
        columns = [
            (np.asarray(context[name]) - np.mean(CONTEXT[name])) / np.ptp(CONTEXT[name])
            for name in self.context
        ]
        return np.stack(columns, axis=-1) if columns else np.zeros(0)

    def _stream(self, t: int, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose, check_number("t", t, 0, whole=True)])


def example_plant(seed: int = 1) -> Plant:
    """A small plant for a first try: four controls, the ambient temperature and slow drift."""
    return Plant(
        seed, controls=4, context=1, rows=60, drift="slow", logs="spread", shape="bowl", noise=0.04
    )
