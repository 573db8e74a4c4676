"""Loss against the evaluations that an environment allows, from 5 to 1,200, beside the peers.

python benchmarks/budget_curve.py FOLDER [FIGURE] [--budgets ...] [--contenders ...] [--seeds 0-9]

Each run is kept in FOLDER, so the script resumes. Needs driftopt[peers].
"""

from pathlib import Path

import numpy as np
from few.command import collect, mean_and_error, parser, table, with_error
from few.systems import CURVES, named
from matplotlib.figure import Figure

from driftopt.reports.page import drawing

BUDGETS = [5, 10, 20, 50, 100, 300, 1200]
LINES = {
    "auto": {"label": "driftopt auto", "color": "#0b5cad", "linewidth": 2.6, "zorder": 3},
    "bayes": {"label": "bayes alone", "color": "#56b4e9", "linestyle": "--"},
    "valley": {"label": "valley alone", "color": "#009e73", "linestyle": "--"},
    "botorch": {"label": "BoTorch", "color": "#d55e00"},
    "cobyla": {"label": "COBYLA", "color": "#e69f00"},
    "dnsga2": {"label": "D-NSGA-II", "color": "#cc79a7"},
    "never": {"label": "never changing", "color": "grey", "linestyle": ":", "marker": ""},
}
LOSSES = {"one_objective": "regret, over a random point's", "two_objectives": "hypervolume missed"}


def draw(curves, path):
    """`curves` is {system: {budget: {contender: results}}}. Bands are one standard error."""
    with drawing():
        figure, legend = Figure(figsize=(9, 3.8)), {}
        for axes, (system, rows) in zip(figure.subplots(1, 2), curves.items(), strict=True):
            for who in dict.fromkeys(who for row in rows.values() for who in row):
                budgets = [budget for budget, row in rows.items() if who in row]
                mean, error = np.transpose([mean_and_error(rows[each][who]) for each in budgets])
                style = {"label": who, "marker": "o", "markersize": 3.5} | LINES.get(who, {})
                (legend[who],) = axes.loglog(budgets, mean, **style)
                low = np.maximum(mean - error, mean / 3)  # a log axis cannot reach zero
                colour = legend[who].get_color()
                axes.fill_between(budgets, low, mean + error, color=colour, alpha=0.15, lw=0)
            axes.set_xticks(list(rows), [f"{budget:,}" for budget in rows])
            axes.set_ylim(bottom=max(axes.get_ylim()[0], 1e-7))  # less is of no use to anyone
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
            axes.set_title(system.replace("_", " ").capitalize())
            axes.set(xlabel="evaluations in an environment", ylabel=LOSSES[system])
        handles = [legend[who] for who in LINES | legend if who in legend]
        figure.legend(handles=handles, loc="outside lower center", ncols=len(handles) or 1)
        figure.savefig(path, dpi=130)


def over_best_single(rows):
    """The loss of auto over that of the better of the methods that it picks from."""
    ratios = {}
    for budget, row in rows.items():
        if {"auto", "bayes", "valley"} <= row.keys():
            auto, *singles = (mean_and_error(row[who])[0] for who in ("auto", "bayes", "valley"))
            ratios[f"{budget:,}"] = auto / max(min(singles), 1e-300)
    return ratios


def main():
    arguments = parser(__doc__, list(LINES))
    arguments.add_argument("figure", type=Path, nargs="?", help="a .png or .svg file to draw")
    arguments.add_argument("--budgets", type=int, nargs="+", default=BUDGETS, metavar="N")
    arguments.add_argument(
        "--botorch-up-to", type=int, default=50, metavar="N", help="beyond 50 it takes hours"
    )
    given = arguments.parse_args()
    results = collect(
        given,
        [f"{system}@{budget}" for budget in given.budgets for system in CURVES],
        lambda system, who: who != "botorch" or named(system).length <= given.botorch_up_to,
    )
    curves = {s: {b: results[f"{s}@{b}"] for b in given.budgets} for s in CURVES}
    for system, rows in curves.items():
        title = f"{system}: mean loss ± standard error (runs)"
        table(title, "Evaluations", given.contenders, rows, with_error)
    ratios = {system: over_best_single(rows) for system, rows in curves.items()}
    budgets = [f"{budget:,}" for budget in given.budgets]
    table("Loss of auto over the better single method's", "", budgets, ratios, "{:.2f}".format)
    if given.figure:
        draw(curves, given.figure)


if __name__ == "__main__":
    main()
