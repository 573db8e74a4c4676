"""Tags with their own times as the rows of one table.

There is a row for each time at which a tag was logged. A result stands only in the row of its
reading; any other tag holds its value until its next one, also into the next file.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from driftopt.core.arrays import Array
from driftopt.data.times import as_dates
from driftopt.files.header import name_key
from driftopt.files.stamps import Stamps
from driftopt.files.table import RawTable, check_size
from driftopt.files.tags import Tags

SCAN = 60.0  # seconds: the most by which the stamps of one scan of the tags follow each other
UNTHINNED = 100_000  # rows without a reading
_NONE = pl.Series(dtype=pl.Float64)

Ending = dict[str, Any]  # an export's start, its end, and each held tag's last time and cell


def carry(tags: Tags, results: Collection[str], endings: list[Ending]) -> Ending:
    """Add this export's ending to `endings`. Returns the one before it, with what still holds."""
    start, end = tags.span
    earlier = [each for each in endings if each["start"] < start]
    nothing: Ending = {"start": start, "end": start, "last": {}}
    before = max(earlier, key=lambda each: each["start"], default=nothing)
    held = {key: last for key, last in before["last"].items() if last[0] <= start}
    own = {
        name_key(name): [series["time"][-1], series["cell"][-1]]
        for name, series in tags.series.items()
        if name not in results
    }
    endings[:] = [each for each in endings if each["start"] != start]
    endings.append({"start": start, "end": end, "last": held | own})
    return before | {"last": held}


def pivot(
    tags: Tags, time: str, results: Collection[str], held: dict[str, Any]
) -> tuple[RawTable, Stamps]:
    """`held` has the cells that tags hold at the start."""
    times = {name: series["time"].to_numpy() for name, series in tags.series.items()}
    grid = _grid(times, results)
    check_size(tags.table.name, "cells in use", len(grid) * len(times | held))
    cells = {
        name: _started(cell, _NONE).new_from_index(0, len(grid)) for name, cell in held.items()
    }
    origins = {name: np.zeros(len(grid), np.int32) for name in held}
    clock, rows = grid.copy(), np.zeros(len(grid), int)
    for name, series in tags.series.items():
        latest = times[name].searchsorted(grid, side="right")  # counted from 1
        fresh = np.diff(latest, prepend=0) > 0
        own = series[latest[fresh] - 1]
        clock[fresh] = grid[fresh] + (own["clock"] - own["time"]).to_numpy()
        rows[fresh] = own["row"].to_numpy()
        latest = latest * fresh if name in results else latest
        cells[name] = _started(held.get(name), series["cell"]).gather(latest)
        origins[name] = np.append(np.int32(0), series["row"].to_numpy())[latest]
    stamps = pl.Series(as_dates(clock) if tags.dated else clock)
    table = replace(
        tags.table,
        cells=cells | {time: stamps},
        header=tags.names,
        rows=rows,
        lead=stamps[-1:].cast(pl.String).new_from_index(0, len(grid)),  # it tells the log's end
        tag_rows=origins,
    )
    return table, Stamps(grid, tags.dated, tags.zoned)


def _started(first: str | float | None, cells: pl.Series) -> pl.Series:
    """`cells` after one more; as text if either is."""
    frames = [pl.DataFrame({"cell": each}) for each in ([first], cells)]
    return pl.concat(frames, how="vertical_relaxed")["cell"]


def _grid(times: dict[str, Array], results: Collection[str]) -> Array:
    """The rows' times. Each row takes what was logged since the row before."""
    grid = np.unique(np.concatenate(list(times.values())))
    busiest = max(times.values(), key=len)
    if len(busiest) > 1:
        grid = _scans(grid, list(times.values()), min(np.median(np.diff(busiest)) / 10, SCAN))
    # With unrelated times every value would make a row, and the table grow with tags squared.
    kept = np.zeros(len(grid), dtype=bool)
    for name in times.keys() & set(results):
        kept[grid.searchsorted(times[name])] = True
    others = np.flatnonzero(~kept)
    kept[others[:: len(others) // max(len(busiest), UNTHINNED) + 1]] = kept[-1] = True
    return grid[kept]


def _scans(grid: Array, times: list[Array], gap: float) -> Array:
    """Of a short burst of stamps, in which no tag comes twice, only the last one."""
    last = np.append(np.diff(grid) > gap, True)
    first = np.roll(last, 1)
    ends = grid[last]
    apart = ends - grid[first] > 2 * gap
    for each in times:
        bursts = ends.searchsorted(each)
        apart[bursts[1:][np.diff(bursts) == 0]] = True
    return grid[last | apart[first.cumsum() - 1]]
