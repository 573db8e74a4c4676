"""Arithmetic on named columns. A formula is parsed and looked through, never executed."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.data.columns import LARGEST_VALUE
from driftopt.data.rules import NUMBER

MAX_LENGTH = 5_000
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_OF_ONE = {"abs": np.abs, "sqrt": np.sqrt, "exp": np.exp, "log": np.log, "log10": np.log10}
_OF_SEVERAL: dict[str, Callable[..., Any]] = {
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {**_OF_ONE, **_OF_SEVERAL}
_ENDS = r"(?=\s*(?:[-+*/^),]|$))"
_BARE = r"[^-+*/^(),`\"';:=<>{}\[\]\\\n]"


class Term(NamedTuple):
    """The part of a sum that needs no measurement, and whether that is all of it."""

    value: Any
    whole: bool


UNKNOWN = Term(0.0, False)


class Formula:
    """A text like "30*gas + 2*% solids". `columns` are the names in it, in order.

    A name that holds a sign of arithmetic must be among the `known`, or stand in `backticks`.
    """

    def __init__(self, name: str, text: str, known: Iterable[str] = ()) -> None:
        if not isinstance(text, str) or len(text) > MAX_LENGTH:
            raise InputError(
                f"The formula for {name} must be a text like '30*gas + 2*caustic', of at most "
                f"{MAX_LENGTH:,} characters."
            )
        self.name, self.text = name, text
        self.columns: list[str] = []
        # In postfix order: a number, a column, or a function with its number of arguments.
        self._steps: list[float | str | tuple[Callable[..., Any], int]] = []
        source = self._with_plain_names(known)
        try:
            self._take(ast.parse(source, mode="eval").body)
        except (SyntaxError, RecursionError, MemoryError):
            raise self._unreadable() from None
        if not self.columns:
            raise InputError(f"The formula for {name}, {text!r}, names no column.")

    def __call__(self, columns: Mapping[str, Array]) -> Array:
        """The columns broadcast together. The result is NaN where it is not defined."""
        return self.known_part({name: Term(columns[name], True) for name in self.columns}).value

    def known_part(self, terms: Mapping[str, Term]) -> Term:
        """Of "30*gas + 2*NOX" that is 30*gas, if only gas is among the `terms`."""
        stack: list[Term] = []
        with np.errstate(all="ignore"):
            for step in self._steps:
                if isinstance(step, tuple):
                    function, count = step
                    stack[-count:] = [_combined(function, stack[-count:])]
                else:
                    is_name = isinstance(step, str)
                    stack.append(terms.get(str(step), UNKNOWN) if is_name else Term(step, True))
        value, whole = stack[0]
        return Term(np.where(np.abs(value) < LARGEST_VALUE, value, np.nan), whole)

    def _with_plain_names(self, known: Iterable[str]) -> str:
        """The text with c0, c1, ... for its columns, whose own names Python could not parse."""
        names = sorted((each for each in known if not re.fullmatch(NUMBER, each)), key=len)
        token = re.compile(
            rf"\s*(?:`(?P<quoted>[^`]+)`"
            rf"|(?P<known>{'|'.join(map(re.escape, names[::-1])) or '(?!)'}){_ENDS}"
            rf"|(?P<number>{NUMBER})"
            rf"|(?P<sign>\*\*|[-+*/^(),]|(?:{'|'.join(_FUNCTIONS)})\s*\()"
            rf"|(?P<bare>(?![\s._]){_BARE}+(?:(?<= )\([^()]*\)|\[[^\[\]'\"]*\])?){_ENDS})"
        )
        parts, at, text = [], 0, self.text.strip()
        while at < len(text):
            if not (found := token.match(text, at)):
                raise self._unreadable(f" at {text[at:].strip()[:30]!r}")
            at, kind = found.end(), found.lastgroup or ""
            word = found[kind].strip()
            if kind == "number":
                parts.append(repr(min(float(word), 1e308)))
            elif kind == "sign":
                parts.append("".join(word.split()).replace("^", "**"))
            else:
                self.columns += [word] * (word not in self.columns)
                parts.append(f"c{self.columns.index(word)}")
        return " ".join(parts)

    def _take(self, node: ast.expr) -> None:
        match node:
            case ast.Constant(value=float(number)):
                self._steps.append(number)
            case ast.Name(id=name):
                self._steps.append(self.columns[int(name[1:])])
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                self._apply(_OPERATORS[type(operator)], [left, right])
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                self._apply(_OPERATORS[type(sign)], [operand])
            case ast.Call(ast.Name(id=name), [_, *others] as given, []) if name in (
                _OF_SEVERAL if others else _OF_ONE
            ):
                self._apply(_FUNCTIONS[name], given)
            case _:
                raise self._unreadable()

    def _apply(self, function: Callable[..., Any], arguments: list[ast.expr]) -> None:
        for each in arguments:
            self._take(each)
        self._steps.append((function, len(arguments)))

    def _unreadable(self, where: str = "") -> InputError:
        return InputError(
            f"Cannot read the formula for {self.name}, {self.text[:200]!r}{where}. It may hold "
            f"columns, numbers, + - * / ^, brackets and {', '.join(_FUNCTIONS)}. Put a name with "
            "other signs in `backticks`."
        )


def _combined(function: Callable[..., Any], terms: list[Term]) -> Term:
    """A known part passes through whatever is linear in the rest."""
    values, wholes = zip(*terms, strict=True)
    is_linear = (
        function in (np.add, np.subtract, np.negative, np.positive)
        or (function is np.multiply and any(wholes))
        or (function is np.divide and wholes[1])
    )
    return Term(function(*values), all(wholes)) if all(wholes) or is_linear else UNKNOWN
