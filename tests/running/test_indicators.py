import math

import numpy as np
import pytest

from driftopt import InputError
from driftopt.studies import indicators

TRUTH = [(0, 1), (0.5, 0.5), (1, 0)]
FOUND = [(0.2, 1), (0.8, 0.4)]


def test_a_worked_example():
    assert indicators.igd(FOUND, TRUTH) == pytest.approx(0.3211471205)
    assert indicators.igd(FOUND, TRUTH, squared=True) == pytest.approx(0.1133333333)
    assert indicators.maximum_spread(FOUND, TRUTH) == pytest.approx(0.6)
    assert indicators.hypervolume(FOUND, indicators.reference_point(TRUTH)) == pytest.approx(1.07)
    assert indicators.hypervolume_difference(FOUND, TRUTH) == pytest.approx(0.43)


def test_a_distant_front_earns_no_spread_and_no_volume():
    distant = [(3, 4), (4, 3)]
    assert indicators.maximum_spread(distant, TRUTH) == 0
    assert indicators.maximum_spread(distant, TRUTH, as_printed=True) == 2
    assert indicators.hypervolume(distant, (1.5, 1.5)) == 0


def test_constant_objectives_are_left_out_of_the_spread():
    assert indicators.maximum_spread([(5, 0), (5, 0.5)], [(1, 0), (1, 1)]) == 0.5
    assert math.isnan(indicators.maximum_spread([[3]], [[1]]))


def test_with_one_objective_igd_is_the_error():
    assert indicators.igd([[13.5]], [[10]]) == 3.5
    assert indicators.hypervolume([[10.25]], [10.5]) == 0.25


@pytest.mark.parametrize("found", [np.zeros((0, 2)), [(1, np.nan)], [(1, 2, 3)], [1, 2]])
def test_what_cannot_be_scored_is_refused(found):
    with pytest.raises(InputError):
        indicators.igd(found, TRUTH)


def test_igd_plus_gd_and_spacing_by_hand():
    truth, found = [[0, 1], [1, 0]], [[0.3, 0.6], [1, 0.2], [2, 0]]
    assert indicators.igd_plus(found, truth) == pytest.approx((0.3 + 0.2) / 2)
    assert indicators.gd(found, truth) == pytest.approx((0.5 + 0.2 + 1) / 3)
    assert indicators.spacing(found) == pytest.approx(np.std([1.1, 1.1, 1.2], ddof=1))
    assert [indicators.igd_plus([[x]], [[2]]) for x in (1, 5)] == [0, 3]
    assert np.isnan(indicators.spacing([[1, 2]]))
