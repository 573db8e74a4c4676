"""Walk forward through a log: predict each chunk from the ones before it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from driftopt.advising.advisor import Advisor
from driftopt.advising.parts import Band
from driftopt.advising.record import Chunk, Record
from driftopt.advising.scaling import UnitCube
from driftopt.advising.skill import Skill
from driftopt.advising.stretches import in_stretches
from driftopt.core.arrays import Array
from driftopt.core.compiled import one_blas_thread
from driftopt.core.errors import InputError, check_number
from driftopt.core.sampling import evenly_spaced

CAVEAT = (
    "A backtest measures prediction only. Logs cannot prove that the advice is better than what "
    "was done, and an effect seen in logs need not be a cause: try a change on a small scale first."
)
MAX_STEPS = 50
SCORED_ROWS = 5_000
STRETCHES, FEWEST = 5, 10  # of a log that is one chunk; readings in each


@dataclass(frozen=True)
class Score:
    rmse: float
    mae: float
    coverage: float | None
    """The share of measurements inside the 90 % interval, if the predictor gives one."""


Scores = dict[str, dict[str, Score]]
"""By target, then by predictor: the method first, then the naive baselines."""


@dataclass(frozen=True)
class Step:
    label: str
    rows: int
    scores: Scores


@dataclass(frozen=True)
class Backtest:
    method: str
    scores: Scores
    """Over the rows of all steps."""
    steps: list[Step]
    findings: list[str]
    """For each target, a sentence on how the method compares with the best baseline."""
    notes: list[str]
    caveat: str = CAVEAT
    skills: dict[str, Skill] = field(default_factory=dict)
    """Whether the controls help to predict each target. `auto` promises no gain without that."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def backtest(
    advisor: Advisor,
    *,
    max_steps: int = MAX_STEPS,
    on_step: Callable[[int, int], None] | None = None,
) -> Backtest:
    """Predict each of an advisor's chunks from those before it, beside naive baselines.

    Args:
        advisor: It stays as it is. A log of one chunk is cut into stretches.
        max_steps: The most chunks to predict; they are evenly spaced.
        on_step: Is called with the steps done and the steps in all.

    Returns:
        The `scores` by result and predictor, those of each of the `steps`, and `findings` in words.

    Raises:
        InputError: If the log is too short to predict one part of it from another.

    Example:
        >>> advisor = driftopt.Advisor(driftopt.Space({"feed": (0, 1)}), {"cost": "min"})
        >>> for feed in np.random.default_rng(1).random((2, 20)):
        ...     advisor.add({"feed": feed, "cost": (feed - 0.7) ** 2})
        >>> scores = driftopt.advising.backtest.backtest(advisor).scores["cost"]
        >>> scores["auto"].rmse < scores["linear fit"].rmse
        True
    """
    check_number("max_steps", max_steps, 1, whole=True)
    whole, notes = advisor, []
    count = min(STRETCHES, min(advisor.record.readings().values()) // FEWEST)
    if len(advisor.chunks) == 1 and count > 1:
        advisor = in_stretches(advisor, np.arange(1, count) / count)
        notes.append(f"The log is one chunk, so it was cut into {len(advisor.chunks)} stretches.")
    record, method = advisor.record, advisor.recipe.name
    chunks = _usable_chunks(record)
    is_read = [~np.isnan(chunk.values[:, len(record.inputs) :]) for chunk in chunks]
    has = np.array([each.any(axis=0) for each in is_read]).reshape(-1, len(record.targets))
    testable = 1 + np.flatnonzero(has.cumsum(axis=0)[:-1].all(axis=1) & has[1:].any(axis=1))
    if not (later := len(testable)):
        raise InputError(
            "A backtest needs two or more chunks with readings, or one with at least "
            f"{2 * FEWEST} of each result: it predicts the later rows from those before."
        )
    tested = testable[np.linspace(later - 1, 0, min(later, max_steps)).round().astype(int)[::-1]]
    if len(tested) < later:
        notes.append(f"{len(tested)} evenly spaced chunks of {later:,} were predicted.")
    if any(record.chunks[index].rows > SCORED_ROWS for index in tested):
        notes.append(f"Larger chunks were scored on {SCORED_ROWS:,} evenly spaced rows.")
    steps = []
    for index in tested.tolist():
        chunk = chunks[index]
        rows = np.flatnonzero(is_read[index].any(axis=1))
        rows = rows[evenly_spaced(len(rows), SCORED_ROWS)]
        inputs, actual = np.hsplit(chunk.values[rows], [len(record.inputs)])
        causes = replace(chunk, values=chunk.values[:, : len(record.inputs)])
        with one_blas_thread():
            bands = {method: advisor.surrogate(index).forecast(causes, rows)}
            bands |= _baselines(record.until(index), chunks[:index], inputs)
        scores = {
            target: {name: _score(band, actual, i) for name, band in bands.items()}
            for i, target in enumerate(record.targets)
            if not np.isnan(actual[:, i]).all()
        }
        steps.append(Step(chunk.label, len(actual), scores))
        if on_step:
            on_step(len(steps), len(tested))
    overall = {
        target: {name: _pooled(steps, target, name) for name in bands}
        for target in record.targets
        if any(target in step.scores for step in steps)
    }
    with one_blas_thread():
        skills = whole.surrogate().skills()
    findings = [_finding(name, method, each, skills.get(name)) for name, each in overall.items()]
    return Backtest(method, overall, steps, findings, notes, skills=skills)


def _usable_chunks(record: Record) -> list[Chunk]:
    """Without shutdowns and mistyped rows."""
    ends = np.cumsum([chunk.rows for chunk in record.chunks])
    return [
        Chunk(each.label, each.values[kept], times=None if each.times is None else each.times[kept])
        for each, kept in zip(record.chunks, np.split(record.screening.usable, ends), strict=False)
    ]


def _baselines(past: Record, chunks: list[Chunk], inputs: Array) -> dict[str, Band]:
    """What can be said without a model of the drift, with intervals from past residuals."""
    cube, n = UnitCube(past), len(past.inputs)
    share, found = max(SCORED_ROWS * 10 // len(chunks), 1), defaultdict(list)
    for column in range(n, len(past.names)):
        read = [Chunk("", each.values[~np.isnan(each.values[:, column])]) for each in chunks]
        rows = np.vstack([each.spaced(share) for each in read])
        X, y = cube(rows[:, :n]), rows[:, column]
        latest, centre = next(each for each in read[::-1] if each.rows).values[:, column], X.mean(0)
        slopes = np.linalg.lstsq(X - centre, y - y.mean(), rcond=1e-8)[0]
        fitted, later = ((each - centre) @ slopes + y.mean() for each in (X, cube(inputs)))
        for name, value, residuals in (
            ("last value", latest[-1], latest - latest[-1]),
            ("last chunk's mean", latest.mean(), latest - latest.mean()),
            ("mean of all chunks", y.mean(), y - y.mean()),
            ("linear fit", later, y - fitted),
        ):
            ends = np.append(0.0, np.quantile(residuals, [0.05, 0.95]))
            found[name].append(ends[:, None] + value + np.zeros(len(inputs)))
    return {name: Band(*np.stack(each, axis=2)) for name, each in found.items()}


def _score(band: Band, actual: Array, column: int) -> Score:
    read = ~np.isnan(actual[:, column])
    errors = (band.value - actual)[read, column]
    coverage = None
    if band.low is not None and band.high is not None:
        coverage = float(((band.low <= actual) & (actual <= band.high))[read, column].mean())
    return Score(float(np.sqrt(np.mean(errors**2))), float(np.abs(errors).mean()), coverage)


def _pooled(steps: list[Step], target: str, name: str) -> Score:
    steps = [step for step in steps if target in step.scores]
    scores = [step.scores[target][name] for step in steps]

    def mean(values: list[Any]) -> float:
        return float(np.average(values, weights=[step.rows for step in steps]))

    return Score(
        mean([each.rmse**2 for each in scores]) ** 0.5,
        mean([each.mae for each in scores]),
        None if scores[0].coverage is None else mean([each.coverage for each in scores]),
    )


def _finding(target: str, method: str, scores: dict[str, Score], skill: Skill | None) -> str:
    rival = min((name for name in scores if name != method), key=lambda name: scores[name].rmse)
    ours, theirs = scores[method].rmse, scores[rival].rmse
    relation = "better than" if ours < 0.95 * theirs else "no better than"
    finding = (
        f"{target}: {method} predicts {relation} the best naive baseline, the {rival} "
        f"(RMSE {ours:.4g} against {theirs:.4g})."
    )
    if skill is None:
        return finding
    outcome = "may rest on them" if skill.shown else "promises no gain"
    return f"{finding} From one reading to the next, {skill}, so the advice {outcome}."
