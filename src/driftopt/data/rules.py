"""Linear rules between controls and context, such as a fixed sum or ratio."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from driftopt.core.arrays import Array, Mask
from driftopt.core.errors import InputError, check_number, unknown
from driftopt.core.space import Space

TOLERANCE = 1e-10  # of the size of a rule's terms
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


class Rules:
    """Texts like "A + B = 100", "A <= 2 * B" or "A / B = 1.5", as low <= X @ A.T <= high.

    They may also name the numeric `context` columns, as in "A + B = demand". Those that they do
    name are kept in `context`, and `at` must then give their values before the rules are used.
    """

    def __init__(self, texts: Sequence[str], space: Space, context: Sequence[str] = ()) -> None:
        if not isinstance(texts, Iterable):
            raise InputError(f"rules must be a list of texts like 'A + B = 100', not {texts!r}.")
        self.texts = [texts] if isinstance(texts, str) else list(texts)
        n, names = len(space), [*space.names, *context]
        self._divisors: dict[str, str] = {}  # context columns, with a rule that divides by each
        parsed = [_parse(text, space, names, self._divisors) for text in self.texts]
        rows = np.array(parsed).reshape(-1, len(names) + 2)
        size = np.abs(rows[:, :n]) @ np.maximum(np.abs(space.lower), np.abs(space.upper))
        rows /= np.where(size > 0, size, 1.0)[:, None]
        self.A, self.low, self.high = rows[:, :n], rows[:, -2], rows[:, -1]
        self._shifts = {
            name: rows[:, i]
            for i, name in enumerate(context, n)
            if rows[:, i].any() or name in self._divisors
        }
        self._space, self._stepped = space, np.flatnonzero((space.steps > 0) & self.A.any(axis=0))

    def __bool__(self) -> bool:
        return bool(self.texts)

    @property
    def context(self) -> list[str]:
        return list(self._shifts)

    def at(self, values: Mapping[str, Any]) -> Self:
        """The rules on the controls alone, in this context. Other names are passed over."""
        rules = copy(self)
        rules._shifts = {}
        for name, shift in self._shifts.items():
            value = check_number(f"The context {name!r}, which a rule names,", values.get(name))
            if value < 0 and name in self._divisors:
                raise InputError(f"The rule {self._divisors[name]!r} divides by {name} = {value}.")
            rules.low, rules.high = rules.low - shift * value, rules.high - shift * value
        return rules

    def violation(self, X: Array) -> Array:
        return np.abs(self._excess(X)).sum(axis=1)

    def repair(self, X: Array, lower: Array, upper: Array) -> Array:
        """Nearby points of the box that obey the rules, where such are found."""
        free = upper > lower
        X = self._project(X, lower, upper, free)
        for column in self._stepped:  # one at a time, so that the others make up for it
            X[:, column] = self._space.nearest(X)[:, column]
            free[column] = False
            X = self._project(X, lower, upper, free)
        return X

    def _excess(self, X: Array) -> Array:
        assert not self._shifts, "rules that name context need `at` first"
        sums = X @ self.A.T
        excess = sums - np.clip(sums, self.low, self.high)
        return np.where(np.abs(excess) > TOLERANCE, excess, 0.0)

    def _project(self, X: Array, lower: Array, upper: Array, free: Mask) -> Array:
        """Shortest steps onto the broken rules; a control that meets a bound stays on it."""
        reach = np.tile((upper - lower) * free, (len(X), 1))
        binding = np.zeros((len(X), len(self.A)), dtype=bool)
        for _ in range(sum(self.A.shape)):
            excess = self._excess(X)
            if not excess.any():
                break
            binding |= excess != 0
            slopes = binding[:, :, None] * self.A * reach[:, None, :]
            moved = X - reach * (np.linalg.pinv(slopes) @ excess[:, :, None])[:, :, 0]
            X = np.clip(moved, lower, upper)
            reach[moved != X] = 0.0
        return X


def _parse(text: str, space: Space, names: list[str], divisors: dict[str, str]) -> list[float]:
    """The coefficients of `names`, then the least and the greatest value of their sum."""
    malformed = InputError(
        f"Cannot read the rule {text!r}. Write it like 'A + 2*B <= 100' or 'A / B = 1.5'."
    )
    if not isinstance(text, str):
        raise malformed
    # Names may hold spaces and signs, so they are found first, the longest first.
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = rf"(?P<x>(?:{known})(?!\w))|(?P<n>{NUMBER})|[<>=]=?|[-+*/]|(?P<other>[^\s*/<>=+-]+)"
    shape, columns, numbers = "", [], []
    for token in re.finditer(pattern, text):
        if token.lastgroup == "other":
            kind = "control" if len(names) == len(space) else "control or context column"
            raise unknown(f"{kind} in the rule {text!r}:", token[0], names)
        if token.lastgroup == "x":
            columns.append(names.index(token[0]))
        elif token.lastgroup == "n":
            numbers.append(float(token[0]))
        shape += token.lastgroup or token[0][0]
    if space.choice[[each for each in columns if each < len(space)]].any():
        raise InputError(f"The rule {text!r} names a choice; rules are for numbers.")
    sums: defaultdict[int | None, float] = defaultdict(float)
    term = r"(?:n\*?x|x\*n|x|n)"
    side = rf"[-+]?{term}(?:[-+]{term})*"
    if re.fullmatch("x/x[<>=]n", shape):
        if shape[3] != "=" and columns[1] >= len(space):
            divisors[names[columns[1]]] = text
        elif shape[3] != "=" and space.lower[columns[1]] < 0:
            raise InputError(f"The rule {text!r} divides by a control that can be negative.")
        sums[columns[0]] += 1.0
        sums[columns[1]] -= numbers[0]
    elif re.fullmatch(f"{side}[<>=]{side}", shape):
        for direction, terms in zip((1.0, -1.0), re.split("[<>=]", shape), strict=True):
            for each in re.findall(f"[-+]?{term}", terms):
                factor = (numbers.pop(0) if "n" in each else 1.0) * (-1 if "-" in each else 1)
                sums[columns.pop(0) if "x" in each else None] += direction * factor
    else:
        raise malformed
    coefficients = [sums[column] for column in range(len(names))]
    if not any(coefficients) or not np.isfinite(list(sums.values())).all():
        raise malformed
    if not any(coefficients[: len(space)]):
        raise InputError(f"The rule {text!r} names only context, which cannot be set.")
    bound = -sums[None]
    return [
        *coefficients,
        -math.inf if "<" in shape else bound,
        math.inf if ">" in shape else bound,
    ]
