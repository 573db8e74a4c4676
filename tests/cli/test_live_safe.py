"""Safe operation from the command line."""

import csv
import io
import json
from pathlib import Path

import numpy as np

from driftopt import Tracker, problems
from driftopt.tracking.bayes.method import Bayes


def test_live_keeps_steps_rules_and_pins_and_says_when_it_retreats(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = "--variable a=0:10 --variable b=0:10 --minimize cost --limit heat<=6 --safe"
    options += " --start a=3 --start b=2 --max-move a=1 --max-move b=1 --rule b<=a"
    assert cli("live", "new", "s", *options.split()).code == 0
    rows = [(3.0, 2.0)]

    def step(extra_heat, *options):
        asked = cli("live", "ask", "s", *options)
        (row,) = csv.DictReader(io.StringIO(asked.out))
        a, b = float(row["a"]) - 0.1, float(row["b"])  # the plant falls short of its set-point
        assert np.abs(np.subtract((a + 0.1, b), rows[-1])).max() <= 1 + 1e-9
        assert b <= a + 0.1 + 1e-8
        rows.append((a, b))
        Path("r.csv").write_text(f"id,a,cost,heat\n{row['id']},{a},{-a - b},{a + extra_heat}\n")
        assert cli("live", "tell", "s", "r.csv").code == 0
        return asked.err

    assert not any(step(0) for _ in range(5))
    step(0, "--pin", "b")
    for _ in range(3):
        step(0)
    assert len({b for _, b in rows[-5:]}) == 1 and "pinned" in cli("live", "status", "s").out
    cli("live", "change", "s")
    step(4, "--unpin")
    assert "is a retreat" in step(4)
    assert "limit on heat" in json.loads(cli("live", "status", "s", "--json").out)["retreat"]
    assert not Tracker.load("s").pinned


def test_track_keeps_the_steps_and_will_not_resume_with_others(cli, tmp_path):
    options = f"reactor --first 6 --length 2 --changes 1 --safe --checkpoint {tmp_path / 'run'}"
    options += " --start feed_b=6.3 --start temperature=82 --max-move"
    assert cli("track", *options.split(), "temperature=0.5").code == 0
    assert np.abs(Tracker.load(tmp_path / "run").measurements[0][:, 1] - 82).max() <= 3.5
    assert "with max_move" in cli("track", *options.split(), "temperature=2").err


def test_a_loaded_front_needs_no_model_until_the_run_moves_on(tmp_path, monkeypatch):
    problem, path = problems.get("reactor:noisy=true"), tmp_path / "s"
    start = {"feed_b": 6.3, "temperature": 82}
    unbroken = Tracker(problem.space, 1, 2, seed=1, context=["feed_a"], start=start, safe=True)
    for k in np.arange(16) // 6:
        unbroken.save(path)
        with monkeypatch.context() as patch:
            patch.delattr(Bayes, "_surrogate")
            loaded = Tracker.load(path)
            front = loaded.front
        np.testing.assert_array_equal(front.X, unbroken.front.X)
        for each in (loaded, unbroken):
            X = each.ask(context=problem.context_of(k, k))
        np.testing.assert_array_equal(loaded.front.X, unbroken.front.X)
        np.testing.assert_array_equal(loaded.front.feasible, unbroken.front.feasible)
        unbroken.tell(X, *problem.evaluate(X, k))
