import base64
import csv
import html
import io
import json
import re

import openpyxl
import pytest

from driftopt import InputError
from driftopt.reports.rank_diagram import groups
from driftopt.reports.study import StudyReport
from driftopt.studies import Study
from driftopt.studies.plan import StudyPlan
from driftopt.studies.store import RunResult, writing

NASTY = ["<script>a&b</script>", "=SUM(A1)", "_x_|$\\input{y}$ 5%"]
LOW, MIDDLE, HIGH = ([start + i for i in range(5)] for start in (1, 11, 21))


@pytest.fixture
def stored(tmp_path):
    """A results file with the given scores: {problem: {method: one per seed}}."""

    def stored(scores, **entries):
        methods = list(next(iter(scores.values())))
        study = Study(
            methods={name: {"name": "dnsga2-a", "version": name} for name in methods},
            problems={name: {"name": "FDA1", "version": name} for name in scores},
            seeds=max(len(each) for row in scores.values() for each in row.values()),
            **entries,
        )
        plan, path = StudyPlan(study), tmp_path / "results.sqlite"
        fronts = {"objectives": NASTY[1:], "times": [1], "found": [[[0, 1]]], "true": [[]]}
        runs = [
            (key, seed, RunResult({"migd": x, "ms": x, "evaluations": 9}, {"igd": [x, x]}, fronts))
            for problem, _, method, key in plan.manifest["cells"]
            for seed, x in enumerate(scores[problem][method], 1)
        ]
        with writing(path) as store:
            store.begin(plan.manifest, {})
            store.add(runs)
        return path

    return stored


def line(text, start):
    return next(each for each in text.splitlines() if each.startswith(start))


def test_a_table_by_hand(stored):
    rows = {"P": {"a": LOW, "b": MIDDLE, "c": HIGH}, "Q": {"a": LOW, "b": LOW, "c": HIGH}}
    path = stored(rows, control="b")
    text = StudyReport(path, metrics=["migd"]).markdown()
    assert line(text, "| P ") == "| P | **3.000 (1.6)** + | 13.00 (1.6) | 23.00 (1.6) - |"
    assert line(text, "| Q ") == "| Q | **3.000 (1.6)** = | **3.000 (1.6)** | 23.00 (1.6) - |"
    assert line(text, "| Marks") == "| Marks + / - / = | 1 / 0 / 1 | control | 0 / 2 / 0 |"
    assert line(text, "| Friedman") == "| Friedman rank | 1.25 | 1.75 | 3.00 |"
    assert line(text, "| Evaluations") == "| Evaluations | 9 | 9 | 9 |"
    assert re.search("against b, .*Wilcoxon rank-sum.*Holm.*level 0.05", text)
    higher = StudyReport(path, metrics=["ms"]).markdown()
    assert line(higher, "| P ") == "| P | 3.000 (1.6) - | 13.00 (1.6) | **23.00 (1.6)** + |"
    # Each p is 2/252 = 0.0079, which passes 0.01 only without Holm's factor of two.
    strict = StudyReport(path, level=0.01).to_json()["cells"][0]
    assert (strict["p_holm"], strict["mark"]) == (pytest.approx(4 / 252), "same")


def test_two_seeds_and_ties(stored):
    text = StudyReport(stored({"P": {"a": [0.1, 0.1], "b": [0.1, 0.1], "c": [5, 6]}})).markdown()
    assert line(text, "| P ") == "| P | **0.1000 (0)** | **0.1000 (0)** = | 5.500 (0.71) = |"
    assert "too few for any difference" in text


def test_missing_runs_show_and_unscored_ones_count_as_worst(stored):
    rows = {"P": {"a": MIDDLE, "b": [1, None, None, None, None], "c": []}}
    text = StudyReport(stored(rows)).markdown()
    assert line(text, "| P ") == r"| P | **13.00 (1.6)** | 1.000 \[n=1\] = | none |"
    assert "10 of 15 runs finished" in text


def test_printed_values_stand_beside_ours(stored):
    table = {"metric": "migd", "printed": [{"problem": "P", "values": ["2.5 (1)"]}]}
    text = StudyReport(stored({"P": {"a": LOW, "b": HIGH}}, tables=[table])).markdown()
    assert line(text, "|   as printed") == "|   as printed | 2.5 (1) |  |"


def test_names_stay_text(stored):
    names = dict.fromkeys(NASTY, LOW)
    report = StudyReport(stored({NASTY[0]: names, NASTY[1]: names}, title=NASTY[0]))
    page = report.html()
    assert "<script>" not in page
    assert set(NASTY) <= set(map(html.unescape, re.findall("<th>(.*?)</th>", page)))
    assert base64.b64decode(re.search('application/pdf;base64,([^"]*)', page)[1])[:4] == b"%PDF"
    legend = next(report.figures())[0].legends[0]
    assert [each.get_text().strip() for each in legend.get_texts()] == NASTY
    assert line(report.latex(), "Problem") == (
        r"Problem & \textless{}script\textgreater{}a\&b\textless{}/script\textgreater{} & =SUM(A1) "
        r"& \_x\_\textbar{}\$\textbackslash{}input\{y\}\$ 5\% \\"
    )
    assert line(report.markdown(), "| Problem") == (
        r"| Problem | &lt;script&gt;a&amp;b&lt;/script&gt; | =SUM(A1) "
        r"| \_x\_\|\$\\input{y}\$ 5% |"
    )
    rows = list(csv.DictReader(io.StringIO(report.csv())))
    assert {row["method"] for row in rows} == {NASTY[0], "'=SUM(A1)", NASTY[2]}
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())


def test_a_narrow_terminal_gets_blocks_of_columns(stored):
    report = StudyReport(stored({"P": dict.fromkeys("abcdef", LOW)}), metrics=["migd"])
    rows = [each for each in report.terminal(width=60).splitlines() if each.startswith("P ")]
    assert max(map(len, rows)) <= 60
    assert "".join(rows).count("3.000 (1.6)") == 6


def test_the_command(stored, cli, tmp_path):
    path = stored({"P": {"a": LOW, "b": HIGH}})
    files = [tmp_path / f"out.{ending}" for ending in ("md", "tex", "csv", "pdf")]
    done = cli("report", path, "--control", "b", "--json", *(f"--output={each}" for each in files))
    assert json.loads(done.out)["cells"][0]["mark"] == "better"
    assert [each.read_bytes()[:4] for each in files] == [b"## S", b"% St", b"tabl", b"%PDF"]
    assert r"\textbf{3.000 (1.6)}" in cli("report", path, "--format", "latex").out
    for mistake, message in [
        (["--control", "z"], "Unknown control"),
        (["--metric", "error"], "No run of this study has"),
        (["--test", "sign"], "Unknown test"),
        (["--problem", "Z"], "Unknown problem"),
        (["--study", 4], "has no study 4"),
        (["--output", "x.doc"], "kind of output file"),
        (["--report", path], "would destroy"),
    ]:
        done = cli("report", path, *mistake)
        assert (done.code, message in done.err) == (2, True)
    with pytest.raises(InputError, match="no results file"):
        StudyReport(tmp_path / "absent.sqlite")


def test_latex_has_only_what_pdftex_can_set_and_fits_the_page(stored):
    names = ["ε-MOEA", "τt=5", "Señor₂", "温", *"efghijk"]
    tex = StudyReport(stored({"P": dict.fromkeys(names, [0.01, 0.02])}), metrics=["migd"]).latex()
    for text in (r"$\varepsilon$-MOEA", r"$\tau$t=5", r"Se\~{n}or\textsubscript{2}", "(U+6E29)"):
        assert text in tex
    columns = re.findall(r"\\begin{tabular}{l(r+)}", tex)
    assert len(columns) > 1 and "".join(columns) == "r" * len(names)


def test_a_pdf_has_truetype_fonts_and_a_missing_letter_is_reported(stored):
    report = StudyReport(stored({"P": {"\U00013000": [1, 2]}}), metrics=["migd"])
    with pytest.warns(UserWarning, match="no font has them"):
        pdf = report.pdf()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


@pytest.mark.parametrize("ending", ["md", "tex", "csv", "txt", "html", "pdf", "xlsx"])
def test_a_report_replaces_only_a_report(stored, cli, tmp_path, ending):
    out = tmp_path / f"paper.{ending}"
    command = ["report", stored({"P": {"a": [1, 2]}}), "--metric", "ms", "--output", out]
    assert [cli(*command).code for _ in range(2)] == [0, 0]
    out.write_text("My own work")
    assert cli(*command).code == 2 and out.read_text() == "My own work"


def test_the_signed_rank_test_pairs_by_seed(stored, cli):
    a = [10.0 * seed for seed in range(9)]
    path = stored({"P": {"a": a, "b": [None, *(each - 1 for each in a[1:8])]}})
    assert StudyReport(path).to_json()["cells"][1]["mark"] == "same"
    cell = json.loads(cli("report", path, "--test", "signed-rank", "--json").out)["cells"][1]
    # Eight pairs: the run without a score has rank 8, and the seven gains have rank 4 each.
    assert (cell["p"], cell["test"]) == (2 * 30 / 256, "Wilcoxon signed-rank, Holm")
    path = stored({"Q": {"a": a, "b": [each - 1 for each in a]}}, test="signed-rank")
    assert StudyReport(path).to_json()["cells"][1]["mark"] == "better"


def test_a_bar_joins_ranks_that_are_not_shown_to_differ(stored):
    assert groups([1, 1.5, 2.4, 2.6, 5], 1.2) == [(0, 1), (1, 3)]
    for rows, bars in ((2, [[1, 3]]), (8, [[1, 2], [2, 3]])):
        scores = {f"P{i}": {"a": [1], "b": [2], "c": [3]} for i in range(rows)}
        ((figure, _),) = StudyReport(stored(scores), metrics=["migd"]).rank_diagrams()
        drawn = [each.get_xdata() for each in figure.axes[0].lines if each.get_linewidth() == 3]
        assert [[round(x) for x in ends] for ends in drawn] == bars


def test_a_workbook_has_numbers_and_its_names_stay_text(stored, tmp_path):
    names = ["=SUM(A1)", "{=1+1}", "https://example.org", "<r>a&b</r>", "007"]
    tables = [{"metric": "migd", "title": "=a/b: " + "x" * 40}] * 2
    path = stored({"@P": dict.fromkeys(names, HIGH) | {names[0]: LOW}}, tables=tables)
    StudyReport(path).write(tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    header, row = ([cell.value for cell in book.worksheets[1][i]] for i in (1, 2))
    assert header[2::3] == names and book.worksheets[1]["C2"].font.bold
    assert row[:8] == ["@P", "default", 3, pytest.approx(2.5**0.5), None, 23, row[3], "worse"]
    assert [cell.value for cell in book["Runs"]["C"]][1::5] == names
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
