import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from driftopt.cli.reproduce import PAPERS
from driftopt.reports.study import StudyReport
from driftopt.studies import Study


@pytest.mark.parametrize(
    ("paper", "runs"), [("rtlp", "1,760"), ("ktspi", "700"), ("cec2025", "3,200")]
)
def test_a_paper_is_an_ordinary_study_file(cli, tmp_path, paper, runs):
    copy = tmp_path / "copy.toml"
    copy.write_text(cli("reproduce", paper, "--print-study").out)
    assert f"valid: {runs} runs" in cli("study", copy, "--check").out


def test_the_printed_values_are_the_papers(shared):
    text = (shared / "papers" / "wang-2019-rtlp.txt").read_text(encoding="utf-8")
    tables = Study.load(PAPERS / "rtlp.toml").tables
    ours = [each.replace(" ", "") for t in tables for row in t.printed for each in row.values]
    assert ours == re.findall(r"\d\.\d{4}\(\d\.\d{4}\)", text)
    text = (shared / "papers" / "yang-ktspi-tba.txt").read_text(encoding="utf-8")
    rows = [re.sub("[ ${}]", "", row).split("\t") for row in re.findall(r"(?m)^F\d\t(.*)", text)]
    printed = Study.load(PAPERS / "ktspi.toml").tables[0].printed
    assert [list(map(float, row.values)) for row in printed] == [[*map(float, r)] for r in rows]


def test_the_letters_experiment_in_short(tmp_path):
    study = Study.load(PAPERS / "ktspi.toml", seeds=1, settings={"chunks": 2})
    with ThreadPoolExecutor(1) as thread:
        report = StudyReport(study.run(tmp_path / "short.sqlite", executor=thread))
    assert (report.results.finished, report.warnings) == (35, [])
    assert "| 3.7472 | 3.4762 | 3.0220 | 2.9770 |" in report.markdown()
    drawn = [caption.partition(":")[0] for _, caption in report.figures()]
    assert drawn == ["F1 minimized", "F1 maximized", "F5", "Table 1", "True error"]
    assert "signed-rank test (paired by seed" in report.markdown()


def test_mistakes(cli, tmp_path):
    assert "Did you mean 'rtlp'" in cli("reproduce", "rtpl").err
    (tmp_path / "bad.toml").write_text("methods = [")
    done = cli("study", tmp_path / "bad.toml")
    assert (done.code, "Cannot read the study file" in done.err) == (2, True)
