"""What the advisor's model believes: effects, trade-offs and drift."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from driftopt.advising.advice import Advice
from driftopt.advising.explanation import ChunkSummary, Effect
from driftopt.reports.page import COLOURS, shortened

MODEL, ADVISED, CURRENT, LOGGED = COLOURS[0], COLOURS[1], COLOURS[6], COLOURS[7]
MAX_PANELS = 30  # of effect curves per target
WIDTH = 9.6
Label = Callable[[str], str]


def grid(count: int, height: float, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(WIDTH if count > 1 else 6, height * rows + 0.3))
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def effects_figure(effects: list[Effect], advice: Advice, label: Label) -> Figure:
    strongest = sorted(effects, key=lambda each: -np.ptp(each.value))[:MAX_PANELS]
    effects = [each for each in effects if any(each is other for other in strongest)]
    figure, axes = grid(len(effects), 3.1 if any(e.levels for e in effects) else 2.5, sharey=True)
    for panel, effect in zip(axes, effects, strict=True):
        _effect(panel, effect, advice)
        panel.set_xlabel(shortened(label(effect.control)))
        if panel.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            panel.set_ylabel(shortened(label(effect.target), 30))
    # A few wild readings must not flatten the curves.
    curves = np.concatenate([each.value for each in effects])
    dots = np.concatenate([each.data_y for each in effects])
    low, high = np.quantile(dots if len(dots) else curves, [0.01, 0.99])
    low, high = min(low, curves.min()), max(high, curves.max())
    if high > low:
        axes[0].set_ylim(low - 0.1 * (high - low), high + 0.1 * (high - low))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def _effect(panel: Axes, effect: Effect, advice: Advice) -> None:
    x, levels = effect.data_x, effect.levels
    if levels is not None:
        x = x + np.random.default_rng(0).uniform(-0.2, 0.2, len(x))
    panel.plot(x, effect.data_y, ".", color=LOGGED, markersize=3, alpha=0.6, label="logged rows")
    panel.plot(effect.grid, effect.value, "o" if levels else "-", color=MODEL, label="model")
    if effect.low is not None and effect.high is not None:
        band = panel.vlines if levels else panel.fill_between
        alpha = 0.7 if levels else 0.2
        band(effect.grid, effect.low, effect.high, color=MODEL, alpha=alpha, label="90 % interval")
    marks = {"current": (advice.current, CURRENT, ":"), "advised": (advice.settings, ADVISED, "--")}
    for name, (settings, colour, line) in marks.items():
        value = settings[effect.control]
        at = levels.index(value) if levels else value
        panel.axvline(at, color=colour, linestyle=line, linewidth=1.3, label=name)
    if levels:
        step = math.ceil(len(levels) / 16)
        names = [shortened(each, 16) for each in levels[::step]]
        slant: Any = {"rotation": 45, "ha": "right"} if sum(map(len, names)) > 24 else {}
        panel.set_xticks(effect.grid[::step], names, fontsize=7, **slant)


def trade_offs_figure(advice: Advice, label: Label) -> Figure:
    pairs = list(combinations(advice.gain, 2))[:6]
    figure, axes = grid(len(pairs), 3.4)
    for panel, pair in zip(axes, pairs, strict=True):
        options = ([each.predicted[name].value for each in advice.options] for name in pair)
        panel.plot(*options, "o", color=MODEL, markersize=4, label="options")
        current = (advice.predicted_current[name].value for name in pair)
        panel.plot(*current, "s", color=CURRENT, markersize=13, fillstyle="none", label="current")
        advised = (advice.predicted[name].value for name in pair)
        panel.plot(*advised, "*", color=ADVISED, markersize=14, label="advised")
        panel.set(xlabel=shortened(label(pair[0])), ylabel=shortened(label(pair[1])))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def drift_figure(chunks: list[ChunkSummary], targets: list[str]) -> Figure:
    targets, x = targets[:4], np.arange(len(chunks))
    figure = Figure(figsize=(WIDTH, 1.9 * len(targets) + 2.3))
    *levels, weights = figure.subplots(len(targets) + 1, sharex=True)
    for panel, target in zip(levels, targets, strict=True):
        shift, misfit = np.array([[each.shift[target], each.misfit[target]] for each in chunks]).T
        panel.axhline(0, color=LOGGED, linewidth=0.8)
        panel.vlines(x, shift - misfit, shift + misfit, color=MODEL, alpha=0.4)
        panel.plot(x, shift, "o-" if len(chunks) <= 60 else "-", color=MODEL, markersize=4)
        panel.set_ylabel(f"{shortened(target, 24)}\nabove today's model")
    heights = [100 * each.weight for each in chunks]
    if len(chunks) <= 200:
        weights.bar(x, heights, color=MODEL, width=0.6)
    else:
        weights.stairs(heights, np.append(x, len(x)) - 0.5, color=MODEL, fill=True)
    weights.set_ylabel("weight, %")
    ticks = x[:: -math.ceil(len(chunks) / 16)][::-1]
    weights.set_xticks(
        ticks, [shortened(chunks[i].label, 24) for i in ticks], rotation=30, ha="right"
    )
    return figure
