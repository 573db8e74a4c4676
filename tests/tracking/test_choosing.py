import numpy as np
import polars as pl
import pytest

from driftopt import Choice, InputError, Space
from driftopt.core.objectives import Objectives
from driftopt.tracking import Front

SPACE = Space({"feed": (0, 100), "metal": Choice(["Pd", "Ni"])})
OBJECTIVES = Objectives({"cost": "min", "yield": "max"})


def front_of(F):
    X = np.column_stack([np.arange(len(F)) * 10.0, np.arange(len(F)) % 2])
    return Front(X, np.array(F, float).reshape(-1, 2), np.zeros((len(F), 0)), SPACE, OBJECTIVES)


FRONT = front_of([(1000, 0.1), (1100, 0.8), (1120, 0.81), (1500, 0.85), (2000, 0.9)])


def test_the_knee_comes_under_the_users_names():
    pick = FRONT.pick()
    assert pick.settings == {"feed": 10, "metal": "Ni"} and pick.feasible
    assert pick.values == {"cost": 1100, "yield": 0.8}


@pytest.mark.parametrize("exponent", [1, 2])
def test_a_front_without_a_knee_gives_a_compromise(exponent):
    u = np.linspace(0, 1, 11)
    assert front_of(np.column_stack([u, u**exponent])).pick().index in (5, 6)


def test_weights_follow_the_directions_whatever_the_units():
    assert FRONT.pick({"cost": 1}).index == 0
    assert FRONT.pick([0, 5]).index == 4
    assert FRONT.pick({"cost": 1, "yield": 1}).index == 1


def test_limits():
    assert FRONT.pick({"cost": 1}, limits={"yield": (0.84, None)}).index == 3
    assert FRONT.pick({"yield": 1}, limits={"cost": (None, 1120)}).index == 2


def test_the_smallest_move_wins_only_among_nearly_equal_points():
    last = FRONT.pick({"yield": 1})
    assert FRONT.pick(near=last).index == 2
    assert FRONT.pick(near=last, slack=0).index == 1
    assert FRONT.pick(near={"feed": 41, "metal": "Ni"}, slack=1).index == 3
    assert FRONT.pick(near=pl.DataFrame({"metal": ["Ni"], "feed": [41]}), slack=1).index == 3


@pytest.mark.parametrize(
    "options, message",
    [
        ({"weights": {"yeild": 1}}, "Did you mean 'yield'"),
        ({"weights": [1, -1]}, "at least 0"),
        ({"weights": [1, 1, 1]}, "shape"),
        ({"limits": {"cost": 5}}, r"\(low, high\)"),
        ({"limits": {"cost": (None, 900)}}, "cost 1000 to 2000"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        FRONT.pick(**options)


def test_tiny_fronts():
    assert front_of([(1, 1)]).pick().index == 0
    with pytest.raises(InputError, match="empty"):
        front_of([]).pick()


def test_no_column_is_lost_to_a_name_that_is_taken():
    columns = FRONT.to_frame(feed=7).to_dict(as_series=False)
    assert list(columns) == ["feed_", "feed", "metal", "cost", "yield"]
    assert columns["feed"][1] == 10 and columns["metal"][:2] == ["Pd", "Ni"]
