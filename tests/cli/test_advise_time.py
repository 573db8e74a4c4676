"""`advise` on logs with times, missing results and shutdowns."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from driftopt import Advisor

ROLES = ["--control", "flow", "--context", "load", "--minimize", "gas", "--method", "ss"]
TIME = ["--time", "stamp"]


def month(number, rows=120):
    rng = np.random.default_rng(number)
    load = rng.uniform(40, 60, rows)
    flow = 2 * load + rng.normal(0, 1, rows)
    stamp = np.datetime64(f"2024-{number:02}-01", "ms") + np.arange(rows) * np.timedelta64(1, "h")
    gas, assay = flow + rng.normal(10, 1, rows), rng.normal(2, 0.1, rows)
    log = pl.DataFrame({"flow": flow, "load": load, "gas": gas, "assay": assay, "stamp": stamp})
    return log.with_columns(pl.col(pl.Float64).round(2))


@pytest.fixture
def advise(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in 1, 2, 3:
        month(number).write_csv(f"m{number}.csv")

    def run(*arguments):
        result = cli("advise", *arguments, "--json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


def test_rows_without_a_result_stay_and_are_counted(advise, cli):
    month(1).drop("assay").write_csv("m1.csv")
    sparse = pl.when(pl.int_range(120) % 12 == 0).then(pl.col("assay").cast(pl.String))
    log = month(2).with_columns(sparse)
    log[5, "assay"] = "Bad"
    log.write_csv("m2.csv")
    options = ["m1.csv", "m2.csv", *ROLES, "--limit", "assay<=3"]
    advice = advise(*options, "--state", "s", "--report", "page.html")
    assert (advice["rows"], advice["left_out"]) == (240, [])
    assert advice["readings"] == {"gas": 240, "assay": 10}
    assert advice["current"] == {"flow": log["flow"][-1]}
    assert "assay has a reading in 10 of" in Path("page.html").read_text(encoding="utf-8")
    assert advise("m2.csv", "--state", "s")["chunks"] == advice["chunks"]
    text = cli("advise", *options).out
    assert "gas 240, assay 10" in text and "m2.csv, row 7, column 'assay': 'Bad'" in text
    assert "no column 'assay'" in cli("advise", "m1.csv", *options[2:]).err
    log.with_columns(assay=pl.lit("Bad")).write_csv("m2.csv")
    assert "no reading of assay" in cli("advise", *options).err


def test_time_orders_rows_and_files_and_is_kept(advise):
    options = [*ROLES, *TIME, "--delay", "gas=4h"]
    expected = advise("m1.csv", "m2.csv", "m3.csv", *options)
    shuffled = month(3).sample(fraction=1, shuffle=True, seed=1)
    pl.concat([shuffled, month(4)[:1].with_columns(stamp=None)]).write_csv("m3.csv")
    first = advise("m3.csv", "m1.csv", *options, "--state", "s")
    assert first["left_out"][0]["reason"] == "no date in stamp"
    for _ in range(2):
        advice = advise("m2.csv", "--state", "s")
        assert all(advice[key] == expected[key] for key in ("settings", "current", "chunks"))
    record = Advisor.load("s").record
    assert (record.time, record.delays) == ("stamp", {"gas": 14_400})
    advise("--state", "s", "--delay", "")
    assert Advisor.load("s").record.delays == {}


@pytest.mark.parametrize("time", [[], TIME])
@pytest.mark.parametrize("earlier", ["blank", "absent"])
def test_an_overlapping_export_brings_late_results_and_no_row_twice(advise, time, earlier):
    log = month(1).with_columns(pl.when(pl.int_range(120) != 55).then("gas"))
    waiting = log[:70].with_columns(pl.when(pl.int_range(70) < 66).then("gas"))
    (waiting if earlier == "blank" else waiting.drop_nulls()).write_csv("a.csv")
    log[50:].write_csv("b.csv")
    advise("a.csv", *ROLES, *time, "--state", "s")
    for _ in range(2):
        advise("b.csv", "--state", "s")
        gas = Advisor.load("s").record.column("gas")
        assert gas[~np.isnan(gas)].tolist() == log["gas"].drop_nulls().to_list()


def test_the_doubled_hour_keeps_its_order(advise):
    stamps = [f"2024-10-27T02:{m}0:00+0{zone}:00" for zone in (2, 1) for m in range(6)]
    month(1, 12).with_columns(stamp=pl.Series(stamps)).write_csv("m1.csv")
    advise("m1.csv", *ROLES, *TIME, "--state", "s")
    assert np.diff(Advisor.load("s").chunks[0].times).tolist() == [600] * 11


def test_the_date_of_periods_is_the_time_unless_the_state_has_none(advise, cli):
    weekly = [*ROLES, "--chunk-by", "stamp", "--period", "week"]
    advise("m1.csv", *weekly, "--state", "new")
    assert Advisor.load("new").record.time == "stamp"
    advise("m1.csv", *weekly, "--time", "", "--state", "old")
    assert advise("m2.csv", *weekly, "--state", "old")["rows"] == 240
    assert Advisor.load("old").record.time is None
    assert "without times" in cli("advise", "m3.csv", *TIME, "--state", "old").err


def test_settings_files_and_backtest_take_time_and_delays(advise, cli):
    Path("s.toml").write_text('time = "stamp"\ndelay = { gas = "90min" }')
    advise("m1.csv", *ROLES, "--settings", "s.toml", "--state", "s")
    assert Advisor.load("s").record.delays == {"gas": 5400}
    result = cli("backtest", "m2.csv", "m1.csv", *ROLES, "--settings", "s.toml", "--json")
    assert [step["label"] for step in json.loads(result.out)["steps"]] == ["m2.csv"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--delay", "gas=4h"], "no column of dates"),
        (["--time", "assay", "--delay", "gas=4h"], "numbers, not dates"),
        ([*TIME, "--delay", "gass=4h"], "Did you mean 'gas'"),
        (["--time", "load"], "two roles"),
        (["--time", "stmp"], "Did you mean 'stamp'"),
    ],
)
def test_bad_times_name_the_cause(advise, cli, options, message):
    result = cli("advise", "m1.csv", *ROLES, *options)
    assert result.code == 2 and message in result.err


@pytest.mark.parametrize("stopped", [14, 90])
def test_a_shutdown_is_left_out_and_the_running_rows_are_not_suspected(advise, stopped):
    running = pl.int_range(120) < 120 - stopped
    log = month(1).with_columns(pl.col("flow", "gas") * running)
    log.write_csv("m1.csv")
    advice = advise("m1.csv", *ROLES, "--pin", "flow")
    flows = log.filter(running)["flow"]
    assert advice["space"][0]["bounds"] == [flows.min(), flows.max()]
    assert advice["settings"] == {"flow": flows[-1]} and advice["suspicious"] == []
    (entry,) = advice["left_out"]
    assert (entry["rows"], advice["rows"]) == (stopped, 120 - stopped)
    assert entry["examples"][0] == f"m1.csv, row {122 - stopped}, column 'flow': 0"


def test_a_pin_holds_the_usual_setting_of_the_context(advise):
    load = 42 if month(1)["load"][-1] > 50 else 58
    advice = advise("m1.csv", *ROLES, "--at", f"load={load}", "--pin", "flow")
    assert advice["settings"] == advice["current"] == {"flow": pytest.approx(2 * load, abs=3)}


def test_a_delay_in_hours_makes_serial_numbers_dates(advise, cli):
    days = (pl.col("stamp") - pl.datetime(1899, 12, 30)).dt.total_seconds() / 86_400
    month(1).with_columns(days).write_csv("serial.csv")
    options = [*ROLES, *TIME, "--delay", "gas=4h"]
    written, serial = advise("m1.csv", *options), advise("serial.csv", *options, "--state", "s")
    assert serial["settings"] == written["settings"]
    assert any("as dates: 2024-01-01 to 2024-01-05 23:00" in each for each in serial["warnings"])
    month(2).with_columns(days).write_csv("serial.csv")
    assert advise("serial.csv", "--state", "s")["rows"] == 240
    month(1).with_columns(stamp=pl.int_range(120)).write_csv("count.csv")
    assert "numbers, not dates" in cli("advise", "count.csv", *options).err


def test_one_file_is_backtested_in_stretches(advise, cli):
    result = json.loads(cli("backtest", "m1.csv", *ROLES, *TIME, "--json").out)
    assert [step["label"] for step in result["steps"]] == [f"from 2024-01-0{d}" for d in "2345"]
    month(1, rows=19).write_csv("short.csv")
    assert "at least 20" in cli("backtest", "short.csv", *ROLES).err
