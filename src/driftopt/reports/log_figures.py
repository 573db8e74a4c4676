"""The log over time: its readings with their limits, and what the model foretold of them."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from driftopt.advising.advice import Advice
from driftopt.advising.record import Record
from driftopt.core.arrays import Array
from driftopt.data.roles import limit_ends
from driftopt.data.times import as_dates
from driftopt.reports.hindsight import HeldOutForecast
from driftopt.reports.model_figures import ADVISED, LOGGED, MODEL, WIDTH, Label
from driftopt.reports.page import COLOURS, shortened

LIMIT, AIM = "#b3261e", COLOURS[2]
MOST_RESULTS, MOST_CONTROLS = 5, 3
MOST_DOTS, BINS = 4_000, 500


def row_times(record: Record) -> Array:
    """Row numbers stand in for times that are absent, or that start afresh in each chunk."""
    times = [chunk.times for chunk in record.chunks if chunk.times is not None]
    if times and (record.dated or (np.diff(np.concatenate(times)) >= 0).all()):
        return np.concatenate(times)
    return np.arange(1.0, len(record.screening.usable) + 1)


def readings_figure(record: Record, advice: Advice, label: Label) -> Figure:
    """The results, limited ones first, then the controls that are to move furthest."""
    usable, times = record.screening.usable, row_times(record)
    columns = record.outputs.computed({name: record.column(name) for name in record.names})
    results = [
        n for n in dict.fromkeys([*record.limits, *advice.predicted]) if n not in advice.settings
    ]

    def move(name: str) -> float:
        spread = columns[name][usable].std()
        return abs(advice.settings[name] - advice.current[name]) / spread if spread else 0.0

    controls = sorted(
        (n for n in advice.settings if n not in record.levels), key=move, reverse=True
    )
    names = results[:MOST_RESULTS] + controls[:MOST_CONTROLS]
    figure, panels = _stack(record, len(names), 1.35)
    edges = np.linspace(times.min(), times.max(), BINS + 1)
    stopped = np.histogram(times[~usable], edges)[0] > np.histogram(times[usable], edges)[0]
    for panel, name in zip(panels, names, strict=True):
        values = np.broadcast_to(columns[name], times.shape)
        read = usable & np.isfinite(values)
        _series(panel, record, times[read], values[read])
        marks = _limits(panel, record, name)
        if name in advice.settings and advice.settings != advice.current:
            marks.append(advice.settings[name])
            panel.axhline(marks[-1], color=ADVISED, linestyle="--", label="advised setting")
        if stopped.any():
            panel.fill_between(
                _axis(record, edges.repeat(2)[1:-1]),
                0,
                1,
                where=stopped.repeat(2).tolist(),
                transform=panel.get_xaxis_transform(),
                color="#e3e3e3",
                label="shutdown or left out",
            )
        _frame(panel, values[read], marks)
        title = shortened(label(name), 60)
        if name in record.limits and read.any():
            low, high = limit_ends(record.limits, [name])
            beyond = int((values[read].clip(low, high) != values[read]).sum())
            title += f": {beyond:,} of {read.sum():,} readings broke the limit"
        panel.set_title(title, loc="left")
    return _with_legend(figure)


def forecast_figure(record: Record, past: Mapping[str, HeldOutForecast], label: Label) -> Figure:
    names, times = list(past)[:MOST_RESULTS], row_times(record)
    figure, panels = _stack(record, len(names), 1.7)
    for panel, name in zip(panels, names, strict=True):
        each = past[name]
        order = np.argsort(times[each.rows], kind="stable")
        x = _axis(record, times[each.rows][order])
        if each.coverage is not None:
            ends = each.low[order], each.high[order]
            panel.fill_between(x, *ends, color=MODEL, alpha=0.2, lw=0, label="range for 9 in 10")
        panel.plot(x, each.value[order], color=MODEL, linewidth=0.8, label="foretold")
        panel.plot(x, each.measured[order], ".", color="#333", markersize=2.5, label="measured")
        _frame(panel, np.append(each.measured, each.value), _limits(panel, record, name))
        panel.set_title(shortened(label(name), 60), loc="left")
    return _with_legend(figure)


def _stack(record: Record, count: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, height * count + 0.7))
    panels = list(figure.subplots(count, sharex=True, squeeze=False).flat)
    if record.dated:
        locator = AutoDateLocator()
        panels[-1].xaxis.set_major_locator(locator)
        panels[-1].xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        first = record.chunks[0].times
        is_timed = first is not None and np.array_equal(first, row_times(record)[: len(first)])
        panels[-1].set_xlabel(shortened(record.time) if is_timed else "row of the log")
    return figure, panels


def _axis(record: Record, times: Array) -> np.ndarray:
    return as_dates(times) if record.dated else times


def _series(panel: Axes, record: Record, times: Array, values: Array) -> None:
    """A long series is drawn by its extremes in each stretch, so that no excursion is lost."""
    if len(values) <= MOST_DOTS:
        size = 2 if len(values) > BINS else 3.5
        panel.plot(
            _axis(record, times), values, ".", color="#555", markersize=size, label="reading"
        )
        return
    bins = np.linspace(times.min(), times.max(), BINS).searchsorted(times)
    low, high = np.full((2, BINS), np.nan)
    np.fmin.at(low, bins, values)
    np.fmax.at(high, bins, values)
    counts = np.bincount(bins, minlength=BINS)
    mean = np.bincount(bins, values, BINS) / np.where(counts, counts, np.nan)
    x = _axis(record, np.linspace(times.min(), times.max(), BINS))
    panel.vlines(x, low, high, color=LOGGED, alpha=0.5, linewidth=1.3, label="lowest to highest")
    panel.plot(x, mean, color="#333", linewidth=0.8, label="average")


def _limits(panel: Axes, record: Record, name: str) -> list[float]:
    """Draws the limits and any value to hit, and returns them."""
    marks = [each for each in record.limits.get(name, ()) if each is not None]
    for mark in marks:
        panel.axhline(mark, color=LIMIT, linewidth=1.3, label="limit")
    if name in record.objectives.values:
        marks.append(record.objectives.values[name])
        panel.axhline(marks[-1], color=AIM, linewidth=1.3, label="target")
    return marks


def _frame(panel: Axes, values: Array, marks: list[float]) -> None:
    """A few wild readings must not flatten the rest."""
    if not len(values):
        return
    low, high = np.quantile(values, [0.01, 0.99])
    ends = [*np.clip([values.min(), values.max()], 2 * low - high, 2 * high - low), *marks]
    if margin := 0.08 * np.ptp(ends):
        panel.set_ylim(min(ends) - margin, max(ends) + margin)


def _with_legend(figure: Figure) -> Figure:
    entries = {
        name: handle
        for panel in figure.axes
        for handle, name in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if len(entries) > 1:
        figure.legend(entries.values(), entries, loc="outside upper center", ncols=7, markerscale=3)
    return figure
