"""A study with one worker and with two, start-up and report included. Needs two idle cores."""

import argparse
import tempfile
from pathlib import Path

from measure import process, show
from polars.testing import assert_frame_equal

from driftopt.studies import Results

STUDY = """
methods = ["rtlp", "rm-meda", "pps", "dnsga2-a"]
problems = ["FDA1", "FDA4", "dMOP2", "DF5", "DF10"]
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--runs", type=int, default=10, help="seeds of each of the 20 cases")
runs = parser.parse_args().runs

with tempfile.TemporaryDirectory() as folder:
    study = Path(folder, "study.toml")
    study.write_text(STUDY)

    def timed(name, workers, seeds):
        results = Path(folder, f"{name}.sqlite")
        options = ["--workers", workers, "--runs", seeds, "--results", results]
        elapsed, _ = process("-m", "driftopt", "study", study, *options)
        return elapsed, Results(results).environments()

    timed("warm-up", 1, 1)  # fills Numba's cache
    (one, first), (two, second) = timed("one", 1, runs), timed("two", 2, runs)
    assert_frame_equal(first, second, check_exact=True)
    show(f"{20 * runs} runs, one worker", one, "s")
    show(f"{20 * runs} runs, two workers, same results", two, "s")
    show("speed-up", one / two, "x", at_least=1.8)
    show("the same command again, with nothing left to do", timed("two", 2, runs)[0], "s")
