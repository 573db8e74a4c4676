import os
import subprocess
import sys

import pytest

HEAVY = "jinja2 matplotlib moocore numba numpy pandas polars pydantic scipy sklearn"


def start(*arguments, stdout=subprocess.PIPE, **environment):
    command = [sys.executable, *map(str, arguments)]
    environment = {**os.environ, "PYTHONUNBUFFERED": "", **environment}
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=environment)


@pytest.mark.parametrize("arguments", [["-c", "import driftopt"], ["-m", "driftopt", "--help"]])
def test_importing_and_help_load_nothing_heavy(arguments):
    done = start("-X", "importtime", *arguments)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert (done.returncode, "driftopt" in loaded) == (0, True)
    assert loaded.isdisjoint(HEAVY.split())


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_letters_that_the_output_lacks_are_escaped(tmp_path, encoding):
    new = ["live", "new", tmp_path / "温度.state", "--variable", "x=0:1", "--minimize", "y"]
    done = start("-m", "driftopt", *new, PYTHONIOENCODING=encoding)
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"\u6e29\u5ea6.state" in done.stdout


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = start("-m", "driftopt", "reproduce", "ktspi", "--print-study", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("error", "code", "message"), [(KeyboardInterrupt, 130, ""), (MemoryError, 2, "enough memory")]
)
def test_an_interrupt_or_full_memory_gives_no_traceback(cli, monkeypatch, error, code, message):
    def fail():
        raise error

    monkeypatch.setattr("driftopt.cli.main.build_app", fail)
    done = cli("--help")
    assert (done.code, message in done.err) == (code, True)


def test_an_unwritable_report_is_refused_before_the_work(cli, tmp_path):
    done = cli("advise", tmp_path / "absent.csv", "--report", tmp_path)
    assert (done.code, "it is a folder" in done.err) == (2, True)
