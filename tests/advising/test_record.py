"""Missing results, and time."""

import json
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

from driftopt import Advisor, InputError, Space

SPACE = Space({"x": (0, 1), "z": (0, 1)})
START = np.datetime64("2024-03-01T00:00", "s")
LIMIT = {"assay": (None, 0.5)}


def bowl(seed, rows=40, day=0):
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, rows))
    y = (x - 0.3) ** 2 + (z - 0.5) ** 2 + rng.normal(0, 0.01, rows)
    stamp = START + np.timedelta64(1, "h") * (24 * day + np.arange(rows))
    return {"x": x, "z": z, "y": y, "assay": z + rng.normal(0, 0.01, rows), "stamp": stamp}


def advisor(*tables, method="ktspi-tba", **options):
    made = Advisor(SPACE, {"y": "min"}, method=method, **options)
    for table in tables:
        made.add(table)
    return made


@pytest.mark.parametrize("method", ["ss", "ktspi-tba", "ddea-se"])
def test_each_result_uses_the_rows_that_have_it(method, tmp_path):
    first, second, third = (bowl(seed, 60) for seed in range(3))
    first["assay"][:] = third["assay"][:] = second["assay"][::2] = third["y"][-5:] = np.nan
    made = advisor(first, second, third, method=method, limits=LIMIT)
    assert made.record.readings() == {"y": 175, "assay": 30}
    advice = made.recommend()
    assert advice.current == {"x": third["x"][-1], "z": third["z"][-1]}
    assert advice.weights[-1] > 0 and advice.predicted["assay"].value <= 0.5
    json.dumps(advice.to_json(), allow_nan=False)
    explanation = made.explain(advice)
    assert all(len(each.data_y) and np.isfinite(each.data_y).all() for each in explanation.effects)
    assert explanation.chunks[1].mean["assay"] == pytest.approx(np.nanmean(second["assay"]))
    made.save(tmp_path / "state")
    assert Advisor.load(tmp_path / "state").recommend() == advice
    assert made.find({name: cells[::-1] for name, cells in third.items()}) is made.chunks[2]


def test_rows_without_a_result_leave_the_fit_as_it_was():
    whole = bowl(0)
    longer = {name: np.append(cells, cells[:7]) for name, cells in whole.items()}
    longer["y"][40:] = np.nan
    assert advisor(longer).recommend().settings == advisor(whole).recommend().settings


def test_a_result_that_was_never_read_is_refused():
    with pytest.warns(UserWarning, match="no column 'assay'"):
        made = advisor({name: bowl(0)[name] for name in "xzy"}, limits=LIMIT)
    with pytest.raises(InputError, match="no reading of assay"):
        made.recommend()
    with pytest.raises(InputError, match="column 'y'"):
        made.add({name: bowl(1)[name] for name in "xz"})
    made.add(bowl(1))
    assert made.recommend().predicted["assay"].value <= 0.5


def _zoned(table):
    east = timezone(timedelta(hours=2))
    return [(t + timedelta(hours=2)).replace(tzinfo=east) for t in table["stamp"].tolist()]


@pytest.mark.parametrize(
    "form",
    [
        dict,
        pd.DataFrame,
        lambda t: pd.DataFrame(t).set_index("stamp"),
        lambda t: pd.DataFrame(t | {"stamp": _zoned(t)}),
        lambda t: pd.DataFrame(t | {"stamp": pd.PeriodIndex(t["stamp"], freq="h")}),
        lambda t: pl.DataFrame(t | {"stamp": t["stamp"].tolist()}),
        lambda t: pl.DataFrame(t | {"stamp": _zoned(t)}),
        lambda t: t | {"stamp": list(t["stamp"])},
        lambda t: t | {"stamp": t["stamp"].astype(str)},
        lambda t: t | {"stamp": [each.isoformat() for each in _zoned(t)]},
    ],
)
def test_rows_are_sorted_by_dates_in_any_form(form):
    table = bowl(0)
    chunk = advisor(form({k: cells[::-1] for k, cells in table.items()}), time="stamp").chunks[0]
    assert chunk.times.tolist() == table["stamp"].astype(float).tolist()
    assert chunk.values[:, 0].tolist() == table["x"].tolist()


def test_equal_stamps_keep_their_order_and_rows_without_one_are_counted():
    table = bowl(0, 5) | {"stamp": [7, 2, None, 7, 2]}
    with pytest.warns(UserWarning, match="1 of 5 rows"):
        chunk = advisor(table, time="stamp").chunks[0]
    assert chunk.times.tolist() == [2, 2, 7, 7]
    assert chunk.values[:, 0].tolist() == table["x"][[1, 4, 0, 3]].tolist()


def test_a_late_chunk_takes_its_place_in_time():
    tables = [bowl(seed, day=seed) for seed in range(3)]  # each overlaps the next
    late = advisor(tables[0], tables[2], time="stamp")
    late.recommend()
    late.add(tables[1])
    assert [each.label for each in late.chunks] == ["chunk 1", "chunk 3", "chunk 2"]
    assert late.recommend() == advisor(*tables, time="stamp").recommend()


def test_a_clock_that_restarts_keeps_the_order_given():
    tables = [bowl(n, n) | {"stamp": np.arange(n)} for n in (30, 20, 25)]
    assert [each.rows for each in advisor(*tables, time="stamp").chunks] == [30, 20, 25]


@pytest.mark.parametrize(
    ("delay", "seconds", "text"),
    [
        ("4h", 14_400, "4 h"),
        ("1h 30min", 5400, "90 min"),
        ("2d", 172_800, "2 d"),
        (timedelta(minutes=30), 1800, "30 min"),
        (pd.Timedelta(hours=1), 3600, "1 h"),
        (np.timedelta64(150, "m"), 9000, "2.5 h"),
        (45, 45, "45 s"),
    ],
)
def test_time_and_delays_are_kept(delay, seconds, text, tmp_path):
    made = advisor(bowl(0), time="stamp", delays={"y": delay})
    made.save(tmp_path / "state")
    for other in made, made.rebuilt(seed=2), Advisor.load(tmp_path / "state"):
        assert other.record.delays == {"y": seconds}
        assert other.record.duration_text(seconds) == text
        assert other.chunks[0].times.tolist() == bowl(0)["stamp"].astype(float).tolist()


def test_without_a_time_delays_are_in_rows():
    record = advisor(bowl(0), delays={"y": 3}).record
    assert (record.delays, record.duration_text(3)) == ({"y": 3}, "3 rows")
    assert record.chunks[0].times is None


@pytest.mark.parametrize(
    ("stamps", "options", "message"),
    [
        ([], {"delays": {"y": "4h"}}, "no column of dates"),
        ([range(40)], {"time": "stamp", "delays": {"y": "4h"}}, "numbers, not dates"),
        ([], {"delays": {"x": 1}}, "result with a delay 'x'"),
        ([], {"delays": {"y": -1}}, "at least 0"),
        ([], {"delays": {"y": "4 parsecs"}}, "such as 4h"),
        ([], {"time": "x"}, "two roles"),
        ([range(40)], {"time": "Stamp"}, "Did you mean 'stamp'"),
        ([["soon"] * 40], {"time": "stamp"}, "no complete row with a time"),
        ([range(40), [datetime(2024, 1, 1)] * 40], {"time": "stamp"}, "numbers before it"),
    ],
)
def test_bad_times_name_the_cause(stamps, options, message):
    with pytest.raises(InputError, match=message):
        advisor(*(bowl(0) | {"stamp": list(each)} for each in stamps), **options)
