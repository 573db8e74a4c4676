"""What a trial is for, in words."""

import numpy as np

from driftopt.advising.request import Request
from driftopt.advising.trials.prospects import Prospects
from driftopt.core.arrays import Array

COVERS = "Covers the range: too little is known yet to aim."
NAMED = 2  # controls
SAME = 0.0009  # of the box; two levels of a choice are always further apart


def repeat(X: Array, row: int) -> str | None:
    first = int((X[row] == X).all(axis=1).argmax())
    return f"Repeats trial {first + 1}, to average out noise." if first < row else None


def of(request: Request, found: Prospects, row: int, *, measures: bool) -> str:
    """How it differs from the best guess, and whether it is to beat that or to measure a slope."""
    names, guess = request.record.objectives.names, found.best_guess()
    if not found.optimizes:
        chance = found.chances[row].prod()
        return f"Looks for settings that meet the limits: {chance:.0%} chance."
    aim = names[0] if len(names) == 1 else f"the balance of {' and '.join(names)}"
    here, there = request.to_unit(found.X[[row, guess]])
    if np.abs(here - there).max() < SAME:
        return f"Checks the best guess for {aim}."
    changes = _changes(request, found.X[row], found.X[guess])
    if measures:
        return f"Measures the effect of {changes} near the best guess for {aim}."
    chance = min(found.chance_to_beat(row, guess), 0.99)
    odds = f"about {chance:.0%}" if chance >= 0.01 else "under 1%"
    return f"Tries {changes} against the best guess for {aim}: {odds} chance to win."


def _changes(request: Request, x: Array, guess: Array) -> str:
    space, values = request.record.space, request.record.decode(request.record.space.names, x)
    sizes = np.where(space.choice, x != guess, np.abs(request.to_unit(x) - request.to_unit(guess)))
    return " and ".join(
        f"{space.names[i]} {values[space.names[i]]}"
        if space.choice[i]
        else f"{'higher' if x[i] > guess[i] else 'lower'} {space.names[i]}"
        for i in np.argsort(-sizes, kind="stable")[:NAMED]
        if x[i] != guess[i]
    )
