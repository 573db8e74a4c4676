"""The time that `driftopt reproduce` takes with two workers. At 20 runs, minutes for each paper."""

import argparse
import tempfile
from pathlib import Path

from measure import process, show

from driftopt.studies import Results

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("papers", nargs="*", default=["rtlp", "ktspi"])
parser.add_argument("--runs", type=int, default=20)
parser.add_argument("--keep", type=Path, help="an existing folder for the results files")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    for paper in arguments.papers:
        path = Path(arguments.keep or scratch, f"{paper}.sqlite")
        if path.exists():
            parser.error(f"{path} exists, and its runs would not be timed")
        options = ["--runs", arguments.runs, "--workers", 2, "--results", path]
        elapsed, _ = process("-m", "driftopt", "reproduce", paper, *options)
        target = 20 if arguments.runs == 20 else None
        show(f"reproduce {paper}, {arguments.runs} runs", elapsed / 60, "min", at_most=target)
        runs = Results(path).to_frame()
        for (method,), own in runs.group_by("method", maintain_order=True):
            show(f"  {method}: processor time of a run", own["seconds"].mean(), "s")
