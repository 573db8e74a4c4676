"""A simulated dryer, and what its historian and its laboratory export.

Hotter air and more of it dry the product further and burn more fuel. The best settings move with
the weather, and the burner fouls as the weeks pass.
"""

from typing import Any

import numpy as np

from driftopt.core.arrays import Array

BOUNDS = {"temperature": (150.0, 210.0), "air_flow": (30.0, 60.0)}
UNITS = {"temperature": "°C", "air_flow": "t/h", "ambient": "°C", "fuel": "kWh/t"}
MOISTURE_LIMIT = 8.0
HOURS, LAB_DELAY, LAB_EVERY = 60 * 24, 2, 4
SHUTDOWN = slice(25 * 24, 27 * 24)
_START = np.datetime64("2025-03-01T00:00")
_FUEL_NOISE, _LAB_NOISE = 4.0, 0.15
_MARGIN = 1.2816 * _LAB_NOISE  # nine in ten samples lie below the mean plus this


def fuel(temperature: Any, air_flow: Any, ambient: Any, hour: Any) -> Any:
    hot, blown = (temperature - 180) / 30, (air_flow - 45) / 15
    lost = 30 * hot**2 + 45 * (blown - 0.03 * (ambient - 10)) ** 2
    return 620 + 50 * hot + 20 * blown + lost - 1.5 * ambient + 12 * hour / HOURS


def moisture(temperature: Any, air_flow: Any, ambient: Any) -> Any:
    return 7.4 - 1.2 * (temperature - 180) / 30 - 0.5 * (air_flow - 45) / 15 - 0.02 * (ambient - 10)


class Dryer:
    """`log` has each tag's value in every hour. Operators play safe, and dry too much."""

    def __init__(self, seed: int = 1) -> None:
        rng, hours = np.random.default_rng(seed), np.arange(HOURS)
        weather = np.interp(hours, hours[::48], rng.normal(0, 3, HOURS // 48))
        ambient = 5 + 10 * hours / HOURS + weather - 4 * np.cos(2 * np.pi * hours / 24)
        shifts = rng.normal([184, 46], [10, 5], (HOURS // 8, 2))
        shifts[-1] = 192, 52
        temperature, air_flow = shifts.clip(*np.transpose([*BOUNDS.values()])).repeat(8, axis=0).T
        inputs = temperature.round(), air_flow.round(1), ambient.round(1)
        burnt = fuel(*inputs, hours) + rng.normal(0, _FUEL_NOISE, HOURS)
        self.log: dict[str, Array] = dict(zip(UNITS, [*inputs, burnt.round(1)], strict=True))
        self._moisture = (moisture(*inputs) + rng.normal(0, _LAB_NOISE, HOURS)).round(2)
        for name in [*BOUNDS, "fuel"]:
            self.log[name][SHUTDOWN] = 0
        self._bad = rng.random(HOURS) < 0.005  # the fuel meter drops out

    def export(self) -> dict[str, np.ndarray]:
        """A row for each tag and time. Set-points are logged only when they change."""
        parts = []
        for name, values in self.log.items():
            hours = np.flatnonzero((np.diff(values, prepend=np.nan) != 0) | (name not in BOUNDS))
            bad = self._bad[hours] & (name == "fuel")
            columns = name, _stamps(hours), np.where(bad, -9999, values[hours]), UNITS[name]
            parts.append(np.broadcast_arrays(*columns, np.where(bad, "Bad", "Good")))
        joined = map(np.concatenate, zip(*parts, strict=True))
        return dict(zip(["tag", "time", "value", "unit", "quality"], joined, strict=True))

    def laboratory(self) -> dict[str, np.ndarray]:
        """Spot samples of product that left the dryer `LAB_DELAY` hours before."""
        made = np.arange(1, HOURS - LAB_DELAY, LAB_EVERY)
        made = made[self.log["fuel"][made] > 0]
        return {"time": _stamps(made + LAB_DELAY), "moisture": self._moisture[made]}

    def optimum(self) -> dict[str, float]:
        """The least fuel in the last hour with which nine in ten samples meet the limit."""
        X = np.meshgrid(*(np.linspace(*ends, 301) for ends in BOUNDS.values()))
        ambient = self.log["ambient"][-1]
        dry = moisture(X[0], X[1], ambient) + _MARGIN <= MOISTURE_LIMIT
        burnt = np.where(dry, fuel(X[0], X[1], ambient, HOURS - 1), np.inf)
        found = zip([*BOUNDS, "fuel"], [*X, burnt], strict=True)
        return {name: float(values.flat[burnt.argmin()]) for name, values in found}


def _stamps(hours: np.ndarray) -> np.ndarray:
    return np.char.replace((_START + hours.astype("timedelta64[h]")).astype(str), "T", " ")
