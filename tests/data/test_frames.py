import sys

import pandas
import pytest

import driftopt


def test_every_frame_can_be_pandas(monkeypatch):
    result = driftopt.track("FDA1", "dnsga2-a", 1, 8, changes=1, first=16, length=16)
    for frame in (result.to_frame, result.scores, result.fronts[0].to_frame):
        theirs = frame(library="pandas")
        assert isinstance(theirs, pandas.DataFrame)
        assert theirs.to_dict("list") == frame().to_dict(as_series=False)
    with pytest.raises(driftopt.InputError, match="Did you mean 'pandas'"):
        result.to_frame(library="panda")
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(driftopt.InputError, match="pip install pandas"):
        result.to_frame(library="pandas")
