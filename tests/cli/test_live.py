import csv
import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from driftopt import Space, Tracker
from driftopt.core.state import read_state, write_state
from driftopt.running.rounds import ask_round

NEW = [
    *("--variable", "feed=100:200", "--integer", "stages=1:8", "--choice", "flag=-O2,Né"),
    *("--minimize", "cost", "--maximize", "yield", "--limit", "temp<=80"),
    *("--population", "8", "--method", "dnsga2-a"),
]


def measured(rows):
    return [row | {"cost": row["feed"], "yield": row["id"], "temp": "70.1"} for row in rows]


def write(rows, name="results.csv", **dialect):
    with open(name, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return name


@pytest.fixture
def live(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, *arguments):
        return cli("live", command, "s", *arguments)

    run.rows = lambda *arguments: list(csv.DictReader(io.StringIO(run(*arguments).out)))
    run.status = lambda: json.loads(run("status", "--json").out)
    assert run("new", *NEW).code == 0
    return run


def test_rows_return_in_any_order_in_part_and_rounded(live):
    asked = live.rows("ask")
    assert list(asked[0]) == ["id", "feed", "stages", "flag", "cost", "yield", "temp"]
    assert {row["flag"] for row in asked} == {"'-O2", "Né"}
    rows = [
        row | {"feed": f"{float(row['feed']):.1f}".replace(".", ","), "temp": "70,1"}
        for row in measured(asked)[::-1]
    ]
    assert live("tell", write(rows[:3], delimiter=";")).code == 0
    assert live.rows("ask", "--pending") == asked[:5]
    live("tell", write([{k: row[k] for k in ("yield", "cost", "temp", "id")} for row in rows[3:]]))
    status = live.status()
    assert (status["evaluations"], status["pending"], status["generations"]) == (8, 0, 1)
    assert status["front"]["feed"] == status["front"]["cost"]  # as asked for, not as rounded
    assert set(status["front"]["temp"]) == {70.1}


@pytest.mark.parametrize("method", ["auto", "dnsga2-a"])
def test_the_commands_equal_the_library(live, method):
    Path("s").unlink()
    live("new", *NEW, "--method", method)
    tracker = Tracker.load("s")
    for _ in range(6):
        rows = live.rows("ask", "--rows", "3") + live.rows("ask")
        X = np.vstack([ask_round(tracker, 3, 3, None), tracker.ask()])
        assert [float(row["feed"]) for row in rows] == X[:, 0].tolist()
        np.testing.assert_array_equal(Tracker.load("s").pending.X, X)
        live("tell", write([row | {"yield": row["stages"]} for row in measured(rows)]))
        tracker.tell(X, X[:, :2], [70.1] * len(X))
    np.testing.assert_array_equal(Tracker.load("s").front.X, tracker.front.X)


def test_rows_that_never_return_do_not_stall_the_loop(live):
    live("tell", write(measured(live.rows("ask"))[:-1]))
    assert [bool(live.rows("ask")) for _ in range(4)] == [False, False, False, True]


def test_ask_loads_nothing_heavy(live):
    live("tell", write(measured(live.rows("ask"))))
    command = [sys.executable, "-X", "importtime", "-m", "driftopt", "live", "ask", "s"]
    done = subprocess.run(command, capture_output=True, check=True)
    loaded = {line.split(b"|")[-1].strip() for line in done.stderr.splitlines()}
    assert b"numpy" in loaded and not loaded & {b"numba", b"polars", b"scipy", b"sklearn"}
    assert len(done.stdout.splitlines()) == 1 + live.status()["pending"] > 1


def test_a_blank_is_a_failure_that_can_be_filled_in_later(live):
    rows = measured(live.rows("ask"))
    result = live("tell", write([*rows[:7], rows[7] | {"yield": ""}]))
    assert "row 9, column 'yield': blank" in result.err
    assert (live.status()["failures"], live.status()["pending"]) == (1, 0)
    assert "--skip-told" in live("tell", write(rows)).err
    assert live("tell", "results.csv", "--skip-told").code == 0
    assert 7 in live.status()["front"]["yield"]


def test_a_row_of_a_past_environment_cannot_be_filled_in(live):
    rows = measured(live.rows("ask"))
    live("change")
    live("tell", write([rows[0] | {"cost": "failed"}]))
    assert live("tell", write(rows[:1])).code == 2
    assert live.status()["front"]["cost"] == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows, "id 0 was told already"),
        (lambda rows: [rows[1], rows[1]], "stands twice"),
        (lambda rows: [rows[1] | {"id": "99"}], "never asked"),
        (lambda rows: [rows[1] | {"id": ""}], "not an id"),
        (lambda rows: [rows[1] | {"id": "2"}, rows[2] | {"id": "1"}], "was asked for with"),
        (lambda rows: [{"id": 1, "cost": 1, "yeild": 1, "temp": 1}], "Did you mean 'yeild'"),
    ],
)
def test_a_refused_file_changes_nothing(live, spoil, message):
    rows = measured(live.rows("ask"))
    live("tell", write(rows[:1]))
    before = Path("s").read_bytes()
    result = live("tell", write(spoil(rows)))
    assert result.code == 2 and message in result.err
    assert Path("s").read_bytes() == before


def test_nothing_is_written_over(live):
    assert "exists already" in live("new", *NEW).err
    assert "destroy" in live("ask", "--out", "s").err
    assert live("ask", "--out", "no/rows.csv").code == 2 and live.status()["pending"] == 0
    sheet = write(measured(live.rows("ask", "--rows", "2")))
    assert "not told yet" in live("ask", "--out", sheet).err
    live("tell", sheet)
    assert live("ask", "--out", sheet).code == 0


def test_cancel_change_add_and_pick(live):
    live("ask")
    assert "8 are still out" in live("ask").err
    live("cancel", "0", "1")
    assert live.status()["pending"] == 6
    live("cancel", "--all")
    live("change", "--bounds", "FEED=150:160")
    earlier = [(151, 1, 5, 70), (152, 2, 9, 70), (153, 9, 10, 70), (154, 0, 99, 90), (120, 0, 9, 0)]
    names = ["feed", "cost", "yield", "temp"]
    rows = [dict(zip(names, each, strict=True), stages=2, flag="-O2") for each in earlier]
    assert "row 6, column 'feed'" in live("add", write(rows)).err
    assert [float(row["feed"]) for row in live.rows("front")] == [151, 152, 153]
    for options, feed in [([], 152), (["--weight", "yield=1"], 153), (["--limit", "cost<2"], 152)]:
        assert json.loads(live("pick", "--json", *options).out)["settings"]["feed"] == feed
    assert all(150 <= float(row["feed"]) <= 160 for row in live.rows("ask"))


def test_a_state_from_python_has_columns_for_its_constraints(live):
    Tracker(Space.box([0], [1]), 2, constraints=1, population=4).save("s")
    assert list(live.rows("ask")[0]) == ["id", "x1", "f1", "f2", "g1"]


def test_commands_at_once_lose_nothing(live):
    rows = measured(live.rows("ask", "--rows", "4"))
    commands = [["tell", "s", write([row], f"{row['id']}.csv")] for row in rows[:2]]
    running = [
        subprocess.Popen([sys.executable, "-m", "driftopt", "live", *each], stdout=subprocess.PIPE)
        for each in [*commands, ["ask", "s", "--rows", "2"], ["ask", "s", "--rows", "2"]]
    ]
    outputs = [each.communicate()[0].splitlines() for each in running]
    ids = sorted(int(line.split(b",")[0]) for lines in outputs[2:] for line in lines[1:])
    assert ids == [4, 5, 6, 7]
    assert (live.status()["evaluations"], live.status()["pending"]) == (2, 6)


@pytest.mark.skipif(not shutil.which("awk"), reason="the example needs a POSIX shell")
def test_the_shell_example(tmp_path):
    script = Path(__file__).parents[2] / "examples" / "live_rig.sh"
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    subprocess.run(["sh", script, "3"], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    tracker = Tracker.load(tmp_path / "reactor.state")
    assert tracker.evaluations == 12 and not tracker.failures
    assert "predicted," in (tmp_path / "tomorrow.csv").read_text()
    assert (tmp_path / "front.csv").read_text().startswith("feed,temperature,profit,pressure")


@pytest.mark.parametrize("first", ["", "7"])
def test_results_typed_in_after_telling_are_not_written_over(live, first):
    rows = measured(live.rows("ask"))
    live("tell", write([*rows[:4], *(row | {"cost": first} for row in rows[4:])]))
    assert "not told yet" in live("ask", "--out", write(rows)).err


@pytest.mark.parametrize("command", ["ask", "front", "pick"])
def test_only_the_rigs_own_outputs_are_written_over(live, cli, command):
    rows = measured(live.rows("ask"))
    live("tell", write(rows))
    cli("live", "new", "other", *NEW)
    write([{k: v for k, v in rows[0].items() if k != "id"} | {"flag": "Né"}], "earlier.csv")
    write([rows[0] | {"cost": 1}], "of-another-rig.csv")
    for name in ("other", "earlier.csv", "of-another-rig.csv"):
        before = Path(name).read_bytes()
        assert live(command, "--out", name).code == 2 and Path(name).read_bytes() == before
    assert [live(command, "--out", "results.csv").code for _ in range(3)] == [0, 0, 0]


def test_rows_are_added_once(live):
    rows = measured(live.rows("ask"))
    live("tell", write(rows[:2]))
    assert "taken before" in live("add", write(rows[:5])).err
    live("change")
    assert live("add", write(rows[4::-1], delimiter=";")).code == 2
    assert live.status()["evaluations"] == 5
    assert live("add", "results.csv", "--again").code == 0 and live.status()["evaluations"] == 10


@pytest.mark.parametrize("torn", [0, 7])
@pytest.mark.parametrize("told", [0, 2])
def test_the_log_equals_the_record_after_a_kill(live, told, torn):
    Path("s").unlink()
    live("new", *NEW, "--log", "log.csv")
    rows = measured(live.rows("ask"))
    if told:
        live("tell", write(rows[:told]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("driftopt.tracking.tracker.write_state", lambda *_: sys.exit(9))
        assert live("tell", write(rows[told:])).code == 9
    os.truncate("log.csv", Path("log.csv").stat().st_size - torn)
    assert live("tell", write(rows[told:][::-1])).code == 0
    logged = csv.DictReader(Path("log.csv").read_text(encoding="utf-8").splitlines())
    assert sorted(float(row["yield"]) for row in logged) == list(range(8))
    assert Path("log.csv.unsaved").read_text(encoding="utf-8").count("\n") == 9 - told - bool(torn)


def test_a_log_is_added_only_to_its_like(live, cli):
    Path("notes.csv").write_text("day,note\n1,fine\n")
    assert "not a log of this run" in cli("live", "new", "a", *NEW, "--log", "notes.csv").err
    for state in "ab":
        cli("live", "new", state, *NEW, "--log", "log.csv")
    for state in "abab":
        asked = cli("live", "ask", state, "--rows", 1).out
        cli("live", "tell", state, write(measured(csv.DictReader(io.StringIO(asked)))))
    assert Path("log.csv").read_text(encoding="utf-8").count("\n") == 5


@pytest.mark.parametrize("entry", ["front", "pending", "record", "settings", "space", "working"])
def test_a_damaged_state_is_one_message(live, entry):
    live("tell", write(measured(live.rows("ask"))))
    write_state("s", "tracker", read_state("s", "tracker") | {entry: None})
    done = live("status")
    assert done.code == 2 and "s is damaged" in done.err


def entries(tree, depth):
    for name, value in tree.items():
        yield tree, name
        if isinstance(value, dict) and depth > 1:
            yield from entries(value, depth - 1)


def test_no_null_entry_gives_a_traceback(live):
    live("tell", write(measured(live.rows("ask"))))
    write(measured(live.rows("ask")))
    tree, refused = read_state("s", "tracker"), set()
    for holder, name in entries(tree, 3):
        value, holder[name] = holder[name], None
        write_state("s", "tracker", tree)
        holder[name] = value
        done = live("tell", "results.csv")
        if done.code or (done := live("status")).code:
            assert done.code == 2 and done.err.count("\n") == 1
            refused.add(name)
    assert {"limits", "seed", "generations", "idle_asks", "offered", "stale_below"} <= refused


def test_a_typo_is_retracted_and_corrected(live):
    Path("s").unlink()
    live("new", *NEW, "--method", "auto", "--log", "log.csv")
    right = measured(live.rows("ask"))
    typed = [right[0] | {"cost": "12.5"}, *right[1:]]
    live("tell", write(typed[:-1]))
    assert min(live.status()["front"]["cost"]) == 12.5
    assert "`retract` its id first" in live("tell", write(right[:1])).err
    assert live("retract", "0", "77").code == 2

    assert live("retract", "0").code == 0
    assert live("tell", write(typed), "--skip-told").code == 0  # the typo still stands there
    assert min(live.status()["front"]["cost"]) >= 100
    assert live("tell", write(right), "--skip-told").code == 0
    assert live.status()["evaluations"] == len(right)
    costs = Tracker.load("s", method="rtlp").measurements[1][:, 0]
    assert costs.tolist() == [float(row["cost"]) for row in right]
    logged = [*csv.DictReader(Path("log.csv").read_text("utf-8").splitlines())]
    assert [row["environment"] for row in logged if row["cost"] == "12.5"] == ["0", "retracted"]
    assert logged[-1]["cost"] == right[0]["cost"]

    Path("s").unlink()
    live("new", *NEW)
    assert "retracted" in live("add", "log.csv").err
    assert sorted(Tracker.load("s").measurements[1][:, 0]) == sorted(costs)


def test_an_added_file_is_retracted_and_corrected(live):
    right = measured(live.rows("ask"))
    live("add", write([right[0] | {"cost": "12.5"}, *right[1:]]))
    assert f"Retracted {len(right)} " in live("retract", "--added", "results.csv").out
    assert not live.status()["front"]["cost"]
    assert live("retract", "--added", "results.csv").code == live("retract").code == 2
    live("add", write(right))
    assert Tracker.load("s").measurements[1][:, 0].tolist() == [float(r["cost"]) for r in right]
