import numpy as np
import pytest

from driftopt import Choice, InputError, Integer, Space
from driftopt.data.rules import Rules

SPACE = Space({"a": (0, 9), "a b (kg/m^3)": (0, 9), "n": Integer(0, 9), "kind": Choice(["x"])})


@pytest.mark.parametrize(
    ("text", "obeys", "breaks"),
    [
        ("a + a b (kg/m^3) == 5", [2, 3, 0], [2, 2, 0]),
        ("a / n = 1.5", [3, 0, 2], [2, 0, 3]),
        ("-a + 1e1 >= 2n - 1", [3, 0, 4], [4, 0, 4]),
        ("a * 2 <= n", [1, 0, 3], [2, 0, 3]),
    ],
)
def test_reading(text, obeys, breaks):
    violation = Rules([text], SPACE).violation(np.array([[*obeys, 0], [*breaks, 0]]))
    assert violation[0] == 0 < violation[1]


@pytest.mark.parametrize("text", ["a + n", "a * n = 1", "a = a", "1 < a < 2", "kind = 0", "an = 1"])
def test_refusals(text):
    with pytest.raises(InputError, match="rule"):
        Rules([text], SPACE)


def test_repair_meets_several_rules_with_an_integer():
    rules = Rules(["a + a b (kg/m^3) + n = 12.5", "a <= n"], SPACE)
    X = SPACE.from_unit(np.random.default_rng(0).random((200, 4)))
    X = SPACE.check(rules.repair(X, SPACE.lower, SPACE.upper))
    obeyed = np.isclose(X.sum(axis=1), 12.5) & (X[:, 0] <= X[:, 2] + 1e-9)
    assert obeyed.mean() > 0.9
    assert np.array_equal(obeyed, rules.violation(X) == 0)


def test_rules_follow_the_context_that_they_name():
    rules = Rules(["a + n = demand", "a / cap <= 0.5"], SPACE, context=["idle", "demand", "cap"])
    assert rules.context == ["demand", "cap"]
    X = np.array([[2.0, 0, 3, 0], [4, 0, 3, 0]])
    for demand, cap, broken in [(5, 8, [False, True]), (7, 8, [True, False]), (7, 6, [True, True])]:
        assert (rules.at({"demand": demand, "cap": cap}).violation(X) > 0).tolist() == broken
    with pytest.raises(InputError, match="'cap', which a rule names"):
        rules.at({"demand": 5})
    with pytest.raises(InputError, match="divides by cap"):
        rules.at({"demand": 5, "cap": -1})
    with pytest.raises(InputError, match="only context"):
        Rules(["demand <= 3"], SPACE, context=["demand"])
