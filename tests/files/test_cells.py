import numpy as np
import pytest

from driftopt import InputError
from driftopt.files import suspects
from driftopt.files.chunks import Splitter
from driftopt.files.conditions import Condition, limit_ranges
from driftopt.files.dates import to_times
from driftopt.files.flagged import FlaggedRows
from driftopt.files.labels import holds_levels, to_labels, word_counts
from driftopt.files.numbers import to_numbers
from driftopt.files.read import read_table
from driftopt.files.table import Dialect

NAN = np.nan


@pytest.fixture
def column(tmp_path):
    """A table whose column x has these cells, beside a column y of `other`."""

    def make(cells, other="1", separator=";", **dialect):
        lines = [f"x{separator}y", *(f'"{cell}"{separator}"{other}"' for cell in cells.split("|"))]
        (tmp_path / "log.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_table(tmp_path / "log.csv", ["x", "y"], Dialect(**dialect))

    return make


@pytest.mark.parametrize(
    ("cells", "how", "values"),
    [
        ("1,5|1,234", {}, [1.5, 1.234]),
        ("1.234,5|1.234|2.000.000", {}, [1234.5, 1234, 2e6]),
        ("1,234.5|1,234", {}, [1234.5, 1234]),
        ("1 234,5|12\u202f345\u202f678|1'234,5", {}, [1234.5, 12345678, 1234.5]),
        ("1,234|950", {}, [1.234, 950]),
        ("1,234|950", {"other": "0.5"}, [1234, 950]),
        ("1.234|950", {"other": "0,5"}, [1234, 950]),
        ("1.234|950", {"separator": ","}, [1.234, 950]),
        ("1.234|950", {"decimal": "comma"}, [1234, 950]),
        ("1,234,567|1,234", {"separator": ","}, [1234567, 1234]),
        ("9,887,715|8,123,456|557,434|55,2", {}, [NAN, NAN, 557.434, 55.2]),
        ("0,5|2,25|1.5", {}, [0.5, 2.25, 1.5]),
        ("−1.5|(2.5)|3.5-|１２|1.5E+02|1.0D+03|+4", {}, [-1.5, -2.5, -3.5, 12, 150, 1000, 4]),
        ("12.5 %|13%|n/a", {}, [12.5, 13, NAN]),
        ("12.5 kg|13 g|1|2|3", {}, [NAN, NAN, 1, 2, 3]),
        ("|Bad|<0.1|inf|NaN|1e999|1-2|2", {}, [NAN] * 7 + [2]),
        ("-200|-200,0|-2,5", {"missing": ("-200",)}, [NAN, NAN, -2.5]),
    ],
)
def test_numbers(column, cells, how, values):
    np.testing.assert_equal(to_numbers(column(cells, **how), "x"), values)


@pytest.mark.parametrize(
    ("cells", "separator"), [("1.234|950", ";"), ("1.234|950", "\t"), ("1,234|950", ",")]
)
def test_a_number_that_nothing_settles_is_refused(column, cells, separator):
    with pytest.raises(InputError, match="row 2, column 'x'.* could be .*--decimal"):
        to_numbers(column(cells, separator=separator), "x")


@pytest.mark.parametrize(
    "cell",
    [
        "2017-03-25 18:00",
        "2017-03-25T18:00:00.000+01:00",
        "2017/3/25 18:00:00Z",
        "25/3/17 18:00",
        "3/25/2017 6:00:00 PM",
        "25.03.17 18:00",
        "25-Mar-17 18:00:00",
        "Saturday, March 25, 2017 6:00 pm",
        "42819.75",
        "1490464800",
    ],
)
def test_dates(column, cell):
    assert to_times(column(cell), "x")[0] == np.datetime64("2017-03-25T18:00")


def test_the_order_of_day_and_month(column):
    assert str(to_times(column("1/2/2024|13/2/2024"), "x")[0]).startswith("2024-02-01")
    assert str(to_times(column("1/2/2024", dates="month-first"), "x")[0]).startswith("2024-01-02")
    for cells in "1/2/2024|1/3/2024", "13/2/2024|2/14/2024", "17-03-10|17-03-11":
        with pytest.raises(InputError, match="--dates day-first or"):
            to_times(column(cells), "x")


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        ("hex|dia|hex", True),
        ("40|0|40|40|None", True),
        ("90|105|120|oops", False),
        ("1.5|2.5|None", False),
        ("1|Bad|Bad|#N/A|-", False),
        ("|".join(["Shutdown"] * 40 + [f"{i}.5" for i in range(20)]), False),
    ],
)
def test_levels_are_told_from_damaged_numbers(column, cells, levels):
    table = column(cells)
    numbers = to_numbers(table, "x")
    assert holds_levels(numbers, word_counts(table, "x", numbers)) == levels


def test_a_level_has_one_spelling(column):
    table = column("2|2.0| 2 |007|e\u0301|#N/A|")
    labels = to_labels(table, "x", to_numbers(table, "x")).to_list()
    assert labels == ["2", "2", "2", "007", "é", None, None]


@pytest.mark.parametrize(
    ("cells", "text", "rows"),
    [
        ("1|2|3|", "x>1", [1, 2]),
        ("1|2|3|", "1 < x <= 2", [1]),
        ("1|2|3|", "x!=2", [0, 2]),
        ("1|2|3|", "x<2 or x>2 and y=1", [0, 2]),
        ("55.199999999999996|55.3", "x==55.2", [0]),
        ("Run|stop|", "x != 'STOP'", [0, 2]),
        ("C=O|CO", "x==C=O", [0]),
        ("2024-03-31 12:00|2024-04-01 00:00", "x<=2024-03-31", [0]),
    ],
)
def test_conditions(column, cells, text, rows):
    assert np.flatnonzero(Condition(text).test(column(cells))[0]).tolist() == rows


def test_limits():
    texts = ["co<=3", "5<=Oil and grease<=7", "CO>1", "CO<4"]
    assert limit_ranges(texts, ["CO"]) == {"CO": (1, 3), "Oil and grease": (5, 7)}
    for text in "CO", "CO<", "CO=3", "CO<3,5", "3<CO<2":
        with pytest.raises(InputError, match="CO"):
            limit_ranges([text], [])


@pytest.mark.parametrize(
    ("cells", "how", "chunks"),
    [
        ("b|a|b|", {"columns": ["x"]}, {"x=b": [0, 2], "x=a": [1]}),
        ("10|9|10", {"columns": ["x"]}, {"x=9": [1], "x=10": [0, 2]}),
        ("52|1|2", {"columns": ["x"]}, {"x=52": [0], "x=1": [1], "x=2": [2]}),
        ("2.1.2024|31.12.2023", {"columns": ["x"]}, {"x=2023-12-31": [1], "x=2024-01-02": [0]}),
        (
            "2024-01-01|2023-12-31|2023-12-25|never",
            {"columns": ["x"], "period": "week"},
            {"week of 2023-12-25": [2, 1], "week of 2024-01-01": [0]},
        ),
        (
            "20240229|20240301",
            {"columns": ["x"], "period": "month"},
            {"2024-02": [0], "2024-03": [1]},
        ),
        (
            "1|2|3|4|5|6|7",
            {"size": 3},
            {"log.csv part 1": [0, 1, 2], "log.csv part 2": [3, 4, 5, 6]},
        ),
        ("2024-01-03|2024-01-02|2024-01-01", {}, {"log.csv": [2, 1, 0]}),
    ],
)
def test_chunks(column, cells, how, chunks):
    table = column(cells)
    splitter = Splitter(table, np.ones(len(table), dtype=bool), FlaggedRows(), **how)
    found = [(label, splitter.order[places].tolist()) for label, places in splitter.split()]
    assert found == list(chunks.items())


def test_suspects():
    usual = np.random.default_rng(1).normal(10, 0.3, 300)
    assert not suspects.far_from_rest(usual).any() and not suspects.two_scales(usual)[0].any()
    assert not suspects.far_from_rest(np.repeat([0.01, 0.1, 1.0, 100.0], 20)).any()
    assert not suspects.far_from_rest(np.exp(np.random.default_rng(1).normal(size=9000))).any()
    for count in 1, 100:
        damaged = np.append(usual, [-200.0] * count)
        assert (suspects.of_another_size(damaged) == (damaged < 0)).all()
    assert not suspects.of_another_size(np.append(usual, 25.0)).any()  # a trial run
    shifted = np.append(usual[:30], usual[30:] * 10)
    assert (suspects.two_scales(shifted)[0] == (shifted > 50)).all()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,100.50", "-$2.25", "($3.50)"], [1100.5, -2.25, -3.5]),
        (["€ 1.100,50", "2,25€", "3,50 €"], [1100.5, 2.25, 3.5]),
        (["$1.50", "£2.50", "$3.50"], [np.nan] * 3),  # these cannot be compared
    ],
)
def test_one_currency_is_a_unit(tmp_path, cells, expected):
    file = tmp_path / "prices.csv"
    file.write_text("price\tx\n" + "".join(f"{cell}\t1\n" for cell in cells), encoding="utf-8")
    np.testing.assert_array_equal(to_numbers(read_table(file, ["price"]), "price"), expected)
