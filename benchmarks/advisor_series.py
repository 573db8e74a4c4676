"""Verdicts, gains, intervals and delays of the default advisor on logs that are time series.

    python benchmarks/advisor_series.py [PART ...] [--first SEED] [--count LOGS] [--shapes ...]

The parts are `null`, `gain` and `split`. Seeds below 1000 with the bowl are for tuning. Beside the
advisor stand a quadratic regression after prewhitening, and doing nothing.
"""

import argparse
import warnings
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from measure import show
from scipy import stats
from scipy.optimize import minimize

from driftopt import Advisor
from driftopt.problems.series import DISTURBANCES, SHAPES, STEP_SECONDS, Series

REPORTED = SHAPES[1:]
LAGS = range(13)
HARD = {
    "delay": lambda t: t.delay > 0,
    "effect settles": lambda t: t.settling > 0 and t.settles == "effect",
    "inputs settle": lambda t: t.settling > 0 and t.settles == "inputs",
    "result repeated": lambda t: t.laboratory == "repeated",
    "result blank": lambda t: t.laboratory == "blank",
    "feedback": lambda t: t.feedback,
    "optimum drifts": lambda t: t.drift == "steady",
    "optimum jumps": lambda t: t.drift == "jump",
    "shutdowns": lambda t: t.shutdowns != "none",
    "typing errors": lambda t: t.typos,
    "gaps": lambda t: t.gaps,
}
GROUPS = {
    "none of the traits below": lambda t: not any(test(t) for test in HARD.values()),
    **HARD,
    "one export": lambda t: t.chunks == 1,
    "several chunks": lambda t: t.chunks > 1,
    "under 1,000 rows": lambda t: t.rows < 1000,
    "4 or 5 controls": lambda t: t.controls > 3,
}


@dataclass
class Answer:
    """What a method says. Intervals are (low, high), and the delay is in hours."""

    moved: bool
    current: dict
    settings: dict
    reading: tuple | None = None
    gain: tuple | None = None
    delay: float | None = None


def case(seed, shapes=REPORTED, **options):
    """The log of a seed. Shapes and disturbances take turns, so that each gets its share."""
    turn = {"shape": shapes[seed % len(shapes)]}
    turn["disturbance"] = DISTURBANCES[seed % len(DISTURBANCES)]
    return Series(seed, **turn | options)


def advisor_for(series, timed=False):
    time = "stamp" if timed else None
    advisor = Advisor(series.space, series.objectives, list(series.context), time=time)
    for chunk in series.chunks():
        advisor.add(chunk)
    return advisor


def advisor(series, timed):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        advice = advisor_for(series, timed).recommend()
    reading, gain = advice.predicted["cost"], advice.gain["cost"]
    found = advice.delays.get("cost")
    delay = found.delay / (STEP_SECONDS if timed else 1) if found else 0.0
    intervals = (reading.low, reading.high), (gain.low, gain.high)
    return Answer(advice.verdict == "move", advice.current, advice.settings, *intervals, delay)


def nothing(series, timed):
    return Answer(False, series.current, series.current)


def prewhitened(X, y):
    """Iterated Cochrane-Orcutt: coefficients, their covariance, and the innovations' variance."""
    memory = 0.0
    for _ in range(20):
        A, b = X[1:] - memory * X[:-1], y[1:] - memory * y[:-1]
        inverse = np.linalg.pinv(A.T @ A, hermitian=True)
        beta = inverse @ (A.T @ b)
        e = y - X @ beta
        before, memory = memory, np.clip(e[1:] @ e[:-1] / (e[:-1] @ e[:-1]), -0.99, 0.999)
        if abs(memory - before) < 1e-3:
            break
    variance = ((b - A @ beta) ** 2).sum() / (len(b) - len(beta))
    return beta, variance * inverse, variance


def regression(series, timed):
    """A competent user: clean the log, fit a quadratic at the best lag, move if significant."""
    log, space, n = series.log, series.space, len(series.space)
    y, X = log["cost"], np.column_stack([log[name] for name in [*space.names, *series.context]])
    hours = np.arange(len(y))
    if timed:
        hours = np.round((log["stamp"] - log["stamp"][0]) / np.timedelta64(1, "h"))
    unit = space.to_unit(X[:, :n])
    absurd = np.abs(y / np.nanmedian(y) - 1) > 0.75
    sound = ~absurd & (np.abs(unit - 0.5) < 0.501).all(axis=1)
    # A blank result between two absurd ones, or after the last, is part of the shutdown.
    known = np.flatnonzero(np.isfinite(y))
    sound &= np.isfinite(y) | (np.interp(np.arange(len(y)), known, absurd[known]) < 1)
    read = sound & np.isfinite(y) & (np.diff(y, prepend=np.nan) != 0)
    centre, spread = X[sound].mean(axis=0), X[sound].std(axis=0)
    Z, y = (X[sound] - centre) / spread, y[read]
    pairs = np.array(list(combinations_with_replacement(range(Z.shape[1] + 1), 2)))

    def terms(rows):
        rows = np.column_stack([rows, np.ones(len(rows))])
        return rows[:, pairs[:, 0]] * rows[:, pairs[:, 1]]

    def lagged(lag):
        rows = np.searchsorted(hours[sound], hours[read] - lag, side="right") - 1
        return terms(Z[np.maximum(rows, 0)])

    fits = [prewhitened(lagged(lag), y) for lag in LAGS]
    lag = min(LAGS, key=lambda lag: fits[lag][2])
    beta, covariance, _ = fits[lag]

    def at(z):
        return terms([np.concatenate([z, Z[-1, n:]])])[0]

    box = np.quantile(Z[:, :n], [0.01, 0.99], axis=0).T
    starts = (Z[-1, :n], np.zeros(n), Z[np.argmin(terms(Z) @ beta), :n])
    found = [minimize(lambda z: at(z) @ beta, start, bounds=box) for start in starts]
    best = min(found, key=lambda each: each.fun).x
    step = at(Z[-1, :n]) - at(best)
    gain, margin = step @ beta, 1.645 * np.sqrt(step @ covariance @ step)
    # The lag and the optimum were both picked, so the controls must also pass an F test together.
    own = pairs[:, 0] < n
    F = beta[own] @ np.linalg.pinv(covariance[np.ix_(own, own)]) @ beta[own] / own.sum()
    chance = stats.f.sf(F, own.sum(), len(y) - len(beta)) * len(LAGS)
    moved = bool(gain > margin and chance < 0.05)
    chosen = best if moved else Z[-1, :n]
    # The next readings: the recent residuals' level, give or take how that has erred before.
    residuals, width = y - lagged(lag) @ beta, max(len(y) // 20, 2)
    recent = np.convolve(residuals, np.ones(width) / width, "valid")
    errors = residuals[2 * width - 1 :] - recent[:-width]
    reading = at(chosen) @ beta + recent[-1] + np.quantile(errors, [0.05, 0.95])
    current, settings = (space.decode(z * spread[:n] + centre[:n]) for z in (Z[-1, :n], chosen))
    return Answer(moved, current, settings, tuple(reading), (gain - margin, gain + margin), lag)


METHODS = {"advisor": advisor, "regression": regression, "nothing": nothing}


def outcome(series, method="advisor", time="gaps"):
    """One method on one log. It gets the stamps "always", "never", or if the log has "gaps"."""
    answer = METHODS[method](series, time == "always" or (time == "gaps" and series.traits.gaps))
    gained = series.gain(series.current, answer.settings) if answer.moved else 0.0
    result = {
        "seed": series.seed,
        "traits": series.traits,
        "moved": answer.moved,
        "gained": gained / series.deviation,
        "found": answer.moved and gained >= 2 / 3 * series.attainable,
        "harmed": gained < 0,
        "readings covered": np.nan,
        "gain covered": np.nan,
        "delay error": np.nan if answer.delay is None else answer.delay - series.traits.delay,
    }
    if answer.reading:
        (low, high), fresh = answer.reading, series.readings(answer.settings)
        result["readings covered"] = np.mean((low <= fresh) & (fresh <= high))
    if answer.moved:
        low, high = answer.gain
        result["gain covered"] = low <= series.gain(answer.current, answer.settings) <= high
    return result


def run(logs, methods=tuple(METHODS), time="gaps"):
    """Each method's outcomes on the logs."""
    return {method: [outcome(series, method, time) for series in logs] for method in methods}


def line(label, results, value, where=lambda traits: True, unit="%", **targets):
    """The mean of `value`, a key or a function: the first method's, and the others' in brackets."""
    means = {}
    for method, outcomes in results.items():
        chosen = [each for each in outcomes if where(each["traits"])]
        values = np.array([value(e) if callable(value) else e[value] for e in chosen], dtype=float)
        if len(values := values[np.isfinite(values)]):
            means[method] = values.mean() * (100 if unit == "%" else 1), len(values)
    if means:
        (first, (mean, count)), *others = means.items()
        rest = ", ".join(f"{method} {each:.3g}" for method, (each, _) in others)
        text = f"{label} ({rest}): {first}" if rest else f"{label}: {first}"
        show(f"{text}, of {count}", mean, unit, **(targets if first == "advisor" else {}))


def having(name, value):
    return lambda traits: getattr(traits, name) == value


def null(seeds, shapes, methods, time):
    print("No effect: the share of `move`")
    logs = [case(seed, shapes, gain=0) for seed in seeds]
    results = run(logs, [method for method in methods if method != "nothing"], time)
    line("all", results, "moved", at_most=5)
    for kind in DISTURBANCES:
        line(f"  {kind}", results, "moved", having("disturbance", kind), at_most=5)
    for label, test in GROUPS.items():
        line(f"  {label}", results, "moved", test)
    line("readings covered", results, "readings covered", at_least=85, at_most=95)


def gain(seeds, shapes, methods, time):
    print("A gain of 2.5 deviations: the share of `move` to within a third of it")
    results = run([case(seed, shapes) for seed in seeds], methods, time)
    line("all", results, "found", at_least=85)
    active = {method: each for method, each in results.items() if method != "nothing"}
    for label, test in GROUPS.items():
        line(f"  {label}", active, "found", test)
    for name in ("shape", "motion", "disturbance"):
        for value in sorted({getattr(e["traits"], name) for e in results[methods[0]]}):
            line(f"  {name} {value}", active, "found", having(name, value))
    line("move", results, "moved")
    line("mean gain", results, "gained", unit="dev")
    line("harmful move", results, "harmed")
    line("  with feedback", active, "harmed", HARD["feedback"], at_most=0)
    for key in ("readings covered", "gain covered"):
        line(key, active, key, at_least=85, at_most=95)
        for shape in shapes:
            line(f"  {shape}", active, key, having("shape", shape))

    def near(each):
        return abs(error) <= 1 if np.isfinite(error := each["delay error"]) else np.nan

    print("The delay, found to within an hour")
    line("  no delay", active, near, lambda t: not t.delay and not t.settling)
    line("  a delay", active, near, lambda t: t.delay and not t.settling)
    line("  any, with settling", active, near, lambda t: t.settling)


def split(seeds, shapes, methods, time):
    print("One long export against the same log in ten chunks")
    results = {
        label: [outcome(case(seed, shapes, chunks=count), methods[0], time) for seed in seeds]
        for label, count in (("one", 1), ("ten", 10))
    }
    line("found", results, "found")
    line("  if the optimum moves", results, "found", lambda t: t.drift != "none")
    line("harmful move", results, "harmed")
    more = [a["gained"] - b["gained"] for a, b in zip(*results.values(), strict=True)]
    show(
        f"gain of one less that of ten, standard error {stats.sem(more):.2g}", np.mean(more), "dev"
    )


PARTS = {"null": null, "gain": gain, "split": split}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--count", type=int, default=180)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=REPORTED)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--time", choices=["gaps", "always", "never"], default="gaps")
    given = parser.parse_args()
    for part in given.parts:
        seeds = range(given.first, given.first + given.count)
        PARTS[part](seeds, given.shapes, given.methods, given.time)
