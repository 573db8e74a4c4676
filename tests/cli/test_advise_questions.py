import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from driftopt import Advisor, Real, Space

ROLES = ["--control", "caustic", "--context", "acid"]


def month(seed, **others):
    """pH is 7 at caustic = 2 + 0.8 acid."""
    rng = np.random.default_rng(seed)
    caustic, acid = rng.uniform([0.1, 1], [8, 3], (40, 2)).T
    pH = 6 + 0.5 * caustic - 0.4 * acid + rng.normal(0, 0.03, 40)
    return pl.DataFrame({"caustic": caustic, "acid": acid, "pH": pH, "% loss": 9 - pH} | others)


@pytest.fixture
def advise(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    month(1).write_csv("m1.csv")

    def run(*arguments):
        result = cli("advise", *arguments, "--json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


def test_a_settings_file_asks_and_the_state_remembers(advise, cli):
    Path("plant.toml").write_text(
        'files = ["m1.csv"]\ncontrol = "caustic"\ncontext = "acid"\nminimize = "cost"\n'
        'formula = { cost = "2*caustic + % loss" }\nlimit = "pH>=7"\nstep = { caustic = 0.5 }\n'
        "min-gain = { cost = 1 }\nmap = { acid = [1.5, 2.5, 1] }\n"
    )
    advice = advise("--settings", "plant.toml", "--state", "s", "--current", "caustic=7")
    assert [each["settings"]["caustic"] for each in advice["map"]] == [3.5, 4.5]
    for now, verdict, then in [(4.5, "keep", 4.5), (5, "move", 4)]:  # a step is worth 0.75
        advice = advise("--state", "s", "--at", "acid=2", "--current", f"caustic={now}")
        assert (advice["verdict"], advice["settings"]["caustic"]) == (verdict, then)
    assert cli("suggest", "--settings", "plant.toml", "--rows", 1).code == 0


def test_a_map_is_a_table_and_a_file(advise, cli):
    run = ["advise", "m1.csv", *ROLES, "--target", "pH=7", "--map", "acid=1.5:4:1", "--map-out"]
    assert "NO: the log has no rows" in cli(*run, "map.csv").out
    table = pl.read_csv("map.csv")
    assert table["acid"].to_list() == [1.5, 2.5, 3.5, 4]
    assert table["covered by the log"].to_list() == ["yes", "yes", "no", "no"]
    assert table["caustic"][:2].to_list() == pytest.approx([3.2, 4], abs=0.1)
    month(2).write_csv("other.csv")
    assert cli(*run, "other.csv").code == 2 and cli(*run, "map.csv").code == 0


def test_a_state_from_python_keeps_its_question(advise):
    space = Space({"caustic": Real(0.25, 7.75, step=0.5, log=True)})
    formulas, gains = {"acidity": "14 - pH"}, {"acidity": 0.1}
    made = Advisor(space, {"acidity": 7}, ["acid"], formulas=formulas, min_gain=gains)
    made.add(month(1))
    made.save("s")
    advice = advise("--state", "s", "--at", "acid=2.2", "--current", "caustic=7.25")
    assert advice["settings"] == {"caustic": 3.75} and advice["space"] == space.to_json()
    assert Advisor.load("s").record.min_gain == gains


def test_a_column_joins_a_saved_state(advise, cli):
    advise("m1.csv", *ROLES, "--limit", "pH>=7", "--state", "s")
    month(2, fan=np.linspace(1, 5, 40), line=["A", "B"] * 20).write_csv("m2.csv")
    added = ["m2.csv", "--state", "s", "--control", "fan", "--context", "line"]
    assert "--past" in cli("advise", *added, *ROLES).err
    advice = advise(*added, "--past", "fan=3", "--past", "line=A")
    assert list(advice["settings"]) == ["caustic", "fan"] and advice["rows"] == 80
    old = Advisor.load("s").tables()[0]
    assert {*old["fan"], *old["line"]} == {3, "A"}
    month(1, fan=3.0, line="A").write_csv("again.csv")
    assert advise("again.csv", "--state", "s")["rows"] == 80


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--target", "pH=seven"], "not a number"),
        (["--target", "pH=7", "--minimize", "pH"], "two roles"),
        (["--minimize", "caustic"], "Nothing measured"),
        (["--minimize", "x", "--formula", "x=2*soda"], "soda"),
        (["--target", "pH=7", "--map", "acid=1:3"], "FIRST:LAST:STEP"),
        (["--target", "pH=7", "--map", "acid=0:1:0.001"], "1,001 contexts"),
        (["--target", "pH=7", *(f"--context=c{i}" for i in range(200))], "at most 200"),
        (["--target", "pH=7", "--step", "caustic=0"], "above 0"),
        (["--target", "pH=7", "--step", "caustic=2", "--integer", "caustic"], "takes no --step"),
        (["--target", "pH=7", "--log-scale", "caustic", "--bounds", "caustic=0:8"], "above 0"),
        (["--target", "pH=7", "--past", "acid=1"], "saved --state"),
    ],
)
def test_mistakes_are_named(advise, cli, options, cause):
    result = cli("advise", "m1.csv", *ROLES, *options)
    assert result.code == 2 and cause in result.err
