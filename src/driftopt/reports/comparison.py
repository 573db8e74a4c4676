"""One metric of a study, compared across methods: means, rank-sum marks and Friedman ranks."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftopt.studies.metrics import METRICS
from driftopt.studies.results import Cell, Results
from driftopt.studies.statistics import friedman, holm, least_p, rank_sum


@dataclass
class Summary:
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

    def __init__(self, results: Results, spec: dict[str, Any], control: str, level: float) -> None:
        self.spec, self.level, self.metric = spec, level, spec["metric"]
        self.title = spec.get("title") or METRICS[self.metric].title
        self.methods: list[str] = spec.get("methods") or results.methods
        self.ranked = [each for each in self.methods if each not in results.plan["unranked"]]
        self.control = control if control in self.ranked or not self.ranked else self.ranked[0]
        #: Rows whose runs are too few for any difference to reach the level.
        self.powerless = 0
        self.signs: set[int] = set()
        self.rows: dict[tuple[str, str], dict[str, Summary]] = {}
        scored = []
        for problem in spec.get("problems") or results.problems:
            sign = METRICS[self.metric].sign or results.plan["signs"][problem]
            for setting in spec.get("settings") or results.settings:
                cells = {method: Cell(problem, setting, method) for method in self.methods}
                values = {name: results.values(cell, self.metric) for name, cell in cells.items()}
                if not any(map(len, values.values())):
                    continue
                row = {
                    name: _summary(values[name], results.values(cell, "evaluations"))
                    for name, cell in cells.items()
                }
                losses = {name: (sign * values[name]).tolist() for name in self.ranked}
                for name, each in losses.items():  # leaving these out would reward them
                    each += [math.inf] * results.unscored(cells[name], self.metric)
                means = {name: math.fsum(each) / len(each) for name, each in losses.items() if each}
                for name, mean in means.items():
                    tied = math.isclose(mean, min(means.values()), rel_tol=1e-12)
                    row[name].best = tied and len(losses) > 1 and mean < math.inf
                self._test(row, losses)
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

    def _test(self, row: dict[str, Summary], losses: dict[str, list[float]]) -> None:
        """Mark each method against the control. Lower losses are better."""
        others = [name for name, each in losses.items() if each and name != self.control]
        if not (others and losses[self.control]):
            return
        control = losses[self.control]
        tests = [rank_sum(losses[name], control) for name in others]
        adjusted = holm([p for p, _ in tests])
        for name, (p, side), p_holm in zip(others, tests, adjusted, strict=True):
            row[name].p, row[name].p_holm = p, p_holm
            row[name].mark = "=" if p_holm > self.level else "+" if side < 0 else "-"
        smallest = least_p(len(control), max(len(losses[name]) for name in others))
        self.powerless += smallest * len(others) > self.level


def _summary(values: np.ndarray, evaluations: np.ndarray) -> Summary:
    # On lists, since NumPy's overhead on a handful of runs would dominate a large report.
    ordered, n = sorted(values.tolist()), len(values)
    if not n:
        return Summary(0)
    median = (ordered[n // 2] + ordered[(n - 1) // 2]) / 2
    mean = median + math.fsum(value - median for value in ordered) / n  # exact if all are equal
    spread = math.hypot(*(value - mean for value in ordered))
    deviation = spread / math.sqrt(n - 1) if n > 1 else math.nan
    return Summary(n, mean, deviation, median, sum(evaluations.tolist()) / len(evaluations))
