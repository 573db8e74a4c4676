"""The loop of `track`: clocks, scores, bounds, callbacks and earlier measurements."""

from collections import Counter

import numpy as np
import pytest

import driftopt
from driftopt import InputError, Problem, Space
from driftopt.studies import indicators

SPACE = Space.box([0, 0], [1, 1])


def line(X, t):
    return np.column_stack([X[:, 0], 1 - X[:, 0]]) + (X[:, 1:] - 0.5) ** 2 + t


def track(problem, **options):
    short = {"method": "dnsga2-a", "seed": 1, "population": 12, "changes": 3}
    lengths = {} if "clock" in options else {"first": 100, "length": 50}
    return driftopt.track(problem, **short | lengths | options)


def counting(calls):
    def evaluate(X, t):
        calls[t] += len(X)
        return line(X, t)

    return Problem(SPACE, 2, evaluate)


def test_the_standard_run():
    result = driftopt.track(driftopt.problems.get("DF1"), method="dnsga2-a", seed=1)
    assert result.evaluations == result.tracker.evaluations == 5490 + 30 * 1200
    assert len(result.fronts) == 31 and result.environments[-1].t == 3
    assert result.migd == pytest.approx(0.059, rel=0.4)  # pymoo's D-NSGA-II
    assert result.migd == pytest.approx(result.igd[1:].mean()) and 0.8 < result.ms <= 1
    assert 0 < result.mhvd < result.mhv


def test_changes_fall_exactly_on_the_count_and_all_calls_are_reported():
    calls = Counter()
    result = track(counting(calls), first=31, length=[7, 50, 1], n_t=4)
    assert calls == {0: 31, 0.25: 7, 0.5: 50, 0.75: 1}
    assert [each.evaluations for each in result.environments] == [31, 7, 50, 1]
    assert result.evaluations == 89 and result.migd is None and result.ms is None


def test_under_the_generations_clock_a_response_is_paid_for_but_is_no_generation():
    calls = Counter()
    result = track(counting(calls), method="restart", clock="generations", first=4, length=2)
    assert [each.generations for each in result.environments] == [4, 2, 2, 2]
    assert [each.evaluations for each in result.environments] == list(calls.values())
    assert calls[0.1] >= 3 * 12


def test_a_users_changes_are_announced_unless_declined():
    still = Problem(SPACE, 2, lambda X, t: line(X, 0))
    assert track(still, announce=False).tracker.changes == 0
    assert [each.alarms for each in track(still).environments] == [0, 1, 1, 1]


@pytest.mark.parametrize("length", [1, 2, 3, 5, 13])
def test_a_benchmark_scores_fresh_values_even_when_the_front_is_stale_or_empty(length):
    problem = driftopt.problems.get("DF1", n_variables=3)
    for each in track(problem, length=length, changes=12).environments:
        F = problem.evaluate(each.front.X, each.t)
        assert np.array_equal(F, each.front.F)
        assert each.igd == indicators.igd(F, problem.front(each.t))


def test_scores_follow_directions_and_scales():
    result = track("F1", changes=1)
    error = result.problem.optimum(0.1) - result.fronts[1].F[0, 0]
    assert result.migd == pytest.approx(error) and error > 0 and result.ms is None
    real, plain = (track(f"moving:units={each},seed=1") for each in ("true", "false"))
    assert real.migd == pytest.approx(plain.migd, rel=1e-6)


def test_an_infeasible_environment_says_so_and_the_next_recovers():
    def limited(X, t):
        return line(X, t), X[:, 0] - (-0.5 if t == 0.1 else 0.5)

    result = track(Problem(SPACE, 2, limited, constraints=1), length=200)
    assert [each.feasible for each in result.environments] == [True, False, True, True]
    assert result.fronts[1].G.max() < 0.55


def test_bounds_follow_the_last_front():
    def bounds(t, front):
        low = front.X[:, 0].min() + 0.2
        return Space.box([low, 0], [low + 0.1, 1])

    result = track(Problem(SPACE, 2, line, bounds=bounds))
    for before, after in zip(result.fronts, result.fronts[1:], strict=False):
        assert bounds(0, before) == after.space and len(after.space.check(after.X))


def test_a_callback_watches_and_stops():
    seen = []

    def callback(run):
        seen.append((run.done, run.total, run.t))
        return len(run.environments) == 2

    result = track(Problem(SPACE, 2, line), callback=callback)
    assert seen[0] == (12, 250, 0) and seen[-1] == (150, 250, 0.1)
    assert not result.finished and len(result.fronts) == 2
    assert track(Problem(SPACE, 2, line), callback=lambda run: run.done).finished


@pytest.mark.parametrize("form", ["arrays", "front", "dict", "polars", "pandas"])
def test_earlier_measurements_are_free_and_used(form):
    problem = Problem(SPACE, 2, line)
    front = track(problem, changes=0, first=1000).fronts[0]
    given = {
        "arrays": lambda: (front.X, front.F),
        "front": lambda: front,
        "dict": front.columns,
        "polars": front.to_frame,
        "pandas": lambda: pytest.importorskip("pandas").DataFrame(front.columns()),
    }[form]()
    result = track(problem, changes=0, first=2, measurements=given)
    assert result.evaluations == 2 and np.isin(front.X[:, 0], result.fronts[0].X).sum() >= 10


def test_frames():
    result = track("DF1")
    points = result.to_frame()
    assert points.columns == ["environment", "t", *result.problem.space.names, "f1", "f2"]
    assert np.array_equal(points.filter(environment=2)["f2"], result.fronts[2].F[:, 1])
    assert np.array_equal(result.scores()["igd"], result.igd)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"clock": "generation"}, "Did you mean 'generations'"),
        ({"length": [5, 5]}, "lists 2 environments, but changes is 3"),
        ({"length": 0}, "length must be at least 1"),
        ({"n_t": 0}, "n_t must be"),
        ({"changes": 10**9}, "at most 1,000,000"),
        ({"workers": 0}, "workers must be at least 1"),
        ({"executor": 4}, "must be an Executor"),
        ({"measurements": {"x1": [1], "x2": [1], "f1": [1]}}, "Unknown column 'f2'"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        track(Problem(SPACE, 2, line), **options)
