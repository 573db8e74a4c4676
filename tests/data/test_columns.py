"""Frames are read by name, and what is missing in them stays missing."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as arrow
import pytest

import driftopt
from driftopt import Advisor, Choice, InputError, Problem, Space, Tracker
from driftopt.data.columns import read_columns

SPACE, GOALS = Space({"a": (0, 1), "b": (2, 3)}), {"cost": "min", "waste": "min"}
ROW = {"waste": [9.0], "b": [2.5], "g1": [-1.0], "cost": [4.0], "a": [0.25]}


def tracker(constraints=0):
    return Tracker(SPACE, GOALS, constraints, "dnsga2-a", 4, seed=1)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, lambda d: pd.DataFrame(d).iloc[0]])
def test_columns_are_matched_by_name(kind):
    added, told = tracker(1), tracker(1)
    added.add(kind(ROW), kind(ROW))
    problem = Problem(SPACE, GOALS, lambda X, t: (X + 20, X[:, 0] - 2), 1)
    run = driftopt.track(
        problem, "dnsga2-a", 1, 4, changes=0, first=3, measurements=kind(ROW), predict=False
    )
    for front in (added.front, run.fronts[0]):
        assert np.hstack([front.X, front.F, front.G]).tolist() == [[0.25, 2.5, 4, 9, -1]]
    X = told.ask(1)
    told.tell(kind({"b": X[:, 1], "a": X[:, 0]}), kind(ROW))
    assert told.front.F.tolist() == [[4, 9]]


def test_a_function_may_return_a_frame():
    problem = Problem(SPACE, GOALS, lambda X, t: pd.DataFrame(ROW))
    assert problem.evaluate([[0, 2]], 0).tolist() == [[4, 9]]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_frame_without_names_is_an_array(kind):
    mine = tracker()
    mine.add(kind(np.array([[0.25, 2.5]])), kind(np.array([[4.0, 9.0]])))
    assert mine.front.F.tolist() == [[4, 9]]


MASKED = np.ma.masked_equal([[-999.0, 1], [5, 5]], -999)


@pytest.mark.parametrize(
    "F",
    [
        MASKED,
        list(MASKED),
        {"cost": MASKED[:, 0], "waste": MASKED[:, 1]},
        [[pd.NA, 1], [5, 5]],
        pd.DataFrame({"cost": [pd.NA, 5], "waste": [1, 5]}),
        pd.DataFrame({"cost": [None, 5], "waste": [1, 5]}, dtype="Int64"),
    ],
)
def test_a_missing_value_is_a_failure(F):
    mine = tracker()
    mine.tell(mine.ask(2), F)
    assert (mine.failures, mine.front.F.tolist()) == (1, [[5, 5]])
    returned = Problem(SPACE, GOALS, lambda X, t: F).evaluate([[0, 2], [1, 2]], 0)
    assert np.isnan(returned).tolist() == [[True, False], [False, False]]


def test_nulls_of_an_arrow_dictionary_are_no_level():
    levels = arrow.chunked_array([arrow.array(["x", None, "y"]).dictionary_encode()])
    for table in (arrow.table({"c": levels}), {"c": levels}):
        assert read_columns(table, ["c"])["c"].tolist() == ["x", None, "y"]


def test_the_advisor_reads_awkward_frames():
    rows = [[1, 7.0, 2, Decimal("0.1"), "A"], [1, 8.0, 2, Decimal("0.2"), "B"]]
    log = pd.DataFrame([*rows, [1, 9.0, 2, Decimal("0.2"), pd.NA]], columns=list("nynsc"))
    advisor = Advisor(Space({"s": Choice([0.1, 0.2])}), {"y": "min"}, context=["c"])
    with pytest.warns(UserWarning, match="Left out 1 of 3"):
        advisor.add(log)
    table = {name: cells.tolist() for name, cells in advisor.tables()[0].items()}
    assert table == {"s": [0.1, 0.2], "c": ["A", "B"], "y": [7, 8]}
    with pytest.raises(InputError, match="several columns named 'n'"):
        read_columns(log, ["n"])
