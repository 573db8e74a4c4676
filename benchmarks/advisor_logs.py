"""`auto` on the turbine and flotation logs: backtests, false moves, and nearness to the data.

    python benchmarks/advisor_logs.py DATA_FOLDER [PART ...] [--baselines FILE] [--offsets N]

The parts are `backtests`, `rotated` and `nearness`. `baselines` scores boosting and ridge alone.
"""

import argparse
import warnings
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import polars as pl
from advisor_cache import remembered
from measure import show

from driftopt import Advisor, Space
from driftopt.advising.backtest import SCORED_ROWS, backtest


@dataclass(frozen=True)
class Log:
    chunks: list
    controls: list
    context: list
    target: str
    time: str | None = None

    def advisor(self):
        rows = pl.concat(self.chunks)
        space = Space({name: (rows[name].min(), rows[name].max()) for name in self.controls})
        advisor = Advisor(space, {self.target: "min"}, self.context, time=self.time)
        for chunk in self.chunks:
            advisor.add(chunk)
        return advisor

    def edges(self):
        return np.cumsum([0, *map(len, self.chunks)])

    def rotated(self, share):
        """The result shifted round in time: it keeps its own course, and loses its causes."""
        rows, edges = pl.concat(self.chunks), self.edges()
        result = np.roll(rows[self.target].to_numpy(), round(share * len(rows)))
        rows = rows.with_columns(pl.Series(self.target, result))
        return replace(self, chunks=[rows[start:end] for start, end in pairwise(edges)])


def turbine_years(folder):
    paths = sorted((Path(folder) / "gas_turbine").glob("*.csv"))
    return [pl.read_csv(path, infer_schema_length=None) for path in paths]


def twelfths(years):
    return [year[rows] for year in years for rows in np.array_split(np.arange(len(year)), 12)]


def turbine(chunks, target="NOX"):
    return Log(chunks, ["TIT", "TAT"], ["AT", "AP", "AH", "AFDP", "TEY"], target)


def flotation(folder):
    path = Path(folder) / "flotation" / "flotation_hourly.csv"
    log = pl.read_csv(path, try_parse_dates=True, infer_schema_length=None)
    weeks = log.with_columns(week=pl.col("NewDateTime").dt.week()).partition_by("week")
    controls = [name for name in log.columns if name.startswith(("Starch", "Amina", "Flotation"))]
    context = ["% Iron Feed", "% Silica Feed", "Ore Pulp Flow", "Ore Pulp Density"]
    present = [name for name in context if name in log.columns]
    return Log(weeks, [*controls, "Ore Pulp pH"], present, "% Silica Concentrate", "NewDateTime")


def backtested(folder):
    years, logs = turbine_years(folder), {}
    for target in ("NOX", "CO"):
        logs[f"turbine by year, {target}"] = turbine(years, target)
        logs[f"turbine by twelfth, {target}"] = turbine(twelfths(years), target)
    return logs | {"flotation by week": flotation(folder)}


def features(log):
    """The inputs, then their last three values and their means over 6 and 24 rows."""
    now = pl.col(log.controls + log.context)
    earlier = [now.shift(lag).backward_fill() for lag in (1, 2, 3)]
    earlier += [now.rolling_mean(rows, min_samples=1) for rows in (6, 24)]
    rows = pl.concat(log.chunks)
    return np.hstack([rows.select(each).to_numpy() for each in (now, *earlier)])


def recency(count, half_life):
    """Weights of mean 1. The half-life is a share of the rows so far."""
    weights = 0.5 ** (np.linspace(1, 0, count) / half_life)
    return weights / weights.mean()


def boosting(X, y, ahead, inputs):
    """The predictions of each setting that a user would try, the likeliest first."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    # Binned here, because scikit-learn's own binning takes nine tenths of a fit with weights.
    edges = np.quantile(X, np.linspace(0, 1, 256)[1:-1], axis=0).T
    X, ahead = (np.column_stack([*map(np.searchsorted, edges, rows.T)]) for rows in (X, ahead))
    cautious = {"max_depth": 3, "learning_rate": 0.05, "min_samples_leaf": 50}
    for options, half_life in product(({}, cautious), (0.5, 0.1)):
        model = HistGradientBoostingRegressor(early_stopping=False, random_state=0, **options)
        yield model.fit(X, y, recency(len(y), half_life)).predict(ahead)


def ridge(X, y, ahead, inputs):
    """The same for ridge regression, with and without products of the `inputs` first columns."""
    from sklearn.linear_model import Ridge

    Z = (np.vstack([X, ahead]) - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-3)
    Z = np.clip(Z, -5, 5)  # or a column that has hardly moved so far would run away
    first, second = np.triu_indices(inputs)
    for terms in (Z, np.hstack([Z, Z[:, first] * Z[:, second]])):
        past, later = np.split(terms, [len(y)])
        penalties = len(y) * np.array([0.01, 0.001, 0.1, 1, 10])
        copies = np.tile(y, (len(penalties), 1)).T  # scikit-learn takes a penalty for each
        for half_life in (0.5, 2, 0.1, 0.03):
            model = Ridge(penalties).fit(past, copies, recency(len(y), half_life))
            yield from model.predict(later).T


def baselines(log):
    """RMSE on the rows that `backtest` scores, knowing the results of earlier chunks only.

    Each step uses the setting that erred least in the steps before. "hindsight" is the one
    setting that turned out best, which no user could have known.
    """
    X, y = features(log), pl.concat(log.chunks)[log.target].to_numpy()
    steps = [
        (start, start + np.linspace(0, end - start - 1, min(SCORED_ROWS, end - start)).astype(int))
        for start, end in pairwise(log.edges()[1:])
    ]
    sizes, scores = [len(rows) for _, rows in steps], {}
    for method in (boosting, ridge):
        errors = []
        for start, rows in steps:
            tried = method(X[:start], y[:start], X[rows], len(log.controls + log.context))
            errors.append([((predicted - y[rows]) ** 2).sum() for predicted in tried])
        errors = np.array(errors) / sum(sizes)
        chosen = [0, *errors.cumsum(axis=0)[:-1].argmin(axis=1)]
        scores[method.__name__] = errors[np.arange(len(steps)), chosen].sum() ** 0.5
        scores[f"{method.__name__}, hindsight"] = errors.sum(axis=0).min() ** 0.5
    return {"rows": sizes, "rmse": scores}


def backtests(folder, path=None, with_advisor=True):
    for label, log in backtested(folder).items():
        print(label)
        theirs = remembered(path, label, partial(baselines, log))
        for name, rmse in theirs["rmse"].items():
            show(f"  {name}: RMSE", rmse)
        if not with_advisor:
            continue
        advisor = log.advisor()
        result = backtest(advisor)
        if [step.rows for step in result.steps] != theirs["rows"]:
            raise RuntimeError("The backtest and the baselines scored different rows.")
        best = min(theirs["rmse"]["boosting"], theirs["rmse"]["ridge"])
        for name, score in result.scores[log.target].items():
            text = f"  {name}: covers {score.coverage:.0%}, MAE {score.mae:.3g}, RMSE"
            show(text, score.rmse, at_most=best if name == result.method else None)
        print(f"  verdict at the end: {advisor.recommend().verdict}")


def rotated(folder, offsets=10):
    """No control can cause a result from weeks or months away, so every `move` is false."""
    years, moves = turbine_years(folder), []
    groups = {"flotation by week": [flotation(folder)]}
    for target in ("NOX", "CO"):
        groups[f"turbine by year, {target}"] = [turbine(years, target)]
        groups[f"single turbine years, {target}"] = [turbine([year], target) for year in years]
    for label, logs in groups.items():
        turned = [log.rotated(share) for log in logs for share in np.linspace(0.15, 0.85, offsets)]
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            moved = [log.advisor().recommend().verdict == "move" for log in turned]
        show(f"rotated {label}: move, of {len(moved)}", 100 * np.mean(moved), "%")
        moves += moved
    show(f"all rotated logs: move, of {len(moves)}", 100 * np.mean(moves), "%", at_most=10)


def nearness(years):
    """Distances to the nearest logged row, in deviations: of the advice, and of logged rows."""
    advisor, rng = turbine(years).advisor(), np.random.default_rng(0)
    rows = pl.concat(years)[advisor.record.inputs].to_numpy()
    advised, logged = [], []
    for index in rng.choice(len(rows), 20):
        row = dict(zip(advisor.record.inputs, rows[index], strict=True))
        context = {name: row.pop(name) for name in advisor.record.context}
        point = [*advisor.recommend(context, row).settings.values(), *context.values()]
        for found, x in ((advised, point), (logged, rows[index])):
            others = np.delete(rows, index, axis=0)
            found.append(np.linalg.norm((others - x) / rows.std(axis=0), axis=1).min())
    for label, found in (("advice", advised), ("a logged row", logged)):
        show(f"turbine, 20 contexts: from {label} to the nearest row, median", np.median(found))
        show("  largest", max(found))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("parts", nargs="*", default=["backtests", "rotated", "nearness"])
    parser.add_argument("--baselines", help="a JSON file that keeps the baselines' results")
    parser.add_argument("--offsets", type=int, default=10, help="rotations of each log")
    given = parser.parse_args()
    parts = {
        "backtests": lambda: backtests(given.folder, given.baselines),
        "baselines": lambda: backtests(given.folder, given.baselines, with_advisor=False),
        "rotated": lambda: rotated(given.folder, given.offsets),
        "nearness": lambda: nearness(turbine_years(given.folder)),
    }
    for part in given.parts:
        parts[part]()
