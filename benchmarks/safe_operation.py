"""Safe operation within steps of a tenth of each range, beside BoTorch and holding the start.

python benchmarks/safe_operation.py FOLDER [--systems ...] [--contenders ...] [--seeds 0-9]

A seed chooses the reactor's noise, and instance 100 + seed of the generated family; "tuning" has
the instances from 0. "botorch:2" explores by two deviations. Each run is kept in FOLDER, so the
script resumes. BoTorch needs driftopt[peers].
"""

import json
import sys
from dataclasses import asdict, fields
from functools import partial

import numpy as np
from few.command import parser, table
from few.operation import Score, hold, informed, operate, safely
from few.runs import path_of, save
from few.systems import SYSTEMS, System

CONTENDERS = ["safe", "botorch:1", "hold", "informed"]


def system_of(name, seed):
    if name == "noisy_reactor":
        return SYSTEMS[name]
    instance = seed + {"family": 100, "tuning": 0}[name]
    return System(f"contextual:seed={instance},n_objectives=1", changes=9)


def contender(name):
    if name.startswith("botorch:"):
        from few.botorch_operator import run

        return partial(run, deviations=float(name.removeprefix("botorch:")))
    return {"safe": safely, "hold": hold, "informed": informed}[name]


def scores(given, name, who):
    for seed in given.seeds:
        path = path_of(given.folder / "operation", name, who, seed)
        if not given.kept and (not path.exists() or (given.fresh and who == "safe")):
            save(path, score := operate(system_of(name, seed), contender(who), seed, given.folder))
            print(f"{name}, {who}, seed {seed}: {score}", file=sys.stderr)
        if path.exists():
            yield Score(**json.loads(path.read_text()))


def with_error(values):
    return f"{np.mean(values):.3g} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.1g}"


def main():
    arguments = parser(__doc__, CONTENDERS)
    arguments.add_argument("--systems", nargs="+", default=["noisy_reactor", "family"])
    given, figures = arguments.parse_args(), [each.name for each in fields(Score)]
    for name in given.systems:
        runs = {who: list(map(asdict, scores(given, name, who))) for who in given.contenders}
        rows = {
            f"{who} ({len(found)})": {key: [each[key] for each in found] for key in figures}
            for who, found in runs.items()
            if len(found) > 1
        }
        table(f"{name}: mean ± standard error", "Contender (runs)", figures, rows, with_error)


if __name__ == "__main__":
    main()
