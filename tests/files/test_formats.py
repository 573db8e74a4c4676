"""What is particular to each format: cut text, Parquet's types, a sheet's layout."""

from datetime import time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from driftopt import InputError
from driftopt.files.conditions import Condition
from driftopt.files.dates import runs_backwards, to_times
from driftopt.files.labels import holds_levels, plain_levels, to_labels, word_counts
from driftopt.files.numbers import to_numbers
from driftopt.files.read import read_table
from driftopt.files.table import Dialect

PANDAS = Path(__file__).parents[1] / "fixtures" / "pandas.parquet"  # written through pyarrow


def labels(table, column):
    return to_labels(table, column, to_numbers(table, column)).to_list()


@pytest.mark.parametrize("last", ["3,Ö", '3,"温度'])
@pytest.mark.parametrize(
    ("written", "named"),
    [("utf-8", None), ("utf-8-sig", None), ("utf-8-sig", "utf-8-sig"), ("utf-16", None)],
)
def test_a_file_cut_in_mid_character_loses_only_that_row(tmp_path, written, named, last):
    (tmp_path / "log").write_bytes(f"y,oil\n1,Öl\n2,Öl\n{last}".encode(written)[:-1])
    table = read_table(tmp_path / "log", ["y", "oil"], Dialect(encoding=named))
    assert labels(table, "oil")[:2] == ["Öl", "Öl"]
    assert table.faults["the file ends in mid-row"].tolist() == [False, False, True]


@pytest.mark.parametrize("row", [b"3,\xc3", b"3,\xc3l", b'3,"\xe6\xb8', b"3,\xc34,\xc3\x96l"])
@pytest.mark.parametrize("named", [None, "utf-8"])
def test_so_does_a_cut_in_the_middle(tmp_path, row, named):
    before, after = "y,oil\r\n1,Öl\r\n".encode(), "\r\n5,Öl\r\n6,\ufffdl\r\n".encode()
    (tmp_path / "log").write_bytes(before + row + after)
    table = read_table(tmp_path / "log", ["y", "oil"], Dialect(encoding=named))
    lost = np.any([*table.faults.values()], axis=0)
    assert (
        table.rows[lost].tolist() == table.rows[table.faults["a character is cut"]].tolist() == [3]
    )
    assert np.array(labels(table, "oil"))[~lost].tolist() == ["Öl", "Öl", "\ufffdl"]


def test_a_cut_in_the_header_loses_no_row(tmp_path):
    (tmp_path / "log").write_bytes(b"y,oil,\xc2\n" + "1,Öl,2\n".encode())
    assert labels(read_table(tmp_path / "log", ["y", "oil"]), "oil") == ["Öl"]


@pytest.mark.parametrize("oils", [["Öl"], ["Öl", "süß“", "Öl"]])  # ß“ is a character in UTF-8
def test_windows_text_is_not_taken_for_cut_text(tmp_path, oils):
    (tmp_path / "log").write_text("y,oil\n" + "".join(f"1,{oil}\n" for oil in oils), "cp1252")
    assert labels(read_table(tmp_path / "log", ["y", "oil"]), "oil") == oils


def test_parquet_types_are_read_rightly():
    table = read_table(PANDAS, ["c", "batch", "took", "month", "india"])
    assert Condition("c==0.1").test(table)[0].tolist() == [True, False, True, False]
    assert to_numbers(table, "took")[:3].tolist() == [90, 30, 1.5]
    assert str(to_times(table, "month")[0]) == "2024-03-01T00:00:00.000"
    assert str(to_times(table, "india")[0]) == "2024-03-04T00:00:00.000"
    assert runs_backwards(table.lead)  # by the index, which is stored last
    with pytest.raises(InputError, match="column 'tags'"):
        read_table(PANDAS, ["tags"])


def test_long_ids_keep_their_digits(tmp_path):
    ids = [10**17 + i for i in (1, 1, 2, 2)]
    (tmp_path / "log").write_text("batch,y\n" + "".join(f"{each},1\n" for each in ids))
    for file in (PANDAS, tmp_path / "log"):
        table = read_table(file, ["batch"])
        assert plain_levels(labels(table, "batch")) == ids
        assert Condition(f"batch=={ids[0]}").test(table)[0].tolist() == [True, True, False, False]


@pytest.mark.parametrize(("top", "left"), [(1, 1), (3, 4)])
def test_a_workbook_is_read_as_it_is_seen(tmp_path, top, left):
    book = openpyxl.Workbook()
    rows = [["batch", "took", "short"]]
    rows += [[b, timedelta(hours=25), time(0, 1, 30)] for b in ("A", None, None, "B", None)]
    for sheet in (book.active, book.create_sheet("Backup", 0)):
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                sheet.cell(top + i, left + j, cell)
    book["Backup"].sheet_state = "veryHidden"
    book["Sheet"].merge_cells(None, top + 1, left, top + 3, left)
    book.active = 1
    book.save(tmp_path / "log.xlsx")
    table = read_table(tmp_path / "log.xlsx", rows[0])
    assert labels(table, "batch") == ["A", "A", "A", "B", None]
    assert [to_numbers(table, name)[0] for name in ("took", "short")] == [90_000, 90]
    assert labels(read_table(tmp_path / "log.xlsx#Backup", rows[0]), "batch")[1] is None


def test_a_few_times_of_day_are_levels(tmp_path):
    (tmp_path / "log").write_text("shift,y\n06:00:00,1\n14:00:00,2\n")
    table = read_table(tmp_path / "log", ["shift"])
    numbers = to_numbers(table, "shift")
    assert holds_levels(numbers, word_counts(table, "shift", numbers))
    assert labels(table, "shift") == ["06:00:00", "14:00:00"]
