"""Simulated plant logs that are time series, with a known optimum, delay and disturbance.

The plant runs on a clock of hours. Its cost is a level, plus the delayed effect of the controls and
the context, plus a disturbance. The log is what a historian and a laboratory keep of that.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.signal import lfilter

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError, check_number, lookup
from driftopt.core.space import Space
from driftopt.problems import plants

DISTURBANCES = ("white", "ar0.8", "ar0.95", "ar0.99", "walk", "smooth", "daily", "jumps", "bursts")
SHAPES = ("bowl", "cone", "well", "lopsided", "ramp")
STEP_SECONDS = 3600
_KINDS = {  # a kind is listed as often as it should be drawn
    "shape": SHAPES,
    "disturbance": DISTURBANCES,
    "motion": ("wander", "steps", "both"),
    "settles": ("effect", "inputs"),
    "laboratory": ("none",) * 6 + ("repeated", "blank"),
    "drift": ("none",) * 6 + ("steady", "jump"),
    "shutdowns": ("none",) * 8 + ("zero", "idle"),
}
_RANGES = {
    "controls": (1, len(plants.CONTROLS)),
    "context": (0, len(plants.CONTEXT)),
    "rows": (100, 10_000_000),
    "chunks": (1, 100),
    "pace": (1.0, 1e6),
    "noise": (0.0, 1.0),
    "delay": (0, 48),
    "settling": (0.0, 48.0),
    "every": (1, 48),
}


@dataclass(frozen=True)
class Traits:
    """Times are in hours."""

    controls: int
    context: int
    rows: int
    chunks: int
    shape: str
    motion: str
    pace: float
    """How long a control remembers its value, or is held on average."""
    disturbance: str
    noise: float
    """The deviation of the white noise, as a share of the whole disturbance's."""
    delay: int
    settling: float
    """The time constant with which the effect, or each input, follows a change."""
    settles: str
    laboratory: str
    every: int
    """The time between the laboratory's samples, if there is a laboratory."""
    feedback: bool
    drift: str
    shutdowns: str
    typos: bool
    gaps: bool


def _traits(rng: np.random.Generator, given: Mapping[str, Any]) -> Traits:
    """Everything is drawn, so that fixing one trait leaves the others as they were."""
    given = dict(given)
    for name, value in given.items():
        lookup("trait", name, Traits.__annotations__)
        if name in _KINDS:
            lookup(name, value, dict.fromkeys(_KINDS[name]))
        elif name in _RANGES:
            low, high = _RANGES[name]
            given[name] = check_number(name, value, low, high, whole=isinstance(low, int))
    rows = given.get("rows", round(300 * (5000 / 300) ** rng.random()))
    drawn: dict[str, Any] = {
        **{name: kinds[rng.integers(len(kinds))] for name, kinds in _KINDS.items()},
        "controls": int(rng.integers(2, 6)),
        "context": int(rng.integers(3)),
        "rows": rows,
        "chunks": int(rng.integers(4, 13)) if rng.random() < 0.5 else 1,
        "pace": 3 * (rows / 90) ** rng.random(),  # at least 30 independent settings
        "noise": rng.uniform(0.1, 0.5),
        "delay": int(rng.integers(1, 9)) * (rng.random() < 0.35),
        "settling": rng.uniform(1, 6) * (rng.random() < 0.25),
        "every": min(int(rng.integers(2, 9)), max(rows // 100, 2)),
        "feedback": rng.random() < 0.2,
        "typos": rng.random() < 0.2,
        "gaps": rng.random() < 0.25,
    }
    return replace(Traits(**drawn), **given)


def _follow(values: Array, memory: float) -> Array:
    """A first-order lag that starts at rest."""
    return lfilter([1 - memory], [1, -memory], values - values[0], axis=0) + values[0]


def _ar(rng: np.random.Generator, count: int, memory: float) -> Array:
    shocks = rng.normal(0, np.sqrt(1 - memory**2), count)
    shocks[0] = rng.normal()
    return lfilter([1], [1, -memory], shocks)


def _held(rng: np.random.Generator, count: int, hold: float) -> Array:
    return rng.normal(size=count + 1)[np.cumsum(rng.random(count) < 1 / hold)]


def _standard(values: Array, first: int | None = None) -> Array:
    return (values - values[:first].mean()) / (values[:first].std() or 1.0)


def movement(kind: str, rng: np.random.Generator, count: int, pace: float) -> Array:
    """A control's course, of mean 0 and deviation 1."""
    wander, steps = _ar(rng, count, np.exp(-1 / pace)), _held(rng, count, pace)
    courses = {"wander": wander, "steps": steps, "both": steps + 0.4 * wander}
    return _standard(lookup("motion", kind, courses))


def disturbance(kind: str, rng: np.random.Generator, count: int) -> Array:
    """A disturbance before its white noise is added, in any scale."""
    lookup("disturbance", kind, dict.fromkeys(DISTURBANCES))
    match kind:
        case "white":
            return rng.normal(size=count)
        case "walk":
            return np.cumsum(rng.normal(size=count))
        case "smooth":
            memory = rng.uniform(0.9, 0.98)
            return _follow(_ar(rng, count + 200, memory), memory)[200:]
        case "daily":
            angle = 2 * np.pi * (np.arange(count) / 24 + rng.random())
            return np.sin(angle) + 0.6 * _ar(rng, count, 0.9)
        case "jumps":
            jumps = np.sort(rng.integers(count // 20, count, rng.integers(4, 13)))
            return rng.normal(size=len(jumps) + 1)[np.searchsorted(jumps, np.arange(count))]
        case "bursts":
            kicks = 4 * rng.standard_t(3, count) * (rng.random(count) < 0.02)
            return lfilter([1], [1, -0.8], kicks) + 0.5 * _ar(rng, count, 0.8)
    return _ar(rng, count, float(kind.removeprefix("ar")))


class Series:
    """One log of the family. Any of the `Traits` may be given; the rest are drawn from the seed.

    `log` has "stamp", the controls, the context and "cost" (to minimize). Moving from `current`,
    the last running row's settings, to `optimum` lowers the settled cost by `gain` times
    `deviation`, which is the disturbance's over the log. All truths hold at that row's `context`.
    """

    def __init__(self, seed: int = 1, *, gain: float = 2.5, **traits: Any) -> None:
        self.seed = check_number("seed", seed, 0, whole=True)
        self.traits = t = _traits(self._stream(0), traits)
        self.space = Space(dict(list(plants.CONTROLS.items())[: t.controls]))
        self.objectives = {"cost": "min"}
        self.deviation = self._stream(1).uniform(0.5, 2.5)
        self.attainable = check_number("gain", gain, 0) * self.deviation

        hours = self._logged_hours(self._stream(2))
        self.running = self._running(self._stream(3))
        """False in the rows of a shutdown."""
        count, self._last = hours[-1] + 1, hours[self.running][-1]
        self._draw_plant(self._stream(4), count)
        rng, longer = self._stream(5), count + count // 20
        slow = _standard(disturbance(t.disturbance, rng, longer), count)
        mixed = np.sqrt(1 - t.noise**2) * slow + t.noise * rng.normal(size=longer)
        self._disturbance, self._later = np.split(self.deviation * _standard(mixed, count), [count])

        U = self._plan(self._stream(6), count)
        self._scale = self.attainable / self._depth(U[self._last] - self._best[-1])
        cost = self._cost(U)
        if t.feedback:
            U = self._react(U, cost)
            cost = self._cost(U)

        self.log = {name: column[hours] for name, column in self._columns(U, cost).items()}
        row = np.flatnonzero(self.running)[-1]
        self.current = {name: float(self.log[name][row]) for name in self.space.names}
        self.context = {
            name: float(self.log[name][row]) for name in list(plants.CONTEXT)[: t.context]
        }
        self.optimum = self.space.decode(self.space.from_unit(self._best[-1]))
        self._spoil(self._stream(7), hours, row)

    def chunks(self, count: int | None = None) -> list[dict[str, Any]]:
        """The log in `count` equal parts; by default in `traits.chunks`."""
        count = self.traits.chunks if count is None else count
        check_number("count", count, 1, self.traits.rows, whole=True)
        parts = np.array_split(np.arange(self.traits.rows), count)
        return [{name: column[rows] for name, column in self.log.items()} for rows in parts]

    def regret(self, settings: Mapping[str, float]) -> float:
        """How far the settled cost lies above that of the optimum, at the end of the log."""
        unit = self.space.to_unit(np.array([settings[name] for name in self.space.names]))
        return float(self._scale * self._depth(unit - self._best[-1]))

    def gain(self, start: Mapping[str, float], end: Mapping[str, float]) -> float:
        """What moving from `start` to `end` saves, once it has settled."""
        return self.regret(start) - self.regret(end)

    def readings(self, settings: Mapping[str, float]) -> Array:
        """Hourly settled costs over the next twentieth of the log; the disturbance runs on."""
        return plants.BASE_COST + self._context_cost[-1] + self.regret(settings) + self._later

    def __repr__(self) -> str:
        traits = ", ".join(f"{name}={value!r}" for name, value in asdict(self.traits).items())
        return f"Series({self.seed}, gain={self.attainable / self.deviation:g}, {traits})"

    def _stream(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose])

    def _logged_hours(self, rng: np.random.Generator) -> np.ndarray:
        rows = self.traits.rows
        steps = np.ones(rows, dtype=int)
        if self.traits.gaps:
            steps = rng.geometric(0.9, rows)
            steps[rng.integers(1, rows * 9 // 10, 3)] += rng.integers(rows // 50, rows // 10, 3)
        return np.cumsum(steps) - steps[0]

    def _running(self, rng: np.random.Generator) -> np.ndarray:
        rows = self.traits.rows
        running = np.ones(rows, dtype=bool)
        if self.traits.shutdowns != "none":
            for start in rng.integers(rows // 20, rows * 9 // 10, rng.integers(1, 4)):
                running[start : start + rng.integers(rows // 100, rows // 30)] = False
            if rng.random() < 0.25:
                running[-(rows // 100) :] = False
        return running

    def _draw_plant(self, rng: np.random.Generator, count: int) -> None:
        """The valley, the context, and the optimum's path; they stand still once the plant does."""
        t, n = self.traits, self.traits.controls
        self._spread = rng.uniform(0.1, 0.17)
        self._rotation = np.linalg.qr(rng.normal(size=(n, n)))[0]
        steepness = np.exp(rng.uniform(-1, 1, n))
        self._steepness = steepness / steepness.sum()
        self._skew = rng.choice([-1, 1], n) * rng.uniform(0.3, 0.8, n)
        home, self._side = rng.uniform(0.35, 0.65, n), rng.choice([-1, 1], n)
        away = rng.uniform(0.3, 1.2, n)
        shift = rng.normal(size=n)
        shift *= rng.uniform(1.5, 2.5) * self._spread / np.linalg.norm(shift)
        hours = np.minimum(np.arange(count), self._last)
        behind = {
            "none": np.zeros(count),
            "steady": 1 - hours / self._last,
            "jump": hours < rng.uniform(0.5, 0.8) * self._last,
        }[t.drift]
        self._context = np.zeros((count, t.context))
        for column in self._context.T:
            column[:] = movement("wander", rng, count, rng.uniform(5, 50))[hours]
        self._context_cost = self._context @ rng.normal(0, self.deviation, t.context)
        pull = self._context @ rng.normal(0, 0.25 * self._spread, (t.context, n))
        self._best = np.clip(home + np.outer(behind, shift) + pull, 0.05, 0.95)
        if t.shape == "ramp":
            self._best[:, 0] = home[0] = self._side[0] > 0
            away[0] += 1
        self._habit = home - self._side * away * self._spread

    def _depth(self, offset: Array) -> Array:
        """The cost of being `offset` from the optimum: 0 there, and about 1 in a usual row."""
        shape, Z = self.traits.shape, offset / self._spread
        if shape == "ramp":
            ramp = -self._side[0] * Z[..., 0]
            Z[..., 0] = 0
            return 0.4 * ramp + 0.3 * (Z @ self._rotation) ** 2 @ self._steepness
        Z = Z @ self._rotation
        if shape == "lopsided":
            return (np.expm1(self._skew * Z) - self._skew * Z) / self._skew**2 @ self._steepness
        return plants.SHAPES[shape](0.6 * Z**2 @ self._steepness)

    def _plan(self, rng: np.random.Generator, count: int) -> Array:
        """The controls, ending in a usual row: one near the optimum would blow the scale up."""
        t = self.traits
        for _ in range(1000):
            moves = [movement(t.motion, rng, count, t.pace) for _ in range(t.controls)]
            U = np.clip(self._habit + self._spread * np.column_stack(moves), 0, 1)
            depth = self._depth(U - self._best)
            if 0.8 <= depth[self._last] / depth.mean() <= 1.5:
                return U
        raise InputError(f"The controls hardly move in {t.rows} rows: give a shorter pace.")

    @property
    def _memory(self) -> float:
        return np.exp(-1 / self.traits.settling) if self.traits.settling else 0.0

    @property
    def _every(self) -> int:
        return 1 if self.traits.laboratory == "none" else self.traits.every

    def _cost(self, U: Array) -> Array:
        offset, inputs = U - self._best, self.traits.settles == "inputs"
        effect = self._scale * self._depth(_follow(offset, self._memory) if inputs else offset)
        effect = effect if inputs else _follow(effect, self._memory)
        effect += _follow(self._context_cost, self._memory)
        earlier = np.maximum(np.arange(len(U)) - self.traits.delay, 0)
        return plants.BASE_COST + effect[earlier] + self._disturbance

    def _react(self, plan: Array, unsteered: Array) -> Array:
        """The first control pushes towards the optimum's side when the latest result is high."""
        U, memory, inputs = plan.copy(), self._memory, self.traits.settles == "inputs"
        rest = plants.BASE_COST + _follow(self._context_cost, memory)
        usual, spread = unsteered.mean(), unsteered.std()
        offset, surprise = U[0] - self._best[0], 0.0
        effect, effects = self._scale * self._depth(offset), []
        for hour in range(self._last):  # the last row stays as planned: the scale rests on it
            own = 0.6 * (plan[hour, 0] - self._habit[0])
            push = 0.8 * self._spread * self._side[0] * np.clip(surprise, -3, 3)
            U[hour, 0] = np.clip(self._habit[0] + own + push, 0, 1)
            asked = U[hour] - self._best[hour]
            offset = asked + inputs * memory * (offset - asked)
            target = self._scale * self._depth(offset)
            effect = target + (not inputs) * memory * (effect - target)
            effects.append(effect + rest[hour])
            if hour % self._every == 0:
                cost = effects[max(hour - self.traits.delay, 0)] + self._disturbance[hour]
                surprise = (cost - usual) / spread
        return U

    def _columns(self, U: Array, cost: Array) -> dict[str, Any]:
        columns = self.space.decode(self.space.from_unit(U))
        for (name, span), column in zip(plants.CONTEXT.items(), self._context.T, strict=False):
            columns[name] = np.mean(span) + np.ptp(span) * column / 6
        hours = np.arange(len(U))
        since = hours % self._every
        blank = (since > 0) & (self.traits.laboratory == "blank")
        return columns | {"cost": np.where(blank, np.nan, cost[hours - since])}

    def _spoil(self, rng: np.random.Generator, hours: np.ndarray, last: int) -> None:
        """Add the time stamps, the shutdowns and the typing errors."""
        t, log, off = self.traits, self.log, ~self.running
        seconds = hours * STEP_SECONDS + t.gaps * rng.integers(-600, 600, t.rows)
        stamps = np.datetime64("2024-01-01T01", "us") + seconds.astype("timedelta64[s]")
        self.log = {"stamp": stamps} | log
        log["cost"][off] *= rng.uniform(0, 0.02, t.rows)[off]
        if t.shutdowns == "zero":
            for name in self.space.names:
                log[name][off] = 0.0
        else:  # within the bounds, so that only the result gives it away
            name = self.space.names[-1]
            log[name][off] = plants.CONTROLS[name][0]
        if t.typos:
            rows = np.flatnonzero((self.running & np.isfinite(log["cost"]))[:last])
            for row in rng.choice(rows, min(2 + t.rows // 500, len(rows)), replace=False):
                name = "cost" if rng.random() < 0.5 else rng.choice(self.space.names)
                log[name][row] *= rng.choice([0.1, 10])
