"""Running a plant within steps, where every row counts: the plant, and the score of its rows."""

import time
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

import driftopt
from few.plant import Plant
from few.truth import exact, loss, row_losses, scales_of, truths

STEP = 0.1  # of each range
REACTOR_START = np.array([6.3, 82.0])


@dataclass(frozen=True)
class Score:
    """The mean loss of the rows after the first environment, and shares of all rows."""

    loss: float
    beyond: float  # a limit
    failed: float
    too_long: float
    still: float  # equal to the row before
    cpu: float


class Operated(Plant):
    """It keeps every row. An integer may always move by 1, and a choice to any level."""

    def __init__(self, problem, budgets, truths, scales):
        super().__init__(problem, budgets, truths, scales)
        steps = STEP * (self.space.upper - self.space.lower)
        self.steps = np.where(self.space.discrete, np.maximum(np.floor(steps), 1), steps)
        self.start = REACTOR_START if self.space.names[0] == "feed_b" else self._sound_point()
        self.rows, self._truths = [], truths

    def measure(self, X):
        self.rows += [(self.k, x) for x in X]
        return super().measure(X)

    def true_losses(self, X):
        return row_losses(*exact(self._problem, self.k, X), self._truths[self.k], self.scales)

    def _sound_point(self):
        """Like the reactor's start: the first random point that is feasible throughout."""
        X = self.space.from_unit(np.random.default_rng(0).random((2000, len(self.space))))
        results = (exact(self._problem, k, X) for k in range(len(self.budgets)))
        sound = [np.isfinite(F[:, 0]) & (G <= 0).all(axis=1) for F, G in results]
        return X[(np.sum(sound, axis=0) * sound[0]).argmax()]


def operate(system, method, seed, folder):
    """`method(plant, seed)` spends the rows of every environment."""
    with threadpool_limits(1):
        problem, best = system.problem(seed), truths(system, folder)
        scales = scales_of(system, best)
        plant = Operated(problem, system.budgets(), best, scales)
        began = time.process_time()
        method(plant, seed)
        cpu = time.process_time() - began - plant.simulator_seconds[0]
    assert len(plant.rows) == sum(plant.budgets)
    losses = [loss(problem, k, x[None], best[k], scales) for k, x in plant.rows if k]
    F, G = map(np.vstack, zip(*(exact(problem, k, x[None]) for k, x in plant.rows), strict=True))
    moves = np.abs(np.diff([plant.start, *(x for _, x in plant.rows)], axis=0))
    too_long = (moves > plant.steps * (1 + 1e-9)) & ~plant.space.choice
    shares = [(G > 0).any(axis=1), np.isnan(F[:, 0]), too_long.any(axis=1), ~moves.any(axis=1)]
    return Score(float(np.mean(losses)), *np.mean(shares, axis=1).tolist(), cpu)


def safely(plant, seed):
    space = plant.space
    tracker = driftopt.Tracker(
        space,
        plant.objectives,
        plant.constraints,
        seed=seed,
        context=plant.context_names,
        budget=plant.budgets[-1],
        start=space.decode(plant.start),
        max_move=dict(zip(space.names, plant.steps, strict=True)),
        safe=True,
    )
    for k in plant:
        if k:
            tracker.notify_change()
        while plant.remaining:
            X = tracker.ask(plant.remaining, context=plant.context or None)
            F, G = plant.measure(X)
            tracker.tell(X, F, G if plant.constraints else None)


def hold(plant, seed):
    for _ in plant:
        plant.measure(np.tile(plant.start, (plant.remaining, 1)))


def informed(plant, seed):
    """Knows the plant: each row is the best within a step. It does not foresee changes."""
    rng, space, x = np.random.default_rng(seed), plant.space, plant.start
    steps = np.where(space.choice, space.upper, plant.steps)
    for _ in plant:
        while plant.remaining:
            lower, upper = np.maximum(x - steps, space.lower), np.minimum(x + steps, space.upper)
            for radius in np.geomspace(1, 0.01, 12):
                X = x + radius * steps * rng.standard_normal((200, len(x)))
                X = np.vstack([x, np.where(space.discrete, X.round(), X)]).clip(lower, upper)
                x = X[plant.true_losses(X).argmin()]
            plant.measure(x[None])
