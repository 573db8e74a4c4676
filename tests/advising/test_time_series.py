"""Logs that are time series: slow disturbances, delays, controllers, jumps and shutdowns."""

import numpy as np
import pytest
from scipy.signal import lfilter

from driftopt import Advisor, Space
from driftopt.advising.backtest import backtest
from driftopt.problems.series import Series

SQUARE = {"x": (0, 1), "z": (0, 1)}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def wandering(rng, count, memory):
    shocks = rng.normal(0, np.sqrt(1 - memory**2), count)
    shocks[0] = rng.normal()
    return lfilter([1], [1, -memory], shocks)


def bowl(rng, count):
    x, z = rng.random((2, count))
    return {"x": x, "z": z, "y": (x - 0.3) ** 2 + (z - 0.5) ** 2 + rng.normal(0, 0.01, count)}


def advisor(log, controls, chunks=1, objectives=None, **options):
    if not isinstance(controls, dict):
        controls = {name: (log[name].min(), log[name].max()) for name in controls}
    made = Advisor(Space(controls), objectives or {"y": "min"}, **options)
    for rows in np.array_split(np.arange(len(log["y"])), chunks):
        made.add({name: column[rows] for name, column in log.items()})
    return made


@pytest.mark.parametrize(("memory", "chunks", "rows"), [(0.99, 7, 300), (0.8, 12, 30)])
def test_unrelated_slow_series_give_no_move(rng, memory, chunks, rows):
    logs = [{name: wandering(rng, chunks * rows, memory) for name in "abcy"} for _ in range(5)]
    answers = [advisor(log, "abc", chunks).recommend() for log in logs]
    assert sum(each.verdict == "keep" and "cannot tell" in each.reason for each in answers) >= 4
    assert sum(bool(each.delays) for each in answers) <= 1


def test_a_repeated_value_is_one_reading(rng):
    shifts = {name: rng.normal(size=84) for name in "abcy"}
    once = advisor(shifts, "abc").recommend()
    often = advisor({name: each.repeat(48) for name, each in shifts.items()}, "abc").recommend()
    assert often.verdict == "keep" and "y repeats its values, so it has 84 readings." in often.notes
    widths = [each.predicted["y"].high - each.predicted["y"].low for each in (once, often)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize("direction", ["min", "max"])
def test_a_controller_is_named_and_never_undone(rng, at_once, direction):
    disturbance = 2 * wandering(rng, 600, 0.9) + rng.normal(0, 0.2, 600)
    dither = rng.normal(0, 0.5 if at_once else 0.15, 600)
    if at_once:
        u = (0.7 * disturbance + dither) / 1.35
    else:
        u = lfilter([1], [1, 0.35], 0.7 * np.append(0, disturbance[:-1]) + dither)
    sign = 1 if direction == "min" else -1
    log = {"u": u, "y": sign * (disturbance - 0.5 * u)}
    advice = advisor(log, "u", objectives={"y": direction}).recommend(current={"u": 0.0})
    assert advice.settings["u"] >= -1e-9 and any("u reacts to y" in w for w in advice.warnings)


@pytest.mark.parametrize("course", ["jump", "drift"])
def test_one_export_follows_a_moving_optimum(rng, course):
    x = rng.random(400)
    best = np.linspace(0.2, 0.8, 400) if course == "drift" else np.repeat([0.3, 0.8], [300, 100])
    made = advisor({"x": x, "y": (x - best) ** 2 + rng.normal(0, 0.01, 400)}, "x")
    assert made.recommend(current={"x": 0.5}).settings["x"] == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("timed", [False, True])
def test_a_late_laboratory_value_is_matched_with_its_dose(rng, timed):
    dose = rng.random(120)
    result = np.roll((dose - 0.3) ** 2 + rng.normal(0, 0.02, 120), 1)
    hours = np.datetime64("2024-01-01T00", "s") + np.arange(480) * np.timedelta64(1, "h")
    log = {"x": dose.repeat(4), "y": result.repeat(4), "when": hours}
    made = advisor(log, "x", time="when" if timed else None)
    advice = made.recommend(current={"x": 0.9})
    assert advice.settings["x"] == pytest.approx(0.3, abs=0.04)
    assert advice.delays["y"].text == ("a delay of 4 h" if timed else "a delay of 4 rows")
    told = made.rebuilt(delays={"y": "40h" if timed else 40}).recommend(current={"x": 0.9})
    assert told.delays["y"].delay == (40 * 3600 if timed else 40) and told.verdict == "keep"


def test_a_long_delay_is_found_between_unrelated_rows(rng):
    log = bowl(rng, 500)
    advice = advisor(log | {"y": np.roll(log["y"], 37)}, SQUARE).recommend()
    assert advice.delays["y"].delay == 37


def test_the_gain_is_the_settled_one(rng):
    x, weather = rng.random(100).repeat(10), wandering(rng, 1000, 0.9)
    y = lfilter([0.15], [1, -0.85], np.roll((x - 0.3) ** 2, 7)) + 0.1 * weather
    log = {"x": x, "weather": weather, "y": y + rng.normal(0, 0.01, 1000)}
    made = advisor(log, "x", chunks=2, context=["weather"])
    advice = made.recommend(current={"x": 0.9})
    assert advice.gain["y"].value == pytest.approx(0.36, abs=0.04)
    assert advice.delays["y"].delay == pytest.approx(7, abs=1)
    assert advice.delays["y"].settling == pytest.approx(-1 / np.log(0.85), rel=0.3)
    assert backtest(made).scores["y"]["auto"].rmse < 0.07  # without the lag it is over 0.1


@pytest.mark.parametrize("days", [2, 5, 30])
def test_unusual_readings_at_the_end_are_news(rng, days):
    log = bowl(rng, 365) | {"CO": rng.normal(np.repeat([2, 9], [365 - days, days]), 0.1)}
    advice = advisor(log, SQUARE, limits={"CO": (None, 3)}).recommend()
    assert advice.verdict == "infeasible" and advice.reason.startswith("CO breaks its limit now")
    assert advice.predicted_current["CO"].value == pytest.approx(9, abs=0.5)


@pytest.mark.parametrize("idle_flow", [0, 80])
def test_a_shutdown_does_not_steer(rng, idle_flow):
    flow, heat = rng.uniform(80, 120, 360), rng.uniform(150, 210, 360)
    gas = 90 + 0.1 * flow + 0.02 * (heat - 180) ** 2 + rng.normal(0, 1, 360)
    flow[100:114], gas[100:114] = idle_flow, 0
    made = advisor({"flow": flow, "heat": heat, "y": gas}, ["flow", "heat"])
    advice = made.recommend(current={"flow": 100, "heat": 200})
    assert advice.settings["flow"] >= 80 and advice.gain["y"].value == pytest.approx(10, abs=2)
    assert "14 rows: a shutdown" in advice.warnings[0]


def test_a_mistyped_setting_does_not_steer(rng):
    log = bowl(rng, 40)
    log["x"][7] = 100
    advice = advisor(log, SQUARE).recommend(current={"x": 1, "z": 1})
    assert advice.settings == pytest.approx({"x": 0.3, "z": 0.5}, abs=0.05)
    assert "row 8" in advice.warnings[0]


def test_a_rare_assay_costs_the_objective_no_rows(rng):
    log = bowl(rng, 300) | {"assay": np.full(300, np.nan)}
    log["assay"][5::30] = rng.normal(1, 0.1, 10)
    log["x"][-1], log["z"][-1], log["y"][-1] = 0.3, 0.5, 0
    advice = advisor(log, SQUARE, limits={"assay": (None, 2)}).recommend()
    assert advice.settings == {"x": 0.3, "z": 0.5} and "already near the best" in advice.reason


def test_a_dose_over_four_decades(rng):
    dose = 10 ** rng.uniform(-4, 0, 200)
    log = {"dose": dose, "y": (np.log10(dose) + 3) ** 2 + rng.normal(0, 0.1, 200)}
    advice = advisor(log, {"dose": (1e-4, 1)}).recommend(current={"dose": 0.1})
    assert advice.settings["dose"] == pytest.approx(1e-3, rel=0.3)


def test_a_trade_along_the_front_is_no_gain(rng):
    log = bowl(rng, 200)
    log["y2"] = (log["x"] - 0.8) ** 2 + (log["z"] - 0.5) ** 2 + rng.normal(0, 0.01, 200)
    made = advisor(log, SQUARE, objectives={"y": "min", "y2": "min"})
    advice = made.recommend(current={"x": 0.4, "z": 0.5})
    assert advice.settings == pytest.approx({"x": 0.4, "z": 0.5}, abs=0.02)
    forced = made.recommend(current={"x": 0.4, "z": 0.5}, pinned={"x": 0.7})
    assert forced.verdict == "move" and "expected to worsen y by" in forced.reason


@pytest.mark.parametrize("gain", [0, 4])
def test_the_backtest_tells_what_the_verdict_rests_on(gain):
    plain = {"delay": 0, "settling": 0.0, "laboratory": "none", "feedback": False, "typos": False}
    series = Series(3, gain=gain, rows=500, chunks=3, shutdowns="none", shape="bowl", **plain)
    made = Advisor(series.space, series.objectives, list(series.context))
    for chunk in series.chunks():
        made.add(chunk)
    result, advice = backtest(made), made.recommend()
    shown = result.skills["cost"].shown
    assert (gain > 0) <= (advice.verdict == "move") <= shown
    assert ("promises no gain" in result.findings[0]) == ("do not help" in advice.reason) != shown


def test_a_long_log_is_thinned_openly(rng, monkeypatch):
    monkeypatch.setattr("driftopt.advising.auto.response.MOST_READINGS", 1_000)
    advice = advisor(bowl(rng, 8_000), SQUARE).recommend(current={"x": 1, "z": 1})
    assert advice.settings == pytest.approx({"x": 0.3, "z": 0.5}, abs=0.03)
    assert any("of 8,000 readings" in note for note in advice.notes)


def test_a_move_must_beat_all_the_usual_settings_of_a_context(rng):
    load = np.append(rng.random(399), 1.0)
    heat = load + rng.normal(0, 0.1, 400)
    y = 20 * np.maximum(heat - load + 0.02, 0) ** 2 + rng.normal(
        0, 0.1, 400
    )  # many habits are best
    made = advisor({"heat": heat, "load": load, "y": y}, ["heat"], context=["load"])
    loads = [0.2, 0.35, 0.5, 0.65, 0.8]
    usual = [made.recommend({"load": each}) for each in loads]
    stated = [made.recommend({"load": each}, {"heat": each + 0.08}) for each in loads]
    assert [each.current["heat"] for each in usual] == pytest.approx(loads, abs=0.15)
    assert sum(each.verdict == "keep" for each in usual) >= 3
    assert all(each.verdict == "move" for each in stated)
