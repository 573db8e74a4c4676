"""The manual's code runs, its links lead somewhere, and its reference is complete."""

import inspect
import re
import sys
from pathlib import Path
from types import ModuleType

import pytest
import typer

import driftopt
from driftopt.cli.main import build_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n+)?```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def read(page):
    return page.read_text(encoding="utf-8")


def code_of(page):
    """Each block that is to run, padded so that a traceback gives the page's line numbers."""
    text = read(page)
    return [
        "\n" * text.count("\n", 0, block.start(3)) + block[3]
        for block in BLOCK.finditer(text)
        if block[2] == "python" and not block[1]
    ]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", read(page)))
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def quoted(text):
    """The names and options that stand between backticks."""
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]+)`", text))))


@pytest.mark.parametrize("page", [each for each in PAGES if code_of(each)], ids=lambda p: p.name)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = ModuleType("__main__")  # as in a user's script, whose functions go to workers by value
    monkeypatch.setitem(sys.modules, "__main__", script)
    methods = dict(driftopt.tracking.METHODS)
    try:
        for code in code_of(page):
            exec(compile(code, str(page), "exec"), vars(script))
    finally:
        for added in driftopt.tracking.METHODS.keys() - methods.keys():
            del driftopt.tracking.METHODS[added]


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("CHANGELOG.md")], ids=lambda p: p.name)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", BLOCK.sub("", read(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_reference_has_every_public_name():
    wanted = set()
    for name in ("advising", "optimizers", "problems", "studies", "tracking"):
        package = getattr(driftopt, name)
        wanted |= {each for each in package.__all__ if getattr(package, each)}
    for name in driftopt.__all__:
        public = getattr(driftopt, name)
        if not inspect.ismodule(public):
            wanted.add(name)
    for public in (driftopt.Tracker, driftopt.Advisor, driftopt.StudyReport):
        wanted |= {name for name in vars(public) if not name.startswith("_")}
    for public in (driftopt.Tracker, driftopt.Advisor, driftopt.Problem, driftopt.track):
        wanted |= set(inspect.signature(public).parameters)
    assert wanted - quoted(read(ROOT / "docs" / "reference.md")) == set()


def test_the_reference_has_every_option_under_its_command():
    text = read(ROOT / "docs" / "reference.md").partition("\n## Commands\n")[2]
    sections = dict(re.findall(r"(?ms)^### ([^\n]*)(.*?)(?=^### |\Z)", text))

    def options(command):
        spellings = (each for p in command.params if not p.hidden for each in p.opts)
        return {each for each in spellings if each.startswith("-")}

    for name, command in typer.main.get_command(build_app()).commands.items():
        (section,) = (body for title, body in sections.items() if name in re.findall(r"\w+", title))
        assert options(command) - quoted(section) == set(), name
        for inner, each in getattr(command, "commands", {}).items():
            (row,) = (line for line in section.splitlines() if f"`{name} {inner}`" in line)
            assert options(each) - quoted(row) == set(), inner
