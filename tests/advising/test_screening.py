"""Shutdowns and typing errors are left out, and nothing else."""

import numpy as np
import polars as pl
import pytest

from driftopt import Advisor, Space
from driftopt.files.read import read_table

SEEDS = range(8)
SPACE = Space({"flow": (0, 150), "heat": (100, 200)})


def plant(rng, rows=360, load=1.0):
    """`load` scales the flow and the gas: 0 is a shutdown."""
    flow, heat = rng.uniform(80, 120, rows), rng.uniform(120, 180, rows)
    gas = 50 + 0.5 * flow + 0.01 * (heat - 150) ** 2 + rng.normal(0, 1, rows)
    return {"flow": flow * load, "heat": heat, "gas": gas * load}


def advisor(table, space=SPACE, objectives=None):
    made = Advisor(space, objectives or {"gas": "min"}, method="ss")
    made.add(table, "May")
    return made


def left_out(*arguments):
    return np.flatnonzero(~advisor(*arguments).record.screening.usable).tolist()


def _load(kind, rng):
    load = np.ones(360)
    if kind == "scattered":
        load[rng.choice(360, 14, replace=False)] = 0
    elif kind == "most":
        load[20:320] = 0
    elif kind == "one row":
        load[50] = 0
    else:
        load[100:114] = 0
    if kind == "ramps":
        load[97:100], load[114:117] = [0.55, 0.35, 0.15], [0.15, 0.35, 0.55]
    return load


@pytest.mark.parametrize("noise", [0, 1.5])
@pytest.mark.parametrize("kind", ["block", "scattered", "most", "ramps", "one row"])
def test_shutdowns_are_found(kind, noise):
    for rng in map(np.random.default_rng, SEEDS):
        load = _load(kind, rng)
        table = plant(rng, load=load)
        for name in "flow", "gas":
            table[name] += rng.normal(0, noise, 360)
        screening = advisor(table).record.screening
        assert screening.usable.tolist() == (load == 1).tolist()
        assert screening.floors.tolist() == [table["flow"][load == 1].min(), -np.inf]


def test_slow_ramps_in_noise_do_not_lower_the_floor():
    load = np.interp(np.arange(2000), [960, 1000, 1300, 1340], [1, 0, 0, 1])
    for rng in map(np.random.default_rng, SEEDS):
        flow = 100 * load + rng.normal(0, 3, 2000)
        table = plant(rng, 2000, load) | {"flow": flow}
        screening = advisor(table).record.screening
        assert screening.floors[0] > 65 and screening.usable[load == 1].all()


def test_a_log_that_ends_in_a_shutdown_is_advised_from_its_running_rows():
    rng = np.random.default_rng(0)
    made, table = advisor(plant(rng)), plant(rng, 60, np.arange(60) < 50)
    assert made.record.screening.usable.all()
    made.add(table, "June")
    advice = made.recommend()
    assert advice.current == {"flow": table["flow"][49], "heat": table["heat"][49]}
    assert "10 rows: a shutdown" in advice.warnings[0]
    assert "June, row 51, column 'flow': 0" in advice.warnings[0]
    assert "ends in a shutdown" in advice.warnings[1] and "June, row 50" in advice.warnings[1]
    assert made.record.until(1).screening.usable.tolist() == [True] * 360


@pytest.mark.parametrize("typed", [1500, 15, -150, 9999])
@pytest.mark.parametrize("rows", [40, 30_000])
def test_a_typing_error_is_named_as_in_the_table(typed, rows):
    table = plant(np.random.default_rng(0), rows)
    table["heat"] = 150 + (table["heat"] - 150) / 10
    table["heat"][[3, 17]] = np.nan, typed
    with pytest.warns(UserWarning, match="Left out 1 of"):
        screening = advisor(table).record.screening
    assert np.flatnonzero(~screening.usable).tolist() == [16]
    assert f"May, row 18, column 'heat': {typed}" in screening.warnings[0]


def test_a_typing_error_among_a_few_levels():
    table = plant(np.random.default_rng(0), 30) | {"heat": np.tile([120.0, 150, 180], 10)}
    table["heat"][4] = 15_000
    assert left_out(table) == [4]


def _step_test(rng, x, y):
    x = 10 + x / 50
    x[50:60] = 25
    return x, y + x


def _dose_off(rng, x, y):
    return (50 + x) * (rng.random(len(x)) > 0.1), y + 5


def _decades(rng, x, y):
    dose = 10 ** (-4 * x)
    return dose, dose * (1 + y / 10)


@pytest.mark.parametrize("bounds", [(0, 100), (0.4, 0.41)])
@pytest.mark.parametrize("case", [_step_test, _dose_off, _decades, lambda rng, x, y: (x, 3 * x)])
def test_real_settings_stay(case, bounds):
    for rng in map(np.random.default_rng, SEEDS):
        x, y = case(rng, *rng.random((2, 200)))
        assert left_out({"x": x, "gas": y}, Space({"x": bounds})) == []


def test_a_dose_and_its_pump_may_be_off_while_the_plant_runs():
    rng = np.random.default_rng(0)
    on = rng.random(360) > 0.2
    table = plant(rng) | {name: rng.uniform(4, 6, 360) * on for name in ("dose", "pump")}
    assert left_out(table, Space(SPACE.variables | {"dose": (0, 6), "pump": (0, 6)})) == []


def test_a_designed_table_keeps_its_zero_yields():
    rng = np.random.default_rng(0)
    catalyst, heat = np.tile([0.0, 1, 2], 40), rng.uniform(100, 200, 120)
    table = {"flow": catalyst, "heat": heat, "yield": (catalyst > 0) * rng.uniform(60, 90, 120)}
    assert left_out(table, SPACE, {"yield": "max"}) == []


@pytest.mark.parametrize(
    ("pattern", "target"),
    [
        ("gas_turbine/*.csv", "NOX"),
        ("flotation/*hourly.csv", "% Silica Concentrate"),
        ("direct_arylation/*.csv", "yield"),
        ("x264/*.csv", "size"),
        ("concrete/*.xls", "Concrete compressive strength(MPa, megapascals) "),
    ],
)
def test_the_public_data_are_left_whole(shared, pattern, target):
    for path in sorted((shared / "data").glob(pattern)):
        if path.suffix == ".xls":
            header = read_table(path, [target]).header
            log = pl.DataFrame(read_table(path, header, as_text=True).cells).cast(pl.Float64)
        else:
            log = pl.read_csv(path, infer_schema_length=None)
        log = log.select(pl.selectors.numeric()).drop_nulls()
        space = Space({c.name: (c.min(), c.max()) for c in log if c.name != target})
        assert left_out(log, space, {target: "min"}) == []
