"""Ordinary questions of a plant, each against its true answer."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from driftopt import Advisor, InputError, Real, Space
from driftopt.advising import METHODS

SPACE = Space({"caustic": (0, 8), "gas": (1, 5)})
AT, NOW = {"acid": 2.0}, {"caustic": 7.0, "gas": 4.5}
ALKALINE = {"pH": (7, None)}  # at acid = 2 this takes caustic = 3.6, and 3.68 with a margin


def plant(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    caustic, gas, acid = rng.uniform([0, 1, 1], [8, 5, 3], (rows, 3)).T
    noise = rng.normal(0, 0.03, (3, rows))
    return {
        "caustic": caustic,
        "gas": gas,
        "acid": acid,
        "pH": 6 + 0.5 * caustic - 0.4 * acid + noise[0],
        "% waste": (gas - 4) ** 2 - 1 + noise[1],
        "hum": noise[2],
    }


def advisor(objectives, space=SPACE, log=None, **options):
    made = Advisor(space, objectives, **{"context": ["acid"]} | options)
    made.add(log or plant())
    return made


def test_the_least_caustic_that_keeps_the_limit():
    made = advisor({"caustic": "min"}, limits=ALKALINE)
    advice = made.recommend(AT, NOW)
    assert advice.verdict == "move" and 3.6 < advice.settings["caustic"] < 3.8
    gain = advice.gain["caustic"]
    assert gain.low == gain.value == gain.high == 7 - advice.settings["caustic"]
    assert made.recommend(AT, advice.settings).verdict == "keep"
    assert all(3.5 < trial["caustic"] < 4.5 for trial in made.suggest(2, AT))


def test_a_control_that_does_not_matter_stays():
    advice = advisor({"caustic": "min"}, limits={"pH": (0, None)}).recommend(AT, NOW)
    assert advice.settings == pytest.approx({"caustic": 0, "gas": 4.5}, abs=0.1)


def test_a_value_is_hit_and_reported_as_measured():
    made = advisor({"pH": 7})
    advice = made.recommend(AT, NOW)
    assert advice.verdict == "move" and advice.settings["caustic"] == pytest.approx(3.6, abs=0.06)
    assert advice.predicted["pH"].low < 7 < advice.predicted["pH"].high
    assert advice.gain["pH"].value == pytest.approx(1.7, abs=0.05)
    assert made.recommend(AT, advice.settings).verdict == "keep"
    assert all(abs(trial["caustic"] - 3.6) < 0.3 for trial in made.suggest(2, AT))


def test_limits_alone_ask_for_the_smallest_move():
    made = advisor(None, limits=ALKALINE)
    assert made.recommend(AT, NOW).verdict == "keep"
    advice = made.recommend(AT, {"caustic": 1, "gas": 2})
    assert advice.verdict == "move" and advice.gain == {}
    assert advice.settings == pytest.approx({"caustic": 3.7, "gas": 2}, abs=0.1)
    assert all(trial["caustic"] > 3.6 for trial in made.suggest(2, AT))


def test_a_cost_formula_and_the_smallest_gain(tmp_path):
    formulas = {"cost": "30*gas + acid*caustic + 10*% waste"}  # least at gas = 2.5
    made = advisor({"cost": "min"}, limits=ALKALINE, formulas=formulas)
    advice = made.recommend(AT, NOW)
    assert advice.settings == pytest.approx({"caustic": 3.7, "gas": 2.5}, abs=0.1)
    assert advice.gain["cost"].value == pytest.approx(46.6, abs=0.7)
    assert list(advice.predicted) == ["cost", "pH", "% waste"]
    cost, waste = advice.predicted["cost"], advice.predicted["% waste"]
    assert cost.high - cost.low == pytest.approx(10 * (waste.high - waste.low), rel=0.02)
    curve = next(
        e for e in made.explain(advice).effects if (e.control, e.target) == ("gas", "cost")
    )
    assert curve.grid[curve.value.argmin()] == pytest.approx(2.5, abs=0.15)

    made.rebuilt(min_gain={"cost": 50}).save(tmp_path / "state")
    thrifty = Advisor.load(tmp_path / "state")
    kept = thrifty.recommend(AT, NOW)
    assert kept.verdict == "keep" and "less than the 50" in kept.reason
    assert thrifty.recommend(AT, NOW | {"gas": 5}).verdict == "move"


@pytest.mark.parametrize("method", ["auto", Ridge(alpha=1e-6)], ids=["auto", "ridge"])
def test_a_formula_under_a_limit(method):
    options = {"formulas": {"bill": "caustic^2 * acid"}, "limits": {"bill": (None, 50)}}
    advice = advisor({"pH": "max"}, method=method, **options).recommend(AT, NOW)
    assert advice.settings["caustic"] == pytest.approx(5, abs=0.02)
    assert advice.predicted["bill"].value < 50.001


def test_only_a_measured_gain_needs_skill():
    made = advisor({"cost": "min"}, formulas={"cost": "gas + hum"})
    assert not made.surrogate().skills()["hum"].shown
    advice = made.recommend(AT, NOW)
    assert advice.verdict == "move" and advice.settings["gas"] < 1.2
    advice = made.rebuilt(formulas={"cost": "acid + 100*hum"}).recommend(AT, NOW)
    assert advice.verdict == "keep" and "cannot tell" in advice.reason


def test_steps_are_searched_and_a_rule_uses_context():
    space = Space({"caustic": Real(0, 8, step=0.5), "gas": (1, 5)})
    made = advisor({"caustic": "min"}, space, limits=ALKALINE, rules=["caustic + gas = 3*acid"])
    advice = made.recommend(AT)
    assert advice.settings == {"caustic": 4.0, "gas": pytest.approx(2)}  # 3.68 would round to 3.5
    assert advice.current["caustic"] % 0.5 == 0
    with pytest.raises(InputError, match="at acid = 9"):
        made.recommend({"acid": 9})
    with pytest.raises(InputError, match="in steps of 0.5"):
        made.recommend(AT, pinned={"caustic": 3.7})


def test_a_log_scale_finds_a_small_optimum():
    rng = np.random.default_rng(0)
    dose = 10.0 ** rng.choice([-5, -4.5, -3.5, -3, *[-0.3, 0] * 4], 60)  # not found to span decades
    log = {"dose": dose, "loss": (np.log10(dose) + 4) ** 2 + rng.normal(0, 0.05, 60)}
    made = advisor({"loss": "min"}, Space({"dose": Real(1e-5, 1, log=True)}), log, context=[])
    assert 0.8e-4 < made.recommend(current={"dose": 1}).settings["dose"] < 1.25e-4


def test_a_map_follows_the_context_and_marks_gaps():
    log = plant(120)
    log = {name: column[np.abs(log["acid"] - 2) > 0.4] for name, column in log.items()}
    made = advisor({"pH": 7}, log=log)
    points = made.operating_map({"acid": np.array([1.2, 2, 2.8, 4])}, current=NOW)
    assert [each.covered for each in points] == [True, False, True, False]
    doses = [each.settings["caustic"] for each in points[:3]]
    assert doses == pytest.approx([2.96, 3.6, 4.24], abs=0.08)
    with pytest.raises(InputError, match="context column in the map"):
        made.operating_map({"gas": [1]})


def test_a_column_is_added_with_its_past_value():
    old, new = plant(20, seed=1), plant(50)
    old["% waste"] = np.random.default_rng(2).normal(3, 0.03, 20)  # gas was 2
    made = advisor({"% waste": "min"}, Space({"caustic": (0, 8)}), old)
    with pytest.raises(InputError, match="past="):
        made.rebuilt(space=SPACE)
    wider = made.rebuilt(space=SPACE, past={"gas": 2})
    wider.add(new)
    assert (wider.tables()[0]["gas"] == 2).all()
    assert wider.recommend(AT, NOW | {"gas": 2}).settings["gas"] == pytest.approx(4, abs=0.15)


def test_an_own_regressor_with_two_objectives(tmp_path):
    model = make_pipeline(PolynomialFeatures(2), Ridge(alpha=1e-6))
    made = advisor({"% waste": "min", "gas": "min"}, method=model)
    advice = made.recommend(AT)
    gas = [each.settings["gas"] for each in advice.options]
    assert advice.verdict is None and len(gas) > 5
    assert (min(gas), max(gas)) == pytest.approx((1, 4), abs=0.15)
    made.save(tmp_path / "state")
    assert Advisor.load(tmp_path / "state", RandomForestRegressor(2)).surrogate().weights == [1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"objectives": {}}, "an objective, or a limit"),
        ({"objectives": {"gas": "min"}}, "Nothing measured"),
        ({"objectives": {"acid": "min"}}, "two roles"),
        ({"objectives": {"pH": float("nan")}}, "must be finite"),
        ({"formulas": {"gas": "2*caustic"}}, "another name"),
        ({"formulas": {"x": "2*acid"}, "context": {"acid": "category"}}, "holds levels"),
        ({"formulas": {"x": "2*soda"}}, "soda"),
        ({"formulas": {"pH": "hum / (acid - 2)"}}, "no value at the current"),
        ({"min_gain": {"gas": 1}}, "smallest gain"),
        ({"min_gain": {"pH": 1}, "method": "ss"}, "no verdict"),
        ({"method": LogisticRegression()}, "classifier"),
        ({"method": replace(METHODS["auto"], surrogate=METHODS["ss"].surrogate)}, "its own model"),
    ],
)
@pytest.mark.filterwarnings("ignore:chunk 1 has no column")
def test_mistakes_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        advisor(**{"objectives": {"pH": 7}} | options).recommend(AT)
