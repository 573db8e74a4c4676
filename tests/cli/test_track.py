import csv
import json
import re
from pathlib import Path

import pytest

import driftopt

SHORT = ["--method", "dnsga2-a", "--population", 12, "--changes", 1, "--first", 60, "--length", 40]
MODEL = """
import os
import numpy as np
import driftopt

def simulate(x, t):
    print("chatter")
    return x[0] + t, x[0] + x[1]

space = driftopt.Space({"=cmd": (1, 2), "t": driftopt.Choice(["<i>", "@b"])})
objectives = {"<script>": "min", r"$\\nonsense{$": "max"}
problem = driftopt.Problem(space, objectives, simulate, vectorized=False, name="<b>mine")
dying = driftopt.Problem(space, 2, lambda X, t: X * (1 / (t == 0)))
broken = driftopt.Problem(space, 2, lambda X, t: os.no_such_thing)
still = driftopt.Problem(space, 1, lambda X, t: X[:, 0])
"""


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    return tmp_path / "model.py"


def test_json_equals_the_library(cli):
    done = cli("track", "dMOP3", *SHORT, "--seed", 4, "--severity", 5, "--variables", 4, "--json")
    problem = driftopt.problems.get("dMOP3", n_variables=4, seed=4, n_t=5)
    result = driftopt.track(problem, "dnsga2-a", 4, 12, changes=1, first=60, length=40)
    printed = json.loads(done.out)
    assert (printed["migd"], printed["ms"], printed["evaluations"]) == (result.migd, result.ms, 100)
    assert printed["environments"][1]["t"] == 0.2


def test_settings_and_the_generations_clock(cli, tmp_path):
    settings = tmp_path / "run.toml"
    settings.write_text('problem = "FDA1"\nclock = "generations"\nchanges = 2\nmethod = "rm-meda"')
    printed = json.loads(cli("track", "--settings", settings, "--json").out)
    assert [each["generations"] for each in printed["environments"]] == [50, 10, 10]


def test_a_users_names_stay_text_and_their_prints_stay_out(cli, model, tmp_path):
    outputs = ["--report", tmp_path / "out.html", "--fronts", tmp_path / "fronts"]
    done = cli("track", f"{model}:problem", *SHORT, *outputs, "--json")
    assert json.loads(done.out)["migd"] is None and "chatter" in done.err
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and not re.search("<script|<i>|<b>mine", page)
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 3
    with open(tmp_path / "fronts" / "front-01.csv") as file:
        header, *rows = csv.reader(file)
    assert header[:4] == ["environment", "t_", "'=cmd", "t"] and rows[-1][3] == "'@b"
    assert all(float(row[4]) == float(row[2]) + 0.1 for row in rows)


@pytest.mark.parametrize("name", ["F2", "DF1", "DF10", "moving:n_objectives=4"])
def test_a_benchmarks_summary_and_report(cli, tmp_path, name):
    done = cli("track", name, *SHORT, "--announce", "--report", tmp_path / "out.html")
    assert done.code == 0 and "MIGD" in done.out and "1 of 1" in done.out
    assert (tmp_path / "out.html").read_text(encoding="utf-8").count("<img") >= 3


def test_what_was_done_before_a_lasting_failure_is_written(cli, model, tmp_path):
    outputs = ["--report", tmp_path / "out.html", "--fronts", tmp_path]
    done = cli("track", f"{model}:dying", *SHORT, "--changes", 20, *outputs)
    assert done.code == 2 and "ZeroDivisionError" in done.err
    assert (tmp_path / "front-00.csv").read_text().count("\n") > 1
    assert "stopped early" in (tmp_path / "out.html").read_text(encoding="utf-8")


def test_the_example(cli):
    example = Path(__file__).parents[2] / "examples" / "reactor.py"
    assert "yield" in cli("track", example, *SHORT).out


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["DF15"], "Unknown problem"),
        (["DF1", "--method", "rtpl"], "Did you mean 'rtlp'"),
        (["DF1", "--report", "no/such/folder.html"], "folder that exists"),
        (["missing.py:problem"], "no file"),
        (["{model}:problme"], "Did you mean 'problem'"),
        (["{model}:space"], "Expected a driftopt.Problem"),
        (["{model}:broken"], "no attribute 'no_such_thing'"),
    ],
)
def test_mistakes_are_one_message(cli, model, arguments, message):
    done = cli("track", *(each.format(model=model) for each in arguments))
    assert done.code == 2 and message in done.err and not done.out


def test_context_predictions_and_the_gain_are_written(cli, tmp_path):
    plant = ["reactor", "--changes", 2, "--first", 10, "--start", "feed_b=4.4"]
    plant += [
        "--start",
        "temperature=99",
        "--limit",
        "cost<=500",
        "--budget",
        6,
        "--confidence",
        0.8,
    ]
    done = cli("track", *plant, "--report", tmp_path / "out.html", "--fronts", tmp_path, "--json")
    printed = json.loads(done.out)
    assert (printed["evaluations"], printed["new_contexts"], printed["budget"]) == (20, 2, 6)
    assert printed["limits"] == {"cost": [None, 500]} and "No change" not in done.err
    last = printed["environments"][-1]
    assert last["held"]["status"] == "infeasible" and len(last["predicted"]["cost_low"]) == 1
    assert (tmp_path / "front-02.csv").read_text().startswith("environment,t,feed_a,")
    assert (tmp_path / "predicted-02.csv").read_text().startswith("environment,t,basis,feed_a,")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "never changing breaks a constraint" in page and "are not counted" in page


def test_with_few_evaluations_an_unnoticed_change_is_explained(cli, model):
    done = cli(
        "track", f"{model}:still", "--changes", 1, "--first", 8, "--length", 2, "--no-announce"
    )
    assert "usual with few evaluations" in done.err and "No change" not in done.err
    assert "Last recommendation (predicted)" in done.out and "Gain" not in done.out


def test_outputs_replace_an_earlier_runs_and_nothing_else(cli, model, tmp_path):
    for changes in (3, 1):
        assert cli("track", "DF1", *SHORT, "--changes", changes, "--fronts", tmp_path).code == 0
    assert sorted(each.name for each in tmp_path.glob("front*")) == ["front-00.csv", "front-01.csv"]
    (tmp_path / "front-07.csv").write_text("mine")
    assert "front-07.csv exists" in cli("track", "DF1", *SHORT, "--fronts", tmp_path).err
    assert cli("track", model, *SHORT, "--report", model).code == 2 and model.read_text() == MODEL
