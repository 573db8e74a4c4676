"""The figures of the README and of the pages on the methods, each from one run with seed 1.

python benchmarks/figures.py FOLDER [NAME ...]

The manual's are in docs/images. Without names it draws all, in under a minute.
"""

import argparse
import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from PIL import Image

import driftopt
from driftopt.problems.series import Series
from driftopt.reports.page import COLOURS, drawing

BLUE, RED, GREEN = COLOURS[:3]
GREY, PINK = "#8a929b", "#f7e1d7"
TRUTH = {"color": "#c9ced4", "linewidth": 5, "solid_capstyle": "round"}
WIDTH = 8.6  # inches


def reactor():
    problem = driftopt.problems.get("reactor")
    run = driftopt.track(problem, seed=1, compare=True).environments
    t = np.array([each.t for each in run])
    held = np.array([-each.held.F[0] for each in run])
    broken = np.array([each.held.status != "feasible" for each in run])

    figure = Figure(figsize=(WIDTH, 2.3))
    feed, setting, profit = figure.subplots(1, 3, sharex=True)
    feed.plot(t, [each.context["feed_a"] for each in run], "k.-")
    setting.plot(t, [problem.pareto_set(each)[0, 0] for each in t], **TRUTH)
    setting.plot(t, [each.held.x[0] for each in run], "--", color=GREY)
    setting.plot(t, [each.followed.x[0] for each in run], ".-", color=BLUE)
    profit.plot(t, [-problem.front(each)[0, 0] for each in t], **TRUTH, label="true optimum")
    profit.plot(t, [-each.followed.F[0] for each in run], ".-", color=BLUE, label="driftopt")
    profit.plot(t, held, "--", color=GREY, label="never changing")
    profit.plot(t[broken], held[broken], "x", color=RED, markersize=4, label="breaks a limit")
    feed.set(title="The feed of A swings (kg/s)", xlabel="environment")
    setting.set(title="The feed of B is set to match (kg/s)", xlabel="environment")
    profit.set(title="Profit", xlabel="environment")
    figure.legend(loc="outside lower center", ncols=4)
    return figure


def landscape(axes, problem, t):
    """The reactor's true cost as contours, where it breaks a limit, and its optimum."""
    feed, temperature = np.meshgrid(np.linspace(3, 7, 120), np.linspace(70, 100, 120))
    F, G = problem.exact(np.column_stack([feed.ravel(), temperature.ravel()]), t)
    worst, cost = G.max(axis=1).reshape(feed.shape), F.reshape(feed.shape)
    axes.contourf(feed, temperature, worst, [0, np.inf], colors=[PINK])
    levels = np.quantile(cost, [0.03, 0.12, 0.3, 0.5, 0.7, 0.9])
    axes.contour(feed, temperature, cost, levels, colors=GREY, linewidths=0.4, linestyles="-")
    best = problem.pareto_set(t).T
    axes.plot(*best, "o", color="k", markersize=11, fillstyle="none", label="true optimum")
    axes.set_xlabel("feed of B (kg/s)")


def legend(figure, axes, *others):
    handles = [*axes.get_legend_handles_labels()[0], *others]
    handles.append(Patch(color=PINK, label="breaks a limit"))
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))


def bayes():
    problem = driftopt.problems.get("reactor")
    tracker = driftopt.Tracker(problem.space, 1, 2, seed=1, context=["feed_a"], budget=5)
    figure, rows = Figure(figsize=(WIDTH, 2.9)), np.zeros((0, 2))
    panels = dict(zip((0, 1, 7), figure.subplots(1, 3, sharey=True), strict=True))
    for t in range(max(panels) + 1):
        context, earlier = problem.context_of(t, t), len(rows)
        guess = tracker.predicted_front(context).X if t else np.zeros((0, 2))
        while left := 15 + 5 * t - len(rows):
            X = tracker.ask(left, context)
            tracker.tell(X, *problem.evaluate(X, t))
            rows = np.vstack([rows, X])
        if axes := panels.get(t):
            landscape(axes, problem, t)
            dots = {"clip_on": False, "in_layout": False}
            axes.plot(*rows[:earlier].T, ".", color=GREY, label="earlier rows", **dots)
            axes.plot(*rows[earlier:].T, ".", color=BLUE, label="new rows", **dots)
            axes.plot(*guess.T, "x", color=RED, markersize=7, label="prediction before them")
            axes.set_title(f"Environment {t}: feed of A {context['feed_a']:.2f} kg/s")
    panels[0].set_ylabel("temperature (°C)")
    legend(figure, panels[0])
    return figure


def operation():
    problem, length = driftopt.problems.get("reactor:noisy=true", seed=1), 10
    tracker = driftopt.Tracker(
        problem.space,
        objectives=1,
        constraints=2,
        seed=1,
        context=["feed_a"],
        start={"feed_b": 6.3, "temperature": 82},
        max_move={"feed_b": 0.4, "temperature": 3},
        safe=True,
    )
    rows, times = [], np.repeat(np.arange(10), [3 * length] + [length] * 9)
    for t in times:
        X = tracker.ask(context=problem.context_of(t, t))
        tracker.tell(X, *problem.evaluate(X, t))
        F, G = problem.exact(X, t)
        rows.append([*X[0], -F[0, 0], G.max() > 0, -problem.front(t)[0, 0]])
    feed, temperature, profit, broken, best = np.transpose(rows)

    figure = Figure(figsize=(WIDTH, 2.9))
    plane, course = figure.subplots(1, 2, width_ratios=[1, 1.7])
    landscape(plane, problem, 0)
    plane.plot(feed[times == 0], temperature[times == 0], ".-", color=BLUE, lw=0.8, label="rows")
    plane.annotate("start", (feed[0], temperature[0]), (0, -14), textcoords="offset points")
    plane.set(title="The first environment", ylabel="temperature (°C)")
    (optimum,) = course.plot(best, **TRUTH, drawstyle="steps-mid", label="best profit")
    course.plot(profit, ".-", color=BLUE, lw=0.8, markersize=4)
    course.plot(np.flatnonzero(broken), profit[broken > 0], "x", color=RED)
    course.set(title="Every row's true profit, as the feed of A moves", xlabel="row")
    beyond = Line2D([], [], color=RED, marker="x", linestyle="", label="row beyond a limit")
    legend(figure, plane, optimum, beyond)
    return figure


def advisor():
    plain = {"laboratory": "none", "drift": "none", "shutdowns": "none", "settling": 0}
    plain |= {"feedback": False, "typos": False, "gaps": False, "context": 0, "controls": 2}
    series = Series(1, rows=600, shape="lopsided", disturbance="ar0.99", delay=4, pace=6, **plain)
    model = driftopt.Advisor(series.space, series.objectives, time="stamp", seed=1)
    model.add(series.log)
    advice = model.recommend()
    effect = model.explain(advice).effects[0]
    name = effect.control
    truth = np.array([series.regret(advice.settings | {name: x}) for x in effect.grid])
    level = advice.predicted["cost"].value
    print(advice.verdict, advice.delays["cost"].text)

    figure = Figure(figsize=(WIDTH, 2.9))
    panels = figure.subplot_mosaic([["control", "raw", "effect"], ["cost", "raw", "effect"]])
    panels["control"].plot(series.log[name], color="k", lw=0.6)
    panels["control"].set(title="The log", ylabel=name, xticklabels=[])
    panels["cost"].plot(series.log["cost"], color="k", lw=0.6)
    panels["cost"].set(ylabel="cost", xlabel="hour")
    panels["raw"].plot(series.log[name], series.log["cost"], ".", color=GREY, markersize=2.5)
    panels["raw"].set(title="Row against row", xlabel=name, ylabel="cost")
    axes = panels["effect"]
    axes.plot(effect.grid, truth - series.regret(advice.settings), **TRUTH, label="true effect")
    axes.plot(effect.grid, effect.value - level, color=BLUE, label="learnt, with 90 % interval")
    axes.fill_between(effect.grid, effect.low - level, effect.high - level, color=BLUE, alpha=0.15)
    axes.axvline(advice.current[name], color=GREY, linestyle="--", label="current setting")
    axes.axvline(advice.settings[name], color=GREEN, label="advice")
    axes.set(title="The settled effect", xlabel=name, ylabel="cost above that at the advice")
    figure.legend(loc="outside lower center", ncols=4)
    return figure


def peaks():
    """Where `auto` evaluates on moving cones, and its error after a change over five runs."""
    figure = Figure(figsize=(WIDTH, 3.4))
    left, right = figure.subplots(1, 2)
    _peak_rows(left)
    _peak_errors(right)
    return figure


def _peak_rows(axes, length=400, shown=8):
    cones = driftopt.problems.get("MPB", n_variables=2, n_peaks=6, shift=3, seed=4)
    tracker = driftopt.Tracker(cones.space, cones.objectives, seed=1, budget=length)
    for k in range(shown + 1):
        tracker.notify_change()
        for spent in iter(lambda k=k: tracker.evaluations - k * length, length):
            tracker.tell(X := tracker.ask(length - spent), cones.evaluate(X, k / 10))
    grid = np.linspace(-50, 50, 200)
    values = cones.evaluate(np.dstack(np.meshgrid(grid, grid)).reshape(-1, 2), shown / 10)
    axes.contour(grid, grid, values.reshape(200, 200), 14, colors="0.75", linewidths=0.6)
    dots = axes.scatter(*tracker.measurements[0].T, 9, np.arange(length), cmap="viridis", zorder=2)
    axes.plot(*cones.pareto_set(shown / 10).T, "o", ms=20, mfc="none", mec="#d55e00")
    axes.figure.colorbar(dots, label="evaluations since the change")
    axes.set(title="One environment; the best peak is circled", xticks=[], yticks=[])


def _peak_errors(axes):
    for method in ("auto", "spso-ap-ad", "mqso"):
        curves = [driftopt.track("GMPB7", method, seed).error_curve for seed in range(5)]
        axes.loglog(curves[0].evaluations, np.mean([c.errors for c in curves], 0), label=method)
    axes.set(title="GMPB7", xlabel="evaluations since the change", ylabel="current error")
    axes.set_yticks([1, 2, 5, 10, 20, 50])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.legend()


FIGURES = {each.__name__: each for each in (peaks, reactor, bayes, operation, advisor)}


def save(figure, path):
    """With a palette, which takes a third of the bytes."""
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
    picture = Image.open(buffer).convert("RGB")
    picture.quantize(128, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(FIGURES))
    given = parser.parse_args()
    if unknown := set(given.names) - FIGURES.keys():
        parser.error(f"there is no figure {', '.join(sorted(unknown))}")
    given.folder.mkdir(parents=True, exist_ok=True)
    for name in given.names or FIGURES:
        with drawing():
            save(FIGURES[name](), given.folder / f"{name}.png")


if __name__ == "__main__":
    main()
