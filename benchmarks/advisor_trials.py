"""What the trials of `Advisor.suggest` are worth.

    python benchmarks/advisor_trials.py tables DATA_FOLDER [TABLE ...] [--contenders ...]
    python benchmarks/advisor_trials.py year
    python benchmarks/advisor_trials.py speed

Seeds below 1000 were used to choose the defaults. The contender `botorch` needs the extra `peers`.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from advisor_tables import TABLES, space_of
from measure import seconds, show
from scipy.stats import sem

from driftopt import Advisor
from driftopt.problems.plants import Plant

BATCH = 5
MONTHS, ROWS, TRIALS = 12, 40, 8


class Ours:
    """A contender gives the indices of the next rows of a task, given those `done`."""

    def __init__(self, space, objectives, seed):
        self.advisor = Advisor(space, objectives, seed=seed)

    def rows(self, task, done, count):
        settings = task[self.advisor.space.names]
        trials = self.advisor.suggest(count, candidates=settings, next_chunk=not done)
        rows = [settings.rows().index(tuple(each.values())) for each in trials]
        (self.advisor.extend if done else self.advisor.add)(task[rows])
        return rows


class Alone(Ours):
    """The same search without the earlier tasks."""

    def rows(self, task, done, count):
        if not done:
            old = self.advisor
            self.advisor = Advisor(old.space, old.record.objectives, seed=old.seed + 1)
        return super().rows(task, done, count)


class BoTorch:
    """`MultiTaskGP` with its defaults on one-hot levels, and qLogNEI over the untried rows.

    Results are standardized within each task. It cannot predict a task without rows, so each
    opens with the batch that it would give the task before. Fits stop after 100 steps, for speed.
    """

    def __init__(self, space, objectives, seed):
        import torch

        torch.manual_seed(seed)
        self.space, self.rng, self.X, self.y = space, np.random.default_rng(seed), [], []
        ((self.target, direction),) = objectives.items()
        self.sign = 1 if direction == "max" else -1

    def rows(self, task, done, count):
        X = self.space.encode(task.to_dict())
        columns = [
            np.eye(int(high) + 1)[x.astype(int)] if choice else (x - low) / (high - low or 1)
            for x, choice, low, high in zip(
                X.T, self.space.choice, self.space.lower, self.space.upper, strict=True
            )
        ]
        X, free = np.column_stack(columns), np.setdiff1d(np.arange(len(task)), done)
        picks = self._best(X[free], count, done) if self.X else self.rng.permutation(len(free))
        rows = free[picks[:count]].tolist()
        kept = len(self.X) - bool(done)
        self.X[kept:] = [X[done + rows]]
        self.y[kept:] = [self.sign * task[self.target].to_numpy()[done + rows]]
        return rows

    def _best(self, X, count, done):
        import torch
        from botorch.acquisition import qLogNoisyExpectedImprovement, qSimpleRegret
        from botorch.fit import fit_gpytorch_mll
        from botorch.models import MultiTaskGP, SingleTaskGP
        from botorch.optim import optimize_acqf_discrete
        from gpytorch.mlls import ExactMarginalLogLikelihood

        warnings.simplefilter("ignore")  # of jitter added and of line searches cut short
        y = np.concatenate([(each - each.mean()) / (each.std() or 1) for each in self.y])
        y, latest = torch.tensor(y[:, None]), len(self.X) - 1
        if latest:
            known = np.vstack([np.insert(x, 0, i, axis=1) for i, x in enumerate(self.X)])
            model = MultiTaskGP(torch.tensor(known), y, 0, output_tasks=[latest])
        else:
            model = SingleTaskGP(torch.tensor(self.X[0]), y)
        likelihood = ExactMarginalLogLikelihood(model.likelihood, model)
        fit_gpytorch_mll(likelihood, optimizer_kwargs={"options": {"maxiter": 100}})
        worth = qSimpleRegret(model)
        if done:
            worth = qLogNoisyExpectedImprovement(model, torch.tensor(self.X[-1]))
        chosen = optimize_acqf_discrete(worth, count, torch.tensor(X))[0].numpy()
        return [int(np.abs(X - x).sum(axis=1).argmin()) for x in chosen]


CONTENDERS = {"ours": Ours, "alone": Alone, "botorch": BoTorch}


def table_regret(tasks, controls, objectives, seed, contender=None, most=None):
    """The best measured row's, over the `most` first tasks: 0 at a task's best, 1 at its average.

    Without a contender, it is the exact expectation for random rows.
    """
    rng, ((target, direction),) = np.random.default_rng(seed), objectives.items()
    search = contender and contender(space_of(tasks[0][controls]), objectives, seed)
    found = []
    for index in rng.permutation(len(tasks))[:most]:
        task, budget, done = tasks[index], int(rng.integers(5, 16)), []
        loss = task[target].to_numpy() * (1 if direction == "min" else -1)
        regret = (loss - loss.min()) / (loss.mean() - loss.min())
        while search and len(done) < budget:
            done += search.rows(task, done, min(BATCH, budget - len(done)))
        all_missed = np.cumprod(np.maximum(1 - budget / np.arange(len(task), 1, -1), 0))
        found.append(regret[done].min() if search else np.diff(np.sort(regret)) @ all_missed)
    return np.mean(found)


class Marching(Plant):
    """A plant of 2 to 5 controls whose optimum goes straight across half the box in a year.

    At the settings of the first month, the cost rises by 50 deviations of the noise in that time.
    """

    def __init__(self, seed):
        super().__init__(seed, controls=2 + seed % 4, context=0, rows=ROWS, logs="spread")
        way = np.random.default_rng([seed, 2]).normal(size=len(self.space))
        self.way = 0.5 * way / np.linalg.norm(way)
        self.deviation = self.regret(self.optimum({}, 0), {}, MONTHS) / 50

    def _best(self, context, t):
        return 0.5 + (t / MONTHS - 0.5) * self.way


def creeping(seed):
    """The built-in trend: 4 to 10 controls, and a rise of a few deviations of the noise."""
    return Plant(seed, context=0, rows=ROWS, drift="trend", logs="spread")


def year_regret(plant, policy, sizes, late=False):
    """The mean over all rows of a year, after a first month of logs from all over the range.

    Each month opens with trials, and the other rows follow the advice; if `late`, the trials close
    it, so that advice is a month old. `suggested` notes how far each trial lies from the settings
    in use in `sizes`; `random` goes as far in any direction.
    """
    space, rng = plant.space, np.random.default_rng([plant.seed, 1])
    advisor, regrets = Advisor(space, plant.objectives, seed=plant.seed), []
    advisor.add(plant.chunk(0))
    current = plant.optimum({}, 0)

    def run(rows, month):
        regrets.extend(plant.regret(each, {}, month) for each in rows)
        return [each | plant.measure(each, {}, month, rng) for each in rows]

    for month in range(1, MONTHS + 1):
        here, trials = space.to_unit(space.encode(current)), [current] * TRIALS
        if late:
            advisor.add(run([current] * (ROWS - TRIALS), month))
        if policy == "suggested":
            trials = advisor.suggest(TRIALS, current=current, next_chunk=not late)
            U = space.to_unit(np.vstack([space.encode(each) for each in trials]))
            sizes[month] = np.linalg.norm(U - here, axis=1, keepdims=True)
        elif policy == "random":
            steps = rng.normal(size=(TRIALS, len(space)))
            steps *= sizes[month] / np.linalg.norm(steps, axis=1, keepdims=True)
            trials = [space.decode(x) for x in space.from_unit(here + steps)]
        (advisor.extend if late else advisor.add)(run(trials, month))
        if policy != "never moving":
            current = advisor.recommend(current=current).settings
        if not late:
            advisor.extend(run([current] * (ROWS - TRIALS), month))
    return np.mean(regrets)


def show_ratio(label, ours, theirs, at_most=None):
    """The ratio of the means. Its standard error pairs the runs seed by seed."""
    ours, theirs = np.array(ours), np.array(theirs)
    ratio = ours.mean() / theirs.mean()
    error = sem(ours - ratio * theirs) / theirs.mean() if len(ours) > 1 else np.nan
    label = f"{label}: {ours.mean():.3f} / {theirs.mean():.3f} (s.e. {error:.3f})"
    show(label, ratio, at_most=at_most)


def tables(given, seeds):
    for name in given.tables:
        runs = {
            who: [
                table_regret(
                    *TABLES[name](Path(given.folder), seed), seed, CONTENDERS.get(who), given.tasks
                )
                for seed in seeds
            ]
            for who in ["random", *given.contenders]
        }
        for who in given.contenders:
            target = 0.35 if who == "ours" else None
            show_ratio(f"{name}, {who} over random", runs[who], runs["random"], target)
        for who in given.contenders[1:] if given.contenders[0] == "ours" else ():
            target = 0.5 if who == "alone" else None
            show_ratio(f"{name}, ours over {who}", runs["ours"], runs[who], target)


def year(given, seeds):
    sizes, plant = {seed: {} for seed in seeds}, creeping if given.creeping else Marching
    ours = [year_regret(plant(seed), "suggested", sizes[seed], given.late) for seed in seeds]
    for policy, target in {"never moving": 0.08, "random": 0.8}.items():
        theirs = [year_regret(plant(seed), policy, sizes[seed], given.late) for seed in seeds]
        show_ratio(f"Suggested trials over {policy}", ours, theirs, target)


def speed(given, seeds):
    plant = Plant(seeds[0], controls=6, context=2, rows=100)
    for limits in ({}, {"emission": (None, 3.5)}):
        advisor = Advisor(plant.space, plant.objectives, plant.context, limits)
        for month in range(10):
            advisor.add(plant.chunk(month))
        elapsed = seconds(lambda advisor=advisor: advisor.rebuilt().suggest(10))
        show(
            f"Fit and 10 trials, 1,000 rows, {len(limits)} limits",
            elapsed,
            "s",
            at_most=2,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["tables", "year", "speed"])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("tables", nargs="*", default=["arylation", "x264"], help=", ".join(TABLES))
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=["ours", "alone"])
    parser.add_argument("--tasks", type=int, help="stop after so many; `botorch` is slow with all")
    parser.add_argument("--creeping", action="store_true", help="a year of slight drift")
    parser.add_argument("--late", action="store_true", help="trials at the end of each month")
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--count", type=int, default=10)
    given = parser.parse_args()
    part = {"tables": tables, "year": year, "speed": speed}[given.part]
    part(given, range(given.first, given.first + given.count))
