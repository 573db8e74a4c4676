"""What a contender may see of a system, and the clocks that time it."""

import time

import numpy as np

from few.systems import minimized


def clocks():
    """Processor seconds and wall seconds."""
    return np.array([time.process_time(), time.perf_counter()])


class Plant:
    """Iterate over it to pass through the environments; each allows `remaining` evaluations."""

    def __init__(self, problem, budgets, truths, scales):
        self.space, self.budgets = problem.space, budgets
        self.objectives, self.constraints = len(problem.objectives), problem.n_constrained
        self.context_names = list(problem.context_names)
        self.k = self.remaining = 0
        self.simulator_seconds = np.zeros(2)
        self._problem = problem
        # Only the peers use these three, which are more than driftopt is told.
        self.first_optimum, self.scales = truths[0], scales
        self.contexts = np.array([self._context(k) for k in range(len(budgets))], dtype=float)

    def __iter__(self):
        for k, budget in enumerate(self.budgets):
            self.k, self.remaining = k, budget
            yield k

    @property
    def context(self):
        return dict(zip(self.context_names, self.contexts[self.k].tolist(), strict=True))

    def measure(self, X):
        """F, minimized, and G. A row that failed is NaN."""
        assert 0 < len(X) <= self.remaining
        self.remaining -= len(X)
        start = clocks()
        values = minimized(self._problem, self._problem.evaluate(self.space.check(X), self.k))
        self.simulator_seconds += clocks() - start
        return values

    def _context(self, k):
        return [self._problem.context_of(k, k)[name] for name in self.context_names]
