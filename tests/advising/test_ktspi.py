import numpy as np
import pytest

from driftopt import Advisor, Choice, Space
from driftopt.advising.ktspi import TopAverage, ensemble_weights, transfer
from driftopt.advising.parts import Surrogate
from driftopt.advising.request import Request
from driftopt.core.sampling import latin_hypercube


def test_equation_1_by_hand():
    old, newest = np.array([[2.0, 7], [4, 7], [10, 7]]), np.array([[100.0, 1], [140, 2]])
    assert transfer(old, newest).tolist() == [[100, 1.5], [110, 1.5], [140, 1.5]]


def test_equation_2_by_hand():
    # 1 / (3 + 1), 1 / (1 + 1) and 1 / 1 are as 1 : 2 : 4.
    assert ensemble_weights(np.array([3.0, 1.0, 1.0])) == pytest.approx([1 / 7, 2 / 7, 4 / 7])


def test_the_top_tenth_is_averaged_unless_that_breaks_a_limit():
    class Ridge(Surrogate):
        def predict(self, inputs):
            return np.column_stack([inputs[:, 0], np.abs(inputs[:, 0] - 1)])

    def pick(least):
        space = Space({"x": (0, 30), "kind": Choice(["c", "d", "e"])})
        made = Advisor(space, {"y": "min"}, limits={"gap": (least, None)})
        made.add({"x": [1], "kind": ["d"], "y": [1], "gap": [1]})
        X = np.column_stack([[0, 2, 2.5, *range(3, 30)], [0, 2, 2, *[1] * 27]])
        return TopAverage()(Ridge(), Request(made.record, made.rules, 0.9), X).settings.tolist()

    assert pick(None) == [1.5, 2]
    assert pick(0.9) == [0, 0]


def test_history_helps_on_a_drifting_bowl():
    space = Space.box([-5] * 10, [5] * 10)

    def regret(method, seed):
        rng, made = np.random.default_rng(seed), Advisor(space, 1, method=method)
        centre = rng.uniform(-2, 2, 10)
        for _ in range(5):
            centre += rng.normal(0, 0.1, 10)
            X = space.from_unit(latin_hypercube(rng, 30, 10))
            made.add(space.decode(X) | {"f1": ((X - centre) ** 2).sum(axis=1)})
        return ((space.encode(made.recommend().settings) - centre) ** 2).sum()

    single, carried = (sum(regret(m, seed) for seed in range(6)) for m in ("ss", "ktspi-tba"))
    assert carried < 0.7 * single


def test_ddea_se_comes_near_its_published_value_on_the_ellipsoid():
    space, weights = Space.box([-5.12] * 10, [5.12] * 10), np.arange(1, 11)
    X = space.from_unit(latin_hypercube(np.random.default_rng(0), 110, 10))
    made = Advisor(space, 1, method="ddea-se")
    made.add(space.decode(X) | {"f1": X**2 @ weights})
    assert space.encode(made.recommend().settings)[0] ** 2 @ weights < 3  # published: 1.0
