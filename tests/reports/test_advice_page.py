import json
import re
from dataclasses import replace

import numpy as np
import pytest

from driftopt import Advisor, Real, Space
from driftopt.advising.advice import Estimate
from driftopt.problems import dryer
from driftopt.reports.advice_summary import AdviceSummary
from driftopt.reports.advice_text import settings_table
from driftopt.reports.hindsight import hindsight
from driftopt.reports.log_figures import readings_figure
from driftopt.reports.map_figure import map_figure
from driftopt.reports.rounding import Rounding, rounded

SEED = 0


def log(rows=80):
    """The least cost, 50, lies at a = 6, where the dust is 6 too."""
    rng = np.random.default_rng(SEED)
    a, air = rng.uniform(0, 10, (2, rows))
    noise = rng.normal(0, 0.1, (2, rows))
    results = {"cost": 50 + (a - 6) ** 2 + noise[0], "dust": a + noise[1]}
    return {"a": a, "air": air} | results


def advisor_of(objectives, table=None, **options):
    advisor = Advisor(Space({"a": (0, 10)}), objectives, **options)
    advisor.add(table or log())
    return advisor


def summary_of(advisor, advice):
    return AdviceSummary(advisor.record, advice, Rounding(advisor, advice, {"cost": "EUR"}), {})


def asked(advisor, current):
    return summary_of(advisor, advisor.recommend(current={"a": current}))


def test_a_gain_has_its_unit_and_share_and_keep_says_why():
    advisor = advisor_of({"cost": "min"})
    (point,) = asked(advisor, 1).worth()
    size, share = re.fullmatch(r"cost ([\d.]+) EUR lower \((\d+) %\)", point.figure).groups()
    assert (float(size), int(share)) == pytest.approx((25, 33), abs=1)
    assert "near its best" in asked(advisor, 6).headline()
    assert "too small" in asked(advisor.rebuilt(min_gain={"cost": 40}), 1).headline()
    blind = asked(advisor_of({"cost": "min"}, log() | {"a": np.ones(80)}), 1)
    assert "cannot tell" in blind.headline() and "Python" not in blind.explanation()


def test_the_page_goes_by_the_grounds_and_not_by_the_wording():
    advisor = advisor_of({"cost": "min"}, limits={"dust": (None, 8)})
    for current, grounds in {1: "gain", 6: "near_best", 9.5: "limits"}.items():
        advice = advisor.recommend(current={"a": current})
        ours, other = (summary_of(advisor, each) for each in (advice, replace(advice, reason="")))
        assert advice.to_json()["grounds"] == grounds
        assert (ours.headline(), ours.worth()) == (other.headline(), other.worth())


def test_a_forced_move_is_no_gain():
    advisor = advisor_of({"cost": "min"}, limits={"dust": (None, 3)})
    costly, lucky = asked(advisor, 6), asked(advisor, 9.9)
    assert costly.broken()[0].startswith("dust breaks its limit now")
    assert re.match(r"The price: cost [\d.]+ EUR higher", costly.worth()[1].figure)
    least, most = re.search(r"([\d.]+) to ([\d.]+) EUR higher", costly.sureness()[0]).groups()
    assert 8 < float(least) < float(most) < 13
    assert "meet the limits" in lucky.headline()
    assert [point.figure for point in lucky.worth()] == ["Limits met", ""]
    assert not asked(advisor, 1).broken()
    pinned = summary_of(advisor, advisor.recommend(current={"a": 1}, pinned={"a": 2}))
    assert [point.figure for point in pinned.worth()] == ["A necessary move", ""]

    advice = advisor.recommend(current={"a": 6})
    vague = summary_of(advisor, replace(advice, gain={"cost": Estimate(6.3, -13.55, 26.19)}))
    assert vague.worth()[1].figure == "No clear change in cost"
    assert re.search(r"between [\d.]+ EUR higher and [\d.]+ EUR lower", vague.sureness()[0])
    held = summary_of(advisor, advisor.recommend(current={"a": 9}, max_move={"a": 1}))
    assert held.headline().startswith("No settings") and held.broken()


def test_a_target_has_no_per_cent_and_limits_need_no_objective():
    (point,) = asked(advisor_of({"dust": 4.0}), 8).worth()
    assert point.figure.endswith("nearer its target")
    advisor = advisor_of(None, limits={"dust": (2, 5)})
    assert asked(advisor, 3.5).headline().endswith("they meet the limits")
    assert [point.figure for point in asked(advisor, 8).worth()] == ["Limits met"]


def test_rounding_keeps_bounds_steps_and_short_moves():
    assert [rounded(*each) for each in [(1234.5, 30), (-0.004, 0.2), (2.5, 0.04)]] == [
        "1230",
        "0.0",
        "2.50",
    ]
    advisor = advisor_of({"cost": "min"}, method="ss")
    advice = replace(advisor.recommend(), current={"a": 3.1234567})

    def row(variable, value):
        other, moved = advisor.rebuilt(space=Space({"a": variable})), {"a": value}
        moved = replace(advice, settings=moved)
        return [cell.text for cell in settings_table(other, moved, Rounding(other, moved)).body[0]]

    assert row(Real(0, 10), 5.9876543)[1:4] == ["3.12", "5.99", "+2.87"]
    assert row(Real(0, 10), 3.1246789)[3] == "+0.0012"
    assert row(Real(0, 5.988), 5.9876543)[2] == "5.988"
    assert row(Real(0, 10, step=0.125), 5.875)[2] == "5.875"


def test_hindsight_has_not_seen_what_it_foretells():
    table = log(100)
    table["cost"][90:] += 30
    table["cost"][75] = np.nan
    past = hindsight(advisor_of({"cost": "min"}, table))["cost"]
    errors = past.measured - past.value
    assert np.array_equal(past.measured, table["cost"][past.rows]) and 75 not in past.rows
    assert np.abs(errors[past.rows < 90]).max() < 1 and errors[past.rows >= 90].min() > 25
    assert past.coverage < 0.75
    assert hindsight(advisor_of({"cost": "min"}, log(12))) == {}


def test_figures_keep_a_lone_excursion_and_mark_what_the_log_lacks():
    table = log(6000)
    table["dust"][1234] = 15
    advisor = advisor_of(
        {"cost": "min"}, table, limits={"dust": (None, 12)}, context=["air"], method="ss"
    )
    points = advisor.operating_map({"air": [5, 8, 20]})
    dust = readings_figure(advisor.record, points[0], str).axes[0]
    assert "1 of 6,000" in dust.get_title("left")
    assert max(each[:, 1].max() for each in dust.collections[0].get_segments() if len(each)) == 15
    assert [12, 12] in [list(line.get_ydata()) for line in dust.lines]
    (hatched,) = map_figure(points, ["air"], advisor.record, str).axes[0].patches
    assert hatched.get_x() == 1.5


def test_the_historian_example_gives_the_whole_page(cli, tmp_path):
    assert "true optimum, with nine in ten" in cli("example", tmp_path, "--seed", SEED).out
    options = ["--settings", tmp_path / "historian/settings.toml", "--map", "ambient=10:40:30"]
    result = cli("advise", *options, "--report", tmp_path / "p", "--title", "<i>Kiln", "--json")
    advice, plant = json.loads(result.out), dryer.Dryer(SEED)
    burnt = dryer.fuel(**advice["settings"], **advice["context"], hour=dryer.HOURS)
    assert burnt == pytest.approx(plant.optimum()["fuel"], abs=10)
    page = re.sub(r'src="[^"]*"', "", (tmp_path / "p").read_text(encoding="utf-8"))
    front = page.partition("The model's details")[0]
    assert "<h1>&lt;i&gt;Kiln</h1>" in page and "chunk" not in front.lower()
    parts = "kWh/t lower", "readings so far", "missed by", "other conditions", "Trials", "shutdown"
    places = [front.index(each) for each in parts]
    assert places == sorted(places)


def test_a_backtest_writes_the_page_but_over_no_log(cli, tmp_path):
    table = log()
    file, page = tmp_path / "log.csv", tmp_path / "p"
    np.savetxt(
        file, np.transpose([*table.values()]), delimiter=",", header=",".join(table), comments=""
    )
    run = ["backtest", file, "--control", "a", "--minimize", "cost", "--chunk-rows", 40]
    assert "destroy" in cli(*run, "--report", file).err
    assert cli(*run, "--method", "ss", "--report", page).code == 0
    text = page.read_text(encoding="utf-8")
    assert "linear fit" in text and "does not say how far off" in text
    assert text.count("<img") == 4 and "shift and weight" in text
