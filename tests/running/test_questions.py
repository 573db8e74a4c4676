"""Values to hit, formulas, steps, log scales and rules in a Problem and in track."""

import json

import numpy as np
import pytest

from driftopt import InputError, Problem, Real, Space, track

SPACE = Space({"caustic": (0, 8), "gas": (1, 5)})
SHORT = {"seed": 1, "first": 9, "length": 4, "compare": True}
ACID = {"acid": [1.0, 3.0]}


def plant(X, t):
    acid = 1 if t == 0 else 3
    return {"pH": 6 + 0.5 * X[..., 0] - 0.4 * acid, "NOX": (X[..., 1] - 4) ** 2}


def test_a_value_is_hit_and_the_gain_is_how_much_nearer():
    start = {"caustic": 8, "gas": 2}
    problem = Problem(SPACE, {"pH": 7}, plant, context=ACID, start=start, rules=["gas = acid + 1"])
    result = track(problem, **SHORT)
    assert result.environments[1].recommended.x == pytest.approx([4.4, 4], abs=0.2)
    assert result.gains["pH"].gain == pytest.approx(2.2, abs=0.1)


@pytest.mark.parametrize("vectorized", [True, False])
def test_formulas_use_the_context_of_their_environment(vectorized, tmp_path):
    options = {"limits": {"pH": (7, None)}, "context": ACID, "vectorized": vectorized}
    formulas = {"cost": "2*acid*gas + caustic + 2*NOX"}
    problem = Problem(SPACE, {"cost": "min"}, plant, formulas=formulas, **options)
    result = track(problem, n_t=3, checkpoint=tmp_path / "state", **SHORT)
    last = result.environments[1]
    caustic, gas = last.followed.x
    assert last.followed.F[0] == pytest.approx(6 * gas + caustic + 2 * (gas - 4) ** 2)
    assert gas == pytest.approx(2.5, abs=0.3)
    again = track(problem, measurements=result.fronts[0], **SHORT | {"first": 1, "length": 1})
    assert again.tracker.evaluations == 3
    with pytest.raises(InputError, match="formulas"):
        track(problem, n_t=3, formulas={"cost": "NOX"}, checkpoint=tmp_path / "state", **SHORT)


def test_a_variable_or_nothing_may_be_the_objective():
    options = {"limits": {"pH": (7, None)}, "start": {"caustic": 6, "gas": 2}}
    space = Space({"caustic": Real(0, 8, step=0.5), "gas": Real(1, 5, log=True)})
    least = track(Problem(space, {"caustic": "min"}, plant, **options), changes=0, **SHORT)
    assert least.environments[0].recommended.x[0] == 3
    staying = Problem(space, {}, plant, **options)
    moved = track(staying, start={"caustic": 7, "gas": 3}, changes=0, **SHORT)
    assert moved.fronts[0].pick().x == pytest.approx([7, 3])


def test_a_true_front_scores_a_formula():
    formulas = {"cost": "NOX + gas"}
    problem = Problem(SPACE, {"cost": "min"}, plant, formulas=formulas, front=lambda t: [[3.75]])
    last = track(problem, changes=1, **SHORT).environments[0]
    assert last.error_before_change == pytest.approx(last.front.F[0, 0] - 3.75)


def test_another_question_keeps_the_noise_through_a_resumed_run(tmp_path):
    options = {"objectives": {"net": "min"}, "formulas": {"net": "cost + 3*feed_b"}, "changes": 1}
    options |= SHORT | {"problem": "reactor:noisy=true"}
    track(**options, checkpoint=tmp_path / "state", callback=lambda run: run.done > 4)
    resumed, unbroken = track(**options, checkpoint=tmp_path / "state"), track(**options)
    assert np.array_equal(resumed.tracker.measurements[1], unbroken.tracker.measurements[1])


def test_the_command_asks_another_question(cli):
    short = ["track", "reactor", "--first", 8, "--changes", 0, "--step", "temperature=2.5"]
    asked = ["--formula", "net=cost+3*feed_b", "--target", "Net=-20", "--log-scale", "feed_b"]
    best = json.loads(cli(*short, *asked, "--json").out)["environments"][0]["recommended"]
    assert best["settings"]["temperature"] % 2.5 == 0 and list(best["values"]) == ["net"]
    assert "'cost'" in cli(*short, "--formula", "net=cots+1", "--minimize", "net").err
