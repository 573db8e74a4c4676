import numpy as np
import pytest

import driftopt
from driftopt.reports.fronts import error_curve


def test_a_run_and_a_front_plot_in_one_call(tmp_path):
    result = driftopt.track("DF1", "dnsga2-a", 1, 12, changes=1, first=50, length=50, predict=True)
    truth, found, predicted = driftopt.plot(result).axes[1].lines
    assert predicted.get_label() == "predicted"
    assert np.array_equal(truth.get_xydata(), result.problem.front(0.1))
    assert np.array_equal(found.get_xydata(), result.fronts[1].F)
    driftopt.plot(result.fronts[0], tmp_path / "front.pdf")
    assert (tmp_path / "front.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(driftopt.InputError, match="picture format"):
        driftopt.plot(result.fronts[0], tmp_path / "front.doc")


@pytest.mark.parametrize(("changes", "ends"), [(2, [(1, 20), (21, 60)]), (0, [(1, 60)])])
def test_the_error_curve_sets_apart_what_only_the_first_environment_reaches(changes, ends):
    clock = {"first": 60, "length": 20, "changes": changes}
    result = driftopt.track("MPB", "dnsga2-a", seed=1, population=10, **clock)
    *curves, _ = error_curve(result).axes[0].lines  # the last is the offline error
    assert [tuple(each.get_xdata()[[0, -1]]) for each in curves] == ends
