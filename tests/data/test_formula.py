import numpy as np
import pytest

from driftopt import InputError
from driftopt.data.formula import Formula
from driftopt.data.outputs import Outputs


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("30*gas + 2*% Silica Feed", 66),
        ("-gas^2 + 2**3 / 1e1", -3.2),
        ("(gas + 1) * TI-101 - gas price", 10),
        ("max(0, gas - 1, 0.5) + abs(-gas) * sqrt(Flow (t/h))", 9),
        ("`NOX mg/m3` / log10(100) + logs", 4.5),
    ],
)
def test_names_may_hold_spaces_and_signs(text, value):
    columns = {"gas": 2, "% Silica Feed": 3, "TI-101": 5, "gas price": 5, "Flow (t/h)": 16}
    columns |= {"NOX mg/m3": 7, "logs": 1}
    assert Formula("cost", text, ["gas", "TI-101"])(columns) == pytest.approx(value)


@pytest.mark.parametrize(
    "text",
    ["", "gas +", "30 gas", "open('x')", "sin(gas)", "gas; 1", "abs(gas, 1)", "gas, 1", "1 + 2"]
    + ["gas < 2", "gas // 2", "(gas)(2)", "max(*gas)", "(" * 900 + "gas" + ")" * 900, 5],
    ids=lambda text: str(text)[:12],
)
def test_anything_but_arithmetic_is_refused(text):
    with pytest.raises(InputError, match="formula for cost"):
        Formula("cost", text, ["gas"])


def test_an_undefined_value_is_nan():
    values = Formula("f", "1 / x + 9^9^x")({"x": np.array([0.0, 1.0, 9.0])})
    assert np.isnan(values).tolist() == [True, False, True]


def test_formulas_build_on_each_other_in_any_order():
    outputs = Outputs(["gas"], ["total"], {"total": "fuel + 5*NOX", "fuel": "30*gas"})
    assert (outputs.names, outputs.measured) == (["total", "fuel", "NOX"], ["NOX"])
    assert outputs.computed({"gas": 2, "NOX": 1})["total"] == 65
    with pytest.raises(InputError, match="depends on itself"):
        Outputs(["gas"], ["a"], {"a": "b + gas", "b": "2*a"})
