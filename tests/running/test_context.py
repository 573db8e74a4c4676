"""`track` with context, named limits, a start, predictions and the gain over never changing."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import driftopt
from driftopt import InputError, Problem, Space

SPACE = Space({"heat": (0, 10), "fan": (0, 5)})
START = {"heat": 5, "fan": 2}
WET = [0.0, 1.0, -1.0, 2.0]
SHORT = {"seed": 1, "population": 8, "n_t": 1, "first": 10, "length": 4}
PUBLISHED = {"method": "dnsga2-a", "predict": False}


def oven(before=lambda X, t: None, **options):
    def bake(X, t):
        before(X, t)
        wet = WET[int(t)]
        return 10 + (X[:, 0] - 5 - wet) ** 2 + (X[:, 1] - 3) ** 2, X.sum(axis=1) + wet

    declared = {"context": {"wet": WET}, "limits": {"smoke": (None, 8.5)}, "start": START}
    return Problem(SPACE, {"cost": "min"}, bake, **declared | options)


def track(problem, **options):
    return driftopt.track(problem, **SHORT | options)


def essence(result):
    frames = result.to_frame(), result.to_frame(predicted=True), result.scores().fill_nan(None)
    return [each.to_dicts() for each in frames], result.gains


def test_the_problems_context_limits_and_start_reach_the_tracker():
    calls = []
    result = track(oven(lambda X, t: calls.extend(X.tolist())))
    assert calls[0] == [5, 2] and len(calls) == result.evaluations == 22
    assert [each.context["wet"] for each in result.environments] == WET
    points, predicted = result.to_frame(), result.to_frame(predicted=True)
    assert np.allclose(points["smoke"], points["heat"] + points["fan"] + points["wet"])
    assert points["feasible"].to_list() == (points["smoke"] <= 8.5).to_list()
    assert predicted["wet"].to_list() == result.scores()["wet"].to_list() == WET
    assert set(predicted["basis"]) == {"predicted"} and "cost_low" not in points.columns
    assert points.equals(track(oven(), predict=False).to_frame())
    assert result.gains == {}


def test_keywords_override_the_problem_and_leave_it_alone():
    problem = oven(front=lambda t: [[10.0]])
    given = {"limits": {"cost": (None, 30)}, "start": {"heat": 1, "fan": 1}, "budget": 7}
    result = track(problem, context={"t": [3, 4]}, confidence=0.8, **given, **PUBLISHED)
    tracker = result.tracker
    assert tracker.limits == {"smoke": (None, 8.5), "cost": (None, 30)}
    assert (tracker.start, tracker.budget, tracker.confidence) == (given["start"], 7, 0.8)
    assert result.scores().select("t_", "t").rows() == [(0, 3), (1, 4)]
    assert result.migd is None  # the true front is that of other limits
    assert problem.has_front and problem.context_names == ["wet"] and len(problem.limits) == 1


@pytest.mark.parametrize(
    "options, message",
    [
        ({"changes": 4}, "has 4 rows"),
        ({"context": {"wet": [1, "dry"]}}, "'wet' must be a finite number"),
        ({"limits": {"smok": (0, 1)}}, "Did you mean 'smoke'"),
        ({"start": {"heat": 1}}, "no value for 'fan'"),
    ],
)
def test_mistakes_are_refused_before_the_run(options, message):
    with pytest.raises(InputError, match=message):
        track(oven(lambda X, t: pytest.fail("evaluated")), **options)


def test_measurements_count_for_their_own_context_or_the_first():
    table = {"heat": [4, 6], "fan": [1, 1], "cost": [-1, -2], "smoke": [0, 0]}
    for given, best in [(table, -2), (table | {"wet": [0, 9]}, -1)]:
        result = track(oven(), changes=0, first=2, measurements=given, **PUBLISHED)
        assert result.fronts[0].F.min() == best
    with pytest.raises(InputError, match="no measurements"):
        track(oven(), measurements=result.tracker.predicted_front())


def test_both_fronts_are_scored_without_noise():
    problem = driftopt.problems.get("reactor", noisy=True)
    for each in track(problem, changes=1, compare=True).environments:
        assert np.array_equal(each.front.F, problem.exact(each.front.X, each.t)[0])
        F, G = problem.exact(each.predicted.X, each.t)
        error = abs(F - problem.front(each.t)).item() if (G <= 0).all() else np.nan
        assert each.predicted_igd == pytest.approx(error, nan_ok=True)
        assert each.predicted.F != F
        assert pytest.approx(problem.exact([each.held.x], each.t)[0][0]) == each.held.F


@pytest.mark.parametrize(("method", "predicts"), [("auto", True), ("dnsga2-a", False)])
def test_without_context_only_a_method_with_a_model_pays_for_predictions(method, predicts):
    result = driftopt.track("DF1", method, 1, 8, changes=0, first=12, length=12)
    assert (result.environments[0].predicted is not None) == predicts


def test_long_environments_are_not_predicted():
    result = track(oven(), method="dnsga2-a", changes=1, length=301)
    assert result.environments[1].predicted is None and result.environments[1].basis == "measured"


def test_the_gain_is_evaluated_uncounted_where_both_settings_are_feasible():
    def blocked(X, t):
        if t == 1 and [5, 2] in X.tolist():
            raise RuntimeError("blocked")

    options = PUBLISHED | {"first": 80, "length": 80}
    plain, result = track(oven(), **options), track(oven(), compare=True, **options)
    assert result.evaluations == plain.evaluations and result.to_frame().equals(plain.to_frame())
    assert [each.held.status for each in result.environments] == ["feasible"] * 3 + ["infeasible"]
    gain, followed = result.gains["cost"], np.mean([each.F[0, 0] for each in result.fronts[:3]])
    assert (gain.environments, gain.held) == (3, pytest.approx(35 / 3))
    assert gain.gain == pytest.approx(35 / 3 - followed)
    assert gain.percent == pytest.approx(100 * gain.gain / gain.held)
    assert track(oven(blocked), compare=True, **options).environments[1].held.status == "failed"


def test_without_a_start_the_first_recommendation_is_held():
    result = track(oven(start=None), compare=True, **PUBLISHED)
    first = result.environments[0].recommended.x
    assert [each.held.x.tolist() for each in result.compared] == [first.tolist()] * 3


def test_rounds_fill_the_workers_and_end_with_the_environment():
    done = [0]
    with ThreadPoolExecutor(4) as threads:
        options = {"changes": 1, "first": 8, "length": 6, "predict": False}
        track(oven(), executor=threads, callback=lambda run: done.append(run.done), **options)
    assert done == [0, 4, 8, 12, 14]


@pytest.mark.parametrize("saves_often", [False, True])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, saves_often):
    if saves_often:
        monkeypatch.setattr("driftopt.running.checkpoint.SAVE_EVERY", -1e9)
        monkeypatch.setattr("driftopt.running.checkpoint.SAVING_SHARE", -1)
    calls, stops = [], {4, 9, 12}

    def interrupted(X, t):
        calls.append(X)
        if len(calls) in stops:
            raise KeyboardInterrupt

    options = {"compare": True, "changes": 2, "checkpoint": tmp_path / "run"}
    for _ in stops:
        with pytest.raises(KeyboardInterrupt):
            track(oven(interrupted), **options)
    assert essence(track(oven(interrupted), **options)) == essence(
        track(oven(), compare=True, changes=2)
    )


def test_other_workers_repeat_no_evaluation_of_the_journal(tmp_path):
    def interrupt(run):
        if run.done >= 8:
            raise KeyboardInterrupt

    calls, options = [], {"changes": 0, "predict": False, "checkpoint": tmp_path / "run"}
    with ThreadPoolExecutor(4) as threads, pytest.raises(KeyboardInterrupt):
        track(oven(), executor=threads, callback=interrupt, **options)
    with pytest.warns(UserWarning, match="code"):
        track(oven(lambda X, t: calls.extend(X)), resume_edited=True, **options)
    assert len(calls) == 2


def test_a_checkpoint_compares_the_new_settings_and_can_be_compared_later(tmp_path):
    options = PUBLISHED | {"checkpoint": tmp_path / "run"}
    track(oven(), **options)
    others = {
        "context": {"context": {"rain": WET}},
        "other context values": {"context": {"wet": [0, 1, -1, 3]}},
        "limits": {"limits": {"smoke": (None, 9)}},
        "start": {"start": {"heat": 5, "fan": 3}},
        "budget": {"budget": 9},
        "confidence": {"confidence": 0.8},
    }
    for name, other in others.items():
        with pytest.raises(InputError, match=f"a run with {name}"):
            track(oven(), **options, **other)
    later = track(oven(), compare=True, **options)
    assert essence(later) == essence(track(oven(), compare=True, **PUBLISHED))


def test_a_checkpoint_of_the_first_release_resumes(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "fixtures" / "track-0.1.state", tmp_path)
    result = driftopt.track(
        "DF1", "auto", 1, 8, changes=2, first=20, length=12, checkpoint=path, predict=False
    )
    assert result.finished and result.evaluations == 44
    assert result.environments[0].igd == pytest.approx(0.9228955)
