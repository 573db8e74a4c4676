"""The MIGD of `auto` over that of `dnsga2-a` on the CEC 2025 problems. Never tune on them.

    python benchmarks/cec2025.py FOLDER [--seeds N] [--processes N] [--only METHOD]

The setting is the competition's with tau_t = 10 and n_t = 10. DP3 is scored against its true front,
since no method can come near the dominated points of the competition's set, and DP9 against the
competition's, since the long arms of its true front would outweigh all else.

Runs are kept in FOLDER, a file for each method, so a second call does only what is missing. Delete
a method's file after changing that method.
"""

import argparse
from pathlib import Path

import numpy as np
from measure import geometric_mean, show

from driftopt import Study
from driftopt.cli.reproduce import PAPERS

METHODS = ["auto", "dnsga2-a"]
SETTING = "tau_t=10, n_t=10"


def mean_migds(method, options):
    """By problem. A run with no feasible point in some environment is named and left out."""
    protocol = Study.load(PAPERS / "cec2025.toml")
    problems = [each.name.replace("DP3:cec", "DP3") for each in protocol.problems]
    (setting,) = (each for each in protocol.settings if each.label == SETTING)
    study = Study(methods=[method], problems=problems, settings=setting, seeds=options.seeds)
    results = study.run(options.folder / f"{method}.sqlite", workers=options.processes)
    if results.failures:
        raise SystemExit("\n".join(map(str, results.failures)))
    show(f"{method}: processor time of all runs", results.to_frame()["seconds"].sum(), "s")
    means = {}
    for problem in problems:
        values = results.values((problem, SETTING, method), "migd")
        if unscored := options.seeds - len(values):
            print(f"{method} on {problem}: {unscored} of {options.seeds} runs have no MIGD")
        means[problem] = values.mean() if len(values) else np.nan
    return means


parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
)
parser.add_argument("folder", type=Path)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--processes", type=int, help="by default, one per core")
parser.add_argument("--only", choices=METHODS, help="run this method alone")
options = parser.parse_args()
options.folder.mkdir(parents=True, exist_ok=True)

columns = {each: mean_migds(each, options) for each in METHODS if options.only in (None, each)}
if not options.only:
    ours, theirs = columns.values()
    columns["ratio"] = {problem: ours[problem] / theirs[problem] for problem in ours}
print(f"\n| Problem | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
for problem in next(iter(columns.values())):
    print(f"| {problem} | {' | '.join(f'{each[problem]:.4f}' for each in columns.values())} |")
means = (f"{geometric_mean(each.values()):.4f}" for each in columns.values())
print(f"| Geometric mean | {' | '.join(means)} |")
