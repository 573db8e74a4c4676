import csv
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

ROLES = ["--control", "a", "--control", "kind", "--minimize", "y"]
RANGES = ["--bounds", "a=0:10", "--choice", "kind==x,plain"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def log():
    a = np.random.default_rng(1).uniform(0, 10, 24).round(2)
    table = pl.DataFrame({"a": a, "kind": "plain", "line": "A", "y": (a - 6) ** 2 + np.sin(9 * a)})
    table.write_csv("log.csv")
    return "log.csv"


def rows_of(file):
    return list(csv.DictReader(Path(file).read_text().splitlines()))


def fill(file, count=None):
    rows = rows_of(file)
    for row in rows[:count]:
        row["y"] = (float(row["a"]) - 6) ** 2
    pl.DataFrame([{name: str(cell) for name, cell in row.items()} for row in rows]).write_csv(file)


def test_a_sheet_from_no_data_is_read_back_and_never_overwritten_once_filled(cli):
    first = ["suggest", *ROLES, *RANGES, "--rows", 8, "--out", "t.csv"]
    assert cli(*first).code == cli(*first).code == 0
    rows = rows_of("t.csv")
    assert {row["kind"] for row in rows} == {"'=x", "plain"}  # no formula to a spreadsheet
    assert len(rows) == 8 and any(float(row["a"]) % 1 for row in rows)
    fill("t.csv", 1)
    filled = Path("t.csv").read_text()
    assert "no blank sheet" in cli(*first).err and Path("t.csv").read_text() == filled
    fill("t.csv")
    advice = json.loads(cli("advise", "t.csv", *ROLES, *RANGES, "--json").out)
    assert advice["rows"] == 8


@pytest.mark.parametrize(("option", "sizes"), [([], [27]), (["--next-chunk"], [24, 3])])
def test_trials_that_were_run_go_to_the_chunk_that_they_were_planned_for(cli, log, option, sizes):
    assert cli("advise", log, *ROLES, "--state", "s").code == 0
    saved = Path("s").read_bytes()
    assert cli("suggest", "--state", "s", "--rows", 4, "--out", "t.csv", *option).code == 0
    assert Path("s").read_bytes() == saved
    fill("t.csv", 3)
    advice = json.loads(cli("advise", "t.csv", "--state", "s", "--json").out)
    assert [chunk["rows"] for chunk in advice["chunks"]] == sizes
    assert advice["left_out"][0]["reason"] == "a trial without a result"


def test_only_the_next_chunk_may_have_a_new_context(cli, log):
    asked = ["suggest", log, *ROLES, "--context", "line", "--at", "line=B", "--json"]
    assert "level of line" in cli(*asked).err
    trials = json.loads(cli(*asked, "--next-chunk", "--max-move", "a=1", "--current", "a=2").out)
    assert all(1 <= each["settings"]["a"] <= 3 for each in trials["trials"])
    assert trials["trials"][0]["context"] == {"line": "B"} and trials["trials"][0]["purpose"]


def test_without_a_log_the_candidates_give_the_ranges(cli, log):
    trials = json.loads(cli("suggest", *ROLES, "--candidates", log, "--json").out)["trials"]
    assert {each["settings"]["a"] for each in trials} < set(pl.read_csv(log)["a"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "range of a"),
        ([*RANGES, "--max-move", "a=1"], "where a is now"),
        ([*RANGES, "--pin", "a"], "where a is now"),
        (["log.csv", "--out", "log.csv"], "would destroy"),
        ([*RANGES, "--out", "log.csv"], "no blank sheet"),
    ],
)
def test_refusals_name_their_cause(cli, log, options, cause):
    result = cli("suggest", *ROLES, *options)
    assert result.code == 2 and cause in result.err
