"""`advise` on long exports, joined laboratory files, time zones and units."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from driftopt import Advisor
from driftopt.files import pivot

ROLES = ["--control", "flow", "--context", "load", "--minimize", "gas", "--time", "stamp"]
QUICK = [*ROLES, "--method", "ss"]
LONG = [*QUICK, "--long", "tag,value"]
HOUR = 3600


def plant(rows=240, start="2024-01-01", minutes=60):
    rng = np.random.default_rng(rows)
    flow = rng.uniform(1, 9, rows).repeat(4)[:rows]
    load = rng.uniform(40, 60, rows).repeat(3)[:rows]
    gas = (flow - 4) ** 2 + load / 10 + rng.normal(0, 0.1, rows)
    stamp = np.datetime64(start, "ms") + np.arange(rows) * np.timedelta64(minutes, "m")
    log = pl.DataFrame({"stamp": stamp, "flow": flow, "load": load, "gas": gas})
    return log.with_columns(pl.col(pl.Float64).round(4))


def on_change(log):
    long = log.unpivot(index="stamp", variable_name="tag").drop_nulls()
    changed = pl.col("value").ne_missing(pl.col("value").shift()).over("tag")
    return long.filter(changed | (pl.col("tag") == "gas"))


def later(**length):
    return pl.col("stamp") + pl.duration(**length)


def saved(state="s"):
    return pl.concat(pl.DataFrame(each, nan_to_null=True) for each in Advisor.load(state).tables())


def assert_saved(log):
    assert saved().select(log.columns).rows() == log.rows()


@pytest.fixture
def advise(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, state="s"):
        result = cli("advise", *arguments, "--json", "--state", state)
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


@pytest.mark.parametrize("roles", [ROLES, QUICK])
def test_every_form_gives_the_advice_of_the_wide_one(advise, roles):
    log = plant().with_columns(pl.when(pl.int_range(240) % 2 == 1).then("gas"))
    long = on_change(log)
    # Rows without a reading or a change are not in a log on change.
    log.filter(pl.col("stamp").is_in(long["stamp"].implode())).write_csv("wide.csv")
    long.sample(fraction=1, shuffle=True, seed=1).write_csv("long.csv")
    pl.read_csv("wide.csv").drop("gas").write_csv("process.csv")
    log.select("stamp", "gas").drop_nulls().write_csv("lab.csv")
    for (tag,), rows in long.partition_by("tag", as_dict=True).items():
        rows.write_parquet(f"tag_{tag}.parquet")
    expected = advise("wide.csv", *roles, state="wide")
    forms = [
        ["long.csv", "--long", "tag,value"],
        ["tag_*.parquet", "--long", "tag,value"],
        ["process.csv", "--join", "lab.csv"],
    ]
    for number, form in enumerate(forms):
        advice = advise(*form, *roles, state=f"s{number}")
        assert all(advice[key] == expected[key] for key in ("settings", "predicted", "readings"))


@pytest.mark.parametrize(
    ("header", "time", "time_first"),
    [
        ("Time,{}", "time", True),
        ("{},Time", "time", False),
        ("{0} time,{0}", "time", True),
        ("{0}_time,{0}", "gas_time", True),
    ],
)
def test_a_time_column_for_each_tag(advise, header, time, time_first):
    parts = on_change(plant()).partition_by("tag", as_dict=True)
    pair = ["stamp", "value"][:: 1 if time_first else -1]
    columns = [rows[pair].select(pl.all().name.prefix(tag)) for (tag,), rows in parts.items()]
    rows = pl.DataFrame({"i": range(240)})
    for each in columns:
        rows = rows.join(each.with_row_index("i"), "i", "left", maintain_order="left")
    top = ",".join(header.format(tag) for (tag,) in parts)
    Path("pairs.csv").write_text(top + "\n" + rows.drop("i").write_csv(include_header=False))
    advise("pairs.csv", *QUICK, "--time", time)
    assert_saved(plant().rename({"stamp": time}))


def test_a_duration_is_no_time_of_a_tag(advise):
    plant().with_columns(pl.lit(5).alias("flow stamp")).write_csv("log.csv")
    advise("log.csv", *QUICK)
    assert_saved(plant())


@pytest.mark.parametrize(
    ("good", "bad", "options"), [("Good", "Bad", []), (192, 24, []), (0, 1, ["--good", "0"])]
)
def test_no_value_is_carried_over_bad_quality(advise, cli, good, bad, options):
    log = plant()
    broken = (pl.col("stamp") == log["stamp"][8]) & (pl.col("tag") == "flow")
    flag = pl.when(broken).then(pl.lit(bad)).otherwise(pl.lit(good))
    on_change(log).with_columns(Quality=flag).write_csv("long.csv")
    assert not options or "--good" in cli("advise", "long.csv", *LONG).err
    advice = advise("long.csv", *LONG, *options)
    assert_saved(pl.concat([log[:8], log[12:]]))
    assert "row 4, tag 'flow'" in advice["left_out"][0]["examples"][0]


@pytest.mark.parametrize("overlap", [0, 30])
def test_tags_carry_their_values_into_the_next_run(advise, overlap):
    log = plant().with_columns(mode=pl.when(pl.int_range(240) < 50).then(pl.lit("hand")))
    log = log.fill_null("auto")
    long = on_change(log)
    long.filter(pl.col("stamp") < log["stamp"][121]).write_csv("a.csv")
    long.filter(pl.col("stamp") >= log["stamp"][121 - overlap]).write_csv("b.csv")
    Path("s.toml").write_text('long = "tag,value"\ncontext = ["load", "mode"]')
    advise("a.csv", *QUICK[:2], *QUICK[4:], "--settings", "s.toml")
    for file in "b.csv", "b.csv", "a.csv":
        advise(file)
        assert_saved(log)


def test_an_overlapping_export_adds_only_a_late_reading(advise):
    long = on_change(plant())
    long.write_csv("a.csv")
    late = long.filter(tag="gas")[-9].with_columns(later(minutes=30), value=7.0)
    pl.concat([long.filter(pl.col("stamp") >= plant()["stamp"][204]), late]).write_csv("b.csv")
    advise("a.csv", *LONG)
    assert advise("b.csv")["readings"] == {"gas": 241}


def test_the_stamps_of_one_scan_are_one_row(advise):
    on_change(plant()).with_columns(later(seconds=pl.col("tag").str.len_chars())).write_csv("a.csv")
    advise("a.csv", *LONG)
    assert_saved(plant().drop("stamp"))


def test_unrelated_times_keep_the_table_small_and_each_reading_exact(advise, monkeypatch):
    monkeypatch.setattr(pivot, "UNTHINNED", 0)
    monkeypatch.setattr(pivot, "SCAN", 0)
    rng, names = np.random.default_rng(0), ["gas", "flow", "load", *"abcde"]
    times = {name: np.sort(rng.uniform(0, 1, 100)) + (name == "gas") / 5 for name in names}
    parts = [pl.DataFrame({"stamp": t, "value": t, "tag": name}) for name, t in times.items()]
    pl.concat(parts).write_csv("a.csv")
    assert advise("a.csv", *LONG, *(f"--context={n}" for n in "abcde"))["rows"] <= 201
    read = saved().drop_nulls()
    assert read["gas"].to_list() == times["gas"].tolist()
    assert (read["a"] == times["a"][times["a"].searchsorted(times["gas"]) - 1]).all()


@pytest.mark.parametrize(("method", "in_model", "shift"), [("auto", 2 * HOUR, 2), ("ss", 0, 0)])
def test_the_delay_of_a_spot_sample_is_applied_once(advise, method, in_model, shift):
    log = plant()
    log.drop("gas").write_csv("log.csv")
    log[:230:3].select(later(hours=2, minutes=20), "gas").write_csv("lab.csv")
    advise("log.csv", "--join", "lab.csv", *ROLES, "--method", method, "--delay", "gas=2h")
    assert Advisor.load("s").record.delays == {"gas": in_model}
    read = saved().drop_nulls()
    assert read["gas"].equals(log["gas"][:230:3])
    assert read["flow"].equals(log["flow"][shift : 230 + shift : 3])


@pytest.mark.parametrize(
    ("stamped", "options"),
    [(11, ["8h", "--delay", "gas=3h"]), (11, ["gas=8h"]), (3, ["next 8h", "--delay", "gas=3h"])],
)
def test_a_composite_meets_the_mean_of_its_period(advise, stamped, options):
    log = plant(480)
    shifts = log.group_by_dynamic("stamp", every="8h").agg(pl.all().mean())
    log.drop("gas").write_csv("log.csv")
    shifts.select(later(hours=stamped), "gas").write_csv("lab.csv")
    advice = advise("log.csv", "--join", "lab.csv", *QUICK, "--sample", *options)
    assert np.allclose(saved().drop_nulls()["flow", "load", "gas"], shifts.drop("stamp"))
    assert Advisor.load("s").record.delays == {"gas": 0}
    assert advice["delays"]["gas"]["delay"] == 3 * HOUR
    assert advice["current"] == {"flow": log["flow"][-1]}


@pytest.mark.parametrize("sample", ["spot", "4h"])
def test_samples_may_come_before_or_after_their_rows(advise, sample):
    log, options = plant(), [*QUICK, "--sample", sample]
    lab = log[5::4].select(later(minutes=10), "gas")
    log[:120].drop("gas").write_csv("a.csv")
    log[120:].drop("gas").write_csv("b.csv")
    for name, rows in {"1": lab[:10], "2": lab[10:40], "3": lab[35:]}.items():
        rows.write_csv(f"lab{name}.csv")
    expected = advise("a.csv", "b.csv", "--join", "lab?.csv", *options, state="all")
    advise("a.csv", "--join", "lab1.csv", *options)
    assert "No usable process rows" in str(advise("--join", "lab2.csv")["notes"])
    advise("b.csv")
    advice = advise("--join", "lab3.csv")
    assert saved().equals(saved("all")) and advice["settings"] == expected["settings"]
    assert advice["readings"] == {"gas": len(lab)}


@pytest.mark.parametrize("sample", ["spot", "2h"])
def test_samples_from_gaps_and_filtered_rows_are_not_used(advise, sample):
    log = plant().with_columns(on=~pl.int_range(240).is_between(50, 59))
    pl.concat([log[:100], log[120:]]).drop("gas").write_csv("log.csv")
    log[5::10].select(later(minutes=30), "gas").write_csv("lab.csv")
    options = ["--where", "on==true", "--sample", sample]
    assert advise("log.csv", "--join", "lab.csv", *QUICK, *options)["readings"] == {"gas": 21}


def test_a_laboratory_gives_context_and_a_settings_file_serves_backtest(advise, cli):
    log = plant()
    log["stamp", "flow"].write_csv("log.csv")
    log[::3].select("gas", "load", taken="stamp").write_csv("lab.csv")
    Path("s.toml").write_text('join = ["lab.csv"]\njoin-time = "taken"\nunit = { gas = "ppm" }')
    options = ["log.csv", *QUICK, "--settings", "s.toml", "--chunk-rows", "120"]
    advise(*options)
    assert_saved(log.drop("gas"))
    result = json.loads(cli("backtest", *options, "--json").out)
    assert (result["readings"], result["units"]) == ({"gas": 80}, {"gas": "ppm"})


def test_the_results_of_one_sample_share_a_row(advise):
    plant().drop("gas").write_csv("log.csv")
    plant()[::4].select(later(minutes=5), "gas", dust="load").write_csv("lab.csv")
    advice = advise("log.csv", "--join", "lab.csv", *QUICK, "--limit", "dust<=70")
    assert (advice["rows"], advice["readings"]) == (300, {"gas": 60, "dust": 60})


def test_a_column_of_both_files_comes_from_one(advise):
    plant().write_csv("log.csv")
    plant().with_columns(load=0, gas=1).write_csv("lab.csv")
    assert "its own gas" in str(advise("log.csv", "--join", "lab.csv", *QUICK)["warnings"])
    assert_saved(plant())


def test_a_tag_is_one_word_in_any_case_but_no_other_symbol(advise):
    long = on_change(plant().rename({"load": "T"}))
    spelt = pl.when(pl.int_range(pl.len()) < 9).then(pl.lit("Flow")).otherwise("tag")
    other = long.filter(tag="gas").with_columns(tag=pl.lit("t"))
    pl.concat([long.with_columns(tag=spelt), other]).write_csv("a.csv")
    advise("a.csv", *("T" if each == "load" else each for each in LONG))
    assert_saved(plant().rename({"load": "T"}))


def test_a_first_result_that_failed_is_no_unit(advise):
    Path("a.csv").write_text("id,salt,gas\nA,x,failed\nB,y,1\nC,x,2\nD,y,3\nE,x,4\n")
    advice = advise("a.csv", "--control", "salt", "--minimize", "gas", "--method", "ss")
    assert (advice["units"], advice["rows"]) == ({}, 5)


def local(log, form="%Y-%m-%d %H:%M"):
    stamp = pl.col("stamp").dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin")
    return log.with_columns(stamp.dt.to_string(form))


@pytest.mark.parametrize("minutes", [10, 60])
@pytest.mark.parametrize("form", ["wide", "backwards", "long", "named"])
def test_the_doubled_hour_is_told_apart(advise, form, minutes):
    log = plant(60, "2024-10-26T20:00", minutes).with_columns(
        flow=pl.col("gas") + 1, load=pl.col("gas") + 2
    )
    options = [*(LONG if form == "long" else QUICK), "--timezone", "Europe/Berlin"]
    forms = {"wide": log, "backwards": log.reverse(), "long": on_change(log)}
    if form == "named":
        local(log, "%d.%m.%Y %H:%M %Z").write_csv("a.csv")
    else:
        local(forms[form]).write_csv("a.csv")
    assert "twice" not in str(advise("a.csv", *(QUICK if form == "named" else options))["warnings"])
    assert_saved(log)


def test_a_zone_in_only_one_file_must_be_named(advise, cli):
    log = plant(240, "2024-10-26", 30)
    local(log.drop("gas")).write_csv("log.csv")
    log.select(pl.col("stamp").dt.to_string("%FT%TZ"), "gas").write_csv("lab.csv")
    options = ["log.csv", "--join", "lab.csv", *QUICK]
    assert "lab.csv have a zone, but those in log.csv" in cli("advise", *options).err
    advise(*options, "--timezone", "Europe/Berlin")
    assert_saved(log)
    local(log).write_csv("log.csv")
    assert "clock is put back" in cli("advise", "log.csv", *QUICK).err


def test_units_are_read_overruled_and_kept(advise):
    top, rows = plant().write_csv().split("\n", 1)
    Path("a.csv").write_text(f"{top}\n,Flow of the feed to unit 1,,\n,[m3/h],%,mg/m3\n{rows}")
    units = {"flow": "m3/h", "load": "%", "gas": "ppm"}
    assert advise("a.csv", *QUICK, "--unit", "gas=ppm")["units"] == units == advise()["units"]
    unit = pl.when(tag="flow").then(pl.lit("l/s"))
    on_change(plant(start="2024-01-11")).with_columns(Unit=unit).write_csv("b.csv")
    assert "flow is in l/s in b.csv" in str(advise("b.csv", "--long", "tag,value")["warnings"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["long.csv", *LONG, "--control", "flows"], "no tag 'flows'. Did you mean 'flow'?"),
        (["long.csv", *LONG, "--limit", "CO<3"], "no tag 'CO'"),
        (["long.csv", *QUICK, "--long", "tga,value"], "no column 'tga'"),
        (["long.csv", *QUICK, "--long", "tag"], "TAG,VALUE"),
        (["long.csv", *LONG, "--time", ""], "--time"),
        (["long.csv", *LONG, "--timezone", "Berlin"], "no known zone"),
        (["log.csv", *QUICK, "--join", "old.csv"], "do not overlap in time: gas was sampled 2023"),
        (["log.csv", *QUICK, "--join", "other.csv"], "--join-time"),
        (["log.csv", *QUICK, "--join", "other.csv", "--join-time", "hour"], "but numbers in other"),
        (["log.csv", *QUICK, "--join", "old.csv", "--sample", "shift"], "such as 4h"),
    ],
)
def test_mistakes_name_their_cause(advise, cli, options, message):
    on_change(plant()).write_csv("long.csv")
    plant().drop("gas").write_csv("log.csv")
    plant(start="2023-01-01")["stamp", "gas"].write_csv("old.csv")
    plant().select("gas", hour=pl.int_range(240)).write_csv("other.csv")
    result = cli("advise", *options)
    assert result.code == 2 and message in result.err


def test_an_hourly_log_and_a_long_one_say_which_option_they_lack(advise, cli):
    local(plant(120, "2024-10-26", 60)).write_csv("log.csv")
    assert "clock is put back" in cli("advise", "log.csv", *QUICK).err
    plant(120, "2024-10-26", 60).unpivot(index="stamp").write_csv("long.csv")
    assert "--long TAG,VALUE" in cli("advise", "long.csv", *QUICK).err
