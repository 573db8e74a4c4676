"""Time and peak memory of `driftopt advise`, from files to printed advice, in a new process.

python benchmarks/advise_files.py [DATA]          usual sizes, ten times those, and 1,000,000 rows
python benchmarks/advise_files.py --huge          10,000,000 rows (900 MB of disk)
python benchmarks/advise_files.py --long          10,000,000 rows of tag, time, value and quality
python benchmarks/advise_files.py --read          only the CSV reader, beside pandas

DATA holds gas_turbine/gt_2011.csv and the next two years; docs/advising.md says where they are.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from measure import ONE_CORE, process, show

from driftopt.problems.plants import Plant

TURBINE = ["--control=TIT", "--control=TAT", "--minimize=NOX"]
TURBINE += [f"--context={name}" for name in ("AT", "AP", "AH", "AFDP", "TEY")]
LETTER = ["--method", "ktspi-tba"]
SHAPES = [  # rows, columns of numbers, those in use, and whether they have decimal commas
    (5_000, 9, 9, False),
    (1_000_000, 9, 9, False),
    (1_000_000, 9, 9, True),
    (2_000_000, 2, 2, False),
    (50_000, 200, 9, False),
    (50_000, 200, 200, False),
]
CLOCKS = "process, CPU", "process, wall", "call alone, CPU", "call alone, wall"


def timed(label, arguments, seconds=None, megabytes=None):
    elapsed, peak = process("-m", "driftopt", "advise", *arguments)
    show(label, elapsed, "s", at_most=seconds)
    show("  peak memory", peak, "MB", at_most=megabytes)


def simulated(folder, chunks, rows):
    """One file with a date column, one chunk a day, and the options that read it."""
    plant, path = Plant(7, controls=6, context=2, rows=rows), folder / "log.csv"
    with path.open("wb") as file:
        for t in range(chunks):
            day = pl.date(2024, 1, 1) + pl.duration(days=t)
            log = pl.DataFrame(plant.chunk(t)).select(day.alias("day"), pl.all())
            log.write_csv(file, include_header=not t, float_precision=4)
    columns = [f"--control={name}" for name in plant.space.names]
    columns += [f"--context={name}" for name in plant.context]
    return [path, *columns, "--minimize=cost", "--chunk-by=day", "--period=day"]


def long_export(folder, rows, unrelated):
    """Ten tags, logged together each minute, or each at times of its own."""
    plant, path = Plant(7, controls=7, context=2, rows=rows // 100), folder / "long.csv"
    log = pl.concat(pl.DataFrame(plant.chunk(t)) for t in range(10))
    rng = np.random.default_rng(1)
    with path.open("wb") as file:
        for i, tag in enumerate([*plant.space.names, *plant.context, "cost"]):
            minutes = np.arange(len(log)) + unrelated * rng.random(len(log))
            stamps = np.datetime64("2024-01-01") + (60_000 * minutes).astype("timedelta64[ms]")
            series = {"tag": tag, "time": stamps, "value": log[tag], "quality": "Good"}
            pl.DataFrame(series).write_csv(file, include_header=not i, float_precision=4)
    columns = [f"--control={name}" for name in plant.space.names]
    columns += [f"--context={name}" for name in plant.context]
    split = ["--chunk-by=time", "--period=month"]
    return [path, *columns, "--minimize=cost", "--long=tag,value", *split]


def fastest(imports, call):
    """Processor and wall seconds of a new process, then of the call within it. Least of three."""
    clocks = "numpy.array([time.process_time(), time.perf_counter()])"
    code = f"import time, numpy; {imports}; start = {clocks}; {call}; end = {clocks};"
    command = [sys.executable, "-c", f"{code} print(end[0], *(end - start))"]
    found = []
    for _ in range(3):
        start = time.perf_counter()
        printed = subprocess.check_output(command, env=os.environ | ONE_CORE)
        whole, *within = map(float, printed.split())
        found.append([whole, time.perf_counter() - start, *within])
    return np.min(found, axis=0)


def reading(folder):
    """The reader alone, beside pandas, which is told the file's form and checks nothing."""
    path, rng = str(folder / "read.csv"), np.random.default_rng(0)
    for rows, columns, used, comma in SHAPES:
        names = [f"c{i}" for i in range(columns)]
        stamps = np.datetime64("2024-01-01", "ms") + 60_000 * np.arange(rows)
        log = pl.DataFrame({"time": stamps} | {name: rng.normal(100, 30, rows) for name in names})
        form = {"separator": ";" if comma else ",", "decimal_comma": comma}
        log.write_csv(path, float_precision=4, datetime_format="%F %T", **form)
        names = names[:used]
        ours = fastest(
            "from driftopt.files import numbers, read",
            f"table = read.read_table({path!r}, {names});"
            f"[numbers.to_numbers(table, name) for name in {names}]",
        )
        told = "sep=';', decimal=','" if comma else ""
        peer = fastest("import pandas", f"pandas.read_csv({path!r}, usecols={names}, {told})")
        print(f"Reading {rows:,} rows, {used} of {columns} columns" + ", decimal commas" * comma)
        for label, a, b in zip(CLOCKS, ours, peer, strict=True):
            show(f"  {label}: {a:.3f} s, over pandas' {b:.3f} s", a / b, at_most=1.2)


def turbine(data, folder):
    files = sorted((data / "gas_turbine").glob("gt_*.csv"))
    timed("Three turbine years, ktspi-tba", [*files, *TURBINE, *LETTER], 3)
    timed("Three turbine years, auto", [*files, *TURBINE], 10)
    timed("  with the page", [*files, *TURBINE, "--report", folder / "advice.html"])
    for path in files:
        pl.concat([pl.read_csv(path, infer_schema=False)] * 10).write_csv(folder / path.name)
    tenfold = [folder / path.name for path in files]
    timed("Ten times their rows, ktspi-tba", [*tenfold, *TURBINE, *LETTER])
    timed("Ten times their rows, auto", [*tenfold, *TURBINE])


def usual(folder):
    for chunks, rows in (12, 60), (12, 600), (120, 60):
        timed(f"{chunks} chunks of {rows} rows, auto", simulated(folder, chunks, rows))
    million = simulated(folder, 10, 100_000)
    timed("1,000,000 rows, ktspi-tba", [*million, *LETTER], 30, 2000)
    timed("1,000,000 rows, auto", million, 60, 2000)
    reading(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--huge", action="store_true")
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--read", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if given.huge:
            timed("10,000,000 rows, auto", simulated(Path(name), 10, 1_000_000))
        elif given.read:
            reading(Path(name))
        elif given.long:
            for label, unrelated in {"one clock": False, "unrelated times": True}.items():
                export = long_export(Path(name), 10_000_000, unrelated)
                timed(f"10,000,000 long rows, {label}, auto", export, 60, 4000)
        else:
            if given.data:
                turbine(given.data, Path(name))
            usual(Path(name))
