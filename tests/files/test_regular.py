"""The quick reader of regular CSV against the careful one."""

import random

import pytest

from driftopt import InputError
from driftopt.files import delimited
from driftopt.files.read import read_table
from driftopt.files.regular import RegularReader

ODD = ["", " ", '""', '"1,5"', '"a""b"', '"x\ny"', ' "1"', '5"', "\xa02", "2 ", "\x1a", "1\r", "#"]


def outcome(path):
    try:
        table = read_table(path, ["a", "c"])
    except InputError as error:
        return str(error)
    faults = {reason: rows.tolist() for reason, rows in table.faults.items()}
    return table.cells.rows(), table.rows.tolist(), table.lead.to_list(), faults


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
            assert quick == outcome(path)


def test_usual_blocks_are_regular_and_uneven_ones_are_not():
    reader = RegularReader(",")
    for block in b"1,2\n3,4\n", b'"1,5", 2\r\n3,\r\n', b"1,2,\n3,4,\n":
        assert reader.read(block, {0, 1}, 2)
    # The last differ by 256 cells, which a count in one byte would miss.
    for block in b"1,2,3\n4\n", b"1,2,3\n", b"1,2\n3,4" + b"," * 256 + b"\n":
        assert reader.read(block, {0, 1}, 2) is None
