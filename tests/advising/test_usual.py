"""The current settings are those in use for the context asked about."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from driftopt import Advisor, Choice, Space
from driftopt.advising.request import Request

SPACE = Space({"heat": (-50, 50), "dose": (-50, 50)})


def wander(rng, memory, rows=600):
    series = lfilter([1], [1, -memory], rng.normal(size=rows))
    return (series - series.mean()) / series.std()


def plant(seed, memory=0.9):
    """Heat and the pressure drop follow the load; the dose and the weather go their own way."""
    rng = np.random.default_rng(seed)
    load, dose, weather = (wander(rng, memory) for _ in range(3))
    load[-1] = 2
    heat, drop = 3 * load + rng.normal(0, 0.3, 600), load + rng.normal(0, 0.1, 600)
    return {"heat": heat, "dose": dose, "load": load, "drop": drop, "weather": weather, "y": heat}


def advisor(table, context=("load", "drop", "weather"), space=SPACE):
    made = Advisor(space, {"y": "min"}, context, method="ss")
    made.add(table)
    return made


def request(made, context):
    return Request(made.record, made.rules, 0.9, context)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("memory", [0, 0.9, 0.99])
def test_what_follows_the_context_takes_its_usual_value(seed, memory):
    table = plant(seed, memory)
    advice = advisor(table).recommend({"load": -1.0}, pinned={"heat": None})
    assert advice.current["heat"] == pytest.approx(-3, abs=0.7)
    assert advice.context["drop"] == table["drop"][table["heat"] == advice.current["heat"]]
    assert advice.current["dose"] == table["dose"][-1]
    assert advice.context["weather"] == table["weather"][-1]
    assert advice.settings["heat"] == advice.current["heat"]
    assert any("For heat, current means the usual" in note for note in advice.notes)


def test_a_given_setting_wins_and_a_like_context_changes_nothing():
    table = plant(0)
    made = advisor(table)
    assert made.recommend({"load": -1.0}, {"heat": 9.0}).current["heat"] == 9
    assert made.recommend({"load": 1.9}).current["heat"] == table["heat"][-1]


def test_the_usual_value_is_the_recent_one():
    table = plant(0, 0)
    table["heat"] = table["heat"] + 2 * (np.arange(600) >= 400)
    assert request(advisor(table), {"load": -1.0}).current[0] == pytest.approx(-1, abs=0.6)


@pytest.mark.parametrize(("memory", "hold"), [(0.9, 1), (0.99, 1), (1, 1), (0.5, 60)])
def test_chance_likeness_is_not_following(memory, hold):
    moved = 0
    for rng in map(np.random.default_rng, range(100)):
        names = "heat", "dose", "load", "y"
        table = {name: wander(rng, memory, 600 // hold).repeat(hold) for name in names}
        moved += len(request(advisor(table, ["load"]), {"load": table["load"][-1] + 1}).usual)
    assert moved <= 10  # of 200


def test_levels_follow_and_are_followed():
    rng = np.random.default_rng(0)
    grade = np.append(rng.choice(["A", "B"], 59), "B")
    heat = np.where(grade == "A", 10, 20) + rng.normal(0, 1, 60)
    table = {"grade": grade, "heat": heat, "die": np.where(grade == "A", "s", "l"), "y": heat}
    space = Space({"heat": (0, 30), "die": Choice(["s", "l"])})
    current = advisor(table, ["grade"], space).recommend({"grade": "A"}).current
    assert current == {"heat": pytest.approx(10, abs=2), "die": "s"}


def test_the_turbine_at_another_load(shared):
    log = pl.concat(map(pl.read_csv, sorted((shared / "data").glob("gas_turbine/*.csv"))))
    log = log.rename({"NOX": "y"})
    space = Space({"TIT": (1000, 1101), "TAT": (510, 551)})
    current = request(advisor(log, ["AT", "TEY"], space), {"AT": 12, "TEY": 134}).current
    like = log.filter((pl.col("TEY") - 134).abs() < 2, (pl.col("AT") - 12).abs() < 3)
    assert current == pytest.approx(like.select("TIT", "TAT").median().row(0), abs=4)
    assert abs(log["TAT"][-1] - current[1]) > 10
