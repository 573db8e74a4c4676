"""The first screen of the advice page, in a plant manager's words."""

from collections.abc import Mapping
from typing import NamedTuple

from driftopt.advising.advice import Advice, Estimate
from driftopt.advising.auto.reasons import CANNOT_TELL
from driftopt.advising.auto.stalling import TRY
from driftopt.advising.record import Record
from driftopt.reports.hindsight import HeldOutForecast
from driftopt.reports.rounding import Rounding, percent, rounded

# What the advisor's sentences say to an engineer, and what the page says in its place.
_PLAINER = {
    TRY: "The trials below would tell.",
    f"{CANNOT_TELL}: the": "The",
    f"{CANNOT_TELL}: other": "Other",
    "The current settings are already near the best.": "No other settings could gain much.",
    " on held-out stretches of it": "",
    "in the latest chunk": "in the latest trials",
}

_HEADLINES = {
    "gain": "Change the settings to improve {}",
    "measured_better": "Try other settings: they measured better, but the gain is unsure",
    "limits": "Change the settings to meet the limits",
    "not_allowed": "The current settings cannot stay",
    "limits_unexplained": "The log cannot tell how to meet the limits",
    "near_best": "Keep the settings: the plant is near its best",
    "small_gain": "Keep the settings: the gain is too small for a move",
    "within_limits": "Keep the settings: they meet the limits",
    "cannot_tell": "Keep the settings: the log cannot tell whether others are better",
    None: "Settings that the model favours, with no verdict",
}


class Highlight(NamedTuple):
    figure: str
    detail: str


def _plain(text: str) -> str:
    for theirs, ours in _PLAINER.items():
        text = text.replace(theirs, ours)
    return text


def _limit_text(ends: tuple[float | None, float | None]) -> str:
    low, high = ends
    if low is not None and high is not None:
        return f"{low:g} to {high:g}"
    return f"at most {high:g}" if low is None else f"at least {low:g}"


class AdviceSummary:
    def __init__(
        self,
        record: Record,
        advice: Advice,
        rounding: Rounding,
        past: Mapping[str, HeldOutForecast],
    ) -> None:
        self._record, self._advice, self._rounding, self._past = record, advice, rounding, past
        self.moves = advice.settings != advice.current
        self._unsafe = advice.grounds in ("limits", "limits_unexplained")
        self._forced = self.moves and (self._unsafe or advice.grounds == "not_allowed")

    def broken(self) -> list[str]:
        """The limits that the current settings break, or else may."""
        found, doubtful = [], []
        for name, (low, high) in self._record.limits.items():
            now = self._advice.predicted_current[name]
            value, *ends = (each for each in vars(now).values() if each is not None)
            beyond = [
                (low is not None and each < low) or (high is not None and each > high)
                for each in (value, *ends)
            ]
            level = f"it is about {self._level(name, value)}, and must be {self._limit(name)}."
            if beyond[0]:
                found.append(f"{name} breaks its limit now: {level}")
            elif any(beyond):
                doubtful.append(f"{name} is too near its limit now: {level}")
        if self._unsafe:
            return found + doubtful or ["The current settings may break a limit."]
        return found

    def headline(self) -> str:
        advice = self._advice
        if advice.verdict == "infeasible" and advice.grounds != "limits_unexplained":
            return "No settings are likely to meet the limits"
        if advice.verdict and not advice.grounds:  # from a user's own recipe
            return f"Verdict: {advice.verdict}"
        gains = [name for name, gain in advice.gain.items() if _is_sure_gain(gain)]
        gains = gains or [name for name, gain in advice.gain.items() if gain.value > 0]
        return _HEADLINES[advice.grounds].format(" and ".join(gains))

    def explanation(self) -> str:
        if self._advice.verdict is None:
            return "This method does not test whether they beat the current ones."
        if self._advice.grounds == "gain":
            return ""  # the headline says as much
        if not self._unsafe:
            # The price of a move is given below, with its unit.
            return _plain(self._advice.reason.partition(" It is expected to worsen")[0])
        if self._advice.verdict == "move":
            return "The limits force this move. It is advised whatever it gains or costs."
        if self.moves:
            return "The settings below come closest, among those allowed that the log supports."
        return _plain(f"The log shows no effect of the controls on it. {TRY}")

    def worth(self) -> list[Highlight]:
        advice, points = self._advice, []
        if not self.moves:
            names = advice.gain or advice.predicted
            return [Highlight("No change", " ".join(map(self._stays, names)))]
        if self._forced:
            met = "Limits met" if advice.verdict == "move" else "Nearer the limits"
            levels = " ".join(map(self._shift, self._record.limits))
            points.append(
                Highlight(met, levels)
                if self._unsafe
                else Highlight("A necessary move", "It is not advised for a gain.")
            )
        for name, gain in advice.gain.items():
            if _is_unclear(gain):
                points.append(Highlight(f"No clear change in {name}", ""))
                continue
            change = f"{name} {self._change(name, gain.value)}{self._share(name, gain.value)}"
            if gain.value < 0:
                points.append(Highlight(f"The price: {change}", self._shift(name)))
            elif self._forced:
                points.append(Highlight("", f"As a side effect, {change}."))
            else:
                points.append(Highlight(change, self._shift(name)))
        return points or [Highlight("", " ".join(map(self._shift, self._record.limits)))]

    def sureness(self) -> list[str]:
        advice, found = self._advice, []
        if advice.verdict is None:
            found.append("Unknown: this method does not say how far off it may be.")
        for name, gain in advice.gain.items() if self.moves else ():
            if gain.low is not None and gain.high is not None and gain.low != gain.high:
                ends = self._between(name, gain.low, gain.high)
                found.append(f"9 chances in 10 that {name} ends up {ends}, on average.")
        for name, each in self._past.items():
            found.append(_rating(name, each))
        if not self._past:
            found.append("The log is too short to test the model on its past.")
        return found + [each.text.rpartition(": ")[0] + "." for each in advice.reviews]

    def risks(self) -> list[str]:
        advice, found = self._advice, []
        for name in self._record.limits:
            if name in advice.limit_probability:
                share = percent(1 - advice.limit_probability[name]).replace("%", "in 100")
                outlook = f"Expect {share} readings to break that."
            else:
                level = self._level(name, advice.predicted[name].value)
                outlook = f"It is predicted at {level}, and single readings scatter around that."
            found.append(f"{name} must be {self._limit(name)}. {outlook}")
        for name, gain in advice.gain.items() if self.moves else ():
            worst = gain.value if gain.low is None else gain.low
            if worst < 0:
                found.append(f"{name} may end up {self._change(name, worst)}.")
        if not self._record.screening.usable[-1]:
            found.append("The log's last rows were left out, so “now” is the last row before them.")
        found += [_plain(w) for w in advice.warnings if w not in self._record.screening.warnings]
        if self.moves:
            found.append("An effect seen in a log need not be a cause: try it on a small scale.")
        elif advice.grounds == "cannot_tell":
            found.append("Better settings may exist and go unused.")
        return found or ["Nothing new, since nothing changes."]

    def _level(self, name: str, value: float) -> str:
        return self._rounding.with_unit(name, self._rounding.result(name, value))

    def _limit(self, name: str) -> str:
        return self._rounding.with_unit(name, _limit_text(self._record.limits[name]))

    def _stays(self, name: str) -> str:
        return f"{name} stays at about {self._level(name, self._advice.predicted[name].value)}."

    def _shift(self, name: str) -> str:
        before = self._rounding.result(name, self._advice.predicted_current[name].value)
        after = self._level(name, self._advice.predicted[name].value)
        target = self._record.objectives.values.get(name)
        aim = "" if target is None else f", for a target of {target:g}"
        return f"{name} goes from about {before} to {after}{aim}."

    def _change(self, name: str, gain: float) -> str:
        """A size and a direction, so that no sign is needed."""
        aim = self._record.objectives.directions[name]
        words = {"min": ("lower", "higher"), "max": ("higher", "lower")}
        better, worse = words.get(str(aim), ("nearer its target", "further from its target"))
        size = self._rounding.change(name, abs(gain))
        is_share = self._rounding.units.get(name) == "%"
        size = f"{size} points" if is_share else self._rounding.with_unit(name, size)
        return f"{size} {better if gain >= 0 else worse}"

    def _between(self, name: str, low: float, high: float) -> str:
        if low < 0 <= high:
            return f"between {self._change(name, low)} and {self._change(name, high)}"
        least, most = sorted([low, high], key=abs)
        return f"{self._rounding.change(name, abs(least))} to {self._change(name, most)}"

    def _share(self, name: str, gain: float) -> str:
        """Per cent mean nothing for a value to hit, or for a result that may be zero or less."""
        now = self._advice.predicted_current[name]
        if name in self._record.objectives.values or min(now.value, now.low or now.value) <= 0:
            return ""
        share = 100 * abs(gain) / now.value
        return f" ({rounded(share, min(share / 3, 1))} %)"


def _rating(name: str, past: HeldOutForecast) -> str:
    """How the model compares with a forecast that needs none."""
    how = "no better than"
    if past.mae < 0.95 * past.baseline_mae:
        how = f"with {percent(1 - past.mae / past.baseline_mae)} less error than"
    text = f"On past data, the model foretold {name} {how} the recent average did."
    if past.coverage is not None and past.coverage < 0.75:
        inside = f"{100 * past.coverage:.0f} in 100"
        text += f" It was too sure: only {inside} readings fell in its range for 9 in 10."
    return text


def _is_sure_gain(gain: Estimate) -> bool:
    return gain.low is not None and gain.low > 0


def _is_unclear(gain: Estimate) -> bool:
    if gain.low is None or gain.high is None:
        return not gain.value
    return gain.low <= 0 <= gain.high
