"""What the scripts share: their options, running what is missing, and Markdown tables."""

import argparse
import sys
from itertools import product
from pathlib import Path

import numpy as np

from few.contenders import PEERS, applies
from few.runs import load, path_of, run, save
from few.systems import named


def parser(description, contenders):
    options = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("folder", type=Path, help="keeps the true optima and every run")
    options.add_argument("--contenders", nargs="+", default=contenders, metavar="NAME")
    options.add_argument("--seeds", type=_seeds, default="0-9", help="such as 0-9 or 1,4")
    mode = options.add_mutually_exclusive_group()
    mode.add_argument("--fresh", action="store_true", help="repeat driftopt's runs, not the peers'")
    mode.add_argument("--kept", action="store_true", help="run nothing; show what FOLDER has")
    return options


def collect(given, systems, affordable=lambda system, who: True):
    """{system: {contender: results}}. Seeds go outermost, so a run cut short covers everything."""
    results = {system: {} for system in systems}
    for seed, system, who in product(given.seeds, systems, given.contenders):
        if who == "never":  # nothing in it is random, and scoring it can be slow
            if who in results[system]:
                continue
            seed = 0
        path = path_of(given.folder, system, who, seed)
        due = not path.exists() or (given.fresh and who not in PEERS)
        if due and not given.kept and affordable(system, who):
            if not applies(who, named(system).problem()):
                continue
            save(path, result := run(system, who, seed, given.folder))
            seconds = f"{result.cpu:.1f} s + {result.simulator_cpu:.1f} s in the simulator"
            print(f"{system}, {who}, seed {seed}: {result.loss:.3g}, {seconds}", file=sys.stderr)
        if path.exists():
            results[system].setdefault(who, []).append(load(path))
    return results


def mean_and_error(runs):
    losses = [each.loss for each in runs]
    error = np.std(losses, ddof=1) / np.sqrt(len(losses)) if len(losses) > 1 else np.nan
    return np.mean(losses), error


def with_error(runs):
    mean, error = mean_and_error(runs)
    return f"{mean:.3g} ± {error:.2g} ({len(runs)})" if len(runs) > 1 else f"{mean:.3g} (1)"


def table(title, corner, columns, rows, cell):
    """Print {row: {column: value}}, each value through `cell`."""
    print(f"\n### {title}\n\n| {corner} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for label, row in rows.items():
        cells = [cell(row[column]) if column in row else "" for column in columns]
        print(f"| {label} | {' | '.join(cells)} |")


def _seeds(text):
    spans = (part.partition("-") for part in text.split(","))
    return [seed for low, _, high in spans for seed in range(int(low), int(high or low) + 1)]
