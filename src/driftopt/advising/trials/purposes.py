"""What a trial is for, in words."""

import numpy as np

from driftopt.advising.request import Request
from driftopt.advising.trials.prospects import Prospects
from driftopt.core.arrays import Array

COVERS = "Covers the range: too little is known yet to aim."
NAMED = 2  # controls


def repeat(X: Array, row: int) -> str | None:
    first = int((X[row] == X).all(axis=1).argmax())
    return f"Repeats trial {first + 1}, to average out noise." if first < row else None


def of(request: Request, found: Prospects, row: int) -> str:
    """How it differs from the best guess, and its chance to beat that."""
    names = request.record.objectives.names
    if not found.safe.any() or not names:
        chance = found.chances[row].prod()
        return f"Looks for settings that meet the limits: {chance:.0%} chance."
    guess = int(np.where(found.allowed, found.expected.mean(axis=0), np.inf).argmin())
    aim = names[0] if len(names) == 1 else f"the balance of {' and '.join(names)}"
    if row == guess:
        return f"Measures the best guess for {aim}."
    chance = max(np.mean(found.costs[:, row] < found.costs[:, guess]), 0.01)
    changes = _changes(request, found.X[row], found.X[guess])
    return f"Tries {changes} against the best guess for {aim}: {chance:.0%} chance to beat it."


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
