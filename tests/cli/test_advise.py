import json

import numpy as np
import polars as pl
import pytest

from driftopt import Advisor, Choice, Space
from driftopt.advising.logs.logbook import Logbook

COLUMNS = ["--control", "a", "--control", "b", "--context", "c", "--minimize", "y"]
QUICK = ["--method", "ss"]


def month(number, rows=40):
    """The least y lies at a = 2 + c, b = 6."""
    rng = np.random.default_rng(number)
    a, b, c = rng.uniform(0, 10, rows), rng.uniform(0, 10, rows), rng.uniform(0, 5, rows)
    y = (a - 2 - c) ** 2 + (b - 6) ** 2 + rng.normal(0, 0.1, rows)
    time = np.datetime64(f"2024-{number:02}-01") + np.arange(rows) * 25 // rows
    log = pl.DataFrame({"time": time, "a": a, "b": b, "c": c, "y": y, "z": a + b})
    return log.with_columns(pl.col(pl.Float64).round(2))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in 1, 2, 3:
        month(number).write_csv(f"m{number}.csv")
    return ["m1.csv", "m2.csv", "m3.csv"]


@pytest.fixture
def advise(cli):
    def run(*arguments):
        result = cli("advise", *arguments, "--json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


def test_advice_follows_the_context(files, advise):
    for c in 1, 4:
        advice = advise(*files, *COLUMNS, "--at", f"c={c}")
        assert advice["settings"] == pytest.approx({"a": 2 + c, "b": 6}, abs=1.2)
    assert [chunk["label"] for chunk in advice["chunks"]] == files
    assert sum(chunk["weight"] for chunk in advice["chunks"]) == pytest.approx(1)


def test_the_text_accounts_for_rows_and_defaults(files, cli):
    log = month(3).cast({"a": pl.String, "z": pl.String})
    log[4, "a"], log[5, "y"], log[6, "b"], log[7, "z"], log[8, "b"] = "n/a", None, -200, "x", 900
    log.write_csv("m3.csv")
    result = cli("advise", *files, *COLUMNS, *QUICK, "--missing=-200", "--where", "time>2024-01-01")
    for text in [
        "Left out 2 rows: not time>2024-01-01",
        "m3.csv, row 6, column 'a': 'n/a'",
        "m3.csv, row 7, column 'y': blank",
        "m3.csv, row 8, column 'b': '-200.0'",
        "Bounds are the range seen in the data",
        "c is taken at its latest value",
    ]:
        assert text in result.out
    assert "'z'" not in result.out and "to 900" not in result.out
    assert "m3.csv, row 10, column 'b': '900.0'" in result.err


@pytest.mark.parametrize("method", ["auto", "ktspi-tba"])
def test_one_run_at_a_time_equals_all_at_once(files, advise, method):
    together = advise(*files, *COLUMNS, "--method", method)
    advise(files[0], *COLUMNS, "--method", method, "--state", "s")
    advise(files[1], "--state", "s", "--pin", "a=12")
    last = advise(files[2], "--state", "s")
    assert (last["settings"], last["predicted"]) == (together["settings"], together["predicted"])
    assert Advisor.load("s").recommend().settings == together["settings"]


def test_a_month_that_spans_two_files_is_one_chunk(files, advise):
    log = pl.concat([month(1), month(2), month(3)])
    log[:60].write_csv("first.csv")
    log[60:].reverse().sort("time", descending=True, maintain_order=True).write_parquet("second.pq")
    options = [*COLUMNS, *QUICK, "--chunk-by", "time", "--period", "month"]
    advise("first.csv", *options, "--state", "s")
    chunks = advise("second.pq", "--state", "s")["chunks"]
    assert [(each["label"], each["rows"]) for each in chunks] == [
        (f"2024-0{number}", 40) for number in (1, 2, 3)
    ]


def test_rows_that_came_before_are_noticed(files, advise):
    before = advise(*files[:2], *COLUMNS, *QUICK, "--state", "s")
    month(1).sample(fraction=1, shuffle=True, seed=1).write_csv("copy.csv", separator=";")
    again = advise("copy.csv", "--state", "s")
    assert again["chunks"] == before["chunks"]
    assert "Skipped copy.csv: its rows were already added from m1.csv." in again["warnings"]
    pl.concat([month(1)[30:], month(2), month(3)]).write_csv("overlap.csv")
    grown = advise("overlap.csv", "--state", "s")
    assert grown["rows"] == 120 and grown["left_out"][0]["rows"] == 50


def test_a_coarse_log_is_not_taken_for_a_repeat(files, advise):
    rng = np.random.default_rng(0)
    for name in files:
        a = rng.integers(0, 3, 30)
        pl.DataFrame({"a": a, "y": (a - 1) ** 2}).write_csv(name)
    advice = advise(*files, "--control", "a", "--minimize", "y", *QUICK)
    assert advice["rows"] == 90 and advice["settings"]["a"] in (0, 1, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty.csv"], "empty.csv is empty"),
        (["m2.csv", "absent.csv"], "absent.csv"),
        (["m2.csv", "--at", "cc=1"], "Did you mean 'c'"),
        (["m2.csv", "--at", "c=1,5"], "with a point"),
        (["m2.csv", "--bounds", "a=5:1"], "swapped"),
        (["m2.csv", "--context", "z"], "start a new state"),
        (["m2.csv", "--context", "a"], "two roles"),
        (["m2.csv", "--chunk-rows", "10"], "another way"),
        (["m2.csv", "--rule", "a + b = 500"], "rules"),
        (["m2.csv", "--method", "ktsp"], "Did you mean"),
        (["m2.csv", "--where", "y>1e9"], "No row can be used"),
        (["m2.csv", "--report", "m2.csv"], "destroy"),
        (["m2.csv", "--report", "s"], "destroy"),
    ],
)
def test_a_refusal_leaves_the_state_untouched(files, cli, tmp_path, arguments, message):
    cli("advise", "m1.csv", *COLUMNS, *QUICK, "--state", "s")
    (tmp_path / "empty.csv").touch()
    before = (tmp_path / "s").read_bytes()
    result = cli("advise", *arguments, "--state", "s")
    assert result.code == 2 and message in result.err and not result.out
    assert (tmp_path / "s").read_bytes() == before


def test_thin_data_get_an_answer_with_its_reason(files, advise):
    month(4)[:1].write_csv("one.csv")
    assert advise(*files, "one.csv", *COLUMNS)["chunks"][-1]["rows"] == 1
    assert any("Too few rows" in each for each in advise("one.csv", *COLUMNS)["warnings"])
    pl.concat([month(1)] * 2).with_columns(y=3.0).write_csv("flat.csv")
    assert any("y is constant" in each for each in advise("flat.csv", *COLUMNS)["warnings"])


def test_the_advice_obeys_the_plant(files, advise):
    def settings(*options):
        return advise(*files, *COLUMNS, *QUICK, *options)["settings"]

    moved = settings("--current", "A=9", "--max-move", "a=0.5", "--pin", "b")
    assert 8.5 <= moved["a"] <= 9.5 and moved["b"] == month(3)["b"][-1]
    ruled = settings("--rule", "a + b = 7.5", "--integer", "a", "--bounds", "b=0:3")
    assert isinstance(ruled["a"], int) and ruled["b"] <= 3
    assert ruled["a"] + ruled["b"] == pytest.approx(7.5)
    pl.DataFrame({"B": [0.0, 6.5, 11], "A": [9.0, 4.5, 0]}).write_csv("candidates.csv")
    assert settings("--candidates", "candidates.csv", "--at", "c=2") == {"a": 4.5, "b": 6.5}
    limited = advise(*files, *COLUMNS, "--limit", "z<=7", "--at", "c=3")
    assert limited["predicted"]["z"]["value"] <= 7


def test_levels_may_first_appear_in_a_later_file(files, advise):
    month(1).with_columns(m=pl.Series(["1", "2"] * 20)).write_csv("m1.csv")
    month(2).with_columns(m=pl.Series(["1", "none", "None", "None"] * 10)).write_csv("m2.csv")
    options = [*COLUMNS, "--control", "m", *QUICK]
    together = advise("m1.csv", "m2.csv", *options)
    assert together["space"][-1]["levels"] == ["1", "2", "None"]
    advise("m1.csv", *options, "--state", "s")
    assert advise("m2.csv", "--state", "s")["settings"] == together["settings"]


def test_a_state_from_python_carries_on(files, advise):
    space = Space({"a": (0, 10), "m": Choice([1, 2])})
    advisor = Advisor(space, {"y": "min"}, ["c"], {"z": (None, 15)}, method="ss")
    logs = [month(number).with_columns(m=pl.Series([1, 2] * 20)) for number in (1, 2)]
    advisor.add(logs[0])
    advisor.save("s")
    advisor.add(logs[1])
    logs[1].write_csv("m2.csv")
    assert advise("m2.csv", "--state", "s")["settings"] == advisor.recommend().settings


def test_a_row_of_sums_is_left_out(files, advise):
    log = month(1).drop("time")
    pl.concat([log, log.sum()]).write_csv("m1.csv")
    assert advise("m1.csv", *COLUMNS, *QUICK)["left_out"][0]["examples"] == ["m1.csv, row 42"]


def test_time_stamps_are_no_levels_and_a_column_has_one_role(files, cli):
    assert "not numbers" in cli("advise", "m1.csv", *COLUMNS, "--context", "time").err
    assert "one column" in cli("advise", "m1.csv", *COLUMNS, "--context", "A").err


def test_a_settings_file_may_hold_tables(files, advise, tmp_path):
    tables = "at = {c = 1.5}\nchoice = {z = [10.06, 7]}\n[bounds]\na = [1, 2.5]"
    (tmp_path / "s.toml").write_text(tables)
    month(1).with_columns(z=7).write_csv("m1.csv")
    advice = advise("m1.csv", *COLUMNS, *QUICK, "--control", "z", "--settings", "s.toml")
    assert advice["context"] == {"c": 1.5} and advice["space"][0]["bounds"] == [1, 2.5]
    assert advice["space"][2]["levels"] == [10.06, 7]


def test_files_out_of_order_are_pointed_out(files, advise):
    warnings = advise("m2.csv", "m1.csv", *COLUMNS, *QUICK)["warnings"]
    assert any("m1.csv ends before m2.csv" in each for each in warnings)


def test_the_page_shows_trade_offs_and_keeps_names_as_text(files, cli, tmp_path):
    name = "<script>$a_$"
    month(1).rename({"a": name}).write_csv("m1.csv")
    targets = ["--minimize", "y", "--minimize", "z"]
    result = cli("advise", "m1.csv", "--control", name, "--control", "b", *targets, "--report", "p")
    assert "Trade-offs" in result.out
    page = (tmp_path / "p").read_text(encoding="utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert "Trade-offs" in page and page.count("<img") == 5


def test_the_example_leads_to_advice_and_a_backtest(cli, advise, tmp_path):
    assert cli("example", tmp_path).code == 0
    settings = tmp_path / "settings.toml"
    advice = advise("--settings", settings, *QUICK)
    assert len(advice["chunks"]) == 12 and advice["gain"]["cost"]["value"] > 0
    settings.write_text(settings.read_text().replace("# at", "at"))
    result = cli("backtest", "--settings", settings, *QUICK, "--steps", "2")
    assert "linear fit" in result.out and "cannot prove" in result.out
    assert "differs" in cli("example", tmp_path).err


def test_the_public_data(shared, advise, cli):
    def run(pattern, target, *options, **columns):
        named = [part for key, names in columns.items() for n in names for part in (f"--{key}", n)]
        return advise(*sorted((shared / "data").glob(pattern)), *target, *named, *options, *QUICK)

    turbine = run("gas_turbine/*", ["--minimize", "NOX"], control=["TIT", "TAT"], context=["TEY"])
    assert [each["rows"] for each in turbine["chunks"]] == [7411, 7628, 7152]

    silica, weekly = ["--minimize", "% Silica Concentrate"], ["--period", "week"]
    hourly = run(
        "*/*hourly.csv", silica, "--chunk-by", "NewDateTime", *weekly, control=["Amina Flow"]
    )
    assert (hourly["rows"], len(hourly["chunks"])) == (3278, 21)
    damaged = run("*/*28h.csv", silica, control=["Starch Flow", "Ore Pulp pH"])
    assert "'9,887,715'" in damaged["left_out"][0]["examples"][0]
    assert any("'100,664'" in each["examples"][0] for each in damaged["suspicious"])

    strength = ["--maximize", "Concrete compressive strength(MPa, megapascals)"]
    cement = "Cement (component 1)(kg in a m^3 mixture)"
    assert run("concrete/*", strength, control=[cement], context=["Age (day)"])["rows"] == 1030

    by_solvent = ["--chunk-by", "solvent_smiles"]
    aryl = run(
        "direct*/*", ["--maximize", "yield"], *by_solvent, control=["ligand_smiles", "temp_"]
    )
    assert aryl["rows"] == 1984 and aryl["chunks"][1]["label"] == "solvent_smiles=CCCC#N"

    x264 = run("x264/*.csv", ["--minimize", "size"], control=["scenecut", "qpmax", "analyse"])
    assert x264["rows"] == 13 * 201 and x264["space"][0]["levels"] == ["0", "40", "None"]


@pytest.mark.parametrize(
    "split", [{}, {"chunk_rows": 20}, {"chunk_by": ["time"], "period": "week"}]
)
@pytest.mark.parametrize(
    "correct",
    [
        lambda log: log.with_columns(y=log["y"].scatter(0, 0.001)),
        lambda log: log.with_columns(y=log["y"].scatter(39, 0.001)),
        lambda log: log.with_columns(y=pl.col("y") + 1),
        lambda log: pl.concat([log[:9], log[12:]]),
    ],
)
def test_a_corrected_file_replaces_its_old_self(files, tmp_path, split, correct):
    options = {"control": ["a", "b"], "minimize": ["y"]} | split
    paths, state = [tmp_path / each for each in files], tmp_path / "state"
    Logbook(paths, options).advisor.save(state)
    correct(month(1)).write_csv("m1.csv")
    expected = [(c.label, c.values.tolist()) for c in Logbook(paths, options).advisor.chunks]
    for given in (paths[:1], paths, paths):
        advisor = Logbook(given, options, state=state).advisor
        assert [(c.label, c.values.tolist()) for c in advisor.chunks] == expected
        advisor.save(state)


def test_an_export_under_one_name_loses_no_rows(files, tmp_path):
    options, log = {"control": ["a", "b"], "minimize": ["y"]}, month(1, 60)
    corrected = log.with_columns(y=log["y"].clone().scatter(30, 0.001))
    for export, rows in [(log[:50], 50), (corrected[10:], 60), (month(2), 100)]:
        export.write_csv("latest.csv")
        advisor = Logbook([tmp_path / "latest.csv"], options, state=tmp_path / "state").advisor
        assert sum(chunk.rows for chunk in advisor.chunks) == rows
        advisor.save(tmp_path / "state")
