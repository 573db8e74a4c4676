import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftopt import Choice, InputError, Integer, Space

MIXED = Space({"feed": (100, 200), "stages": Integer(1, 8), "catalyst": Choice(["Pd", "Ni"])})


def test_decode_names_the_columns_and_encode_undoes_it():
    X = np.array([[150.5, 3, 1], [100, 8, 0]])
    columns = MIXED.decode(X)
    assert columns["catalyst"].tolist() == ["Ni", "Pd"]
    assert columns["stages"].dtype.kind == "i"
    np.testing.assert_array_equal(MIXED.encode(columns), X)
    assert MIXED.decode(X[0]) == {"feed": 150.5, "stages": 3, "catalyst": "Ni"}


def test_every_whole_value_has_an_equal_share_of_the_cube():
    U = np.tile((np.arange(800)[:, None] + 0.5) / 800, 3)
    X = MIXED.from_unit(U)
    assert np.bincount(X[:, 1].astype(int)).tolist() == [0] + [100] * 8
    assert np.bincount(X[:, 2].astype(int)).tolist() == [400, 400]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(-1e12, 1e12), st.floats(0, 1e12), st.floats(0, 1))
def test_the_cube_maps_inside_the_bounds(low, width, u):
    space = Space({"x": (low, low + width), "k": Integer(-3, 4)})
    space.check(space.from_unit(np.array([[u, u], [0, 0], [1, 1]], dtype=float)))
    assert Space.from_json(space.to_json()) == space


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Space({"a": (2, 1)}), "bounds of a are swapped"),
        (lambda: Space({"a": (0, np.inf)}), "upper bound of a must be finite"),
        (lambda: Space({"a": (0, "1")}), "must be a number"),
        (lambda: Space({"a": ["x", "y", "z"]}), "an Integer or a Choice"),
        (lambda: Space({"a": Integer(0.5, 3)}), "whole number"),
        (lambda: Space({}), "one or more variables"),
        (lambda: Space.box([0, 0], [1]), "equally long"),
        (lambda: Space.box([0] * 2001, [1] * 2001), "at most 2,000"),
        (lambda: Choice("abc"), "list of levels"),
        (lambda: Choice(["a", "a"]), "all different"),
        (lambda: MIXED.check([[150, 2.5, 0]]), "stages = 2.5"),
        (lambda: MIXED.encode({"feed": 1, "stages": 1, "catalyst": "pd"}), "Did you mean 'Pd'"),
    ],
)
def test_mistakes_are_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_huge_box_is_refused_before_it_is_built():
    with pytest.raises(InputError, match="at most 2,000"):
        Space.box(np.broadcast_to(0.0, 10**12), np.broadcast_to(1.0, 10**12))
