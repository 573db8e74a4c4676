"""A laboratory's samples.

They are kept apart from the process rows and joined in each run, so either may come first.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from driftopt.advising.logs.chunk_store import Chunks
from driftopt.advising.logs.intake import Remarks, Source
from driftopt.advising.logs.plan import LogPlan
from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.data.columns import LARGEST_VALUE
from driftopt.files.stamps import NAME_THE_ZONE


@dataclass
class Samples:
    readings: dict[str, Array] = field(default_factory=dict)
    """By column: rising times and their values, as two rows."""
    clocks: dict[str, list[bool]] = field(default_factory=dict)
    """By file: whether its times are dates, and whether they have a zone."""

    @classmethod
    def restored(cls, saved: dict[str, Any], plan: LogPlan) -> "Samples":
        names = plan.respelt(saved["readings"])
        readings = {names[name]: each for name, each in saved["readings"].items()}
        return cls(readings, saved["clocks"])

    def add(self, source: Source, time: str, remarks: Remarks) -> None:
        """Repeats of a sample in one file are averaged. A later file corrects an earlier one."""
        table, kept = source.table, source.whole_rows(remarks.dropped)
        source.leave_out_timeless(kept, remarks.dropped, time)
        if not kept.any():
            raise InputError(f"{table.name} has no usable row. Left out: {remarks.dropped}.")
        assert source.stamps
        self.clocks[table.name] = [source.stamps.dated, source.stamps.zoned]
        for name, values in source.numbers.items():
            read, blank = np.abs(values) < LARGEST_VALUE, table.blank(name)
            remarks.unread.leave_out(table, kept & ~blank, ~read, f"no number for {name}", name)
            new = pl.DataFrame({"time": source.times, "value": values}).filter(kept & read)
            means = new.group_by("time", maintain_order=True).mean().to_numpy().T
            both = np.hstack([means, self.readings.get(name, np.zeros((2, 0)))])
            self.readings[name] = both[:, np.unique(both[0], return_index=True)[1]]

    def held(self, name: str, times: Array) -> Array:
        """The latest sample's value at each of these times."""
        known, values = self.readings[name]
        return np.append(np.nan, values)[known.searchsorted(times, side="right")]

    def settle_origins(
        self,
        joined: set[str],
        sources: list[Source],
        chunks: Chunks,
        plan: LogPlan,
        remarks: Remarks,
    ) -> None:
        """A column comes from the log or from the laboratory: from whichever had it first.

        Those in `joined` came from the laboratory in earlier runs.
        """
        for name in list(self.readings):
            own = [each for each in sources if not np.isnan(each.numbers[name]).all()]
            own = [each for each in own if name not in each.joined]
            if name in joined:
                for source in own if name in plan.targets else ():
                    source.fill(name, None)
                    source.joined.add(name)
                    remarks.warnings.append(
                        f"{name} is joined; the one in {source.table.name} is unused."
                    )
            elif own or any(frame[name].count() for _, frame in chunks):
                del self.readings[name]
                remarks.warnings.append(
                    f"The log has its own {name}; that in the joined files is unused."
                )

    def check_clocks(self, logs: dict[str, list[bool]]) -> None:
        """Refuse times that cannot be compared with those of the `logs`."""
        for file, (dated, zoned) in self.clocks.items():
            for log, (log_dated, log_zoned) in logs.items():
                if dated != log_dated:
                    dates, numbers = (file, log) if dated else (log, file)
                    raise InputError(f"The times are dates in {dates}, but numbers in {numbers}.")
                if zoned != log_zoned:
                    raise InputError(zones_differ(*((file, log) if zoned else (log, file))))


def zones_differ(zoned: str, other: str) -> str:
    return (
        f"The times in {zoned} have a zone, but those in {other} have none, so they may be hours "
        f"apart. {NAME_THE_ZONE} Saved rows keep their times."
    )
