"""`driftopt live` with context, a start and predictions."""

import csv
import io
import json
from pathlib import Path

import pytest

from driftopt import Tracker

NEW = [
    *("--variable", "heat=0:10", "--choice", "tray=1,deep", "--context", "wet"),
    *("--minimize", "cost", "--limit", "1<=smoke<=20", "--budget", "6"),
    *("--start", "heat=5", "--start", "TRAY=1", "--confidence", "0.8", "--log", "log.csv"),
]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def write(rows):
    with open("results.csv", "w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return "results.csv"


def measured(rows):
    return [row | {"cost": (float(row["heat"]) - 4) ** 2, "smoke": 7} for row in rows]


def logged():
    return [float(row["wet"]) for row in rows_of(Path("log.csv").read_text())]


@pytest.fixture
def live(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, *arguments):
        return cli("live", command, "s", *arguments)

    assert run("new", *NEW).code == 0
    return run


def test_rows_are_filled_from_the_start_on_and_the_context_holds(live):
    tracker = Tracker.load("s")
    assert (tracker.limits, tracker.budget, tracker.confidence) == ({"smoke": (1, 20)}, 6, 0.8)
    assert "wet is not given yet" in live("status").out
    sheet = live("ask", "--at", "WET=2", "--rows", 4).out
    assert sheet.startswith("id,heat,tray,wet,cost,smoke\n0,5.0,1,2.0,,\n")
    assert len(rows_of(sheet)) == 4
    assert "wet = 2" in live("status").out
    live("ask", "--rows", 1)
    live("ask", "--at", "wet=3", "--rows", 1)
    assert [row["wet"] for row in rows_of(live("ask", "--pending").out)] == ["2.0"] * 5 + ["3.0"]


def test_tell_takes_corrected_context_but_not_rounding(live):
    rows = measured(rows_of(live("ask", "--at", "wet=2.123456", "--rows", 4).out))
    assert "column 'wet'" in live("tell", write([rows[0] | {"wet": "soaked"}])).err
    told = [row | {"wet": wet} for row, wet in zip(rows, ["2.123", "", "3", "4"], strict=True)]
    assert (
        "2 are of another context" in live("tell", write([*told[:3], told[3] | {"cost": ""}])).out
    )
    live("tell", write([rows[3] | {"wet": ""}]))  # the failed row keeps its correction
    assert logged() == [2.123456, 2.123456, 3, 4, 4]
    assert json.loads(live("status", "--json").out)["context"] == {"wet": 2.123456}


def test_add_reads_context_and_predict_says_what_it_gives(live):
    assert "nothing to predict" in live("predict", "--at", "wet=1").err
    rows = measured({"heat": heat, "tray": "deep", "wet": heat % 3} for heat in range(11))
    assert "no number for wet" in live("add", write([*rows, rows[0] | {"wet": "?"}])).err
    assert logged() == [row["wet"] for row in rows]
    before = Path("s").read_bytes()
    (row,) = rows_of(live("predict", "--at", "wet=1.5").out)
    assert (row["basis"], row["wet"]) == ("predicted", "1.5")
    assert float(row["cost_low"]) <= float(row["cost"]) <= float(row["cost_high"])
    printed = json.loads(live("predict", "--at", "wet=1.5", "--json").out)
    assert printed["predicted"]["heat"] == [float(row["heat"])]
    assert Path("s").read_bytes() == before


@pytest.mark.parametrize("command", ["ask", "predict"])
@pytest.mark.parametrize(
    "at, message",
    [([], "'wet' is missing"), (["--at", "wit=1"], "'wit'"), (["--at", "wet=dry"], "wet: 'dry'")],
)
def test_a_wrong_context_is_named(live, command, at, message):
    done = live(command, *at)
    assert done.code == 2 and message in done.err
