import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest

from driftopt import InputError
from driftopt.files import delimited, table
from driftopt.files.labels import to_labels
from driftopt.files.numbers import to_numbers
from driftopt.files.read import read_table
from driftopt.files.table import Dialect

CLEAN = "Temp °C,speed,mode\n-1.5,1200.25,C#N\n20.125,950,None\n3,1.234,é\n"
NAMES = ["Temp °C", "speed", "mode"]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
LINES = CLEAN.splitlines()
FORMS = {
    "clean": CLEAN.encode(),
    "decimal commas": EUROPEAN.encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": EUROPEAN.encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "title": f"Line 4; speed, mode and more\n\n{CLEAN}".encode(),
    "padded title": f'sep=;\n"Report";;\nspeed;1500;\n;;\n{EUROPEAN}'.encode(),
    "list of tags": ("mode,speed,Temp °C\n" + "".join(f"{line},id\n" for line in LINES)).encode(),
    "unnamed columns": "".join(f",{line},,\n" for line in LINES).encode(),
    "empty rows": (CLEAN.replace("\n3", "\n  \n3") + ",,\n,,\n\n\x1a").encode(),
    "case and spaces": CLEAN.replace(LINES[0], "TEMP  °c , Speed,\u00a0MODE").encode(),
    "other order": "\n".join(",".join(line.split(",")[::-1]) for line in LINES).encode(),
    "quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in LINES).encode(),
    "break in a name": CLEAN.replace("Temp °C", '"Temp\n°C"').encode(),
    "inch marks": "".join(f'{line},5" pipe\n' for line in LINES).encode(),
}


@pytest.fixture
def read(tmp_path):
    def run(content, names=NAMES, name="log.csv", **dialect):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, names, Dialect(**dialect))

    return run


def assert_clean(found):
    assert to_numbers(found, "Temp °C").tolist() == [-1.5, 20.125, 3]
    assert to_numbers(found, "speed").tolist() == [1200.25, 950, 1.234]
    assert to_labels(found, "mode", to_numbers(found, "mode")).to_list() == ["C#N", "None", "é"]
    assert not any(rows.any() for rows in found.faults.values())


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


ROWS = [NAMES, [-1.5, 1200.25, "C#N"], [20.125, "950", "None"], [3, 1.234, "é"]]


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_give_the_clean_values(read, form):
    assert_clean(read(FORMS[form]))


def test_contents_decide_the_format(read, tmp_path):
    assert_clean(read(FORMS["utf-16"], name="text.xls"))
    assert_clean(read(workbook(tmp_path / "b.xlsx", log=ROWS).read_bytes(), name="book.xls"))
    pl.read_csv(CLEAN.encode()).write_parquet(tmp_path / "log [1].pq")
    assert_clean(read_table(tmp_path / "log [1].pq", NAMES))


def test_another_encoding_can_be_named(read):
    found = read("Температура,y\n1,2\n".encode("cp1251"), ["Температура"], encoding="cp1251")
    assert to_numbers(found, "Температура").tolist() == [1]


@pytest.mark.parametrize("quote", ["", '"'])
def test_blocks_join_up_and_rows_keep_their_numbers(read, monkeypatch, quote):
    monkeypatch.setattr(delimited, "_BLOCK", 64)
    lines = [f"{quote}{i}{quote},{i}" if i % 7 else "" for i in range(3, 400)]
    found = read("Title\na,b\n" + "\n".join(lines), ["a", "b"])
    assert to_numbers(found, "a").tolist() == found.rows.tolist()
    assert found.rows.tolist() == [i for i in range(3, 400) if i % 7]


def test_sheets(tmp_path):
    padded = [[], [None, "Title"], *([None, *row] for row in ROWS)]
    path = workbook(tmp_path / "b.xlsx", Notes=[["speed"]], Empty=[], Log=padded)
    assert_clean(found := read_table(path, NAMES))
    assert found.rows.tolist() == [4, 5, 6]
    path = workbook(tmp_path / "c.xlsx", Jan=ROWS[:2], Feb=ROWS)
    with pytest.raises(InputError, match="several sheets: Jan, Feb"):
        read_table(path, NAMES)
    assert_clean(read_table(path, NAMES, Dialect(sheet="feb")))
    assert_clean(read_table(f"{path}#Feb", NAMES))
    with pytest.raises(InputError, match="Did you mean 'Feb'"):
        read_table(path, NAMES, Dialect(sheet="Febr"))


def test_a_stored_number_is_not_read_by_the_text_cells_decimal_mark(tmp_path):
    rows = [["a", "b"], ["1,5", 1], ["2,25", 1], ["3,5", 1], [1.234, 1], ["#DIV/0!", 1]]
    found = read_table(workbook(tmp_path / "b.xlsx", log=rows), ["a"])
    np.testing.assert_equal(to_numbers(found, "a"), [1.5, 2.25, 3.5, 1.234, np.nan])


@pytest.mark.parametrize(
    ("text", "reason", "rows"),
    [
        ("a,b\n1.5,2\n1,5,2\n3,4\n", "more cells than the header has", [3]),
        ("a,b,note\n1.5,2,\n1,5,2,\n3,4,\n", "more cells than the header has", [3]),
        ("a,b\n1,2\na,b\n3,4\n", "the header again", [3]),
        ("a,b,c\n1,250,3\n1,260,3\n1,2", "the file ends in mid-row", [4]),
        ("t,a,b\n1,1,2\nSubtotal,1,2\n2,3,4\nTotal:,4,6\n", "a summary row", [3, 5]),
        ("t,a,b\ngood,1,2\naverage,3,4\npoor,1,1\naverage,3,4\nTotal,8,11\n", "a summary row", [6]),
    ],
)
def test_rows_that_are_no_measurements(read, text, reason, rows):
    found = read(text, ["a", "b"])
    marked = {key: found.rows[mask].tolist() for key, mask in found.faults.items() if mask.any()}
    assert marked == {reason: rows}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (LINES[0], "a header but no rows"),
        (CLEAN.replace("speed", "spede"), "no column 'speed'. Did you mean 'spede'"),
        (CLEAN.replace("speed", "Speed (rpm at the shaft)"), "mean 'Speed \\("),
        (CLEAN.replace("mode", "mode,speed"), "several columns named 'speed'"),
        (CLEAN.replace("950", '"950'), "row 3: a quotation mark"),
        (CLEAN + "speed,Temp °C,mode\n1,2,a", "row 5 is a second header"),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
        (b"\xd0\xcf\x11\xe0 cut short", "not a readable workbook"),
        (b"PAR1\x15 cut short", "not a readable Parquet"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"<html><table>", "HTML"),
        (b"\x81\x8d\xff\n" * 9, "--encoding"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("corner", ["XFD1048576", "CA1048576"])
def test_a_workbook_with_a_far_cell_is_refused(tmp_path, corner):
    book = openpyxl.load_workbook(workbook(tmp_path / "b.xlsx", log=ROWS))
    book.active[corner] = 1
    book.save(tmp_path / "b.xlsx")
    with pytest.raises(InputError, match=f"{corner}, is too large"):
        read_table(tmp_path / "b.xlsx", NAMES)


def test_a_workbook_that_only_declares_a_huge_sheet_is_read(tmp_path):
    with (
        zipfile.ZipFile(workbook(tmp_path / "b.xlsx", log=ROWS)) as source,
        zipfile.ZipFile(tmp_path / "c.xlsx", "w") as copy,
    ):
        assert b"A1:C4" in source.read("xl/worksheets/sheet1.xml")
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"A1:C4", b"A1:XFD1048576"))
    assert_clean(read_table(tmp_path / "c.xlsx", NAMES))


def test_limits_of_size(read, tmp_path, monkeypatch):
    monkeypatch.setitem(table.LIMITS, "rows", 2)
    monkeypatch.setitem(table.LIMITS, "bytes once unpacked", 1000)
    pl.read_csv(CLEAN.encode()).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv").write_bytes(CLEAN.encode())
    for path in tmp_path / "a.csv", tmp_path / "a.parquet", workbook(tmp_path / "a.xlsx", a=ROWS):
        with pytest.raises(InputError, match="too large"):
            read_table(path, NAMES)
