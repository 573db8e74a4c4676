"""Backtests of `auto` on the turbine and flotation logs, and how near its advice stays to them.

python benchmarks/advisor_logs.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from measure import show

from driftopt import Advisor, Space
from driftopt.advising.backtest import backtest


def advisor_for(chunks, controls, context, target):
    rows = pl.concat(chunks)
    space = Space({name: (rows[name].min(), rows[name].max()) for name in controls})
    advisor = Advisor(space, {target: "min"}, context)
    for chunk in chunks:
        advisor.add(chunk)
    return advisor


def turbine_years(folder):
    paths = sorted((Path(folder) / "gas_turbine").glob("*.csv"))
    return [pl.read_csv(path, infer_schema_length=None) for path in paths]


def turbine(chunks, target="NOX"):
    return advisor_for(chunks, ["TIT", "TAT"], ["AT", "AP", "AH", "AFDP", "TEY"], target)


def flotation(folder):
    path = Path(folder) / "flotation" / "flotation_hourly.csv"
    log = pl.read_csv(path, try_parse_dates=True, infer_schema_length=None)
    weeks = log.with_columns(week=pl.col("NewDateTime").dt.week()).partition_by("week")
    controls = [name for name in log.columns if name.startswith(("Starch", "Amina", "Flotation"))]
    context = ["% Iron Feed", "% Silica Feed", "Ore Pulp Flow", "Ore Pulp Density"]
    present = [name for name in context if name in log.columns]
    return advisor_for(weeks, [*controls, "Ore Pulp pH"], present, "% Silica Concentrate")


def nearness(years):
    """Distances to the nearest logged row, in deviations: of the advice, and of logged rows."""
    advisor, rng = turbine(years), np.random.default_rng(0)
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


def main(folder):
    years = turbine_years(folder)
    advisors = {
        "turbine by year": turbine(years),
        "turbine by year, CO": turbine(years, "CO"),
        "flotation by week": flotation(folder),
    }
    for label, advisor in advisors.items():
        for target, scores in backtest(advisor).scores.items():
            print(f"{label}: {target}; verdict at the end: {advisor.recommend().verdict}")
            for name, score in scores.items():
                show(
                    f"  {name}: covers {score.coverage:.0%}, MAE {score.mae:.3g}, RMSE", score.rmse
                )
    nearness(years)


if __name__ == "__main__":
    main(sys.argv[1])
