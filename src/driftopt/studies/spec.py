"""The keys of a study and of its entries, and the checks that need none of the user's code."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from driftopt.core.errors import InputError, check_number, unknown
from driftopt.running.user_files import names_a_file
from driftopt.studies.metrics import METRICS

MAX_RUNS = 1_000_000
_COLUMNS = ("problem", "setting", "method", "seed", "environment", "generations", "failures")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Entry(_Strict):
    """A built-in name or "file.py:name". From Python, `name` may be the object itself."""

    name: Any
    label: str = ""
    options: dict[str, Any] = {}
    version: str | int | None = None  # change it when something outside the code has changed

    @property
    def title(self) -> str:
        """The label, or one made of the name and the options."""
        if self.label:
            return self.label
        name = self.name
        if not isinstance(name, str):
            name = getattr(name, "name", None) or getattr(name, "__name__", type(name).__name__)
        return f"{name} ({_spelled(self.options)})" if self.options else str(name)


class Setting(_Strict):
    """How the problem changes, and what a method may spend. What is left out has its default."""

    label: str = ""
    n_t: Annotated[int | float, Field(gt=0)] | None = None
    # Tracking, as in `driftopt.track`.
    clock: Literal["evaluations", "generations"] | None = None
    changes: int | None = Field(default=None, ge=1)
    first: int | None = Field(default=None, ge=1)
    length: int | list[int] | None = None
    population: int | None = Field(default=None, ge=1)
    announce: bool | None = None
    budget: int | None = Field(default=None, ge=1)
    predict: bool | None = None
    confidence: float | None = None
    # Advising.
    chunks: int | None = Field(default=None, ge=1, le=100_000)
    rows: int | None = Field(default=None, ge=2, le=1_000_000)

    @property
    def values(self) -> dict[str, Any]:
        return self.model_dump(exclude={"label"}, exclude_none=True)

    @property
    def title(self) -> str:
        return self.label or _spelled(self.values) or "default"


class MethodEntry(Entry):
    setting: Setting | None = None  # overrides every setting; the method is then shown, not ranked


class ProblemEntry(Entry):
    reference_point: list[float] | None = None  # for the hypervolume, where no front is known
    direction: Literal["min", "max"] | None = None  # advising: overrides the problem's own


class MetricEntry(Entry):
    direction: Literal["min", "max"] = "min"

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.name, str) and not names_a_file(self.name)


class PrintedRow(_Strict):
    """A row of a published table, in the order of the table's methods."""

    problem: str
    setting: str | None = None
    values: list[str]


class TableSpec(_Strict):
    """One table of the report. An empty list of labels means all of them."""

    metric: str
    title: str = ""
    methods: list[str] = []
    problems: list[str] = []
    settings: list[str] = []
    printed: list[PrintedRow] = []
    figures: bool | list[str] = False  # or the problems to draw


class StudySpec(_Strict):
    """The keys that `Study` documents."""

    title: str = "Study"
    description: str = ""
    job: Literal["track", "advise"] = "track"
    methods: list[MethodEntry] = Field(min_length=1)
    problems: list[ProblemEntry] = Field(min_length=1)
    settings: list[Setting] = Field([Setting()], min_length=1)
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(list(range(1, 11)), min_length=1)
    metrics: list[MetricEntry] = []
    control: str | None = None
    test: Literal["rank-sum", "signed-rank"] = "rank-sum"
    level: float = Field(0.05, ge=1e-12, le=0.5)
    tables: list[TableSpec] = []
    results: Path | None = Field(None, strict=False)
    folder: Path = Field(Path(), strict=False)  # where "file.py:name" is looked for

    def __init__(self, **entries: Any) -> None:
        try:
            super().__init__(**entries)
        except ValidationError as error:
            raise InputError("\n".join(map(_explain, error.errors()[:10]))) from None
        self._check_labels()

    @field_validator("methods", "problems", "metrics", mode="before")
    @classmethod
    def _as_entries(cls, given: Any) -> Any:
        """Accept bare names and objects, and a mapping from labels to them."""

        def entry(item: Any) -> Any:
            return dict(item) if isinstance(item, dict | Entry) else {"name": item}

        if isinstance(given, Mapping):
            if "name" in given:
                return [given]
            return [
                {"name": label} | entry(item) | {"label": label} for label, item in given.items()
            ]
        return [entry(item) for item in (given if isinstance(given, list | tuple) else [given])]

    @field_validator("settings", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, dict | Setting) else given

    @field_validator("seeds", mode="before")
    @classmethod
    def _as_seeds(cls, given: Any) -> Any:
        if not hasattr(given, "__len__") or isinstance(given, str):
            return list(range(1, check_number("seeds", given, 1, MAX_RUNS, whole=True) + 1))
        return [check_number("a seed", seed, whole=True) for seed in given]

    def _check_labels(self) -> None:
        methods = [each.title for each in self.methods]
        problems = [each.title for each in self.problems]
        settings = [each.title for each in self.settings]
        metrics = [each.title for each in self.metrics]
        axes = {"method": methods, "problem": problems, "setting": settings, "metric": metrics}
        for kind, labels in (axes | {"seed": self.seeds}).items():
            label, count = Counter(labels).most_common(1)[0] if labels else (None, 0)
            if count > 1:
                advice = "" if kind == "seed" else " Give each its own label."
                raise InputError(f"The {kind} {label!r} is listed {count} times.{advice}")
        runs = len(methods) * len(problems) * len(settings) * len(self.seeds)
        if runs > MAX_RUNS:
            raise InputError(f"This study has {runs:,} runs; the limit is {MAX_RUNS:,}.")
        _check_among("control", [self.control], methods)
        for metric in self.metrics:
            _check_metric(metric)
        for table in self.tables:
            _check_among("metric", [table.metric], [*METRICS, *metrics])
            drawn = table.figures if isinstance(table.figures, list) else []
            _check_among("method in a table", table.methods, methods)
            named = [*table.problems, *drawn, *(row.problem for row in table.printed)]
            _check_among("problem in a table", named, problems)
            named = [*table.settings, *(row.setting for row in table.printed if row.setting)]
            _check_among("setting in a table", named, settings)


def _check_metric(entry: MetricEntry) -> None:
    if entry.is_built_in:
        _check_among("metric", [entry.name], list(METRICS))
        if entry.title != entry.name or entry.direction != "min":
            raise InputError(f"The built-in metric {entry.name} takes only a name.")
    elif entry.title in {*METRICS, *(each.curve for each in METRICS.values()), *_COLUMNS}:
        raise InputError(
            f"The results have a column {entry.title}. Give your metric another label."
        )


def _check_among(kind: str, labels: list[Any], known: list[str]) -> None:
    for label in labels:
        if label is not None and label not in known:
            raise unknown(kind, label, known)


def _spelled(options: dict[str, Any]) -> str:
    return ", ".join(
        f"{key}={value if isinstance(value, str | int | float | list) else type(value).__name__}"
        for key, value in options.items()
    )


def _explain(error: Any) -> str:
    """One of pydantic's findings, in the study file's terms."""
    holders: dict[str, type[BaseModel]] = {
        "methods": MethodEntry,
        "problems": ProblemEntry,
        "metrics": MetricEntry,
        "settings": Setting,
        "setting": Setting,
        "tables": TableSpec,
        "printed": PrintedRow,
    }
    holder, places = StudySpec, []
    for step in error["loc"]:
        if isinstance(step, int):
            places.append(f"entry {step + 1}")
        elif error["type"] == "extra_forbidden" and len(places) == len(error["loc"]) - 1:
            place = f"{', '.join(places)}: " if places else ""
            hint = " Options go in options = {...}." if issubclass(holder, Entry) else ""
            return f"{place}{unknown('key', step, holder.model_fields)}{hint}"
        elif step in holder.model_fields:
            places.append(step)
            holder = holders.get(step, holder)  # type: ignore[assignment]
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "missing":
        return f"{', '.join(places)} is missing."
    return f"{', '.join(places)}: {error['msg']} (found {error['input']!r})."
