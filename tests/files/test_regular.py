"""The quick reader of regular CSV against the careful one."""

import random

import numpy as np
import pytest

from driftopt import InputError
from driftopt.files import delimited
from driftopt.files.labels import to_labels, word_counts
from driftopt.files.numbers import to_numbers
from driftopt.files.read import read_table
from driftopt.files.regular import RegularReader
from driftopt.files.table import Deferred

ODD = ["", " ", '""', '"1,5"', '"a""b"', '"x\ny"', ' "1"', '5"', "\xa02", "2 ", "\x1a", "1\r", "#"]


def outcome(path, **how):
    try:
        table = read_table(path, ["a", "c"], **how)
    except InputError as error:
        return str(error)
    faults = {reason: rows.tolist() for reason, rows in table.faults.items()}
    cells = [(each[:].to_list(), table.blank(name).tolist()) for name, each in table.cells.items()]
    numbers = [to_numbers(table, name).tobytes() for name in table.cells]
    return cells, numbers, table.rows.tolist(), table.lead[:].to_list(), faults


@pytest.mark.parametrize("size", [20, 2**22])
def test_both_readers_agree(tmp_path, monkeypatch, size):
    rng, path = random.Random(size), tmp_path / "log.csv"
    monkeypatch.setattr(delimited, "_BLOCK", size)
    for odd in ODD * 3:
        rows = [[f"{rng.random():.2f}" for _ in "abc"] + [""] * (len(odd) % 2) for _ in range(6)]
        row = rng.choice(rows)
        row[rng.randrange(len(row))] = odd
        end = rng.choice(["\n", "\r\n"])
        path.write_bytes("".join(",".join(row) + end for row in ["abc", *rows]).encode())
        quick = outcome(path)
        with monkeypatch.context() as careful:
            careful.setattr(RegularReader, "read", lambda *_: None)
            assert quick == outcome(path, as_text=True)


def test_usual_blocks_are_regular_and_uneven_ones_are_not():
    reader = RegularReader(",")
    for block in b"1,2\n3,4\n", b'"1,5", 2\r\n3,\r\n', b"1,2,\n3,4,\n":
        assert reader.read(block, {0, 1}, 2)
    # The last differ by 256 cells, which a count in one byte would miss.
    for block in (
        b"1,2,3\n4\n",
        b"1\n2,3,4\n",
        b"1,2\n3,4,\n5\n",
        b"1,2,3\n",
        b"1,2\n3,4" + b"," * 256 + b"\n",
    ):
        assert reader.read(block, {0, 1}, 2) is None


@pytest.mark.parametrize("mark", ".,")
def test_parsed_columns_mean_what_their_text_does(tmp_path, monkeypatch, mark):
    monkeypatch.setattr(delimited, "_BLOCK", 40)
    path, rows = tmp_path / "log.csv", "1.5;2.5;3.5\n".replace(".", mark) * 5
    for odd in [
        "Bad",
        "nan",
        "1e999",
        "0x1F",
        "1_0",
        "+2",
        "1.234",
        "1,234",
        "1.234,5",
        "n.a.",
        "Total",
        "c",
    ]:
        path.write_text(f"a;b;c\n{rows}{odd};{odd};{odd}\n{rows}")
        assert outcome(path) == outcome(path, as_text=True)


def test_text_is_fetched_for_messages_and_levels(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("t,a\n" + "7,1.10\n" * 200 + "8,02.5\n9,Bad\n10,\n")
    table = read_table(path, ["a"])
    assert isinstance(table.cells["a"], Deferred) and isinstance(table.lead, Deferred)
    numbers = to_numbers(table, "a")
    np.testing.assert_equal(numbers[-4:], [1.1, 2.5, np.nan, np.nan])
    assert table.place(199, "a").endswith("row 201, column 'a': '1.10'")
    assert to_labels(table, "a", numbers).to_list()[-4:] == ["1.1", "02.5", "Bad", None]
    assert word_counts(table, "a", numbers) == {}
    assert table.lead[::100].to_list() == ["7", "7", "8"]


def test_a_file_may_grow_while_it_is_read_but_not_change(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("t,a\n1,1.50\n")
    table = read_table(path, ["a"])
    path.write_text("t,a\n1,1.50\n2,2.5\n")
    assert table.cells["a"][:].to_list() == ["1.50"]
    path.write_text("t,a\n1,9.50\n")
    with pytest.raises(InputError, match="changed while it was read"):
        table.place(0, "a")


def test_more_rows_than_line_feeds(tmp_path):
    path = tmp_path / "log.csv"
    path.write_bytes(b"t,a\n" + b"1,1.5\n" * 200 + b"2,2.5\r" * 9)
    assert to_numbers(read_table(path, ["a"]), "a").tolist() == [1.5] * 200 + [2.5] * 9
