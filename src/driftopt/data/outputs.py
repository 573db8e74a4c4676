"""What is improved, limited or reported, and the measured columns that it comes from."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.data.formula import Formula, Term


class Outputs:
    """An output is a measured column, an input, or a formula of those and of other formulas.

    `names` has the `wanted` ones, then the other formulas, then the other `measured` columns.
    """

    def __init__(
        self, inputs: Sequence[str], wanted: Sequence[str], formulas: Mapping[str, str] | None
    ) -> None:
        formulas = {} if formulas is None else formulas
        if not isinstance(formulas, Mapping) or not all(isinstance(n, str) and n for n in formulas):
            raise InputError(f"formulas is a dict like {{'cost': '30*gas'}}, not {formulas!r}.")
        for name in formulas.keys() & set(inputs):
            raise InputError(f"{name!r} is a control or context, so a formula needs another name.")
        self.inputs, self.texts = list(inputs), dict(formulas)
        known = [each for each in [*inputs, *wanted, *formulas] if isinstance(each, str)]
        parsed = {name: Formula(name, text, known) for name, text in formulas.items()}
        try:
            order = [*TopologicalSorter({n: f.columns for n, f in parsed.items()}).static_order()]
        except CycleError as error:
            raise InputError(f"The formula for {error.args[1][0]} depends on itself.") from None
        self._formulas = {name: parsed[name] for name in order if name in parsed}
        self._sources: dict[str, list[str]] = {}
        for name, formula in self._formulas.items():
            self._sources[name] = self.sources(formula.columns)
        self.measured = [each for each in self.sources([*wanted, *formulas]) if each not in inputs]
        self.names = list(dict.fromkeys([*wanted, *formulas, *self.measured]))

    def sources(self, names: Iterable[str]) -> list[str]:
        """The inputs and measured columns that these outputs come from."""
        return list(dict.fromkeys(s for name in names for s in self._sources.get(name, [name])))

    def unused(self, wanted: Iterable[str]) -> list[str]:
        """The formulas that are neither among these nor part of another."""
        used = {*wanted, *(name for each in self._formulas.values() for name in each.columns)}
        return [name for name in self.texts if name not in used]

    def computed(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        """The inputs and measured `columns`, and every formula of them."""
        values = dict(columns)
        for name, formula in self._formulas.items():
            values[name] = formula(values)
        return values

    def known_parts(self, inputs: Mapping[str, Array]) -> dict[str, Term]:
        """Of the `inputs` and of every formula, what needs no measurement."""
        terms = {name: Term(values, True) for name, values in inputs.items()}
        for name, formula in self._formulas.items():
            terms[name] = formula.known_part(terms)
        return terms

    def check_measured(self) -> None:
        if not self.measured:
            raise InputError(
                f"Nothing measured bears on {', '.join(self.names)}, so there is nothing to learn. "
                "Add a limit on a measured column, or use one in a formula."
            )

    def check_numbers(self, categories: Collection[str], but: str = "") -> None:
        for name in (each for each in self.names if each != but):
            for source in (each for each in self.sources([name]) if each in categories):
                where = "an objective" if source == name else f"part of the formula for {name}"
                raise InputError(f"{source} holds levels, not numbers, so it cannot be {where}.")

    def directions(self, objectives: Mapping[str, str | float]) -> dict[str, str]:
        """The measured columns behind the objectives, or else all: "min", "max" or "other"."""
        behind = [each for each in self.sources(objectives) if each in self.measured]
        ways = {name: way for name, way in objectives.items() if isinstance(way, str)}
        return {name: ways.get(name, "other") for name in behind or self.measured}
