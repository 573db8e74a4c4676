import numpy as np
import pytest

from driftopt import Advisor, Choice, InputError, Integer, Space

SPACE = Space({"a": (0, 10), "b": (0, 10)})


def measured(rows, best=(6, 4), noise=0.2, seed=0):
    errors = np.random.default_rng(seed).normal(0, noise, len(rows))
    return [
        row | {"y": loss(row, best) + error, "z": row["a"] + row["b"] + error / 4}
        for row, error in zip(rows, errors, strict=True)
    ]


def loss(row, best=(6, 4)):
    return (row["a"] - best[0]) ** 2 + (row["b"] - best[1]) ** 2


def scattered(count, seed=1):
    return [{"a": a, "b": b} for a, b in np.random.default_rng(seed).uniform(0, 10, (count, 2))]


def logged(count=60, objectives=None, **settings):
    advisor = Advisor(SPACE, objectives or {"y": "min"}, **settings)
    advisor.add(measured(scattered(count)))
    return advisor


def test_first_trials_cover_every_level_and_obey_the_rules():
    space = Space({"a": (0, 10), "b": (0, 10), "n": Integer(1, 9), "kind": Choice([*"pqrs"])})
    advisor = Advisor(space, {"y": "min"}, ["weather"], rules=["a + b = 10"])
    trials = advisor.suggest(8, pinned={"n": 3})
    assert {each["kind"] for each in trials} == set("pqrs")
    assert all(t["a"] + t["b"] == pytest.approx(10) and t["n"] == 3 for t in trials)
    assert np.ptp([each["a"] for each in trials]) > 7


def test_a_search_from_no_data_closes_in():
    advisor = Advisor(SPACE, {"y": "min"})
    for seed in range(4):
        trials = advisor.suggest(5)
        advisor.extend(measured(trials, seed=seed))
    assert [chunk.rows for chunk in advisor.chunks] == [20]
    assert min(map(loss, trials)) < 0.3  # 20 random rows reach about 1.6


def test_a_new_task_starts_from_what_the_others_taught():
    advisor, grid = Advisor(SPACE, {"y": "min"}, ["task"]), scattered(150, seed=2)
    for seed, task in enumerate("PQ"):
        advisor.add([row | {"task": task} for row in measured(scattered(12, seed))])
    trials = advisor.suggest(3, {"task": "R"}, candidates=grid, next_chunk=True)
    assert all(each in grid for each in trials) and loss(trials[0]) < 2
    assert advisor.record.levels["task"] == ["P", "Q"]


def test_every_candidate_is_tried_before_any_is_repeated():
    advisor, grid = Advisor(SPACE, {"y": "min"}), scattered(9)
    advisor.add(measured(grid[:6]))
    trials = advisor.suggest(10, candidates=grid)
    assert all(each in trials[:3] for each in grid[6:])
    assert trials[-1].purpose.startswith("Repeats trial")


def test_trials_keep_limits_and_steps_and_change_no_state():
    advisor = logged(limits={"z": (None, 8)})
    asked = {"current": {"a": 4, "b": 3}, "max_move": {"a": 0.5}}
    advice, trials = advisor.recommend(), advisor.suggest(6, **asked)
    assert all(t["a"] + t["b"] < 8.05 and abs(t["a"] - 4) <= 0.5 for t in trials)
    assert all(t.limit_probability["z"] >= 0.9 for t in trials)
    assert all(abs(t.predicted["y"].value - loss(t)) < 1 for t in trials)
    assert advisor.suggest(6, **asked) == trials and advisor.recommend() == advice


def test_unreachable_limits_are_approached_with_a_warning():
    with pytest.warns(UserWarning, match="No trial meets the limits"):
        trials = logged(20, limits={"z": (None, -1)}).suggest(2)
    assert trials[0]["a"] + trials[0]["b"] < 2


def test_two_objectives_spread_the_trials_along_the_front():
    trials = logged(objectives={"y": "min", "z": "min"}).suggest(8)
    assert np.ptp([each["a"] + each["b"] for each in trials]) > 3
    assert np.median([abs(each["a"] - each["b"] - 2) for each in trials]) < 2


def test_a_plant_that_holds_still_is_told_so_and_gets_cheap_trials():
    advisor = logged()
    assert not any("stopped varying" in each for each in advisor.recommend().warnings)
    advisor.add(measured([{"a": 6.0, "b": 4.0}] * 30, seed=1))
    assert any("driftopt suggest" in each for each in advisor.recommend().warnings)
    trials = advisor.suggest(8)
    assert 0.1 < max(map(loss, trials)) < 3
    assert {each.purpose.split()[0] for each in trials} >= {"Tries", "Measures"}


@pytest.mark.parametrize("step", [None, 4])
def test_a_running_plant_is_tried_near_where_it_has_run(step):
    rng = np.random.default_rng(0)
    a = rng.uniform(3, 7, 80)
    rows = [{"a": x, "b": x + rng.normal(0, 0.1)} for x in [*a, 5.0]]
    advisor = Advisor(SPACE, {"y": "min"})
    advisor.add([row | {"y": rng.normal()} for row in rows])
    trials = advisor.suggest(6, max_move=step and {"a": step, "b": step})
    farthest = max(abs(each["a"] - each["b"]) for each in trials)
    assert farthest > 2 if step else 0.2 < farthest < 2


def test_a_moving_optimum_is_not_taken_for_a_lag():
    rng, space = np.random.default_rng(3), Space.box([-9] * 4, [9] * 4)
    advisor = Advisor(space, {"y": "min"})
    for month in range(11):
        best = 0.3 * month
        if month:  # held where the best settings were two months ago, then eight trials
            X = np.vstack([np.full((32, 4), best - 0.6), best + rng.normal(0, 0.85, (8, 4))])
        else:
            X = rng.uniform(-7, 7, (40, 4))
        advisor.add(space.decode(X) | {"y": ((X - best) ** 2).sum(axis=1) + rng.normal(size=40)})
    assert advisor.recommend().delays == {}


def test_a_log_that_cannot_tell_names_the_command():
    advisor = Advisor(SPACE, {"y": "min"})
    advisor.add(measured(scattered(30), noise=1e4))
    assert "driftopt suggest" in advisor.recommend().reason


@pytest.mark.parametrize(("best", "came_true"), [((6, 4), True), ((4, 4), False)])
@pytest.mark.parametrize("is_move", [True, False])
def test_a_predicted_gain_is_reviewed(tmp_path, best, came_true, is_move):
    advisor, old = logged(), {"a": 4.0, "b": 4.0}
    advisor.extend(measured([old] * 10, seed=2))
    if is_move:  # the move is measured from the old settings, not from a trial
        advisor.extend(measured([{"a": 3.0, "b": 5.0}], best))
    new = [{"a": 6.0, "b": 4.0}] * 6 if is_move else advisor.suggest(6)
    advisor.extend(measured(new, best, seed=3))
    advisor.save(tmp_path / "state")
    (review,) = Advisor.load(tmp_path / "state").recommend().reviews
    assert review.before == old and review.predicted.value > 2
    assert review.came_true is came_true


def test_extending_equals_adding_the_whole_chunk():
    rows = [row | {"t": t} for t, row in enumerate(measured(scattered(12)))]
    parts, whole = (Advisor(SPACE, {"y": "min"}, method="ss", time="t") for _ in range(2))
    whole.add(rows)
    parts.extend(rows[::2])
    parts.recommend()
    parts.extend(rows[1::2])
    assert parts.recommend() == whole.recommend()
    assert parts.suggest(2) == whole.rebuilt(method="auto").suggest(2)
    with pytest.warns(UserWarning, match="repeats the last rows"):
        parts.extend(rows[-2:])
    with pytest.raises(InputError, match="'b'"):
        parts.extend([{"a": 1, "y": 2, "t": 20}])
    with pytest.raises(InputError, match="number of trials"):
        parts.suggest(0)
    assert parts.chunks[0].rows == 12
