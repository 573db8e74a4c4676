"""`driftopt example`: simulated plants' logs, to try `advise` without data of your own."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from driftopt.cli.common import Seed
from driftopt.core.errors import InputError

MONTHS = 12
_SETTINGS = """\
# Options of `driftopt advise` and `driftopt backtest`. The command line overrides them.
files = ["log-*.csv"]  # one chunk each, in the order of their names
control = {controls}
context = {context}
minimize = "cost"
time = "time"
bounds = {bounds}

# Remove a line's # to try it:
# at = ["ambient=5"]
# limit = ["emission<=3"]
# max-move = ["temperature=10"]
"""
_HISTORIAN = """\
# A historian's export with a tag in each row, and a laboratory's file.
files = ["export.csv"]
long = "tag,value,quality"
time = "time"
join = ["lab.csv"]
delay = ["moisture={delay}h"]
unit = ["moisture=%"]
control = {controls}
context = ["ambient"]
minimize = "fuel"
limit = ["moisture<={limit:g}"]
bounds = {bounds}
map = ["ambient=-10:30:5"]
"""


def command(
    folder: Annotated[Path, typer.Argument(help="Where to write the files.")], seed: Seed = 1
) -> None:
    """Write the logs of two simulated plants, each with a settings file."""
    import polars as pl

    from driftopt.problems import dryer
    from driftopt.problems.plants import example_plant

    plant, texts = example_plant(seed), {}
    for month in range(MONTHS):
        log = pl.DataFrame(plant.chunk(month))
        times = pl.datetime(2025, month + 1, 1) + pl.duration(hours=8 * pl.int_range(len(log)))
        texts[f"log-2025-{month + 1:02}.csv"] = log.select(times.alias("time"), pl.all()).write_csv(
            float_precision=2, datetime_format="%Y-%m-%d %H:%M"
        )
    ranges = zip(plant.space.names, plant.space.lower, plant.space.upper, strict=True)
    lists = {
        "controls": plant.space.names,
        "context": plant.context,
        "bounds": [f"{name}={low:g}:{high:g}" for name, low, high in ranges],
    }
    texts["settings.toml"] = _SETTINGS.format(**{k: json.dumps(v) for k, v in lists.items()})
    historian = dryer.Dryer(seed)
    texts["historian/export.csv"] = pl.DataFrame(historian.export()).sort("time", "tag").write_csv()
    texts["historian/lab.csv"] = pl.DataFrame(historian.laboratory()).write_csv()
    texts["historian/settings.toml"] = _HISTORIAN.format(
        delay=dryer.LAB_DELAY,
        limit=dryer.MOISTURE_LIMIT,
        controls=json.dumps(list(dryer.BOUNDS)),
        bounds=json.dumps([f"{name}={a:g}:{b:g}" for name, (a, b) in dryer.BOUNDS.items()]),
    )
    for name, text in texts.items():
        if (folder / name).exists() and (folder / name).read_bytes() != text.encode():
            raise InputError(f"{folder / name} exists and differs. Name a new folder.")
    (folder / "historian").mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())

    latest = log.row(-1, named=True)
    best = ", ".join(f"{name} {x:.4g}" for name, x in plant.optimum(latest, MONTHS - 1).items())
    settings = shlex.quote((folder / "settings.toml").as_posix())
    print(f"Wrote {MONTHS} monthly logs and settings.toml to {folder}. Next:\n")
    print(f"  driftopt advise --settings {settings} --report advice.html")
    print(f"  driftopt backtest --settings {settings}\n")
    print(f"The simulated plant's true optimum, at the latest context: {best}.")

    best = ", ".join(f"{n} {x:.4g} {dryer.UNITS[n]}" for n, x in historian.optimum().items())
    settings = shlex.quote((folder / "historian" / "settings.toml").as_posix())
    print(f"\nWrote a dryer's historian export and laboratory file to {folder / 'historian'}:\n")
    print(f"  driftopt advise --settings {settings} --report dryer.html --title Dryer\n")
    print(f"The dryer's true optimum, with nine in ten samples within the limit: {best}.")
