"""The gain over never changing, in words."""

from collections import Counter

from driftopt.running.gains import Gain
from driftopt.running.outcome import Outcome


def amount(gain: Gain) -> str:
    size = f"{gain.gain:+,.0f}" if 1000 <= abs(gain.gain) < 1e15 else f"{gain.gain:+.3g}"
    return size if gain.percent is None else f"{size} ({gain.percent:+,.1f} %)"


def holding(result: Outcome) -> str:
    return "the first recommendation" if result.problem.start is None else "the start"


def troubles(result: Outcome) -> list[tuple[str, str]]:
    """How often each way of running went wrong: a count of environments, and what happened."""
    compared, found = result.compared, []
    for name, subject in (("held", "never changing"), ("followed", "the recommendation")):
        counts = Counter(getattr(each, name).status for each in compared)
        for status, verb in (("infeasible", "breaks a constraint"), ("failed", "fails")):
            if counts[status]:
                found.append((f"{counts[status]:,} of {len(compared):,}", f"{subject} {verb}"))
    spaces = [(each.front.space, each.held.x) for each in compared if each.held]
    if outside := sum(((x < space.lower) | (x > space.upper)).any() for space, x in spaces):
        found.append((f"{outside:,} of {len(compared):,}", "never changing is out of bounds"))
    return found


def scope(result: Outcome) -> str:
    """What the gains are means of."""
    count = next((gain.environments for gain in result.gains.values()), 0)
    if not count:
        return f"No gain over holding {holding(result)} can be given: never were both feasible."
    which = " in which both are feasible" * (count < len(result.compared))
    return (
        f"Gain over holding {holding(result)}, as the mean of {count:,} "
        f"environment{'s' * (count > 1)}{which}. Above 0 is better."
    )


def sentences(result: Outcome) -> list[str]:
    return [
        scope(result),
        *(f"  {name:<14} {amount(gain)}" for name, gain in result.gains.items()),
        *(f"In {count} environments, {what}." for count, what in troubles(result)),
    ]
