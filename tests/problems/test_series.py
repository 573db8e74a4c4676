import numpy as np
import pytest

from driftopt.core.errors import InputError
from driftopt.problems.series import DISTURBANCES, SHAPES, Series

PLAIN = {
    "rows": 1000,
    "context": 0,
    "delay": 0,
    "settling": 0,
    "laboratory": "none",
    "feedback": False,
    "drift": "none",
    "shutdowns": "none",
    "typos": False,
    "gaps": False,
}


def plain(seed=1, **traits):
    return Series(seed, **PLAIN | traits)


def regrets(series):
    rows = zip(*(series.log[name] for name in series.space.names), strict=True)
    return np.array([series.regret(dict(zip(series.current, row, strict=True))) for row in rows])


def effect(**traits):
    return plain(**traits).log["cost"] - plain(gain=0, **traits).log["cost"]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_last_running_row_is_a_usual_one_and_has_the_gain(shape):
    for seed in range(8):
        series = Series(seed, shape=shape, rows=400, typos=False, shutdowns="idle")
        last = np.flatnonzero(series.running)[-1]
        assert series.current == {name: series.log[name][last] for name in series.space.names}
        assert series.gain(series.current, series.optimum) == pytest.approx(2.5 * series.deviation)
        logged = regrets(series)[series.running] / series.deviation
        assert logged.min() >= -1e-9 and 1 < logged.mean() < 5


@pytest.mark.parametrize("kind", DISTURBANCES)
def test_without_an_effect_the_cost_is_the_disturbance(kind):
    series = plain(gain=0, disturbance=kind)
    cost = series.log["cost"]
    assert cost.std() == pytest.approx(series.deviation)
    assert (np.corrcoef(cost[1:], cost[:-1])[0, 1] > 0.4) == (kind != "white")


def test_the_effect_comes_late_and_settles():
    settled = regrets(plain())
    np.testing.assert_allclose(effect(delay=4)[4:], settled[:-4], atol=1e-9)
    slow, memory = effect(settling=3, settles="effect"), np.exp(-1 / 3)
    np.testing.assert_allclose(slow[1:], memory * slow[:-1] + (1 - memory) * settled[1:])
    assert effect(settling=3, settles="inputs", shape="bowl").mean() < effect(shape="bowl").mean()


@pytest.mark.parametrize("settles", ["effect", "inputs"])
def test_a_control_reacts_to_the_logged_result_before_it(settles):
    traits = {"delay": 2, "settling": 3, "settles": settles, "shape": "bowl"}
    free, steered = plain(**traits).log, plain(feedback=True, **traits).log
    push = (steered["temperature"] - 0.6 * free["temperature"])[1:-1]
    assert abs(np.corrcoef(push, steered["cost"][:-2])[0, 1]) > 0.99


def test_readings_continue_the_log():
    series = plain(disturbance="walk", noise=0)
    fresh = series.readings(series.current)
    assert len(fresh) == 50
    assert abs(fresh[0] - series.log["cost"][-1]) < 0.4 * series.deviation
    np.testing.assert_allclose(fresh - series.readings(series.optimum), series.attainable)


def test_the_optimum_was_elsewhere_before_its_jump():
    wrong = np.abs(effect(drift="jump") - regrets(plain(drift="jump")))
    assert wrong[:500].mean() > 0.1 and wrong[800:].max() < 1e-9


def test_what_spoils_the_log():
    clean = plain().log
    repeated = plain(laboratory="repeated", every=4).log["cost"]
    np.testing.assert_array_equal(repeated, clean["cost"][::4].repeat(4))
    assert np.isnan(plain(laboratory="blank", every=4).log["cost"]).sum() == 750
    assert sum((column != clean[name]).sum() for name, column in plain(typos=True).log.items()) == 4
    stopped = plain(shutdowns="zero")
    np.testing.assert_array_equal(stopped.log["cost"] > 10, stopped.running)
    assert stopped.log["temperature"].min() == 0
    steps = np.diff(plain(gaps=True).log["stamp"]) / np.timedelta64(1, "h")
    assert 0.6 < steps.min() < 0.9 and steps.max() > 20


def test_a_seed_fixes_the_log_however_it_is_split():
    joined = np.concatenate([chunk["cost"] for chunk in Series(3, chunks=7).chunks()])
    np.testing.assert_array_equal(joined, Series(3, chunks=1).log["cost"])


@pytest.mark.parametrize("wrong", [{"shape": "cube"}, {"rows": 5}, {"lag": 2}, {"gain": -1}])
def test_a_wrong_trait_is_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Series(1, **wrong)
