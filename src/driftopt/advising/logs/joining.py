"""Placing a laboratory's results among the rows of the process log.

A spot sample goes into the row of its time, or a new one with the settings then in use. A composite
gets a row of its own, with the mean settings of its period. That row stands just before a logged
row of the same time, so it is never taken for the settings in use.
"""

from functools import cached_property

import numpy as np
import polars as pl

from driftopt.advising.logs.chunk_store import SOURCE, Chunks
from driftopt.advising.logs.intake import ROW, Remarks, as_times
from driftopt.advising.logs.plan import LogPlan
from driftopt.advising.record import ADDED_ROW
from driftopt.advising.screening import find_faults
from driftopt.core.arrays import Array, Indices
from driftopt.core.errors import InputError
from driftopt.data.times import as_dates, date_text, read_duration, seconds_text
from driftopt.files.periods import Means, within

KNOWN_SHARE = 0.75  # of a composite's period, in which the plant must be seen running
DELAY_EVIDENCE = 6.0  # the log odds that outweigh having tried many delays
_CHUNK, _PLACE, _SAMPLE = "\tchunk", "\tplace", "\tsample"


class Join:
    """Of the process `chunks`, which cover the stretches of time that are `known`."""

    def __init__(self, chunks: Chunks, known: Array, plan: LogPlan, remarks: Remarks) -> None:
        self._plan, self._remarks, self._known = plan, remarks, known
        self._labels, self._time = [label for label, _ in chunks], plan.time or ""
        frames = [each.with_columns(pl.lit(i).alias(_CHUNK)) for i, (_, each) in enumerate(chunks)]
        log = pl.concat(frames).sort(self._time, maintain_order=True)
        self._log = log.with_columns(pl.int_range(pl.len()).cast(pl.Float64).alias(_PLACE))
        self._dated = log[self._time].dtype == pl.Datetime
        self._times = as_times(log[self._time])
        self._added: list[pl.DataFrame] = []
        self.delays: dict[str, float] = {}
        """Those applied here, which the model must not apply again."""

    def place(self, name: str, times: Array, values: Array) -> None:
        plan = self._plan
        if not len(times):
            return
        given = self._length(f"The delay of {name}", plan.delays.get(name))
        text, ahead = plan.samples.get(name, (None, False))
        period = self._length(f"The period of a sample of {name}", text)
        if period:
            starts = times if ahead else times - period
            delay = self._likeliest_delay(starts, period, values) if given is None else given
            placed = self._composites(name, starts - delay, period, values)
            side = "after" if ahead else "before"
            what = f"stands for the {self._text(period)} {side} its time"
            how = "estimated" if given is None else "given"
            what += f", with a delay of {self._text(delay)} ({how})."
            self.delays[name] = delay
        else:
            if given and plan.method != "auto":  # the published methods know no delay
                self.delays[name] = given
            placed = self._spots(name, times - self.delays.get(name, 0), values)
            what = "is taken as a spot sample at its time."
            if text is None:
                what += f' If it is a composite, say so, as in --sample "{name}=8h".'
        if not placed.any():
            spans = [" to ".join(map(self._when, each[[0, -1]])) for each in (times, self._times)]
            apart = times[0] > self._times[-1] or times[-1] < self._times[0]
            cause = "The files do not overlap in time" if apart else "No sample meets a usable row"
            raise InputError(
                f"{cause}: {name} was sampled {spans[0]}, and the log runs {spans[1]}."
            )
        self._remarks.notes.append(f"Each joined value of {name} {what}")
        if not placed.all():
            self._remarks.notes.append(
                f"No usable process rows for {(~placed).sum():,} of the {len(placed):,} samples of "
                f"{name}, first at {self._when(times[~placed][0])}. A saved state keeps them."
            )

    def chunks(self) -> Chunks:
        log, results = self._log, self._plan.targets
        if self._added:  # the results of one sample share a row
            rows = pl.concat(self._added).group_by(pl.exclude(results), maintain_order=True).max()
            log = pl.concat([log, rows.select(log.columns)])
        log = log.sort(self._time, _PLACE, maintain_order=True)
        parts = log.drop(_PLACE).partition_by(_CHUNK, as_dict=True, include_key=False)
        return [(label, parts[i,]) for i, label in enumerate(self._labels)]

    def _spots(self, name: str, times: Array, values: Array) -> np.ndarray:
        rows = self._times.searchsorted(times, side="right") - 1
        placed = within(self._known, times) & (rows >= 0)
        logged = placed & (self._times[rows] == times)
        column = self._log[name].clone().scatter(rows[logged], values[logged])
        self._log = self._log.with_columns(column)
        new = placed & ~logged
        stamps = pl.Series(self._time, as_dates(times[new]) if self._dated else times[new])
        self._add(name, rows[new], values[new], [stamps, pl.Series(_SAMPLE, times[new])])
        return placed

    def _composites(self, name: str, starts: Array, period: float, values: Array) -> np.ndarray:
        rows = self._times.searchsorted(starts + period / 2)
        placed = self._means.share(starts, starts + period) >= KNOWN_SHARE
        starts, rows = starts[placed], np.minimum(rows[placed], len(self._times) - 1)
        columns, pure = [pl.Series(_SAMPLE, starts)], np.ones(len(starts), dtype=bool)
        for column in self._log.select(self._plan.inputs):
            if column.dtype == pl.String:  # levels have no mean: one must prevail
                levels = column.unique().sort()
                masks = ((column == level).to_numpy() for level in levels)
                shares = np.array([self._means.of(each, starts, starts + period) for each in masks])
                pure &= shares.max(axis=0) >= KNOWN_SHARE
                columns.append(levels[shares.argmax(axis=0)])
            else:
                logged = column.to_numpy()
                means = self._means.of(logged, starts, starts + period)
                columns.append(pl.Series(column.name, means.clip(logged.min(), logged.max())))
        placed[placed] = pure
        self._add(name, rows[pure], values[placed], [each.filter(pure) for each in columns])
        return placed

    def _add(self, name: str, rows: Indices, values: Array, columns: list[pl.Series]) -> None:
        """Copies of these rows, with other `columns` and only this result."""
        blanks = [pl.lit(None, pl.Float64).alias(each) for each in self._plan.targets]
        marks = {ROW: pl.lit(ADDED_ROW, pl.Int64), SOURCE: pl.lit(-1, pl.Int32)}
        frame = self._log[rows].with_columns(*blanks, pl.col(_PLACE) - 0.5, **marks)
        self._added.append(frame.with_columns(pl.Series(name, values), *columns))

    @cached_property
    def _numeric(self) -> list[str]:
        return [name for name in self._plan.inputs if self._log[name].dtype != pl.String]

    @cached_property
    def _means(self) -> Means:
        plan, log = self._plan, self._log
        faults = find_faults(
            lambda name: log[name].to_numpy(),
            self._numeric,
            plan.targets,
            plan.outputs.directions(plan.objectives),
            plan.ranges,
        )
        return Means(self._times, faults.usable, self._known)

    def _likeliest_delay(self, starts: Array, period: float, values: Array) -> float:
        """That at which changes of the mean inputs best explain those of the result, or none."""
        delays = period * np.arange(25) / 8
        shifted = starts - delays[:, None]
        seen = (self._means.share(shifted, shifted + period) >= KNOWN_SHARE).all(axis=0)
        free = seen.sum() - 2 - 2 * len(self._numeric)
        if free < 10 or not self._numeric or not np.ptp(values[seen]):
            return 0.0
        shifted = shifted[:, seen]
        columns = (self._log[name].to_numpy() for name in self._numeric)
        scaled = ((each - each.mean()) / (each.std() or 1.0) for each in columns)
        terms = (each**power for each in scaled for power in (1, 2))
        Z = np.stack([self._means.of(each, shifted, shifted + period) for each in terms], axis=-1)
        changes, misfits = np.diff(values[seen]), []  # differences are blind to drift
        for z in Z:
            features = np.diff(z, axis=0)
            rest = changes - features @ np.linalg.lstsq(features, changes)[0]
            misfits.append(rest @ rest + 1e-12 * changes @ changes)
        best = int(np.argmin(misfits))
        # Neighbouring differences share a reading, so they count for half.
        evidence = free / 4 * np.log(misfits[0] / misfits[best])
        return float(delays[best]) if evidence > DELAY_EVIDENCE else 0.0

    def _length(self, what: str, text: str | None) -> float | None:
        if text is None:
            return None
        length, has_unit = read_duration(what, text)
        if has_unit and not self._dated:
            raise InputError(
                f"{what} is a length of time, but {self._time!r} holds numbers, not dates. "
                "Give a plain number in that column's unit."
            )
        return length

    def _text(self, length: float) -> str:
        return seconds_text(length) if self._dated else f"{length:g}"

    def _when(self, time: float) -> str:
        return date_text(time) if self._dated else f"{time:g}"
