"""Walk forward through a log: predict each chunk from the ones before it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from driftopt.advising.advisor import Advisor
from driftopt.advising.parts import Band
from driftopt.advising.record import Record
from driftopt.advising.scaling import UnitCube
from driftopt.core.arrays import Array
from driftopt.core.compiled import one_blas_thread
from driftopt.core.errors import InputError, check_number

CAVEAT = (
    "A backtest measures prediction only. Logs cannot prove that the advice is better than what "
    "was done, and an effect seen in logs need not be a cause: try a change on a small scale first."
)
MAX_STEPS = 50
SCORED_ROWS = 5_000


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

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def backtest(
    advisor: Advisor,
    *,
    max_steps: int = MAX_STEPS,
    on_step: Callable[[int, int], None] | None = None,
) -> Backtest:
    """Score `advisor`'s model on its own chunks. `on_step` gets (steps done, steps in all)."""
    record, method = advisor.record, advisor.recipe.name
    check_number("max_steps", max_steps, 1, whole=True)
    later = len(record.chunks) - 1
    if later < 1:
        raise InputError("A backtest needs two or more chunks: it predicts each from those before.")
    tested = np.linspace(later, 1, min(later, max_steps)).round().astype(int)[::-1].tolist()
    notes = []
    if len(tested) < later:
        notes.append(f"{len(tested)} evenly spaced chunks of {later:,} were predicted.")
    if any(record.chunks[index].rows > SCORED_ROWS for index in tested):
        notes.append(f"Larger chunks were scored on {SCORED_ROWS:,} evenly spaced rows.")
    steps = []
    for index in tested:
        chunk = record.chunks[index]
        inputs, actual = np.hsplit(chunk.spaced(SCORED_ROWS), [len(record.inputs)])
        with one_blas_thread():
            bands = {method: advisor.surrogate(index).measurements(inputs, ahead=1)}
            bands |= _baselines(record.until(index), inputs)
        scores = {
            target: {name: _score(band, actual, i) for name, band in bands.items()}
            for i, target in enumerate(record.targets)
        }
        steps.append(Step(chunk.label, len(actual), scores))
        if on_step:
            on_step(len(steps), len(tested))
    overall = {
        target: {name: _pooled(steps, target, name) for name in by_name}
        for target, by_name in steps[0].scores.items()
    }
    findings = [_finding(target, method, by_name) for target, by_name in overall.items()]
    return Backtest(method, overall, steps, findings, notes)


def _baselines(past: Record, inputs: Array) -> dict[str, Band]:
    """What can be said without a model of the drift, with intervals from past residuals."""
    split, cube = [len(past.inputs)], UnitCube(past)
    share = max(SCORED_ROWS * 10 // len(past.chunks), 1)
    X, Y = np.hsplit(np.vstack([chunk.spaced(share) for chunk in past.chunks]), split)
    latest = past.chunks[-1].values[:, split[0] :]
    centre = cube(X).mean(axis=0)
    slopes = np.linalg.lstsq(cube(X) - centre, Y - Y.mean(axis=0), rcond=1e-8)[0]

    def linear(rows: Array) -> Array:
        return (cube(rows) - centre) @ slopes + Y.mean(axis=0)

    def band(value: Array, residuals: Array) -> Band:
        value = np.broadcast_to(value, (len(inputs), Y.shape[1]))
        return Band(value, *(value + each for each in np.quantile(residuals, [0.05, 0.95], axis=0)))

    return {
        "last value": band(latest[-1], latest - latest[-1]),
        "last chunk's mean": band(latest.mean(axis=0), latest - latest.mean(axis=0)),
        "mean of all chunks": band(Y.mean(axis=0), Y - Y.mean(axis=0)),
        "linear fit": band(linear(inputs), Y - linear(X)),
    }


def _score(band: Band, actual: Array, column: int) -> Score:
    errors = (band.value - actual)[:, column]
    coverage = None
    if band.low is not None and band.high is not None:
        coverage = float(((band.low <= actual) & (actual <= band.high))[:, column].mean())
    return Score(float(np.sqrt(np.mean(errors**2))), float(np.abs(errors).mean()), coverage)


def _pooled(steps: list[Step], target: str, name: str) -> Score:
    scores = [step.scores[target][name] for step in steps]

    def mean(values: list[Any]) -> float:
        return float(np.average(values, weights=[step.rows for step in steps]))

    return Score(
        mean([each.rmse**2 for each in scores]) ** 0.5,
        mean([each.mae for each in scores]),
        None if scores[0].coverage is None else mean([each.coverage for each in scores]),
    )


def _finding(target: str, method: str, scores: dict[str, Score]) -> str:
    rival = min((name for name in scores if name != method), key=lambda name: scores[name].rmse)
    ours, theirs = scores[method].rmse, scores[rival].rmse
    relation = "better than" if ours < 0.95 * theirs else "no better than"
    return (
        f"{target}: {method} predicts {relation} the best naive baseline, the {rival} "
        f"(RMSE {ours:.4g} against {theirs:.4g})."
    )
