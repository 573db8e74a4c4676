import numpy as np
import pytest

from driftopt import InputError, Problem, Space

SPACE = Space.box([0, 0], [1, 1])
X = np.array([[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]])


def test_one_point_at_a_time_equals_vectorized():
    whole = Problem(SPACE, 2, lambda X, t: (X + t, X[:, 0] - 0.2), constraints=1)
    single = Problem(SPACE, 2, lambda x, t: ([x[0] + t, x[1] + t], x[0] - 0.2), 1, False)
    for problem in (whole, single):
        F, G = problem.evaluate(X, 1.0)
        assert np.array_equal(F, X + 1) and np.array_equal(G, X[:, :1] - 0.2)


def test_one_objective_may_be_flat():
    for vectorized in (True, False):
        problem = Problem(SPACE, 1, lambda x, t: x.sum(axis=-1), vectorized=vectorized)
        assert problem.evaluate(X, 0).shape == (3, 1)


@pytest.mark.parametrize("failure", [None, np.nan, np.inf, np.float32("nan")])
def test_a_lone_nan_or_none_fails_the_point(failure):
    problem = Problem(SPACE, 2, lambda x, t: failure if x[0] > 0.2 else x, vectorized=False)
    assert np.isnan(problem.evaluate(X, 0)).all(axis=1).tolist() == [False, True, True]


def test_a_function_can_neither_alter_the_points_nor_its_earlier_answers():
    def in_place(X, t):
        X += 1
        return X

    points = X.copy()
    assert np.array_equal(Problem(SPACE, 2, in_place).evaluate(points, 0), X + 1)
    assert np.array_equal(points, X)


@pytest.mark.parametrize(
    "function, options, message",
    [
        (lambda X, t: X.T, {}, r"shape \(2, 3\); expected \(3, 2\). Join columns"),
        (lambda X, t: (X[:, 0], X[:, 1]), {}, "tuple"),
        (lambda X, t: X, {"constraints": 1}, r"the pair \(F, G\)"),
        (lambda X, t: (X, X), {"constraints": 1}, "constraint values of shape"),
        (lambda x, t: [1, 2, 3], {"vectorized": False}, r"expected \(2,\)"),
        (lambda X, t: "done", {}, "as numbers"),
    ],
)
def test_wrong_returns_are_named(function, options, message):
    with pytest.raises(InputError, match=message):
        Problem(SPACE, 2, function, **options).evaluate(X, 0)


def test_a_tuple_of_columns_is_not_mistaken_for_rows_when_they_are_equally_many():
    with pytest.raises(InputError, match="tuple"):
        Problem(SPACE, 2, lambda X, t: (X[:, 0], X[:, 1])).evaluate(X[:2], 0)


def test_other_mistakes_are_named():
    problem = Problem(SPACE, 2, lambda X, t: X)
    with pytest.raises(InputError, match=r"expected \(rows, 2\)"):
        problem.evaluate(X.T, 0)
    with pytest.raises(InputError, match="not known"):
        problem.front(0)
    with pytest.raises(InputError, match="driftopt.Space"):
        Problem({"x": (0, 1)}, 2, print)
