"""Numbers with no more digits than the data support."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from driftopt.advising.advice import Advice, Estimate
from driftopt.advising.advisor import Advisor


def shown(value: Any, digits: int = 6) -> str:
    """A setting or a result. Large numbers are written out, not with an exponent."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 10**digits / 10 <= abs(value) < 1e15 else f"{value:.{digits}g}"


def rounded(value: float, grain: float) -> str:
    """To the decimal place of the first digit of `grain`."""
    if not (1e-9 < grain < 1e12 and abs(value) < 1e8 * grain):
        return shown(float(value))
    places = -math.floor(math.log10(grain))
    return f"{round(value, places) + 0.0:.{max(places, 0)}f}"


def grain_of(estimate: Estimate) -> float:
    """A sixth of the interval; without one, enough for two or three digits."""
    if estimate.low is None or estimate.high is None or estimate.low == estimate.high:
        return abs(estimate.value) / 30
    return (estimate.high - estimate.low) / 6


def percent(share: float) -> str:
    """A chance or a share. A model's chance is never quite 0 or 100 %."""
    return "over 99 %" if share > 0.99 else "under 1 %" if share < 0.01 else f"{100 * share:.0f} %"


class Rounding:
    """One precision for each column, so that its figures agree wherever they stand."""

    def __init__(
        self,
        advisor: Advisor,
        advice: Advice,
        units: Mapping[str, str] | None = None,
        candidates: Any = None,
    ) -> None:
        record, space = advisor.record, advisor.space
        self.units, self._space, self._advice = units or {}, space, advice
        self._listed = candidates is not None
        spans = dict(zip(record.names, np.ptp(record.usable_extent(), axis=0), strict=True))
        for name, width in zip(space.names, space.upper - space.lower, strict=True):
            spans[name] = min(filter(None, [spans[name], width]), default=0)
        moves = [
            abs(value - advice.current[name]) / spans[name]
            for name, value in advice.settings.items()
            if name not in record.levels and spans[name] and value != advice.current[name]
        ]
        # A short move must still show, and the parts of a rule must still add up.
        share = min(1e-4 if advisor.rules.texts else 1e-2, max(moves, default=1) / 10)
        self._settings = {name: share * spans[name] for name in space.names}
        self._context = {name: spans[name] / 100 for name in record.context}
        self._results = {
            name: grain_of(each)
            if each.low != each.high
            else spans.get(name, abs(each.value)) / 100
            for name, each in advice.predicted.items()
        }
        for name, gain in advice.gain.items():
            if gain.value:  # the two levels must differ by about the gain
                self._results[name] = min(self._results[name], grain_of(gain))

    def label(self, name: str) -> str:
        return f"{name} ({self.units[name]})" if name in self.units else name

    def with_unit(self, name: str, text: str) -> str:
        return f"{text} {self.units[name]}" if name in self.units else text

    def setting(self, name: str, value: Any) -> str:
        """Of a control or context column. Steps and candidates stay exact: no other would do."""
        if not isinstance(value, float):
            return str(value)
        if name in self._context:
            return shown(value) if _is_short(value) else rounded(value, self._context[name])
        space, advised = self._space, self._advice.settings[name]
        i = space.names.index(name)
        held = (advised, self._advice.current[name]) if _is_short(advised) else ()
        is_typed = value in (*held, space.lower[i], space.upper[i])
        if self._listed or space.steps[i] or (is_typed and _is_short(value)):
            return shown(value)
        grain = min(self._settings[name], value / 100 if space.log[i] else math.inf)
        low, high = min(space.lower[i], value), max(space.upper[i], value)
        texts = (rounded(value, grain / finer) for finer in (1, 10, 100))
        return next((each for each in texts if low <= float(each) <= high), shown(value))

    def result(self, name: str, value: float) -> str:
        if name in self._settings:
            return self.setting(name, value)
        return rounded(value, self._results[name])

    def change(self, name: str, value: float) -> str:
        """A gain, which no bound or step holds."""
        return rounded(value, self._settings.get(name) or self._results[name])

    def interval(self, name: str, estimate: Estimate) -> str:
        if estimate.low is None or estimate.high is None or estimate.low == estimate.high:
            return ""
        return f"{self.result(name, estimate.low)} to {self.result(name, estimate.high)}"


def _is_short(value: float) -> bool:
    """Whether someone typed or logged it, as with a pin or a bound, and no search found it."""
    return math.isclose(float(shown(value)), value, rel_tol=1e-12)
