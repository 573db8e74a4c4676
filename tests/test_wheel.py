"""Builds the wheel and uses it, with this environment's dependencies, outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
STUDY = """\
methods = ["dnsga2-a", "dnsga2-b"]
problems = ["FDA1"]
seeds = 2
settings = { changes = 2, first = 200, length = 100, population = 12 }
"""


def test_the_wheel_does_every_job(tmp_path):
    site, work = tmp_path / "site", tmp_path / "work"
    work.mkdir()
    environment = {**os.environ, "PYTHONPATH": str(site), "NUMBA_CACHE_DIR": ""}

    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    package = site / "driftopt"
    imported = python("-c", "import driftopt; print(driftopt.__file__)").stdout.strip()
    assert Path(imported).parent == package
    for pattern in ("py.typed", "reports/templates/*.html", "studies/papers/*.toml"):
        ours = {each.name for each in (ROOT / "src" / "driftopt").glob(pattern)}
        assert ours and {each.name for each in package.glob(pattern)} == ours
    (entry_points,) = site.glob("driftopt-*.dist-info/entry_points.txt")
    assert "driftopt = driftopt.cli.main:main" in entry_points.read_text()

    def driftopt(command):
        return python("-m", "driftopt", *command.split())

    first = driftopt("track DF1 --method dnsga2-a --changes 2 --json --report track.html")
    assert 0 < json.loads(first.stdout)["migd"] < 1
    assert "compiling" in first.stderr

    (work / "study.toml").write_text(STUDY)
    study = driftopt("study study.toml --workers 1")
    assert "dnsga2-b" in study.stdout
    assert "compiling" not in study.stderr  # the worker finds what `track` compiled

    driftopt("example plant")
    advice = driftopt("advise --settings plant/settings.toml --json --report advice.html")
    assert json.loads(advice.stdout)["verdict"] in ("move", "keep")
    assert all("<img" in (work / page).read_text("utf-8") for page in ("track.html", "advice.html"))

    letter = package / "studies" / "papers" / "ktspi.toml"
    assert "chunks = 50" in (text := letter.read_text())
    letter.write_text(text.replace("chunks = 50", "chunks = 2"))  # 50 would take too long
    assert "3.7472" in driftopt("reproduce ktspi --runs 1 --workers 1").stdout
