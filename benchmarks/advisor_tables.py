"""Regret of `auto` on tables whose every row is known: direct arylation, x264 and generated ones.

    python benchmarks/advisor_tables.py DATA_FOLDER [TABLE ...] [--first SEED] [--count SEEDS]

The tasks come in a random order, each as a chunk of 5 to 15 random rows. After each, the advisor
picks one of all the measured settings. Regret is 0 at a task's best setting and 1 at its average.
Seeds below 1000 of `arylation` and `x264` were used to choose the defaults; the other tables never.
"""

import argparse
from functools import partial
from itertools import combinations, product
from pathlib import Path

import numpy as np
import polars as pl
from measure import show
from scipy.stats import sem

from driftopt import Advisor, Choice, Space

CONDITIONS = ["base_smiles", "ligand_smiles", "solvent_smiles", "concentration_", "temp_"]


def arylation(folder, seed, by=("solvent_smiles", "base_smiles")):
    grid = pl.read_csv(folder / "direct_arylation" / "aryl-conditions.csv").head(1728)
    return grid.partition_by(by), [name for name in CONDITIONS if name not in by], {"yield": "max"}


def x264(folder, seed, target="size", direction="min"):
    tasks = [pl.read_csv(path) for path in sorted((folder / "x264").glob("*.csv"))]
    return tasks, tasks[0].columns[1:25], {target: direction}


def generated(folder, seed, shared):
    """Twelve tasks on a grid. `shared` is the part of each one's variance that all have."""
    rng, sizes = np.random.default_rng([seed, 1]), (6, 4, 3, 3)
    grid = np.array(list(product(*map(range, sizes))))

    def landscape():
        values = 0.3 * rng.normal(size=len(grid))
        for i, size in enumerate(sizes):
            values += rng.normal(size=size)[grid[:, i]]
        for i, j in combinations(range(len(sizes)), 2):
            values += 0.4 * rng.normal(size=(sizes[i], sizes[j]))[grid[:, i], grid[:, j]]
        return (values - values.mean()) / values.std()

    letters, common, tasks = np.array(list("abcdef")), landscape(), []
    controls = {"p": letters[grid[:, 0]], "q": letters[grid[:, 1]]}
    controls |= {"u": 1.0 + grid[:, 2], "v": 1.0 + grid[:, 3]}
    for _ in range(12):
        loss = np.sqrt(shared) * common + np.sqrt(1 - shared) * landscape()
        tasks.append(
            pl.DataFrame(controls | {"loss": rng.normal(20, 2) + rng.uniform(1, 3) * loss})
        )
    return tasks, list(controls), {"loss": "min"}


TABLES = {
    "arylation": arylation,
    "arylation-by-ligand": partial(arylation, by=("ligand_smiles",)),
    "arylation-by-conditions": partial(arylation, by=("temp_", "concentration_")),
    "x264": x264,
    "x264-etime": partial(x264, target="etime"),
    "x264-fps": partial(x264, target="fps", direction="max"),
    "weakly-related": partial(generated, shared=0.3),
    "unrelated": partial(generated, shared=0.0),
}


def space_of(settings):
    return Space(
        {
            column.name: (column.min(), column.max())
            if column.dtype.is_numeric()
            else Choice(column.unique().sort())
            for column in settings
        }
    )


def regrets(tasks, controls, objectives, seed, every=1):
    """For each task (or each `every`-th): the regret of the advice and of the best row seen."""
    rng, ((target, direction),) = np.random.default_rng(seed), objectives.items()
    space = space_of(tasks[0][controls])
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


def compare(name, folder, seeds, every=1):
    """The two mean regrets, and the standard error of their ratio. It pairs them seed by seed."""
    runs = [regrets(*TABLES[name](Path(folder), seed), seed, every) for seed in seeds]
    ours, seen = np.array([np.mean(run, axis=0) for run in runs]).T
    return ours.mean(), seen.mean(), sem(ours - seen * ours.mean() / seen.mean()) / seen.mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--every", type=int, default=1, help="advise after every so many tasks")
    given = parser.parse_args()
    seeds = range(given.first, given.first + given.count)
    for name in given.tables:
        ours, seen, error = compare(name, given.folder, seeds, given.every)
        label = f"{name}: {ours:.3f} over the best seen, {seen:.3f} (s.e. {error:.2f})"
        show(label, ours / seen, at_most=1)
