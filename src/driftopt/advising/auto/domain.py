"""The log's domain: near its rows, in a metric that magnifies its thin directions."""

import numpy as np

from driftopt.advising.auto.history import History
from driftopt.core.arrays import Array
from driftopt.models.kernels import squared_distances

KEPT_ROWS = 4_000
PROBES = 400
HELD = 2  # rows, from which a set-point counts as held
FEWEST_HOLDS = 20  # for each column; fewer leave wide gaps, however they were chosen


class Domain:
    """Rows whose columns move together lie near a subspace, and advice must stay near it.

    Where the columns vary freely the reach is much longer, and the model's uncertainty decides.
    """

    def __init__(self, history: History, controls: int, rng: np.random.Generator) -> None:
        columns = history.numbers[history.varies[history.numbers]]
        # Context first: its whitened coordinates then do not depend on the controls.
        columns = np.concatenate([columns[columns >= controls], columns[columns < controls]])
        self._contexts = int((columns >= controls).sum())
        self._standardize = history.standardize
        self._columns = history.numbers.searchsorted(columns)
        rows = history.standardize(history.sample(KEPT_ROWS, rng))[:, self._columns]
        self.is_collinear, self.reach, self._context_reach = False, np.inf, np.inf
        self._centre, self._whitening = rows.mean(axis=0), np.zeros((len(columns),) * 2)
        self._sites = np.zeros((1, len(columns)))
        if not len(columns):
            return
        Z = rows - self._centre
        # A few rows always seem to lie in a plane; the ridge discounts that.
        ridge = max(len(columns) / len(rows), 0.01) ** 2
        factor = np.linalg.cholesky(Z.T @ Z / len(Z) + ridge * np.eye(len(columns)))
        self._whitening = np.linalg.inv(factor).T
        self._sites = self._whiten(np.unique(rows, axis=0))
        usual = _spacing(self._sites, rng)
        shuffled = self._whiten(rng.permuted(rows, axis=0)[:PROBES])
        self.is_collinear = _are_apart(shuffled, self._sites, usual)
        # The rows of one hold are each other's neighbours, which makes any such log look thin.
        hold = len(rows) / (1 + (np.diff(rows[:, self._contexts :], axis=0) != 0).sum(axis=0))
        stride = round(2 * hold.min()) if len(hold) else 0
        if self.is_collinear and 2 * HELD <= stride <= len(rows) / (FEWEST_HOLDS * len(columns)):
            sites = self._whiten(np.unique(rows[::stride], axis=0))
            self.is_collinear = _are_apart(shuffled, sites, _spacing(sites, rng))
        self.reach = usual if self.is_collinear else max(3 * usual, 2.0)
        contexts = np.unique(self._sites[:, : self._contexts].round(9), axis=0)
        self._context_reach = max(2 * _spacing(contexts, rng), 1.0)

    def excess(self, inputs: Array) -> Array:
        """How far beyond reach rows of one context lie. That context's own distance is forgiven."""
        points = self._place(inputs)
        pieces = np.array_split(points, 1 + len(points) // 500)
        nearest = [squared_distances(each, self._sites).min(axis=1) for each in pieces]
        squared = np.maximum(np.concatenate(nearest) - self._context_distance(points) ** 2, 0.0)
        return np.maximum(np.sqrt(squared) - self.reach, 0.0)

    def knows_context(self, inputs: Array) -> bool:
        return self._context_distance(self._place(inputs)) <= self._context_reach

    def _context_distance(self, points: Array) -> float:
        known = slice(self._contexts)
        return float(squared_distances(points[:1, known], self._sites[:, known]).min() ** 0.5)

    def _place(self, inputs: Array) -> Array:
        return self._whiten(self._standardize(inputs)[:, self._columns])

    def _whiten(self, rows: Array) -> Array:
        return (rows - self._centre) @ self._whitening


def _are_apart(shuffled: Array, sites: Array, usual: float) -> bool:
    """Whether rows of columns drawn independently often lie further off than is `usual`."""
    apart = squared_distances(shuffled, sites).min(axis=1) ** 0.5
    return bool(np.mean(apart > 1.25 * usual) > 0.25)


def _spacing(sites: Array, rng: np.random.Generator) -> float:
    """The distance within which nine rows in ten have a neighbour."""
    if len(sites) < 2:
        return 0.0
    squared = squared_distances(rng.permutation(sites)[:PROBES], sites)
    return float(np.quantile(np.partition(squared, 1, axis=1)[:, 1], 0.9) ** 0.5)
