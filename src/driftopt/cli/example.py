"""`driftopt example`: a simulated plant's logs, to try `advise` without data of your own."""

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


def command(
    folder: Annotated[Path, typer.Argument(help="Where to write the files.")], seed: Seed = 1
) -> None:
    """Write a simulated plant's monthly logs and a settings file."""
    import polars as pl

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
    for name, text in texts.items():
        if (folder / name).exists() and (folder / name).read_bytes() != text.encode():
            raise InputError(f"{folder / name} exists and differs. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())

    latest = log.row(-1, named=True)
    best = ", ".join(f"{name} {x:.4g}" for name, x in plant.optimum(latest, MONTHS - 1).items())
    settings = shlex.quote((folder / "settings.toml").as_posix())
    print(f"Wrote {MONTHS} monthly logs and settings.toml to {folder}. Next:\n")
    print(f"  driftopt advise --settings {settings} --report advice.html")
    print(f"  driftopt backtest --settings {settings}\n")
    print(f"The simulated plant's true optimum, at the latest context: {best}.")
