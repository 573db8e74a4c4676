"""Tracking with tens of evaluations, beside BoTorch, COBYLA and never changing.

python benchmarks/few_evaluations.py FOLDER [--systems ...] [--contenders ...] [--seeds 0-9]

Each run is kept in FOLDER, so the script resumes. Needs driftopt[simulators,peers].
"""

import numpy as np
from few.command import collect, parser, table, with_error
from few.systems import OTHERS, STANDARD, SYSTEMS
from measure import geometric_mean

CONTENDERS = ["auto", "auto:unaided", "botorch", "cobyla", "never"]


def means(results, figure):
    """{system: {contender: the mean of a figure over the seeds}}"""
    return {
        system: {who: np.mean([getattr(r, figure) for r in runs]) for who, runs in row.items()}
        for system, row in results.items()
    }


def show_ratios(title, figures, contenders, rivals):
    """Each figure over the least of its rivals', with a geometric mean for each group."""
    ratios = {}
    for system, row in figures.items():
        if found := [row[rival] for rival in rivals if rival in row]:
            ratios[system] = {who: figure / min(found) for who, figure in row.items()}
    for label, group in (("standard", STANDARD), ("other", OTHERS)):
        rows = [ratios[system] for system in group if system in ratios]
        if len(rows) > 1:
            ratios[f"**Geometric mean of {len(rows)} {label} systems**"] = {
                who: geometric_mean(max(row[who], 1e-9) for row in rows)
                for who in contenders
                if all(who in row for row in rows)
            }
    table(title, "System", contenders, ratios, "{:.3g}".format)


def main():
    arguments = parser(__doc__, CONTENDERS)
    arguments.add_argument("--systems", nargs="+", default=list(SYSTEMS), metavar="NAME")
    given = arguments.parse_args()
    results, everyone = collect(given, given.systems), given.contenders
    losses, cpu, wall = (means(results, figure) for figure in ("loss", "cpu", "wall"))

    table("Mean loss ± standard error (runs)", "System", everyone, results, with_error)
    show_ratios("Loss over BoTorch's", losses, everyone, ["botorch"])
    show_ratios("Loss over the better peer's", losses, everyone, ["botorch", "cobyla"])
    if "auto:unaided" in everyone:
        show_ratios("Loss over that with the aids", losses, ["auto:unaided"], ["auto"])
    table("Own processor seconds in a run", "System", everyone, cpu, "{:.3g}".format)
    show_ratios("Own processor time over BoTorch's", cpu, everyone, ["botorch"])
    show_ratios("Own wall time over BoTorch's", wall, everyone, ["botorch"])


if __name__ == "__main__":
    main()
