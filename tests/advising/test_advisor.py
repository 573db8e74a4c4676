"""The contract of every advising method, and the advisor's record."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from driftopt import Advisor, Choice, InputError, Integer, Space
from driftopt.advising.ddea import Bagging, SelectiveSearch
from driftopt.advising.recipes import METHODS
from driftopt.core.state import read_state, write_state

SPACE = Space({"a": (0, 10), "b": (0, 10), "n": Integer(1, 5), "kind": Choice(["x", "y", "None"])})
QUICK = METHODS | {
    "ddea-se": replace(
        METHODS["ddea-se"],
        surrogate=Bagging(size=60),
        search=SelectiveSearch(ensemble=10, population=20, generations=15),
    )
}
every_method = pytest.mark.parametrize("method", QUICK.values(), ids=QUICK)


def log(seed, rows=30):
    rng = np.random.default_rng(seed)
    a, b, load = rng.uniform(0, 10, (3, rows))
    n, kind = rng.integers(1, 6, rows), rng.choice(["x", "y", "None"], rows)
    cost = (a - 3 - 0.4 * load) ** 2 + (b - 6) ** 2 + (n - 2) ** 2 + 5 * (kind != "y")
    cost += rng.normal(0, 0.3, rows) - 50
    smoke = b + rng.normal(0, 0.1, rows)
    return {"a": a, "b": b, "n": n, "kind": kind, "load": load, "cost": cost, "smoke": smoke}


def advisor(method="ktspi-tba", chunks=None, **options):
    made = Advisor(SPACE, {"cost": "min"}, ["load"], method=method, **options)
    for chunk in [log(0), log(1)] if chunks is None else chunks:
        made.add(chunk)
    return made


@every_method
def test_advice_obeys_bounds_pins_moves_and_rules(method):
    made = advisor(method, rules=["a + 2*b = 15"])
    current = {"a": 9.0, "b": 3.0, "n": 5, "kind": "x"}
    advice = made.recommend(None, current, {"a": 1.0, "n": 1}, pinned={"kind": "None"})
    settings = advice.settings
    assert 8 <= settings["a"] <= 10 and settings["n"] in (4, 5) and type(settings["n"]) is int
    assert settings["kind"] == "None"
    assert settings["a"] + 2 * settings["b"] == pytest.approx(15, abs=1e-8)
    assert sum(advice.weights) == pytest.approx(1)
    assert (advice.verdict is None) == (advice.predicted["cost"].low is None)
    assert (advice.verdict is None) == (method.name != "auto")
    json.dumps(advice.to_json(), allow_nan=False)


@every_method
def test_advice_is_a_candidate_predicted_to_meet_the_limit(method):
    made, candidates = advisor(method, limits={"smoke": (None, 4.5)}), pl.DataFrame(log(9))
    assert made.recommend().predicted["smoke"].value <= 4.5
    advice = made.recommend(candidates=candidates)
    assert advice.settings in candidates[SPACE.names].to_dicts()
    assert advice.predicted["smoke"].value <= 4.5


@every_method
def test_monthly_runs_equal_one_run(method, tmp_path):
    chunks, path = [log(seed, 15) for seed in range(3)], tmp_path / "state"
    advisor(method, []).save(path)
    for chunk in chunks:
        monthly = Advisor.load(path, method if method.name == "ddea-se" else None)
        monthly.add(chunk)
        monthly.recommend({"load": 1.0}, max_move={"a": 9})  # which must leave no trace
        monthly.save(path)
    assert monthly.recommend() == advisor(method, chunks).recommend()


@every_method
@pytest.mark.parametrize("case", ["one row", "constant", "duplicates"])
def test_degenerate_chunks_give_finite_advice(method, case):
    chunk = {
        "one row": log(0, 1),
        "constant": log(0) | {"cost": np.full(30, 0.1)},
        "duplicates": {name: np.repeat(column, 8) for name, column in log(0, 2).items()},
    }[case]
    made = advisor(method, [chunk])
    advice = made.recommend()
    json.dumps(advice.to_json(), allow_nan=False)
    assert advice.verdict in (None, "keep")
    assert advice.warnings or case == "duplicates"
    assert all(np.isfinite(effect.value).all() for effect in made.explain(advice).effects)


@pytest.mark.parametrize("method", ["auto", "ktspi-tba"])
def test_offsets_barely_move_the_advice(method):
    chunks = [log(seed) for seed in range(3)]
    moved = [c | {"cost": c["cost"] + k} for c, k in zip(chunks, [1e6, -40, 300], strict=True)]
    plain, offset = (advisor(method, each).recommend().settings for each in (chunks, moved))
    assert offset == pytest.approx(plain, abs=0.15)


@pytest.mark.parametrize("method", ["auto", "ktspi-tba"])
def test_advice_follows_the_context_after_many_chunks(method):
    """With one control the carried population shrinks to a point, and must not stay there."""
    made, rng = (
        Advisor(Space({"x": (0, 1)}), {"y": "max"}, ["c"], method=method),
        np.random.default_rng(0),
    )
    for _ in range(6):
        x, c = rng.random((2, 30))
        made.add({"x": x, "c": c, "y": -((x - 0.3 - 0.4 * c) ** 2)})
    advised = [made.recommend({"c": c}, {"x": 0.0}).settings["x"] for c in (0.1, 0.9)]
    assert advised == pytest.approx([0.34, 0.66], abs=0.05)


def test_pandas_polars_and_lists_agree():
    lists = {name: column.tolist() for name, column in log(0).items()}
    first, *others = (
        advisor(chunks=[form(lists)]).recommend() for form in (dict, pd.DataFrame, pl.DataFrame)
    )
    assert others == [first, first]


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
def test_a_blank_cell_drops_its_row_only_if_the_column_is_used(form):
    lists = {name: column.tolist() for name, column in log(0).items()}
    lists["a"][0] = lists["kind"][1] = lists["smoke"][2] = None
    with pytest.warns(UserWarning, match="2 of 30 rows"):
        made = advisor(chunks=[form(lists)])
    assert made.tables()[0]["b"].tolist() == lists["b"][2:]


def test_a_repeated_chunk_is_noticed_in_any_row_order():
    made, shuffled = advisor(), {name: column[::-1] for name, column in log(0).items()}
    assert made.find(shuffled).label == "chunk 1" and made.find(log(5)) is None
    with pytest.warns(UserWarning, match="May: it repeats chunk 1"):
        made.add(shuffled, "May")
    assert len(made.chunks) == 2


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"Cost" if k == "cost" else k: v for k, v in log(2).items()}, "Did you mean 'Cost'"),
        (log(2) | {"kind": ["z"] * 30}, "level of kind 'z'"),
        (log(2) | {"a": [1.0]}, "differ in length"),
        (log(2) | {"b": ["off"] * 30}, "column 'b' lacks"),
        (log(2, 0), "no rows"),
        ([1, 2], "not list"),
    ],
)
def test_a_refused_chunk_changes_nothing(table, message):
    made = advisor()
    before = made.recommend()
    with pytest.raises(InputError, match=message):
        made.add(table)
    assert made.recommend() == before


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"context": {"laod": 1}}, "Did you mean 'load'"),
        ({"context": {"load": float("nan")}}, "finite"),
        ({"max_move": {"a": -1}}, "at least 0"),
        ({"current": {"a": 50}, "max_move": {"a": 1}}, "No value of a"),
        ({"pinned": {"n": 2.5}}, "No value of n"),
        ({"candidates": log(3) | {"a": np.full(30, 11.0)}}, "None of the 30"),
    ],
)
def test_bad_questions_name_the_cause(question, message):
    with pytest.raises(InputError, match=message):
        advisor().recommend(**question)


def test_bad_setups_name_the_cause():
    with pytest.raises(InputError, match="takes one objective"):
        Advisor(SPACE, 2, method="kts")
    with pytest.raises(InputError, match="two roles"):
        Advisor(SPACE, 1, context=["a"])
    with pytest.raises(InputError, match="swapped"):
        Advisor(SPACE, 1, limits={"smoke": (2, 1)})
    with pytest.raises(InputError, match="add a chunk"):
        Advisor(SPACE, 1).recommend()
    with pytest.raises(InputError, match="obey the rules"):
        advisor(rules=["a + b = 30"]).recommend()


def test_rebuilding_in_a_wider_space_equals_starting_there():
    wider = Space(SPACE.variables | {"a": (-5, 15), "kind": Choice(["new", "None", "y", "x"])})
    fresh = Advisor(wider, {"cost": "min"}, ["load"], method="ktspi-tba")
    fresh.add(log(0))
    fresh.add(log(1))
    assert advisor().rebuilt(space=wider).recommend() == fresh.recommend()


def test_a_space_of_one_value_pins_a_control_that_the_log_varies():
    pinned = Space(SPACE.variables | {"a": (4, 4), "kind": Choice(["y"])})
    settings = advisor("auto").rebuilt(space=pinned).recommend().settings
    assert (settings["a"], settings["kind"]) == (4, "y")
    assert settings["b"] == pytest.approx(6, abs=0.5)


def test_another_release_rebuilds_from_the_record(tmp_path):
    made, path = advisor(), tmp_path / "state"
    advice = made.recommend()
    made.save(path)
    state = read_state(path, "advisor")
    write_state(path, "advisor", state | {"working": {"release": "0.0.0"}})
    assert Advisor.load(path).recommend() == advice
    write_state(path, "advisor", state | {"record": {}})
    with pytest.raises(InputError, match="damaged"):
        Advisor.load(path)


def test_a_changed_recipe_is_not_loaded_as_the_stock_one(tmp_path):
    advisor(QUICK["ddea-se"]).save(tmp_path / "state")
    with pytest.raises(InputError, match="recipe of your own"):
        Advisor.load(tmp_path / "state")


@pytest.mark.parametrize("method", METHODS)
def test_a_copy_is_saved_under_its_methods_name(method, tmp_path):
    advisor = Advisor(Space({"x": (0, 1)}), {"y": "min"}, method=method)
    pickle.loads(pickle.dumps(advisor)).save(tmp_path / "copy")
    assert Advisor.load(tmp_path / "copy").recipe is METHODS[method]
