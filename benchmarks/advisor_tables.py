"""Regret of `auto` against measured ground truth: direct arylation and x264.

    python benchmarks/advisor_tables.py DATA_FOLDER [FIRST_SEED [SEEDS]]

The tasks come in a random order, each as a chunk of 5 to 15 random rows. After each, the advisor
picks one of all the measured settings. Regret is 0 at a task's best setting and 1 at its average.
Seeds below 1000 were used to choose the defaults.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from measure import show

from driftopt import Advisor, Choice, Space


def arylation(folder):
    grid = pl.read_csv(folder / "direct_arylation" / "aryl-conditions.csv").head(1728)
    tasks = grid.partition_by("solvent_smiles", "base_smiles")
    return tasks, ["ligand_smiles", "concentration_", "temp_"], {"yield": "max"}


def x264(folder):
    tasks = [pl.read_csv(path) for path in sorted((folder / "x264").glob("*.csv"))]
    return tasks, tasks[0].columns[1:25], {"size": "min"}


def regrets(tasks, controls, objectives, seed, every=1):
    """For each task (or each `every`-th): the regret of the advice and of the best row seen."""
    rng, ((target, direction),) = np.random.default_rng(seed), objectives.items()
    space = Space(
        {
            column.name: (column.min(), column.max())
            if column.dtype.is_numeric()
            else Choice(column.unique().sort())
            for column in tasks[0][controls]
        }
    )
    advisor, results = Advisor(space, objectives, seed=seed), []
    for step, index in enumerate(rng.permutation(len(tasks))):
        task = tasks[index]
        loss = task[target].to_numpy() * (1 if direction == "min" else -1)
        regret = (loss - loss.min()) / (loss.mean() - loss.min())
        shown = rng.choice(len(task), rng.integers(5, 16), replace=False)
        advisor.add(task[shown])
        if (step + seed) % every == 0:
            settings = advisor.recommend(candidates=task[controls]).settings
            advised = task[controls].rows().index(tuple(settings.values()))
            results.append((regret[advised], regret[shown].min()))
    return results


def main(folder, first=1000, count=20, every=1):
    means = []
    for table in (arylation, x264):
        data, seeds = table(Path(folder)), range(first, first + count)
        means.append(
            np.mean([row for seed in seeds for row in regrets(*data, seed, every)], axis=0)
        )
        ours, seen = means[-1]
        show(
            f"{table.__name__}: {ours:.3f} against {seen:.3f} for the best row seen",
            ours / seen,
            at_most=1,
        )
    ours, seen = np.mean(means, axis=0)
    show("both tables: regret over that of the best row seen", ours / seen, at_most=0.8)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
