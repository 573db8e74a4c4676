import shutil
import sqlite3
from concurrent.futures import Executor, Future
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import driftopt
from driftopt import InputError
from driftopt.studies import Results, Study, indicators, plan
from driftopt.studies.results import Cell

FIXTURES = Path(__file__).parents[1] / "fixtures"
SHORT = {"label": "short", "changes": 2, "first": 60, "length": 50, "population": 10}
BOX = driftopt.Space.box([0, -1], [1, 1])


class Here(Executor):
    """Runs each call at once, and counts them."""

    calls = 0

    def submit(self, function, *arguments):
        self.calls += 1
        future = Future()
        future.set_result(function(*arguments))
        return future


@pytest.fixture
def run(tmp_path):
    def run(**entries):
        usual = {"methods": ["dnsga2-a"], "problems": ["FDA1"], "settings": SHORT, "seeds": 2}
        here = Here()
        results = Study(**usual | entries).run(tmp_path / "results.sqlite", executor=here)
        results.calls = here.calls
        return results

    return run


def bowl(X, t):
    return np.column_stack([X[:, 0], 1 - X[:, 0] + (X[:, 1] - t) ** 2])


@pytest.mark.parametrize("name", ["reactor", "contextual"])
def test_a_problem_with_context_is_run_as_track_runs_it(run, name):
    short = {"changes": 1, "first": 12, "length": 4, "population": 10}
    results = run(methods=["auto"], problems=[name], settings=short | {"label": "s"}, seeds=[3])
    alone = driftopt.track(name, seed=3, **short)
    assert alone.tracker.context == alone.problem.context_names
    np.testing.assert_array_equal(results.curves(Cell(name, "s", "auto"), "igd")[0], alone.igd)
    assert driftopt.StudyReport(results).comparisons[0].metric == "loss"
    if name == "reactor":  # the scales over a whole run are 30.79, 0.0314 and 0.0484
        last = alone.environments[1]
        F, G = alone.problem.exact([last.recommended.x], last.t)
        regret = max(0, F.item() - alone.problem.front(last.t).item())
        expected = regret / 30.79 + 3 * (G.clip(0) / [0.0314, 0.0484]).sum()
        assert last.basis == "predicted"
        assert results.values((name, "s", "auto"), "loss") == pytest.approx([expected], rel=0.3)


def test_a_users_problem_is_scored_by_its_loss_with_or_without_its_optimum(run):
    def problem(**known):
        space, gain = driftopt.Space({"x": (0, 1)}), lambda X, t: 5 - abs(X - t)
        return driftopt.Problem(space, {"gain": "max"}, gain, context=lambda t: {"t": t}, **known)

    problems = {"known": problem(front=lambda t: [[5]]), "unknown": problem()}
    results = run(problems=problems, settings=SHORT | {"budget": 50}, seeds=1)
    known, unknown = (results.curves((each, "short", "dnsga2-a"), "loss")[0] for each in problems)
    regrets = results.curves(("known", "short", "dnsga2-a"), "igd")[0]
    assert known == pytest.approx(regrets / 0.4, rel=0.1)  # the median regret at t = 0.1
    assert unknown == pytest.approx(known, abs=0.1)


def test_a_value_to_hit_is_scored_by_the_distance_from_it(run):
    problem = driftopt.Problem(driftopt.Space({"x": (0, 1)}), {"pH": 7.0}, lambda X, t: 14 * X)
    short = {"changes": 1, "first": 8, "length": 3, "budget": 3}
    (scores,) = run(methods=["auto"], problems=[problem], settings=short, seeds=1).rows()
    assert abs(scores["loss"]) < 0.2 and 6.5 < scores["mhv"] < 7.7


def test_so_is_advice_on_it(run):
    problem = driftopt.Problem(driftopt.Space({"x": (0, 1)}), {"pH": 7.0}, lambda X, t: 10 * X)
    short = {"chunks": 1, "rows": 12}
    results = run(job="advise", methods=["auto", "centre"], problems=[problem], settings=short)
    values = {row["method"]: row["value"] for row in results.rows()}
    assert values["auto"] < 0.2 and values["centre"] == 2
    assert set(results.plan["signs"].values()) == {1}


def test_a_value_to_hit_has_no_true_front_in_a_subclass_either():
    class Known(driftopt.Problem):
        has_front = True

    with pytest.raises(InputError, match="true front"):
        Known(BOX, {"pH": 7.0}, lambda X, t: X[:, 0])


def test_advice_is_scored_without_noise(run):
    plant = "contextual:n_objectives=1,constraints=0,failures=false,noise="
    problems = [f"{plant}0", f"{plant}1"]
    results = run(job="advise", methods=["centre"], problems=problems, settings={"chunks": 2})
    values = [row["value"] for row in results.rows()]
    assert values[:2] == values[2:]


def test_further_metrics_and_the_users_own(run):
    def widest(X, t, factor=1):
        return factor * X[:, 0].max() + t

    own = {"name": widest, "label": "wide.st", "direction": "max", "options": {"factor": 2}}
    results = run(metrics=["mgd", own, {"name": indicators.igd, "label": "again"}], seeds=[4])
    alone = driftopt.track("FDA1", "dnsga2-a", 4, **{k: SHORT[k] for k in SHORT if k != "label"})
    pairs = [(each.front.F, alone.problem.front(each.t)) for each in alone.environments[1:]]
    widths = [widest(each.front.X, each.t, 2) for each in alone.environments]
    expected = {
        "migd_plus": np.mean([indicators.igd_plus(*each) for each in pairs]),
        "mgd": np.mean([indicators.gd(*each) for each in pairs]),
        "spacing": np.mean([indicators.spacing(found) for found, _ in pairs]),
        "wide.st": np.mean(widths[1:]),
        "again": alone.migd,
    }
    assert results.to_frame()[list(expected)].to_dicts() == [pytest.approx(expected)]
    assert results.environments(library="pandas")["wide.st"].tolist() == widths
    assert results.curves(("FDA1", "short", "dnsga2-a"), "wide.st").tolist() == [widths]
    tables = driftopt.StudyReport(results).tables
    assert [each.title for each in tables[2:5]] == ["Mean generational distance", *[*expected][3:]]
    assert "higher is better" in tables[3].notes[0]
    assert (
        run(
            metrics=[own | {"label": "new"}, {"name": indicators.igd, "label": "b"}], seeds=[4]
        ).calls
        == 0
    )
    assert run(metrics=[own | {"options": {"factor": 3}}], seeds=[4]).calls == 1


def test_a_metric_from_a_file_through_the_commands(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def doubled(error):\n    return 2 * error\n")
    (tmp_path / "study.toml").write_text(
        'job = "advise"\nmethods = ["centre"]\nproblems = ["F2"]\nseeds = 1\n'
        'settings = { chunks = 2 }\nmetrics = [{ name = "mine.py:doubled", label = "twice" }]\n'
    )
    (scores,) = Study.load(tmp_path / "study.toml").run(executor=Here()).rows()
    assert scores["twice"] == pytest.approx(2 * scores["error"])
    assert "\ntwice\n" in cli("report", tmp_path / "study.toml", "--metric", "twice").out


def test_a_metric_that_returns_no_number_fails_its_run(run):
    (failure,) = run(metrics={"all": lambda F: None}, seeds=1).failures
    assert "must return one number" in str(failure)


def test_a_named_limit_counts_in_the_hypervolume(run):
    def limited(X, t):
        return bowl(X, t), 5 + X[:, 0]

    problems = [
        {"name": driftopt.Problem(BOX, 2, limited, limits={"p": (None, high)}), "label": f"{high}"}
        for high in (4, 6)
    ]
    results = run(problems=problems, seeds=1)
    never, always = (results.values(Cell(each, "short", "dnsga2-a"), "mhv") for each in "46")
    assert never[0] == 0 < always[0]


def test_a_stored_run_is_what_track_gives(run):
    setting = SHORT | {"n_t": 4}
    results = run(problems=[{"name": "dMOP3", "label": "d"}], settings=setting, seeds=[7])
    del setting["label"]
    direct = driftopt.track("dMOP3", "dnsga2-a", 7, **setting)
    cell = Cell("d", "short", "dnsga2-a")
    expected = {name: getattr(direct, name) for name in ("migd", "ms", "mhv", "evaluations")}
    assert {name: results.scores(cell)[7][name] for name in expected} == expected
    assert results.curves(cell, "igd").tolist() == [direct.igd.tolist()]
    assert results.environments()["evaluations"].to_list() == [60, 50, 50]
    assert results.versions == [driftopt.__version__]


def test_only_what_is_missing_is_run(run):
    assert run().calls == 2
    assert run().calls == 0
    assert run(seeds=3).calls == 1
    assert run(seeds=3, methods=["dnsga2-a", "dnsga2-b"]).calls == 3
    renamed = run(seeds=[2, 3], methods={"B": "dnsga2-b"})
    assert (renamed.calls, renamed.finished, renamed.unused) == (0, 2, 4)


@pytest.mark.parametrize(
    "change",
    [
        {"settings": SHORT | {"length": 51}},
        {"problems": [{"name": "FDA1", "label": "FDA1", "options": {"n_variables": 4}}]},
        {"problems": [{"name": "FDA1", "version": 2}]},
        {"methods": [{"name": "dnsga2-b", "label": "dnsga2-a"}]},
    ],
)
def test_changed_settings_never_mix_with_old_results(run, change):
    before = run().to_frame()
    after = run(**change)
    assert (after.calls, after.finished, after.unused) == (2, 2, 2)
    assert Results(after.path, study=1).to_frame().equals(before)
    assert run().calls == 0


def test_only_a_patch_release_reuses_results(run, monkeypatch):
    major, minor, *_ = driftopt.__version__.split(".")
    run()
    monkeypatch.setattr(plan, "__version__", f"{major}.{minor}.99")
    assert run().calls == 0
    monkeypatch.setattr(plan, "__version__", f"{major}.{int(minor) + 1}.0")
    assert run().calls == 2


def test_a_failed_run_is_recorded_and_tried_again(run, tmp_path):
    licence = tmp_path / "licence"

    def rig(seed):
        def evaluate(X, t):
            if seed == 1 and not licence.exists():
                raise RuntimeError("no licence")
            return bowl(X, t)

        return driftopt.Problem(BOX, 2, evaluate)

    results = run(problems=[rig, "FDA1"])
    (failure,) = results.failures
    assert (results.finished, failure.cell.problem, failure.seed) == (3, "rig", 1)
    assert "RuntimeError: no licence" in str(failure)
    licence.touch()
    results = run(problems=[rig, "FDA1"])
    assert (results.calls, results.finished, results.failures) == (1, 4, [])


def test_without_a_true_front_the_hypervolume_is_measured_afresh(run):
    def step(X, t):  # every point is (1, 1) at first and (2, 3) later; the second is maximized
        return np.tile([2.0, 3.0] if t else [1.0, 1.0], (len(X), 1))

    problem = driftopt.Problem(BOX, {"cost": "min", "yield": "max"}, step)
    blind = driftopt.tracking.recipe("dnsga2-a", detector=driftopt.tracking.Announced())
    results = run(problems=[{"name": problem, "reference_point": [4, 0]}], methods={"m": blind})
    assert results.curves(Cell("step", "short", "m"), "hv").tolist() == [[3, 6, 6]] * 2


def test_methods_meet_the_same_environments_and_noise(run):
    def noisy(X, t):
        return bowl(X, t) + np.random.normal(0, 0.01, (len(X), 2))  # noqa: NPY002

    twins = {"a": "dnsga2-a", "b": {"name": "dnsga2-a", "version": 2}}
    results = run(problems=["F1", driftopt.Problem(BOX, 2, noisy)], methods=twins)
    assert results.calls == 8
    for problem, metric in (("F1", "migd"), ("noisy", "mhv")):
        a, b = (results.values(Cell(problem, "short", each), metric).tolist() for each in twins)
        assert a == b
        assert a[0] != a[1]


def test_advising(run):
    problems = {"low": {"name": "F1", "direction": "min"}, "high": "F1", "plant": "plant"}
    methods = {"ss": {"options": {"generations": 10}}, "centre": "centre"}
    results = run(job="advise", problems=problems, methods=methods, settings={"chunks": 3})

    def values(problem, method, metric="value"):
        return results.values(Cell(problem, "chunks=3", method), metric)

    assert (values("low", "ss") < values("high", "ss")).all()
    assert values("high", "ss", "evaluations").tolist() == [90, 90]
    peaks = driftopt.problems.get("F1", seed=1)
    centre = np.mean([peaks.evaluate(np.zeros((1, 10)), k / 10) for k in range(3)])
    optimum = np.mean([peaks.optimum(k / 10) for k in range(3)])
    assert values("high", "centre")[0] == pytest.approx(centre)
    assert values("high", "centre", "error")[0] == pytest.approx(optimum - centre)
    assert (values("plant", "ss", "error") > 0).tolist() == [True, True]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"methods": ["rtpl"]}, "Did you mean 'rtlp'"),
        ({"methods": [{"name": "rtlp", "options": {"round": 2}}]}, "option of rtlp"),
        ({"methods": [{"name": "rtlp", "rounds": 2}]}, "Options go in"),
        ({"methods": [{"label": "x"}]}, "methods, entry 1, name is missing"),
        ({"methods": ["rtlp", "rtlp"]}, "'rtlp' is listed 2 times"),
        ({"methods": []}, "methods: List should have at least 1"),
        ({"methods": [3]}, "Expected a driftopt.tracking.Method"),
        ({"problems": ["FDA1", "FDA9"]}, "Unknown problem 'FDA9'"),
        ({"problems": ["absent.py:problem"]}, "There is no file"),
        ({"problems": [{"name": "FDA1", "options": {"n_variables": 0}}]}, "n_variables must"),
        ({"settings": {"lenght": 5}}, "Did you mean 'length'"),
        ({"settings": {"length": 0}}, "length must be at least 1"),
        ({"settings": {"changes": "3"}}, "changes: Input should be a valid integer"),
        ({"settings": {"chunks": 5}}, 'chunks has no meaning with job = "track"'),
        ({"seed": 3}, "Did you mean 'seeds'"),
        ({"seeds": 0}, "seeds must be at least 1"),
        ({"seeds": [1, 1]}, "seed 1 is listed 2 times"),
        ({"seeds": 10**12}, "at most 1,000,000"),
        ({"test": "paired"}, "'rank-sum' or 'signed-rank'"),
        ({"metrics": ["mgid"]}, "Unknown metric 'mgid'"),
        ({"metrics": [{"name": "ms", "direction": "max"}]}, "takes only a name"),
        ({"metrics": {"igd": lambda found: 0}}, "another label"),
        ({"metrics": [lambda fuond: 0]}, "Did you mean 'found'"),
        ({"metrics": [{"name": lambda F: 0, "options": {"p": 2}}]}, "unexpected keyword"),
        ({"metrics": [3]}, "must be a function"),
        ({"settings": {"confidence": 2}}, "confidence must"),
        ({"control": "sgea"}, "Unknown control"),
        ({"tables": [{"metric": "igd"}]}, "Did you mean 'migd'"),
        ({"job": "advise", "methods": ["ss"], "settings": {}}, "needs one objective"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(run, tmp_path, entries, message):
    with pytest.raises(InputError, match=message):
        run(**entries)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["text", "foreign", "truncated", "newer"])
def test_a_file_that_is_not_ours_is_refused_and_left_alone(run, tmp_path, kind):
    path = tmp_path / "results.sqlite"
    if kind in ("truncated", "newer"):
        run()
    if kind in ("text", "truncated"):
        path.write_bytes(b"a,b\n1,2\n" * 50 if kind == "text" else path.read_bytes()[:5000])
    else:
        with closing(sqlite3.connect(path)) as database:
            database.execute(
                "CREATE TABLE t (x)" if kind == "foreign" else "PRAGMA user_version=99"
            )
    before = path.read_bytes()
    for use in (run, lambda: Results(path)):
        with pytest.raises(InputError, match="Upgrade" if kind == "newer" else "results file"):
            use()
    assert path.read_bytes() == before


def test_files_of_the_first_release_open_and_grow(tmp_path):
    path = shutil.copy(FIXTURES / "study-0.1.db", tmp_path)
    old = Results(path)
    cell = Cell("FDA1", "short", "dnsga2-a")
    assert (old.finished, old.versions) == (8, ["0.1.0"])
    assert old.values(cell, "migd") == pytest.approx([0.2664907, 0.19394303])
    assert old.curves(cell, "evaluations").tolist() == [[200, 100, 100]] * 2
    assert "Save as PDF" in driftopt.StudyReport(old).html()
    assert driftopt.StudyReport(old, test="signed-rank").excel()
    assert old.to_frame(library="pandas")["migd"].tolist() == old.to_frame()["migd"].to_list()
    grown = Study.load(FIXTURES / "study-0.1.toml", seeds=3).run(path, executor=Here())
    assert grown.finished == 12
    assert Results(path, study=1).to_frame().equals(old.to_frame())
