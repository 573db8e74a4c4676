import numpy as np
import pytest

import driftopt


def test_a_run_and_a_front_plot_in_one_call(tmp_path):
    result = driftopt.track("DF1", "dnsga2-a", 1, 12, changes=1, first=50, length=50)
    truth, found, predicted = driftopt.plot(result).axes[1].lines
    assert predicted.get_label() == "predicted"
    assert np.array_equal(truth.get_xydata(), result.problem.front(0.1))
    assert np.array_equal(found.get_xydata(), result.fronts[1].F)
    driftopt.plot(result.fronts[0], tmp_path / "front.pdf")
    assert (tmp_path / "front.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(driftopt.InputError, match="picture format"):
        driftopt.plot(result.fronts[0], tmp_path / "front.doc")
