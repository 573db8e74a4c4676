"""One run of an advising method: a chunk arrives, advice is given, and the truth scores it."""

from inspect import signature
from typing import Any

import numpy as np

from driftopt.advising.advisor import Advisor
from driftopt.advising.parts import Recipe
from driftopt.advising.recipes import METHODS
from driftopt.core.errors import InputError, lookup, unknown
from driftopt.core.options import configure
from driftopt.core.sampling import latin_hypercube
from driftopt.problems.catalogue import as_problem
from driftopt.problems.plants import Plant
from driftopt.problems.problem import Problem

KEYS = ("chunks", "rows", "n_t", "direction")
MEANS = {"value": "value", "error": "error"}
OFFERED = ("settings", "context", "value", "error", "chunk", "problem")  # to a user's metric
FIRST_SCORED = 0
CENTRE = "centre"  # the baseline that answers with the middle of the box, whatever the data
_SAMPLES = 0x53414D50  # keeps the samples' random stream apart from the problem's and the method's


def method_for(name: Any, options: dict[str, Any]) -> Recipe | str:
    """Each option of a built-in method goes to the part that has it."""
    if isinstance(name, Recipe):
        return name
    methods: dict[str, Recipe | str] = {**METHODS, CENTRE: CENTRE}
    return configure(name, lookup("method", name, methods), options, own=False)


def problem_for(given: Any, options: dict[str, Any]) -> Problem | Plant:
    if given == "plant":
        known = signature(Plant).parameters
        if strange := options.keys() - {*known, "n_t"}:
            raise unknown("option of plant:", min(strange), known)
        return Plant(**{key: each for key, each in options.items() if key in known})
    return given if isinstance(given, Plant) else as_problem(given, **options)


class AdvisingRun:
    """A plant brings its own logs. A `Problem` is sampled by Latin hypercube, 3 rows a variable."""

    def __init__(
        self,
        problem: Problem | Plant,
        method: Recipe | str,
        seed: int,
        *,
        chunks: int | None = None,
        rows: int | None = None,
        n_t: float | None = None,
        direction: str | None = None,
    ) -> None:
        self.problem, self.seed = problem, seed
        if isinstance(problem, Plant):
            self.chunks, self.context = chunks or 12, problem.context
            problem.rows = rows or problem.rows
            objectives: dict[str, Any] = problem.objectives
        elif len(problem.objectives) > 1 or problem.n_constrained:
            raise InputError("An advising study needs one objective and no constraints.")
        else:
            self.chunks, self.context = chunks or 50, []
            self.rows = rows or 3 * len(problem.space)
            self.n_t = n_t or problem.schedule.get("n_t", 10)
            objectives = problem.objectives.to_json()
        ((self.target, own),) = objectives.items()
        self.sign = -1 if (direction or own) == "max" else 1
        self._to_hit = None if direction or isinstance(own, str) else own
        goal = {self.target: direction or own}
        self.advisor = (
            None
            if method == CENTRE
            else Advisor(problem.space, goal, self.context, None, method, seed)
        )

    def execute(self) -> dict[str, list[float]]:
        """For each chunk: the rows it held, the true value at the advice, and its error.

        With a value to hit, the value is the distance from it.
        """
        space = self.problem.space
        self._advised: list[dict[str, Any]] = []
        settings = space.decode(space.from_unit(np.full(len(space), 0.5)))
        for k in range(self.chunks):
            chunk = self._chunk(k)
            context = {name: chunk[name][-1] for name in self.context}
            if self.advisor:
                self.advisor.add(chunk)
                settings = self.advisor.recommend(context).settings
            spent = len(chunk[self.target]) if self.advisor else 0
            value, error = self._score(settings, context, k)
            advice = {"chunk": k, "settings": settings, "context": context, "problem": self.problem}
            self._advised.append(advice | {"evaluations": spent, "value": value, "error": error})
        names = ("evaluations", "value", "error")
        return {name: [each[name] for each in self._advised] for name in names}

    def delivered(self) -> list[dict[str, Any]]:
        """After `execute`: for each chunk, what is `OFFERED`."""
        return self._advised

    def fronts(self) -> None:
        """Advice has none."""

    def _chunk(self, k: int) -> dict[str, Any]:
        if isinstance(self.problem, Plant):
            return self.problem.chunk(k)
        space, rng = self.problem.space, np.random.default_rng([self.seed, k, _SAMPLES])
        X = space.from_unit(latin_hypercube(rng, self.rows, len(space)))
        return space.decode(X) | {self.target: self.problem.evaluate(X, k / self.n_t)[:, 0]}

    def _score(self, settings: dict, context: dict, k: int) -> tuple[float, float]:
        problem = self.problem
        if isinstance(problem, Plant):
            value = problem.truth(settings, context, k)[self.target]
            return float(value), float(problem.regret(settings, context, k))
        t = k / self.n_t
        value = float(problem.exact(problem.space.encode(settings), t)[0, 0])
        if self._to_hit is not None:
            return abs(value - self._to_hit), np.nan
        return value, abs(value - problem.front(t)[0, 0]) if problem.has_front else np.nan


RUN = AdvisingRun
