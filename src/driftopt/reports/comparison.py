"""One metric of a study, compared across methods: means, Wilcoxon marks and Friedman ranks."""

import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from driftopt.studies.results import Cell, Results
from driftopt.studies.statistics import (
    friedman,
    holm,
    least_p,
    least_paired_p,
    rank_sums,
    signed_ranks,
)

TESTS = ("rank-sum", "signed-rank")


@dataclass
class CellSummary:
    """One method's runs on one problem and setting."""

    runs: int
    mean: float = math.nan
    deviation: float = math.nan
    median: float = math.nan
    evaluations: float = math.nan  # the mean per run
    best: bool = False
    mark: str = ""  # "+" better than the control, "-" worse, "=" no significant difference
    p: float = math.nan
    p_holm: float = math.nan
    printed: str = ""


class Comparison:
    """`spec` is a table of the study, as stored. Rows where no run has the metric are dropped."""

    def __init__(
        self, results: Results, spec: dict[str, Any], control: str, level: float, test: str
    ) -> None:
        self.test, metric = test, results.metrics[spec["metric"]]
        self.spec, self.level, self.metric = spec, level, spec["metric"]
        self.title = spec.get("title") or metric.title
        self.methods: list[str] = spec.get("methods") or results.methods
        self.ranked = [each for each in self.methods if each not in results.plan["unranked"]]
        self.control = control if control in self.ranked or not self.ranked else self.ranked[0]
        #: Rows whose runs are too few for any difference to reach the level.
        self.underpowered = 0
        self.signs: set[int] = set()
        self.rows: dict[tuple[str, str], dict[str, CellSummary]] = {}
        scored = []
        for problem in spec.get("problems") or results.problems:
            sign = metric.sign or results.plan["signs"][problem]
            for setting in spec.get("settings") or results.settings:
                cells = {method: Cell(problem, setting, method) for method in self.methods}
                values = {name: results.values(cell, self.metric) for name, cell in cells.items()}
                if not any(map(len, values.values())):
                    continue
                row = {
                    name: _summary(values[name], results.values(cell, "evaluations"))
                    for name, cell in cells.items()
                }
                minimized = {
                    name: _by_seed(results, cells[name], self.metric, sign) for name in self.ranked
                }
                means = {
                    name: math.fsum(each.values()) / len(each)
                    for name, each in minimized.items()
                    if each
                }
                for name, mean in means.items():
                    tied = math.isclose(mean, min(means.values()), rel_tol=1e-12)
                    row[name].best = tied and len(minimized) > 1 and mean < math.inf
                self._test(row, minimized)
                self.rows[problem, setting] = row
                self.signs.add(sign)
                if len(means) == len(self.ranked):
                    scored.append(list(means.values()))
        for printed in spec.get("printed", []):
            row = self.rows.get((printed["problem"], printed["setting"] or results.settings[0]), {})
            for summary, text in zip(row.values(), printed["values"], strict=False):
                summary.printed = text
        self.ranked_rows = len(scored) if len(self.ranked) > 1 else 0
        self.ranks: dict[str, float] = {}
        if self.ranked_rows:
            ranks, self.friedman_p = friedman(scored)
            self.ranks = dict(zip(self.ranked, ranks.tolist(), strict=True))

    def _test(self, row: dict[str, CellSummary], minimized: dict[str, dict[int, float]]) -> None:
        """Mark each method against the control. Lower values are better."""
        others = [name for name, each in minimized.items() if each and name != self.control]
        if not (others and minimized[self.control]):
            return
        tests, least = self._tested([minimized[name] for name in others], minimized[self.control])
        adjusted = holm([p for p, _ in tests])
        for name, (p, side), p_holm in zip(others, tests, adjusted, strict=True):
            row[name].p, row[name].p_holm = p, p_holm
            row[name].mark = "=" if p_holm > self.level else "+" if side < 0 else "-"
        self.underpowered += least * len(others) > self.level

    def _tested(
        self, others: list[dict[int, float]], control: dict[int, float]
    ) -> tuple[list[tuple[float, int]], float]:
        """For each the p-value and the side on which it lies; and the least possible p-value."""
        if self.test == "rank-sum":
            samples = [([*each.values()], [*control.values()]) for each in others]
            return rank_sums(samples), min(least_p(len(a), len(b)) for a, b in samples)
        samples = []
        for each in others:
            seeds = each.keys() & control.keys()
            samples.append(([each[s] for s in seeds], [control[s] for s in seeds]))
        return signed_ranks(samples), min(least_paired_p(len(a)) for a, _ in samples)


def _by_seed(results: Results, cell: Cell, metric: str, sign: int) -> dict[int, float]:
    """To be minimized. A run without a score is the worst: leaving it out would reward it."""
    return {
        seed: math.inf if scores[metric] is None else sign * cast(float, scores[metric])
        for seed, scores in results.scores(cell).items()
        if metric in scores
    }


def _summary(values: np.ndarray, evaluations: np.ndarray) -> CellSummary:
    # On lists, since NumPy's overhead on a handful of runs would dominate a large report.
    ordered, n = sorted(values.tolist()), len(values)
    if not n:
        return CellSummary(0)
    median = (ordered[n // 2] + ordered[(n - 1) // 2]) / 2
    mean = median + math.fsum(value - median for value in ordered) / n  # exact if all are equal
    spread = math.hypot(*(value - mean for value in ordered))
    deviation = spread / math.sqrt(n - 1) if n > 1 else math.nan
    return CellSummary(n, mean, deviation, median, sum(evaluations.tolist()) / len(evaluations))
