import io

import polars as pl
import pytest


@pytest.mark.parametrize(
    ("aim", "best"),
    [
        (["--minimize", "caustic", "--limit", "pH>=7"], {"caustic": 4, "pH": 7.2}),
        (["--target", "pH=7"], {"caustic": 3.5, "pH": 6.95}),
        (["--minimize", "x", "--formula", "x=caustic + 9*abs(pH-7)"], {"caustic": 3.5, "x": 3.95}),
        (
            ["--limit", "pH>=7", "--start", "caustic=2.5"],
            {"caustic": 4, "distance_from_start": 0.25, "pH": 7.2},
        ),
    ],
)
def test_a_sheet_asks_only_for_what_is_measured(cli, tmp_path, monkeypatch, aim, best):
    monkeypatch.chdir(tmp_path)
    assert not cli(
        "live", "new", "s", "--variable", "caustic=2:5", "--step", "caustic=0.5", *aim
    ).code
    measured = (5.2 + 0.5 * pl.col("caustic")).alias("pH")
    sheet = pl.read_csv(io.StringIO(cli("live", "ask", "s", "--rows", 2).out))
    assert sheet.columns == ["id", "caustic", "pH"]
    sheet.with_columns(measured).write_csv("told.csv")
    pl.DataFrame({"caustic": [3.0, 3.5, 4.0]}).with_columns(measured).write_csv("added.csv")
    assert not cli("live", "tell", "s", "told.csv").code
    assert not cli("live", "add", "s", "added.csv", "--again").code
    for _ in range(2):  # a front may be written over
        assert not cli("live", "front", "s", "--out", "front.csv").code
    assert pl.read_csv("front.csv").to_dicts() == [pytest.approx(best)]
    assert not cli("live", "status", "s").code


@pytest.mark.parametrize(
    "aim",
    [
        ["--minimize", "x", "--formula", "x=acid*caustic + 9*abs(pH-7)"],
        ["--minimize", "caustic", "--limit", "pH>=7"],
        ["--minimize", "caustic", "--limit", "x<=1", "--formula", "x=abs(pH-7)"],
    ],
)
def test_a_log_can_be_added_and_retracted(cli, tmp_path, monkeypatch, aim):
    monkeypatch.chdir(tmp_path)
    new = ["--variable", "caustic=2:5", "--context", "acid", *aim]
    cli("live", "new", "old", *new, "--log", "log.csv")
    sheet = pl.read_csv(io.StringIO(cli("live", "ask", "old", "--rows", 3, "--at", "acid=2").out))
    sheet.with_columns(pH=5.2 + 0.5 * pl.col("caustic")).write_csv("told.csv")
    cli("live", "tell", "old", "told.csv")
    assert "taken before" in cli("live", "add", "old", "log.csv").err

    cli("live", "new", "new", *new)
    assert "Took 3 rows" in cli("live", "add", "new", "log.csv").out
    assert cli("live", "front", "new").out == cli("live", "front", "old").out
    assert "taken before" in cli("live", "add", "new", "told.csv").err
    assert "Retracted 3" in cli("live", "retract", "new", "--added", "log.csv").out
    sheet.drop("pH").write_csv("neither.csv")
    assert "no column 'pH'" in cli("live", "add", "new", "neither.csv").err
