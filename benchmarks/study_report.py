"""`driftopt report` on 100,000 stored runs, in three shapes. The scores are random numbers."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measure import cost, show, show_cost

from driftopt.studies import Study
from driftopt.studies.jobs.execution import execute
from driftopt.studies.plan import StudyPlan
from driftopt.studies.store import RunResult, writing

SHAPES = {"usual": (10, 500, 20), "deep": (5, 16, 1250), "wide": (10, 5000, 2)}
FORMS = {
    "terminal": [],
    "text and the page": [f"--output=report.{ending}" for ending in ("md", "tex", "csv", "html")],
    "Excel, with the signed-rank test": ["--output=report.xlsx", "--test=signed-rank"],
}


def fill(path, methods, problems, seeds):
    """Every run is a real run's record with other scores, so that the file has a real size."""
    plan = StudyPlan(Study(methods=["dnsga2-a"], problems=["FDA1"], seeds=seeds))
    real, rng = execute(plan.cases[0].spec, 1, True), np.random.default_rng(1)
    names = [f"method {i}" for i in range(methods)], [f"problem {i}" for i in range(problems)]
    cells = [[p, "default", m, f"{m} on {p}"] for p in names[1] for m in names[0]]
    labels = {"methods": names[0], "problems": names[1], "signs": dict.fromkeys(names[1], 1)}
    with writing(path) as store:
        store.begin(plan.manifest | labels | {"cells": cells}, {})
        for start in range(0, len(cells), methods * 50):
            store.add(
                [
                    (key, seed, RunResult(real.scores | scores, real.environments, fronts, 0.1))
                    for i, (*_, key) in enumerate(cells[start : start + methods * 50], start)
                    for seed in range(1, seeds + 1)
                    for scores in [{"migd": rng.lognormal(), "ms": round(rng.random(), 2)}]
                    for fronts in [real.fronts if seed == 1 and i < 16 * methods else None]
                ]
            )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=" ".join(SHAPES))
for shape in map(SHAPES.get, parser.parse_args().shapes):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.sqlite")
        fill(path, *shape)
        label = "{} methods x {:,} problems x {:,} seeds".format(*shape)
        show(f"{label}: file", path.stat().st_size / 2**20, "MB")
        for name, options in FORMS.items():
            spent = cost("-m", "driftopt", "report", path, *options, cwd=folder)
            show_cost(f"  {name}", spent, at_most=30)
